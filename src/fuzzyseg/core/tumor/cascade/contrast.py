"""What a glioma looks like in whichever standardised sequences there are. Levels are in SD."""

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.tumor.cascade.grid import View

SATURATION = 4.0  # beyond this tissue is plainly abnormal, and brighter is no more so
_T1_WEIGHT = 0.5  # the agent widens T1ce's spread, so the same anatomy spans fewer SD in it
_T2_WEIGHT = 0.25
_UPTAKE_WEIGHT = 0.6
_NORMAL_UPTAKE = 1.5
_DOUBT = 0.5  # how far one sequence may run ahead of the one that confirms it
_GRAY_ON_T1 = -1.0  # anything darker holds free fluid
_FLUID_PENALTY = 6.0  # SD of T2 for each SD of that darkness
_EDEMA_ON_T1 = -1.5
_EDEMA_ON_T2 = 3.5


def suspicion(view: View) -> Array:
    """High only where two sequences agree, which an artefact of one of them does not achieve."""
    suspect = wet = _wet_tissue(view)
    if "t2" in view.images:
        suspect = np.minimum(wet, view.images["t2"] + _DOUBT)
    elif "flair" in view.images:
        suspect = wet - _DOUBT
    if "t1ce" in view.images:
        # Vessels enhance too, but flowing blood is dark on FLAIR.
        suspect = np.maximum(suspect, np.minimum(uptake(view) - 1, 2 * (wet + 1)))
    return suspect.clip(0, SATURATION)


def abnormality(view: View) -> Array:
    """High in every part of a tumour, even one that only some of the sequences show."""
    blend = _wet_tissue(view)
    if "t2" in view.images:
        # T2 counts only as far as FLAIR bears it out, since it is brightest in the ventricles.
        confirmed = np.minimum(view.images["t2"], 2 * np.maximum(blend, 0) + 1)
        blend = blend + _T2_WEIGHT * (confirmed - blend)
    if "t1ce" in view.images:
        blend = blend + _UPTAKE_WEIGHT * (uptake(view) - _NORMAL_UPTAKE).clip(0, SATURATION)
    return blend


def uptake(view: View) -> Array:
    """The brightness that the contrast agent adds. Needs T1ce."""
    return view.images["t1ce"] - _T1_WEIGHT * view.images.get("t1", 0)


def _wet_tissue(view: View) -> Array:
    """FLAIR, or the nearest thing to it: bright in oedema but not in free fluid."""
    images = view.images
    if "flair" in images:
        return images["flair"]
    if "t1" not in images and "t1ce" not in images:
        return _peak_at(images["t2"], _EDEMA_ON_T2)
    anatomy = images["t1" if "t1" in images else "t1ce"]
    if "t2" in images:
        return images["t2"] + _FLUID_PENALTY * np.minimum(anatomy - _GRAY_ON_T1, 0)
    dark = 2 * _peak_at(anatomy, _EDEMA_ON_T1)
    return np.maximum(dark, uptake(view)) if "t1ce" in images else dark


def _peak_at(image: Array, level: float) -> Array:
    """Rises from normal tissue to `level`, and falls again towards fluid, which lies beyond."""
    return abs(level) - np.abs(image - level)
