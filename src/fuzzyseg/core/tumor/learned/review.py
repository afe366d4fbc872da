"""Why a result of the learned method deserves a look, and the Dice to expect of it."""

from collections.abc import Mapping

from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.core.tumor.learned.lesions import Lesions

_WORTH_A_LOOK = 0.3  # mL, or cm² in a picture
_WORTH_A_LOOK_BESIDE = 0.05  # of what was kept
_POOR = 0.72  # expected Dice
_SMALL = {"mL": 4.0, "cm²": 1.0}  # plaques and infarcts reach these sizes
_UNLIKELY = 0.05  # the chance that a sequence is what its name says


def expected_dice(lesions: Lesions) -> float | None:
    """None for an empty result, whose Dice is all or nothing."""
    return round(lesions.agreement, 2) if lesions.kept else None


def doubtful_flags(lesions: Lesions, unit: str) -> list[str]:
    least = max(_WORTH_A_LOOK, _WORTH_A_LOOK_BESIDE * sum(lesions.kept))
    sizes = (size for size in lesions.doubtful[:1] if size >= least)
    return [f"A doubtful focus of {size:.1f} {unit} was left out." for size in sizes]


def lesion_flags(lesions: Lesions, unit: str) -> list[str]:
    flags, total = doubtful_flags(lesions, unit), sum(lesions.kept)
    if (expected := expected_dice(lesions)) is None:
        return flags
    if expected < _POOR:
        flags.append(f"The networks are unsure of the outline: expect a Dice near {expected:.1f}.")
    if total < _SMALL[unit]:
        flags.append(
            f"The region is under {_SMALL[unit]:g} {unit}, so it may be another kind of lesion."
        )
    return flags


def lesion_notes(lesions: Lesions) -> list[str]:
    return [f"There are {len(lesions.kept)} separate foci."] if len(lesions.kept) > 1 else []


def misnamed_flags(chances: Mapping[str, Mapping[str, float]]) -> list[str]:
    """`chances` has, for each image, the chance that it is each of the sequences."""
    return [
        f"{SEQUENCE_TITLES[name]} does not look like that sequence, but like "
        f"{SEQUENCE_TITLES[max(own, key=own.__getitem__)]}; it may be misnamed."
        for name, own in chances.items()
        if own[name] < _UNLIKELY
    ]
