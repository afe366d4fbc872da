"""How much each block looks like the tissue under a hint."""

from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array, Mask

_SAMPLES = 3000
_FEWEST_SAMPLES = 9
_NOISE = 0.5  # variance in SD², so that a very even sequence cannot dominate the others
_CLEAR_CONTRAST = 3.0  # SD; a click on the brightest core should not disown the dimmer rest


class Likeness(NamedTuple):
    """`shares` is 0 for tissue like the surroundings, and 1 or more for tissue like the hint's.

    `contrast` is how far apart those two lie, in standard deviations of the surroundings.
    """

    shares: Array
    contrast: float


def likeness(channels: Array, hinted: Mask, surroundings: Mask, kin: Mask) -> Likeness | None:
    """Project the sequences on Fisher's discriminant. None if the hint does not stand out.

    `kin` already has the hint's label. It steadies the direction, which one spot gives poorly.
    """
    flat = channels.reshape(len(channels), -1)
    others = _sample(flat, surroundings)
    if others.shape[1] < _FEWEST_SAMPLES:
        return None
    center = np.median(others, axis=1)
    covariance = np.atleast_2d(np.cov(others)) + _NOISE * np.eye(len(flat))
    own = _sample(flat, hinted).mean(axis=1) - center
    aims = [own + np.median(_sample(flat, kin), axis=1) - center, own] if kin.any() else [own]
    for aim in aims:
        weights = np.linalg.solve(covariance, aim)
        weights /= np.sqrt(max(weights @ covariance @ weights, 1e-9))
        if (contrast := min(float(weights @ own), _CLEAR_CONTRAST)) > 1e-3:
            # Not a matrix product, whose rounding can depend on the number of BLAS threads.
            along = np.einsum("c,c...->...", weights.astype(np.float32), channels)
            return Likeness((along - float(weights @ center)) / contrast, contrast)
    return None


def _sample(flat: Array, where: Mask) -> Array:
    index = np.flatnonzero(where)
    return flat[:, index[:: index.size // _SAMPLES + 1]]
