"""NIfTI-1, NIfTI-2 and Analyze files. nibabel reads the header; isal inflates the voxels."""

import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, cast

import nibabel as nib
import numpy as np
from isal import igzip, isal_zlib
from nibabel.filebasedimages import ImageFileError
from nibabel.spatialimages import HeaderDataError
from nibabel.wrapstruct import WrapStructError

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.marks import KEY, Mark
from fuzzyseg.io.volume import Volume
from fuzzyseg.pipeline.grid import Grid, Storage, check_size
from fuzzyseg.pipeline.source import Source

_UNITS = ("unknown", "meter", "mm", "micron")  # by NIfTI's code
_MILLIMETERS = {"meter": 1000.0, "micron": 0.001}
_AGREEMENT = 0.5  # mm by which the two affines may differ at a corner of the image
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


def open_volume(source: Source) -> Volume:
    path = source.path
    with _reading(path):
        image: Any = nib.load(path)
    if not isinstance(image, nib.AnalyzeImage):
        raise InputError(f"{path.name} is not a NIfTI or Analyze volume.")
    volume = volume_of(image, source)
    text = bytes(image.header["descrip"]).rstrip(b"\0").decode("latin-1")
    mark = Mark.parse(text.removeprefix(_MARK)) if text.startswith(_MARK) else None
    return replace(volume, read=partial(_read, path, image, volume), mark=mark)


def volume_of(image: Any, source: Source | None = None) -> Volume:
    """Wrap any of nibabel's images, whether in a file or in memory."""
    name, shape = source.name if source else "The image", image.shape
    if len(shape) < 2 or min(shape) < 1:
        raise InputError(f"{name} holds no image: its header gives the shape {shape}.")
    check_size(name, shape)
    if image.get_data_dtype().kind not in "uif":
        raise InputError(f"{name} holds colour or complex values, not grey levels.")
    storage = _storage(image)
    grid = Grid.upright(storage, bool(storage.space or storage.rigid_space), source)

    def read() -> list[Array]:
        stack = np.asanyarray(image.dataobj).reshape(*storage.shape, -1, order="F")
        return [_scaled(grid.to_memory(each), 1, 0) for each in np.moveaxis(stack, -1, 0)]

    return Volume(grid, math.prod(shape[3:]), read, flags=_disagreement(storage))


def image_on(grid: Grid, voxels: Array) -> Any:
    """A nibabel image on the voxels of the grid's file. Nothing but geometry is taken from that."""
    storage = grid.storage
    assert storage is not None
    kind = nib.Nifti2Image if storage.double_precision else nib.Nifti1Image
    image: Any = kind(grid.to_file(voxels).reshape(storage.shape), None, dtype=voxels.dtype)
    in_unit = np.array([[_MILLIMETERS.get(storage.unit, 1.0)]] * 3 + [[1]])
    rigid = storage.affine if storage.rigid_affine is None else storage.rigid_affine
    # A qform cannot hold a shear, and one that is only close would contradict the sform.
    is_usable = storage.rigid_affine is not None or _is_rigid(rigid)
    image.set_qform(rigid / in_unit, storage.rigid_space * is_usable)
    image.set_sform(storage.affine / in_unit, storage.space)
    image.header.set_xyzt_units(storage.unit)
    return image


def encode(voxels: Array, grid: Grid, mark: Mark | None, compress: bool) -> bytes:
    """Labels with their `mark`, or else an image."""
    image = image_on(grid, voxels)
    if mark:
        image.header.set_intent("label")
        image.header["descrip"] = f"{_MARK}{mark}"
    content = image.to_bytes()
    return bytes(igzip.compress(content, 1, mtime=0)) if compress else content


def files_of(path: Path) -> list[Path]:
    """The file itself, or both files of a .hdr/.img pair."""
    if path.name.lower().endswith((".nii", ".nii.gz")):
        return [path]
    try:
        return [
            Path(str(each.filename)) for each in nib.Nifti1Pair.filespec_to_file_map(path).values()
        ]
    except ImageFileError:
        return [path]


def _read(path: Path, image: Any, volume: Volume) -> list[Array]:
    proxy, stored, grid = image.dataobj, Path(image.file_map["image"].filename), volume.grid
    opener: Any = igzip.open if stored.suffix.lower() == ".gz" else open
    with _reading(path), opener(stored, "rb") as file:
        file.seek(proxy.offset)
        scratch = np.empty(image.shape[:3][::-1], proxy.dtype)
        volumes = []
        for _ in range(volume.count):
            _fill(file, scratch.reshape(-1).view(np.uint8))
            upright = grid.to_memory(scratch.T)
            volumes.append(_scaled(upright, float(proxy.slope), float(proxy.inter)))
        file.read(1)  # reaching the end is what makes gzip check its checksum
    return volumes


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


def _storage(image: Any) -> Storage:
    header, shape = image.header, tuple(map(int, image.shape[:3]))
    if not isinstance(image, nib.AnalyzeImage):
        return Storage(shape, np.array(image.affine))
    if not isinstance(header, nib.Nifti1Header):  # Analyze, which has no reliable orientation
        header = nib.Nifti1Header.from_header(header)
    elif image.affine is not None and not np.allclose(image.affine, header.get_best_affine()):
        return Storage(shape, np.array(image.affine))  # changed in memory, or not finite
    unit = _UNITS[code] if (code := int(header["xyzt_units"]) % 8) < len(_UNITS) else "unknown"
    in_mm = np.array([[_MILLIMETERS.get(unit, 1.0)]] * 3 + [[1]])
    rigid = None
    with suppress(ValueError, HeaderDataError):  # a qform that is not in use may be garbage
        rigid = header.get_qform() * in_mm
    return Storage(
        shape,
        header.get_best_affine() * in_mm,
        rigid_affine=rigid if rigid is not None and np.isfinite(rigid).all() else None,
        rigid_space=int(header["qform_code"]),
        space=int(header["sform_code"]),
        unit=unit,
        double_precision=isinstance(header, nib.Nifti2Header),
    )


def _is_rigid(affine: Array) -> bool:
    directions = affine[:3, :3] / np.linalg.norm(affine[:3, :3], axis=0)
    return bool(np.allclose(directions.T @ directions, np.eye(3), atol=1e-3))


def _disagreement(storage: Storage) -> tuple[str, ...]:
    if not (storage.space and storage.rigid_space) or storage.rigid_affine is None:
        return ()
    corners = np.array(list(product(*((0, side - 1) for side in (*storage.shape, 1)[:3]), [1])))
    gap = np.linalg.norm(corners @ (storage.affine - storage.rigid_affine).T, axis=1).max()
    if gap <= _AGREEMENT or not _is_rigid(storage.affine):
        return ()
    return (
        f"The sform and qform of {{}} disagree by up to {gap:.0f} mm, and tools differ on which "
        "is right; the sform was used, so check left and right.",
    )
