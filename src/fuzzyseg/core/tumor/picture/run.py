"""The stages in order, and what to tell the user of the result."""

from collections.abc import Iterator

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.tumor.finding import ONLY_THE_MASS, Finding
from fuzzyseg.core.tumor.picture.delineate import delineate
from fuzzyseg.core.tumor.picture.locate import Candidate, locate
from fuzzyseg.core.tumor.picture.settings import PictureSettings
from fuzzyseg.core.tumor.picture.standardize import Slice, standardize

_CLOSE_CALL = 1.4  # prominences within this factor of each other are not told apart reliably
_LEAST_ASYMMETRY = 0.35  # 0–1; normal anatomy has its like in the other hemisphere


def find_mass(
    image: Array, brain: Mask, spacing: Spacing, settings: PictureSettings, cluster: Clusterer
) -> Finding:
    """The mass in a 2-D picture of any sequence, or an empty mask if nothing stands out."""
    report("Locating the mass", 0.0)
    picture = standardize(image, brain, spacing)
    candidates = locate(picture, settings.picture_thickness) if picture else []
    least = settings.picture_prominence
    if not picture or not candidates or candidates[0].prominence < least:
        nearly = bool(candidates) and candidates[0].prominence > least / _CLOSE_CALL
        notes = ["Nothing stands out from the brain in this picture, so the mask is empty."]
        flags = ["One region fell just short of counting as a mass."] if nearly else []
        return Finding.nothing(image.shape, ["WT"], notes, flags)

    best, *others = candidates
    foci = [best] + [
        other
        for other in others
        if not other.mixed and other.prominence > max(least, best.prominence / _CLOSE_CALL)
    ]
    report("Delineating the mass", 0.6)
    with quietly():
        small = np.max([delineate(picture, focus, settings, cluster) for focus in foci], axis=0)
    membership = np.clip(picture.restore(small), 0, 1) * brain
    return Finding(
        {"WT": membership > 0.5},
        lambda: membership,
        notes=(ONLY_THE_MASS,),
        flags=tuple(_doubts(picture, candidates, len(foci), least)),
    )


def _doubts(picture: Slice, candidates: list[Candidate], kept: int, least: float) -> Iterator[str]:
    best = candidates[0]
    if best.prominence < least * _CLOSE_CALL:
        yield "The mass barely stands out, so it may be normal tissue."
    if best.asymmetry < _LEAST_ASYMMETRY:
        yield "The other hemisphere looks much the same there, so this may be normal anatomy."
    if best.mixed and np.median(picture.scores[best.region]) < 0:
        yield "The mass is mostly dark, so it may be a ventricle or another fluid space."
    if kept > 1:
        yield "Several separate regions stand out; check that each is a mass."
    elif len(candidates) > 1 and candidates[1].prominence > max(least, best.prominence / 2):
        yield "A second region also stands out, but was left out."
