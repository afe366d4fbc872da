"""Draw a first outline with two clusters, normal and abnormal, in a band round the seed."""

from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.imaging import dilate, gaussian, quantiles
from fuzzyseg.core.tumor.cascade.contrast import SATURATION, abnormality
from fuzzyseg.core.tumor.cascade.grid import View
from fuzzyseg.core.tumor.cascade.regions import solid, two_levels

_BAND = 10.0  # mm; holds about as much normal tissue as tumour, so neither cluster is swamped
_ROUNDS = 3
_BLUR = 1.5  # mm
_DARKEST = -0.5  # SD; fluid must not become a cluster of its own
_CORTEX_QUANTILE = 0.95
_HIGHEST_LEVEL = 0.8  # between the two clusters' centres


def delineate(view: View, seed: Mask, normal: Mask, edge_level: float, cluster: Clusterer) -> Mask:
    blend = gaussian(abnormality(view), _BLUR, view.spacing, view.brain).clip(_DARKEST, SATURATION)
    # Round a faint tumour the clusters would drift down to grey and white matter, and the outline
    # would run along the cortex. So the edge stays above nearly all normal tissue.
    cortex = quantiles(blend[normal], (_CORTEX_QUANTILE,))[0] if normal.any() else _DARKEST
    tumor = seed
    for _ in range(_ROUNDS):
        band = dilate(tumor, _BAND, view.spacing) & view.brain
        dark, bright = two_levels(blend[band], cluster)
        level = max(edge_level, min((cortex - dark) / (bright - dark), _HIGHEST_LEVEL))
        tumor = solid(band & (blend > dark + level * (bright - dark)), tumor, view)
    return tumor
