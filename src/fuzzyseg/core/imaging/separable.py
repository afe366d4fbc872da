"""One engine for every filter that can be applied an axis at a time."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.kernels import in_parallel, kernel, spans

_TILE = 2048  # values written at a time, few enough to stay in the fastest cache
_TILES_PER_TASK = 2048


def correlate(image: Array, taps: Sequence[Array]) -> Array:
    """Weighted sums with one odd-length row of `taps` per axis, and zeros beyond the edge."""
    return _apply(image, taps, minimize=False)


def lowest_sum(image: Array, taps: Sequence[Array]) -> Array:
    """The least value of neighbour + tap, with one odd-length row of `taps` per axis."""
    return _apply(image, taps, minimize=True)


def _apply(image: Array, taps: Sequence[Array], minimize: bool) -> Array:
    source = np.array(image, np.float32, order="C")
    if not source.size:
        return source
    target = np.empty_like(source)
    for axis, row in enumerate(taps):
        stride = math.prod(source.shape[axis + 1 :])
        shape = (-1, source.shape[axis] * stride)
        lines, out = source.reshape(shape), target.reshape(shape)
        tiles = len(lines) * math.ceil(lines.shape[1] / _TILE)
        task = partial(_filter_tiles, lines, out, row.astype(np.float32), stride, minimize)
        in_parallel(task, spans(tiles, min(_TILES_PER_TASK, max(tiles // 4, 256))))
        source, target = target, source
    return source


@kernel
def _filter_tiles(
    lines: Array, out: Array, taps: Array, stride: int, minimize: bool, span: tuple[int, int]
) -> None:
    # A step along the axis is a shift by `stride`, so each tap is one contiguous vector operation.
    length = lines.shape[1]
    tiles_per_line = (length + _TILE - 1) // _TILE
    for tile in range(span[0], span[1]):
        line, start = tile // tiles_per_line, tile % tiles_per_line * _TILE
        stop = min(start + _TILE, length)
        blank = np.float32(np.inf if minimize else 0.0)
        for i in range(np.uint64(start), np.uint64(stop)):
            out[line, i] = blank
        for index in range(len(taps)):
            shift = (index - len(taps) // 2) * stride
            first, last = max(start, -shift), min(stop, length - shift)
            if first >= last:
                continue
            # Unsigned indices spare the check for negative ones, which would stop vectorisation.
            to, origin, tap = np.uint64(first), np.uint64(first + shift), taps[index]
            if minimize:
                for i in range(np.uint64(last - first)):
                    candidate, best = lines[line, origin + i] + tap, out[line, to + i]
                    out[line, to + i] = candidate if candidate < best else best
            else:
                for i in range(np.uint64(last - first)):
                    out[line, to + i] += lines[line, origin + i] * tap
