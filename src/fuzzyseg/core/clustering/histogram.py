"""One channel as distinct values with counts: a million voxels become about a thousand samples."""

import math

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.imaging import quantiles
from fuzzyseg.core.kernels import in_parallel, kernel

_MOST_INTEGERS = 1 << 20  # a wider span of whole numbers is binned like float data
_PART = 1 << 19  # values per task
_BINS = 2048
_TAIL_BINS = 1024  # on each side, and growing geometrically, so an outlier starves nothing
_TAIL_BINS_PER_OCTAVE = 16


def kernel_ready(values: Array) -> Array:
    """A contiguous, native-order array of one of the few types that kernels are compiled for."""
    for dtype in (np.int16, np.float32):
        if np.can_cast(values.dtype, dtype):
            return np.ascontiguousarray(values, dtype)
    return np.ascontiguousarray(values, np.float64)


def histogram(values: Array) -> tuple[Array, Array]:
    """Sorted values and their counts. Exact for whole numbers; else each bin is at its own mean."""
    values = kernel_ready(values)
    low, high = float(values.min()), float(values.max())
    if high - low <= _MOST_INTEGERS:
        counts = np.zeros(int(high - low) + 1, np.int64)
        if values.dtype == np.int16:
            parts = np.array_split(values, len(values) // _PART + 1)
            counts += sum(
                in_parallel(lambda part: _count_integers(part, int(low), len(counts)), parts)
            )
        if values.dtype == np.int16 or _count_whole_steps(values, low, counts):
            occupied = np.flatnonzero(counts)
            return occupied + low, counts[occupied].astype(np.float64)
    first, last = quantiles(values, (0.0005, 0.9995))
    if first == last:
        first, last = low, high
    sums, weights = _bin(values, first, (last - first) / _BINS)
    occupied = np.flatnonzero(weights)
    return np.clip(sums[occupied] / weights[occupied], low, high), weights[occupied]


@kernel
def _count_integers(values: Array, low: int, span: int) -> Array:
    counts = np.zeros(span, np.int64)
    for i in range(len(values)):
        counts[np.uint64(values[i] - low)] += 1
    return counts


@kernel
def _count_whole_steps(values: Array, low: float, counts: Array) -> bool:
    """Count values by their distance from `low`. Gives up at one that is not a whole number."""
    for value in values:
        step = value - low
        whole = np.int64(step)
        if whole != step:
            return False
        counts[np.uint64(whole)] += 1
    return True


@kernel
def _bin(values: Array, first: float, width: float) -> tuple[Array, Array]:
    sums = np.zeros(_BINS + 2 * _TAIL_BINS)
    counts = np.zeros(_BINS + 2 * _TAIL_BINS)
    for value in values:
        position = (value - first) / width
        if position < 0:
            position = -min(_TAIL_BINS_PER_OCTAVE * math.log2(1 - position), _TAIL_BINS)
        elif position > _BINS:
            beyond = _TAIL_BINS_PER_OCTAVE * math.log2(1 + position - _BINS)
            position = _BINS + min(beyond, _TAIL_BINS - 1)
        index = int(position + _TAIL_BINS)
        sums[index] += value
        counts[index] += 1
    return sums, counts


def count_boundaries_below(values: Array, boundaries: Array) -> Array:
    """1 + the number of boundaries that each value exceeds: its cluster."""
    if values.dtype == np.int16 and (np.abs(boundaries) < np.iinfo(np.int16).max).all():
        boundaries = np.floor(boundaries).astype(np.int16)  # four times as many fit in a vector
    return _count_below(values, boundaries)


@kernel
def _count_below(values: Array, boundaries: Array) -> Array:
    labels = np.ones(len(values), np.uint8)
    for start in range(0, len(values), 4096):
        part, out = values[start : start + 4096], labels[start : start + 4096]
        for boundary in boundaries:
            for i in range(len(part)):
                out[i] += np.uint8(part[i] > boundary)
    return labels
