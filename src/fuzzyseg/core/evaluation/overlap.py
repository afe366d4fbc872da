"""Scores from counting voxels."""

import numpy as np

from fuzzyseg.core.arrays import Array, Mask

TRUE_POSITIVE, FALSE_POSITIVE, FALSE_NEGATIVE = 3, 1, 2


def dice(prediction: Mask, truth: Mask) -> float:
    sizes = np.count_nonzero(prediction) + np.count_nonzero(truth)
    return float(2 * np.count_nonzero(prediction & truth) / sizes) if sizes else 1.0


def overlap_scores(prediction: Mask, truth: Mask, voxels: int) -> dict[str, float | None]:
    """The masks may be a crop of an image of `voxels`. An undefined ratio is None."""
    hits = int(np.count_nonzero(prediction & truth))
    false = int(np.count_nonzero(prediction)) - hits
    missed = int(np.count_nonzero(truth)) - hits
    rest = voxels - hits - false - missed
    return {
        "dice": dice(prediction, truth),
        "iou": _ratio(hits, hits + false + missed),
        "sensitivity": _ratio(hits, hits + missed),
        "specificity": _ratio(rest, rest + false),
        "precision": _ratio(hits, hits + false),
        "accuracy": _ratio(hits + rest, voxels),
    }


def error_map(prediction: Mask, truth: Mask) -> Array:
    """uint8 TRUE_POSITIVE, FALSE_POSITIVE and FALSE_NEGATIVE, and 0 elsewhere."""
    return prediction * np.uint8(FALSE_POSITIVE) + truth * np.uint8(FALSE_NEGATIVE)


def _ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None
