"""One case of a batch, from files to masks and records. This may run in another process."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fuzzyseg.cohort.entries import Entry, Options
from fuzzyseg.cohort.folder import (
    CORRECTED,
    CORRECTIONS,
    BatchFolder,
    Record,
    fingerprint,
    input_fingerprint,
    reading_of,
)
from fuzzyseg.cohort.measuring import CaseReader, Measured
from fuzzyseg.cohort.review import latest_correction
from fuzzyseg.core.errors import InputError, explain
from fuzzyseg.core.kernels import threads
from fuzzyseg.core.progress import Cancelled, quietly
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.images import files_of
from fuzzyseg.io.label_files import read_labels
from fuzzyseg.io.saving import write_labels
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.pipeline.source import Source

EMPTY = "The result is empty."


@dataclass(frozen=True)
class Job:
    folder: BatchFolder
    entries: list[Entry]
    options: Options
    pictures: bool = True

    def narrowed(self, case: Case) -> "Job":
        """Drop the other cases' predictions, so that a task does not grow with the cohort."""
        key = case.case_id.casefold()
        entries = [replace(each, files={key: each.files.get(key, [])}) for each in self.entries]
        return replace(self, entries=entries)


@dataclass
class CaseOutcome:
    case_id: str
    records: list[Record] = field(default_factory=list)  # those of the job's entries
    failures: list[str] = field(default_factory=list)
    computed: int = 0  # records that could not be reused


def process_case(case: Case, job: Job) -> CaseOutcome:
    """Brings all of a case's records up to date. A failure is part of the outcome."""
    outcome, work = CaseOutcome(case.case_id), _CaseWork(case, job)
    entries = {entry.name: entry for entry in job.entries}
    for name in job.folder.methods():
        try:
            with threads(1), quietly():  # the cores are shared out by case
                if name in entries:
                    record = work.reusable(entries[name])
                    outcome.records.append(record or work.compute(entries[name]))
                    outcome.computed += record is None
                elif name == CORRECTIONS:
                    work.measure_correction()
                else:
                    work.retire_if_outdated(name)
        except Cancelled:
            raise
        except Exception as error:
            cause = _without_paths(explain(error), case, job)
            outcome.failures += [cause] * (cause not in outcome.failures)
            record_failure(job.folder, name, case.case_id, cause)
    return outcome


def record_failure(folder: BatchFolder, method: str, case_id: str, cause: str) -> None:
    old = folder.read(method, case_id) or Record(case_id, method, "", {}, "", [], [])
    folder.write(replace(old, rows=[], lesions=[], flags=[], failure=cause))


class _CaseWork:
    def __init__(self, case: Case, job: Job) -> None:
        self.case, self.job, self.folder = case, job, job.folder
        self.reader = CaseReader(case, job.options)

    @cached_property
    def inputs(self) -> str:
        if self.case.question:
            raise InputError(self.case.question)
        return input_fingerprint(self.case)

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.reader.scan)

    def reusable(self, entry: Entry) -> Record | None:
        record = self.folder.read(entry.name, self.case.case_id)
        if not (record and record.rows and record.plan == self._plan(entry)):
            return None
        lacks_picture = not self.folder.thumbnail(entry.name, self.case.case_id).exists()
        if self.job.pictures and lacks_picture:
            return None
        return record if self._holds(record, self._mask_path(entry)) else None

    def retire_if_outdated(self, method: str) -> None:
        """Mark an earlier run's record as out of date if its case has changed."""
        if (record := self.folder.read(method, self.case.case_id)) and record.rows:
            mask = None if "predictions" in record.plan else self.folder.mask(method, self.case)
            if not self._holds(record, mask):
                self._keep_if_edited(record, mask)
                self.folder.write(replace(record, rows=[], lesions=[], flags=[]))

    def compute(self, entry: Entry) -> Record:
        path = self._mask_path(entry)
        if entry.recipe is None:
            labels = entry.read(path).following(self.job.options.prediction_convention)
            return self._record(entry.name, self._plan(entry), path, labels)
        # No stale result is left behind if this run fails.
        if (old := self.folder.read(entry.name, self.case.case_id)) and old.mask:
            self._keep_if_edited(old, path)
            path.unlink(missing_ok=True)
            self.folder.write(replace(old, mask="", rows=[], lesions=[], flags=[]))
        result = self.pipeline.run(entry.recipe)
        inputs = [*self.case.scan_files, *(self.case.truth.files if self.case.truth else [])]
        write_labels(path, result.labels, result.grid, result.convention, inputs=inputs)
        news = (result.seconds, result.flags, result.notes, result.expected_dice)
        return self._record(entry.name, self._plan(entry), path, LabelMap.of(result), *news)

    def measure_correction(self) -> None:
        """A person's correction has rows of its own, and never the method's."""
        path = latest_correction(self.folder, self.case.case_id)
        record = self.folder.read(CORRECTIONS, self.case.case_id)
        if path and not (record and record.rows and self._holds(record, path)):
            self._record(CORRECTIONS, {}, path, read_labels(path))
        elif record and not path:
            self.folder.write(replace(record, rows=[], lesions=[], flags=[], failure=None))

    def _record(
        self,
        name: str,
        plan: dict[str, Any],
        path: Path,
        labels: LabelMap,
        seconds: float | None = None,
        flags: Sequence[str] = (),
        notes: Sequence[str] = (),
        expected_dice: float | None = None,
    ) -> Record:
        case, measured = self.case, Measured(self.reader, labels)
        flags = [*[EMPTY] * (measured.is_empty and name != CORRECTIONS), *flags]
        whose = {"case": case.case_id, "method": CORRECTED if name == CORRECTIONS else name}
        extra = {"seconds": seconds, "flags": " ".join(flags)}
        extra |= {"notes": " ".join([*notes, *measured.notes])}
        extra |= {"patient": case.patient, "visit": case.visit, "expected_dice": expected_dice}
        rows = [whose | {"region": each} | row | extra for each, row in measured.rows().items()]
        picture = self.folder.thumbnail(name, case.case_id)
        if self.job.pictures:
            write_atomically(picture, measured.thumbnail())
        else:
            picture.unlink(missing_ok=True)
        lesions = [whose | row for row in measured.lesions.rows()]
        mask, reading = _mask_fingerprint(path), reading_of(case)
        record = Record(case.case_id, name, self.inputs, plan, mask, rows, flags, reading, lesions)
        self.folder.write(record)
        return record

    def _holds(self, record: Record, mask: Path | None) -> bool:
        return (
            record.inputs == self.inputs
            and record.reading in (None, reading_of(self.case))
            and (mask is None or (mask.exists() and _mask_fingerprint(mask) == record.mask))
        )

    def _keep_if_edited(self, record: Record, mask: Path | None) -> None:
        if mask and mask.exists() and _mask_fingerprint(mask) != record.mask:
            kept = self.folder.new_correction(record.method, self.case)
            kept.parent.mkdir(parents=True, exist_ok=True)
            mask.replace(kept)

    def _plan(self, entry: Entry) -> dict[str, Any]:
        return entry.plan(self.job.options, self.folder.root)

    def _mask_path(self, entry: Entry) -> Path:
        if entry.predictions:
            return entry.prediction(self.case.case_id)
        return self.folder.mask(entry.name, self.case)


def _mask_fingerprint(path: Path) -> str:
    return fingerprint(files_of(Source(path)))


def _without_paths(message: str, case: Case, job: Job) -> str:
    """Folders can be named after patients, and a failure ends up in the report."""
    folders = {job.folder.root, *(each.source.path.parent for each in case.candidates)}
    folders |= {parent for folder in folders for parent in folder.parents[:-1]}
    for folder in sorted(map(str, folders), key=len, reverse=True):
        message = message.replace(folder + os.sep, "") if len(folder) > 1 else message
    return message
