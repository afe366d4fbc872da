"""Split the whole tumour into enhancing tumour, the rest of the core, and oedema."""

from dataclasses import dataclass

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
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
_SMALL_PART = 0.1  # of the largest part
_BAND = 5.0  # mm
_OVERHANG = 1.0  # mm by which a rim may lie outside the outline
_RIM_LEVEL = 0.38  # between the two clusters' centres

_CORE_BLUR = 1.0  # mm
_SEALED = 0.9  # enclosure of the inside of a closed rim
_BESIDE_A_WALL = 0.35  # enclosure; a flat or convex surface blocks at most 9 rays of 26
_LEAST_NECROSIS = 0.1  # of the core
_MOST_HALF_OPEN = 0.35  # of the core
_LEAST_CORE = 0.05  # of the whole tumour

_WETNESS_BLUR = 2.0  # mm
_THICKNESS_BLUR = 4.0  # mm


@dataclass(frozen=True)
class Parts:
    """`estimated` says that no enhancing rim marks the core's edge."""

    core: Mask | None
    enhancing: Mask | None
    estimated: bool = False

    @property
    def regions(self) -> dict[str, Mask]:
        found = {"TC": self.core, "ET": self.enhancing}
        return {name: mask for name, mask in found.items() if mask is not None}


def subdivide(view: View, whole: Mask, settings: CascadeSettings, cluster: Clusterer) -> Parts:
    """The core may reach outside `whole`, where a rim encloses fluid that is dark on FLAIR."""
    if "t1ce" not in view.images:
        return Parts(None, None)
    enhancing = _enhancing(view, whole, settings.min_enhancement, cluster)
    core, estimated = enhancing, True
    if enhancing.any():
        box = view.box_around(enhancing, 3 * _CORE_BLUR)
        surrounded = paste(enclosure(enhancing[box]), box, whole.shape)
        inside = gaussian(surrounded > settings.enclosure, _CORE_BLUR, view.spacing) > 0.5
        core = touching(enhancing | inside & view.brain, enhancing)
        estimated = _is_patchy(whole, core, enhancing, surrounded)
    if estimated and settings.bulk_extent:
        core = core | _bulk(view, whole, settings.bulk_extent, cluster)
    return Parts(core, enhancing, estimated)


def _enhancing(view: View, whole: Mask, least: float, cluster: Clusterer) -> Mask:
    """Two clusters always appear, so they are sought only round undoubted enhancement."""
    gain = gaussian(uptake(view), _NOISE_BLUR, view.spacing)
    broad = gaussian(gain.clip(0, _UPTAKE_LIMIT), _VESSEL_BLUR, view.spacing)
    seed = (broad > least) & erode(whole, _SURFACE, view.spacing)
    seed = large_parts(seed, _LEAST_ENHANCING / view.voxel_ml, _SMALL_PART)
    if not seed.any():
        return seed
    band = dilate(seed, _BAND, view.spacing) & dilate(whole, _OVERHANG, view.spacing) & view.brain
    values = gain[band]
    dull, bright = two_levels(values.clip(max=quantiles(values, (0.95,))[0]), cluster)
    return touching(band & (gain > dull + _RIM_LEVEL * (bright - dull)), seed)


def _is_patchy(whole: Mask, core: Mask, enhancing: Mask, surrounded: Array) -> bool:
    """Whether the enhancement is patches in a larger mass, and neither a rim nor a solid lump."""
    size = np.count_nonzero(core)
    if np.count_nonzero((surrounded > _SEALED) & ~enhancing) >= _LEAST_NECROSIS * size:
        return False
    half_open = np.count_nonzero((surrounded > _BESIDE_A_WALL) & whole & ~core)
    return bool(half_open > _MOST_HALF_OPEN * size or size < _LEAST_CORE * np.count_nonzero(whole))


def _bulk(view: View, whole: Mask, extent: float, cluster: Clusterer) -> Mask:
    """Tumour is a thick mass, and wetter than the oedema that fingers out from it."""
    wetness = view.images.get("t2", 0) - view.images.get("t1", view.images["t1ce"])
    low, high = map(float, quantiles(wetness[whole], (0.05, 0.95)))
    wetness = ((wetness - low) / max(high - low, 1e-3)).clip(0, 1)
    score = gaussian(wetness, _WETNESS_BLUR, view.spacing, whole)
    score += gaussian(whole, _THICKNESS_BLUR, view.spacing, view.brain)
    edema, mass = two_levels(score[whole], cluster)
    bulk = whole & (score > mass - extent * (mass - edema))
    return fill_holes(large_parts(bulk, 1, _SMALL_PART)) & whole
