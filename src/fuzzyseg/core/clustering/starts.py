"""Starting centres, (clusters, channels) in internal units. All are distinct samples."""

from typing import Literal

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.clustering.samples import Samples

Start = Literal["spread", "random", "farthest", "k-means++"]


def starting_centers(
    samples: Samples, n_clusters: int, start: Start, rng: np.random.Generator
) -> Array:
    rows, counts = samples.distinct(at_least=n_clusters)
    if start == "spread":
        return rows[_evenly_spaced(rows[:, 0], counts, n_clusters)]
    if start == "random":
        return rows[rng.choice(len(rows), n_clusters, replace=False, p=counts / counts.sum())]
    return _far_apart(samples, n_clusters, rng, farthest=start == "farthest")


def _evenly_spaced(levels: Array, counts: Array, n_clusters: int) -> Array:
    share = np.cumsum(counts) / counts.sum()
    low, high = levels[np.searchsorted(share, (0.001, 0.999))]
    targets = low + (high - low) * (np.arange(n_clusters) + 0.5) / n_clusters
    # Taking the rank off makes "strictly increasing" the same as "never decreasing".
    rank = np.arange(n_clusters)
    slack = np.maximum.accumulate(np.searchsorted(levels, targets) - rank)
    return np.minimum(slack, len(levels) - n_clusters) + rank


def _far_apart(
    samples: Samples, n_clusters: int, rng: np.random.Generator, farthest: bool
) -> Array:
    values, counts = samples.values, samples.counts
    chosen = [rng.choice(len(samples), p=counts / counts.sum())]
    nearest = np.full(len(samples), np.inf)
    while len(chosen) < n_clusters:
        squared = sum((channel - channel[chosen[-1]]) ** 2 for channel in values)
        nearest = np.minimum(nearest, squared)
        if farthest:
            chosen.append(int(nearest.argmax()))
        else:
            odds = nearest * counts
            chosen.append(rng.choice(len(samples), p=odds / odds.sum()))
    return values[:, chosen].T.astype(np.float64)
