"""The folder that an export is written to. One that was cut short is finished by the next."""

import hashlib
import threading
from collections.abc import Iterable
from pathlib import Path

from fuzzyseg.core.errors import InputError
from fuzzyseg.io.atomic import PARTIAL_PATTERN, write_atomically
from fuzzyseg.io.formats import is_stray

TABLE = "volumes.csv"  # written last


class Target:
    """Replaces only a file that an unfinished export wrote, and that is as it was written."""

    def __init__(self, root: Path) -> None:
        self._root, self._journal, self._lock = root, root / ".unfinished-export", threading.Lock()
        if root.is_file() or ((root / TABLE).exists() and not self._journal.exists()):
            raise self._not_empty()

    def begin(self, names: Iterable[str]) -> None:
        """`names` are those of all the files that may follow."""
        ours = self._journal.read_text("ascii").split() if self._journal.exists() else []
        found = [p for p in self._root.rglob("*") if p.is_file() and not is_stray(p)]
        leftovers = (
            {path for path in found if _digest(path.read_bytes()) in ours} if ours else set()
        )
        if set(found) - leftovers - {self._root / name for name in names}:
            raise self._not_empty()
        for path in (*leftovers, *self._root.rglob(PARTIAL_PATTERN)):
            path.unlink()
        self._root.mkdir(parents=True, exist_ok=True)

    def write(self, name: str, content: bytes) -> str:
        path = self._root / name
        if path.exists() and path.read_bytes() != content:
            raise self._not_empty()
        with self._lock, self._journal.open("a", encoding="ascii") as journal:
            journal.write(f"\n{_digest(content)}")
        write_atomically(path, content)
        return name

    def finish(self) -> None:
        self._journal.unlink()

    def _not_empty(self) -> InputError:
        return InputError(
            f"{self._root} is not empty; choose a new folder, so that nothing is replaced."
        )


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
