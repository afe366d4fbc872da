"""The stages in order. The outline is found on a coarse grid and settled on the scan's own."""

from collections.abc import Mapping

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask, Spacing
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box, paste
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.core.tumor.cascade import review
from fuzzyseg.core.tumor.cascade.grid import block_shape, enlarge, fine_box
from fuzzyseg.core.tumor.cascade.refine import CERTAIN, sharpen
from fuzzyseg.core.tumor.cascade.settings import CascadeSettings
from fuzzyseg.core.tumor.cascade.subdivide import subdivide
from fuzzyseg.core.tumor.cascade.survey import by_role, survey
from fuzzyseg.core.tumor.finding import Finding, sequence_notes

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
    shape, head = brain.shape, bounding_box(brain)
    images = {name: image[head] for name, image in by_role(sequences).items()}
    brain, cluster = brain[head], quietly()(cluster)

    report("Locating the tumour", 0.0)
    coarse = survey(images, brain, spacing, settings, cluster)
    view, tumor = coarse.view, coarse.tumor
    notes = sequence_notes(
        sequences, sequences if "image" in sequences and view.images else view.images
    )
    if "image" in sequences:
        notes.insert(
            0, "The sequence is unknown, so the tumour was taken to be bright, as on FLAIR."
        )
    flags = review.sequence_flags(view, tumor, sequences)
    if not tumor.any():
        notes.insert(0, "Nothing stands out from normal tissue, so the result is empty.")
        flags += review.near_miss_flags(coarse.contrast, settings.min_contrast)
        return Finding.nothing(shape, REGIONS if "t1ce" in view.images else ["WT"], notes, flags)
    flags += review.outline_flags(view, coarse.first, tumor, coarse.contrast)

    report("Refining the edge", 0.6)
    block, around = block_shape(spacing), view.box_around(tumor, _FINE_MARGIN)
    box = fine_box(around, block, brain.shape)
    fine = coarse.baseline.apply(images, brain, spacing, box)
    whole = enlarge(tumor[around], block, fine.brain.shape) & fine.brain
    whole, odds = sharpen(fine, whole, settings.smoothing, cluster)

    report("Subdividing the tumour", 0.8)
    parts = subdivide(fine, whole, settings, cluster)
    if parts.core is not None:
        whole = whole | parts.core
    notes += review.part_notes(parts)
    box = _within(head, box)
    return Finding(
        {n: paste(mask, box, shape) for n, mask in ({"WT": whole} | parts.regions).items()},
        lambda: paste(_membership(odds, whole) * fine.brain, box, shape),
        tuple(notes),
        (*flags, *review.part_flags(parts)),
    )


def _membership(odds: Array, whole: Mask) -> Array:
    """Above one half exactly inside the mask, and 0 where the tissue is certainly normal."""
    membership = (0.5 + odds / (2 * CERTAIN)).clip(0, 1)
    return np.where(whole, membership.clip(min=0.51), membership.clip(max=0.49))


def _within(outer: Box, inner: Box) -> Box:
    return tuple(
        slice(whole.start + part.start, whole.start + part.stop)
        for whole, part in zip(outer, inner, strict=True)
    )
