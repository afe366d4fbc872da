"""Reading labels, scoring them and measuring them."""

from dataclasses import replace

import numpy as np

from fuzzyseg.api import inputs
from fuzzyseg.api.inputs import ConventionLike, LabelsLike, ScanLike
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.cases import placed_on_scan
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.lesions import Lesions, atlas_of, measure_lesions
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.scoring import Scores, compare


def read_labels(
    path: LabelsLike, convention: ConventionLike = None, *, as_truth: bool = False
) -> LabelMap:
    """Read labels from NIfTI, NRRD, MHA, DICOM-SEG, a picture or a nibabel image.

    Parameters
    ----------
    path : str, Path or nibabel image
    convention : str, optional
        A convention's name, or a mapping such as "1=edema,2=core,3=enhancing".
    as_truth : bool
        Let the name of a challenge's own ground truth settle the convention.

    Returns
    -------
    LabelMap
        Its `labels` are oriented like a loaded scan's arrays.

    Examples
    --------
    >>> import fuzzyseg
    >>> fuzzyseg.read_labels("case/seg.nii.gz", "brats2023").convention().regions
    ('WT', 'TC', 'ET')
    """
    return inputs.as_labels(path, convention, as_truth)


def score(
    prediction: LabelsLike,
    truth: LabelsLike,
    *,
    prediction_convention: ConventionLike = None,
    truth_convention: ConventionLike = None,
    challenge: str | None = None,
    same_voxels: bool = False,
    scan: ScanLike | None = None,
) -> Scores:
    """Score as BraTS does.

    Parameters
    ----------
    prediction, truth : Result, LabelMap, str, Path or nibabel image
    prediction_convention, truth_convention : str, optional
        Needed only where the labels do not settle their own.
    challenge : {"glioma", "meningioma", "metastases"}, optional
        Whose lesion-wise rule to use. By default, that of the truth's own challenge, or glioma.
    same_voxels : bool
        Ignore the headers, and take the two files' voxels to correspond.
    scan : Scan, Case, str or Path, optional
        The study, if the two were drawn on different series of it. A result brings its own.

    Returns
    -------
    Scores
        As in ``scores["WT"]["dice"]``. An undefined ratio is None.

    Examples
    --------
    >>> import fuzzyseg
    >>> scan, truth = fuzzyseg.phantom(voxel_size=2.5)
    >>> fuzzyseg.score(fuzzyseg.segment(scan), truth)["WT"]["dice"] > 0.8
    True
    """
    guess = inputs.as_labels(prediction, prediction_convention)
    own = inputs.as_labels(truth, truth_convention, as_truth=True)
    if prediction is truth or guess.labels is own.labels:
        raise InputError("The prediction and the truth are the same labels.")
    if same_voxels:
        guess, own = _on_same_voxels(guess, own)
    elif scan is not None:
        study = inputs.as_scan(scan)
        guess, own = placed_on_scan(guess, study), placed_on_scan(own, study)
    elif isinstance(prediction, Result) and prediction.scan.moves:
        own = placed_on_scan(own, prediction.scan)
    return compare(guess, replace(own, challenge=challenge) if challenge else own)


def measure(
    labels: LabelsLike, scan: ScanLike | None = None, *, convention: ConventionLike = None
) -> Lesions:
    """Each lesion's volumes, centre, location and RANO diameters.

    Parameters
    ----------
    labels : Result, LabelMap, str, Path or nibabel image
    scan : Scan, Case, str or Path, optional
        Gives locations and `midline_shift`. Without it, or a result's own, there are only sides,
        by the image's middle.
    convention : str, optional

    Returns
    -------
    Lesions
        A list, the largest first. Its `rows()` suit ``pandas.DataFrame``.

    Examples
    --------
    >>> import fuzzyseg
    >>> scan, truth = fuzzyseg.phantom(voxel_size=2.5)
    >>> fuzzyseg.measure(truth).rows()[0]["measurable"]
    True
    """
    found = inputs.as_labels(labels, convention, as_truth=True)
    if scan is None and isinstance(labels, Result):
        scan = labels.scan
    if scan is None:
        return measure_lesions(found)
    own = inputs.as_scan(scan)
    return measure_lesions(placed_on_scan(found, own), atlas_of(own))


def _on_same_voxels(guess: LabelMap, own: LabelMap) -> tuple[LabelMap, LabelMap]:
    """The header that is kept is the truth's, unless that is the one that was lost."""
    storage = own.grid.storage
    if storage and np.array_equal(storage.affine, np.eye(4)):
        return guess, own.on_voxels_of(guess.grid)
    return guess.on_voxels_of(own.grid), own
