"""The folder that a follow-up is written to."""

import re
import threading
from pathlib import Path

from fuzzyseg.cohort.content import fingerprint, voxel_digest
from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.label_names import convention_named
from fuzzyseg.followup.course import Course, Row
from fuzzyseg.followup.visit import CORRECTED
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.io.json_files import read_versioned, write_versioned
from fuzzyseg.io.label_files import read_labels
from fuzzyseg.io.saving import write_labels
from fuzzyseg.io.tables import write_csv, write_csv_or_spare
from fuzzyseg.pipeline.labels import LabelMap, values_in
from fuzzyseg.pipeline.scan import Scan

VERSION = 1


class FollowUpFolder:
    """Remembers each mask that it wrote, and of which scan, so that an edit is known for one."""

    def __init__(self, root: Path) -> None:
        self.root, self._lock = root, threading.Lock()
        self.visits, self.lesions = root / "visits.csv", root / "lesions.csv"
        self._private = BatchFolder(root)  # which keeps the search for cases out, too
        self._index = self._private.records / "follow-up.json"
        self._masks: dict[str, dict[str, str]] = {}
        if self._index.exists():
            self._masks = read_versioned(self._index, "follow-up", VERSION)["masks"]
        elif root.is_file() or any(root.glob("[!.]*")):
            raise InputError(f"{root} holds other files; choose a new folder for the follow-up.")

    def page(self, patient: str) -> Path:
        return self.root / _file_name(patient) / "report.html"

    def edited_labels(self, patient: str, scan: Scan) -> LabelMap | None:
        """The mask that was written for this scan, if someone has changed it since."""
        own, digest = self._mask(patient, scan), _digest(scan)
        for name, written in sorted(self._masks.items(), key=lambda e: self.root / e[0] != own):
            path = self.root / name
            if path.is_file() and (written["scan"] == digest or path == own):
                labels = read_labels(path)
                if voxel_digest(labels.labels, labels.grid) == written["labels"]:
                    continue
                if written["scan"] != digest:
                    raise InputError(
                        f"{path.name} was edited on another scan, so it was not replaced."
                    )
                return _read_as(labels, convention_named(written["convention"]))
        return None

    def write_course(self, course: Course, pictures: bool) -> None:
        from fuzzyseg.followup.page import page  # matplotlib is slow to import

        changes = course.change_maps
        for at, visit in enumerate(course.visits):
            labels, path = visit.labels, self._mask(course.patient, visit.scan)
            if labels.path != path:
                is_only_copy = visit.source == CORRECTED and not labels.path
                was_ours = self._note(path, visit.scan, labels, is_only_copy)
                write_labels(
                    path,
                    labels.labels,
                    labels.grid,
                    labels.convention(),
                    force=was_ours,
                    by_hand=is_only_copy or bool(labels.path),
                )
            if at:
                write_labels(
                    path.with_name(f"{_file_name(visit.name)}_change.nii.gz"),
                    changes[at],
                    labels.grid,
                    None,
                )
        write_atomically(
            self.page(course.patient), page(course, changes, pictures).encode(errors="replace")
        )

    def write_tables(self, visits: list[Row], lesions: list[Row], key: list[Row]) -> None:
        with self._lock:
            self._save_index()
        write_csv_or_spare(self.visits, visits, ("patient", "visit"))
        write_csv_or_spare(self.lesions, lesions, ("patient", "visit", "lesion", "state"))
        if key:
            write_csv(self._private.key, key, encoding="utf-8-sig")

    def _note(self, path: Path, scan: Scan, labels: LabelMap, is_edit: bool) -> bool:
        """Record a mask that is about to be written. Gives whether its place is ours to reuse."""
        name = path.relative_to(self.root).as_posix()
        with self._lock:
            if was_ours := name in self._masks:
                path.unlink(missing_ok=True)  # after a kill, it would be taken for an edit
            if not path.exists():
                voxels = "" if is_edit else voxel_digest(labels.labels, labels.grid)
                self._masks[name] = {
                    "scan": _digest(scan),
                    "labels": voxels,
                    "convention": labels.convention().code,
                }
                self._save_index()
        return was_ours

    def _save_index(self) -> None:
        write_versioned(self._index, "follow-up", VERSION, {"masks": self._masks})

    def _mask(self, patient: str, scan: Scan) -> Path:
        return self.page(patient).with_name(f"{_file_name(scan.case_id)}.nii.gz")


def _read_as(labels: LabelMap, written: Convention) -> LabelMap:
    """Another program may have dropped the file's convention, and added a tissue."""
    if not labels.guessed:
        return labels
    wider = (c for c in labels.candidates if c.tissues.items() >= written.tissues.items())
    fits = written.allows(values_in(labels.labels))
    return labels.following(written if fits else next(wider, None))


def _digest(scan: Scan) -> str:
    return voxel_digest(scan.sequences[scan.primary], scan.grid)


def _file_name(name: str) -> str:
    """A table can call a patient anything."""
    plain = re.sub(r'[<>:"/\\|?*\x00-\x1f]|^[. ]|[. ]$', "_", name)[:100]
    return plain if plain == name else f"{plain}_{fingerprint([], name)[:6]}"
