"""Draw a first outline by two-cluster clustering in a band round the seed."""

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.imaging import dilate, fill_holes, gaussian, opening
from fuzzyseg.core.tumor.cascade.contrast import SATURATION, abnormality
from fuzzyseg.core.tumor.cascade.grid import View
from fuzzyseg.core.tumor.cascade.regions import touching, two_levels

_BAND = 10.0  # mm; holds about as much normal tissue as tumour, so neither cluster is swamped
_ROUNDS = 3
_BLUR = 1.5  # mm
_FLOOR = -0.5  # SD; fluid must not become a cluster of its own
_BRIDGE = 2.0  # mm; the radius of the thinnest link through which the tumour may spread


def delineate(view: View, seed: Mask, edge_level: float, cluster: Clusterer) -> Mask:
    blend = gaussian(abnormality(view), _BLUR, view.spacing, view.brain).clip(_FLOOR, SATURATION)
    tumor = seed
    for _ in range(_ROUNDS):
        band = dilate(tumor, _BAND, view.spacing) & view.brain
        normal, abnormal = two_levels(blend[band], cluster)
        tumor = solid(band & (blend > normal + edge_level * (abnormal - normal)), tumor, view)
    return tumor


def solid(candidates: Array, seed: Mask, view: View) -> Mask:
    """The candidates firmly joined to the seed, with holes filled; the seed if there are none."""
    joined = touching(opening(candidates, max(_BRIDGE, min(view.spacing)), view.spacing), seed)
    return fill_holes(joined) & view.brain if joined.any() else seed
