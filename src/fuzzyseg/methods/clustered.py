"""Segmenting by one partition of the voxels, in which some clusters are the tumour."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.clustering import Partition
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import report
from fuzzyseg.core.tumor.finding import Clusters, Finding
from fuzzyseg.methods.method import Task


def segment_by_clusters(task: Task) -> Finding:
    prepared, weight = task.prepared, task.position_weight

    def cluster() -> tuple[Partition, Array]:
        samples = task.samples()
        report("Clustering", 0.3)
        partition = task.settings.fit(samples, task.seed)
        return partition, prepared.scatter(partition.assign(prepared.features(weight)))

    key = (prepared, weight, task.settings, task.seed)
    partition, labels = task.cache.get("clusters", key, cluster)
    chosen = tumor_clusters(task, partition)

    def membership() -> Array:
        shares = partition.memberships(prepared.features(weight))
        return prepared.scatter(shares[[each - 1 for each in chosen]].sum(0))

    clusters = Clusters(labels, partition.centers, chosen)
    return Finding({"WT": select(labels, chosen)}, membership, clusters=clusters)


def tumor_clusters(task: Task, partition: Partition) -> tuple[int, ...]:
    """The clusters that the user picked, or else the brightest."""
    count = len(partition.centers)
    chosen = (count,) if task.picked_clusters is None else task.picked_clusters
    if not set(chosen) <= set(range(1, count + 1)):
        raise InputError(f"Clusters {list(chosen)} were chosen, but they run from 1 to {count}.")
    return chosen


def select(clusters: Array, chosen: tuple[int, ...]) -> Mask:
    mask = np.zeros(clusters.shape, bool)
    for cluster in chosen:
        mask |= clusters == cluster
    return mask
