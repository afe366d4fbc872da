"""Plain FCM's pass over up to four channels, fused into a sixth of the general pass's loops."""

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.clustering.model import Model
from fuzzyseg.core.clustering.sweeps import BLOCK
from fuzzyseg.core.kernels import summing_kernel

_WIDTH = 4
_TINY = np.float32(1e-30)  # gives a zero distance the whole membership, without overflow


def applies(model: Model, channels: int) -> bool:
    return model == Model(2.0) and 1 < channels <= _WIDTH


@summing_kernel
def accumulate(values: Array, centers: Array, span: tuple[int, int]) -> Array:
    """Per cluster: the sum of each channel weighted by u², and the total weight. All float32."""
    clusters, channels = centers.shape
    padded, blank = np.zeros((clusters, _WIDTH), np.float32), np.zeros(BLOCK, np.float32)
    for cluster in range(clusters):
        for channel in range(channels):
            padded[cluster, channel] = centers[cluster, channel]
    nearness, scale = np.empty((clusters, BLOCK), np.float32), np.empty(BLOCK, np.float32)
    totals, one = np.zeros((clusters, channels + 1)), np.float32(1)
    for start in range(span[0], span[1], BLOCK):
        stop = min(start + BLOCK, span[1])
        a, b = values[0][start:stop], values[1][start:stop]
        c = values[2][start:stop] if channels > 2 else blank
        d = values[3][start:stop] if channels > 3 else blank
        for i in range(len(a)):
            scale[i] = 0
        for cluster in range(clusters):
            row, (va, vb, vc, vd) = nearness[cluster], padded[cluster]
            for i in range(len(a)):
                ga, gb, gc, gd = a[i] - va, b[i] - vb, c[i] - vc, d[i] - vd
                inverse = one / (ga * ga + gb * gb + gc * gc + gd * gd + _TINY)
                row[i] = inverse
                scale[i] += inverse
        for i in range(len(a)):
            scale[i] = one / scale[i]
        for cluster in range(clusters):
            row = nearness[cluster]
            sa = sb = sc = sd = weight = np.float32(0)
            for i in range(len(a)):
                share = min(row[i] * scale[i], one)  # min keeps the square from being regrouped
                pull = share * share
                sa += pull * a[i]
                sb += pull * b[i]
                sc += pull * c[i]
                sd += pull * d[i]
                weight += pull
            sums = (sa, sb, sc, sd)
            for channel in range(channels):
                totals[cluster, channel] += sums[channel]
            totals[cluster, channels] += weight
    return totals
