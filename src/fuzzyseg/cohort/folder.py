"""A batch's output folder, and the records that let a run resume."""

import hashlib
import itertools
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from filelock import FileLock

from fuzzyseg.core.errors import InputError
from fuzzyseg.io import datasets
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.discovery.listing import BATCH_RECORDS
from fuzzyseg.io.images import files_of
from fuzzyseg.io.json_files import read_versioned, write_versioned
from fuzzyseg.io.recipes import stored_recipe
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.source import Source

VERSION = 2
CORRECTIONS = "corrections"
CORRECTED = "corrected"
"""The method of the rows that describe a person's corrections."""
_MASK_SUFFIXES = (".nii.gz", ".png")


@dataclass(frozen=True)
class Record:
    """One method's outcome on one case. It is reused only while all its fingerprints hold.

    One with no `rows` is out of date or has a `failure`.
    """

    case_id: str
    method: str
    inputs: str  # fingerprint of the scan and the truth
    plan: dict[str, Any]  # the recipe or source of predictions, the options and the version
    mask: str  # fingerprint of the mask
    rows: list[dict[str, Any]]
    flags: list[str]
    reading: str | None = None  # what each file was taken for; version 1 did not record it
    lesions: list[dict[str, Any]] = field(default_factory=list)
    failure: str | None = None


@dataclass(frozen=True)
class BatchFolder:
    root: Path

    @property
    def scores(self) -> Path:
        return self.root / "scores.csv"

    @property
    def lesions(self) -> Path:
        return self.root / "lesions.csv"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def records(self) -> Path:
        return self.root / BATCH_RECORDS

    def lock(self) -> FileLock:
        """Held while a file that all runs share is rewritten."""
        self.records.mkdir(parents=True, exist_ok=True)
        return FileLock(self.records / "lock")

    def mask(self, method: str, case: Case) -> Path:
        return self.root / method / (case.case_id + _MASK_SUFFIXES[case.is_picture])

    def masks(self, method: str, case_id: str) -> list[Path]:
        """The mask, if it is there, for when the case's own files are not at hand."""
        paths = (self.root / method / (case_id + suffix) for suffix in _MASK_SUFFIXES)
        return [path for path in paths if path.is_file()]

    def thumbnail(self, method: str, case_id: str) -> Path:
        return self.records / method / f"{case_id}.jpg"

    def new_correction(self, name: str, case: Case) -> Path:
        """A place for a mask that the user has edited, where no file is yet."""
        names = (name + f"-{number}" * (number > 1) for number in itertools.count(1))
        paths = (self.mask(f"{CORRECTIONS}/{each}", case) for each in names)
        return next(path for path in paths if not path.exists())

    def corrections(self, case_id: str) -> list[Path]:
        """The latest last."""
        folders = (f"{CORRECTIONS}/{each.name}" for each in (self.root / CORRECTIONS).glob("*"))
        paths = (path for folder in folders for path in self.masks(folder, case_id))
        return sorted(paths, key=lambda path: (path.stat().st_mtime_ns, path))

    def index(self) -> dict[str, Any]:
        """The methods that were run here, and whether the report may show patients."""
        path = self.records / "plans.json"
        return read_versioned(path, "batch", VERSION) if path.exists() else {"plans": {}}

    def begin(self, plans: dict[str, dict[str, Any]], pictures: bool | None = None) -> None:
        """Note this run's plans beside those of earlier runs."""
        path = self.records / "plans.json"
        outputs = (self.scores, self.report, self.lesions)
        if any(each.exists() for each in outputs) and not path.exists():
            raise InputError(
                f"{self.root} holds a scores.csv, lesions.csv or report.html that no batch wrote; "
                "choose another folder."
            )
        with self.lock():
            index = self.index()
            index["plans"] |= plans
            index |= {} if pictures is None else {"pictures": pictures}
            write_versioned(path, "batch", VERSION, index)

    def methods(self) -> list[str]:
        return [*self.index()["plans"], CORRECTIONS]

    def read(self, method: str, case_id: str) -> Record | None:
        try:
            return Record(**read_versioned(self._record(method, case_id), "record", VERSION))
        except (InputError, TypeError):  # absent or damaged, so the case is simply run again
            return None

    def read_all(self) -> list[Record]:
        """Read the records of every run and cohort, ordered by case."""
        methods = self.methods()
        ids = {path.stem for name in methods for path in (self.records / name).glob("*.json")}
        found = (self.read(method, case_id) for case_id in sorted(ids) for method in methods)
        return [record for record in found if record]

    def recipe(self, record: Record) -> Recipe:
        """Every recipe in a record lists all its settings, so one that names no model had none."""
        return stored_recipe(record.plan["recipe"], self.root, before_models=True)

    def write(self, record: Record) -> None:
        path = self._record(record.method, record.case_id)
        write_versioned(path, "record", VERSION, asdict(record))

    def _record(self, method: str, case_id: str) -> Path:
        return self.records / method / f"{case_id}.json"


def fingerprint(paths: Iterable[Path], context: str = "") -> str:
    """Hash the files' content, since a copy can keep both size and date."""
    digest = hashlib.sha256(context.encode(errors="replace"))
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


def input_fingerprint(case: Case, with_truth: bool = True) -> str:
    """Hash a case's files and their names, which decide sequences and conventions."""
    whole = {each if each.frames else Source(each.path) for each in case.possible_images}
    sources = sorted(whole, key=lambda each: (each.path, each.part))
    sources += [case.truth] if case.truth and with_truth else []
    files = [path for source in sources for path in files_of(source)]
    description = datasets.description_file(case.primary.path)
    context = repr(([source.path.name for source in sources], case.question))
    return fingerprint([*files, *filter(None, [description])], context)


def reading_of(case: Case) -> str:
    """Hash what each file is taken for, which a table of cases can change."""
    facts = [
        (each.content, each.source.name, each.drawn_on) for each in case.candidates if each.content
    ]
    conventions = [each and each.name for each in (case.convention, case.stated_convention)]
    return fingerprint([], repr((sorted(facts, key=repr), conventions, case.patient, case.visit)))
