"""Redraw the outline with a classifier taught by this scan's own tumour and normal tissue."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.imaging import dilate, distance_to, erode, fill_holes, gaussian
from fuzzyseg.core.tumor.cascade.grid import View
from fuzzyseg.core.tumor.cascade.mixture import fit_mixture
from fuzzyseg.core.tumor.cascade.regions import large_parts, solid, touching

_TUMOR_CLUSTERS = 3  # oedema, enhancing tumour, necrosis
_NORMAL_CLUSTERS = 4  # white matter, grey matter, fluid, vessels
_SAMPLES = 3000
_GAP = 2.0  # mm of doubtful tissue round the tumour that teaches neither class
SURROUND = 16.0  # mm of tissue round the tumour that teaches what is normal
_REACH = 8.0  # mm that the outline may advance in one round
CERTAIN = 4.0  # log odds; no voxel may outvote its neighbours by more
_PULL = 0.2  # log odds per mm from the previous outline
_EDGE = 3.0  # mm on either side of a coarse outline in which the true edge lies
_SPECK = 0.3  # mL
_EDGE_BLUR = 2.0  # mm; hides the coarse voxels


def refine(view: View, tumor: Mask, smoothing: float, cluster: Clusterer) -> Mask:
    """One round of learning from the outline and drawing it again."""
    outside = distance_to(tumor, SURROUND, view.spacing)
    normal = view.brain & (outside > _GAP) & (outside <= SURROUND)
    near = view.brain & (outside <= _REACH)
    inside = distance_to(~tumor, _REACH, view.spacing).clip(max=_REACH)
    odds = log_odds(view, tumor, normal, near, cluster)
    odds += _PULL * (inside - outside.clip(max=_REACH))
    return solid(gaussian(odds, smoothing, view.spacing, view.brain) > 0, tumor, view)


def sharpen(view: View, tumor: Mask, smoothing: float, cluster: Clusterer) -> tuple[Mask, Array]:
    """Settle the edge of a coarse outline voxel by voxel. Returns the mask and its log odds."""
    grown, inner = dilate(tumor, _EDGE, view.spacing), erode(tumor, _EDGE, view.spacing)
    normal = view.brain & ~dilate(tumor, _GAP, view.spacing) & dilate(tumor, _REACH, view.spacing)
    odds = log_odds(view, tumor, normal, view.brain & grown & ~inner, cluster)
    odds[inner] = CERTAIN
    odds += 2 * gaussian(tumor, _EDGE_BLUR, view.spacing) - 1
    odds = gaussian(odds, smoothing, view.spacing, view.brain)
    found = touching(odds > 0, inner if inner.any() else tumor)
    found = large_parts(found, _SPECK / view.voxel_ml, 0)
    return (fill_holes(found) & view.brain if found.any() else tumor), odds


def log_odds(view: View, tumor: Mask, normal: Mask, where: Mask, cluster: Clusterer) -> Array:
    """How much more each voxel of `where` resembles `tumor` than `normal`. The rest is normal."""
    odds = np.full(tumor.shape, -CERTAIN, np.float32)
    if not normal.any():
        odds[tumor] = CERTAIN
        return odds
    values = view.values(where)
    ill = fit_mixture(view.values(tumor, _SAMPLES), _TUMOR_CLUSTERS, cluster)
    well = fit_mixture(view.values(normal, _SAMPLES), _NORMAL_CLUSTERS, cluster)
    odds[where] = (ill.log_density(values) - well.log_density(values)).clip(-CERTAIN, CERTAIN)
    return odds
