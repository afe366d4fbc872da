"""The layout of the Medical Segmentation Decathlon and nnU-Net, and its dataset.json."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unicodedata import normalize

from fuzzyseg.core.conventions import BINARY, BRATS2018, BRATS2023, BRATS2024, MSD, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.io import names
from fuzzyseg.io.json_files import read_json
from fuzzyseg.pipeline.scan import SEQUENCE_TITLES

MSD_CHANNELS = {0: "flair", 1: "t1", 2: "t1ce", 3: "t2"}
_LABEL_FOLDERS = {
    "imagestr": ("labelstr",),
    "imagests": ("labelsts",),
    "images": ("masks", "labels"),
}


@dataclass(frozen=True)
class Dataset:
    channels: dict[int, str]  # those that are a sequence we use
    channel_count: int
    convention: Convention | None


def is_label_folder(folder: Path) -> bool:
    """Whether it holds the labels for a folder of images beside it."""
    wanted = [key for key, labels in _LABEL_FOLDERS.items() if folder.name.lower() in labels]
    return bool(wanted) and any(other.name.lower() in wanted for other in folder.parent.iterdir())


def label_folders(image_folder: Path) -> list[Path]:
    wanted = _LABEL_FOLDERS.get(image_folder.name.lower())
    if not wanted:
        return []
    beside = sorted(image_folder.parent.iterdir())
    return [other for other in beside if other.name.lower() in wanted and other.is_dir()]


def in_decathlon_layout(path: Path) -> bool:
    return path.parent.name.lower() in ("imagestr", "imagests", "labelstr", "labelsts")


def description_file(path: Path) -> Path | None:
    """The dataset.json beside a file, or beside its folder."""
    places = (folder / "dataset.json" for folder in path.absolute().parents[:2])
    return next((place for place in places if place.is_file()), None)


def dataset_of(path: Path) -> Dataset | None:
    if (source := description_file(path)) is None:
        return None
    document = read_json(source)
    try:
        listed = document.get("channel_names") or document.get("modality") or {}
        roles = {
            int(index): names.parse(normalize("NFKC", str(name))).role
            for index, name in listed.items()
        }
        convention = _convention(document.get("labels", {}))
    except (AttributeError, OverflowError, TypeError, ValueError):
        raise InputError(f"{source} does not list its channels and labels by number.") from None
    channels = {index: role for index, role in roles.items() if role in SEQUENCE_TITLES}
    if len(set(channels.values())) < len(channels):
        raise InputError(f"{source} gives two channels the same sequence.")
    return Dataset({index: str(role) for index, role in channels.items()}, len(roles), convention)


def _convention(labels: dict[str, Any]) -> Convention | None:
    """The Decathlon maps values to names; nnU-Net maps names to a value or to a region's."""
    values: dict[str, set[int]] = {}
    for key, value in labels.items():
        name, numbers = (value, key) if key.strip().isdigit() else (key, value)
        if members := set(map(int, numbers if isinstance(numbers, list) else [numbers])) - {0}:
            values[name.lower()] = members

    def called(*words: str) -> set[int]:
        return {n for name, ns in values.items() if any(word in name for word in words) for n in ns}

    if len(set().union(*values.values())) == 1:
        return BINARY
    edema = called("edema", "snfh") or called("whole") - called("core")
    enhancing = called("enhanc") - called("non")
    if called("cavity", "resection") == {BRATS2024.cavity} and edema == {BRATS2024.edema}:
        return BRATS2024
    known = (BRATS2018, BRATS2023, MSD)
    return next((c for c in known if (edema, enhancing) == ({c.edema}, {c.enhancing})), None)
