"""HD95 as DeepMind's surface-distance package and the BraTS scorer define it.

Surface elements lie at voxel corners and are weighted by their marching-cubes area. The areas
come from that package. Its distance transform of the whole box is replaced by a search from the
surface elements alone.
"""

from functools import lru_cache

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.core.kernels import kernel


def hd95(prediction: Mask, truth: Mask, spacing: Spacing, penalty: float) -> float:
    """The larger of the two directions: 0 if both masks are empty, `penalty` if one is."""
    if not (prediction.any() and truth.any()):
        return penalty if prediction.any() or truth.any() else 0.0
    box = bounding_box(prediction | truth)
    codes = [_corner_codes(mask[box]) for mask in (prediction, truth)]
    inside = 2 ** (2**truth.ndim) - 1
    surfaces = [(code != 0) & (code != inside) for code in codes]
    areas = _areas(tuple(spacing))
    steps = np.array((1.0, *spacing)[-3:])

    def directed(source: int, target: int) -> float:
        start, goal = (np.atleast_3d(surfaces[each].T).T for each in (source, target))
        distances = _squared_distances(
            np.ascontiguousarray(start), np.ascontiguousarray(goal), steps
        )
        order = np.argsort(distances)
        covered = np.cumsum(areas[codes[source][surfaces[source]][order]])
        return float(distances[order[np.searchsorted(covered / covered[-1], 0.95)]]) ** 0.5

    return max(directed(0, 1), directed(1, 0))


def _corner_codes(mask: Mask) -> Array:
    """One bit for each voxel round each corner, ordered as for a BraTS file's axes (L, P, S).

    The table of areas is not quite symmetric, so the order matters to the last decimal.
    """
    codes = np.pad(mask, 1).view(np.uint8)
    for axis in range(mask.ndim):
        before, after = (codes[(slice(None),) * axis + (part,)] for part in np.s_[:-1, 1:])
        if mask.ndim == 3 and axis == 0:
            before, after = after, before
        codes = before * np.uint8(2 ** (2**axis)) + after
    return codes


@lru_cache(maxsize=16)
def _areas(spacing: Spacing) -> Array:
    from surface_distance import lookup_tables  # brings in scipy, which segmenting does without

    if len(spacing) == 2:
        return lookup_tables.create_table_neighbour_code_to_contour_length(spacing[::-1])
    return lookup_tables.create_table_neighbour_code_to_surface_area(spacing[::-1])


@kernel
def _squared_distances(start: Mask, goal: Mask, steps: Array) -> Array:
    """From each voxel of `start`, in C order, to the nearest voxel of `goal`."""
    depth, height, width = goal.shape
    in_plane = np.empty(goal.shape, np.float32)
    in_plane[:] = np.inf
    row = np.empty(width, np.float32)
    for z in range(depth):
        for y in range(height):
            if _row_distances(goal[z, y], steps[2], row):
                for other in range(height):
                    rise = np.float32(((other - y) * steps[1]) ** 2)
                    for x in range(width):
                        candidate, best = row[x] + rise, in_plane[z, other, x]
                        in_plane[z, other, x] = candidate if candidate < best else best
    out = np.empty(np.count_nonzero(start))
    count = 0
    for z in range(depth):
        for y in range(height):
            for x in range(width):
                if start[z, y, x]:
                    out[count] = _nearest_in_column(in_plane[:, y, x], z, steps[0])
                    count += 1
    return out


@kernel
def _row_distances(goal: Mask, step: float, out: Array) -> bool:
    gap = np.inf
    for x in range(len(goal)):
        gap = 0.0 if goal[x] else gap + 1
        out[x] = gap
    if gap == np.inf:
        return False
    for x in range(len(goal) - 1, -1, -1):
        gap = min(out[x], gap + 1)
        out[x] = (gap * step) ** 2
    return True


@kernel
def _nearest_in_column(in_plane: Array, z: int, step: float) -> float:
    best = np.inf
    for offset in range(max(z + 1, len(in_plane) - z)):
        rise = (offset * step) ** 2
        if rise >= best:
            break
        if offset <= z:
            best = min(best, in_plane[z - offset] + rise)
        if z + offset < len(in_plane):
            best = min(best, in_plane[z + offset] + rise)
    return best
