"""Which format a file is in, by its name."""

from pathlib import Path
from typing import IO

NIFTI_SUFFIXES = (".nii.gz", ".nii", ".hdr.gz", ".img.gz", ".hdr", ".img")
NRRD_SUFFIXES, METAIMAGE_SUFFIXES = (".nrrd", ".nhdr"), (".mha", ".mhd")
VOLUME_SUFFIXES = NIFTI_SUFFIXES + NRRD_SUFFIXES + METAIMAGE_SUFFIXES
PICTURE_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp")
DICOM_SUFFIXES = (".dcm", ".ima", ".dicom")

_DICOM_PREAMBLE = 128  # bytes
# Without a preamble, a file starts with one of these elements, in little-endian order.
_FIRST_ELEMENTS = (b"\2\0\0\0", b"\2\0\1\0", b"\x08\0\0\0", b"\x08\0\5\0", b"\x08\0\x08\0")


def is_volume(path: Path) -> bool:
    return path.name.lower().endswith(VOLUME_SUFFIXES)


def is_picture(path: Path) -> bool:
    return path.name.lower().endswith(PICTURE_SUFFIXES)


def is_dicom(path: Path) -> bool:
    """Judge by the first bytes, since a DICOM file can have any name."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return starts_as_dicom(file)


def starts_as_dicom(file: IO[bytes]) -> bool:
    start = file.read(_DICOM_PREAMBLE + 4)
    return start[_DICOM_PREAMBLE:] == b"DICM" or start.startswith(_FIRST_ELEMENTS)


def is_stray(path: Path) -> bool:
    """Whether it is one of the files that macOS and archivers leave beside real ones."""
    return path.name.startswith(".") or path.name == "__MACOSX"


def stem(path: Path) -> str:
    lowered, known = path.name.lower(), VOLUME_SUFFIXES + PICTURE_SUFFIXES + DICOM_SUFFIXES
    suffix = next((each for each in known if lowered.endswith(each)), "")
    return path.name[: len(path.name) - len(suffix)]


def unwrapped(path: Path) -> Path:
    """Some archives unpack x.nii as a folder of that name, holding the file under any name."""
    if is_volume(path) and path.is_dir():
        inside = [entry for entry in path.iterdir() if is_volume(entry) and not is_stray(entry)]
        if len(inside) == 1:
            return unwrapped(inside[0])
    return path
