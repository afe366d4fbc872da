"""The edits that take more than a brush. Each turns one snapshot into the next, on any thread."""

from dataclasses import replace

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box, components
from fuzzyseg.core.tissues import TUMOR_TISSUES, Tissue
from fuzzyseg.core.tumor.correction.between import filled_between
from fuzzyseg.core.tumor.correction.brush import BallBrush
from fuzzyseg.core.tumor.hints import Hint
from fuzzyseg.editing.document import Snapshot
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.run import Pipeline

Point = tuple[int, ...]


def hinted(hint: Hint, pipeline: Pipeline, now: Snapshot) -> Snapshot:
    recipe = (now.state.method or Recipe.of()).replace(this_case_only=now.state.clicks)
    recipe = recipe.with_hint(pipeline.scan, hint)
    hints = (*now.state.hints, hint)
    labels, convention = pipeline.hinted(now.labels, now.convention(), recipe, hints, now.painted)
    return now.edited(labels, candidates=(convention,), clicks=recipe.this_case_only)


def split(pipeline: Pipeline, now: Snapshot) -> Snapshot:
    """The whole tumour into its three tissues."""
    if "t1ce" not in pipeline.scan.sequences or now.labels.ndim < 3:
        raise InputError("Splitting needs a volume with T1ce; give hints that name the tissues.")
    mender = pipeline.mender(now.state.method or Recipe.of())
    labels, convention = mender.split(now.labels, now.convention())
    return now.edited(labels, candidates=(convention,), is_exact=False)


def with_room_for(tissue: Tissue, now: Snapshot) -> Snapshot:
    """Labels that can hold the tissue. Beside other tissues, plain tumour becomes oedema."""
    convention = now.convention()
    if (target := convention.holding(tissue, now.usual)) == convention:
        return now.edited(now.labels, candidates=(convention,))
    labels = convention.translate(now.labels, target)
    return now.edited(labels, candidates=(target,), is_exact=False)


def rerun(changes: dict[str, object], pipeline: Pipeline, now: Snapshot) -> Snapshot:
    """Run again with part of the recipe changed, and keep what was painted since."""
    if (old := now.state.recipe) is None:
        raise InputError("These labels come from no recipe; use hints or the brush.")
    before = None if now.state.is_exact else _in_convention_of(now, pipeline, old)
    recipe = old.replace(**changes)
    made_by = {"method": recipe.replace(this_case_only=None), "clicks": recipe.this_case_only}
    if before is None:
        result = pipeline.run(recipe)
        return now.edited(result.labels, candidates=(result.convention,), **made_by)
    after = _in_convention_of(now, pipeline, recipe)
    return now.edited(np.where(now.labels != before, now.labels, after), **made_by)


def with_cluster_toggled(point: Point, pipeline: Pipeline, now: Snapshot) -> Snapshot:
    recipe = now.state.recipe
    result = recipe and pipeline.run(recipe)
    if not (recipe and result and result.cluster_map):
        raise InputError("This result has no clusters to pick; use hints or the brush.")
    if not (cluster := int(result.cluster_map()[point])):
        raise InputError("That voxel is outside the brain, so it is in no cluster.")
    picked = recipe.with_choices(
        pipeline.scan, clusters=sorted({*result.chosen_clusters} ^ {cluster})
    )
    return rerun({"this_case_only": picked.this_case_only}, pipeline, now)


def with_lesion(point: Point, keep: bool, now: Snapshot) -> Snapshot:
    """Remove the lesion at `point`; or, to `keep` it, remove all the others."""
    whole = now.convention().mask(now.labels)
    if not whole[point]:
        raise InputError("There is no lesion there; click on one.")
    box, labels = bounding_box(whole), now.labels.copy()
    parts = components(whole[box])[0]
    own = parts == parts[tuple(at - part.start for at, part in zip(point, box, strict=True))]
    labels[box][whole[box] & (own != keep)] = 0
    return now.edited(labels, is_exact=False)


def between_slices(strokes: Array, label: int, axis: int, now: Snapshot) -> Snapshot:
    """`strokes` are the flat indices that got `label` on some slices across `axis`."""
    drawn = np.zeros(now.labels.shape, bool)
    drawn.put(strokes, True)
    spacing = now.origin.grid.spacing or (1.0,) * drawn.ndim
    added = filled_between(drawn, axis, spacing) if drawn.ndim == 3 else drawn & False
    if not added.any():
        raise InputError("Paint one tissue on two or more slices first, with a gap between them.")
    return now.edited(np.where(added, now.labels.dtype.type(label), now.labels), is_exact=False)


def with_ball(
    brush: BallBrush, image: Array, stroke: tuple[Point, ...], tissue: Tissue | None, now: Snapshot
) -> Snapshot:
    """A stroke of the 3-D brush on `image`. With no tissue, it erases."""
    if tissue and tissue is not Tissue.TUMOR:
        now = with_room_for(tissue, now)
    label, spacing = label_for(now.convention(), tissue), now.origin.grid.spacing
    labels = brush.painted(
        now.labels, image, np.array(stroke), label, spacing or (1.0,) * image.ndim
    )
    return now.edited(labels, is_exact=False)


def with_convention(convention: Convention, now: Snapshot) -> Snapshot:
    stated = replace(now.label_map(), candidates=(convention,))
    return now.edited(now.labels, candidates=(stated.convention(),), is_exact=False)


def label_for(convention: Convention | None, tissue: Tissue | None) -> int:
    """The label that the brush paints. Plain tumour is oedema where there are tissues."""
    if tissue is None:
        return 0
    if convention is None:
        return 1
    return next(filter(None, map(convention.value, (tissue, *TUMOR_TISSUES))), 1)


def _in_convention_of(now: Snapshot, pipeline: Pipeline, recipe: Recipe) -> Array:
    """A recipe's labels, with tissues if the document has been given them since."""
    result = pipeline.run(recipe)
    return result.convention.translate(result.labels, now.convention())
