"""The stages in order. The outline is found on a coarse grid and settled on the scan's own."""

from collections.abc import Mapping

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask, Spacing
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box, paste
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.tumor.cascade import review
from fuzzyseg.core.tumor.cascade.delineate import delineate
from fuzzyseg.core.tumor.cascade.foci import further_foci
from fuzzyseg.core.tumor.cascade.grid import View, block_shape, coarsen, enlarge, fine_box
from fuzzyseg.core.tumor.cascade.locate import Location, locate, normal_tissue
from fuzzyseg.core.tumor.cascade.refine import CERTAIN, SURROUND, refine, sharpen
from fuzzyseg.core.tumor.cascade.settings import CascadeSettings
from fuzzyseg.core.tumor.cascade.standardize import fit_baseline
from fuzzyseg.core.tumor.cascade.subdivide import subdivide
from fuzzyseg.core.tumor.cascade.symmetry import fit_midplane
from fuzzyseg.core.tumor.finding import Finding

_SEQUENCES = ("flair", "t2", "t1ce", "t1")
_COARSE_MARGIN = 30.0  # mm
_FINE_MARGIN = 6.0  # mm


def find_tumor(
    sequences: Mapping[str, Array],
    brain: Mask,
    spacing: Spacing,
    settings: CascadeSettings,
    cluster: Clusterer,
) -> Finding:
    """Segment a glioma in co-registered volumes, whose last axis runs between left and right.

    `sequences` holds any of "flair", "t1", "t1ce" and "t2", or a lone "image" of unknown kind.
    """
    if not brain.any():
        raise InputError("The brain mask is empty, so there is nothing to segment.")
    named = {"flair": sequences["image"]} if "image" in sequences else sequences
    shape, head = brain.shape, bounding_box(brain)
    images = {name: named[name][head] for name in _SEQUENCES if name in named}
    brain, cluster = brain[head], quietly()(cluster)

    report("Locating the tumour", 0.0)
    raw = coarsen(images, brain, spacing)
    view = fit_baseline(raw, raw.brain, 0).of(raw)
    notes = review.sequence_notes(sequences, view.images)
    if not view.images:
        return _nothing(shape, view, notes)
    midplane = fit_midplane(view)
    # A first look shows which tissue to leave out, lest a large tumour be taken for shading.
    normal = normal_tissue(view, locate(view, midplane, settings.symmetry))
    baseline = fit_baseline(raw, normal, settings.bias_degree)
    view = baseline.of(raw)
    location = locate(view, midplane, settings.symmetry)
    if location.contrast <= settings.min_contrast:
        return _nothing(shape, view, notes)

    report("Delineating the tumour", 0.3)
    normal = normal_tissue(view, location)
    first, tumor = _outline(view, location, normal, settings, cluster)
    flags = review.outline_flags(view, first, tumor, location.contrast)

    report("Refining the edge", 0.6)
    block, around = block_shape(spacing), view.box_around(tumor, _FINE_MARGIN)
    box = fine_box(around, block, brain.shape)
    fine = baseline.apply(images, brain, spacing, box)
    whole = enlarge(tumor[around], block, fine.brain.shape) & fine.brain
    whole, odds = sharpen(fine, whole, settings.smoothing, cluster)

    report("Subdividing the tumour", 0.8)
    parts = subdivide(fine, whole, settings, cluster)
    if parts.core is not None:
        whole = whole | parts.core
    if parts.enhancing is not None and not parts.enhancing.any():
        notes.append("The tumour does not enhance.")
    box = _within(head, box)
    return Finding(
        paste(whole, box, shape),
        None if parts.core is None else paste(parts.core, box, shape),
        None if parts.enhancing is None else paste(parts.enhancing, box, shape),
        lambda: paste(_membership(odds, whole) * fine.brain, box, shape),
        tuple(notes),
        (*flags, *review.part_flags(parts)),
    )


def _outline(
    view: View, location: Location, normal: Mask, settings: CascadeSettings, cluster: Clusterer
) -> tuple[Mask, Mask]:
    """The first and the refined outline."""
    shape = view.brain.shape
    box = view.box_around(location.seed, _COARSE_MARGIN)
    first = delineate(view.crop(box), location.seed[box], normal[box], settings.edge_level, cluster)
    first = paste(first, box, shape)
    first |= further_foci(view, first, location, settings.min_focus, cluster)
    box = view.box_around(first, SURROUND)
    near, tumor = view.crop(box), first[box]
    for _ in range(settings.refinements):
        tumor = refine(near, tumor, settings.smoothing, cluster)
    return first, paste(tumor, box, shape)


def _membership(odds: Array, whole: Mask) -> Array:
    """Above one half exactly inside the mask, and 0 where the tissue is certainly normal."""
    membership = (0.5 + odds / (2 * CERTAIN)).clip(0, 1)
    return np.where(whole, membership.clip(min=0.51), membership.clip(max=0.49))


def _nothing(shape: tuple[int, ...], view: View, notes: list[str]) -> Finding:
    core, enhancing = (np.zeros(shape, bool) if "t1ce" in view.images else None for _ in range(2))
    notes = ["Nothing stands out from normal tissue, so the result is empty.", *notes]
    return Finding(
        np.zeros(shape, bool), core, enhancing, lambda: np.zeros(shape, np.float32), tuple(notes)
    )


def _within(outer: Box, inner: Box) -> Box:
    return tuple(
        slice(whole.start + part.start, whole.start + part.stop)
        for whole, part in zip(outer, inner, strict=True)
    )
