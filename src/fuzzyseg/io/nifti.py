"""NIfTI-1, NIfTI-2 and Analyze files. nibabel reads the header; isal inflates the voxels."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, cast

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib
from nibabel.filebasedimages import ImageFileError
from nibabel.orientations import io_orientation
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.marks import KEY, Mark
from fuzzyseg.pipeline.grid import Grid

MOST_VOXELS = 1_000_000_000  # over a hundred BraTS volumes
_MILLIMETERS = {1: 1000.0, 3: 0.001}  # by NIfTI's codes for metres and microns
_MARK = f"{KEY}: "
_CHUNK = 1 << 20
_DAMAGE: tuple[type[Exception], ...] = (
    OSError,
    ValueError,
    zlib.error,
    cast(type[Exception], isal_zlib.error),  # its stub declares an instance
    ImageFileError,
    HeaderDataError,
    WrapStructError,
)


@dataclass(frozen=True)
class Volume:
    """A file whose header has been read and checked, and whose voxels have not."""

    path: Path
    image: Any
    grid: Grid
    count: int  # volumes along the fourth axis

    @property
    def mark(self) -> Mark | None:
        """What fuzzyseg noted, if it wrote the file."""
        text = bytes(self.image.header["descrip"]).rstrip(b"\0").decode("latin-1")
        return Mark.parse(text.removeprefix(_MARK)) if text.startswith(_MARK) else None

    def read(self) -> list[Array]:
        """Each volume, scaled, C-contiguous and in the in-memory orientation."""
        proxy, stored = self.image.dataobj, Path(self.image.file_map["image"].filename)
        file_shape = self.grid.to_file(np.broadcast_to(False, self.grid.shape)).shape
        opener: Any = igzip.open if stored.suffix.lower() == ".gz" else open
        with _reading(self.path), opener(stored, "rb") as file:
            file.seek(proxy.offset)
            scratch = np.empty(file_shape[::-1], proxy.dtype)
            volumes = []
            for _ in range(self.count):
                _fill(file, scratch.reshape(-1).view(np.uint8))
                upright = self.grid.to_memory(scratch.T)
                volumes.append(_scaled(upright, float(proxy.slope), float(proxy.inter)))
            file.read(1)  # reaching the end is what makes gzip check its checksum
        return volumes


def open_volume(path: Path) -> Volume:
    with _reading(path):
        image: Any = nib.load(path)
    shape = image.shape
    if not isinstance(image, nib.AnalyzeImage) or len(shape) < 2 or min(shape) < 1:
        raise InputError(f"{path.name} holds no image: its header gives the shape {shape}.")
    if math.prod(shape) > MOST_VOXELS:
        size = " × ".join(map(str, shape))
        raise InputError(f"{path.name} claims {size} voxels; the limit is {MOST_VOXELS:,}.")
    if image.get_data_dtype().kind not in "uif":
        raise InputError(f"{path.name} holds colour or complex values, not grey levels.")
    return Volume(path, image, _grid(path, image), math.prod(shape[3:]))


def files_of(path: Path) -> list[Path]:
    """The file itself, or both files of a .hdr/.img pair."""
    try:
        return [
            Path(str(each.filename)) for each in nib.Nifti1Pair.filespec_to_file_map(path).values()
        ]
    except ImageFileError:
        return [path]


def synthetic_grid(shape: tuple[int, ...], voxel_size: float) -> Grid:
    """The grid of a made-up volume, stored as BraTS stores its own and centred on the origin."""
    affine = np.diag([-voxel_size, -voxel_size, voxel_size, 1.0])
    affine[:3, 3] = -affine[:3, :3] @ (np.array(shape[::-1]) - 1) / 2
    image = nib.Nifti1Image(np.broadcast_to(np.uint8(0), shape[::-1]), affine)
    image.set_qform(affine, "scanner")
    image.header.set_xyzt_units("mm")
    return replace(_grid(Path(), image), source=None)


def encode_labels(labels: Array, grid: Grid, mark: Mark, compress: bool) -> bytes:
    """A NIfTI file with the voxel order, affine and q/sform codes of the grid's source."""
    kind = nib.Nifti2Image if isinstance(grid.header, nib.Nifti2Header) else nib.Nifti1Image
    stored = grid.to_file(labels).reshape(grid.header.get_data_shape()[:3])
    image = kind(stored, None, grid.header)
    header: Any = image.header
    header.extensions.clear()  # they describe the scan, and can name the patient
    header.set_data_dtype(labels.dtype)
    header.set_intent("label")
    header["cal_min"] = header["cal_max"] = 0
    header["descrip"] = f"{_MARK}{mark}"
    content = image.to_bytes()
    return bytes(igzip.compress(content, 1, mtime=0)) if compress else content


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, PermissionError) as error:
        missing = Path(error.filename or path).name
        raise InputError(f"{missing} cannot be opened: {error.strerror or 'not found'}.") from None
    except EOFError:
        raise InputError(f"{path.name} is truncated: it ends before its last voxel.") from None
    except _DAMAGE as error:
        cause = "is empty" if not path.stat().st_size else "is damaged, truncated or not NIfTI"
        raise InputError(f"{path.name} {cause}.") from error


def _fill(file: Any, buffer: Array) -> None:
    for start in range(0, len(buffer), _CHUNK):
        part = buffer[start : start + _CHUNK]
        if file.readinto(part) < len(part):
            raise EOFError


def _scaled(stored: Array, slope: float, intercept: float) -> Array:
    native = stored.dtype.newbyteorder("=")
    if (slope, intercept) == (1, 0):
        return np.array(stored, native, order="C")
    values = np.array(stored, np.result_type(native, np.float32), order="C")
    values *= slope
    values += intercept
    return values


def _grid(path: Path, image: Any) -> Grid:
    header = image.header
    if not isinstance(header, nib.Nifti1Header):  # Analyze, which has no reliable orientation
        header = nib.Nifti1Header.from_header(header)
    affine = np.array(header.get_best_affine())
    affine[:3] *= _MILLIMETERS.get(int(header["xyzt_units"]) % 8, 1.0)
    if not np.isfinite(affine).all() or np.linalg.matrix_rank(affine[:3, :3]) < 3:
        raise InputError(f"{path.name} has a broken affine, so its voxels have no size or place.")

    # In memory the axes run against S, A and R, in that order.
    world_axes, signs = io_orientation(affine).T
    file_axes = tuple(np.argsort(world_axes)[::-1].tolist())
    flipped = tuple(bool(signs[axis] > 0) for axis in file_axes)
    shape = tuple(int((*image.shape, 1)[axis]) for axis in file_axes)
    to_file = np.eye(4)[:, [*file_axes, 3]]
    for axis in np.flatnonzero(flipped):
        to_file[:, 3] += to_file[:, axis] * (shape[axis] - 1)
        to_file[:, axis] *= -1
    affine = affine @ to_file
    # Perpendicular distances, so that a sheared stack has its true slice thickness and volume.
    steps = np.abs(np.diag(np.linalg.qr(affine[:3, 2::-1], mode="r")))[::-1]
    spacing = tuple(float(f"{step:.5g}") for step in steps)
    oriented = bool(header["sform_code"] or header["qform_code"])
    return Grid(shape, spacing, affine, oriented, header, file_axes, flipped, path)
