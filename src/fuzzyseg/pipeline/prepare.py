"""From a scan to the masked, cropped and preprocessed arrays that a method works on."""

import math
from dataclasses import dataclass

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask, Spacing
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box, paste
from fuzzyseg.core.preprocessing.background import (
    constant_background,
    shows_more_than,
    sparse_copy,
    with_gaps_filled,
)
from fuzzyseg.core.preprocessing.brain_mask import brain_mask
from fuzzyseg.core.preprocessing.intensity import robust_range
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.pipeline.scan import SEQUENCE_TITLES, Scan

BRAIN_WIDTH = 150.0  # mm; with the next, the yardstick where spacing is unknown
_BRAIN_VOLUME = 1_400_000.0  # mm³


@dataclass(frozen=True, eq=False)
class Prepared:
    """A volume one slice thick is 2-D here. `box` is the crop within that `shape`."""

    images: dict[str, Array]
    brain: Mask
    spacing: Spacing
    box: Box
    shape: tuple[int, ...]
    scan_shape: tuple[int, ...]

    def uncrop(self, part: Array) -> Array:
        """Put an array shaped like `brain` back on the scan's grid."""
        return paste(part, self.box, self.shape).reshape(self.scan_shape)

    def scatter(self, values: Array) -> Array:
        """Spread one value for each brain voxel over the crop."""
        out = np.zeros(self.brain.shape, values.dtype)
        out[self.brain] = values
        return out

    def features(self, position_weight: float, where: Mask | None = None) -> Array:
        """(channels, voxels) for the brain, or for its voxels in `where`."""
        where = self.brain if where is None else where
        channels = [image[where] for image in self.images.values()]
        if position_weight:
            low, high = robust_range(next(iter(self.images.values()))[self.brain])
            per_mm = position_weight * (high - low) / BRAIN_WIDTH
            for index, step in zip(np.nonzero(where), self.spacing, strict=True):
                channels.append(index.astype(np.float32) * np.float32(step * per_mm))
        return np.stack(channels) if len(channels) > 1 else channels[0][np.newaxis]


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
    return Prepared(images, brain, spacing, box, shape, scan.grid.shape)


def finite(image: Array) -> Array:
    """NaN and infinite voxels count as 0."""
    if image.dtype.kind != "f" or (valid := np.isfinite(image)).all():
        return image
    return np.where(valid, image, 0)


def _spacing_from_size(brain: Mask) -> Spacing:
    typical = _BRAIN_VOLUME if brain.ndim == 3 else math.pi * (BRAIN_WIDTH / 2) ** 2
    return (float((typical / np.count_nonzero(brain)) ** (1 / brain.ndim)),) * brain.ndim
