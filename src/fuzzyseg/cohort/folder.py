"""A batch's output folder, and the records that let a run resume."""

import hashlib
import itertools
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from fuzzyseg.core.errors import InputError
from fuzzyseg.io.atomic import PARTIAL_PATTERN
from fuzzyseg.io.discovery import CaseFiles
from fuzzyseg.io.folders import BATCH_RECORDS
from fuzzyseg.io.json_files import read_versioned, write_versioned
from fuzzyseg.io.recipes import stored_recipe
from fuzzyseg.pipeline.recipe import Recipe

VERSION = 1
CORRECTIONS = "corrections"


@dataclass(frozen=True)
class Record:
    """One method's outcome on one case. It is reused only while all three fingerprints hold."""

    case_id: str
    method: str
    inputs: str  # fingerprint of the scan and the truth
    plan: dict[str, Any]  # the recipe or source of predictions, the options and the version
    mask: str  # fingerprint of the mask
    rows: list[dict[str, Any]]
    flags: list[str]


@dataclass(frozen=True)
class BatchFolder:
    root: Path

    @property
    def scores(self) -> Path:
        return self.root / "scores.csv"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    def mask(self, method: str, case: CaseFiles) -> Path:
        return self.root / method / (case.case_id + (".png" if case.is_picture else ".nii.gz"))

    def new_correction(self, name: str, case: CaseFiles) -> Path:
        """A place for a mask that the user has edited, where no file is yet."""
        paths = (self._correction(name + f"-{n}" * (n > 1), case) for n in itertools.count(1))
        return next(path for path in paths if not path.exists())

    def corrections(self, case: CaseFiles) -> list[Path]:
        paths = (self._correction(each.name, case) for each in (self.root / CORRECTIONS).glob("*"))
        return sorted(path for path in paths if path.is_file())

    def begin(self, plans: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
        """Note this run's plans, and return those of earlier runs' other methods."""
        index = self.root / BATCH_RECORDS / "plans.json"
        if not index.exists() and (self.scores.exists() or self.report.exists()):
            raise InputError(
                f"{self.root} holds a scores.csv or report.html that no batch wrote; "
                "choose another folder."
            )
        earlier = read_versioned(index, "batch", VERSION)["plans"] if index.exists() else {}
        write_versioned(index, "batch", VERSION, {"plans": earlier | plans})
        for folder in (self.root, *(self.root / name for name in plans), *index.parent.iterdir()):
            for leftover in folder.glob(PARTIAL_PATTERN):
                leftover.unlink(missing_ok=True)
        return {name: plan for name, plan in earlier.items() if name not in plans}

    def read(self, method: str, case_id: str) -> Record | None:
        try:
            return Record(**read_versioned(self._record(method, case_id), "record", VERSION))
        except (InputError, TypeError):  # absent or damaged, so the case is simply run again
            return None

    def recipe(self, record: Record) -> Recipe:
        """Every recipe in a record lists all its settings, so one that names no model had none."""
        return stored_recipe(record.plan["recipe"], self.root, before_models=True)

    def write(self, record: Record) -> None:
        path = self._record(record.method, record.case_id)
        write_versioned(path, "record", VERSION, asdict(record))

    def forget(self, method: str, case_id: str) -> None:
        self._record(method, case_id).unlink(missing_ok=True)

    def _correction(self, name: str, case: CaseFiles) -> Path:
        return self.root / CORRECTIONS / name / self.mask(name, case).name

    def _record(self, method: str, case_id: str) -> Path:
        return self.root / BATCH_RECORDS / method / f"{case_id}.json"


def fingerprint(paths: Iterable[Path], context: str = "") -> str:
    """Of the files' content, since a copy can keep both size and date."""
    digest = hashlib.sha256(context.encode(errors="replace"))
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()
