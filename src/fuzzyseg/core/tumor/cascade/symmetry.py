"""The plane between the hemispheres, and images reflected in it."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import gaussian
from fuzzyseg.core.tumor.cascade.grid import View, thinned

_SAMPLES = 3000
_BLUR = 3.0  # mm
_STEPS = (
    8.0,
    4.0,
    2.0,
    1.0,
)  # mm by which a trial moves the plane, at the brain's edge if it tilts
_BRAIN_RADIUS = 70.0  # mm
_MOVES_PER_STEP = 4


def fit_midplane(view: View) -> Array:
    """The plane (a, b, c), x = a·z + b·y + c in mm, in which outline and fluid match best."""
    name = next(name for name in ("t1", "flair", "t1ce", "t2") if name in view.images)
    tissue = view.images[name] * (-1 if name == "t2" else 1)
    anatomy = gaussian((tissue.clip(-3, 0) + 4) * view.brain, _BLUR, view.spacing)
    index = thinned(np.flatnonzero(view.brain), _SAMPLES)
    points, own = _points(index, view.brain, view.spacing), anatomy.take(index)
    z, y, x = points.mean(axis=1)
    moves = np.array([[1, 0, -z], [0, 1, -y], [0, 0, _BRAIN_RADIUS]]) / _BRAIN_RADIUS

    def mismatch(plane: Array) -> float:
        return float(np.abs(own - _opposite(anatomy, points, plane, view.spacing)).mean())

    best = np.array([0, 0, x])
    for step in _STEPS:
        for _ in range(_MOVES_PER_STEP):
            start = best
            best = min([start, *(start + step * moves), *(start - step * moves)], key=mismatch)
            if best is start:
                break
    return best


def reflect(image: Array, where: Mask, plane: Array, spacing: Spacing) -> Array:
    """For each voxel of `where`, the image's value across the plane; 0 elsewhere."""
    index = np.flatnonzero(where)
    reflected = np.zeros(image.shape, image.dtype)
    reflected.put(index, _opposite(image, _points(index, where, spacing), plane, spacing))
    return reflected


def _points(index: Array, grid: Array, spacing: Spacing) -> Array:
    return np.array(np.unravel_index(index, grid.shape), np.float32) * _column(spacing)


def _opposite(image: Array, points: Array, plane: Array, spacing: Spacing) -> Array:
    normal = _column((-plane[0], -plane[1], 1))
    height = ((normal * points).sum(axis=0) - np.float32(plane[2])) / (normal**2).sum()
    voxels = np.rint((points - 2 * height * normal) / _column(spacing)).astype(np.intp)
    return image.take(np.ravel_multi_index(tuple(voxels), image.shape, mode="clip"))


def _column(values: tuple[float, ...]) -> Array:
    return np.array(values, np.float32)[:, np.newaxis]
