"""Following each of some patients, from their files to the tables."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from fuzzyseg.cohort import shareable
from fuzzyseg.cohort.labeled import Reviewed
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError, explain
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.progress import Cancelled, quietly, report
from fuzzyseg.core.words import html_table
from fuzzyseg.followup.course import Course, Row
from fuzzyseg.followup.folder import FollowUpFolder
from fuzzyseg.followup.segmenting import Given, segmented_visits
from fuzzyseg.followup.visit import CORRECTED, OWN_MASK, Visit
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.cases import placed_on_scan, read_scan, read_truth
from fuzzyseg.io.pseudonyms import is_pseudonym
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.scan import Scan


class Listed(NamedTuple):
    """A visit that is yet to be read."""

    scan: Case | Scan
    day: float | None = None
    mask: LabelMap | None = None  # the user's own, in place of any in its folder
    correction: Reviewed | None = None  # from a batch's review
    is_guessed: bool = False  # its place in the order


@dataclass(frozen=True)
class Options:
    recipe: Recipe
    own_masks: bool = True
    convention: Convention | None = None  # of those masks
    register: bool = True  # the sequences of each visit
    reference: str | None = None
    pictures: bool = True


@dataclass(repr=False)
class FollowUp:
    """What `follow` gives.

    Attributes
    ----------
    visits, lesions : list of dict
        The rows of visits.csv and lesions.csv, as ``pandas.DataFrame`` takes them.
    course : Course or None
        If there is one patient: their `visits`, with scans and labels, and `change_map(index)`.
    failures : dict of str to str
        The cause for each patient of a cohort who could not be followed.
    single : list of str
        The patients who have only one visit.
    """

    visits: list[Row] = field(default_factory=list)
    lesions: list[Row] = field(default_factory=list)
    course: Course | None = None
    failures: dict[str, str] = field(default_factory=dict)
    single: list[str] = field(default_factory=list)

    def __repr__(self) -> str:
        if self.course:
            return f"<FollowUp: {', '.join(str(row['response']) for row in self.visits)}>"
        return f"<FollowUp: {len(self.visits)} visits, {len(self.failures)} patients failed>"

    def _repr_html_(self) -> str:
        names = ("patient", "visit", "day", "WT_ml", "TC_ml", "ET_ml", "new_lesions", "response")
        return html_table([{name: row[name] for name in names} for row in self.visits])


def follow_patients(
    patients: dict[str, list[Listed]], options: Options, folder: FollowUpFolder | None
) -> FollowUp:
    """A lone patient's failure is an error, whereas a cohort goes on."""
    found, failed = FollowUp(), list[Row]()
    for number, (patient, listed) in enumerate(patients.items()):
        try:
            if len(patients) == 1:
                found.course = course = Course(
                    patient, read_visits(patient, listed, options, folder)
                )
            else:
                report(f"Following {patient}", number / len(patients))
                with quietly():
                    course = Course(patient, read_visits(patient, listed, options, folder))
            if folder:
                folder.write_course(course, options.pictures)
            found.visits += course.visit_rows()
            found.lesions += course.lesion_rows()
        except Exception as error:
            if len(patients) == 1 or isinstance(error, Cancelled):
                raise
            found.failures[patient] = explain(error)
            failed.append({"patient": patient, "failure": shareable.cause(explain(error))})
    if folder:
        key = [
            {"case": case.case_id, "patient": patient, "found_as": case.hidden_name or case.case_id}
            | {"first_file": case.primary.files[0]}
            for patient, listed in patients.items()
            for case in (each.scan for each in listed)
            if isinstance(case, Case) and (is_pseudonym(patient) or is_pseudonym(case.case_id))
        ]
        folder.write_tables([*found.visits, *failed], found.lesions, key)
    return found


def read_visits(
    patient: str, listed: Sequence[Listed], options: Options, folder: FollowUpFolder | None = None
) -> list[Visit]:
    given = in_parallel(lambda each: _given(patient, each, options, folder), listed)
    return segmented_visits(given, options.recipe)


def _given(patient: str, listed: Listed, options: Options, folder: FollowUpFolder | None) -> Given:
    """An edit in the output counts first, then a batch's review, and then the user's own mask."""
    scan, case = listed.scan, None
    if isinstance(scan, Case):
        if (case := scan).date_fault:
            raise InputError(case.date_fault)
        scan = read_scan(case, register=options.register, reference=options.reference)
    labels = folder.edited_labels(patient, scan) if folder else None
    labels = labels or (listed.correction.read() if listed.correction else None)
    source = CORRECTED if labels else OWN_MASK
    labels = labels or listed.mask
    if labels is None and case and options.own_masks:
        labels = read_truth(case, scan, options.convention)
    if labels is None:
        return Given(scan, day=listed.day, is_guessed=listed.is_guessed)
    labels = placed_on_scan(labels, scan)
    return Given(scan, labels.following(labels.convention()), source, listed.day, listed.is_guessed)
