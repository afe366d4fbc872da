"""The masked, cropped and preprocessed arrays that a method works on."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask, Spacing
from fuzzyseg.core.imaging import paste
from fuzzyseg.core.preprocessing.intensity import robust_range

BRAIN_WIDTH = 150.0  # mm; the yardstick where spacing is unknown


@dataclass(frozen=True, eq=False)
class Prepared:
    """A volume one slice thick is 2-D here. `box` is the crop within that `shape`."""

    images: dict[str, Array]
    brain: Mask
    spacing: Spacing
    box: Box
    shape: tuple[int, ...]
    scan_shape: tuple[int, ...]
    oriented: bool  # whether the axes are known to run to inferior, posterior and left
    flags: tuple[str, ...]  # doubts about the scan, whatever the method
    shown: dict[str, Mask]  # where a sequence has data, if it lacks some of the brain
    has_skull: bool
    # For a sequence with finer voxels of its own: the crop, sampled from those in any shape.
    sharper: Mapping[str, Callable[[tuple[int, ...]], Array]] = field(default_factory=dict)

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
