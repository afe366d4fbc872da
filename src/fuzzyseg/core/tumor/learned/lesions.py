"""Deciding which of the networks' lesions are tumour, and how far the outline can be trusted."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.imaging import components
from fuzzyseg.core.network.odds import ABSENT, expit, logit
from fuzzyseg.core.tumor.learned.settings import LearnedSettings

_SPECK = 0.05  # mL, or cm² in a picture; BraTS counts nothing smaller as a lesion
_SUREST_PART = 0.2  # the same units; a single sure voxel does not make a sure lesion


@dataclass(frozen=True, eq=False)
class Lesions:
    """Sizes are in mL, or for a picture in cm², and the largest comes first."""

    odds: Array  # above 0 exactly in the lesions that were kept
    kept: list[float]
    doubtful: list[float]  # those that were left out, other than specks
    agreement: float  # 0–1; see `_agreement`
    left_out: Callable[[], Mask] = np.zeros(0, bool).copy  # the largest of the doubtful


def choose_lesions(
    odds: Array,
    looks: Sequence[Mask],
    voxel: float,
    settings: LearnedSettings,
    known: Array | None = None,
) -> Lesions:
    """Each lesion is judged on its own, whatever else there is. `voxel` is a voxel's size.

    A lesion is also sure if the log odds `known` from another visit say so.
    """
    level = np.float32(logit(settings.certainty))
    labels, counts = components(marked := odds > level)
    surest = odds if known is None else np.maximum(odds, known)
    sure = labels[marked & (surest > max(logit(settings.least_certainty), level))]
    sizes, sure_sizes = counts * voxel, np.bincount(sure, minlength=len(counts)) * voxel
    is_kept = sure_sizes >= _SUREST_PART
    kept = is_kept[labels]
    return Lesions(
        np.where(marked & ~kept, ABSENT, odds - level),
        sorted(sizes[is_kept].tolist(), reverse=True),
        sorted(sizes[~is_kept & (sizes > _SPECK)].tolist(), reverse=True),
        _agreement(kept, odds, looks),
        lambda: marked & (labels == np.where(is_kept, 0, counts)[1:].argmax() + 1),
    )


def _agreement(mask: Mask, odds: Array, looks: Sequence[Mask]) -> float:
    """The mask's Dice with the probabilities, times its mean Dice with each look."""
    size, chances = np.count_nonzero(mask), expit(odds[odds > -3])
    soft = 2 * float(expit(odds[mask]).sum()) / (size + float(chances.sum()) or 1)
    overlaps = [
        2 * np.count_nonzero(mask & look) / (size + np.count_nonzero(look) or 1) for look in looks
    ]
    return soft * float(np.mean(overlaps))


def membership(odds: Array, tumor: Mask) -> Array:
    """Above one half exactly inside the mask, and 0 far from it."""
    chances = np.where(odds > -4, expit(odds), 0)
    return np.where(tumor, chances.clip(min=0.51), chances.clip(max=0.49)).astype(np.float32)
