"""Boolean indexing, shared out over the cores."""

from itertools import accumulate

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.kernels import in_parallel, spans

_SLAB = 1 << 20  # voxels


class Selection:
    """The voxels of a mask, in C order."""

    def __init__(self, mask: Mask) -> None:
        self._shape = mask.shape
        thickness = max(_SLAB * len(mask) // max(mask.size, 1), 1)
        slabs = [slice(*span) for span in spans(len(mask), thickness)]
        masks = in_parallel(lambda slab: np.ascontiguousarray(mask[slab]), slabs)
        ends = [0, *accumulate(int(np.count_nonzero(each)) for each in masks)]
        self.size = ends[-1]
        self._parts = [
            (slab, inside, slice(start, stop))
            for slab, inside, start, stop in zip(slabs, masks, ends, ends[1:], strict=False)
            if stop > start
        ]

    def gather(self, images: Array) -> Array:
        """(channels, size) from (channels, *shape)."""
        values = np.empty((len(images), self.size), images.dtype)

        def copy(part: tuple[slice, Mask, slice]) -> None:
            slab, inside, places = part
            for row, image in zip(values, images, strict=True):
                row[places] = image[slab][inside]

        in_parallel(copy, self._parts)
        return values

    def scatter(self, values: Array) -> Array:
        """An image with one value at each selected voxel, and 0 elsewhere."""
        image = np.zeros(self._shape, values.dtype)

        def copy(part: tuple[slice, Mask, slice]) -> None:
            slab, inside, places = part
            image[slab][inside] = values[places]

        in_parallel(copy, self._parts)
        return image
