"""Normalisation and added noise. Statistics come from the voxels of the mask; output is float32."""

from typing import Literal

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import quantiles

Normalization = Literal["percentile", "min-max", "z-score", "none"]
_CLIP_LEVELS = (0.001, 0.999)


def robust_range(values: Array) -> tuple[float, float]:
    """The 0.1st and 99.9th percentiles, or the extremes where those are equal."""
    low, high = quantiles(values, _CLIP_LEVELS)
    return (low, high) if low < high else (float(values.min()), float(values.max()))


def normalize(image: Array, mask: Mask, kind: Normalization) -> Array:
    """Percentile and min–max give 0–1 inside the mask; z-score gives mean 0 and deviation 1."""
    if kind == "none":
        return image
    values = image[mask]
    if kind == "z-score":
        origin, width = values.mean(dtype=float), values.std(dtype=float)
    else:
        low, high = robust_range(values) if kind == "percentile" else (values.min(), values.max())
        origin, width = float(low), float(high) - float(low)
    if not width > 0:
        raise InputError("The image is constant, so there is nothing to cluster.")
    precision = np.result_type(image.dtype, np.float32)
    scaled = np.subtract(image, origin, dtype=precision).astype(np.float32, copy=False)
    scaled /= np.float32(width)
    return scaled if kind == "z-score" else np.clip(scaled, 0, 1, out=scaled)


def add_noise(image: Array, mask: Mask, variance: float, rng: np.random.Generator) -> Array:
    """Gaussian noise whose `variance` is stated for an image whose range is 0–1."""
    values = image[mask]
    deviation = np.float32(variance**0.5 * (float(values.max()) - float(values.min())))
    return image.astype(np.float32) + deviation * rng.standard_normal(image.shape, np.float32)
