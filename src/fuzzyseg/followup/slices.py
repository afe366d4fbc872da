"""The same plane through each visit."""

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.registration.placed import Placed, shift
from fuzzyseg.core.registration.rigid import resampled
from fuzzyseg.followup.visit import Visit, box_under
from fuzzyseg.pipeline.prepare import finite


def plane_of(
    visit: Visit, array: Array, plane: Array, shape: tuple[int, ...], is_labels: bool = False
) -> Array:
    """Cut an array on the visit's voxels.

    `plane` takes the indices of an image of `shape`, one voxel thick, to the first visit.
    """
    box = box_under(shape, np.linalg.solve(visit.to_first, plane), array.shape)
    if not array[box].size:
        return np.zeros(shape, array.dtype).squeeze()
    placed = Placed(finite(array[box]), visit.to_first @ shift(np.array([p.start for p in box])))
    outside = 0 if is_labels else float(placed.voxels.min())
    return resampled(placed, plane, shape, outside, nearest=is_labels).squeeze()


def shared_sequence(visits: list[Visit], wanted: str) -> list[str]:
    """For each visit, `wanted` if all have it, or one that all have, or else its own first."""
    shared = [
        n for n in (wanted, *visits[0].scan.sequences) if all(n in v.scan.sequences for v in visits)
    ]
    return [shared[0] if shared else visit.scan.primary for visit in visits]
