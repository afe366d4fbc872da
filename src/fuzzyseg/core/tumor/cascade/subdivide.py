"""Split the whole tumour into enhancing tumour, the rest of the core, and oedema."""

from dataclasses import dataclass

import numpy as np

from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.imaging import dilate, erode, fill_holes, gaussian, paste, quantiles
from fuzzyseg.core.tumor.cascade.contrast import uptake
from fuzzyseg.core.tumor.cascade.enclosure import enclosure
from fuzzyseg.core.tumor.cascade.grid import View
from fuzzyseg.core.tumor.cascade.regions import large_parts, touching, two_levels
from fuzzyseg.core.tumor.cascade.settings import CascadeSettings

_NOISE_BLUR = 0.6  # mm
_VESSEL_BLUR = 1.5  # mm; dims a vessel or the falx far more than a rim
_UPTAKE_LIMIT = 6.0  # SD
_SURFACE = 2.0  # mm; the tumour's outer layer, where normal vessels and dura intrude
_LEAST_ENHANCING = 0.2  # mL
_SMALL_PART = 0.1  # of the largest enhancing part
_BAND = 5.0  # mm
_RIM_LEVEL = 0.42  # between the two clusters' centres
_BULK_BLUR = 4.0  # mm
_GROW = 0.0
_PATCHY = 9.0
_SMALLCORE = 0.08
_DW = 4.0
DEBUG = None


@dataclass(frozen=True)
class Parts:
    """`guessed` says that no enhancing rim marks the core's edge."""

    core: Mask | None
    enhancing: Mask | None
    guessed: bool = False


def subdivide(view: View, whole: Mask, settings: CascadeSettings, cluster: Clusterer) -> Parts:
    if "t1ce" not in view.images:
        return Parts(None, None)
    enhancing = _enhancing(view, whole, settings.min_enhancement, cluster)
    core, patchy = enhancing, 0.0
    if enhancing.any():
        box = view.box_around(enhancing, 3.0)
        surrounded = enclosure(enhancing[box])
        inside = gaussian(surrounded > settings.enclosure, 1.0, view.spacing) > 0.5
        core = enhancing | paste(inside, box, whole.shape) & view.brain
        patchy = np.count_nonzero((surrounded > 0.35) & (whole & ~core)[box]) / core.sum()
    if DEBUG:
        DEBUG(patchy, core.sum() / whole.sum())
    guessed = patchy > _PATCHY or core.sum() < _SMALLCORE * whole.sum()
    if guessed and settings.bulk_share:
        core = core | _bulk(view, whole, settings.bulk_share)
    return Parts(core, enhancing, guessed)


def _enhancing(view: View, whole: Mask, least: float, cluster: Clusterer) -> Mask:
    gain = gaussian(uptake(view), _NOISE_BLUR, view.spacing)
    broad = gaussian(gain.clip(0, _UPTAKE_LIMIT), _VESSEL_BLUR, view.spacing)
    seed = (broad > least) & erode(whole, _SURFACE, view.spacing)
    seed = large_parts(seed, _LEAST_ENHANCING / view.voxel_ml, _SMALL_PART)
    if not seed.any():
        return seed
    band = dilate(seed, _BAND, view.spacing) & dilate(whole, _GROW, view.spacing) & view.brain
    values = gain[band]
    dull, bright = two_levels(values.clip(*quantiles(values, (0, 0.95))), cluster)
    return touching(band & (gain > dull + _RIM_LEVEL * (bright - dull)), seed)


def _bulk(view: View, whole: Mask, share: float) -> Mask:
    """Tumour is a compact mass, wetter than the oedema that fingers out from it."""
    wetness = view.images.get("t2", 0) - view.images.get("t1", view.images["t1ce"])
    low, high = quantiles(wetness[whole], (0.05, 0.95))
    wetness = ((wetness - low) / max(high - low, 1e-3)).clip(0, 1)
    score = gaussian(wetness, 2.0, view.spacing, whole)
    score += _DW / 4 * gaussian(whole, _BULK_BLUR, view.spacing, view.brain)
    bulk = whole & (score >= quantiles(score[whole], (1 - share,))[0])
    return fill_holes(large_parts(bulk, 1, 0.25)) & whole
