"""The stages for a volume: choose the lesions, settle their edges, and review."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.clustering import Clusterer
from fuzzyseg.core.imaging import bounding_box, fill_holes, paste, resize
from fuzzyseg.core.network.signature import shows_only_core
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.core.tumor.cascade import review as cascade_review
from fuzzyseg.core.tumor.cascade.regions import large_parts
from fuzzyseg.core.tumor.cascade.subdivide import Parts
from fuzzyseg.core.tumor.cascade.survey import Survey, by_role
from fuzzyseg.core.tumor.finding import Finding
from fuzzyseg.core.tumor.learned import review
from fuzzyseg.core.tumor.learned.edges import tumor_evidence
from fuzzyseg.core.tumor.learned.lesions import ABSENT, choose_lesions, membership
from fuzzyseg.core.tumor.learned.prediction import Prediction
from fuzzyseg.core.tumor.learned.settings import JoinedSettings
from fuzzyseg.core.tumor.learned.tissues import split_tumor

# mL. Unless it enhances, a smaller lesion cannot be told from a plaque or a small infarct.
_SMALLEST_TUMOR, _SMALLEST_IF_ENHANCING = 4.0, 0.4
_UNLIKE = 0.5  # log odds
_SURELY = 1.5  # log odds
# Log odds. The network learned an edge between the heads' tight outlines and BraTS's wide ones.
_WIDER_IF_STRIPPED = 0.6
_SPECK = 0.1  # mL


def fit_to_volume(
    sequences: Mapping[str, Array],
    brain: Mask,
    spacing: Spacing,
    prediction: Prediction,
    cascade: Survey,
    settings: JoinedSettings,
    cluster: Clusterer,
) -> Finding:
    """Join the network's `prediction` with the `cascade`'s outline, on the scan's own voxels."""
    usable, (whole_odds, core_odds, enhancing_odds) = cascade.view.images, prediction.odds
    notes = cascade_review.sequence_notes(sequences, usable)
    second = resize(cascade.tumor.view(np.uint8), whole_odds.shape)
    if "flair" not in usable and second.any():
        # Few training scans lacked FLAIR, so here the cascade also helps to place the tumour.
        whole_odds = whole_odds + 2 * settings.cascade_weight * (2 * second - 1)
    lesions = None
    if shows_only_core(usable) and not settings.estimate_edema:
        # The cascade outlines oedema too, so it may confirm a core but not move its edge.
        alone = settings.replace(cascade_weight=0)
        lesions = choose_lesions(
            core_odds, second, prediction.spacing, _SMALLEST_IF_ENHANCING, alone
        )
    if only_core := bool(lesions and lesions.kept):
        notes.append("Without FLAIR or T2, only the core was outlined, and not its oedema.")
    if lesions is None or not only_core:
        enhances = "t1ce" in usable and enhancing_odds.max() > _SURELY
        least = _SMALLEST_IF_ENHANCING if enhances else _SMALLEST_TUMOR
        lesions = choose_lesions(whole_odds, second, prediction.spacing, least, settings)
    second_size = np.count_nonzero(cascade.tumor) * cascade.view.voxel_ml
    either = cascade.tumor | (resize(whole_odds, cascade.tumor.shape) > 0)
    odd = [name for name, odds in prediction.unlike.items() if odds > _UNLIKE]
    flags = [
        *cascade_review.sequence_flags(cascade.view, either, sequences, odd),
        *review.lesion_flags(lesions, second_size, "mL"),
    ]
    if not (lesions.kept and usable):
        notes.insert(0, "The network sees no tumour, so the result is empty.")
        return Finding.nothing(brain.shape, REGIONS if "t1ce" in usable else ["WT"], notes, flags)

    report("Fitting the edges", 0.8)
    box = tuple(
        slice(part.start * fine // coarse, -(-part.stop * fine // coarse))
        for part, fine, coarse in zip(
            bounding_box(lesions.odds > ABSENT), brain.shape, whole_odds.shape, strict=True
        )
    )
    view = cascade.baseline.apply(by_role(sequences), brain, spacing, box)
    odds, cluster = resize(lesions.odds, brain.shape, box), quietly()(cluster)
    if not (prediction.has_skull or only_core):
        odds += _WIDER_IF_STRIPPED
    if settings.clustering_weight:
        odds += settings.clustering_weight * tumor_evidence(view, odds, settings.smoothing, cluster)
    whole = large_parts(view.brain & (odds > 0), _SPECK / view.voxel_ml, 0)
    whole = fill_holes(whole) & view.brain
    parts = Parts(None, None)
    if "t1ce" in usable:
        core, enhancing = (resize(each, brain.shape, box) for each in (core_odds, enhancing_odds))
        parts = split_tumor(view, whole, core, enhancing, settings, cluster)
        if only_core:
            # With T1 to compare, a rim is plain enough to bound the core better than the network.
            if "t1" in usable and parts.core is not None and not parts.estimated:
                whole = parts.core
            parts = replace(parts, core=whole)
    notes += cascade_review.part_notes(parts)
    flags += cascade_review.part_flags(parts)
    return Finding(
        {n: paste(mask, box, brain.shape) for n, mask in ({"WT": whole} | parts.regions).items()},
        lambda: paste(membership(odds, whole) * view.brain, box, brain.shape),
        tuple(notes),
        tuple(flags),
    )
