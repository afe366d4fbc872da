"""Giving each case its name, its patient and its visit. Nothing after this changes them."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from fuzzyseg.io import names, pseudonyms
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.visits import by_patient, days_between
from fuzzyseg.pipeline.source import Study

Placed = tuple[Path, Case]  # a case with its folder


def with_unique_names(found: list[Placed], root: Path) -> list[Placed]:
    """Cases that share a name, in any letter case, take on their folders and then their suffix."""

    def with_folders(place: Path, case: Case, _: int) -> str:
        folders = place.relative_to(root).parts if place.is_relative_to(root) else ()
        return "_".join([*(part for part in folders if part != case.case_id), case.case_id])

    def with_suffix(_: Path, case: Case, __: int) -> str:
        return case.case_id + ("" if case.primary.frames else f"_{case.primary.path.suffix[1:]}")

    def numbered(_: Path, case: Case, index: int) -> str:
        return f"{case.case_id}_{index + 1}"

    for longer in (with_folders, with_suffix, numbered, numbered):
        counts = Counter(case.case_id.casefold() for _, case in found)
        found = [
            (place, replace(case, case_id=longer(place, case, index)))
            if counts[case.case_id.casefold()] > 1
            else (place, case)
            for index, (place, case) in enumerate(found)
        ]
    return found


def with_patient(place: Path, case: Case, root: Path) -> Case:
    """The patient is the one in the headers, or the layout's, or the case's name less its visit."""
    if case.patient:
        return case
    patient, visit = names.patient_and_visit(case.case_id)
    if not patient:  # p1/baseline/flair.nii.gz
        patient = (place.parent if place.name == case.case_id else place).name
    is_subfolder = root in place.parent.parents and case.case_id.endswith(place.name)
    if is_subfolder and names.is_visit_folder(place.name):  # p1/pre/flair.nii.gz
        patient, visit = place.parent.name, place.name
    return replace(
        case, patient=(case.study and pseudonyms.patient_name(case.study)) or patient, visit=visit
    )


def with_namesakes(found: list[Placed], studies: list[Study], root: Path) -> list[Placed]:
    """Volumes that are named after a patient of the DICOM `studies` are kept as private."""
    by_word = defaultdict[str, list[Study]](list)
    for study in studies:
        for word in names.words_of(f"{study.patient_name} {study.patient_id}"):
            by_word[word].append(study)

    def whose(place: Path, case: Case) -> Study | None:
        text = f"{os.path.relpath(place, root)} {case.case_id}"
        words = set(names.words_of(text))
        alike = (each for word in sorted(words) for each in by_word.get(word, ()))
        if not (named := [each for each in alike if pseudonyms.gives_away(text, each)]):
            return None
        for study in named:
            marks = (names.words_of(study.patient_name)[:2], names.words_of(study.patient_id))
            if any(each and words.issuperset(each) for each in marks):
                return replace(study, uid=text, date=None)  # the visit may be another
        return named_like(text)

    return [
        (place, case if case.study or not by_word else replace(case, original=whose(place, case)))
        for place, case in found
    ]


def named_like(text: str) -> Study:
    """Stands in for headers that cannot be read, taking a name's words for a person's."""
    words, numbers = re.findall(r"[^\W\d_]+", text), re.findall(r"\d+", text)
    return Study("".join(numbers), "^".join(words), "", False, text, None)


def assigned(cases: list[Case]) -> list[Case]:
    """The cases under names that give no one away, with their visits dated and numbered."""
    cases, taken = [_private(case) for case in cases], Counter[str]()
    for at, case in enumerate(cases):
        taken[case.case_id] += 1
        if taken[case.case_id] > 1:  # one study, exported twice or listed in two rows
            cases[at] = replace(case, case_id=f"{case.case_id}_{taken[case.case_id]}")
    numbers = {
        case.case_id: f"visit-{number}"
        for visits in by_patient(cases)
        if days_between([each.date for each in visits])
        for number, case in enumerate(visits, 1)
    }
    return [replace(case, visit=case.visit or numbers.get(case.case_id, "")) for case in cases]


def _private(case: Case) -> Case:
    if (study := case.study) is None:
        return case
    name, patient, visit = (
        "" if pseudonyms.gives_away(text, study) else text
        for text in (case.case_id, case.patient, case.visit)
    )
    return replace(
        case,
        case_id=name or pseudonyms.visit_name(study),
        hidden_name=case.hidden_name if name else case.case_id,
        patient=patient or pseudonyms.patient_name(study),
        visit=visit,
    )
