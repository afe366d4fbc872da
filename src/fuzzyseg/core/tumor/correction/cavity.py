"""How a hint draws a resection cavity, which is a pool of like voxels with a sharp wall."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.imaging import dilate, distance_to, fill_holes, joined, opening
from fuzzyseg.core.tumor.correction.blocks import Blocks

_REACH = 45.0  # mm
_NECK_RADIUS = 2.5  # mm; it does not leak into a ventricle or a sulcus through anything thinner
_ALIKE = 1.0  # SD
_WALL = 0.4  # of the way from the pool's look to that of the tissue round it


def pool_at(blocks: Blocks, points: Array, shape: tuple[int, ...]) -> Mask:
    """The voxels, `shape` in number, that look like those at `points` and are joined to them."""
    hinted = np.zeros(blocks.brain.shape, bool)
    hinted[tuple((points // blocks.size).T)] = True
    look = np.median(blocks.channels[:, hinted], axis=1)
    unlike = np.sqrt(np.square(np.moveaxis(blocks.channels, 0, -1) - look).mean(axis=-1))
    near = blocks.brain & (distance_to(hinted, _REACH, blocks.spacing) <= _REACH)
    pool = joined(opening(near & (unlike < _ALIKE), _NECK_RADIUS, blocks.spacing) | hinted, hinted)
    # Blurring spreads the wall over a block or so, and the edge lies partway up it.
    inner, outer = (dilate(pool, steps, (1,) * pool.ndim) for steps in (1.5, 3))
    wall = unlike[outer & ~inner]
    level = max(_WALL * float(np.median(wall)) if wall.size else 0, _ALIKE)
    support = np.where(fill_holes(inner), level - unlike * ~fill_holes(pool), -level)
    return blocks.enlarge(support, shape) > 0
