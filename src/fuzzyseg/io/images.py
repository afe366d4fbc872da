"""Opening an image in any format. Each format's libraries are imported only when it is met."""

from pathlib import Path
from types import ModuleType

from fuzzyseg.core.errors import InputError
from fuzzyseg.io import formats, metaimage, nifti
from fuzzyseg.io.marks import Mark
from fuzzyseg.io.volume import Volume
from fuzzyseg.pipeline.source import Source


def open_image(source: Source) -> Volume:
    path = formats.unwrapped(source.path)
    if source.frames:
        from fuzzyseg.io.dicom.series import open_series

        return open_series(source)
    if not path.exists():
        raise InputError(f"{path.name} does not exist.")
    if formats.is_picture(path):
        from fuzzyseg.io.pictures import open_picture

        return open_picture(Source(path, source.part))
    if not formats.is_volume(path) and formats.is_dicom(path):
        from fuzzyseg.io.dicom.segmentation import open_segmentation

        return open_segmentation(source)
    return _format_of(path).open_volume(Source(path, source.part))


def mark_of(path: Path) -> Mark | None:
    """What fuzzyseg noted in a file, if it wrote it."""
    try:
        return open_image(Source(path)).mark
    except InputError:
        return None


def files_of(source: Source) -> list[Path]:
    """Every file that holds a part of the image."""
    if source.frames:
        return source.files
    path = formats.unwrapped(source.path)
    return _format_of(path).files_of(path)


def _format_of(path: Path) -> ModuleType:
    if path.suffix.lower() in formats.NRRD_SUFFIXES:
        from fuzzyseg.io import nrrd_files

        return nrrd_files
    return metaimage if path.suffix.lower() in formats.METAIMAGE_SUFFIXES else nifti
