"""K-means, fuzzy c-means, their hybrid, and kernel intuitionistic FCM."""

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.clustering.loop import iterate
from fuzzyseg.core.clustering.model import Metric, Model
from fuzzyseg.core.clustering.partition import Partition
from fuzzyseg.core.clustering.samples import Samples
from fuzzyseg.core.clustering.settings import StartedSettings, fuzziness, start_rule
from fuzzyseg.core.clustering.starts import Start
from fuzzyseg.core.settings import setting

_HARD = Model(m=1.0)


class KMeans(StartedSettings):
    def model(self, samples: Samples) -> Model:
        return _HARD


class Fcm(StartedSettings):
    m: float = fuzziness(2.0)

    def model(self, samples: Samples) -> Model:
        return Model(m=self.m)


class KmFcm(Fcm):
    start: Start = start_rule("farthest")
    tol: float = setting(
        1e-4,
        "Tolerance",
        "Stop when no membership changes more than this.",
        low=0,
        high=1,
        advanced=True,
    )

    def first_centers(self, samples: Samples, rng: np.random.Generator) -> Array:
        seeds = super().first_centers(samples, rng)
        return iterate(samples, _HARD, seeds, self.max_iter, 1e-5).internal_centers

    def refine(self, samples: Samples, start: Array) -> Partition:
        model = self.model(samples)
        return iterate(samples, model, start, self.max_iter, self.tol, watch_memberships=True)


class KiFcm(Fcm):
    alpha: float = setting(
        0.85,
        "Hesitation α",
        "Below 1, doubt is added to each membership. At 1 there is none.",
        low=0.05,
        high=1,
        search=(0.5, 1),
    )
    sigma: float = setting(
        1.0,
        "Kernel width σ",
        "Voxels much farther than this from a centre stop pulling it.",
        low=0.01,
        high=1e6,
        unit="SD",
        search=(0.5, 10),
        log=True,
    )

    def model(self, samples: Samples) -> Model:
        width = self.sigma * samples.deviation()
        return Model(self.m, Metric.GAUSSIAN_KERNEL.value, width, alpha=self.alpha)
