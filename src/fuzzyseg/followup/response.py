"""The imaging response, after RANO. The real one also needs the clinic and a confirming scan."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from fuzzyseg.followup.lesions import LEAST_CHANGE

Response = Literal["baseline", "complete", "partial", "stable", "progression"]


class Limits(NamedTuple):
    progression: float  # times the smallest earlier size
    partial: float  # times the first
    least_change: float


# A ball whose product of diameters changes by RANO's 25% or 50% changes by 40% or 65% in volume.
BY_VOLUME = Limits(1.4, 0.35, LEAST_CHANGE)
BY_PRODUCTS = Limits(1.25, 0.5, 25.0)  # mm²


def response(
    sizes: Sequence[float], limits: Limits, has_new_lesion: bool, has_vanished: bool
) -> Response:
    """That of the last of a patient's `sizes`."""
    *earlier, size = sizes
    if not earlier:
        return "baseline"
    first, nadir = earlier[0], min(earlier)
    if has_new_lesion or (
        size >= limits.progression * nadir and size - nadir >= limits.least_change
    ):
        return "progression"
    if has_vanished:
        return "complete"
    if size <= limits.partial * first and first - size >= limits.least_change:
        return "partial"
    return "stable"
