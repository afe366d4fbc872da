"""An export that came as a zip file."""

import tempfile
import zipfile
import zlib
from pathlib import Path

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import checkpoint

MOST_BYTES, MOST_FILES = 10_000_000_000, 100_000
# Only the user can read these, and they are deleted when the program ends.
_unpacked: list[tempfile.TemporaryDirectory[str]] = []


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def is_unpacked(path: Path) -> bool:
    return any(path.is_relative_to(each.name) for each in _unpacked)


def unpacked(path: Path) -> Path:
    """A temporary folder with the archive's name and content."""
    try:
        with zipfile.ZipFile(path) as archive:
            members = archive.infolist()
            if len(members) > MOST_FILES or sum(each.file_size for each in members) > MOST_BYTES:
                raise InputError(
                    f"{path.name} holds over {MOST_BYTES // 10**9} GB or {MOST_FILES:,} files; "
                    "unpack it yourself, and give the folder."
                )
            _unpacked.append(tempfile.TemporaryDirectory(prefix="fuzzyseg-"))
            folder = Path(_unpacked[-1].name, path.stem)
            folder.mkdir()
            for member in members:
                checkpoint()
                archive.extract(member, folder)  # which keeps every name inside the folder
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
        raise InputError(f"{path.name} is damaged, encrypted or not a zip file.") from None
    return folder
