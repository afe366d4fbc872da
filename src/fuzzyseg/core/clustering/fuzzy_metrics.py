"""FCM whose distance is the negation of a fuzzy metric (Kutlu, Ayaz and Garg 2024).

The metrics' parameters assume intensities in 0–255, which is how Samples holds them.
"""

import math
from typing import Any, ClassVar, Literal

from fuzzyseg.core.clustering.model import Metric, Model
from fuzzyseg.core.clustering.samples import Samples
from fuzzyseg.core.clustering.settings import StartedSettings, cluster_count, fuzziness
from fuzzyseg.core.settings import setting


def _sugeno(default: float) -> Any:
    text = "Bends Sugeno's negation; larger values shorten small distances."
    return setting(default, "Sugeno λ", text, above=-1, high=1000, search=(2, 4))


def _scale(default: float, search: tuple[float, float] = (1, 5000)) -> Any:
    text = "The metric's scale, for intensities in 0–255. Large values approach plain FCM."
    return setting(default, "Scale t", text, low=0.001, high=100_000, search=search, log=True)


def _shape(default: float, name: str, role: str) -> Any:
    return setting(default, name, role, low=0.01, high=20, advanced=True, search=(1.1, 10))


class FuzzyMetricFcm(StartedSettings):
    m: float
    t: float
    negation: Literal["sugeno", "yager"] = setting(
        "sugeno", "Negation", "How the metric's nearness is turned into a distance."
    )
    lam: float
    w: float = setting(
        1.0,
        "Yager w",
        "Bends Yager's negation; at 1 it is 1 − M.",
        low=0.2,
        high=100,
        search=(0.5, 4),
    )

    def inactive(self) -> set[str]:
        return {"lam" if self.negation == "yager" else "w"}

    def _model(self, metric: Metric, scale: float, a1: float = 1.0, a2: float = 1.0) -> Model:
        yager = self.negation == "yager"
        return Model(self.m, metric.value, scale, a1, a2, yager, self.w if yager else self.lam)


class FcmM1(FuzzyMetricFcm):
    """M1 = exp(−δ / t)"""

    m: float = fuzziness(1.642)
    t: float = _scale(4153.0)
    lam: float = _sugeno(3.707)

    def model(self, samples: Samples) -> Model:
        return self._model(Metric.M1, self.t)


class FcmM2(FuzzyMetricFcm):
    """M2 = a1·t^a3 / (a1·t^a3 + a2·δ)"""

    # With Sugeno's negation the five parameters act as one, s = (1 + λ)·a1·t^a3 / a2. Searching
    # log t alone is searching log s, and this range of t spans s from 1 to 5000.
    fixed_in_search: ClassVar[frozenset[str]] = frozenset({"n_clusters", "lam", "a1", "a2", "a3"})

    m: float = fuzziness(1.441)
    t: float = _scale(4.985, search=(0.85, 47.5))
    lam: float = _sugeno(3.78)
    a1: float = _shape(2.909, "a1", "Multiplies the scale.")
    a2: float = _shape(9.737, "a2", "Multiplies the intensity difference.")
    a3: float = _shape(2.114, "a3", "The power to which t is raised.")

    def model(self, samples: Samples) -> Model:
        return self._model(Metric.M2, self.a1 * math.pow(self.t, self.a3) / self.a2)


class FcmM3(FuzzyMetricFcm):
    """M3 = ((min(x, v)^a1 + t) / (max(x, v)^a1 + t))^a2"""

    # M3 stretches the dark and middle greys, so it spends more of its clusters there.
    n_clusters: int = cluster_count(8)
    m: float = fuzziness(1.158)
    t: float = _scale(2475.0)
    lam: float = _sugeno(2.321)
    a1: float = _shape(2.751, "a1", "The power to which intensities are raised.")
    a2: float = _shape(3.475, "a2", "The power to which their ratio is raised.")

    def model(self, samples: Samples) -> Model:
        return self._model(Metric.M3, self.t, self.a1, self.a2)
