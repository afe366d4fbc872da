"""One case of a batch, from files to masks and records. This may run in another process."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fuzzyseg.cohort import shareable
from fuzzyseg.cohort.content import content_of, file_fingerprint, files_digest, voxel_digest
from fuzzyseg.cohort.entries import Entry, Options
from fuzzyseg.cohort.folder import CORRECTIONS
from fuzzyseg.cohort.measuring import CaseReader, Measured, scoring_fingerprint
from fuzzyseg.cohort.review import keep_edited_masks, read_mask, reviewed_mask
from fuzzyseg.cohort.stored_case import MASK_SUFFIXES, Record, StoredCase
from fuzzyseg.core.errors import InputError, explain
from fuzzyseg.core.kernels import threads
from fuzzyseg.core.progress import Cancelled, quietly
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.saving import write_labels
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.run import Pipeline

_EMPTY = "The result is empty."


@dataclass(frozen=True)
class Job:
    entries: list[Entry]
    plans: dict[str, dict[str, Any]]  # of those entries
    methods: list[str]  # all that the folder holds
    options: Options
    pictures: bool = True

    def narrowed(self, stored: StoredCase) -> "Job":
        """Drop the other cases' predictions, so that a task does not grow with the cohort."""
        key = stored.name.casefold()
        entries = [replace(each, files={key: each.files.get(key, [])}) for each in self.entries]
        return replace(self, entries=entries)


@dataclass
class CaseOutcome:
    case_id: str
    failures: list[str] = field(default_factory=list)  # in full, for the user's own screen
    computed: int = 0
    reused: int = 0


def process_case(case: Case, stored: StoredCase, job: Job) -> CaseOutcome:
    """Bring all of a case's records up to date. A failure is part of the outcome."""
    work, entries = _CaseWork(case, stored, job), {entry.name: entry for entry in job.entries}
    for name in job.methods:
        try:
            with threads(1), quietly():  # the cores are shared out by case
                if name in entries:
                    work.run(entries[name])
                elif name == CORRECTIONS:
                    work.measure_review()
                else:
                    work.check_earlier(name)
        except Cancelled:
            raise
        except Exception as error:
            work.fail(explain(error))
            record_failure(stored, name, shareable.cause(explain(error), case))
    return work.outcome


def record_failure(stored: StoredCase, method: str, cause: str) -> None:
    stored.write((stored.record(method) or Record(method)).outdated(cause))


class _CaseWork:
    def __init__(self, case: Case, stored: StoredCase, job: Job) -> None:
        self.case, self.stored, self.job = case, stored, job
        self.reader, self.outcome = CaseReader(case, job.options), CaseOutcome(stored.name)

    @cached_property
    def scans(self) -> dict[str, str]:
        if self.case.fault:
            raise InputError(self.case.fault)
        content = self.stored.content()
        if not content or content.files != files_digest(self.case):
            self.stored.confirm(content := content_of(self.case, self.reader.sequences))
        return content.voxels

    @cached_property
    def scoring(self) -> str:
        return scoring_fingerprint(self.case, self.job.options)

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(self.reader.scan)

    def fail(self, message: str) -> None:
        self.outcome.failures += [message] * (message not in self.outcome.failures)

    def run(self, entry: Entry) -> None:
        record, plan = self.stored.record(entry.name), self.job.plans[entry.name]
        path = entry.prediction(self.stored.name) if entry.predictions else self._path(entry.name)
        is_reused = False
        with suppress(InputError):  # it comes again below, once the stale mask has gone
            is_reused = bool(record and record.plan == plan and self._holds(record, path))
        if record and is_reused and self._is_measured(record):
            pass
        elif entry.recipe is None:
            labels = entry.read(path).following(self.job.options.prediction_convention)
            self._measure(Record(entry.name, plan), path, labels)
        elif record and is_reused:
            self._measure(record, path, read_mask(self.stored, path))
        else:
            self._segment(entry, path)
        self.outcome.reused += is_reused
        self.outcome.computed += not is_reused

    def check_earlier(self, method: str) -> None:
        """A method of an earlier run keeps its rows while its case is unchanged."""
        if (record := self.stored.record(method)) and record.rows:
            path = None if "predictions" in record.plan else self._path(method)
            if not self._holds(record, path) or (record.scoring != self.scoring and not path):
                self.stored.write(record.outdated())
            elif path and record.scoring != self.scoring:
                self._measure(record, path, read_mask(self.stored, path))

    def measure_review(self) -> None:
        """The mask that a person stands by has a record of its own, and never the method's."""
        path, record = reviewed_mask(self.stored), self.stored.record(CORRECTIONS)
        if path and not (record and self._holds(record, path) and self._is_measured(record)):
            self._measure(Record(CORRECTIONS), path, read_mask(self.stored, path))
        elif record and not path and (record.rows or record.failure):
            self.stored.write(record.outdated())

    def _segment(self, entry: Entry, path: Path) -> None:
        assert entry.recipe is not None
        plan = self.job.plans[entry.name]
        keep_edited_masks(self.stored, [entry.name])
        if (old := self.stored.record(entry.name)) and "recipe" in old.plan:
            # No stale result is left behind if this run fails.
            self.stored.write(replace(old.outdated(), mask="", voxels=""))
            path.unlink(missing_ok=True)
        record = Record(entry.name, plan, self.scans, [*self.pipeline.sequences(entry.recipe)])
        result = self.pipeline.run(entry.recipe)
        inputs = [*self.case.scan_files, *(self.case.truth.files if self.case.truth else [])]
        write_labels(path, result.labels, result.grid, result.convention, inputs=inputs)
        record = replace(record, flags=[*result.flags], notes=[*result.notes])
        record = replace(record, seconds=result.seconds, expected_dice=result.expected_dice)
        self._measure(record, path, LabelMap.of(result))

    def _measure(self, record: Record, path: Path, labels: LabelMap) -> None:
        scans, measured = self.scans, Measured(self.reader, labels)
        picture = self.stored.thumbnail(record.method)
        if self.job.pictures:
            write_atomically(picture, measured.thumbnail())
        else:
            picture.unlink(missing_ok=True)
        if fault := measured.truth_fault:
            self.fail(fault)
        is_empty = measured.is_empty and record.method != CORRECTIONS
        record = replace(
            record,
            scans=scans,
            mask=file_fingerprint(path),
            voxels=voxel_digest(labels.labels, labels.grid),
            convention=measured.convention.name,
            flags=list(dict.fromkeys([*[_EMPTY] * is_empty, *record.flags])),
            scoring=self.scoring,
            rows=measured.rows(),
            lesions=measured.lesions.rows(),
            scoring_notes=measured.notes,
            failure=fault and shareable.cause(fault, subject=shareable.TRUTH_TITLE),
        )
        self.stored.write(record)

    def _holds(self, record: Record, mask: Path | None) -> bool:
        """Whether the record is of these scans and of this mask."""
        if not record.rows or record.scans != self.scans:
            return False
        return mask is None or (mask.exists() and file_fingerprint(mask) == record.mask)

    def _is_measured(self, record: Record) -> bool:
        has_picture = not self.job.pictures or self.stored.thumbnail(record.method).exists()
        return record.scoring == self.scoring and has_picture and not record.failure

    def _path(self, method: str) -> Path:
        return self.stored.mask_path(method, MASK_SUFFIXES[self.case.is_picture])
