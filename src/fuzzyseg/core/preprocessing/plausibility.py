"""Whether a scan's header, extent and texture fit a whole human brain."""

import math

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import erode

NOT_A_HEAD = "The image does not look like an MRI of a head."
_VOXEL = (0.15, 12.0)  # mm, along a voxel's shortest side
_BRAIN_VOLUME = (700.0, 2400.0)  # mL, from a small child's to a large adult's with its fluid
_BRAIN_SIDE = (75.0, 240.0)  # mm
_LEAST_COVERAGE = 0.88
_CUT_OFF = 0.5  # of the largest cross-section; a brain tapers, so its last slice is far smaller
_RIND = 4.0  # mm under the surface, which depends more on the mask than on the sequence
_FEWEST = 5000  # voxels; with fewer, nothing is concluded
# The correlation between neighbouring voxels. Resampling gives some even to noise.
_LEAST_PATTERN, _LEAST_RESAMPLED_PATTERN = 0.05, 0.25
_FLAT = 0.05  # variance, in squared SD of normal tissue, below which an image shows nothing


def is_plausible_voxel(spacing: Spacing) -> bool:
    return _VOXEL[0] <= min(spacing) <= _VOXEL[1]


def voxel_flag(spacing: Spacing) -> str:
    return (
        f"By the header, a voxel measures {_listed(spacing)} mm, which no scan of a head does. "
        "The brain was taken to be of usual size, but the volumes follow the header."
    )


def brain_flags(brain: Mask, spacing: Spacing | None, sequence: str) -> list[str]:
    """`brain` is cropped to its own box, and `sequence` is the title of the one it came from."""
    if is_cut_off(brain):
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


def is_featureless(image: Array, brain: Mask, spacing: Spacing, resampled: bool = True) -> bool:
    """Whether a standardised image is flat, or only noise, where a brain has a pattern."""
    ordinary = erode(brain, _RIND, spacing) & (np.abs(image) < 3)  # a lump is no anatomy
    pairs = ordinary[..., 1:] & ordinary[..., :-1]
    if np.count_nonzero(pairs) < _FEWEST:
        return False
    (variance, shared), _ = np.cov(image[..., 1:][pairs], image[..., :-1][pairs])
    least = _LEAST_RESAMPLED_PATTERN if resampled else _LEAST_PATTERN
    return bool(variance < _FLAT or shared < least * variance)


def is_cut_off(brain: Mask) -> bool:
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
