"""Weighted samples, distances, starting centres, k-means and the FCM family."""

from fuzzyseg.core.clustering.partition import Clusterer, Partition
from fuzzyseg.core.clustering.samples import Samples
from fuzzyseg.core.clustering.settings import ClusterSettings

__all__ = ["ClusterSettings", "Clusterer", "Partition", "Samples"]
