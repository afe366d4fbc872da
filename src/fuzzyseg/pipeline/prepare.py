"""From a scan to the masked, cropped and preprocessed arrays that a method works on."""

import math

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box, dilate
from fuzzyseg.core.imaging.symmetry import upright_axes
from fuzzyseg.core.network.model import Model
from fuzzyseg.core.preprocessing.background import (
    constant_background,
    differs,
    shows_more_than,
    sparse_copy,
    sparse_steps,
    with_gaps_filled,
)
from fuzzyseg.core.preprocessing.brain_mask import brain_in
from fuzzyseg.core.preprocessing.plausibility import (
    NOT_A_HEAD,
    brain_flags,
    coverage_flags,
    is_cut_off,
    is_plausible_voxel,
    voxel_flag,
)
from fuzzyseg.core.preprocessing.prepared import BRAIN_WIDTH, Prepared
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.scan import Scan

_BRAIN_VOLUME = 1_400_000.0  # mm³; the yardstick where spacing is unknown
_FIELD_OF_VIEW = 230.0  # mm
_MASK_TOLERANCE = 3.0  # mm by which two sequences' masks of one brain may differ
_WIDER = 1.1  # times


def working_axes(shape: tuple[int, ...]) -> list[int]:
    """All axes, less the flat one of a volume that is one slice thick."""
    flat = shape.index(1) if len(shape) == 3 and 1 in shape else None
    return [axis for axis in range(len(shape)) if axis != flat]


def find_brain(scan: Scan, sequence: str | None = None, model: Model | None = None) -> Mask:
    """The automatic mask, from the scan's first sequence unless another is named."""
    shape, spacing = working_grid(scan.grid)
    image = scan.sequences[sequence or scan.primary].reshape(shape)
    return _brain_in(image, spacing, scan.grid.oriented, model)[0].reshape(scan.grid.shape)


def prepare(
    scan: Scan, sequences: tuple[str, ...], preprocessing: Preprocessing, model: Model | None = None
) -> Prepared:
    """The brain mask comes from the first of `sequences`, before any noise or smoothing."""
    if missing := [SEQUENCE_TITLES[name] for name in sequences if name not in scan.sequences]:
        raise InputError(f"The recipe needs {' and '.join(missing)}, which this case lacks.")
    shape, stated = working_grid(scan.grid)
    first, is_volume = scan.sequences[sequences[0]].reshape(shape), len(shape) == 3
    if not np.fmin.reduce(first, axis=None) < np.fmax.reduce(first, axis=None):
        raise InputError("The image is constant, so there is nothing to cluster.")
    is_masked = preprocessing.brain_mask or scan.brain is not None
    if scan.brain is None and is_masked:
        brain, is_head = _brain_in(first, stated, scan.grid.oriented, model)
    else:
        brain = np.ones(shape, bool) if scan.brain is None else scan.brain.reshape(shape)
        is_head = True
    if not brain.any():
        raise InputError("The brain mask is empty, so there is nothing to cluster.")

    has_skull, widest = is_volume and shows_more_than(first, brain), sequences[0]
    if model and is_volume and is_masked and scan.brain is None:
        widest, brain = _widest_brain(scan, sequences, brain, model)

    # A picture keeps its surroundings: `auto` reads the skull, and there is little to save.
    box = bounding_box(brain) if is_volume else tuple(slice(0, size) for size in shape)
    brain = np.ascontiguousarray(brain[box])
    flags = [] if is_head else [NOT_A_HEAD]
    if stated and is_volume and not is_plausible_voxel(stated):
        flags.append(voxel_flag(stated))
        spacing = _spacing_from_size(brain, stated)
    else:
        spacing = stated or _spacing_from_size(brain, (1.0,) * brain.ndim)
        if is_volume and is_masked:
            flags += brain_flags(brain, stated, SEQUENCE_TITLES[widest])
    images, partial = {}, {}
    for stream, name in enumerate(sequences):
        whole = scan.sequences[name].reshape(shape)
        image = np.ascontiguousarray(whole[box])
        if name != widest and is_masked and is_volume:
            if has_skull and scan.brain is None:
                # A head that has moved would bring its scalp and orbits into the mask.
                shown = dilate(find_brain(scan, name, model)[box], _MASK_TOLERANCE, spacing)
            else:
                shown = differs(image, constant_background(sparse_copy(whole)))
            image = with_gaps_filled(image, brain, shown)
            if (brain & ~shown).any():
                partial[name] = shown
            flags += coverage_flags(brain, shown, SEQUENCE_TITLES[name])
        images[name] = preprocessing.apply(finite(image), brain, spacing, stream)
    return Prepared(
        images,
        brain,
        spacing,
        box,
        shape,
        scan.grid.shape,
        scan.grid.oriented,
        tuple(flags),
        partial,
        has_skull,
    )


def _widest_brain(
    scan: Scan, sequences: tuple[str, ...], first: Mask, model: Model
) -> tuple[str, Mask]:
    """The networks need no one sequence, so if the first stops short, another's brain serves."""
    brains = {sequences[0]: first}
    if is_cut_off(first[bounding_box(first)]):
        others = {name: find_brain(scan, name, model) for name in sequences[1:]}
        least = _WIDER * np.count_nonzero(first)
        brains |= {name: mask for name, mask in others.items() if np.count_nonzero(mask) > least}
    return max(brains.items(), key=lambda pair: np.count_nonzero(pair[1]))


def working_grid(grid: Grid) -> tuple[tuple[int, ...], Spacing | None]:
    """The shape and spacing along the working axes."""
    axes = working_axes(grid.shape)
    spacing = grid.spacing and tuple(grid.spacing[axis] for axis in axes)
    return tuple(grid.shape[axis] for axis in axes), spacing


def finite(image: Array) -> Array:
    """NaN and infinite voxels count as 0."""
    if image.dtype.kind != "f" or (valid := np.isfinite(image)).all():
        return image
    return np.where(valid, image, 0)


def _brain_in(
    image: Array, spacing: Spacing | None, oriented: bool, model: Model | None
) -> tuple[Mask, bool]:
    """A volume with no orientation is first turned, so that its order of axes does not matter."""
    spacing = _believed(spacing, image.shape)
    if oriented or image.ndim != 3:
        return brain_in(image, spacing, model)
    sparse, axes = finite(sparse_copy(image)), (0, 1, 2)
    if (head := sparse > sparse.mean()).any():
        steps = np.multiply(sparse_steps(image.shape), spacing or 1)
        axes = upright_axes(sparse, head, tuple(steps))
    turned = np.ascontiguousarray(image.transpose(axes))
    brain, is_head = brain_in(turned, spacing and tuple(spacing[axis] for axis in axes), model)
    return np.ascontiguousarray(brain.transpose(np.argsort(axes))), is_head


def _believed(spacing: Spacing | None, shape: tuple[int, ...]) -> Spacing | None:
    """An absurd spacing is scaled until the image is about as wide as a scanner's view."""
    if spacing is None or len(shape) < 3 or is_plausible_voxel(spacing):
        return spacing
    widest = max(side * step for side, step in zip(shape, spacing, strict=True))
    return tuple(step * _FIELD_OF_VIEW / widest for step in spacing)


def _spacing_from_size(brain: Mask, proportions: Spacing) -> Spacing:
    typical = _BRAIN_VOLUME if brain.ndim == 3 else math.pi * (BRAIN_WIDTH / 2) ** 2
    scale = (typical / (np.count_nonzero(brain) * math.prod(proportions))) ** (1 / brain.ndim)
    return tuple(float(scale * step) for step in proportions)
