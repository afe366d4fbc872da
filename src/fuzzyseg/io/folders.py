"""Which files in a tree are images that could be scans."""

from collections.abc import Iterator
from pathlib import Path

from fuzzyseg.core.errors import InputError
from fuzzyseg.io import datasets, names
from fuzzyseg.pipeline.scan import SEQUENCE_TITLES

BATCH_RECORDS = ".records"
"""A folder that holds this one is a batch's output, and is not searched for cases."""
_BIDS_EXTRAS = ("derivatives", "sourcedata", "dwi", "fmap", "func", "perf", "pet")


def walk(folder: Path, skip: frozenset[Path] = frozenset()) -> Iterator[tuple[Path, list[Path]]]:
    """Each folder with its image files. Links are followed, but never in a circle."""
    if folder.resolve() in skip:
        return
    try:
        entries = sorted(entry for entry in folder.iterdir() if not names.is_stray(entry))
    except OSError as error:
        raise InputError(f"{folder} cannot be opened: {error.strerror}.") from None
    subfolders = {entry for entry in entries if entry.is_dir() and unwrapped(entry) == entry}
    yield folder, image_files([entry for entry in entries if entry not in subfolders])
    for subfolder in sorted(subfolders):
        if not _holds_no_scans(subfolder):
            yield from walk(subfolder, skip | {folder.resolve()})


def _holds_no_scans(folder: Path) -> bool:
    """A batch's output, labels beside a folder of scans, or a part of BIDS that is no anatomy."""
    name, parent = folder.name.lower(), folder.parent
    if name in _BIDS_EXTRAS:
        return any(parent.glob("sub-*")) or parent.name.startswith(("sub-", "ses-"))
    if _role_of(folder) in names.TRUTH_ROLES and any(
        _role_of(other) in SEQUENCE_TITLES for other in parent.iterdir() if other.is_dir()
    ):
        return True
    return datasets.is_label_folder(folder) or (folder / BATCH_RECORDS).is_dir()


def _role_of(folder: Path) -> str | None:
    name = names.parse(folder.name)
    return None if name.case else name.role


def unwrapped(path: Path) -> Path:
    """Some archives unpack x.nii as a folder of that name, holding the file under any name."""
    if names.is_volume(path) and path.is_dir():
        inside = image_files([entry for entry in path.iterdir() if not names.is_stray(entry)])
        if len(inside) == 1:
            return unwrapped(inside[0])
    return path


def image_files(entries: list[Path]) -> list[Path]:
    """One path for each image: a .hdr/.img pair counts once."""
    images = [entry for entry in entries if names.is_volume(entry) or names.is_picture(entry)]
    listed = {entry.name.lower() for entry in images}
    return [
        entry
        for entry in images
        for name in [entry.name.lower()]
        if not (name.endswith((".img", ".img.gz")) and name.replace(".img", ".hdr") in listed)
    ]
