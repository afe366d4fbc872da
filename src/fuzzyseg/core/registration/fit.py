"""How well one image lies on another, from their mutual information at a few thousand points.

Images that are aligned fit worse after any small nudge. That takes milliseconds to test, and
serves both to skip a needless registration and to check the outcome of one.
"""

from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.registration.placed import Placed, moved, shift, turn

_POINTS = 5000
_DRAWS = 60_000  # enough to find _POINTS in a brain that fills a tenth of its image
_SCATTER = 3.0  # mm; takes some points across the outline
_BINS = 16
_NUDGE = 3.0  # mm
_LEVER = 50.0  # mm; a turn is sized to move a point this far from its axis by one nudge
_FEWEST_POINTS = 300  # with less overlap, a fit cannot be judged
_LARGEST_OFFSET = 1.0  # mm; the sequences of 43 BraTS cases reach 0.6
_LEAST_SHARPNESS = 0.11  # those have over 0.2, and two people's brains at their best under 0.09


class Fit(NamedTuple):
    offset: float  # mm to the best fit along the worst of the six motions; infinite if far
    sharpness: float  # the share of the mutual information that a nudge costs, on average

    @property
    def is_same_head(self) -> bool:
        return self.sharpness > _LEAST_SHARPNESS

    @property
    def is_good(self) -> bool:
        return self.offset < _LARGEST_OFFSET and self.is_same_head


_NO_FIT = Fit(np.inf, 0.0)


class Probe:
    """Points in and round the tissue of the `fixed` image, at which others are compared with it."""

    def __init__(self, fixed: Placed) -> None:
        rng = np.random.default_rng(0)
        drawn = rng.integers(fixed.voxels.size, size=_DRAWS)
        drawn = drawn[fixed.is_tissue(fixed.shades(fixed.voxels.take(drawn)))][:_POINTS]
        self.tissue = moved(fixed.affine, np.array(np.unravel_index(drawn, fixed.voxels.shape)))
        self.center = self.tissue.mean(axis=1) if drawn.size else np.zeros(3)
        self._points = self.tissue + rng.normal(0, _SCATTER, self.tissue.shape)
        self._shades = fixed.shades_at(self._points)
        steps = (-_NUDGE, _NUDGE)
        self._nudges = [
            np.eye(4),
            *(shift(step * axis) for axis in np.eye(3) for step in steps),
            *(turn(n, np.degrees(s / _LEVER), self.center) for n in range(3) for s in steps),
        ]

    def fit(self, moving: Placed, motion: Array) -> Fit:
        """`motion` takes a position in the fixed image to the same anatomy in `moving`."""
        poses = [moving.shades_at(moved(motion @ each, self._points)) for each in self._nudges]
        seen = np.isfinite(np.sum(poses, axis=0) + self._shades)
        if np.count_nonzero(seen) < _FEWEST_POINTS:
            return _NO_FIT
        return _fit(np.array([_information(self._shades[seen], pose[seen]) for pose in poses]))

    def distance(self, motion: Array) -> float:
        """How far a motion moves the tissue on average, in mm."""
        return float(np.linalg.norm(moved(motion, self.tissue) - self.tissue, axis=0).mean())


def _fit(information: Array) -> Fit:
    """From the value at rest and its pairs of nudges, by a parabola through each pair."""
    rest, before, after = information[0], information[1::2], information[2::2]
    curvature = 2 * rest - before - after
    if rest <= 0 or curvature.min() <= 0:
        return _NO_FIT
    offsets = _NUDGE * np.abs(after - before) / (2 * curvature)
    return Fit(float(offsets.max()), float(curvature.mean() / (2 * rest)))


def _information(fixed: Array, moving: Array) -> float:
    """Mutual information. Each moving value is shared between two bins, which makes it smooth."""
    place = moving * (_BINS - 1.001)
    lower = place.astype(np.intp)
    cells, upper_share = (fixed * (_BINS - 0.001)).astype(np.intp) * _BINS + lower, place - lower
    counts = np.bincount(cells, 1 - upper_share, _BINS**2)
    counts += np.bincount(cells + 1, upper_share, _BINS**2)
    joint = counts.reshape(_BINS, _BINS) / len(fixed)
    independent = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    seen = joint > 0
    return float((joint[seen] * np.log(joint[seen] / independent[seen])).sum())
