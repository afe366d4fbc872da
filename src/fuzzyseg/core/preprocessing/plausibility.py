"""Whether a scan's header and extent fit a whole human brain."""

import math

import numpy as np

from fuzzyseg.core.arrays import Mask, Spacing

NOT_A_HEAD = "The image does not look like an MRI of a head."
_VOXEL = (0.15, 12.0)  # mm, along a voxel's shortest side
_BRAIN_VOLUME = (700.0, 2400.0)  # mL, from a small child's to a large adult's with its fluid
_BRAIN_SIDE = (75.0, 240.0)  # mm
_LEAST_COVERAGE = 0.88
_CUT_OFF = 0.5  # of the largest cross-section; a brain tapers, so its last slice is far smaller


def is_plausible_voxel(spacing: Spacing) -> bool:
    return _VOXEL[0] <= min(spacing) <= _VOXEL[1]


def voxel_flag(spacing: Spacing) -> str:
    return (
        f"By the header, a voxel measures {_listed(spacing)} mm, which no scan of a head does. "
        "The brain was taken to be of usual size, but the volumes follow the header."
    )


def brain_flags(brain: Mask, spacing: Spacing | None, sequence: str) -> list[str]:
    """`brain` is cropped to its own box, and `sequence` is the title of the one it came from."""
    if _is_cut_off(brain):
        return [f"{sequence} covers only part of the brain, so some of the tumour may be missing."]
    if spacing is None:
        return []
    sides = np.multiply(brain.shape, spacing)
    volume = np.count_nonzero(brain) * math.prod(spacing) / 1000
    if _BRAIN_VOLUME[0] < volume < _BRAIN_VOLUME[1] and (sides == sides.clip(*_BRAIN_SIDE)).all():
        return []
    return [
        f"The brain measures {_listed(tuple(sides))} mm and {volume:,.0f} mL, which is not a usual "
        "size: the voxel size in the header may be wrong, or this may not be a whole head."
    ]


def coverage_flags(brain: Mask, shown: Mask, sequence: str) -> list[str]:
    """`shown` is where a further sequence has brain to show."""
    share = np.count_nonzero(brain & shown) / np.count_nonzero(brain)
    if share > _LEAST_COVERAGE:
        return []
    return [f"{sequence} shows only {share:.0%} of the brain: it stops short, or is not aligned."]


def _is_cut_off(brain: Mask) -> bool:
    for axis in range(brain.ndim):
        slices = np.moveaxis(brain, axis, 0)
        middle = max(map(np.count_nonzero, slices[:: max(len(slices) // 8, 1)]))
        if max(np.count_nonzero(slices[0]), np.count_nonzero(slices[-1])) > _CUT_OFF * middle:
            return True
    return False


def _listed(lengths: Spacing) -> str:
    """In a file's usual order of axes."""
    return " × ".join(
        f"{length:.3g}" if length < 1000 else f"{length:,.0f}" for length in lengths[::-1]
    )
