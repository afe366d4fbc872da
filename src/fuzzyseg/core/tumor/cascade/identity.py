"""Whether each sequence has the contrast that its name promises."""

import numpy as np

from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.imaging import erode, quantiles
from fuzzyseg.core.tumor.cascade.grid import View

_RIND = 4.0  # mm under the surface, which depends more on the mask than on the sequence
_SAMPLES = 20_000
_FEWEST = 5000  # voxels; with fewer, nothing is concluded
# Fluid makes the long tail of a brain's histogram: bright on T2, and dark on the others.
_SKEW = {"flair": (-1, 0.25), "t2": (-0.05, 1), "t1ce": (-1, 0.4), "t1": (-1, 0.2)}
_CLEARLY = 0.15  # a difference between two correlations
_LEAST_UPTAKE = 0.65  # T1ce's brightest voxels over T1's


def misnamed(view: View, tumor: Mask) -> set[str]:
    """The sequences whose contrast is wrong in itself, or wrong beside the others."""
    inner = erode(view.brain, _RIND, view.spacing)
    if not view.images or np.count_nonzero(inner & ~tumor) < _FEWEST:
        return set()
    odd = set()
    for name, values in zip(view.images, view.values(inner & ~tumor, _SAMPLES), strict=True):
        dark, bright = quantiles(values, (0.03, 0.97))
        if not _SKEW[name][0] <= (bright + dark) / (bright - dark or 1) <= _SKEW[name][1]:
            odd.add(name)
    brain = dict(zip(view.images, view.values(inner, _SAMPLES), strict=True))

    def likeness(one: str, other: str) -> float:
        return float(np.corrcoef(brain[one].clip(-3, 3), brain[other].clip(-3, 3))[0, 1])

    # FLAIR is T2-weighted: it is more like T2, and less like a T1, than the other T1 is.
    for t1, twin in (("t1", "t1ce"), ("t1ce", "t1")):
        for third, sign in (("t2", 1), (twin, -1)):
            if {"flair", t1, third} <= set(brain) and (
                sign * (likeness(t1, third) - likeness("flair", third)) > _CLEARLY
            ):
                odd |= {"flair", t1}
    if not odd and {"t1", "t1ce"} <= set(brain):
        enhanced, plain = (quantiles(brain[name], (0.995,))[0] for name in ("t1ce", "t1"))
        odd = {"t1ce", "t1"} if enhanced < _LEAST_UPTAKE * plain else odd
    return odd
