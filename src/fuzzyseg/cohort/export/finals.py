"""Which mask each case of a batch ends with, or why it has none."""

from dataclasses import dataclass, field
from pathlib import Path

from fuzzyseg.cohort import shareable
from fuzzyseg.cohort.content import content_of, files_digest
from fuzzyseg.cohort.review import read_mask
from fuzzyseg.cohort.stored_case import Record
from fuzzyseg.cohort.tables import GONE, GONE_FLAG, CaseState, Row, plan_name
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError, explain
from fuzzyseg.io.addresses import Finder
from fuzzyseg.io.candidates import Case
from fuzzyseg.pipeline.result import region_sizes

_REPLACED = "Its scans have been replaced since the batch; run that again."


@dataclass(eq=False)
class Final:
    state: CaseState
    record: Record  # the method's, or an empty one
    status: str
    flags: list[str]
    scans: Case | None = None  # if they are where the batch found them
    mask: Path | None = None
    convention: Convention | None = None
    sizes: dict[str, float] = field(default_factory=dict)
    failure: str | None = None
    written: str | None = None  # the mask's path in the export

    def leave_out(self, failure: str) -> None:
        self.mask, self.failure = None, failure

    def row(self, convention: Convention, visit_number: int) -> Row:
        case, row = self.state.case, dict[str, object](note=self.state.review.note)
        if self.written:
            row |= {"mask": self.written, "convention": convention.name, **self.sizes}
        return {
            "case": case.name,
            "status": self.status,
            **row,
            **({"failure": self.failure} if self.failure else {}),
            "flags": " ".join(dict.fromkeys(self.flags)),
            "patient": case.patient,
            "visit": case.visit,
            "visit_number": visit_number,
            "sequences": " ".join(self.record.sequences),
            "made_with": plan_name(self.record.plan),
        }


def final_of(state: CaseState, method: str, with_gone: bool, finders: dict[Path, Finder]) -> Final:
    """The reviewed mask, or for a case still to do the `method`'s."""
    case, review = state.case, state.review
    made_by = review.mask if review.mask in state.records and review.is_final else method
    made_by = next((n for n, each in state.records.items() if state.is_reviewed(each)), made_by)
    record = state.records.get(made_by or method) or Record(method)
    final = Final(state, record, review.status, [*review.flags, *record.flags])
    if absence := _find_scans(final, finders):
        final.status = GONE
        final.flags.append(absence)
        if not with_gone:
            final.leave_out(absence)
            return final
    if review.status == "rejected":
        final.leave_out("It was rejected.")
    elif review.is_final:
        _measure(final, case.correction(review.mask))
    elif record.rows:
        _measure(final, case.mask(method))
    else:
        final.leave_out(record.failure or f"It has no current result of {method}.")
    return final


def _find_scans(final: Final, finders: dict[Path, Finder]) -> str | None:
    """Why the case's records may no longer describe a scan of the user's, if they may not."""
    case, content = final.state.case, final.state.case.content()
    if case.has_gone:
        return GONE_FLAG
    if not (case.whereabouts and content):
        return None
    try:
        found = case.whereabouts.case(case.name, case.folder.root, finders)
        is_same = files_digest(found) == content.files
        if not is_same and content_of(found).identity != content.identity:
            return _REPLACED
    except (InputError, OSError) as error:
        return shareable.cause(explain(error), subject="One of its scans")
    final.scans = found
    return None


def _measure(final: Final, mask: Path | None) -> None:
    if mask is None:
        final.leave_out("Its mask has been deleted from the batch's folder.")
        return
    try:
        labels = read_mask(final.state.case, mask)
        final.mask, final.convention = mask, labels.convention()
    except InputError as error:
        final.leave_out(shareable.cause(str(error), subject="Its mask"))
        return
    sizes = region_sizes(labels.labels, final.convention, labels.grid)
    final.sizes = {f"{k}_{'ml' if labels.grid.spacing else 'px'}": v for k, v in sizes.items()}
