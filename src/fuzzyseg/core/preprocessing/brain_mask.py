"""Which voxels are brain, in scans with or without a skull."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import components, fill_holes, gaussian, quantiles
from fuzzyseg.core.preprocessing.background import (
    border,
    constant_background,
    differs,
    halo_level,
    sparse_copy,
    sparse_steps,
    without_halo,
)
from fuzzyseg.core.preprocessing.face import without_face
from fuzzyseg.core.preprocessing.head import air_and_threshold
from fuzzyseg.core.preprocessing.skull import Skull, trace_skull
from fuzzyseg.core.progress import checkpoint

_SMALLEST_SIDE = 32  # pixels; in fewer, a skull cannot be told from the scalp
_THINNEST_VOLUME = 40.0  # mm; a thinner slab is treated slice by slice
# Sulci alone give a stripped brain a contrast of up to 0.2, and a sharp skull gives 0.4 or more.
_SKULL_CONTRAST, _SKULL_CONTRAST_IF_MASKED, _SKULL_CONTRAST_IF_CROPPED = 0.22, 0.35, 0.15


def brain_mask(image: Array, spacing: Spacing | None = None) -> Mask:
    """The brain in a 2-D or 3-D image, tumours included.

    In a skull-stripped image, that is all but the constant or NaN background. In a head, scalp,
    skull and eyes are removed. Any other image gives its foreground, or else all of itself.
    """
    spacing = spacing or (1.0,) * image.ndim
    if image.dtype == bool:
        image = image.view(np.uint8)
    if not image.size:
        return np.zeros(image.shape, bool)
    if image.ndim == 2:
        return _find(image[None], (1.0, *spacing))[0]

    # Slices are axial, unless the volume is a thin slab in another plane.
    extents = np.multiply(image.shape, spacing)
    axis = int(extents.argmin()) if extents.min() < _THINNEST_VOLUME else 0
    order = (axis, *(other for other in range(3) if other != axis))
    mask = _find(image.transpose(order), tuple(spacing[other] for other in order))
    return np.ascontiguousarray(mask.transpose(np.argsort(order)))


def _find(stack: Array, spacing: Spacing) -> Mask:
    sparse = sparse_copy(stack)
    background = constant_background(sparse)
    content = differs(sparse, background)
    if not content.any():
        mask = differs(stack, background)
        return mask if mask.any() else np.isfinite(stack)

    dark, faint, low, high = quantiles(sparse[content], [0.01, 0.05, 0.2, 0.9])
    if background is not None and low < background < high and content.mean() < 0.9:
        # Only z-scoring puts the background amid the tissue, and only ringing amid a halo.
        return _cut_out(stack, sparse, background, spacing)
    air = background if background is not None and background <= low else min(dark, 0.0)

    def readable(part: Array) -> Array:
        if background == air and part.dtype.kind != "f":
            return part
        kept = differs(part, background)
        if background is not None and background > air:
            kept = fill_holes(kept) & np.isfinite(part)  # saturated tissue is as white as a frame
        return np.where(kept, part, air)

    # Masking leaves hardly any faint voxels, whereas air and bone are full of them.
    masked = background is not None and faint - air > 0.1 * (high - air)
    needed = _SKULL_CONTRAST_IF_MASKED if masked else _SKULL_CONTRAST
    if background is None and np.mean(border(sparse) > low) < 0.5:
        needed = _SKULL_CONTRAST_IF_CROPPED  # stripping would have left much more surround
    if min(stack.shape[1:]) >= _SMALLEST_SIDE:
        for index in _plain_slices(readable(sparse), len(stack)):
            skull = trace_skull(readable(stack[index]))
            if skull and skull.contrast > needed:
                return _inside_skull(readable(stack), spacing, skull, index)
    if background is not None:
        return _cut_out(stack, sparse, background, spacing)
    return _foreground(readable(stack)) & np.isfinite(stack)


def _plain_slices(sparse: Array, count: int) -> list[int]:
    """Slices likely to cross the vault: clear of the crown above, and of the face below."""
    if count == 1:
        return [0]
    areas = np.cumsum((sparse > air_and_threshold(sparse)[1]).sum(axis=(1, 2)))
    found = np.searchsorted(areas, np.multiply([0.3, 0.5], areas[-1]))
    return sorted({int(index) * sparse_steps((count,))[0] for index in found})


def _cut_out(stack: Array, sparse: Array, background: float, spacing: Spacing) -> Mask:
    mask = differs(stack, background)
    if level := halo_level(sparse, background):
        return without_halo(stack, mask, background, level, spacing)
    # Exporting a slice to 8 bits can turn its ventricles as black as the background.
    return fill_holes(mask) & np.isfinite(stack) if len(stack) == 1 else mask


def _foreground(stack: Array) -> Mask:
    """What stands out from a dark surround, or everything if there is no such surround."""
    low, high = quantiles(stack, [0.001, 0.999])
    everything = np.ones(stack.shape, bool)
    scaled = (np.clip(stack, low, high) - low) / ((high - low) or 1)
    smooth = gaussian(scaled, 1, (np.inf, 1, 1), everything)  # within each slice
    tissue = smooth > air_and_threshold(smooth)[1]
    if border(tissue).mean() > 0.4 or not tissue.any():
        return everything
    labels, sizes = components(fill_holes(tissue), diagonal=False)
    return (sizes >= 0.01 * sizes.max())[labels]


def _inside_skull(stack: Array, spacing: Spacing, probed: Skull, at: int) -> Mask:
    if len(stack) == 1:
        return probed.interior(stack.shape[1:])[None]
    inside = np.zeros(stack.shape, bool)
    for index, image in enumerate(stack):
        checkpoint()
        if skull := trace_skull(image):
            inside[index] = skull.interior(image.shape)
    if len(stack) * spacing[0] < _THINNEST_VOLUME:
        return inside
    air = probed.head.air
    level = quantiles(stack[at][inside[at]], [0.5])[0] - air
    return without_face(np.clip((stack - air) / max(level, 1e-30), 0, 2), inside, spacing)
