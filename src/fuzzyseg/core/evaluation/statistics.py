"""The nine statistics of a tumour's intensities."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.imaging import bounding_box

STATISTICS = (
    "mean",
    "standard_deviation",
    "entropy",
    "rms",
    "correlation",
    "variance",
    "smoothness",
    "kurtosis",
    "skewness",
)
_ENTROPY_BINS = 256
_TEXTURE_LEVELS = 32


def statistics(image: Array, mask: Mask) -> dict[str, float | None]:
    """Over the voxels of `mask` in a 0–1 `image`. A statistic that is undefined is None."""
    values = image[mask].astype(float)
    if not values.size:
        return dict.fromkeys(STATISTICS)
    deviations = values - values.mean()
    squares = deviations * deviations
    varies = values.min() < values.max()
    variance = float(squares.mean()) if varies else 0.0
    shares = np.bincount(_levels(values, _ENTROPY_BINS)) / values.size
    shares = shares[shares > 0]
    return {
        "mean": float(values.mean()),
        "standard_deviation": variance**0.5,
        "entropy": float((shares * np.log2(1 / shares)).sum()),
        "rms": float((values * values).mean() ** 0.5),
        "correlation": _texture_correlation(image, mask),
        "variance": variance,
        "smoothness": 1 - 1 / (1 + variance),
        "kurtosis": float((squares * squares).mean() / variance**2) if varies else None,
        "skewness": float((squares * deviations).mean() / variance**1.5) if varies else None,
    }


def _levels(values: Array, count: int) -> Array:
    return np.minimum(values * count, count - 1).astype(np.uint8)


def _texture_correlation(image: Array, mask: Mask) -> float | None:
    """GLCM correlation of 8-connected pairs in the mask, averaged over axial slices."""
    from skimage.feature import graycomatrix, graycoprops  # slow to import

    box = bounding_box(mask)
    outside = _TEXTURE_LEVELS  # an extra level, cut from the matrix below
    levels = np.where(mask[box], _levels(image[box], _TEXTURE_LEVELS), np.uint8(outside))
    matrices = []
    for plane in levels.reshape(-1, *levels.shape[-2:]):
        pairs = graycomatrix(plane, [1], np.arange(4) * np.pi / 4, outside + 1, symmetric=True)
        pairs = pairs[:outside, :outside].sum(axis=3, keepdims=True)
        if np.count_nonzero(pairs.sum(axis=0)) > 1:
            matrices.append(pairs)
    if not matrices:
        return None
    return float(graycoprops(np.concatenate(matrices, axis=3), "correlation").mean())
