"""NRRD files, 3D Slicer's .seg.nrrd among them. pynrrd reads and writes the headers."""

import io
import math
import re
import zlib
from pathlib import Path
from typing import Any

import nrrd
import numpy as np
from nrrd.reader import _determine_datatype

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.colors import rgb
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.io import payload
from fuzzyseg.io.marks import KEY, Mark
from fuzzyseg.io.volume import Segment, Volume
from fuzzyseg.pipeline.grid import LPS_TO_RAS, Grid, Storage, check_size
from fuzzyseg.pipeline.source import Source

_MARK = KEY.replace(" ", "_")
_DAMAGE = (nrrd.NRRDError, zlib.error, ValueError, KeyError, IndexError, TypeError, StopIteration)
_TO_RAS = {  # any other space is taken for DICOM's, as ITK does
    **dict.fromkeys(("right-anterior-superior", "ras"), np.eye(4)),
    **dict.fromkeys(("left-anterior-superior", "las"), np.diag([-1.0, 1, 1, 1])),
}
_MILLIMETERS = {
    "": 1.0,
    "mm": 1.0,
    "cm": 10.0,
    "m": 1000.0,
    "um": 1e-3,
    "µm": 1e-3,
    "microns": 1e-3,
}


def open_volume(source: Source) -> Volume:
    path = source.path
    try:
        header, start = _header(path)
        sizes, (axes, affine) = tuple(header["sizes"].tolist()), _geometry(header, path)
        dtype, segments = _determine_datatype(header), _segments(header)
    except InputError:
        raise
    except _DAMAGE:
        raise payload.damaged(path, "NRRD") from None
    check_size(path.name, sizes)
    shape, data = tuple(sizes[axis] for axis in axes), _data_file(path, header)
    grid = Grid.upright(Storage(shape, affine), len(axes) > 2 and "space" in header, source)

    def read() -> list[Array]:
        encoding, skip = header["encoding"], header.get("byte skip", header.get("byteskip", 0))
        try:
            if encoding in ("raw", "gzip", "gz") and not skip and not header.get("line skip"):
                first = start if data == path else 0
                stored = payload.read_voxels(data, first, sizes, dtype, encoding != "raw")
            else:
                stored = nrrd.read(str(path))[0].astype(dtype.newbyteorder("="))
        except (*_DAMAGE, OSError):
            raise payload.damaged(path, "NRRD") from None
        volumes = np.moveaxis(stored, axes, range(-len(axes), 0)).reshape(-1, *shape)
        return [np.ascontiguousarray(grid.to_memory(each)) for each in volumes]

    mark = Mark.parse(header[_MARK]) if _MARK in header else None
    return Volume(grid, math.prod(sizes) // math.prod(shape), read, mark, segments)


def files_of(path: Path) -> list[Path]:
    try:
        return list(dict.fromkeys([path, _data_file(path, _header(path)[0])]))
    except (*_DAMAGE, OSError):
        return [path]


def encode_labels(labels: Array, grid: Grid, mark: Mark, convention: Convention | None) -> bytes:
    """It also names and colours each tissue, as 3D Slicer's segments."""
    assert grid.storage is not None
    stored, affine = grid.to_file(labels), LPS_TO_RAS @ grid.storage.affine
    header = {
        "space": "left-posterior-superior",
        "space directions": affine[:3, :3].T,
        "space origin": affine[:3, 3],
        "kinds": ["domain"] * 3,
        _MARK: str(mark),
    }
    header |= _segment_notes(convention, stored.shape) if convention else {}
    nrrd.write(content := io.BytesIO(), stored, header, compression_level=1)
    return content.getvalue()


def _header(path: Path) -> tuple[dict[str, Any], int]:
    """The fields, and where the voxels start. pynrrd alone would drop a name's accents."""
    with path.open("rb") as file:
        lines = (line.decode(errors="replace") for line in iter(file.readline, b""))
        return nrrd.read_header(lines), file.tell()


def _data_file(path: Path, header: dict[str, Any]) -> Path:
    name = header.get("data file", header.get("datafile"))
    return payload.data_file(path, name.removeprefix("./")) if name else path


def _geometry(header: dict[str, Any], path: Path) -> tuple[list[int], Array]:
    """Which axes run through space, and the affine of those."""
    count, affine = len(header["sizes"]), np.eye(4)
    if "space directions" in header:
        directions = [np.array(each, float) for each in header["space directions"]]
        axes = [axis for axis in range(count) if np.isfinite(directions[axis]).all()][:3]
        steps = np.transpose([directions[axis][:3] for axis in axes])
    else:
        kinds = header.get("kinds", ["domain"] * count)
        axes = [axis for axis in range(count) if kinds[axis] in ("domain", "space", "???")][:3]
        steps = np.diag(np.nan_to_num(header.get("spacings", np.ones(count)), nan=1)[axes])
    affine[: len(steps), : len(axes)] = steps
    origin = np.nan_to_num(header.get("space origin", [0.0]))[:3]
    affine[: len(origin), 3] = origin
    units = [*header.get("space units", []), "", "", ""][:3]
    if unknown := set(units) - set(_MILLIMETERS):
        raise InputError(f"{path.name} gives its lengths in '{min(unknown)}', which is not known.")
    affine[:3] *= [[_MILLIMETERS[each]] for each in units]
    space = header.get("space", "").lower().removesuffix("-time").removesuffix("t")
    return axes, _TO_RAS.get(space, LPS_TO_RAS) @ affine


def _segments(header: dict[str, Any]) -> tuple[Segment, ...]:
    numbers = [
        int(found[1]) for key in header if (found := re.fullmatch(r"Segment(\d+)_Name", key))
    ]
    # Before Slicer 4.11, each segment had a layer of its own and the value 1.
    return tuple(
        Segment(
            header[f"Segment{number}_Name"],
            int(header.get(f"Segment{number}_LabelValue", 1)),
            int(header.get(f"Segment{number}_Layer", number)),
        )
        for number in sorted(numbers)
    )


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
