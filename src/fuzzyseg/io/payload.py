"""The voxels that follow a text header, or lie beside it, as NRRD and MetaImage keep them."""

import math
import zlib
from pathlib import Path

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError

_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_BEST_RATIO = 1032  # no deflate stream expands more


def data_file(header: Path, name: str) -> Path:
    """Only a file beside its header, so that opening one cannot read any other on the computer."""
    if Path(name).name != name or not (path := header.with_name(name)).is_file():
        raise InputError(f"{header.name} keeps its voxels in another file, which is not beside it.")
    return path


def read_voxels(
    path: Path, start: int, sizes: tuple[int, ...], dtype: np.dtype, is_compressed: bool
) -> Array:
    """`sizes` has the fastest axis first, as the result does. A `start` of -1 means at the end.

    Raises ValueError or zlib.error unless all the voxels are there, and any checksum fits.
    """
    wanted, present = math.prod(sizes) * dtype.itemsize, path.stat().st_size
    start = present - wanted if start == -1 else start
    if start < 0 or wanted > (present - start) * (_BEST_RATIO if is_compressed else 1):
        raise ValueError("The file is too short.")
    with path.open("rb") as file:
        file.seek(start)
        content = file.read(-1 if is_compressed else wanted)
    if is_compressed:
        stream = zlib.decompressobj(_GZIP_OR_ZLIB)
        content = stream.decompress(content, wanted + 1)
        if not stream.eof:
            raise ValueError("The stream does not end where the voxels do.")
    return np.frombuffer(content, dtype).reshape(sizes, order="F").astype(dtype.newbyteorder("="))


def damaged(path: Path, kind: str) -> InputError:
    cause = f"is damaged, truncated or not {kind}" if path.stat().st_size else "is empty"
    return InputError(f"{path.name} {cause}.")
