"""How a hint moves the edge of the enhancing tumour, which is a matter of brightness on T1ce."""

import math

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import bounding_box, distance_to, gaussian, joined, paste
from fuzzyseg.core.tumor.correction.outline import Pin

_NOISE_BLUR = 0.7  # mm
_REACH = 20.0  # mm over which a hint's brightness sets the level
_SMALLEST_MARK = 2.0  # mm round a hint that follow it in any case
_PAST_HINT = 0.4  # of the way from the hint's brightness to that of the tissue that it leaves
_FALSE_PART = 1500.0  # mm³; a separate enhancing part no larger than this goes whole


def moved_enhancement(
    t1ce: Array | None,
    whole: Mask,
    old_core: Mask,
    core: Mask,
    enhancing: Mask,
    pins: list[Pin],
    spacing: Spacing,
) -> Mask:
    """The enhancing part within the mended `core`, after the last of the `pins`."""
    box = bounding_box(whole)
    corner, shape = [part.start for part in box], whole[box].shape
    marks = np.zeros(whole.shape, np.int8)
    for says, points in pins:
        marks[tuple(points.T)] = 1 if says else -1
    adding, points = pins[-1][0], pins[-1][1] - corner
    hinted = np.zeros(shape, bool)
    hinted[tuple(points.T)] = True
    full, gained = whole.shape, (core & ~old_core)[box]
    whole, core, marks, enhancing = whole[box], core[box], marks[box], (enhancing & core)[box]
    image = gaussian(whole if t1ce is None else t1ce[box], _NOISE_BLUR, spacing, whole)
    if t1ce is not None and enhancing.any() and (whole & ~enhancing).any():
        level = (np.median(image[enhancing]) + np.median(image[whole & ~enhancing])) / 2
        enhancing = enhancing | gained & (image > level)
    if (mistaken := hinted & (enhancing != adding)).any():
        others = (whole if adding else core) & (enhancing != adding)
        change = _alike(image if adding else -image, others, mistaken, adding, spacing) & core
        enhancing = enhancing ^ change
    return paste((enhancing | (marks > 0)) & (marks >= 0) & core, box, full)


def _alike(image: Array, others: Mask, mistaken: Mask, adding: bool, spacing: Spacing) -> Mask:
    """Those of the `others` that are joined to the hint, and about as bright or brighter."""
    part = joined(others, mistaken)
    if not adding and np.count_nonzero(part) * math.prod(spacing) <= _FALSE_PART:
        return part
    away = distance_to(mistaken, _REACH, spacing)
    own, usual = np.median(image[mistaken]), np.median(image[others & (away <= _REACH)])
    level = own - _PAST_HINT * abs(own - usual)
    fading = (away / _REACH) ** 2 * abs(own - usual) * _PAST_HINT
    alike = (image > level + fading) & (away <= _REACH) | (away <= _SMALLEST_MARK)
    return joined(others & alike | mistaken, mistaken)
