"""Squared distances from a block of samples to the centres, for every metric.

Blocks are (channels, BLOCK) and results (clusters, BLOCK), so inner loops run over samples and
vectorise. Each fuzzy metric M is held as −log M, from which 1 − M follows without cancellation.
"""

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.clustering.elementary import expm1, log1p, power
from fuzzyseg.core.clustering.model import Metric, Model
from fuzzyseg.core.kernels import kernel

_KERNEL, _M1, _M2, _M3 = (
    metric.value for metric in (Metric.GAUSSIAN_KERNEL, Metric.M1, Metric.M2, Metric.M3)
)


@kernel
def squared_gaps(block: Array, count: int, centers: Array, out: Array) -> None:
    """‖x − v‖², the whole of the Euclidean metric."""
    for cluster in range(centers.shape[0]):
        for channel in range(centers.shape[1]):
            center = centers[cluster, channel]
            if channel == 0:
                for i in range(count):
                    gap = block[channel, i] - center
                    out[cluster, i] = gap * gap
            else:
                for i in range(count):
                    gap = block[channel, i] - center
                    out[cluster, i] += gap * gap


@kernel
def gaps(block: Array, count: int, centers: Array, model: Model, out: Array) -> None:
    """A quantity that grows with the distance but, unlike it, never saturates."""
    if model.metric != _M3:
        squared_gaps(block, count, centers, out)
        return
    # M3 is exp(−a2·|g(x) − g(v)|) with g(x) = log(1 + x^a1 / t), multiplied over channels.
    warped = np.empty(count)
    for channel in range(centers.shape[1]):
        for i in range(count):
            warped[i] = log1p(power(block[channel, i], model.a1) / model.scale)
        for cluster in range(centers.shape[0]):
            center = log1p(power(centers[cluster, channel], model.a1) / model.scale)
            for i in range(count):
                earlier = out[cluster, i] if channel else 0.0
                out[cluster, i] = earlier + model.a2 * abs(warped[i] - center)


@kernel
def gaps_to_squared_distances(table: Array, count: int, model: Model) -> None:
    scale, negation = model.scale, model.negation
    for row in table:
        if model.metric == _KERNEL:
            for i in range(count):
                row[i] = -expm1(-row[i] / (2 * scale * scale))
            continue
        if model.metric == _M1:
            for i in range(count):
                row[i] = np.sqrt(row[i]) / scale
        elif model.metric == _M2:
            for i in range(count):
                row[i] = log1p(np.sqrt(row[i]) / scale)
        if model.yager:
            for i in range(count):
                row[i] = power(-expm1(-negation * row[i]), 2 / negation)
        else:
            for i in range(count):
                complement = -expm1(-row[i])
                distance = complement / (1 + negation * (1 - complement))
                row[i] = distance * distance
