"""Quantiles that cost the same for any size of scan."""

from collections.abc import Sequence

import numpy as np

from fuzzyseg.core.arrays import Array

_MOST_VALUES = 100_000


def quantiles(values: Array, levels: Sequence[float]) -> Array:
    """Quantiles (levels in 0–1) of an evenly thinned copy of non-empty `values`, as float64."""
    flat = values.reshape(-1)
    step = (flat.size // _MOST_VALUES) | 1  # odd, so it does not lock on to an image's columns
    ordered = np.sort(flat[::step])
    # Nearest ranks, since interpolating towards an outlier would let it in.
    return ordered[np.rint(np.multiply(levels, ordered.size - 1)).astype(int)].astype(np.float64)
