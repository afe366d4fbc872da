"""Which axis of an unoriented head runs from left to right."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.imaging.boxes import bounding_box
from fuzzyseg.core.imaging.quantiles import quantiles


def most_symmetric_axis(image: Array, brain: Mask) -> int:
    """The axis along which the brain best matches its own mirror image."""
    box = bounding_box(brain)
    low, high = quantiles(image[brain], (0.01, 0.9))
    # Bright values are capped, so that a tumour on one side counts for little.
    head = (np.clip(image[box], low, high) - low + (high - low) / 2) * brain[box]
    return int(np.argmin([np.abs(head - np.flip(head, axis)).mean() for axis in range(head.ndim)]))
