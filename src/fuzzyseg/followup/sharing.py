"""What one visit's networks and corrections tell of another's.

Where two scans look alike, the tumour has not changed, so both get the same answer. Where they
differ, each keeps its own, so no growth and no new lesion is hidden.
"""

from dataclasses import dataclass, field

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask
from fuzzyseg.core.imaging import bounding_box, gaussian
from fuzzyseg.core.network.brain import StandardBrain
from fuzzyseg.core.network.odds import ABSENT
from fuzzyseg.core.registration.placed import Placed, shift
from fuzzyseg.core.registration.rigid import resampled

_NOISE_BLUR, _NEIGHBORHOOD = 1.0, 1.5  # mm
_ALIKE, _UNLIKE = 0.35, 0.85  # differences of standardised intensities
_DRAWN = 4.0  # the log odds of a voxel that a person has changed
_MARGIN = 6  # voxels
_MM = (1.0,) * 3


@dataclass(eq=False)
class Evidence:
    """Log odds by region on a StandardBrain's voxels, and what a person's edits add to them."""

    brain: StandardBrain
    to_first: Array  # from its indices to positions at the first visit
    odds: dict[str, Array] = field(default_factory=dict)
    edits: dict[str, Array] = field(default_factory=dict)
    drawn: dict[str, Mask] = field(default_factory=dict)  # the person's own regions, if any

    def note_edits(self) -> None:
        for name in self.drawn.keys() & self.odds.keys():
            mask, odds = self.drawn[name], self.odds[name]
            wanted = np.where(mask, np.float32(_DRAWN), np.float32(-_DRAWN))
            self.edits[name] = (wanted - odds) * (mask != (odds > 0))

    def fetch(self, other: "Evidence", array: Array, box: Box, outside: float = 0) -> Array:
        """An array on the other's voxels, within a box of these."""
        affine = self.to_first @ shift(np.array([part.start for part in box]))
        shape = tuple(part.stop - part.start for part in box)
        return resampled(Placed(array, other.to_first), affine, shape, outside)


@dataclass(frozen=True)
class Shared:
    odds: dict[str, Array]
    known: Array  # the highest log odds of the first region, at this visit or beside it
    lost_edits: float  # voxels of an earlier correction that lie where the scans differ


def shared(own: Evidence, earlier: Evidence | None, later: Evidence | None) -> Shared:
    """Also passes the earlier visit's edits on to `own`, for the visit after it."""
    first = next(iter(own.odds))
    odds, known = {name: each.copy() for name, each in own.odds.items()}, own.odds[first].copy()
    box, lost = bounding_box(own.odds[first] > ABSENT, _MARGIN), 0.0
    others = [each for each in (later, earlier) if each and each.odds and box[0].stop]
    for other in sorted(others, key=lambda each: bool(each.drawn)):  # a person has the last word
        alike = _likeness(own, other, box)
        for name in odds.keys() & other.odds.keys():
            theirs = own.fetch(other, other.odds[name], box, float(ABSENT))
            edits = own.fetch(other, other.edits[name], box) if name in other.edits else 0 * theirs
            if name in other.drawn:
                odds[name][box] += alike * (theirs + edits - odds[name][box])
            else:
                odds[name][box] += alike * ((theirs - odds[name][box]) / 2 + edits)
            if other is earlier and name in other.edits:
                own.edits[name] = np.zeros_like(known)
                own.edits[name][box] = alike * edits
            if name == first:
                np.maximum(known[box], theirs + edits, out=known[box])
                is_undone = (np.abs(edits) > _DRAWN) & ((edits > 0) != (odds[name][box] > 0))
                lost += int(np.count_nonzero(is_undone)) * (other is earlier)
    return Shared(odds, known, lost)


def _likeness(own: Evidence, other: Evidence, box: Box) -> Array:
    """From 1, where every sequence that both have looks the same, to 0."""
    worst, seen = (
        np.zeros(own.brain.mask[box].shape, np.float32),
        np.zeros_like(own.brain.mask[box]),
    )
    for name in sorted(own.brain.images.keys() & other.brain.images.keys()):
        theirs = own.fetch(other, other.brain.images[name] * other.brain.shown[name], box)
        both = own.brain.shown[name][box] & (theirs != 0)
        difference = gaussian((own.brain.images[name][box] - theirs) * both, _NOISE_BLUR, _MM)
        np.maximum(worst, gaussian(difference**2, _NEIGHBORHOOD, _MM), out=worst)
        seen |= both
    return ((_UNLIKE - np.sqrt(worst)) / (_UNLIKE - _ALIKE)).clip(0, 1) * seen
