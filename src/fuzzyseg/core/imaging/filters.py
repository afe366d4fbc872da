"""Linear filters. All return float32."""

from collections.abc import Sequence

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.imaging.separable import correlate

_TRUNCATE = 3.0  # standard deviations


def gaussian(
    image: Array, sigma: float, spacing: Sequence[float], mask: Mask | None = None
) -> Array:
    """Smooth by `sigma` millimetres.

    With a mask, only its voxels are averaged, so the background does not darken the brain's edge,
    and the result is 0 outside it. Without one, the image is taken to be 0 beyond its edge.
    """
    taps = [_bell(sigma / step) for step in spacing]
    if mask is None:
        return correlate(image, taps)
    total = correlate(np.where(mask, image, 0), taps)
    return np.divide(total, correlate(mask, taps), out=np.zeros_like(total), where=mask)


def window_sum(image: Array, width: int) -> Array:
    """Sums over a square or cube of odd `width` voxels, with zeros beyond the edge."""
    return correlate(image, [np.ones(width)] * image.ndim)


def _bell(sigma: float) -> Array:
    reach = int(_TRUNCATE * sigma + 0.5)
    if reach == 0:
        return np.ones(1)
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) / sigma) ** 2)
    return weights / weights.sum()
