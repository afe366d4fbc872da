"""Loading a scan and segmenting it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from nibabel.spatialimages import SpatialImage
from numpy.typing import ArrayLike

from fuzzyseg.api import inputs
from fuzzyseg.api.inputs import MethodLike, ScanLike
from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.tumor.hints import Hint
from fuzzyseg.editing.session import Session
from fuzzyseg.io.cases import read_scan
from fuzzyseg.io.discovery import find_case
from fuzzyseg.io.label_files import read_brain_mask
from fuzzyseg.methods import DEFAULT_METHOD
from fuzzyseg.pipeline.align import aligned, with_reference
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.prepare import find_brain
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.scan import Scan

Stated = str | Path | int | SpatialImage | None


def load(
    path: ScanLike | None = None,
    *,
    flair: Stated = None,
    t1: Stated = None,
    t1ce: Stated = None,
    t2: Stated = None,
    channels: Sequence[str] = (),
    register: bool = True,
    resample: bool = False,
    reference: str | None = None,
) -> Scan:
    """Read a case, and register its sequences where they need it. Ground truth is not read.

    Parameters
    ----------
    path : str, Path, Case or nibabel image, optional
        A case folder, a DICOM export, a volume or a picture.
    flair, t1, t1ce, t2 : str, Path, int or nibabel image, optional
        State a sequence outright: a file, a series number in `path`, or "none" to leave it out.
    channels : sequence of str, optional
        What each channel of a stack or a colour picture is, such as ``("t1", "flair", "t1ce")``.
    register : bool
        If false, the sequences are put on the first one's grid by their headers alone.
    resample : bool
        The same as ``register=False``.
    reference : str, optional
        The sequence on whose voxels the scan, and so its labels, lie. By default, the first of
        "flair", "t2", "t1ce" and "t1".

    Returns
    -------
    Scan
        Its `sequences` are arrays whose axes run to inferior, posterior and the patient's left.

    Examples
    --------
    >>> import fuzzyseg
    >>> sorted(fuzzyseg.load("case", t2="none").sequences)
    ['flair', 't1', 't1ce']
    """
    given = {"flair": flair, "t1": t1, "t1ce": t1ce, "t2": t2}
    stated = {name: each for name, each in given.items() if each is not None}
    scan = _read(path, stated, channels, register and not resample)
    return with_reference(aligned(scan), reference) if reference else scan


def _read(
    path: ScanLike | None, stated: dict[str, Any], channels: Sequence[str], register: bool
) -> Scan:
    if images := [each for each in stated.values() if isinstance(each, SpatialImage)]:
        if path is not None or len(images) < len(stated):
            raise InputError("Give every sequence as a nibabel image, or none of them.")
        return inputs.scan_of_images(stated, register)
    if path is not None and not isinstance(path, str | Path):
        if stated or channels:
            raise InputError("Sequences and channels can be stated only along with a path.")
        return inputs.as_scan(path, register)
    texts = {name: str(each) for name, each in stated.items()}
    case = find_case(None if path is None else Path(path), texts, channels)
    return read_scan(case, register=register)


def segment(
    scan: ScanLike,
    method: MethodLike = DEFAULT_METHOD,
    *,
    seed: int | None = None,
    hints: Iterable[Hint] = (),
    from_nothing: bool = False,
    brain_mask: ArrayLike | str | Path | None = None,
    register: bool = True,
    **settings: Any,
) -> Result:
    """Run a method's whole pipeline, with the same voxels as the viewer and the command line.

    Parameters
    ----------
    scan : Scan, Case, str, Path or nibabel image
    method : str, Path or Recipe
        A method's name, a recipe, or a recipe's file.
    seed : int, optional
    hints : iterable of Hint
        Clicks and scribbles, as indices into the scan's arrays, applied in order.
    from_nothing : bool
        Apply the hints to an empty mask instead of the method's.
    brain_mask : array, str or Path, optional
        Your own mask, in place of the automatic one: an array shaped like the scan's, or a file.
    register : bool
        Whether to test the sequences' alignment, unless `load` has done so.
    **settings
        Changes to the method's own settings, such as ``n_clusters=4``.

    Returns
    -------
    Result

    Examples
    --------
    >>> import fuzzyseg
    >>> scan, truth = fuzzyseg.phantom(voxel_size=2.5)
    >>> list(fuzzyseg.segment(scan).sizes)
    ['WT', 'TC', 'ET']
    """
    recipe = inputs.as_recipe(method).with_settings(**settings)
    scan = inputs.as_scan(scan, register)
    if isinstance(brain_mask, str | Path):
        brain_mask = read_brain_mask(Path(brain_mask), scan.grid)
    if brain_mask is not None:
        scan = scan.with_brain(brain_mask)
    if seed is not None:
        recipe = recipe.replace(seed=seed)
    return Session(lambda: scan).run(recipe, hints, from_nothing)


def auto(
    image: ArrayLike | None = None,
    *,
    flair: ArrayLike | None = None,
    t1: ArrayLike | None = None,
    t1ce: ArrayLike | None = None,
    t2: ArrayLike | None = None,
    spacing: Spacing | None = None,
    affine: ArrayLike | None = None,
    **options: Any,
) -> Result:
    """The automatic method on plain arrays. The labels come back in the arrays' own order.

    Parameters
    ----------
    image : array_like, optional
        One image of unknown kind, in place of named sequences.
    flair, t1, t1ce, t2 : array_like, optional
    spacing : tuple of float, optional
        In millimetres, one value an axis. The axes may be in any order.
    affine : array_like, optional
        From indices to RAS millimetres, in place of `spacing`. Then the result can be saved.
    **options
        Those of `segment`.

    Returns
    -------
    Result

    Examples
    --------
    >>> import fuzzyseg
    >>> flair = fuzzyseg.phantom(voxel_size=2.5)[0].sequences["flair"]
    >>> fuzzyseg.auto(flair=flair, spacing=(2.5, 2.5, 2.5)).labels.shape == flair.shape
    True
    """
    given = {"image": image, "flair": flair, "t1": t1, "t1ce": t1ce, "t2": t2}
    return _on_arrays("auto", given, spacing, affine, options)


def cascade(
    image: ArrayLike | None = None,
    *,
    flair: ArrayLike | None = None,
    t1: ArrayLike | None = None,
    t1ce: ArrayLike | None = None,
    t2: ArrayLike | None = None,
    spacing: Spacing | None = None,
    affine: ArrayLike | None = None,
    **options: Any,
) -> Result:
    """The training-free cascade on plain arrays. It takes and gives what `auto` does.

    Parameters
    ----------
    image, flair, t1, t1ce, t2 : array_like, optional
    spacing : tuple of float, optional
    affine : array_like, optional
    **options
        Those of `segment`.

    Returns
    -------
    Result

    Examples
    --------
    >>> import fuzzyseg
    >>> flair = fuzzyseg.phantom(voxel_size=2.5)[0].sequences["flair"]
    >>> list(fuzzyseg.cascade(flair=flair, spacing=(2.5, 2.5, 2.5)).sizes)
    ['WT']
    """
    given = {"image": image, "flair": flair, "t1": t1, "t1ce": t1ce, "t2": t2}
    return _on_arrays("cascade", given, spacing, affine, options)


def _on_arrays(
    method: str,
    given: dict[str, ArrayLike | None],
    spacing: Spacing | None,
    affine: ArrayLike | None,
    options: dict[str, Any],
) -> Result:
    present = {name: array for name, array in given.items() if array is not None}
    if any(isinstance(each, SpatialImage) for each in present.values()):
        raise InputError(f"{method} takes arrays; for nibabel images, use segment(load(flair=…)).")
    scan = Scan.from_arrays(spacing, **present)
    if affine is None:
        return segment(scan, method, **options)
    if spacing is not None:
        raise InputError("Give a spacing or an affine, not both.")
    images = {name: inputs.placed(array, affine) for name, array in scan.sequences.items()}
    upright = inputs.scan_of_images(images, options.get("register", True))
    return _in_stored_order(segment(upright, method, **_turned_options(options, upright.grid)))


def brain_mask(scan: ScanLike) -> Mask:
    """The brain, tumour included, without scalp, skull, eyes or neck. Every method uses it.

    Parameters
    ----------
    scan : Scan, Case, str, Path or nibabel image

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
    return find_brain(inputs.as_scan(scan))


def _turned_options(options: dict[str, Any], grid: Grid) -> dict[str, Any]:
    """Hints and a brain mask, from the caller's order of axes to the upright one."""
    assert grid.storage is not None
    axes, turned = grid.storage.axes, dict(options)

    def upright(hint: Hint) -> Hint:
        hint.check_within(grid.to_file(np.broadcast_to(False, grid.shape)).shape)
        points = (
            tuple(grid.file_index(n, point[axis]) for n, axis in enumerate(axes))
            for point in hint.points
        )
        return replace(hint, points=tuple(points))

    turned["hints"] = [upright(hint) for hint in options.get("hints", ())]
    if not isinstance(mask := options.get("brain_mask"), str | Path | None):
        turned["brain_mask"] = grid.to_memory(np.asarray(mask))
    return turned


def _in_stored_order(result: Result) -> Result:
    grid = result.grid

    def turned(array: Array) -> Array:
        return np.ascontiguousarray(grid.to_file(array))

    return replace(
        result,
        labels=turned(result.labels),
        grid=grid.as_stored(),
        membership=lambda: turned(result.membership()),
    )
