"""Figures for papers."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from fuzzyseg.api import inputs
from fuzzyseg.api.inputs import ConventionLike, LabelsLike, MethodLike, ScanLike
from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.core.words import FITTED
from fuzzyseg.figures import drawing
from fuzzyseg.figures.panels import comparison
from fuzzyseg.figures.panels import stages as stage_panels
from fuzzyseg.figures.sheet import Figure, Panel, sheet
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.cases import read_truth
from fuzzyseg.io.discovery import find_case
from fuzzyseg.methods import DEFAULT_METHOD
from fuzzyseg.pipeline.align import onto_scan
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.pipeline.scan import Scan


def figure(
    case: ScanLike,
    methods: Sequence[MethodLike] | None = None,
    labels: Sequence[LabelsLike] = (),
    *,
    truth: LabelsLike | None = None,
    planes: Sequence[str] = ("axial",),
    slices: Sequence[int] = (),
    sequence: str | None = None,
    errors: bool = False,
    stages: bool = False,
    published: bool = False,
    truth_convention: ConventionLike = None,
    prediction_convention: ConventionLike = None,
    register: bool = True,
) -> Figure:
    """The scan, its truth and each result side by side, on the slice with most tumour.

    Parameters
    ----------
    case : Scan, Case, str, Path or nibabel image
        A folder or a Case brings its ground truth.
    methods : sequence of str, Path or Recipe, optional
        These are run. By default `auto` is, unless there are `labels`.
    labels : sequence of Result, LabelMap, str or Path
    truth : LabelMap, str or Path, optional
    planes : sequence of {"axial", "coronal", "sagittal"}
    slices : sequence of int
        The file's own numbers, from 0, in each of the planes.
    sequence : str, optional
        The one to draw on; by default FLAIR, or the first that there is.
    errors : bool
        Colour true positives, false positives and false negatives, not tissues.
    stages : bool
        Show one method's stages instead.
    published : bool
        Run each method as its paper does.
    truth_convention, prediction_convention : str, optional
    register : bool

    Returns
    -------
    Figure
        Its `save` writes PNG, PDF or SVG.

    Examples
    --------
    >>> import fuzzyseg
    >>> scan, truth = fuzzyseg.phantom(voxel_size=2.5)
    >>> fuzzyseg.figure(scan, ["fcm", "kmeans"], truth=truth)
    <Figure of 4 panels>
    """
    case = find_case(Path(case)) if isinstance(case, str | Path) else case
    scan, stated = inputs.as_scan(case, register), inputs.as_convention(truth_convention)
    true = read_truth(case, scan, stated) if isinstance(case, Case) and truth is None else None
    if truth is not None:
        true = onto_scan(inputs.as_labels(truth, stated, as_truth=True), scan)
    if (sequence := sequence or scan.primary) not in scan.sequences:
        raise InputError(f"This case has no '{sequence}'; choose from {', '.join(scan.sequences)}.")
    if errors and true is None:
        raise InputError("Errors can be coloured only against ground truth, and there is none.")
    if methods is None:
        methods = () if labels else (DEFAULT_METHOD,)
    pipeline, recipes = Pipeline(scan), inputs.named_recipes(methods, published)
    if stages and (len(recipes) != 1 or labels):
        raise InputError("Stages are those of exactly one method.")
    results = [
        _marked(replace(LabelMap.of(pipeline.run(each)), name=name), each, scan)
        for name, each in recipes
    ]
    for each in labels:
        own = onto_scan(inputs.as_labels(each, prediction_convention), scan)
        results.append(_marked(own, each.recipe, scan) if isinstance(each, Result) else own)
    first = Panel(SEQUENCE_TITLES[sequence], scan.sequences[sequence])
    if stages:
        panels = stage_panels(first, pipeline, recipes[0][1])
    else:
        panels = comparison(first, true, results, errors)
    masks = [each.labels != 0 for each in filter(None, [true, *results])]
    cuts = [cut.framing(first.image) for cut in _cuts(scan.grid, planes, slices, masks)]
    return sheet(cuts, panels)


def _marked(labels: LabelMap, recipe: Recipe, scan: Scan) -> LabelMap:
    """Its title says if it was tuned on this very scan."""
    return replace(labels, name=labels.name + FITTED * (scan.checksum in recipe.fitted_to))


def _cuts(
    grid: Grid, planes: Sequence[str], slices: Sequence[int], masks: list[Mask]
) -> list[drawing.Cut]:
    planes = [planes] if isinstance(planes, str) else planes
    if not planes or not set(planes) <= set(drawing.PLANES):
        raise InputError(f"A plane is {', '.join(drawing.PLANES)}.")
    axes = [drawing.PLANES.index(each) for each in planes][: 1 if len(grid.shape) == 2 else None]
    if slices:
        return [drawing.numbered(grid, axis, number) for axis in axes for number in slices]
    return [drawing.most_telling(grid, axis, masks) for axis in axes]
