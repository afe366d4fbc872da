"""What a person has decided about each case of a batch, and the masks that they stand by."""

import time
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self, get_args

from fuzzyseg.cohort.content import file_fingerprint, voxel_digest
from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.cohort.stored_case import Record, StoredCase
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.json_files import read_versioned, write_versioned
from fuzzyseg.io.label_files import NotLabels, is_unedited_result, read_labels
from fuzzyseg.pipeline.labels import LabelMap

VERSION = 2
Status = Literal["to do", "accepted", "corrected", "rejected"]
STATUSES: tuple[Status, ...] = get_args(Status)
ACCEPTED = "accepted"
"""The folder of corrections that holds a copy of each mask that was accepted as it was."""


@dataclass(frozen=True)
class Review:
    status: Status = "to do"
    note: str = ""
    # The folder of a mask among the corrections. Without a verdict for it, it is unfinished work.
    mask: str | None = None
    time: float = 0  # when it was last changed
    is_in_doubt: bool = False  # an earlier release could not tell if the scans are the same

    @property
    def is_final(self) -> bool:
        return self.status in ("accepted", "corrected")

    @property
    def flags(self) -> list[str]:
        if self.is_in_doubt and self.status != "to do":
            return ["It was reviewed on other files, which may have shown other scans; look again."]
        if self.status == "to do" and self.mask not in (None, ACCEPTED):
            return ["It has unfinished corrections, which count once they are accepted."]
        return []

    def decided(self, status: Status, mask: str | None = None) -> Self:
        return replace(self, status=status, mask=mask or self.mask, is_in_doubt=False)

    def edited(self, mask: str, is_finished: bool) -> Self:
        """An edit after a verdict counts at once. No edit lifts a rejection."""
        counts = self.is_final or (is_finished and self.status == "to do")
        return replace(self, status="corrected" if counts else self.status, mask=mask)


def read_review(case: StoredCase) -> Review:
    """A mask that was put among the corrections by hand makes its case corrected."""
    if not (path := case.records / "review.json").exists():
        saved = case.corrections()
        return Review("corrected", mask=saved[-1].parent.name) if saved else Review()
    try:
        review = Review(**read_versioned(path, "review", VERSION))
    except TypeError:
        raise InputError(f"The review of {case.name} is damaged.") from None
    if review.status not in STATUSES:
        raise InputError(f"The review of {case.name} has the unknown status '{review.status}'.")
    return review


def write_review(case: StoredCase, review: Review, is_new: bool = True) -> None:
    review = replace(review, time=time.time()) if is_new else review
    write_versioned(case.records / "review.json", "review", VERSION, vars(review))


def reviewed_mask(case: StoredCase) -> Path | None:
    """The mask that a person has accepted or corrected. A rejected case has none."""
    review = read_review(case)
    return case.correction(review.mask) if review.is_final else None


def read_mask(case: StoredCase, path: Path) -> LabelMap:
    """If an editor has dropped the note of its convention, it follows the case's other masks."""
    labels = read_labels(path)
    records = filter(None, map(case.record, case.folder.methods())) if labels.guessed else ()
    known = {record.convention for record in records}
    return labels.following(next((c for c in labels.candidates if c.name in known), None))


def keep_edited_masks(case: StoredCase, methods: Iterable[str]) -> None:
    """A method's mask that was edited in place becomes a correction."""
    for method in methods:
        record, path = case.record(method), case.mask(method)
        if record and path and "recipe" in record.plan and _is_edited(path, record):
            review = read_review(case)
            write_review(case, review.edited(case.keep_copy(path), is_finished=True))
            case.write(replace(record.outdated(), mask="", voxels=""))
            path.unlink()


def share_review(copies: list[StoredCase]) -> None:
    """Cases with the same scans all get the latest review of any of them."""
    reviews = [read_review(each) for each in copies]
    latest = max(reviews, key=lambda each: (each.time, each != Review()))
    mask = copies[reviews.index(latest)].correction(latest.mask)
    for case, own in zip(copies, reviews, strict=True):
        if not case.is_history and (own.time < latest.time or own == Review() != latest):
            kept = case.keep_copy(mask) if mask else None
            write_review(case, replace(latest, mask=kept), is_new=False)


def last_visited(folder: BatchFolder) -> str:
    """The key of the case that was last on show."""
    path = folder.records / "place.json"
    return str(read_versioned(path, "place", VERSION).get("case", "")) if path.exists() else ""


def remember_visit(case: StoredCase) -> None:
    write_versioned(case.folder.records / "place.json", "place", VERSION, {"case": case.key})


def _is_edited(path: Path, record: Record) -> bool:
    if file_fingerprint(path) == record.mask:
        return False
    try:
        if not record.voxels:  # it was written by a run that was killed, or by an earlier release
            return not is_unedited_result(path) and bool(read_labels(path))
        labels = read_labels(path)
        return voxel_digest(labels.labels, labels.grid) != record.voxels
    except InputError as error:  # a damaged file is no one's work, but a smoothed mask is
        return isinstance(error, NotLabels)
