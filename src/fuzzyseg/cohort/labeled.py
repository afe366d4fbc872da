"""The cases of a folder that have labels, which tuning and training learn from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from fuzzyseg.cohort.entries import Options
from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.cases import read_scan, read_truth
from fuzzyseg.io.discovery import CaseFiles
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.tuning.fitness import Loader


def labeled_cases(cases: Sequence[CaseFiles], options: Options) -> list[Loader]:
    loaders: list[Loader] = [partial(_load, case, options) for case in cases if case.truths]
    if not loaders:
        raise InputError("None of these cases has ground truth to learn from.")
    return loaders


def with_corrections(cases: Sequence[CaseFiles], batch: Path) -> list[CaseFiles]:
    """Each case's latest correction in a batch's folder takes the place of its ground truth."""
    saved = [BatchFolder(batch).corrections(case) for case in cases]
    if not any(saved):
        raise InputError(f"{batch} holds no saved correction of any of these cases.")
    return [
        replace(case, truths=(max(own, key=lambda path: path.stat().st_mtime),)) if own else case
        for case, own in zip(cases, saved, strict=True)
    ]


def _load(case: CaseFiles, options: Options) -> tuple[Scan, LabelMap]:
    scan = read_scan(case, resample=options.resample)
    truth = read_truth(case, scan)
    if truth is None:
        raise InputError(
            f"{case.truths[0]} is a brain mask or an unedited result, not a tumour's ground truth."
        )
    return scan, truth.following(options.truth_convention)
