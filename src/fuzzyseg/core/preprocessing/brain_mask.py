"""Which voxels are brain, in scans with or without a skull."""

from dataclasses import dataclass

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import (
    bounding_box,
    components,
    fill_holes,
    gaussian,
    paste,
    quantiles,
    resize,
)
from fuzzyseg.core.network.heads import USUAL_LENGTH, Anatomy, picture_looks
from fuzzyseg.core.network.inputs import grid_shape, head_box, relative
from fuzzyseg.core.network.model import Model, shipped_model
from fuzzyseg.core.preprocessing.background import (
    border,
    constant_background,
    differs,
    halo_level,
    sparse_copy,
    sparse_steps,
    without_halo,
)
from fuzzyseg.core.preprocessing.head import air_and_threshold
from fuzzyseg.core.preprocessing.skull import axial_interior, trace_skull

_SMALLEST_SIDE = 32  # pixels; in fewer, a skull cannot be told from the scalp
_THINNEST_VOLUME = 40.0  # mm; a thinner slab is treated slice by slice
# Sulci alone give a stripped brain a contrast of up to 0.2, and a sharp skull gives 0.4 or more.
_SKULL_CONTRAST, _SKULL_CONTRAST_IF_MASKED, _SKULL_CONTRAST_IF_CROPPED = 0.22, 0.35, 0.15
_LARGEST_BRAIN = 2_200_000.0  # mm³; more than that is a head whose air was set to zero
_LEAST_ODDS = -0.5  # a little fluid or bone costs less than a cut tumour
_LEAST_BRAIN, _NOTHING_TO_STRIP = 0.05, 0.8  # shares of the foreground that the network keeps
_FULLEST_CUT_OUT = 0.9  # of the voxels; a brain that was cut out leaves more background
_CROPPED_BORDER = 0.4  # of the border; more tissue there means that the picture has no surround
_SMALLEST_PIECE = 0.01  # of the largest; smaller ones are lettering or noise


@dataclass(frozen=True)
class _Guess:
    """What rules alone make of an image. Unless they are sure, it has a `head` to look into."""

    mask: Mask
    head: Array | None = None  # with any frame, NaN or bright surround turned into air
    has_skull: bool = False


def brain_mask(image: Array, spacing: Spacing | None = None, model: Model | None = None) -> Mask:
    """The brain in a 2-D or 3-D image, tumours included.

    In a skull-stripped image, that is all but the constant or NaN background. In a head, a network
    leaves out scalp, skull, eyes and neck. Any other image gives its foreground, or all of itself.
    """
    return brain_in(image, spacing, model)[0]


def brain_in(
    image: Array, spacing: Spacing | None, model: Model | None = None
) -> tuple[Mask, bool]:
    """The brain mask, and False if the network was asked and saw no brain."""
    if not image.size:
        return np.zeros(image.shape, bool), True
    stack, spacing, order = _as_stack(image, spacing)
    guess = _by_rules(stack, spacing)
    mask, share = guess.mask, 1.0
    if guess.head is not None:
        learned = _by_network(
            model or shipped_model(), guess.head, spacing, guess.has_skull
        ) & np.isfinite(stack)
        share = np.count_nonzero(learned & mask) / (np.count_nonzero(mask) or 1)
        if share > _LEAST_BRAIN and (guess.has_skull or share < _NOTHING_TO_STRIP):
            mask = learned
    mask = np.ascontiguousarray(mask.transpose(np.argsort(order))).reshape(image.shape)
    return mask, bool(share > _LEAST_BRAIN)


def _as_stack(image: Array, spacing: Spacing | None) -> tuple[Array, Spacing, tuple[int, ...]]:
    """Slices along the first axis, their spacing, and the order of axes that gives them."""
    spacing = spacing or (1.0,) * image.ndim
    if image.dtype == bool:
        image = image.view(np.uint8)
    if image.ndim == 2:
        return image[np.newaxis], (1.0, *spacing), (0, 1, 2)
    # Slices are axial, unless the volume is a thin slab in another plane.
    extents = np.multiply(image.shape, spacing)
    axis = int(extents.argmin()) if extents.min() < _THINNEST_VOLUME else 0
    order = (axis, *(other for other in range(3) if other != axis))
    return image.transpose(order), tuple(spacing[other] for other in order), order


def _by_network(model: Model, head: Array, spacing: Spacing, has_skull: bool) -> Mask:
    if len(head) == 1 or len(head) * spacing[0] < _THINNEST_VOLUME:
        return np.stack([_in_slice(model, image, spacing[1:], has_skull) for image in head])
    return _solid(Anatomy(model, head, spacing).odds("brain") > _LEAST_ODDS, 0.5)


def _in_slice(model: Model, image: Array, spacing: Spacing, has_skull: bool) -> Mask:
    """A closed ring of bone bounds the brain more surely than the network does, but cuts masses."""
    looks = picture_looks(model, image, spacing)
    mass, brain = (looks[name].mean(axis=0) > _LEAST_ODDS for name in ("mass", "brain"))
    if has_skull:
        box = head_box(image := relative(image))
        inside = axial_interior(image[box], USUAL_LENGTH / max(image[box].shape))
        brain = brain if inside is None else paste(inside, box, image.shape)
    return _solid(brain, 0.05) | mass


def _solid(mask: Mask, least: float) -> Mask:
    """Without holes, and without pieces under `least` of the largest."""
    box = bounding_box(mask)
    labels, sizes = components(mask[box], diagonal=False)
    return paste(fill_holes((sizes > least * sizes.max())[labels]), box, mask.shape)


def _by_rules(stack: Array, spacing: Spacing) -> _Guess:
    sparse = sparse_copy(stack)
    background = constant_background(sparse)
    content = differs(sparse, background)
    if not content.any():
        mask = differs(stack, background)
        return _Guess(mask if mask.any() else np.isfinite(stack))

    darkest, dark, faint, low, high = quantiles(sparse[content], [0.001, 0.01, 0.05, 0.2, 0.9])
    if background is not None and low < background < high and content.mean() < _FULLEST_CUT_OUT:
        # Only z-scoring puts the background amid the tissue, and only ringing amid a halo.
        mask = _cut_out(stack, sparse, background, spacing)
        if not _is_too_large(mask, spacing):
            return _Guess(mask)
        return _Guess(mask, np.where(differs(stack, background), stack, darkest), True)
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
    # Where a head was scanned in thick coronal or sagittal slices, its axial ones are stretched.
    square = grid_shape(stack.shape[1:], spacing[1:], min(spacing[1:]))
    is_large = min(square) >= _SMALLEST_SIDE
    probed = _plain_slices(readable(sparse), len(stack)) if is_large else []
    skulls = (trace_skull(resize(readable(stack[index]), square)) for index in probed)
    has_skull = any(skull and skull.contrast > needed for skull in skulls)
    if background is None or has_skull:
        mask = _foreground(readable(stack)) & np.isfinite(stack)
    else:
        mask = _cut_out(stack, sparse, background, spacing)
    is_too_large = _is_too_large(mask, spacing)
    # A crop from inside the brain has no surround, and nothing to strip.
    is_sure = not has_skull and ((masked and not is_too_large) or not is_large or mask.all())
    return _Guess(mask, None if is_sure else readable(stack), has_skull)


def _is_too_large(mask: Mask, spacing: Spacing) -> bool:
    return bool(len(mask) > 1 and np.count_nonzero(mask) * np.prod(spacing) > _LARGEST_BRAIN)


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
    if border(tissue).mean() > _CROPPED_BORDER or not tissue.any():
        return everything
    labels, sizes = components(fill_holes(tissue), diagonal=False)
    return (sizes >= _SMALLEST_PIECE * sizes.max())[labels]
