"""From a scan to the masked, cropped and preprocessed arrays that a method works on."""

import math

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.core.preprocessing.background import (
    constant_background,
    shows_more_than,
    sparse_copy,
    with_gaps_filled,
)
from fuzzyseg.core.preprocessing.brain_mask import brain_mask
from fuzzyseg.core.preprocessing.prepared import BRAIN_WIDTH, Prepared
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.pipeline.scan import SEQUENCE_TITLES, Scan

_BRAIN_VOLUME = 1_400_000.0  # mm³; the yardstick where spacing is unknown


def working_axes(shape: tuple[int, ...]) -> list[int]:
    """All axes, less the flat one of a volume that is one slice thick."""
    flat = shape.index(1) if len(shape) == 3 and 1 in shape else None
    return [axis for axis in range(len(shape)) if axis != flat]


def prepare(scan: Scan, sequences: tuple[str, ...], preprocessing: Preprocessing) -> Prepared:
    """The brain mask comes from the first of `sequences`, before any noise or smoothing."""
    if missing := [SEQUENCE_TITLES[name] for name in sequences if name not in scan.sequences]:
        raise InputError(f"The recipe needs {' and '.join(missing)}, which this case lacks.")
    axes = working_axes(scan.grid.shape)
    shape = tuple(scan.grid.shape[axis] for axis in axes)
    spacing = scan.grid.spacing and tuple(scan.grid.spacing[axis] for axis in axes)
    first = scan.sequences[sequences[0]].reshape(shape)
    if not np.fmin.reduce(first, axis=None) < np.fmax.reduce(first, axis=None):
        raise InputError("The image is constant, so there is nothing to cluster.")
    brain = brain_mask(first, spacing) if preprocessing.brain_mask else np.ones(shape, bool)
    if not brain.any():
        raise InputError("The brain mask is empty, so there is nothing to cluster.")

    has_skull = len(shape) == 3 and len(sequences) > 1 and shows_more_than(first, brain)

    # A picture keeps its surroundings: `auto` reads the skull, and there is little to save.
    box = bounding_box(brain) if len(shape) == 3 else tuple(slice(0, size) for size in shape)
    brain = np.ascontiguousarray(brain[box])
    spacing = spacing or _spacing_from_size(brain)
    images = {}
    for stream, name in enumerate(sequences):
        whole = scan.sequences[name].reshape(shape)
        image = np.ascontiguousarray(whole[box])
        if stream and preprocessing.brain_mask and len(shape) == 3:
            # With a skull, a head that has moved would bring its scalp and orbits into the mask.
            own = brain_mask(whole, spacing)[box] if has_skull else None
            image = with_gaps_filled(image, brain, constant_background(sparse_copy(whole)), own)
        images[name] = preprocessing.apply(finite(image), brain, spacing, stream)
    return Prepared(images, brain, spacing, box, shape, scan.grid.shape, scan.grid.oriented)


def finite(image: Array) -> Array:
    """NaN and infinite voxels count as 0."""
    if image.dtype.kind != "f" or (valid := np.isfinite(image)).all():
        return image
    return np.where(valid, image, 0)


def _spacing_from_size(brain: Mask) -> Spacing:
    typical = _BRAIN_VOLUME if brain.ndim == 3 else math.pi * (BRAIN_WIDTH / 2) ** 2
    return (float((typical / np.count_nonzero(brain)) ** (1 / brain.ndim)),) * brain.ndim
