"""A case, and how its files follow from the candidates for each sequence and for the truth."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Self

from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.io import formats
from fuzzyseg.io.images import files_of, mark_of
from fuzzyseg.io.names import TRUTH
from fuzzyseg.pipeline.source import Source, Study

STATED = "stated"
OWN_RESULT = "It holds labels that fuzzyseg wrote."
_YIELDING = 10  # added to a rank


@dataclass(frozen=True)
class Candidate:
    """An image, with the best reading of what it holds."""

    source: Source
    content: str | None  # a sequence or TRUTH; None if it is left out
    why: str  # the evidence; or, as a sentence, the reason for leaving it out
    rank: int = 0  # of several with one content the lowest is taken, and a tie is a question
    doubt: str | None = None  # why the user must confirm the reading
    drawn_on: str | None = None  # the sequence that a truth belongs to, where that is known
    contrast_is_open: bool = False  # of a T1: nothing states it, so its voxels may decide

    def left_out(self, why: str) -> Self:
        return replace(self, content=None, why=why, contrast_is_open=False)


@dataclass(frozen=True, repr=False)
class Case:
    """One visit of one patient: a row of the table of cases.

    A case with a `question` is listed all the same, so that a batch can report it by name.
    """

    case_id: str
    candidates: tuple[Candidate, ...]
    patient: str = ""
    visit: str = ""
    layout: str = ""
    convention: Convention | None = None  # in which the case's labels are written, if known
    stated_convention: Convention | None = None  # of the truth, by the user
    fault: str | None = None  # something that no choice among the candidates would mend
    truth_fault: str | None = None  # the same of the truth, once that has been read
    stated_date: datetime | None = None  # by a table
    date_fault: str | None = None  # why the table's date cannot be used
    original: Study | None = None  # that of the DICOM files which its volumes were made from
    hidden_name: str = ""  # the name that its pseudonym replaces

    def __repr__(self) -> str:
        contents = [*self.images, *[TRUTH] * bool(self.truth)]
        return f"<Case {self.case_id}: {self.question or ', '.join(contents)}>"

    def best(self, content: str) -> list[Candidate]:
        """The candidates likeliest to hold `content`. More than one is a question."""
        fitting = [each for each in self.candidates if each.content == content]
        lowest = min((each.rank for each in fitting), default=0)
        return [each for each in fitting if each.rank == lowest]

    @property
    def images(self) -> dict[str, Source]:
        """Each sequence's source, the best for tumours first. A guess, if there is a `question`."""
        return {name: best[0].source for name in SEQUENCE_TITLES if (best := self.best(name))}

    @property
    def truth(self) -> Source | None:
        return best[0].source if (best := self.best(TRUTH)) else None

    @property
    def primary(self) -> Source:
        return next(iter(self.images.values()), self.candidates[0].source)

    @property
    def study(self) -> Study | None:
        return self.primary.study or self.original

    @property
    def date(self) -> datetime | None:
        return self.stated_date or (self.study.date if self.study else None)

    @property
    def is_picture(self) -> bool:
        return formats.is_picture(self.primary.path)

    @property
    def scan_files(self) -> list[Path]:
        return sorted({path for each in self.possible_images for path in files_of(each.source)})

    @property
    def possible_images(self) -> list[Candidate]:
        """Those in use, and those that their voxels may yet show to be the T1ce."""
        used = [each for name in SEQUENCE_TITLES for each in self.best(name)]
        return used + [
            each for each in self.candidates if each.contrast_is_open and each not in used
        ]

    @property
    def question(self) -> str | None:
        """What the user must settle before the case can be segmented."""
        if self.fault or not self.images:
            return self.fault or "None of its images is a FLAIR, T1, T1ce or T2."
        return " ".join(filter(None, map(self.question_about, SEQUENCE_TITLES))) or None

    def question_about(self, content: str) -> str | None:
        best, title = self.best(content), SEQUENCE_TITLES.get(content, "the ground truth")
        if len(best) > 1:
            count = "two" if len(best) == 2 else len(best)
            listed = " and ".join(each.source.name for each in best)
            return f"There are {count} candidates for {title}: {listed}."
        if best and best[0].doubt:
            return f"{best[0].source.name} may be {title}, but {best[0].doubt}."
        return None

    @property
    def unused(self) -> dict[Source, str]:
        """The reason for leaving out each of the case's other images."""
        used = {each.source for name in (*SEQUENCE_TITLES, TRUTH) for each in self.best(name)}
        return {
            each.source: "Another image is preferred." if each.content else each.why
            for each in self.candidates
            if each.source not in used
        }

    def without(self, reasons: Mapping[Source, str]) -> Self:
        candidates = (
            each.left_out(reasons[each.source]) if each.source in reasons else each
            for each in self.candidates
        )
        return replace(self, candidates=tuple(candidates))

    def stating(self, stated: Mapping[str, Source | None]) -> Self:
        """A copy with the sources that the user has stated. None leaves a content out."""
        sources = [source for source in stated.values() if source]
        if len(set(sources)) < len(sources):
            raise InputError("One image is given for two things.")
        replaced = {*stated, *[UNKNOWN_SEQUENCE] * bool(set(stated) - {TRUTH})}
        others = (
            each.left_out("Another was chosen.")
            if each.content in replaced
            else replace(each, contrast_is_open=each.contrast_is_open and "t1ce" not in stated)
            for each in self.candidates
            if each.source not in sources
        )
        drawn_on = {each.source: each.drawn_on for each in self.candidates}
        chosen = (
            Candidate(source, name, STATED, drawn_on=drawn_on.get(source))
            for name, source in stated.items()
            if source
        )
        return replace(self, candidates=(*chosen, *others), fault=None)


class CaseInDoubt(InputError):
    """The user must say which file is which. `cases` hold the best reading."""

    def __init__(self, message: str, cases: Iterable[Case] = ()) -> None:
        super().__init__(message)
        self.cases = list(cases)


def without_own_results(candidates: list[Candidate]) -> list[Candidate]:
    """Labels that fuzzyseg wrote are no scan, and yield to any other truth.

    Only files that could be mistaken are opened, which keeps a large listing quick.
    """
    contents = [each.content for each in candidates]
    checked = []
    for each in candidates:
        is_contested = each.content and contents.count(each.content) > 1
        if is_contested and not each.source.frames and mark_of(each.source.path):
            if each.content == TRUTH:
                each = replace(each, rank=each.rank + _YIELDING)
            else:
                each = each.left_out(OWN_RESULT)
        checked.append(each)
    return checked
