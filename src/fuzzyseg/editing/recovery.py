"""Copies of unsaved edits, private to the user, from which they come back after a crash."""

import io
import uuid
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock, Timeout

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box, paste
from fuzzyseg.core.label_names import convention_named
from fuzzyseg.editing.document import Snapshot
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.scan import Scan

VERSION = 1
_DAMAGE = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile, InputError)


def recovery_folder() -> Path:
    return platformdirs.user_state_path("fuzzyseg") / "recovery"


class RecoveryCopy:
    """One document's file. It is locked while its viewer lives, so no other viewer takes it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = FileLock(path.with_suffix(".lock"), thread_local=False)
        self._lock.acquire(timeout=0)

    @classmethod
    def new(cls, scan_checksum: int) -> "RecoveryCopy":
        """Named by the scan's content, so that it holds no name and finds no other patient."""
        folder = recovery_folder()
        folder.mkdir(0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        return cls(folder / f"{scan_checksum:08x}-{uuid.uuid4().hex}.npz")

    def write(self, snapshot: Snapshot, name: str) -> None:
        box, content = bounding_box(snapshot.labels), io.BytesIO()
        np.savez_compressed(
            content,
            version=VERSION,
            name=name,
            shape=snapshot.labels.shape,
            corner=[part.start for part in box],
            labels=snapshot.labels[box],
            conventions=np.array([each.code for each in snapshot.state.candidates], str),
        )
        write_atomically(self.path, content.getvalue())

    def read(self, scan: Scan) -> LabelMap:
        with np.load(self.path, allow_pickle=False) as stored:
            if stored["version"] > VERSION or tuple(stored["shape"]) != scan.grid.shape:
                raise InputError("The copy is from a newer fuzzyseg, or of another scan.")
            part, corner = stored["labels"], stored["corner"].tolist()
            box = tuple(slice(at, at + side) for at, side in zip(corner, part.shape, strict=True))
            candidates = tuple(convention_named(str(each)) for each in stored["conventions"])
            labels = paste(part, box, scan.grid.shape)
            return LabelMap(labels, scan.grid, str(stored["name"]), candidates)

    def release(self) -> None:
        """Leave the copy for a later viewer."""
        self._lock.release()

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self.release()
        self.path.with_suffix(".lock").unlink(missing_ok=True)


def abandoned(scan: Scan) -> Iterator[tuple[RecoveryCopy, LabelMap]]:
    """The copies for this scan that no running viewer holds. The caller now holds them."""
    for path in sorted(recovery_folder().glob(f"{scan.checksum:08x}-*.npz")):
        try:
            copy = RecoveryCopy(path)
        except Timeout:
            continue
        try:
            labels = copy.read(scan)
        except _DAMAGE:
            copy.release()
        else:
            yield copy, labels
