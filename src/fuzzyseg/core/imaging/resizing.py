"""Changing the number of voxels that cover an image."""

import math

import numpy as np

from fuzzyseg.core.arrays import Array, Box


def resize(image: Array, shape: tuple[int, ...], box: Box | None = None) -> Array:
    """Average where an axis shrinks, and interpolate linearly where it grows. Gives float32.

    With `box`, only that part of the result is computed.
    """
    box = box or (slice(None),) * image.ndim
    wanted = [np.arange(length)[part] for length, part in zip(shape, box, strict=True)]
    # Shrinking first keeps the intermediate arrays small.
    for axis in sorted(range(image.ndim), key=lambda axis: len(wanted[axis]) / image.shape[axis]):
        sources, weights = _taps(image.shape[axis], shape[axis], wanted[axis])
        along = (-1,) + (1,) * (image.ndim - 1 - axis)
        total = np.multiply(image.take(sources[0], axis), weights[0].reshape(along), dtype="f4")
        for source, weight in zip(sources[1:], weights[1:], strict=True):
            total += image.take(source, axis) * weight.reshape(along)
        image = total
    return image


def _taps(old: int, new: int, wanted: Array) -> tuple[Array, Array]:
    """For each wanted voxel, the old voxels that it overlaps and by how much: (taps, wanted)."""
    ratio = old / new
    width = max(ratio, 1)
    starts = (wanted + 0.5) * ratio - width / 2
    sources = np.floor(starts).astype(np.intp) + np.arange(math.ceil(width) + 1)[:, np.newaxis]
    overlaps = (np.minimum(sources + 1, starts + width) - np.maximum(sources, starts)).clip(min=0)
    used = overlaps.any(axis=1)
    return sources[used].clip(0, old - 1), (overlaps[used] / width).astype(np.float32)
