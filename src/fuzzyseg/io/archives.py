"""An export that came as a zip file."""

import tempfile
import zipfile
import zlib
from io import BytesIO
from pathlib import Path

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import checkpoint
from fuzzyseg.io import formats

MOST_BYTES, MOST_FILES = 10_000_000_000, 100_000
_HEADER_BYTES = 100_000
_MOST_SAMPLED = 200
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError)
# Only the user can read these, and they are deleted when the program ends.
_copies: list[tempfile.TemporaryDirectory[str]] = []
_archives: dict[Path, Path] = {}  # by the folder that each was unpacked into


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def first_scan(path: Path) -> bytes | None:
    """The start of a scan among its first few files; None if they have none.

    It is empty if the archive cannot be read, and so may hold scans.
    """
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if not each.is_dir()][:_MOST_SAMPLED]
            # A CD's index names no patient of its own.
            for member in sorted(members, key=lambda each: "DICOMDIR" in each.filename.upper()):
                with archive.open(member) as file:
                    start = file.read(_HEADER_BYTES)
                if formats.is_volume(Path(member.filename)) or formats.starts_as_dicom(
                    BytesIO(start)
                ):
                    return start
    except _DAMAGE:
        return b""
    return None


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
            # A CD's index names no patient of its own.
            for member in sorted(members, key=lambda each: "DICOMDIR" in each.filename.upper()):
                checkpoint()
                archive.extract(member, folder)  # which keeps every name inside the folder
    except _DAMAGE:
        raise InputError(f"{path.name} is damaged, encrypted or not a zip file.") from None
    return folder
