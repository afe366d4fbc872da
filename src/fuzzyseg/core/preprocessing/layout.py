"""A prepared volume laid out as `auto` and `cascade` need it, and the way back."""

import math

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.imaging.symmetry import most_symmetric_axis, upright_axes
from fuzzyseg.core.preprocessing.prepared import Prepared

_THINNEST = 20.0  # mm


class Layout:
    """The last axis runs between left and right, which in a bare array it need not.

    For the networks, which know how heads lie, the other two are put upright as well.

    A slab of a few slices is continued by reflection, since the filters are wider than it.
    """

    def __init__(self, prepared: Prepared, for_networks: bool = False) -> None:
        first = next(iter(prepared.images.values()))
        self._shape = first.shape
        self.axes = _axes_of(first, prepared, upright=for_networks)
        sides = zip(first.shape, prepared.spacing, strict=True)
        self._margins = [max(math.ceil((_THINNEST / step - side) / 2), 0) for side, step in sides]
        self.is_slab = any(self._margins)
        self.spacing = tuple(prepared.spacing[axis] for axis in self.axes)
        self.images = {name: self.laid_out(image) for name, image in prepared.images.items()}
        self.brain = self.laid_out(prepared.brain)
        self.shown = {name: self.laid_out(mask) for name, mask in prepared.shown.items()}
        self.has_skull = prepared.has_skull
        self.sharper = {} if self.is_slab else prepared.sharper
        self.has_both_sides = not self._margins[self.axes[2]]

    def laid_out(self, array: Array) -> Array:
        if self.is_slab:
            array = np.pad(array, [(margin, margin) for margin in self._margins], "symmetric")
        return np.ascontiguousarray(array.transpose(self.axes))

    def back_each(self, arrays: dict[str, Array]) -> dict[str, Array]:
        return {name: self.back(array) for name, array in arrays.items()}

    def back(self, array: Array) -> Array:
        array = array.transpose(np.argsort(self.axes))
        if not self.is_slab:  # so an array on a coarser grid can be turned back too
            return np.ascontiguousarray(array)
        own = (slice(at, at + side) for at, side in zip(self._margins, self._shape, strict=True))
        return np.ascontiguousarray(array[tuple(own)])


def _axes_of(image: Array, prepared: Prepared, upright: bool) -> tuple[int, int, int]:
    if prepared.oriented:
        return 0, 1, 2
    if upright:
        return upright_axes(image, prepared.brain, prepared.spacing)
    return ((2, 1, 0), (0, 2, 1), (0, 1, 2))[most_symmetric_axis(image, prepared.brain)]
