"""The geometry of a stack of slices."""

from collections.abc import Sequence

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.dicom.headers import Frame
from fuzzyseg.pipeline.grid import LPS_TO_RAS, Storage, check_size

_SAME_POSITION = 0.01  # mm
_EVEN = 0.05  # of the slice spacing, by which a slice may lie off its place
_MAY_BE_LOST = 0.03  # of the slices, if no two are neighbours


def stacked(frames: Sequence[Frame], name: str, sparse: bool = False) -> tuple[Storage, list[int]]:
    """The grid as (columns, rows, slices), and each frame's slice in it.

    A `sparse` stack, as a segmentation is, may skip any slices and repeat them.
    """
    first, positions = frames[0], [frame.numbers("ImagePositionPatient") for frame in frames]
    orientation, pixel = first.numbers("ImageOrientationPatient"), first.numbers("PixelSpacing")
    if {len(each) for each in positions} != {3} or len(orientation) != 6 or len(pixel) != 2:
        raise InputError(f"{name} does not say where its slices lie.")
    across, down = np.reshape(orientation, (2, 3))
    normal, points = np.cross(across, down), np.array(positions)
    if not np.isfinite(heights := points @ normal).all():
        raise InputError(f"{name} does not say where its slices lie.")
    gaps = np.diff(np.sort(heights))
    if not sparse and (gaps < _SAME_POSITION).any():
        raise InputError(f"{name} has several images at one position, as a time series does.")
    gaps = gaps[gaps >= _SAME_POSITION]
    stated = abs(first.number("SpacingBetweenSlices", "SliceThickness", default=1.0)) or 1.0
    usual = float(np.quantile(gaps, 0 if sparse else 0.5, method="lower")) if gaps.size else stated
    # The tag is often wrong, so it counts only where the slices are too few or too scattered.
    if (
        sparse
        and _are_multiples(gaps, stated)
        and not (gaps.size > 1 and _are_multiples(gaps, usual))
    ):
        usual = stated
    # Counted gap by gap, so that rounding in the headers does not add up.
    steps = np.rint(np.diff(np.sort(heights), prepend=heights.min()) / usual)
    slices = np.cumsum(steps).astype(int)[np.argsort(np.argsort(heights))]
    count, origin = int(slices.max()) + 1, points[heights.argmin()]
    check_size(name, (*first.shape, count))
    # From first slice to last, not along the normal, so that a tilted gantry's shear is kept.
    step = (points[heights.argmax()] - origin) / (count - 1) if count > 1 else normal * usual
    drift = np.linalg.norm(points - origin - np.outer(slices, step), axis=1)
    if drift.max() > _EVEN * usual:
        raise InputError(
            f"The slices of {name} are unevenly spaced ({gaps.min():.2f} to {gaps.max():.2f} mm) "
            "or do not line up, so they lie on no grid."
        )
    missing = sorted(set(range(count)) - set(slices.tolist()))
    if not sparse and (len(missing) > max(_MAY_BE_LOST * count, 1) or steps.max() > 2):
        raise InputError(
            f"{name} has {len(missing)} of its {count} slices missing, the first at number "
            f"{missing[0] + 1}; export it again."
        )
    affine = np.eye(4)
    affine[:3] = np.column_stack([across * pixel[1], down * pixel[0], step, origin])
    return Storage((*first.shape[::-1], count), LPS_TO_RAS @ affine), slices.tolist()


def _are_multiples(gaps: Array, step: float) -> bool:
    return bool(np.abs(gaps / step - np.rint(gaps / step)).max(initial=0) < _EVEN)
