"""The preprocessing settings, and the fixed order in which their steps run."""

from typing import Literal

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import gaussian
from fuzzyseg.core.preprocessing.bias_field import correct_bias
from fuzzyseg.core.preprocessing.denoising import adaptive_filter, median_filter
from fuzzyseg.core.preprocessing.intensity import Normalization, add_noise, normalize
from fuzzyseg.core.progress import checkpoint
from fuzzyseg.core.settings import Settings, setting


class Preprocessing(Settings):
    brain_mask: bool = setting(
        True, "Brain mask", "Leave out the background, scalp and skull before anything else."
    )
    bias_correction: bool = setting(
        False, "Correct bias field", "Remove smooth shading across the brain."
    )
    normalization: Normalization = setting(
        "percentile",
        "Normalisation",
        "Percentile maps the 0.1st–99.9th percentiles to 0–1, so one outlier does no harm.",
    )
    noise_variance: float = setting(
        0.0,
        "Added noise",
        "Variance of Gaussian noise, for an image in 0–1. For robustness experiments.",
        low=0,
        high=1,
    )
    noise_seed: int = setting(
        0, "Noise seed", "The same seed gives the same noise.", low=0, high=2**31 - 1
    )
    smoothing: Literal["gaussian", "adaptive", "median", "none"] = setting(
        "gaussian", "Smoothing", "Adaptive is the mean–variance filter, which keeps edges."
    )
    sigma: float = setting(
        0.6, "Gaussian σ", "The width of Gaussian smoothing.", above=0, high=20, unit="mm"
    )

    def inactive(self) -> set[str]:
        unused = {"sigma": self.smoothing != "gaussian", "noise_seed": not self.noise_variance}
        return {name for name, is_unused in unused.items() if is_unused}

    def apply(self, image: Array, mask: Mask, spacing: Spacing, stream: int = 0) -> Array:
        """Never changes `image`. Each `stream` gets its own noise."""
        if self.bias_correction:
            image = correct_bias(image, mask)
        image = normalize(image, mask, self.normalization)
        if self.noise_variance:
            rng = np.random.default_rng((self.noise_seed, stream))
            image = add_noise(image, mask, self.noise_variance, rng)
        checkpoint()
        if self.smoothing == "gaussian":
            return gaussian(image, self.sigma, spacing, mask)
        if self.smoothing == "adaptive":
            return adaptive_filter(image, mask)
        return median_filter(image) if self.smoothing == "median" else image
