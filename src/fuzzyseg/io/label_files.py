"""Reading and writing label images, whatever their format."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.conventions import BINARY, BRATS2023, CONVENTIONS, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box, paste
from fuzzyseg.io import datasets, names, nifti, pictures
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.io.marks import Mark, checksum_of
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap, check_same_grid, conventions_fitting, values_in
from fuzzyseg.pipeline.prepare import finite

_NEARLY_WHOLE = 0.05  # scaling through a small integer type leaves values such as 0.9882
_MOST_LABELS = 32
_MOST_TISSUES = 4
_FAINTEST_WHITE = 16
_MOST_GREY = 0.35  # the share of a lossy or smoothed mask that may be neither black nor white


class WouldReplace(InputError):
    """The file to be written is an input, or holds someone's work."""


def read_labels(path: Path) -> LabelMap:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        raise InputError(f"{path} is a folder; give the file of labels in it.")
    if names.is_picture(path):
        stored, mark = pictures.read_label_picture(path), pictures.mark_of(path)
        stored = stored if mark else _black_and_white(stored, path)
        grid = Grid(stored.shape, source=path)
    else:
        volume = nifti.open_volume(path)
        if volume.count > 1:
            raise InputError(f"{path.name} holds {volume.count} volumes, but labels need one.")
        stored, grid, mark = volume.read()[0], volume.grid, volume.mark
    labels = whole_labels(stored, path.name)
    values = values_in(labels)
    if len(values) > _MOST_LABELS and not mark:
        raise _not_labels(path.name)
    if values == [255]:
        labels, values = labels // np.uint8(255), [1]
    return LabelMap(labels, grid, path.name, _candidates(path, grid, values, mark))


def read_brain_mask(path: Path, grid: Grid) -> Mask:
    """The non-zero voxels of a file that lies on `grid`."""
    mask = read_labels(path)
    check_same_grid(mask.name, mask.grid, "the scan", grid)
    return mask.labels != 0


def whole_labels(stored: Array, name: str) -> Array:
    """Unsigned integers, from any array whose values are all nearly whole."""
    if stored.dtype == np.uint8:
        return stored
    box = bounding_box(stored)
    part = finite(stored[box])
    rounded = np.rint(part) if part.dtype.kind == "f" else part.astype(np.int64)
    if part.size and (
        np.abs(part - rounded).max() > _NEARLY_WHOLE or rounded.min() < 0 or rounded.max() > 65535
    ):
        raise _not_labels(name)
    dtype = np.uint8 if not part.size or rounded.max() < 256 else np.uint16
    return paste(rounded.astype(dtype), box, stored.shape)


def written_by_fuzzyseg(path: Path) -> bool:
    return _mark_of(path) is not None


def is_unedited_result(path: Path) -> bool:
    """Whether the file is a method's output as it came, which is no one's work and no truth."""
    mark = _mark_of(path)
    try:
        return bool(
            mark and mark.checksum and mark.checksum == checksum_of(read_labels(path).labels)
        )
    except InputError:
        return False


def output_path(path: Path, grid: Grid) -> Path:
    """`path`, with the format's suffix if it has none. A wrong suffix is an error."""
    is_flat = grid.header is None and len(grid.shape) == 2
    if grid.header is None and not is_flat:
        raise InputError(
            "The grid of these labels is unknown, so a NIfTI file would not lie on the scan; "
            "open the scan with fuzzyseg, or save them as TIFF from napari."
        )
    suffixes = (".png",) if is_flat else (".nii.gz", ".nii")
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name, such as tumour{suffixes[0]}.")
    if path.name.lower().endswith(suffixes):
        return path
    if names.is_volume(path) or names.is_picture(path):
        kind = "a picture" if is_flat else "a volume"
        raise InputError(
            f"The labels of {kind} are saved as {' or '.join(suffixes)}, not as {path.name}."
        )
    return path.with_name(path.name + suffixes[0])


def check_replaceable(path: Path, inputs: Iterable[Path], edits_too: bool = False) -> None:
    """An earlier result may be replaced. An input, or a file that holds anything else, may not."""
    if not path.exists() or not path.stat().st_size:
        return
    if any(other.exists() and path.samefile(other) for other in inputs):
        raise WouldReplace(f"{path.name} is one of the inputs, so it was not replaced.")
    if not written_by_fuzzyseg(path):
        raise WouldReplace(f"fuzzyseg did not write {path.name}, so it was not replaced.")
    if not edits_too and not is_unedited_result(path):
        raise WouldReplace(f"{path.name} holds edited labels, so it was not replaced.")


def write_labels(
    path: Path,
    labels: Array,
    grid: Grid,
    convention: Convention | None,
    *,
    inputs: Iterable[Path] = (),
    force: bool = False,
    by_hand: bool = False,
) -> Path:
    """Returns the path written, which may have gained a suffix."""
    path = output_path(path, grid)
    if labels.shape != grid.shape:
        raise InputError(f"The labels have shape {labels.shape}, but their grid has {grid.shape}.")
    if not force:
        check_replaceable(path, inputs)
    labels = whole_labels(labels, "The layer")
    mark = Mark(
        convention.name if convention else "unknown", "" if by_hand else checksum_of(labels)
    )
    if names.is_picture(path):
        content = pictures.encode_labels(labels, mark)
    else:
        content = nifti.encode_labels(labels, grid, mark, compress=path.suffix.lower() == ".gz")
    write_atomically(path, content)
    return path


def _mark_of(path: Path) -> Mark | None:
    try:
        return pictures.mark_of(path) if names.is_picture(path) else nifti.open_volume(path).mark
    except InputError:
        return None


def _candidates(
    path: Path, grid: Grid, values: list[int], mark: Mark | None
) -> tuple[Convention, ...]:
    """The surest evidence that the values do not contradict."""
    # Other tools copy headers, so even our own record may describe different voxels.
    recorded = mark and CONVENTIONS.get(mark.convention)
    if recorded and recorded.allows(values):
        return (recorded,)
    dataset = datasets.dataset_of(path)
    is_mask = values == [1] or (len(values) < 2 and names.is_picture(path))
    if is_mask and not (dataset and datasets.in_decathlon_layout(path)):
        return (BINARY,)
    if dataset and dataset.convention and dataset.convention.allows(values):
        return (dataset.convention,)
    edition = names.edition_of(path.absolute(), grid.shape)
    if edition and edition.allows(values) and not dataset:
        return (edition,)
    # An empty volume has missed the core and the enhancing part too, whatever its convention.
    return conventions_fitting(values) if values else (BRATS2023,)


def _black_and_white(pixels: Array, path: Path) -> Array:
    """Undo the grey that JPEG or anti-aliasing puts round a white mask."""
    peak = float(pixels.max())
    if not peak or (len(np.unique(pixels)) <= _MOST_TISSUES + 1 and not pictures.is_lossy(path)):
        return pixels
    if peak < _FAINTEST_WHITE and pictures.is_lossy(path):
        raise InputError(f"{path.name} is a JPEG, which cannot keep values this small; use PNG.")
    visible = pixels[pixels > 0.2 * peak]
    if (visible < 0.8 * peak).mean() > _MOST_GREY:
        raise _not_labels(path.name)
    return (pixels > peak / 2).astype(np.uint8)


def _not_labels(name: str) -> InputError:
    return InputError(f"{name} is a probability map or an image, not labels; threshold it first.")
