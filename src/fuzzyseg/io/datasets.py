"""The dataset.json of the Medical Segmentation Decathlon and of nnU-Net."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any
from unicodedata import normalize

from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.label_names import convention_from_names, tissue_named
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
    predicted: Convention | None  # that of nnU-Net's output, which paints regions its own way

    def convention_of(self, labels: Path) -> Convention | None:
        return self.convention if is_split(labels.parent) else self.predicted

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
        regions = _regions(document.get("labels", {}))
        painted = _as_painted(regions, document.get("regions_class_order"))
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise InputError("dataset.json does not list its channels and labels by number.") from None
    channels = {index: str(each) for index, each in contents.items() if each in SEQUENCE_TITLES}
    if len(set(channels.values())) < len(channels):
        raise InputError("dataset.json gives two channels the same sequence.")
    return Dataset(source.parent, channels, len(contents), *map(_convention, (regions, painted)))


def _regions(labels: dict[str, Any]) -> dict[str, set[int]]:
    """The Decathlon maps values to names; nnU-Net maps names to a value or to a region's."""
    values: dict[str, set[int]] = {}
    for key, value in labels.items():
        name, numbers = (value, key) if key.strip().isdigit() else (key, value)
        members = set(map(int, numbers if isinstance(numbers, list) else [numbers])) - {0}
        values.setdefault(normalize("NFKC", name), set()).update(members)
    return {name: members for name, members in values.items() if members}


def _as_painted(regions: dict[str, set[int]], order: list[int] | None) -> dict[str, set[int]]:
    """nnU-Net paints each region with its number in `order`, one over the other."""
    if not order:
        return regions
    drawn = [(name, members) for name, members in regions.items() if name != "ignore"]
    numbers = [(members, int(n)) for (_, members), n in zip(drawn, order, strict=True)]
    return {name: {n for inner, n in numbers if inner <= members} for name, members in drawn}


def _convention(regions: dict[str, set[int]]) -> Convention | None:
    """A data set's only label is its tumour, whatever it is called."""
    if len(regions) == 1 and tissue_named(name := next(iter(regions))) is None:
        regions = {"tumor": regions[name]}
    return convention_from_names(regions)
