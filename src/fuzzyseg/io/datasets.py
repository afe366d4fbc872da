"""The dataset.json of the Medical Segmentation Decathlon and of nnU-Net."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from fuzzyseg.core.conventions import Convention, convention_from_names
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.io import names
from fuzzyseg.io.json_files import read_json

MSD_CHANNELS = {0: "flair", 1: "t1", 2: "t1ce", 3: "t2"}
_SPLIT = re.compile(r"(images|labels)(tr|ts|val)", re.IGNORECASE)


@dataclass(frozen=True)
class Dataset:
    folder: Path
    channels: dict[int, str]  # those that are a sequence we use
    channel_count: int
    convention: Convention | None

    def describes(self, labels: Path) -> bool:
        """Whether a file of labels surely follows it, and does not merely lie nearby."""
        if (self.folder / "plans.json").is_file():  # nnU-Net's results, or its predictions
            return True
        is_raw = any(map(is_split, self.folder.iterdir()))
        return is_split(labels.parent) if is_raw else labels.absolute().parent == self.folder


def is_split(folder: Path) -> bool:
    """True of imagesTr, labelsTr, imagesTs and so on."""
    return bool(_SPLIT.fullmatch(folder.name))


def description_file(path: Path) -> Path | None:
    """Beside a file or its folder; or two folders up from nnU-Net's fold_0/validation."""
    parents = path.absolute().parents
    depth = 3 if len(parents) > 2 and parents[1].name.startswith("fold_") else 2
    places = (folder / "dataset.json" for folder in parents[:depth])
    return next((place for place in places if place.is_file()), None)


def dataset_of(path: Path) -> Dataset | None:
    if (source := description_file(path)) is None:
        return None
    status = source.stat()
    return _read(source, (status.st_mtime_ns, status.st_ctime_ns, status.st_size))


@lru_cache(maxsize=16)
def _read(source: Path, _stamp: object) -> Dataset:
    """Once for a whole folder, as the Decathlon's file lists every case."""
    document = read_json(source)
    try:
        listed = document.get("channel_names") or document.get("modality") or {}
        contents = {
            int(index): names.parse(normalize("NFKC", str(name))).content
            for index, name in (enumerate(listed) if isinstance(listed, list) else listed.items())
        }
        convention = _convention(document.get("labels", {}))
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise InputError("dataset.json does not list its channels and labels by number.") from None
    channels = {index: str(each) for index, each in contents.items() if each in SEQUENCE_TITLES}
    if len(set(channels.values())) < len(channels):
        raise InputError("dataset.json gives two channels the same sequence.")
    return Dataset(source.parent, channels, len(contents), convention)


def _convention(labels: dict[str, Any]) -> Convention | None:
    """The Decathlon maps values to names; nnU-Net maps names to a value or to a region's."""
    values: dict[str, set[int]] = {}
    for key, value in labels.items():
        name, numbers = (value, key) if key.strip().isdigit() else (key, value)
        members = set(map(int, numbers if isinstance(numbers, list) else [numbers])) - {0}
        values.setdefault(normalize("NFKC", name), set()).update(members)
    return convention_from_names(values)
