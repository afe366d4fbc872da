"""Steps that several stages share."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.imaging import components, fill_holes, opening
from fuzzyseg.core.tumor.cascade.enclosure import enclosure
from fuzzyseg.core.tumor.cascade.grid import View, thinned

_SAMPLES = 20_000
_BRIDGE = 2.0  # mm; the radius of the thinnest link through which the tumour may spread
_CAVITY = 0.75  # enclosure


def solid(candidates: Mask, seed: Mask, view: View) -> Mask:
    """The candidates firmly joined to the seed, with cavities filled; else the seed itself."""
    joined = touching(opening(candidates, max(_BRIDGE, min(view.spacing)), view.spacing), seed)
    if not joined.any():
        return seed
    box = view.box_around(joined, 0)
    joined[box] |= enclosure(joined[box]) > _CAVITY
    return fill_holes(joined) & view.brain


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
