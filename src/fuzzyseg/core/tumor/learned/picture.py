"""The learned method on a picture."""

import math

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.tumor.finding import ONLY_THE_MASS, Finding
from fuzzyseg.core.tumor.learned import review
from fuzzyseg.core.tumor.learned.lesions import choose_lesions, membership
from fuzzyseg.core.tumor.learned.settings import LearnedSettings


def mass_in_picture(
    looks: Array, brain: Mask, spacing: Spacing, settings: LearnedSettings
) -> Finding:
    """From the picture network's log odds in each of its `looks`."""
    lesions = choose_lesions(
        looks.mean(axis=0), list(looks > 0), math.prod(spacing) / 100, settings
    )
    flags = review.lesion_flags(lesions, "cm²")
    if not lesions.kept:
        notes = ["The network sees no mass in this picture, so the mask is empty."]
        return Finding.nothing(brain.shape, ["WT"], notes, flags)
    mass = (lesions.odds > 0) & brain
    return Finding(
        {"WT": mass},
        lambda: membership(lesions.odds, mass) * brain,
        (ONLY_THE_MASS, *review.lesion_notes(lesions)),
        tuple(flags),
        expected_dice=review.expected_dice(lesions),
    )
