"""Which networks the cases can teach, and for how long each is trained."""

from collections.abc import Sequence
from typing import NamedTuple

from fuzzyseg.core.sequences import SEQUENCES
from fuzzyseg.training.example import Example


class Lesson(NamedTuple):
    steps: float  # for each step that is asked for
    samples: float  # in a step, for each of the batch size that is asked for
    rate: float  # from scratch


LESSONS = {
    "anatomy": Lesson(0.2, 1, 2e-3),
    "sequence": Lesson(0.15, 4, 2e-3),
    "finder": Lesson(0.7, 1, 1.5e-3),
    "outliner": Lesson(1, 1, 1.5e-3),
    "picture": Lesson(0.85, 4, 1.5e-3),
}
FINE_TUNING = 0.3  # of the rate from scratch


def teachable(examples: Sequence[Example]) -> list[str]:
    """The networks that these cases have something to teach."""
    volumes = [each for each in examples if not each.is_picture]
    can_learn = {
        "anatomy": any("left" in each.head.mask_names for each in volumes),
        "sequence": {name for each in volumes for name in each.sequences} == set(SEQUENCES),
        "finder": bool(volumes),
        "outliner": bool(volumes),
        "picture": len(volumes) < len(examples),
    }
    return [name for name in LESSONS if can_learn[name]]
