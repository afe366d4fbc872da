"""Every score for every region."""

import math

import numpy as np

from fuzzyseg.core.arrays import Array, Spacing
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.evaluation.lesions import CHALLENGES, MISSED_HD95, lesion_scores
from fuzzyseg.core.evaluation.overlap import overlap_scores
from fuzzyseg.core.evaluation.surface import hd95
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.tissues import Tissue

SCORE_TITLES = {
    "dice": "Dice",
    "hd95": "HD95 (mm)",
    "iou": "IoU",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "precision": "Precision",
    "accuracy": "Accuracy",
    "lesion_dice": "Lesion-wise Dice",
    "lesion_hd95": "Lesion-wise HD95 (mm)",
    "lesions_found": "Lesions found",
    "lesions_missed": "Lesions missed",
    "false_lesions": "False lesions",
    **{
        f"{whose}_{suffix}": f"{whose.capitalize()} ({unit})"
        for suffix, unit in (("mm3", "mm³"), ("mm2", "mm²"), ("px", "pixels"))
        for whose in ("prediction", "truth")
    },
}


def size_unit(spacing: Spacing | None, ndim: int) -> tuple[str, float]:
    """The suffix of a size column, and what one voxel adds to it."""
    return (f"mm{ndim}", math.prod(spacing)) if spacing else ("px", 1)


def score_labels(
    prediction: Array,
    prediction_convention: Convention,
    truth: Array,
    truth_convention: Convention,
    spacing: Spacing | None,
    challenge: str = "glioma",
) -> dict[str, dict[str, float | None]]:
    """Score the regions that both conventions have, leaving out what the truth marks as ignored.

    Without `spacing`, lengths and sizes are in pixels, and there are no lesion-wise scores,
    because those are defined in millimetres.
    """
    rule = CHALLENGES[challenge]
    box = bounding_box((prediction != 0) | (truth != 0), rule.dilations)
    ignored = truth_convention.where(truth[box], Tissue.IGNORE)
    unit, voxel_size = size_unit(spacing, truth.ndim)
    steps = spacing or (1.0,) * truth.ndim
    penalty = MISSED_HD95 if spacing else math.hypot(*truth.shape)

    def score(region: str) -> dict[str, float | None]:
        guess = prediction_convention.mask(prediction[box], region) & ~ignored
        own = truth_convention.mask(truth[box], region)
        row = overlap_scores(guess, own, truth.size - int(np.count_nonzero(ignored)))
        row["hd95"] = hd95(guess, own, steps, penalty)
        if spacing and truth.ndim == 3:
            row.update(lesion_scores(guess, own, spacing, rule))
        row[f"prediction_{unit}"] = int(np.count_nonzero(guess)) * voxel_size
        row[f"truth_{unit}"] = int(np.count_nonzero(own)) * voxel_size
        return {name: row[name] for name in SCORE_TITLES if name in row}

    regions = prediction_convention.regions_scored_by(truth_convention)
    return dict(zip(regions, in_parallel(score, regions), strict=True))


def format_score(name: str, value: float | None) -> str:
    if value is None:
        return "undefined"
    if "hd95" in name:
        return f"{value:.1f}"
    is_count = "lesions" in name or name.startswith(("prediction_", "truth_"))
    return f"{value:.0f}" if is_count else f"{value:.4f}"
