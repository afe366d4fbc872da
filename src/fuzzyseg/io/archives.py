"""An export that came as a zip file."""

import tempfile
import zipfile
import zlib
from pathlib import Path

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import checkpoint

MOST_BYTES, MOST_FILES = 10_000_000_000, 100_000
# Only the user can read these, and they are deleted when the program ends.
_copies: list[tempfile.TemporaryDirectory[str]] = []
_archives: dict[Path, Path] = {}  # by the folder that each was unpacked into


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def root_of(path: Path) -> Path | None:
    """The folder of the unpacked archive that a file lies in, if it lies in one."""
    return next((each for each in list(_archives) if path.is_relative_to(each)), None)


def origin(path: Path) -> Path:
    """The archive that a file was unpacked from, or else the file itself."""
    return _archives[root] if (root := root_of(path)) else path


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
            _copies.append(tempfile.TemporaryDirectory(prefix="fuzzyseg-"))
            _archives[folder := Path(_copies[-1].name, path.stem)] = path
            folder.mkdir()
            for member in members:
                checkpoint()
                archive.extract(member, folder)  # which keeps every name inside the folder
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError):
        raise InputError(f"{path.name} is damaged, encrypted or not a zip file.") from None
    return folder
