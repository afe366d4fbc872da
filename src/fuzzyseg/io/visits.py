"""Each patient's visits, in order of time."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import zip_longest
from typing import Protocol, TypeVar

_DATE = re.compile(r"(?<!\d)((?:19|20)\d\d)[-_.]?([01]\d)[-_.]?([0-3]\d)(?!\d)")
_DAYS = {"d": 1, "w": 7, "m": 30.44, "y": 365.25}
SPAN = r"(?P<count>\d+)[\W_]?(?P<unit>d|days?|w|wks?|weeks?|mo|months?|y|yrs?|years?)"
# In tp2_day90, the unit belongs to the number after it.
_INTERVALS = (r"(?<![a-z])(?P<unit>day|week|month|year)s?[\W_]?(?P<count>\d+)", f"{SPAN}(?![a-z])")
_OTHER_CLOCK = r"(?<![a-z])(cycle|pre|before)"  # their days count backwards, or start again
# From the earliest to the latest. A visit that has only a number counts as a follow-up.
_STAGES = (
    r"baseline|bl|pre(op)?|before|initial|screening",
    r"post(op)?|after",
    r"fu|follow(up)?",
    r"recurrence|relapse",
)
_FOLLOW_UP, _RECURRENCE = 2, 3


class Visit(Protocol):
    @property
    def patient(self) -> str: ...
    @property
    def visit(self) -> str: ...
    @property
    def date(self) -> datetime | None: ...


AnyVisit = TypeVar("AnyVisit", bound=Visit)


def distinct_names(visits: Sequence[str]) -> list[str]:
    """Visits that share a name are numbered, since each one's files take its name."""
    counts = Counter(name.casefold() for name in visits)
    return [
        f"{name}_{number}" if counts[name.casefold()] > 1 else name
        for number, name in enumerate(visits, 1)
    ]


def by_patient(visits: Iterable[AnyVisit]) -> list[list[AnyVisit]]:
    """Each patient's visits in order of time. A visit of no known patient stands alone."""
    groups: dict[object, list[AnyVisit]] = {}
    for each in visits:
        groups.setdefault(each.patient.casefold() or id(each), []).append(each)
    return [in_order(each) for each in groups.values()]


def in_order(visits: Sequence[AnyVisit]) -> list[AnyVisit]:
    """By their dates, or else by what their names say, or else as they are listed."""
    if len(visits) < 2:
        return list(visits)
    stages = [_stage(each.visit.casefold()) for each in visits]
    times = days_of(visits) or [0] * len(visits)
    ranks = list(zip(times, stages if all(stages) else times, strict=True))
    return [visits[at] for at in sorted(range(len(visits)), key=ranks.__getitem__)]


def days_of(visits: Sequence[Visit]) -> list[float] | None:
    """The days from the earliest visit to each, if all of them tell."""
    named = [_date_in(each.visit) for each in visits]
    stated = [each.date or date for each, date in zip(visits, named, strict=True)]
    if dated := days_between(stated) or days_between(named):
        return dated
    days = [day for each in visits if (day := _days_in(each.visit.casefold())) is not None]
    return [day - min(days) for day in days] if len(days) == len(visits) and any(days) else None


def days_between(dates: Sequence[datetime | None]) -> list[float] | None:
    """From the earliest to each. None if one is missing, or all have an anonymiser's one day."""
    known = list(filter(None, dates))
    if len(known) < len(dates) or len({each.date() for each in known}) < 2:
        return None
    return [(date - min(known)).total_seconds() / 86_400 for date in known]


def names_tell_order(visits: Sequence[Visit]) -> bool:
    """Whether they differ only in words such as "pre" and "post" and one number, which agree."""
    names = [each.visit.casefold() for each in visits]
    stages = [_stage(name) for name in names]
    others = {re.sub(rf"{'|'.join(_STAGES)}|visit|[\W\d_]", "", name) for name in names} - {""}
    numbers = zip_longest(*(stage[1:] for stage in stages))
    is_plain = len(others) < 2 and sum(len(set(each)) > 1 for each in numbers) < 2
    if not (is_plain and all(stages) and len(set(stages)) == len(stages)):
        return False
    counts = [each[1:] for each in sorted(stages) if each[1:]]
    may_lie_between = {_FOLLOW_UP, _RECURRENCE} <= {each[0] for each in stages}
    return counts == sorted(counts) and not may_lie_between


def is_order_guessed(visits: Sequence[Visit]) -> bool:
    return not (days_of(visits) or names_tell_order(visits))


def _date_in(text: str) -> datetime | None:
    if found := _DATE.search(text):
        with suppress(ValueError):
            return datetime(int(found[1]), int(found[2]), int(found[3]))
    return None


def _days_in(text: str) -> float | None:
    for pattern in _INTERVALS:
        if found := re.search(pattern, text):
            days = int(found["count"]) * _DAYS[found["unit"][0]]
            return None if days and re.search(_OTHER_CLOCK, text) else days
    return 0 if "baseline" in text else None


def _stage(text: str) -> tuple[int, ...]:
    """Something to sort by; empty if the name tells nothing of time."""
    numbers = tuple(map(int, re.findall(r"\d+", text)))
    for stage, words in enumerate(_STAGES):
        if re.search(rf"(?<![a-z])({words})(?![a-z])", text):
            return stage, *numbers
    return (_FOLLOW_UP, *numbers) if numbers else ()
