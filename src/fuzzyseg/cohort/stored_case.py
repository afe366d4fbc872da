"""One case's share of a batch's folder: its masks, corrections and records."""

import itertools
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from fuzzyseg.cohort.content import Content
from fuzzyseg.cohort.folder import CORRECTIONS, VERSION, BatchFolder
from fuzzyseg.cohort.whereabouts import Whereabouts
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.io.json_files import read_versioned, write_versioned
from fuzzyseg.io.recipes import stored_recipe
from fuzzyseg.pipeline.recipe import Recipe

MASK_SUFFIXES = (".nii.gz", ".png")
CASES = ".cases"


@dataclass(frozen=True)
class Record:
    """One method's outcome on one case. It names no case, so it holds under any name.

    One with no `rows` is out of date, or has failed. One with rows and a `failure` is unscored.
    """

    method: str
    plan: dict[str, Any] = field(default_factory=dict)  # the recipe, options and version
    scans: dict[str, str] = field(default_factory=dict)  # digests of what it was made from
    sequences: list[str] = field(default_factory=list)  # those that the method used
    mask: str = ""  # fingerprint of the mask's file
    voxels: str = ""  # digest of its labels
    convention: str = ""
    seconds: float | None = None
    expected_dice: float | None = None
    flags: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    scoring: str = ""  # fingerprint of the truth that the rest was measured against
    rows: list[dict[str, Any]] = field(default_factory=list)
    lesions: list[dict[str, Any]] = field(default_factory=list)
    scoring_notes: list[str] = field(default_factory=list)
    failure: str | None = None  # in words that are fit to share

    def recipe(self, folder: BatchFolder) -> Recipe | None:
        """A record lists all of a recipe's settings, so one that names no model had none."""
        document = self.plan.get("recipe")
        return document and stored_recipe(document, folder.root, before_models=True)

    def outdated(self, failure: str | None = None) -> Self:
        return replace(self, scans={}, rows=[], lesions=[], flags=[], failure=failure)


@dataclass(frozen=True)
class StoredCase:
    """The `key` never changes. The name follows the scans', and the masks that users see follow it.

    A case whose scans were replaced is history: its masks lie on its shelf, under no name.
    """

    folder: BatchFolder
    key: str
    name: str
    own_name: str  # as it was found; a pseudonym or a longer name may stand in for it
    patient: str = ""
    visit: str = ""
    date: datetime | None = None
    whereabouts: Whereabouts | None = None  # unknown until this release has seen the scans
    is_history: bool = False

    @cached_property
    def records(self) -> Path:
        return self.folder.records / CASES / self.key

    @property
    def shelf(self) -> Path:
        return self.records / "shelf"

    @property
    def has_gone(self) -> bool:
        return bool(self.whereabouts and not self.whereabouts.existing(self.folder.root))

    def content(self) -> Content | None:
        """None until its scans have been read."""
        path = self.records / "content.json"
        return Content(**read_versioned(path, "content", VERSION)) if path.exists() else None

    def confirm(self, content: Content) -> None:
        """Tie the case to these scans, before any work on them is stored."""
        if (known := self.content()) and known.identity != content.identity:
            raise InputError(f"The scans of {self.name} have changed meanwhile; start again.")
        if known != content:
            write_versioned(self.records / "content.json", "content", VERSION, content._asdict())

    def record(self, method: str) -> Record | None:
        with suppress(InputError, TypeError):  # absent or damaged, so it is simply run again
            return Record(**read_versioned(self._record(method), "record", VERSION))
        return None

    def write(self, record: Record) -> None:
        write_versioned(self._record(record.method), "record", VERSION, vars(record))

    def thumbnail(self, method: str) -> Path:
        return self.records / f"{method}.jpg"

    def mask_path(self, subfolder: str, suffix: str) -> Path:
        if self.is_history:
            return self.shelf / subfolder / f"mask{suffix}"
        return self.folder.root / subfolder / (self.name + suffix)

    def mask(self, subfolder: str) -> Path | None:
        """A method's mask, if it is there."""
        paths = (self.mask_path(subfolder, suffix) for suffix in MASK_SUFFIXES)
        return next((path for path in paths if path.is_file()), None)

    def correction(self, name: str | None) -> Path | None:
        return self.mask(f"{CORRECTIONS}/{name}") if name else None

    def corrections(self) -> list[Path]:
        """The latest last."""
        folders = ((self.shelf if self.is_history else self.folder.root) / CORRECTIONS).glob("*")
        paths = filter(None, (self.correction(each.name) for each in folders))
        return sorted(paths, key=lambda path: (path.stat().st_mtime_ns, path))

    def new_correction(self, name: str, suffix: str, same_as: bytes | None = None) -> Path:
        """A place where no file is yet, or else the one that holds these very bytes."""
        names = (name + f"-{number}" * (number > 1) for number in itertools.count(1))
        paths = (self.mask_path(f"{CORRECTIONS}/{each}", suffix) for each in names)
        return next(path for path in paths if not path.exists() or path.read_bytes() == same_as)

    def keep_copy(self, mask: Path) -> str:
        """Copy a mask into the corrections, and give the name of its folder there."""
        content = mask.read_bytes()
        write_atomically(
            kept := self.new_correction(mask.parent.name, suffix_of(mask), content), content
        )
        return kept.parent.name

    def masks(self) -> list[Path]:
        """Every file that bears the case's name."""
        return [*filter(None, map(self.mask, self.folder.recipes())), *self.corrections()]

    def shelve(self) -> None:
        for path in self.masks():
            subfolder = path.parent.relative_to(self.folder.root)
            _move(path, self.shelf / subfolder / f"mask{suffix_of(path)}")

    def unshelve(self) -> None:
        if not self.is_history and self.shelf.exists():
            for path in list(self.shelf.rglob("mask.*")):
                subfolder = path.parent.relative_to(self.shelf)
                _move(path, self.mask_path(str(subfolder), suffix_of(path)))

    def _record(self, method: str) -> Path:
        return self.records / f"{method}.record.json"


def suffix_of(mask: Path) -> str:
    return next(each for each in MASK_SUFFIXES if mask.name.endswith(each))


def _move(source: Path, target: Path) -> None:
    if target.exists():
        raise InputError(f"{target} is in the way of a case's own mask; move it elsewhere.")
    target.parent.mkdir(parents=True, exist_ok=True)
    source.replace(target)
