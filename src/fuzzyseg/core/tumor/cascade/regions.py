"""Steps that several stages share."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.imaging import components
from fuzzyseg.core.tumor.cascade.grid import thinned

_SAMPLES = 20_000


def touching(mask: Mask, seed: Mask) -> Mask:
    """The parts of `mask` that overlap `seed`."""
    labels, sizes = components(mask, diagonal=False)
    chosen = np.zeros(len(sizes), bool)
    chosen[labels[seed & mask]] = True
    return chosen.take(labels)


def large_parts(mask: Mask, least: float, share: float) -> Mask:
    """The parts with at least `least` voxels and `share` of the largest one's."""
    labels, sizes = components(mask)
    return (sizes >= max(least, share * sizes.max(), 1)).take(labels)


def two_levels(values: Array, cluster: Clusterer) -> tuple[float, float]:
    """The centres of a dark and a bright cluster. Equal values all count as bright."""
    values = thinned(values, _SAMPLES)
    if np.ptp(values) < 1e-3:
        return float(values[0]) - 1, float(values[0])
    dark, bright = cluster(values, 2).centers[:, 0]
    return float(dark), max(float(bright), float(dark) + 1e-3)
