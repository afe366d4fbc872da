"""How far each voxel is surrounded by a mask. Unlike hole filling, it forgives gaps in a rim."""

from itertools import product

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.kernels import kernel


def enclosure(mask: Mask) -> Array:
    """The share of the rays to the 26 neighbours, continued without end, that meet the mask."""
    steps = [(-1, 0, 1) if length > 1 else (0,) for length in mask.shape]
    directions = [direction for direction in product(*steps) if any(direction)]
    padded = np.pad(mask, 1).view(np.uint8)
    hits, shadow = np.zeros_like(padded), np.empty_like(padded)
    for direction in directions:
        np.copyto(shadow, padded)
        _cast_shadow(shadow, *direction)
        hits += shadow
    return hits[1:-1, 1:-1, 1:-1] / np.float32(max(len(directions), 1))


@kernel
def _cast_shadow(shadow: Array, dz: int, dy: int, dx: int) -> None:
    """Extend the marked voxels along a direction, leaving the one-voxel border blank."""
    depth, height, width = shadow.shape
    for plane in range(1, depth - 1):
        z = plane if dz >= 0 else depth - 1 - plane
        for line in range(1, height - 1):
            y = line if dy >= 0 else height - 1 - line
            row, source = shadow[z, y, 1:-1], shadow[z - dz, y - dy, 1 - dx : width - 1 - dx]
            if dz == 0 and dy == 0 and dx < 0:
                for x in range(width - 3, -1, -1):
                    row[x] |= source[x]
            else:
                for x in range(width - 2):
                    row[x] |= source[x]
