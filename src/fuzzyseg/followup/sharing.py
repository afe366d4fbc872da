"""What one visit's networks and corrections tell of another's.

Where two scans differ by no more than their noise, both get the same answer. Elsewhere each keeps
its own, so no growth and no new lesion is hidden. A correction carries wherever they look alike.
"""

from dataclasses import dataclass, field

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask
from fuzzyseg.core.imaging import bounding_box, gaussian, quantiles
from fuzzyseg.core.network.brain import StandardBrain
from fuzzyseg.core.network.odds import ABSENT
from fuzzyseg.core.registration.placed import Placed, shift
from fuzzyseg.core.registration.rigid import resampled

_NOISE_BLUR, _NEIGHBORHOOD = 1.0, 1.5  # mm
_ALIKE, _UNLIKE = 0.35, 0.85  # differences of standardised intensities
_SURROUNDINGS, _SHADING = 4.0, 6.0  # mm
_UNCHANGED, _CHANGED = 2.0, 3.5  # times the difference where the two scans agree best
_LEAST_DIFFERENCE = 0.04  # stands in for that between scans with no noise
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
        alike, unchanged = _likeness(own, other, box)
        for name in odds.keys() & other.odds.keys():
            theirs = own.fetch(other, other.odds[name], box, float(ABSENT))
            edits = own.fetch(other, other.edits[name], box) if name in other.edits else 0 * theirs
            share = unchanged * (1 if name in other.drawn else 0.5)
            odds[name][box] += share * (theirs - odds[name][box]) + alike * edits
            if other is earlier and name in other.edits:
                own.edits[name] = np.zeros_like(known)
                own.edits[name][box] = alike * edits
            if name == first:
                np.maximum(known[box], theirs + edits, out=known[box])
                is_undone = (np.abs(edits) > _DRAWN) & ((edits > 0) != (odds[name][box] > 0))
                lost += int(np.count_nonzero(is_undone)) * (other is earlier)
    return Shared(odds, known, lost)


def _likeness(own: Evidence, other: Evidence, box: Box) -> tuple[Array, Array]:
    """Two maps from 0 to 1: where every shared sequence looks alike, and where it is unchanged.

    The second is far stricter, since a faint edge can advance and still look alike.
    """
    seen = np.zeros_like(own.brain.mask[box])
    near, around = np.zeros((2, *seen.shape), np.float32)  # the largest mean squared differences
    for name in sorted(own.brain.images.keys() & other.brain.images.keys()):
        theirs = own.fetch(other, other.brain.images[name] * other.brain.shown[name], box)
        both = own.brain.shown[name][box] & (theirs != 0)
        difference = gaussian((own.brain.images[name][box] - theirs) * both, _NOISE_BLUR, _MM)
        np.maximum(near, gaussian(difference**2, _NEIGHBORHOOD, _MM), out=near)
        difference -= gaussian(difference, _SHADING, _MM)
        np.maximum(around, gaussian(difference**2, _SURROUNDINGS, _MM), out=around)
        seen |= both
    around = np.sqrt(around)
    noise = max(quantiles(around[seen], (0.1,))[0] if seen.any() else 0, _LEAST_DIFFERENCE)
    alike = _falling(np.sqrt(near), _ALIKE, _UNLIKE) * seen
    return alike, np.minimum(alike, _falling(around, _UNCHANGED * noise, _CHANGED * noise))


def _falling(values: Array, start: float, end: float) -> Array:
    return ((end - values) / (end - start)).clip(0, 1)
