"""Settling the network's blurred edges voxel by voxel, by clustering the scan's own intensities."""

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.imaging import gaussian, quantiles
from fuzzyseg.core.tumor.cascade.contrast import uptake
from fuzzyseg.core.tumor.cascade.grid import View
from fuzzyseg.core.tumor.cascade.refine import CERTAIN, log_odds
from fuzzyseg.core.tumor.cascade.regions import two_levels

_DOUBT = 4.0  # log odds within which the network's answer may be overturned
_CLEAR = 1.0  # log odds beyond which a voxel teaches what normal tissue looks like
_NOISE_BLUR = 0.6  # mm
_RIM_LEVEL = 0.45  # between the two clusters' centres


def tumor_evidence(view: View, odds: Array, smoothing: float, cluster: Clusterer) -> Array:
    """From −1 to 1: whether a doubtful voxel is like the tumour's clusters or those round it."""
    tumor, doubtful = view.brain & (odds > 0), view.brain & (np.abs(odds) < _DOUBT)
    normal = view.brain & (odds < -_CLEAR) & (odds > -_DOUBT - 2)
    if not (tumor.any() and doubtful.any()):
        return np.zeros_like(odds)
    evidence = log_odds(view, tumor, normal, doubtful, cluster) / CERTAIN
    evidence[odds >= _DOUBT] = 1
    return gaussian(evidence, smoothing, view.spacing)


def enhancement_evidence(view: View, odds: Array, cluster: Clusterer) -> Array:
    """From −1 to 1: which of two clusters of contrast uptake a voxel belongs to."""
    gain = gaussian(uptake(view), _NOISE_BLUR, view.spacing)
    values = gain[view.brain & (odds > -_DOUBT / 2)]
    if not values.size:
        return np.zeros_like(odds)
    dull, bright = two_levels(values.clip(max=quantiles(values, (0.95,))[0]), cluster)
    return (2 * ((gain - dull) / (bright - dull) - _RIM_LEVEL)).clip(-1, 1)
