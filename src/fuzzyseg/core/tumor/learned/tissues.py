"""Splitting the whole tumour into its tissues, by the network, clustering and the cascade."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.tumor.cascade.grid import View
from fuzzyseg.core.tumor.cascade.subdivide import Parts, subdivide
from fuzzyseg.core.tumor.learned.edges import enhancement_evidence
from fuzzyseg.core.tumor.learned.settings import JoinedSettings

_LEAST_ENHANCING = 0.3  # mL
_LEAST_RIM = 0.1  # of the core
# Log odds, for each unit of the setting that weighs them.
_UPTAKE, _ENHANCING_VOTE, _RIM_VOTE = 0.75, 1.0, 3.0


def split_tumor(
    view: View,
    whole: Mask,
    core_odds: Array,
    enhancing_odds: Array,
    settings: JoinedSettings,
    cluster: Clusterer,
) -> Parts:
    # Two clusters always appear, so the network alone decides whether a tumour enhances at all.
    if np.count_nonzero(whole & (enhancing_odds > 0)) * view.voxel_ml < _LEAST_ENHANCING:
        return Parts(whole & (core_odds > 0), np.zeros_like(whole), estimated=True)
    if weight := settings.clustering_weight:
        evidence = enhancement_evidence(view, enhancing_odds, cluster)
        enhancing_odds = enhancing_odds + _UPTAKE * weight * evidence
    if weight := settings.cascade_weight:
        second = subdivide(view, whole, settings.replace(bulk_extent=0), cluster)
        if second.enhancing is not None and second.enhancing.any():
            enhancing_odds = enhancing_odds + _ENHANCING_VOTE * weight * _vote(second.enhancing)
        # What a closed rim encloses is surely core. Without one, the network judges better.
        if second.core is not None and not second.estimated:
            core_odds = core_odds + _RIM_VOTE * weight * _vote(second.core)
    enhancing = whole & (enhancing_odds > 0)
    core = whole & (core_odds > 0) | enhancing
    return Parts(core, enhancing, bool(enhancing.sum() < _LEAST_RIM * core.sum()))


def _vote(mask: Mask) -> Array:
    return mask * np.float32(2) - 1
