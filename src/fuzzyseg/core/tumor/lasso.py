"""What a loop or a box on one slice says of the voxels in it and round it."""

from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import dilate, distance_to

_SURE = 0.5  # of the way to the middle, since a loop is drawn loosely
_STRAIGHT = 0.2  # of a drag's length, by which it may bend
_RIM, _DEEPEST = 2.5, 60.0  # mm


class Lasso(NamedTuple):
    """Voxels as (n, axes), all on the one slice."""

    plane: tuple[int | slice, ...]
    inside: Mask  # on that plane
    middle: Array
    rim: Array  # just outside


def corners_of(stroke: tuple[tuple[int, ...], ...]) -> tuple[tuple[int, ...], ...]:
    """A straight drag is the diagonal of a box, and any other is a loop."""
    offsets = np.subtract(stroke, stroke[0])
    if np.count_nonzero(np.ptp(offsets, axis=0) > 1) < 2:
        raise InputError("Draw a loop round the region, or drag from corner to corner.")
    chord = offsets[-1] / (np.linalg.norm(offsets[-1]) or 1)
    aside = np.linalg.norm(offsets - np.outer(offsets @ chord, chord), axis=1)
    is_straight = aside.max() < _STRAIGHT * np.linalg.norm(offsets[-1])
    return (stroke[0], stroke[-1]) if is_straight else stroke


def lasso_of(corners: Array, shape: tuple[int, ...], spacing: Spacing) -> Lasso:
    """Two `corners` are those of a box."""
    from skimage.draw import polygon2mask

    axes, plane = list(range(len(shape))), list[int | slice]([slice(None)] * len(shape))
    if len(shape) == 3:
        if not (flat := np.flatnonzero(np.ptp(corners, axis=0) == 0)).size:
            raise InputError("A lasso or a box must lie on one slice.")
        plane[axes.pop(flat[0])] = int(corners[0, flat[0]])
    outline, steps = corners[:, axes], [spacing[axis] for axis in axes]
    if len(outline) == 2:
        outline = np.array([outline[0], outline.diagonal(), outline[1], outline[::-1].diagonal()])
    inside = polygon2mask([shape[axis] for axis in axes], outline)
    inside[tuple(outline.T)] = True
    depth = distance_to(~np.pad(inside, 1), _DEEPEST, steps)[1:-1, 1:-1].clip(max=_DEEPEST)

    def voxels(mask: Mask) -> Array:
        found = np.repeat(corners[:1], np.count_nonzero(mask), axis=0)
        found[:, axes] = np.argwhere(mask)
        return found

    rim = dilate(inside, max(_RIM, *steps), steps) & ~inside
    return Lasso(tuple(plane), inside, voxels(depth >= _SURE * depth.max()), voxels(rim))
