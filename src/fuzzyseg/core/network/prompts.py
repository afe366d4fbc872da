"""The user's clicks, scribbles and lassos, as maps that a network takes beside the images."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.imaging import distance_to

# In voxels of the context maps.
_PEAK, _SKIRT = 1.0, 12.0
_STRONGEST = 3.0


class Mark(NamedTuple):
    """A click, a scribble or the inside of a lasso. The rim outside a lasso is another mark."""

    where: Mask
    says: Array  # for each region: 1 inside, -1 outside, 0 left open


def nearness(where: Mask) -> Array:
    """A sharp peak of 2 on the marked voxels, and a wide skirt that falls to 0."""
    distance = distance_to(where, _SKIRT, (1.0,) * where.ndim).clip(max=_SKIRT)
    return np.exp(-distance / _PEAK) + (1 - distance / _SKIRT) ** 2


def prompt_maps(labels: Array, marks: Sequence[Mark]) -> Array:
    """`labels` has a map for each region: 1 inside, -1 outside, and 0 if it is not labelled.

    The marks' maps follow those. With no prompt at all, a network gets zeros in their place.
    """
    maps = np.zeros(labels.shape, np.float32)
    for where, says in marks:
        maps += np.multiply.outer(says, nearness(where))
    return np.concatenate([labels, maps.clip(-_STRONGEST, _STRONGEST)], dtype=np.float32)
