"""Where a lesion lies in the brain, and how far the midline has been pushed."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array, Mask, Spacing
from fuzzyseg.core.imaging import bounding_box, components, distance_to, resize
from fuzzyseg.core.network.heads import Anatomy
from fuzzyseg.core.network.signature import PARTS

NAMED_PARTS = tuple(name for name in PARTS if name != "fluid")
_UNPAIRED = ("brainstem", "corpus callosum", "ventricles")
_WORTH_NAMING = 0.2  # of a lesion, in a part other than its main one
_ACROSS = 0.3  # mL beyond the midline, which is itself uncertain by a voxel or so
_CLEARLY = 3.0  # mm from the midline
_ASTRIDE = 1 / 3  # of a lesion on each side
_FARTHEST = 90.0  # mm from the ventricles
_RIM = 15.0  # mm; the falx holds the midline this close to the skull in place
_FINER = 2  # times than the network's voxels
_LESSER_VENTRICLE = 0.1  # of the largest
_FEWEST_COLUMNS = 200


class Location(NamedTuple):
    text: str  # begins with the main part, as in "left frontal and insula"
    side: str  # "left", "right" or "midline"
    shares: dict[str, float]  # of the lesion, in each of NAMED_PARTS
    to_ventricles: float | None  # mm
    crosses_midline: bool

    def described_shares(self) -> str:
        largest_first = sorted(self.shares.items(), key=lambda pair: -pair[1])
        return ", ".join(f"{name} {share:.0%}" for name, share in largest_first if share >= 0.05)


def describe_shift(millimeters: float) -> str:
    side = "left" if millimeters > 0 else "right"
    return f"The midline lies {abs(millimeters):.0f} mm to the {side}."


class Atlas:
    """The parts of one upright head, kept on the anatomy network's own coarse voxels."""

    def __init__(self, anatomy: Anatomy, spacing: Spacing) -> None:
        self._odds, self._corner = anatomy.coarse, np.array([part.start for part in anatomy.box])
        self._sides = np.array([part.stop - part.start for part in anatomy.box])
        self._steps = self._sides * spacing / self._odds["brain"].shape
        self._parts = np.argmax([self._odds[name] for name in NAMED_PARTS], axis=0)

    def locate(self, voxels: Array, milliliters: float) -> Location:
        """`voxels` are a lesion's, as (n, 3) indices into the scan."""
        parts = self._parts[self._cells(voxels, self._parts.shape)]
        shares = np.bincount(parts, minlength=len(NAMED_PARTS)) / len(parts)
        by_name = dict(zip(NAMED_PARTS, shares.round(3).tolist(), strict=True))
        # A mass pushes the ventricles aside, and is never named for them.
        tissue = sorted(set(by_name) - {"ventricles"}, key=lambda name: (-by_name[name], name))
        main = tissue[0] if by_name[tissue[0]] else "ventricles"
        others = [name for name in tissue[1:3] if by_name[name] >= _WORTH_NAMING]
        across = (voxels[:, 2] + 0.5 - self._corner[2]) / self._sides[2] * self._parts.shape[2]
        to_left = (
            across - self._midline[self._cells(voxels, self._parts.shape)[:2]]
        ) * self._steps[2]
        lesser = min((to_left > _CLEARLY).mean(), (to_left < -_CLEARLY).mean())
        left = (to_left > 0).mean()
        side = "left" if left > 1 - _ASTRIDE else "right" if left < _ASTRIDE else "midline"
        text = " and ".join([main, *others])
        if main == "cerebellum":
            text += f", {side}"
        elif main not in _UNPAIRED:
            text = f"{'bilateral' if side == 'midline' else side} {text}"
        gap = float(self._to_ventricles[self._cells(voxels, self._to_ventricles.shape)].min())
        crosses = lesser * milliliters >= _ACROSS or side == "midline"
        return Location(
            text, side, by_name, round(gap, 1) if gap <= _FARTHEST else None, bool(crosses)
        )

    @cached_property
    def midline_shift(self) -> float | None:
        """In mm towards the patient's left, from the plane through the midline's two ends and top.

        None if too little of the brain is in view.
        """
        planes, rows = np.indices(self._midline.shape)
        at = self._midline.astype(int).clip(0, self._parts.shape[2] - 1)
        inside = self._odds["brain"][planes, rows, at] > 0
        below = np.isin(
            self._parts[planes, rows, at],
            [NAMED_PARTS.index(n) for n in ("cerebellum", "brainstem")],
        )
        depth = distance_to(~np.pad(inside, 1), 2 * _RIM, self._steps[:2].tolist())[1:-1, 1:-1]
        top = bounding_box(inside)[0]
        upper = planes < top.start + 0.65 * (top.stop - top.start)
        rim, middle = inside & upper & (depth <= _RIM), inside & upper & ~below & (depth > _RIM)
        if min(np.count_nonzero(rim), np.count_nonzero(middle)) < _FEWEST_COLUMNS:
            return None
        terms = np.stack([planes, rows, np.ones_like(rows)], axis=-1)
        plane = terms @ np.linalg.lstsq(terms[rim], self._midline[rim])[0]
        low, high = np.quantile((self._midline - plane)[middle], (0.03, 0.97)) * self._steps[2]
        return round(float(high if high > -low else low), 1)

    @cached_property
    def _midline(self) -> Array:
        """For each line from right to left, where the left half begins, in coarse voxels."""
        left, brain = self._odds["left"], self._odds["brain"] > 0
        # The place with most evidence of the right half before it, and of the left half after it.
        last = np.cumsum(np.tanh(left) * brain, axis=2)
        last = (last + 1e-3 * np.abs(np.arange(left.shape[2]) - left.shape[2] / 2)).argmin(axis=2)
        last = last.clip(0, left.shape[2] - 2)[..., np.newaxis]
        before, after = (np.take_along_axis(left, last + n, 2) for n in (0, 1))
        between = (before / np.minimum(before - after, -1e-3)).clip(0, 1)
        return (last + 0.5 + between)[..., 0]

    @cached_property
    def _to_ventricles(self) -> Array:
        odds = self._odds["ventricles"]
        inside: Mask = resize(odds, tuple(_FINER * side for side in odds.shape)) > 0
        labels, sizes = components(inside)
        inside &= (sizes >= _LESSER_VENTRICLE * sizes.max())[labels]  # a cyst can look like one
        return distance_to(inside, _FARTHEST, (self._steps / _FINER).tolist())

    def _cells(self, voxels: Array, shape: tuple[int, ...]) -> tuple[Array, ...]:
        places = (voxels + 0.5 - self._corner) / self._sides * shape
        return tuple(places.astype(int).clip(0, np.subtract(shape, 1)).T)
