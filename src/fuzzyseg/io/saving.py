"""Writing labels in the format that a file's suffix names, without losing anyone's work."""

from collections.abc import Iterable
from pathlib import Path

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.io import formats, metaimage, nifti
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.io.images import mark_of
from fuzzyseg.io.label_files import NotLabels, is_unedited_result, read_labels, whole_labels
from fuzzyseg.io.marks import Mark, checksum_of
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.scan import Scan


class WouldReplace(InputError):
    """The file to be written holds someone's work, and is replaced only on request."""


def suffixes_for(grid: Grid) -> tuple[str, ...]:
    """The formats that labels on this grid can be saved in, the usual one first."""
    if grid.storage is None:
        if len(grid.shape) == 2:
            return (".png",)
        raise InputError(
            "The grid of these labels is unknown, so a file would not lie on the scan; open the "
            "scan with fuzzyseg, give the arrays an affine, or save them as TIFF from napari."
        )
    is_dicom = bool(grid.source and grid.source.frames)
    return (".nii.gz", ".nii", ".seg.nrrd", ".nrrd", ".mha", *[".dcm"] * is_dicom)


def output_path(path: Path, grid: Grid) -> Path:
    """`path`, with the usual suffix if it has none. A wrong suffix is an error."""
    suffixes = suffixes_for(grid)
    if path.is_dir():
        raise InputError(f"{path} is a folder; give a file name, such as tumour{suffixes[0]}.")
    if path.name.lower().endswith(suffixes):
        return path
    if path.suffix.lower() == ".dcm":
        raise InputError(
            f"A DICOM-SEG refers to a DICOM series, and this scan is none; save as {suffixes[0]}."
        )
    if formats.stem(path) != path.name:
        kind = "a volume" if grid.storage else "a picture"
        raise InputError(
            f"The labels of {kind} are saved as {' or '.join(suffixes)}, not as {path.name}."
        )
    return path.with_name(path.name + suffixes[0])


def check_replaceable(path: Path, inputs: Iterable[Path] = (), force: bool = False) -> None:
    """An unedited result may be replaced, other files only with `force`, and a scan never."""
    if not path.exists() or not path.stat().st_size:
        return
    if any(other.exists() and path.samefile(other) for other in inputs):
        raise InputError(f"{path.name} is one of the inputs, so it was not replaced.")
    if not (is_ours := mark_of(path)) and _is_scan(path):
        raise InputError(f"{path.name} is a scan, so it was not replaced; choose another name.")
    if not force and not is_ours:
        raise WouldReplace(f"fuzzyseg did not write {path.name}, so it was not replaced.")
    if not force and not is_unedited_result(path):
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
    is_drawn: bool = False,
    is_truth: bool = False,
) -> Path:
    """Returns the path written, which may have gained a suffix.

    A person has had a part in labels made `by_hand`, and no method in those that are drawn.
    Those open as the user's own work again, unless they are ground truth.
    """
    path = output_path(path, grid)
    if labels.shape != grid.shape:
        raise InputError(f"The labels have shape {labels.shape}, but their grid has {grid.shape}.")
    check_replaceable(path, inputs, force)
    labels = whole_labels(labels, "The layer")
    checksum = "" if by_hand else checksum_of(grid.upright_copy(labels)[0])
    mark = Mark(convention.code if convention else "unknown", checksum, by_hand and not is_truth)
    write_atomically(
        path, encoded_labels(labels, grid, mark, convention, path.suffix.lower(), is_drawn)
    )
    return path


def write_sequences(scan: Scan, folder: Path) -> list[Path]:
    """Write each sequence as NIfTI on the scan's grid. No file is replaced."""
    paths = sequence_paths(scan, folder)
    for path, image in zip(paths, scan.sequences.values(), strict=True):
        write_atomically(path, nifti.encode(image, scan.grid, None, compress=True))
    return paths


def sequence_paths(scan: Scan, folder: Path) -> list[Path]:
    if scan.grid.storage is None:
        raise InputError("Only volumes with a known position can be saved as aligned sequences.")
    paths = [folder / f"{name}.nii.gz" for name in scan.sequences]
    if existing := next((path for path in paths if path.exists()), None):
        raise InputError(f"{existing} exists, and a scan is never replaced; choose another folder.")
    return paths


def _is_scan(path: Path) -> bool:
    try:
        read_labels(path)
    except NotLabels:
        return True
    except InputError:
        return formats.is_dicom(path)
    return False


def encoded_labels(
    labels: Array,
    grid: Grid,
    mark: Mark,
    convention: Convention | None,
    suffix: str,
    is_drawn: bool = False,
) -> bytes:
    """A file's content. `suffix` is its last one, such as ".gz"."""
    if suffix == ".png":
        from fuzzyseg.io import pictures

        return pictures.encode_labels(labels, mark)
    if suffix == ".nrrd":
        from fuzzyseg.io import nrrd_files

        return nrrd_files.encode_labels(labels, grid, mark, convention)
    if suffix == ".mha":
        return metaimage.encode_labels(labels, grid, mark)
    if suffix == ".dcm":
        from fuzzyseg.io.dicom import seg_writing

        if convention is None:
            raise InputError("A DICOM-SEG names each tissue, so say what these labels mean first.")
        return seg_writing.encode_labels(labels, grid, mark, convention, is_drawn)
    return nifti.encode(labels, grid, mark, compress=suffix == ".gz")
