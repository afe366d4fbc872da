"""Writing results and aligned sequences."""

from pathlib import Path

from nibabel.spatialimages import SpatialImage

from fuzzyseg.core.errors import InputError
from fuzzyseg.io import nifti, saving
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.scan import Scan


def save(result: Result | LabelMap, path: str | Path, *, force: bool = False) -> Path:
    """Write labels onto the source's own voxels, in the format that the suffix names.

    Parameters
    ----------
    result : Result or LabelMap
    path : str or Path
        .nii.gz, .nii, .seg.nrrd, .mha or, for a scan from DICOM, .dcm; for a picture, .png.
    force : bool
        Also replace labels that are not an unedited result. A scan is never replaced.

    Returns
    -------
    Path
        The file written, which gains the usual suffix if `path` has none.

    Examples
    --------
    >>> import fuzzyseg
    >>> fuzzyseg.save(fuzzyseg.segment("case", "fcm"), "mask").name
    'mask.nii.gz'
    """
    if isinstance(result, LabelMap):
        convention, by_hand, sources = result.convention(), True, []
    else:
        convention, by_hand = result.convention, result.is_corrected
        sources = [file for each in result.scan.sources.values() for file in each.files]
    return saving.write_labels(
        Path(path),
        result.labels,
        result.grid,
        convention,
        inputs=sources,
        force=force,
        by_hand=by_hand,
        is_truth=isinstance(result, LabelMap),
    )


def save_sequences(scan: Scan, folder: str | Path) -> list[Path]:
    """Write a scan's sequences, aligned, as flair.nii.gz and so on. No file is replaced.

    Parameters
    ----------
    scan : Scan
    folder : str or Path

    Returns
    -------
    list of Path

    Examples
    --------
    >>> import fuzzyseg
    >>> len(fuzzyseg.save_sequences(fuzzyseg.load("case"), "aligned"))
    4
    """
    return saving.write_sequences(scan, Path(folder))


def to_nibabel(labels: Result | LabelMap) -> SpatialImage:
    """Labels as a nibabel image, in the voxel order and with the affine of their source.

    Parameters
    ----------
    labels : Result or LabelMap

    Returns
    -------
    nibabel.Nifti1Image

    Examples
    --------
    >>> import fuzzyseg, nibabel
    >>> flair = nibabel.load("case/flair.nii.gz")
    >>> fuzzyseg.to_nibabel(fuzzyseg.segment(flair, "fcm")).shape == flair.shape
    True
    """
    if labels.grid.storage is None:
        raise InputError("These labels have no affine, so they make no nibabel image.")
    return nifti.image_on(labels.grid, labels.labels)
