"""The settings that clustering methods share."""

from typing import Any, ClassVar

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.clustering.loop import iterate
from fuzzyseg.core.clustering.model import Model
from fuzzyseg.core.clustering.partition import Clusterer, Partition
from fuzzyseg.core.clustering.samples import Samples
from fuzzyseg.core.clustering.starts import Start, starting_centers
from fuzzyseg.core.settings import Settings, setting


def cluster_count(default: int) -> Any:
    return setting(
        default,
        "Clusters",
        "How many groups the voxels form. More clusters make the brightest one smaller.",
        low=2,
        high=64,
        search=(3, 10),
    )


def fuzziness(default: float) -> Any:
    return setting(
        default,
        "Fuzziness m",
        "Near 1 each voxel belongs to one cluster; larger values share it out.",
        above=1,
        high=100,
        search=(1.1, 4),
    )


def start_rule(default: Start) -> Any:
    return setting(
        default,
        "Start",
        "First centres: spread evenly over the intensities, random voxels, each the farthest "
        "from those before, or k-means++ sampling.",
        advanced=True,
    )


class ClusterSettings(Settings):
    """A clustering method. Subclasses override `model`, `first_centers` or both."""

    fixed_in_search: ClassVar[frozenset[str]] = frozenset({"n_clusters"})

    n_clusters: int = cluster_count(5)
    max_iter: int = setting(
        100, "Iteration limit", "Stop after this many steps.", low=0, high=100_000, advanced=True
    )
    tol: float = setting(
        1e-5,
        "Tolerance",
        "Stop when no centre moves more than this share of the intensity range.",
        low=0,
        high=1,
        advanced=True,
    )

    def model(self, samples: Samples) -> Model:
        raise NotImplementedError

    def first_centers(self, samples: Samples, rng: np.random.Generator) -> Array:
        raise NotImplementedError

    def refine(self, samples: Samples, start: Array) -> Partition:
        return iterate(samples, self.model(samples), start, self.max_iter, self.tol)

    def fit(self, samples: Samples, seed: int) -> Partition:
        return self.refine(samples, self.first_centers(samples, np.random.default_rng(seed)))

    def clusterer(self, seed: int = 0) -> Clusterer:
        """This method as a function of values and a cluster count."""
        return lambda values, count: self.replace(n_clusters=count).fit(Samples.of(values), seed)


class StartedSettings(ClusterSettings):
    """A method whose first centres come from one of the simple rules."""

    start: Start = start_rule("spread")

    def first_centers(self, samples: Samples, rng: np.random.Generator) -> Array:
        return starting_centers(samples, self.n_clusters, self.start, rng)
