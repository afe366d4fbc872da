"""One case of a batch, from files to masks and rows. This runs on a Dask worker."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from fuzzyseg.cohort.entries import Entry, Options
from fuzzyseg.cohort.folder import BatchFolder, Record, fingerprint
from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.errors import explain
from fuzzyseg.core.evaluation.scores import size_unit
from fuzzyseg.core.kernels import threads
from fuzzyseg.io import datasets, nifti
from fuzzyseg.io.cases import read_scan, read_truth
from fuzzyseg.io.discovery import CaseFiles
from fuzzyseg.io.label_files import write_labels
from fuzzyseg.pipeline.labels import LabelMap, check_same_grid, compare
from fuzzyseg.pipeline.measure import statistics_on
from fuzzyseg.pipeline.run import Pipeline


@dataclass(frozen=True)
class Job:
    folder: BatchFolder
    entries: list[Entry]
    options: Options
    plans: dict[str, dict[str, Any]]  # of these entries, and of earlier runs into the same folder

    def narrowed(self, case: CaseFiles) -> "Job":
        """Without the other cases' predictions, so a task's size does not grow with the cohort."""
        key = case.case_id.casefold()
        entries = [replace(each, files={key: each.files.get(key, [])}) for each in self.entries]
        return replace(self, entries=entries)


@dataclass
class CaseOutcome:
    case_id: str
    records: list[Record] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
    computed: int = 0  # records that could not be reused


def process_case(case: CaseFiles, job: Job) -> CaseOutcome:
    """Never raises: a failure is part of the outcome."""
    outcome, work = CaseOutcome(case.case_id), _CaseWork(case, job)
    entries = {entry.name: entry for entry in job.entries}
    for name in job.plans:
        try:
            with threads(1):  # the cores are shared out by case
                record = work.reusable(name, entries.get(name))
                if record is None and name in entries:
                    record = work.compute(entries[name])
                    outcome.computed += 1
            outcome.records += [record] if record else []
        except Exception as error:
            outcome.failures += [explain(error)] * (explain(error) not in outcome.failures)
    return outcome


def input_fingerprint(case: CaseFiles) -> str:
    paths = [*case.paths, *case.truths]
    description = datasets.description_file(paths[0])
    files = [part for path in paths for part in nifti.files_of(path)]
    # Names count too, since they decide sequences and conventions.
    context = repr(([path.name for path in paths], case.problem))
    return fingerprint([*files, *([description] if description else [])], context)


class _CaseWork:
    """Reads each file at most once, and only if some entry must be computed."""

    def __init__(self, case: CaseFiles, job: Job) -> None:
        self.case, self.job, self.folder = case, job, job.folder

    @cached_property
    def inputs(self) -> str:
        return input_fingerprint(self.case)

    @cached_property
    def pipeline(self) -> Pipeline:
        return Pipeline(read_scan(self.case, resample=self.job.options.resample))

    @cached_property
    def truth(self) -> LabelMap | None:
        truth = read_truth(self.case, self.pipeline.scan)
        return truth and truth.following(self.job.options.truth_convention)

    @cached_property
    def statistics(self) -> Callable[[Mask], dict[str, float | None]]:
        return statistics_on(self.pipeline.scan)

    def reusable(self, name: str, entry: Entry | None) -> Record | None:
        record = self.folder.read(name, self.case.case_id)
        if record is None or (record.inputs, record.plan) != (self.inputs, self.job.plans[name]):
            return None
        if entry is None and "predictions" in record.plan:
            return record  # scored by an earlier command, which alone knew where the file is
        mask = self._mask_path(entry or Entry(name))
        return (
            record if mask.exists() and fingerprint(nifti.files_of(mask)) == record.mask else None
        )

    def compute(self, entry: Entry) -> Record:
        path, flags, seconds = self._mask_path(entry), [], None
        self._clear(entry, path)
        if entry.recipe:
            result = self.pipeline.run(entry.recipe)
            inputs = [*self.case.paths, *self.case.truths]
            write_labels(path, result.labels, result.grid, result.convention, inputs=inputs)
            labels, flags, seconds = LabelMap.of(result), list(result.flags), result.seconds
        else:
            labels = entry.read(path).following(self.job.options.prediction_convention)
        extra = {"seconds": seconds, "flags": " ".join(flags)}
        rows = [
            {"case": self.case.case_id, "method": entry.name, "region": region, **row, **extra}
            for region, row in self._measure(labels).items()
        ]
        plan, mask = self.job.plans[entry.name], fingerprint(nifti.files_of(path))
        record = Record(self.case.case_id, entry.name, self.inputs, plan, mask, rows, flags)
        self.folder.write(record)
        return record

    def _mask_path(self, entry: Entry) -> Path:
        if entry.predictions:
            return entry.prediction(self.case.case_id)
        return self.folder.mask(entry.name, self.case)

    def _clear(self, entry: Entry, path: Path) -> None:
        """Leave no stale result behind if this run fails, but keep a mask that the user edited."""
        old = self.folder.read(entry.name, self.case.case_id)
        if old and entry.recipe and path.exists():
            if fingerprint([path]) == old.mask:
                path.unlink()
            else:
                kept = self.folder.new_correction(entry.name, self.case)
                kept.parent.mkdir(parents=True, exist_ok=True)
                path.replace(kept)
        self.folder.forget(entry.name, self.case.case_id)

    def _measure(self, labels: LabelMap) -> dict[str, dict[str, float | None]]:
        scan = self.pipeline.scan
        check_same_grid(labels.name, labels.grid, self.case.paths[0].name, scan.grid)
        scores = compare(labels, self.truth) if self.truth else {}
        convention = labels.convention()
        unit, voxel = size_unit(scan.grid.spacing, labels.labels.ndim)
        rows = {}
        for region in convention.regions:
            mask = convention.mask(labels.labels, region)
            size = {f"prediction_{unit}": int(mask.sum()) * voxel}
            rows[region] = {**scores.get(region, size), **self.statistics(mask)}
        return rows
