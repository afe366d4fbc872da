"""MetaImage files: .mha, and .mhd with its voxels beside it.

SimpleITK reads them too, but does not notice a damaged stream or a failed write.
"""

import math
import zlib
from pathlib import Path

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.io import payload
from fuzzyseg.io.marks import KEY, Mark
from fuzzyseg.io.volume import Volume
from fuzzyseg.pipeline.grid import LPS_TO_RAS, Grid, Storage, check_size
from fuzzyseg.pipeline.source import Source

_MARK = KEY.replace(" ", "_")
_DAMAGE = (zlib.error, ValueError, KeyError)
_TYPES = {
    **{"CHAR": "i1", "UCHAR": "u1", "SHORT": "i2", "USHORT": "u2", "INT": "i4", "UINT": "u4"},
    **{"LONG": "i4", "ULONG": "u4", "LONG_LONG": "i8", "ULONG_LONG": "u8"},
    **{"FLOAT": "f4", "DOUBLE": "f8"},
}


def open_volume(source: Source) -> Volume:
    path = source.path
    try:
        header, start = _header(path)
        sizes = tuple(map(int, header["DimSize"].split()))
        channels, affine = (
            int(header.get("ElementNumberOfChannels", 1)),
            _affine(header, len(sizes)),
        )
        is_big = _is_true(header, "BinaryDataByteOrderMSB") or _is_true(
            header, "ElementByteOrderMSB"
        )
        dtype = np.dtype("<>"[is_big] + _TYPES[header["ElementType"].removeprefix("MET_")])
        skipped = int(header.get("HeaderSize", 0))
        if min(*sizes, channels) < 1 or not _is_true(header, "BinaryData", default=True):
            raise ValueError
    except _DAMAGE:
        raise payload.damaged(path, "MetaImage") from None
    check_size(path.name, (*sizes, channels))
    grid = Grid.upright(Storage(sizes[:3], affine), len(sizes) > 2, source)
    data = _data_file(path, header)

    def read() -> list[Array]:
        first, is_compressed = (
            start if data == path else skipped,
            _is_true(header, "CompressedData"),
        )
        try:
            stored = payload.read_voxels(data, first, (channels, *sizes), dtype, is_compressed)
        except _DAMAGE:
            raise payload.damaged(path, "MetaImage") from None
        volumes = np.moveaxis(stored.reshape(channels, *sizes[:3], -1), -1, 1).reshape(
            -1, *sizes[:3]
        )
        return [np.ascontiguousarray(grid.to_memory(each)) for each in volumes]

    mark = Mark.parse(header[_MARK]) if _MARK in header else None
    return Volume(grid, channels * math.prod(sizes[3:]), read, mark)


def files_of(path: Path) -> list[Path]:
    try:
        return list(dict.fromkeys([path, _data_file(path, _header(path)[0])]))
    except (*_DAMAGE, OSError):
        return [path]


def encode_labels(labels: Array, grid: Grid, mark: Mark) -> bytes:
    assert grid.storage is not None
    stored, affine = grid.to_file(labels), LPS_TO_RAS @ grid.storage.affine
    spacing = np.linalg.norm(affine[:3, :3], axis=0)
    voxels = zlib.compress(stored.astype(stored.dtype.newbyteorder("<")).tobytes("F"), 1)
    fields = {
        "ObjectType": "Image",
        "NDims": 3,
        "BinaryData": True,
        "BinaryDataByteOrderMSB": False,
        "CompressedData": True,
        "CompressedDataSize": len(voxels),
        "TransformMatrix": _text((affine[:3, :3] / spacing).T),
        "Offset": _text(affine[:3, 3]),
        "ElementSpacing": _text(spacing),
        _MARK: mark,
        "DimSize": _text(np.array(stored.shape)),
        "ElementType": "MET_UCHAR" if stored.dtype == np.uint8 else "MET_USHORT",
        "ElementDataFile": "LOCAL",
    }
    return "".join(f"{key} = {value}\n" for key, value in fields.items()).encode() + voxels


def _header(path: Path) -> tuple[dict[str, str], int]:
    """The fields, and where the voxels start."""
    header: dict[str, str] = {}
    with path.open("rb") as file:
        while "ElementDataFile" not in header:
            if not (line := file.readline(1 << 16)):
                raise ValueError("The header does not end.")
            if line.strip():
                key, value = line.decode(errors="replace").split("=", 1)
                header[key.strip()] = value.strip()
        return header, file.tell()


def _data_file(path: Path, header: dict[str, str]) -> Path:
    name = header["ElementDataFile"]
    return path if name.upper() == "LOCAL" else payload.data_file(path, name)


def _affine(header: dict[str, str], count: int) -> Array:
    def numbers(default: Array, *keys: str) -> Array:
        given = next((header[key] for key in keys if key in header), None)
        return np.array(given.split(), float).reshape(default.shape) if given else default

    directions = numbers(np.eye(count), "TransformMatrix", "Rotation", "Orientation").T
    steps = directions * numbers(np.ones(count), "ElementSpacing", "ElementSize")
    kept, affine = min(count, 3), np.eye(4)
    affine[:kept, :kept] = steps[:kept, :kept]
    affine[:kept, 3] = numbers(np.zeros(count), "Offset", "Position", "Origin")[:kept]
    return LPS_TO_RAS @ affine


def _is_true(header: dict[str, str], key: str, default: bool = False) -> bool:
    return header[key][:1] in "Tt1" if key in header else default


def _text(values: Array) -> str:
    return " ".join(map(repr, values.ravel().tolist()))
