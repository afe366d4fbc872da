"""Find the region that stands out most from normal tissue and from the other hemisphere."""

from dataclasses import dataclass

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.imaging import components, dilate, erode, gaussian
from fuzzyseg.core.tumor.cascade.contrast import suspicion
from fuzzyseg.core.tumor.cascade.grid import View
from fuzzyseg.core.tumor.cascade.regions import touching
from fuzzyseg.core.tumor.cascade.symmetry import reflect

_BLUR = 4.0  # mm; wider than cortex, vessels and the lining of the ventricles
_RIND = 4.0  # mm under the surface, where dura and what is left of the skull are bright
_SEED_LEVEL = 0.5  # of the peak
_HALO_LEVEL = 0.3  # of the peak
_HALO_MARGIN = 4.0  # mm


@dataclass(frozen=True)
class Location:
    """`salience` is the smoothed, one-sided excess in SD, and `contrast` its peak in the seed."""

    seed: Mask
    salience: Array
    contrast: float


def locate(view: View, midplane: Array, symmetry: float) -> Location:
    suspect = suspicion(view) * erode(view.brain, _RIND, view.spacing)
    salience = gaussian(suspect, _BLUR, view.spacing) * view.brain
    if symmetry:
        salience -= symmetry * reflect(salience, view.brain, midplane, view.spacing)
    bright = salience > _SEED_LEVEL * salience.max()
    if not bright.any():
        return Location(bright, salience, 0.0)
    labels, _ = components(bright)
    seed = labels == np.bincount(labels[bright], salience[bright]).argmax()
    return Location(seed, salience, float(salience[seed].max()))


def normal_tissue(view: View, location: Location) -> Mask:
    """The brain without a generous halo round the seed, unless that leaves too little."""
    halo = touching(location.salience > _HALO_LEVEL * location.contrast, location.seed)
    normal = view.brain & ~dilate(halo, _HALO_MARGIN, view.spacing)
    return normal if 3 * np.count_nonzero(normal) > np.count_nonzero(view.brain) else view.brain
