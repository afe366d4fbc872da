"""The cases of a folder that have labels, which tuning and training learn from."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fuzzyseg.cohort.entries import Options
from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.cohort.measuring import CaseReader
from fuzzyseg.cohort.register import stored_as
from fuzzyseg.cohort.review import read_mask, reviewed_mask
from fuzzyseg.cohort.stored_case import StoredCase
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.names import TRUTH
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.pipeline.source import Source
from fuzzyseg.tuning.fitness import Loader


class Reviewed(NamedTuple):
    """A mask that a person has accepted or corrected in a batch."""

    case: StoredCase
    path: Path

    def read(self) -> LabelMap:
        return read_mask(self.case, self.path)


def labeled_cases(cases: Sequence[Case], options: Options) -> list[Loader]:
    loaders: list[Loader] = [partial(_load, case, options) for case in cases if case.truth]
    if not loaders:
        raise InputError("None of these cases has ground truth to learn from.")
    return loaders


def with_corrections(cases: Sequence[Case], batch: Path) -> list[Case]:
    """The mask that was corrected or accepted in a batch's folder becomes each case's truth."""
    masks = reviewed_masks(cases, batch)
    if not any(masks):
        raise InputError(f"{batch} holds no saved correction of any of these cases.")
    return [
        replace(
            case.stating({TRUTH: Source(mask.path)}), stated_convention=mask.read().convention()
        )
        if mask
        else case
        for case, mask in zip(cases, masks, strict=True)
    ]


def reviewed_masks(cases: Sequence[Case], batch: Path) -> list[Reviewed | None]:
    """For each case, the mask of the same scans that was accepted or corrected in a batch."""
    stored = stored_as(BatchFolder(batch.absolute()), cases)
    return [
        Reviewed(each, path) if each and (path := reviewed_mask(each)) else None for each in stored
    ]


def _load(case: Case, options: Options) -> tuple[Scan, LabelMap]:
    reader = CaseReader(case, options)
    truth, refused = reader.judged
    if truth is None:
        raise InputError(f"{case.case_id}: {' '.join(refused.values())}")
    return reader.scan, truth
