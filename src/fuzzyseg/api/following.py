"""Following a tumour over time."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import numpy as np

from fuzzyseg.api import inputs
from fuzzyseg.api.inputs import ConventionLike, LabelsLike, MethodLike, ScanLike
from fuzzyseg.cohort.labeled import reviewed_masks
from fuzzyseg.core.errors import InputError
from fuzzyseg.followup.folder import FollowUpFolder
from fuzzyseg.followup.run import FollowUp, Listed, Options, follow_patients
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.case_table import CaseTable
from fuzzyseg.io.discovery import find_case, find_cases
from fuzzyseg.io.visits import (
    by_patient,
    days_between,
    days_of,
    distinct_names,
    in_order,
    is_order_guessed,
    names_tell_order,
)
from fuzzyseg.methods import DEFAULT_METHOD
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.scan import Scan


def follow(
    visits: Sequence[ScanLike] | str | Path,
    output: str | Path | None = None,
    *,
    masks: Sequence[LabelsLike | None] = (),
    corrections: str | Path | None = None,
    own_masks: bool = True,
    convention: ConventionLike = None,
    method: MethodLike = DEFAULT_METHOD,
    register: bool = True,
    reference: str | None = None,
    pictures: bool = True,
) -> FollowUp:
    """Register a patient's visits, segment them together, and say what has changed.

    Parameters
    ----------
    visits : sequence of Scan, Case, str or Path; or str or Path
        One patient's visits, the earliest first unless they have dates. Or a folder or a table of
        cases, or what `find_cases` gives, for each patient in it.
    output : str or Path, optional
        A folder for the tables, masks, maps of change and pages.
    masks : sequence of Result, LabelMap, str, Path or None, optional
        One for each of a patient's visits. Where it is None, the visit is segmented.
    corrections : str or Path, optional
        A batch's folder, whose accepted and corrected masks are used.
    own_masks : bool
        Use a mask that lies with a visit's scans, in place of segmenting it.
    convention : str, optional
        That of your own masks, where they do not settle it.
    method : str, Path or Recipe
    register, reference
        As in `load`, for the sequences within each visit.
    pictures : bool
        If false, the pages show no patient.

    Returns
    -------
    FollowUp
        Its `visits` and `lesions` suit ``pandas.DataFrame``.

    Examples
    --------
    >>> import fuzzyseg
    >>> fuzzyseg.follow(["case", "case"], own_masks=False)
    <FollowUp: baseline, stable>
    """
    folder, stated = (
        output and FollowUpFolder(Path(output).absolute()),
        inputs.as_convention(convention),
    )
    if isinstance(visits, str | Path | CaseTable):
        if masks:
            raise InputError("Masks go with one patient's visits; a table has a column for them.")
        patients = _of_cohort(visits if isinstance(visits, CaseTable) else find_cases(Path(visits)))
    else:
        given = [None if m is None else inputs.as_labels(m, stated, as_truth=True) for m in masks]
        patients = _of_one_patient(visits, given)
    single = [name for name, listed in patients.items() if len(listed) < 2]
    if len(single) == len(patients):
        raise InputError(
            "No patient has two visits here; list the visits one by one, or name each one's "
            "patient in a table of cases."
        )
    patients = {name: listed for name, listed in patients.items() if name not in single}
    if corrections:
        patients = _with_corrections(patients, Path(corrections))
    options = Options(inputs.as_recipe(method), own_masks, stated, register, reference, pictures)
    return replace(follow_patients(patients, options, folder or None), single=single)


def _of_cohort(cases: Sequence[Case]) -> dict[str, list[Listed]]:
    return {
        own[0].patient or own[0].case_id: [
            Listed(case, day, is_guessed=is_order_guessed(own))
            for case, day in zip_longest(own, days_of(own) or ())
        ]
        for own in by_patient(cases)
    }


def _of_one_patient(
    visits: Sequence[ScanLike], masks: list[LabelMap | None]
) -> dict[str, list[Listed]]:
    if masks and len(masks) != len(visits):
        raise InputError(f"Give a mask, or None, for each of the {len(visits)} visits.")
    found = [
        find_case(Path(each))
        if isinstance(each, str | Path)
        else each
        if isinstance(each, Case)
        else inputs.as_scan(each)
        for each in visits
    ]
    own_names = distinct_names([each.case_id for each in found])
    found = [replace(each, case_id=name) for each, name in zip(found, own_names, strict=True)]
    cases, order, days = [each for each in found if isinstance(each, Case)], found, None
    if len(cases) == len(found):
        cases = [replace(each, visit=each.visit or each.case_id) for each in cases]
        paths = [str(each) for each in visits if isinstance(each, str | Path)]
        # A shell's wildcard sorts by letter, and so puts visit10 before visit2.
        if days_of(cases) or (paths and paths == sorted(paths) and names_tell_order(cases)):
            cases = in_order(cases)
        order, days = list[Case | Scan](cases), days_of(cases)
    elif dated := days_between([each.date for each in found]):
        order, days = [found[at] for at in np.argsort(dated, kind="stable")], sorted(dated)
    by_name = dict(zip((each.case_id for each in found), masks, strict=False))
    names = {each.patient for each in found}
    listed = [
        Listed(each, days[at] if days else None, by_name.get(each.case_id))
        for at, each in enumerate(order)
    ]
    return {(len(names) == 1 and names.pop()) or "patient": listed}


def _with_corrections(patients: dict[str, list[Listed]], batch: Path) -> dict[str, list[Listed]]:
    cases = [each.scan for own in patients.values() for each in own if isinstance(each.scan, Case)]
    masks = dict(zip((case.case_id for case in cases), reviewed_masks(cases, batch), strict=True))
    return {
        name: [each._replace(correction=masks.get(each.scan.case_id)) for each in own]
        for name, own in patients.items()
    }
