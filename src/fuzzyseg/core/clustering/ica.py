"""FCM started from the centres that the imperialist competitive algorithm finds."""

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.clustering.loop import objectives
from fuzzyseg.core.clustering.model import Model
from fuzzyseg.core.clustering.samples import Samples
from fuzzyseg.core.clustering.settings import ClusterSettings, fuzziness
from fuzzyseg.core.optimization.imperialist import Imperialist
from fuzzyseg.core.progress import report


class FcmIca(Imperialist, ClusterSettings):
    fixed_in_search = ClusterSettings.fixed_in_search

    m: float = fuzziness(2.0)

    def model(self, samples: Samples) -> Model:
        return Model(m=self.m)

    def first_centers(self, samples: Samples, rng: np.random.Generator) -> Array:
        """Each round is reported with its Step, whose costs are J per voxel on the 0–255 scale."""
        samples.distinct(at_least=self.n_clusters)
        coarse, model = samples.coarse, self.model(samples)
        shape, voxels = (self.n_clusters, len(coarse.values)), coarse.counts.sum()

        def cost(countries: Array) -> Array:
            return objectives(coarse, model, countries.reshape(-1, *shape)) / voxels

        low = np.tile(coarse.values.min(axis=1), self.n_clusters).astype(float)
        high = np.tile(coarse.values.max(axis=1), self.n_clusters).astype(float)
        for step in self.minimize(cost, low, high, rng):
            report("Searching for centres", step.number / self.rounds, step)
        return step.best.reshape(shape)
