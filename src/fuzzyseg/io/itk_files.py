"""NRRD and MetaImage files, 3D Slicer's .seg.nrrd among them, through SimpleITK."""

import math
import re
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import SimpleITK as sitk

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.colors import rgb
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.marks import KEY, Mark
from fuzzyseg.io.volume import Segment, Volume
from fuzzyseg.pipeline.grid import LPS_TO_RAS, Grid, Storage, check_size
from fuzzyseg.pipeline.source import Source

_MARK = KEY.replace(" ", "_")
_HEADER_BYTES = 1 << 16
_DETACHED = re.compile(rb"^(data ?file:|ElementDataFile\s*=(?!\s*local\s*$))", re.I | re.M)


def open_volume(source: Source) -> Volume:
    path = source.path
    with path.open("rb") as file:
        start = file.read(_HEADER_BYTES)
    if _DETACHED.search(start):
        raise InputError(f"{path.name} keeps its voxels in another file; save it as one file.")
    reader = sitk.ImageFileReader()
    reader.SetImageIO("NrrdImageIO" if _is_nrrd(path) else "MetaImageIO")
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
    except RuntimeError:
        raise _damaged(path) from None
    size, components = reader.GetSize(), reader.GetNumberOfComponents()
    check_size(path.name, (*size, components))
    if "complex" in sitk.GetPixelIDValueAsString(reader.GetPixelID()):
        raise InputError(f"{path.name} holds complex values, not grey levels.")
    notes = {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys()}
    oriented = len(size) > 2 and ("NRRD_space" in notes or not _is_nrrd(path))
    grid = Grid.upright(Storage(size[:3], _affine(reader)), oriented, source)

    def read() -> list[Array]:
        try:
            stored = sitk.GetArrayFromImage(reader.Execute())
        except RuntimeError:
            raise _damaged(path) from None
        stack = np.moveaxis(stored, -1, 0) if components > 1 else stored
        volumes = stack.reshape(-1, *size[:3][::-1])
        return [np.ascontiguousarray(grid.to_memory(each.T)) for each in volumes]

    mark = Mark.parse(notes[_MARK]) if _MARK in notes else None
    return Volume(grid, components * math.prod(size[3:]), read, mark, _segments(notes, path))


def encode_labels(
    labels: Array, grid: Grid, mark: Mark, convention: Convention | None, suffix: str
) -> bytes:
    """An NRRD file also names and colours each tissue, as 3D Slicer's segments."""
    assert grid.storage is not None
    stored = grid.to_file(labels)
    image = sitk.GetImageFromArray(np.ascontiguousarray(stored.T))
    affine = LPS_TO_RAS @ grid.storage.affine
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    image.SetSpacing(spacing.tolist())
    image.SetDirection((affine[:3, :3] / spacing).ravel().tolist())
    image.SetOrigin(affine[:3, 3].tolist())
    notes = {_MARK: str(mark)}
    if suffix == ".nrrd" and convention:
        notes |= _segment_notes(convention, stored.shape)
    for key, value in notes.items():
        image.SetMetaData(key, value)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"labels{suffix}")
        sitk.WriteImage(image, path, useCompression=True)
        return path.read_bytes()


def _is_nrrd(path: Path) -> bool:
    return path.suffix.lower() == ".nrrd"


def _damaged(path: Path) -> InputError:
    kind = "NRRD" if _is_nrrd(path) else "MetaImage"
    cause = f"is damaged, truncated or not {kind}" if path.stat().st_size else "is empty"
    return InputError(f"{path.name} {cause}.")


def _affine(reader: Any) -> Array:
    count = reader.GetDimension()
    kept, affine = min(count, 3), np.eye(4)
    steps = np.reshape(reader.GetDirection(), (count, count)) * reader.GetSpacing()
    affine[:kept, :kept], affine[:kept, 3] = steps[:kept, :kept], reader.GetOrigin()[:kept]
    return LPS_TO_RAS @ affine


def _segments(notes: dict[str, str], path: Path) -> tuple[Segment, ...]:
    numbers = [int(found[1]) for key in notes if (found := re.fullmatch(r"Segment(\d+)_Name", key))]
    try:
        # Before Slicer 4.11, each segment had a layer of its own and the value 1.
        return tuple(
            Segment(
                notes[f"Segment{number}_Name"],
                int(notes.get(f"Segment{number}_LabelValue", 1)),
                int(notes.get(f"Segment{number}_Layer", number)),
            )
            for number in sorted(numbers)
        )
    except ValueError:
        raise _damaged(path) from None


def _segment_notes(convention: Convention, shape: tuple[int, ...]) -> dict[str, str]:
    notes = {
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    for number, (value, tissue) in enumerate(convention.tissues.items()):
        fields = {
            "ID": f"Segment_{value}",
            "Name": tissue.title.capitalize(),
            "Color": " ".join(f"{part / 255:.4f}" for part in rgb(tissue.color)),
            "LabelValue": str(value),
            "Layer": "0",
            "Extent": " ".join(f"0 {side - 1}" for side in shape),
            "NameAutoGenerated": "0",
            "ColorAutoGenerated": "0",
        }
        notes |= {f"Segment{number}_{key}": text for key, text in fields.items()}
    return notes
