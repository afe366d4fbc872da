"""Find further lesions that look like the main one."""

from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.imaging import components, dilate, erode, gaussian
from fuzzyseg.core.tumor.cascade.contrast import uptake
from fuzzyseg.core.tumor.cascade.grid import View
from fuzzyseg.core.tumor.cascade.locate import Location
from fuzzyseg.core.tumor.cascade.refine import log_odds
from fuzzyseg.core.tumor.cascade.regions import touching

_BLUR = 2.0  # mm
_LEAST_ODDS = 1.0
_SALIENT = 0.6  # of the main lesion's contrast
_SALIENT_IF_ENHANCING = 0.25
_ENHANCING = 2.5  # SD
_DURA = 5.0  # mm under the brain's surface in which enhancement proves nothing


def further_foci(
    view: View, tumor: Mask, location: Location, min_focus: float, cluster: Clusterer
) -> Mask:
    """Ageing white matter resembles oedema too, so a focus must also stand out or enhance."""
    rest = view.brain & ~dilate(tumor, _BLUR, view.spacing)
    odds = gaussian(log_odds(view, tumor, rest, rest, cluster), _BLUR, view.spacing)
    labels, sizes = components((odds > _LEAST_ODDS) & rest, diagonal=False)
    alike = ((sizes > 0) & (sizes * view.voxel_ml >= min_focus)).take(labels)
    if not alike.any():
        return alike
    convincing = location.salience > _SALIENT * location.contrast
    if "t1ce" in view.images:
        enhancing = gaussian(uptake(view), _BLUR, view.spacing) > _ENHANCING
        enhancing &= erode(view.brain, _DURA, view.spacing)
        convincing |= enhancing & (location.salience > _SALIENT_IF_ENHANCING * location.contrast)
    return touching(alike, convincing)
