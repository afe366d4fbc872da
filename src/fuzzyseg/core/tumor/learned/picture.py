"""The stages for a picture: choose the masses, settle their edges, and review."""

import math

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.imaging import fill_holes
from fuzzyseg.core.network.inputs import relative
from fuzzyseg.core.progress import quietly
from fuzzyseg.core.tumor.cascade.grid import View
from fuzzyseg.core.tumor.finding import Finding
from fuzzyseg.core.tumor.learned import review
from fuzzyseg.core.tumor.learned.edges import tumor_evidence
from fuzzyseg.core.tumor.learned.lesions import choose_lesions, membership
from fuzzyseg.core.tumor.learned.settings import LearnedSettings
from fuzzyseg.core.tumor.picture.run import ONLY_THE_MASS

_SMALLEST = 0.4  # cm²
_SMOOTHING = 1.5  # mm
_SPREAD = 0.15  # of typical brain: about one standard deviation


def fit_to_picture(
    image: Array,
    brain: Mask,
    spacing: Spacing,
    odds: Array,
    second: Mask,
    settings: LearnedSettings,
    cluster: Clusterer,
) -> Finding:
    """Join the network's log `odds` with the mass that the training-free method found."""
    # No neighbouring slices bear a picture out, so the network must be surer than in a volume.
    # The second opinion may confirm a mass, but its edges are worse than the network's.
    least = (1 + settings.least_certainty) / 2
    stricter = settings.replace(least_certainty=least, cascade_weight=0)
    lesions = choose_lesions(odds, second.astype(np.float32), spacing, _SMALLEST, stricter)
    flags = review.lesion_flags(lesions, np.count_nonzero(second) * math.prod(spacing) / 100, "cm²")
    if not lesions.kept:
        notes = ["The network sees no mass in this picture, so the mask is empty."]
        return Finding.nothing(image.shape, ["WT"], notes, flags)
    view = View({"image": (relative(image, brain) - 1) / _SPREAD}, brain, spacing)
    evidence = tumor_evidence(view, lesions.odds, _SMOOTHING, quietly()(cluster))
    odds = lesions.odds + settings.clustering_weight * evidence
    whole = fill_holes(odds > 0) & brain
    return Finding(
        {"WT": whole}, lambda: membership(odds, whole) * brain, (ONLY_THE_MASS,), tuple(flags)
    )
