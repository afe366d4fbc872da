"""Find further lesions that look like the main one."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.imaging import components, dilate, gaussian, opening
from fuzzyseg.core.tumor.cascade.grid import View
from fuzzyseg.core.tumor.cascade.locate import Location
from fuzzyseg.core.tumor.cascade.refine import log_odds

DEBUG = None
_SAL = 0.5


def further_foci(
    view: View, tumor: Mask, location: Location, min_focus: float, cluster: Clusterer
) -> Mask:
    rest = view.brain & ~dilate(tumor, 2.0, view.spacing)
    odds = gaussian(log_odds(view, tumor, rest, rest, cluster), 2.0, view.spacing)
    labels, sizes = components((odds > 1) & rest, diagonal=False)
    found = labels > 0
    peaks = np.zeros(len(sizes), np.float32)
    np.maximum.at(peaks, labels[found], location.salience[found])
    if DEBUG:
        DEBUG(view, labels, sizes, peaks, odds, location, tumor)
    chosen = (sizes * view.voxel_ml >= min_focus) & (peaks > _SAL * location.contrast)
    return chosen.take(labels)
