"""What a glioma looks like in whichever standardised sequences there are."""

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.tumor.cascade.grid import View

SATURATION = 4.0  # SD; beyond this tissue is plainly abnormal, and brighter is no more so
_T2_WEIGHT = 0.25
_UPTAKE_WEIGHT = 0.3
_T1_WEIGHT = 0.7
_NF = 1.0
_NF2 = 3.0


def fluid_suppressed(view: View) -> Array:
    """FLAIR, or the nearest thing to it: bright in wet tissue but not in free fluid."""
    images = view.images
    if "flair" in images:
        return images["flair"]
    anatomy = images.get("t1", images.get("t1ce"))
    if "t2" not in images:
        assert anatomy is not None
        darkness = np.minimum(-anatomy, _NF2 + anatomy)
        return np.maximum(darkness * 2, uptake(view)) if "t1ce" in images else darkness * 2
    if anatomy is None:
        return np.minimum(images["t2"], 2 * _NF2 + 1 - images["t2"])
    return images["t2"] + _NF * 2 * np.minimum(anatomy + 1, 0)


def uptake(view: View) -> Array:
    """The brightness that the contrast agent adds. Needs T1ce."""
    return view.images["t1ce"] - _T1_WEIGHT * view.images.get("t1", 0)


def suspicion(view: View) -> Array:
    """High only where the sequences agree, which an artefact of one of them does not achieve."""
    bright = fluid_suppressed(view)
    if "t2" in view.images:
        bright = np.minimum(bright, view.images["t2"] + 0.5)
    return bright.clip(0, SATURATION)


def abnormality(view: View) -> Array:
    """High in every part of a tumour, even one that only some of the sequences show."""
    blend = fluid_suppressed(view)
    if "t2" in view.images:
        # T2 counts only as far as FLAIR bears it out, since it is brightest in the ventricles.
        wetness = np.minimum(view.images["t2"], 2 * np.maximum(blend, 0) + 1)
        blend = blend + _T2_WEIGHT * (wetness - blend)
    if "t1ce" in view.images:
        blend = blend + _UPTAKE_WEIGHT * (uptake(view) - 1.5).clip(0, SATURATION)
    return blend
