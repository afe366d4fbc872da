"""The rows that a batch's records amount to. All their text is fit to share."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fuzzyseg.cohort import shareable
from fuzzyseg.cohort.content import file_fingerprint, fingerprint
from fuzzyseg.cohort.folder import CORRECTIONS
from fuzzyseg.cohort.review import Review, read_review
from fuzzyseg.cohort.stored_case import Record, StoredCase
from fuzzyseg.core.evaluation.statistics import STATISTICS
from fuzzyseg.io.visits import by_patient

GONE = "gone"
GONE_FLAG = "Its scans are no longer where the batch found them."
_NOT_CHOSEN = "not chosen"  # the status of a mask beside the one that was accepted

Row = dict[str, Any]


@dataclass(frozen=True, eq=False)
class CaseState:
    """All that is stored of one case, as it was at one moment."""

    case: StoredCase
    review: Review
    records: dict[str, Record]  # by method
    reviewed: Record | None  # that of the accepted or corrected mask, if it is up to date

    @classmethod
    def of(cls, case: StoredCase, methods: list[str]) -> "CaseState":
        review, records = read_review(case), {m: r for m in methods if (r := case.record(m))}
        own = records.pop(CORRECTIONS, None)
        mask = case.correction(review.mask) if review.is_final else None
        is_current = own and mask and (own.failure or own.mask == file_fingerprint(mask))
        return cls(case, review, records, own if is_current else None)

    @cached_property
    def has_gone(self) -> bool:
        return self.case.has_gone

    @property
    def flags(self) -> list[str]:
        """Those of the case, whatever the method."""
        return [*[GONE_FLAG] * self.has_gone, *self.review.flags]

    def listed(self) -> dict[str, Record]:
        """By the method in their rows. An accepted mask has its own only if no method gives it."""
        if self.reviewed is None:
            return self.records
        is_same = any(map(self.is_reviewed, self.records.values()))
        if is_same and self.review.status == "accepted":
            return self.records
        return self.records | {self.review.status: self.reviewed}

    def rows(self, method: str, record: Record) -> Iterator[Row]:
        case = self.case
        unscored = [f"Not scored: {record.failure}"] * bool(record.failure)
        about = {
            "seconds": record.seconds,
            "flags": " ".join([*self.flags, *record.flags, *unscored]),
            "notes": " ".join([*record.notes, *record.scoring_notes]),
            "patient": case.patient,
            "visit": case.visit,
            "expected_dice": record.expected_dice,
            "status": self._status(record),
            "sequences": " ".join(record.sequences),
            "made_with": plan_name(record.plan),
        }
        for row in record.rows:
            truth = (
                {"truth": shareable.file_name(row["truth"], case.name)} if "truth" in row else {}
            )
            yield {"case": case.name, "method": method} | row | truth | about

    def _status(self, record: Record) -> str:
        if self.has_gone:
            return GONE
        is_other = self.reviewed and self.reviewed.rows and not self.is_reviewed(record)
        return _NOT_CHOSEN if self.review.status == "accepted" and is_other else self.review.status

    def is_reviewed(self, record: Record) -> bool:
        if not (self.reviewed and record.rows):
            return False
        if record.voxels:
            return record.voxels == self.reviewed.voxels
        return _voxel_facts(record) == _voxel_facts(self.reviewed)  # an earlier release kept none


def _voxel_facts(record: Record) -> list[list[object]]:
    """What stands in for a digest of the mask, and is the same in every release."""
    names = ("region", "prediction_mm3", "prediction_px", *STATISTICS)
    return [[row.get(name) for name in names] for row in record.rows]


def plan_name(plan: dict[str, Any]) -> str:
    """Tells rows that were made in different ways apart. The report spells each plan out."""
    return (plan and f"fuzzyseg {plan['fuzzyseg']} {fingerprint([], repr(plan))[:8]}") or ""


def score_rows(states: list[CaseState]) -> list[Row]:
    numbers = visit_numbers([state.case for state in states])
    return [
        row | {"visit_number": numbers[state.case.key]}
        for state in states
        for method, record in state.listed().items()
        for row in state.rows(method, record)
    ]


def lesion_rows(states: list[CaseState]) -> list[Row]:
    return [
        {"case": state.case.name, "method": method} | row
        for state in states
        if not state.has_gone
        for method, record in state.listed().items()
        for row in record.lesions
    ]


def history_rows(cases: list[StoredCase]) -> list[Row]:
    """The reviews of scans that were replaced."""
    history = [(case, read_review(case)) for case in cases if case.is_history]
    history = [(case, review) for case, review in history if review != Review()]
    present = {_identity(case) for case in cases if history and not case.is_history} - {None}
    return [
        {"was_called": case.name, "status": review.status, "note": review.note}
        | {"mask": mask and mask.relative_to(case.folder.root).as_posix()}
        for case, review in history
        if _identity(case) not in present
        for mask in [case.correction(review.mask)]
    ]


def visit_numbers(cases: list[StoredCase]) -> dict[str, int]:
    """By key, each case's place among its patient's visits, from 1."""
    return {case.key: n for visits in by_patient(cases) for n, case in enumerate(visits, 1)}


def _identity(case: StoredCase) -> frozenset[str] | None:
    content = case.content()
    return content.identity if content else None
