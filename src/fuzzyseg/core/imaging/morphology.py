"""Binary morphology with balls whose radius is in millimetres. Each works on a tight crop."""

from collections.abc import Sequence
from typing import Any

import cc3d
import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.imaging.boxes import bounding_box, paste
from fuzzyseg.core.imaging.separable import lowest_sum

_SLACK = 1.0001  # a voxel exactly on the ball's surface is inside it, whatever the rounding


def distance_to(mask: Mask, limit: float, spacing: Sequence[float]) -> Array:
    """Each voxel's distance to the mask: exact up to `limit`, and more than `limit` beyond."""
    return np.sqrt(_squared_distance(mask, limit, spacing))


def dilate(mask: Mask, radius: float, spacing: Sequence[float]) -> Mask:
    box = bounding_box(mask, _reach(radius, spacing))
    grown = _squared_distance(mask[box], radius, spacing) <= (radius * _SLACK) ** 2
    return paste(grown, box, mask.shape)


def erode(mask: Mask, radius: float, spacing: Sequence[float]) -> Mask:
    """The image's edge does not erode, so a thin slab or a single slice survives."""
    box = bounding_box(mask, 1)
    kept = _squared_distance(~mask[box], radius, spacing) > (radius * _SLACK) ** 2
    return paste(kept, box, mask.shape)


def erode_levels(levels: Array, radius: float, spacing: Sequence[float]) -> Array:
    """The least level in a ball round each voxel: `erode` for every threshold at once."""
    reach = _reach(radius, spacing)
    padded = np.pad(levels, [(side, side) for side in reach], constant_values=levels.max())
    least = levels.copy()
    for corner in np.ndindex(*(2 * side + 1 for side in reach)):
        if np.linalg.norm(np.subtract(corner, reach) * spacing) <= radius * _SLACK:
            window = (slice(at, at + side) for at, side in zip(corner, levels.shape, strict=True))
            np.minimum(least, padded[tuple(window)], out=least)
    return least


def opening(mask: Mask, radius: float, spacing: Sequence[float]) -> Mask:
    return dilate(erode(mask, radius, spacing), radius, spacing)


def closing(mask: Mask, radius: float, spacing: Sequence[float]) -> Mask:
    """Done on a padded crop, so that the result does not depend on where the image ends."""
    box = bounding_box(mask)
    part, reach = mask[box], _reach(radius, spacing)
    padded = np.pad(part, [(pad + 1, pad + 1) for pad in reach])
    closed = erode(dilate(padded, radius, spacing), radius, spacing)
    return paste(closed[tuple(slice(pad + 1, -pad - 1) for pad in reach)], box, mask.shape)


def components(mask: Mask, *, diagonal: bool = True) -> tuple[Array, Array]:
    """Label connected parts from 1. Returns the labels and each label's size, with 0 for label 0.

    `diagonal` joins voxels that share only an edge or a corner.
    """
    if not mask.any():
        return np.zeros(mask.shape, np.uint32), np.zeros(1, np.int64)
    neighbors = 3**mask.ndim - 1 if diagonal else 2 * mask.ndim
    labels = _label(mask, neighbors)
    return labels, np.bincount(labels[mask])


def joined(mask: Mask, seeds: Mask) -> Mask:
    """The parts of the mask that hold a seed."""
    labels, sizes = components(mask, diagonal=False)
    return (np.bincount(labels[seeds & mask], minlength=sizes.size) > 0)[labels]


def fill_holes(mask: Mask) -> Mask:
    """Add the background that cannot reach the image's edge through faces."""
    if 1 in mask.shape and mask.ndim == 3:  # a single slice is a 2-D image
        return fill_holes(mask.squeeze(mask.shape.index(1))).reshape(mask.shape)
    box = bounding_box(mask)
    background = np.pad(~mask[box], 1, constant_values=True)
    labels = _label(background, 2 * mask.ndim)
    return paste(labels[(slice(1, -1),) * mask.ndim] != labels.flat[0], box, mask.shape)


def _label(mask: Mask, neighbors: Any) -> Array:
    # Not as bool: cc3d 4.1's shortcut for that type mislabels some masks with diagonal joins.
    voxels = np.ascontiguousarray(mask).view(np.uint8)
    return cc3d.connected_components(voxels, connectivity=neighbors)


def _reach(radius: float, spacing: Sequence[float]) -> list[int]:
    return [int(radius * _SLACK / step) for step in spacing]


def _squared_distance(mask: Mask, limit: float, spacing: Sequence[float]) -> Array:
    taps = [
        (np.arange(-reach, reach + 1) * step) ** 2
        for reach, step in zip(_reach(limit, spacing), spacing, strict=True)
    ]
    return lowest_sum(~mask * np.float32(1e30), taps)
