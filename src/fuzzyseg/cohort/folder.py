"""A batch's output folder, and the files in it that all its cases share."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from fuzzyseg.core.errors import InputError
from fuzzyseg.io.discovery.listing import BATCH_RECORDS
from fuzzyseg.io.json_files import read_versioned, write_versioned

VERSION = 3
CORRECTIONS = "corrections"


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
    def history(self) -> Path:
        return self.root / "history.csv"

    @property
    def report(self) -> Path:
        return self.root / "report.html"

    @property
    def records(self) -> Path:
        """Private: what lies here can name paths, and so people."""
        return self.root / BATCH_RECORDS

    @property
    def key(self) -> Path:
        """Says which scan each pseudonym stands for."""
        return self.records / "key.csv"

    def lock(self) -> FileLock:
        """Held while a file that all runs share is rewritten. One thread may take it twice."""
        self.records.mkdir(parents=True, exist_ok=True)
        return FileLock(self.records / "lock", is_singleton=True)

    def index(self) -> dict[str, Any]:
        """The methods that were run here, and whether the report may show patients."""
        path = self.records / "plans.json"
        return read_versioned(path, "batch", VERSION) if path.exists() else {"plans": {}}

    def begin(self, plans: dict[str, dict[str, Any]], pictures: bool | None = None) -> None:
        """Note this run's plans beside those of earlier runs."""
        path = self.records / "plans.json"
        outputs = (self.scores, self.report, self.lesions, self.history)
        if not path.exists() and (other := next((e for e in outputs if e.exists()), None)):
            raise InputError(
                f"{self.root} holds a {other.name} that no batch wrote; choose another folder."
            )
        with self.lock():
            index = self.index()
            index["plans"] |= plans
            index |= {} if pictures is None else {"pictures": pictures}
            write_versioned(path, "batch", VERSION, index)

    def recipes(self) -> list[str]:
        """The methods whose masks lie here, as another tool's predictions do not."""
        return [name for name, plan in self.index()["plans"].items() if "recipe" in plan]

    def methods(self) -> list[str]:
        """Those that were run here, and last the one that stands for a person's work."""
        return [*self.index()["plans"], CORRECTIONS]
