"""Whether the headers say that a series was scanned after a contrast agent was given."""

from collections.abc import Sequence
from typing import NamedTuple

from fuzzyseg.io import names
from fuzzyseg.io.dicom.series import Series

_NO_AGENT = {"", "NO", "NONE", "N", "0", "N/A"}


class Contrast(NamedTuple):
    was_given: bool
    why: str
    is_stated: bool = True  # or else it is only the best reading, and the voxels may decide


def contrast_of(study: Sequence[Series]) -> list[Contrast]:
    """For each series of one study, given in order of number."""
    tagged = [_is_tagged(series) for series in study]
    said = [names.contrast_in(series.description.replace("/", "")) for series in study]
    if len(study) > 1 and all(tagged):  # some scanners put the agent on the whole study
        if all(word is None for word in said):
            return [Contrast(True, "every series is tagged with a contrast agent", False)] * len(
                study
            )
        tagged = [None] * len(study)
    times = [_time_of(series) for series in study]
    order = (
        times if len(set(times) - {""}) == len(times) else [f"{n:04}" for n in range(len(study))]
    )
    marked = [tag if word is None else word for tag, word in zip(tagged, said, strict=True)]
    injection = min((when for when, mark in zip(order, marked, strict=True) if mark), default=None)

    def reading(word: bool | None, tag: bool | None, when: str) -> Contrast:
        if word is not None:
            return Contrast(word, f"described as {'after' if word else 'before'} contrast")
        if tag is not None:
            return Contrast(tag, f"tagged with {'a' if tag else 'no'} contrast agent")
        if injection is not None and when > injection:
            return Contrast(True, "scanned after a series with contrast")
        return Contrast(False, "with no sign of contrast in its header", is_stated=False)

    return list(map(reading, said, tagged, order))


def _time_of(series: Series) -> str:
    first = series.frames[0]
    return f"{first.get('SeriesDate', '')}{time}" if (time := first.get("SeriesTime")) else ""


def _is_tagged(series: Series) -> bool | None:
    """None where the tags are silent. Scanners often leave "none" as it was, so that is too."""
    first = series.frames[0]
    if used := first.get("ContrastBolusAgentAdministered"):
        return bool(used == "YES")
    agent = str(first.get("ContrastBolusAgent", "")).strip().upper()
    if agent and (agent in _NO_AGENT or names.contrast_in(agent) is False):
        return None
    has_dose = first.number("ContrastBolusVolume") > 0 or first.number("ContrastBolusTotalDose") > 0
    is_named = (
        agent or first.get("ContrastBolusIngredient") or first.get("ContrastBolusAgentSequence")
    )
    return True if has_dose or is_named else None
