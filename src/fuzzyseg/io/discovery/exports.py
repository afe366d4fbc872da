"""A DICOM export: one case for each study."""

from collections import defaultdict
from collections.abc import Iterable
from os.path import commonpath
from pathlib import Path

from fuzzyseg.io.candidates import Candidate, Case
from fuzzyseg.io.dicom.sequences import recognized
from fuzzyseg.io.dicom.series import Series, list_series
from fuzzyseg.io.names import TRUTH
from fuzzyseg.pipeline.source import Source


def studies(files: Iterable[Path], root: Path) -> tuple[list[tuple[Path, Case]], dict[Path, str]]:
    """Each case with its folder, and the files that were left out.

    A case is named after its folder, and its patient by a number, so that nothing from the headers
    that identifies a person reaches a table.
    """
    found, left_out = list_series(files)
    by_study: dict[tuple[str, ...], list[Series]] = defaultdict(list)
    for series in found:
        by_study[series.study].append(series)
    cases, patients = [], dict[tuple[str, str], int]()
    read = [(study, recognized(study)) for study in by_study.values()]
    with_a_scan = {study[0].patient for study, candidates in read if _has_scan(candidates)}
    for study, candidates in read:
        if not _has_scan(candidates) and study[0].patient in with_a_scan:
            left_out |= {each.source.path / each.source.name: each.why for each in candidates}
            continue
        folder = Path(commonpath([each.frames[0].path.parent for each in study]))
        number = patients.setdefault(study[0].patient, len(patients) + 1)
        name = (folder if len(by_study) > 1 else root).name
        cases.append((folder, Case(name, tuple(candidates), f"patient-{number}", layout="DICOM")))
    return cases + _unreadable(left_out, [folder for folder, _ in cases]), left_out


def _has_scan(candidates: list[Candidate]) -> bool:
    return any(each.content not in (None, TRUTH) for each in candidates)


def _unreadable(left_out: dict[Path, str], folders: list[Path]) -> list[tuple[Path, Case]]:
    """A failed case for each folder of damaged files that lies in no other case's folder."""
    first = {
        path.parent: (path, why) for path, why in reversed(left_out.items()) if "damaged" in why
    }
    return [
        (
            folder,
            Case(folder.name, (Candidate(Source(path), None, why),), layout="DICOM", fault=why),
        )
        for folder, (path, why) in sorted(first.items())
        if not any(folder.is_relative_to(each) or each.is_relative_to(folder) for each in folders)
    ]
