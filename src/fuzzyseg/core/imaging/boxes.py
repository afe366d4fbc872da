"""Cropping to what matters, and putting it back."""

from collections.abc import Sequence

import numpy as np

from fuzzyseg.core.arrays import Array, Box


def bounding_box(mask: Array, margin: int | Sequence[int] = 0) -> Box:
    """The box round the non-zero voxels, grown by `margin` voxels. Empty for an empty mask."""
    box = []
    rest = mask
    for pad in np.broadcast_to(margin, mask.ndim).tolist():
        # Collapsing one leading axis at a time reads the full array only once or twice.
        occupied = np.flatnonzero(rest.any(axis=tuple(range(1, rest.ndim))))
        if not occupied.size:
            return (slice(0, 0),) * mask.ndim
        first, last = int(occupied[0]), int(occupied[-1])
        box.append(slice(max(first - pad, 0), min(last + 1 + pad, len(rest))))
        rest = np.asarray(rest[first : last + 1].any(axis=0))
    return tuple(box)


def paste(part: Array, box: Box, shape: tuple[int, ...]) -> Array:
    """An array of zeros with `part` at `box`."""
    whole = np.zeros(shape, part.dtype)
    whole[box] = part
    return whole


def block_sums(image: Array, block: tuple[int, ...]) -> Array:
    """Sums over blocks of voxels, with zeros beyond the edge."""
    for axis, size in enumerate(block):
        lines = np.moveaxis(image, axis, 0)
        total = lines[::size].astype(np.float32)
        for offset in range(1, size):
            part = lines[offset::size]
            total[: len(part)] += part
        image = np.moveaxis(total, 0, axis)
    return np.ascontiguousarray(image)
