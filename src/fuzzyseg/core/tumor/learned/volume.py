"""The learned method on a volume: look at the brain, outline what was found, and review."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask
from fuzzyseg.core.imaging import bounding_box, erode, paste, resize
from fuzzyseg.core.network.brain import StandardBrain, resize_mask
from fuzzyseg.core.network.inputs import standardized
from fuzzyseg.core.network.model import Model
from fuzzyseg.core.network.odds import ABSENT
from fuzzyseg.core.network.sequences import sequence_chances, with_sequence_named
from fuzzyseg.core.network.signature import shows_only_core
from fuzzyseg.core.preprocessing.alignment import alignment_flags
from fuzzyseg.core.preprocessing.layout import Layout
from fuzzyseg.core.preprocessing.plausibility import NOT_A_HEAD, is_featureless
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.core.tumor.finding import DOES_NOT_ENHANCE, ESTIMATED_CORE, Finding, sequence_notes
from fuzzyseg.core.tumor.learned import review
from fuzzyseg.core.tumor.learned.lesions import choose_lesions, membership
from fuzzyseg.core.tumor.learned.prediction import Prediction, find, outline, scaled
from fuzzyseg.core.tumor.learned.settings import LearnedSettings

_ONLY_CORE = "Without FLAIR or T2, only the core was outlined, and not its oedema."
_LEAST_RIM = 0.1  # of the core
_PATTERN_STEP = 2.0  # mm
_RIND = 4.0  # mm; edges nearer the surface fit best unshifted, as the mask cuts them alike
_ROUND_OUTLINE = 8  # voxels of tissue that an outline is split with


@dataclass(frozen=True, eq=False)
class FirstLook:
    """What is known of a brain before any lesion is outlined. No setting changes it."""

    brain: StandardBrain
    found: dict[str, Array]  # the finder's log odds, by look
    notes: list[str]
    flags: list[str]

    @classmethod
    def at(cls, layout: Layout, model: Model) -> Self:
        brain = with_sequence_named(model, StandardBrain.of(layout))
        if not brain.images:
            return cls(brain, {}, sequence_notes(layout.images, ()), [NOT_A_HEAD])
        if is_unnamed := UNKNOWN_SEQUENCE in layout.images:
            title = SEQUENCE_TITLES[next(iter(brain.images))]
            notes = [f"The sequence is not named, and looks like {title}."]
            notes += sequence_notes(brain.images, brain.images)
        else:
            notes = sequence_notes(layout.images, brain.images)
        found = find(model, brain)
        flags = _pattern_flags(layout)
        if NOT_A_HEAD in flags:
            return cls(brain, found, notes, flags)
        if not (is_unnamed or layout.is_slab):  # a few slices are too little to judge by
            chances = {name: sequence_chances(model, brain, name) for name in brain.images}
            flags += review.misnamed_flags(chances)
        return cls(brain, found, notes, flags)

    def regions(self, settings: LearnedSettings) -> tuple[str, ...]:
        """Those that the sequences can show."""
        sequences = self.brain.images
        if "t1ce" not in sequences:
            return ("WT",)
        return tuple(REGIONS)[shows_only_core(sequences) and not settings.estimate_edema :]

    def split(self, model: Model, whole: Mask) -> dict[str, Mask]:
        """The regions inside any outline of the whole tumour."""
        shape = self.brain.mask.shape
        box = bounding_box(resize_mask(whole, shape), _ROUND_OUTLINE)
        if "t1ce" not in self.brain.images or box[0].stop == 0:
            return {}
        fine, regions = outline(model, self.brain, box), {}
        for name in list(REGIONS)[1:]:
            odds = resize(self.found[name].mean(axis=0), shape)
            odds[box] = fine[name].mean(axis=0) if fine else odds[box]
            regions[name] = whole & (resize(odds, whole.shape) > 0)
        return regions | {"TC": regions["TC"] | regions["ET"]}


def tumor_in_volume(
    layout: Layout, first: FirstLook, prediction: Prediction | None, settings: LearnedSettings
) -> Finding:
    """Put the prediction on the scan's own voxels. It is None if no sequence shows anything."""
    shape, regions = layout.brain.shape, first.regions(settings)
    notes = [*first.notes, *[_ONLY_CORE] * ("WT" not in regions)]
    empty = ["The networks see no tumour, so the result is empty.", *notes]
    if prediction is None:
        return Finding.nothing(shape, regions, empty, first.flags)
    fine = first.brain.mask
    box = bounding_box(prediction.odds[regions[0]] > ABSENT)
    odds = {name: each[box] for name, each in prediction.odds.items()}
    voxel = layout.brain.size * math.prod(layout.spacing) / fine.size / 1000
    outermost = np.where(fine[box], odds[regions[0]], ABSENT)
    looks, known = [look[box] for look in prediction.looks], prediction.known
    lesions = choose_lesions(
        outermost, looks, voxel, settings, None if known is None else known[box]
    )
    flags = [*first.flags, *review.lesion_flags(lesions, "mL")]

    def left_out() -> Array:
        return resize(paste(lesions.left_out(), box, fine.shape).view(np.uint8), shape) > 0.1

    places = dict.fromkeys(review.doubtful_flags(lesions, "mL"), left_out)
    if not lesions.kept:
        return replace(Finding.nothing(shape, regions, empty, flags), places=places)

    odds[regions[0]] = lesions.odds
    if {"WT", "ET"} <= set(odds) and first.brain.shown["t1ce"][box][lesions.odds > 0].mean() < 0.5:
        odds = {"WT": lesions.odds}
        notes.append("T1ce misses most of the tumour, so its core and enhancing part are unknown.")
    own_box = scaled(box, fine.shape, shape)
    odds = {name: _on_scan(each, box, fine.shape, shape, own_box) for name, each in odds.items()}
    tumor = (odds[regions[0]] > 0) & layout.brain[own_box]
    masks = {name: tumor & (each > 0) for name, each in odds.items()}
    if "ET" in masks:
        masks["TC"] |= masks["ET"]
        rim, core = (np.count_nonzero(masks[name]) for name in ("ET", "TC"))
        notes += [DOES_NOT_ENHANCE] * (not rim)
        flags += [ESTIMATED_CORE] * bool(rim <= _LEAST_RIM * core)
    return Finding(
        {name: paste(mask, own_box, shape) for name, mask in masks.items()},
        lambda: paste(membership(odds[regions[0]], tumor), own_box, shape) * layout.brain,
        (*notes, *review.lesion_notes(lesions)),
        tuple(flags),
        expected_dice=review.expected_dice(lesions),
        places=places,
    )


def _pattern_flags(layout: Layout) -> list[str]:
    """Judged on some of the scan's own voxels, since interpolating gives noise a pattern."""
    strides = [max(round(_PATTERN_STEP / step), 1) for step in layout.spacing]
    sparse = tuple(slice(None, None, each) for each in strides)
    brain, steps = layout.brain[sparse], tuple(np.multiply(strides, layout.spacing))
    images = {
        name: standard
        for name, image in layout.images.items()
        if brain.any() and (standard := standardized(image[sparse], brain)) is not None
    }
    if all(is_featureless(each, brain, steps, resampled=False) for each in images.values()):
        return [NOT_A_HEAD]
    return alignment_flags(images, erode(brain, _RIND, steps), steps)


def _on_scan(
    odds: Array, box: Box, fine: tuple[int, ...], shape: tuple[int, ...], own: Box
) -> Array:
    if fine == shape:
        return odds
    return resize(paste(odds - ABSENT, box, fine), shape, own) + ABSENT
