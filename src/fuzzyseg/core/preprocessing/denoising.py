"""The adaptive mean–variance filter and the median filter, both over 3 voxels a side."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.imaging import window_sum
from fuzzyseg.core.kernels import in_parallel, spans

_WINDOW = 3
_MEDIAN_VOXELS_PER_TASK = 200_000


def adaptive_filter(image: Array, mask: Mask) -> Array:
    """Pull each voxel to its local mean, the more so where the local variance is only noise.

    The noise variance is the mean local variance inside the mask.
    """
    image = image.astype(np.float32, copy=False)
    count = _WINDOW**image.ndim
    mean = window_sum(image, _WINDOW) / count
    variance = window_sum(image * image, _WINDOW) / count - mean * mean
    noise = max(float(variance[mask].mean(dtype=float)), float(np.finfo(np.float32).tiny))
    return image - noise / np.maximum(variance, noise) * (image - mean)


def median_filter(image: Array) -> Array:
    from scipy import ndimage  # slow to import, and no default pipeline needs it

    def slab(span: tuple[int, int]) -> Array:
        first = max(span[0] - 1, 0)
        filtered = ndimage.median_filter(image[first : span[1] + 1], _WINDOW, mode="nearest")
        return filtered[span[0] - first : span[1] - first]

    thickness = max(_MEDIAN_VOXELS_PER_TASK // image[0].size, 2)
    return np.concatenate(in_parallel(slab, spans(len(image), thickness)))
