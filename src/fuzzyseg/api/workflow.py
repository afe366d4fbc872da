"""Load, segment, score and save."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from fuzzyseg.core.arrays import Mask, Spacing
from fuzzyseg.core.conventions import convention_named
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.scores import Scores
from fuzzyseg.core.tumor.finding import Hint
from fuzzyseg.io.cases import read_scan
from fuzzyseg.io.discovery import find_case
from fuzzyseg.io.folders import unwrapped
from fuzzyseg.io.label_files import read_brain_mask, read_labels, write_labels
from fuzzyseg.methods import DEFAULT_METHOD
from fuzzyseg.pipeline.labels import LabelMap, compare
from fuzzyseg.pipeline.prepare import find_brain
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.run import run
from fuzzyseg.pipeline.scan import Scan


def load(path: str | Path, *, resample: bool = False) -> Scan:
    """Read a case folder, a NIfTI file or a picture. Ground truth is not read.

    Parameters
    ----------
    path : str or Path
    resample : bool
        Put sequences on the first one's grid by their headers. This is not registration.

    Returns
    -------
    Scan
        Its `sequences` are arrays whose axes run to inferior, posterior and the patient's left.
    """
    return read_scan(find_case(Path(path)), resample=resample)


def segment(
    scan: Scan | str | Path,
    method: str | Recipe = DEFAULT_METHOD,
    *,
    seed: int | None = None,
    hints: Iterable[Hint] = (),
    from_nothing: bool = False,
    brain_mask: ArrayLike | str | Path | None = None,
    **settings: Any,
) -> Result:
    """Run a method's whole pipeline, with the same voxels as the viewer and the command line.

    Parameters
    ----------
    scan : Scan, str or Path
    method : str or Recipe
    seed : int, optional
    hints : iterable of Hint
        Clicks and scribbles, as indices into the scan's arrays, applied in order.
    from_nothing : bool
        Apply the hints to an empty mask instead of the method's.
    brain_mask : array, str or Path, optional
        Your own mask, in place of the automatic one: an array shaped like the scan's, or a file.
    **settings
        Changes to the method's own settings, such as ``n_clusters=4``.

    Examples
    --------
    >>> import fuzzyseg
    >>> scan, truth = fuzzyseg.phantom(voxel_size=2.5)
    >>> list(fuzzyseg.segment(scan).sizes)
    ['WT', 'TC', 'ET']
    """
    recipe = (method if isinstance(method, Recipe) else Recipe.of(method)).with_settings(**settings)
    scan = scan if isinstance(scan, Scan) else load(scan)
    if isinstance(brain_mask, str | Path):
        brain_mask = read_brain_mask(Path(brain_mask), scan.grid)
    if brain_mask is not None:
        scan = scan.with_brain(brain_mask)
    if seed is not None:
        recipe = recipe.replace(seed=seed)
    if added := [{"tumor": hint.tumor, "points": hint.points} for hint in hints]:
        earlier = recipe.choices_for(scan)
        recipe = recipe.with_choices(scan, hints=[*(earlier.hints if earlier else ()), *added])
    if from_nothing:
        recipe = recipe.with_choices(scan, from_nothing=True)
    return run(scan, recipe)


def auto(
    image: ArrayLike | None = None,
    *,
    flair: ArrayLike | None = None,
    t1: ArrayLike | None = None,
    t1ce: ArrayLike | None = None,
    t2: ArrayLike | None = None,
    spacing: Spacing | None = None,
    **options: Any,
) -> Result:
    """The automatic method on plain arrays: any named sequences, or one `image` of unknown kind.

    `spacing` is in millimetres, one value an axis. `options` are those of `segment`.
    """
    given = {"image": image, "flair": flair, "t1": t1, "t1ce": t1ce, "t2": t2}
    present = {name: array for name, array in given.items() if array is not None}
    return segment(Scan.from_arrays(spacing, **present), "auto", **options)


def brain_mask(scan: Scan | str | Path) -> Mask:
    """The brain, tumour included, without scalp, skull, eyes or neck. Every method uses it.

    Parameters
    ----------
    scan : Scan, str or Path

    Returns
    -------
    ndarray of bool
        Shaped like the scan's arrays.

    Examples
    --------
    >>> import fuzzyseg
    >>> scan, truth = fuzzyseg.phantom(voxel_size=2.5)
    >>> bool(fuzzyseg.brain_mask(scan)[truth.labels > 0].all())
    True
    """
    return find_brain(scan if isinstance(scan, Scan) else load(scan))


def save(result: Result, path: str | Path, *, force: bool = False) -> Path:
    """Write the labels onto the source file's voxels, and return the path written.

    A file that is anything but an unedited earlier result is replaced only with `force`.
    """
    return write_labels(Path(path), result.labels, result.grid, result.convention, force=force)


def score(
    prediction: Result | LabelMap | str | Path,
    truth: Result | LabelMap | str | Path,
    *,
    prediction_convention: str | None = None,
    truth_convention: str | None = None,
) -> Scores:
    """Score as BraTS does: ``scores["WT"]["dice"]``. An undefined ratio is None.

    A convention need be named only where the file does not settle it.
    """
    both = _label_map(prediction, prediction_convention), _label_map(truth, truth_convention)
    if both[0].labels is both[1].labels:
        raise InputError("The prediction and the truth are the same labels.")
    return compare(*both)


def _label_map(source: Result | LabelMap | str | Path, convention: str | None) -> LabelMap:
    stated = convention_named(convention) if convention else None
    if isinstance(source, Result):
        source = LabelMap.of(source)
    if not isinstance(source, LabelMap):
        source = read_labels(unwrapped(Path(source)))
    return source.following(stated)
