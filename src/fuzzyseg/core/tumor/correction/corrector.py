"""Applying hints one after another to a mask."""

import math
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask, Spacing
from fuzzyseg.core.imaging import bounding_box, components, dilate
from fuzzyseg.core.progress import checkpoint
from fuzzyseg.core.tumor.correction.blocks import Blocks
from fuzzyseg.core.tumor.correction.spread import REACH, Scene, support
from fuzzyseg.core.tumor.finding import Hint

_SPECK_WIDTH = 8.0  # mm; a piece that would fit in a cube or square this wide is a speck
_MARGIN = 10.0  # mm round a change, in which specks are looked for


class _Step(NamedTuple):
    """A hint, its voxels as (n, axes), and the flat indices that it flipped."""

    hint: Hint
    points: Array
    flipped: Array


class Corrector:
    """Corrects `start`, a 2-D or 3-D mask that may be empty, on co-registered `sequences`."""

    def __init__(
        self, sequences: Mapping[str, Array], brain: Mask, spacing: Spacing, start: Mask
    ) -> None:
        self._brain, self._spacing = brain, spacing
        self._blocks = Blocks.of([sequences[name] for name in sorted(sequences)], brain, spacing)
        self._start = np.array(start, bool, order="C")
        self._steps: list[_Step] = []
        self._lock = Lock()

    def correct(self, hints: Sequence[Hint]) -> Mask:
        """The mask after `hints`, in order. It depends on nothing else, so to undo, pass fewer."""
        with self._lock:
            mask = self._start.copy()
            for index, hint in enumerate(hints):
                if index == len(self._steps) or self._steps[index].hint != hint:
                    checkpoint()
                    del self._steps[index:]
                    self._steps.append(self._step(mask, hint))
                mask.reshape(-1)[self._steps[index].flipped] ^= True
            return mask

    def _step(self, mask: Mask, hint: Hint) -> _Step:
        hint.check_within(mask.shape)
        points = np.array(hint.points, np.intp).reshape(-1, mask.ndim)
        mistaken = points[mask[tuple(points.T)] != hint.tumor]
        if not mistaken.size:
            return _Step(hint, points, np.zeros(0, np.intp))
        cells = self._blocks.around(mistaken, REACH)
        box = self._blocks.voxels(cells)
        corner = np.array([side.start for side in box])

        # From here on, "agrees" means having the hint's label, so both kinds share one path.
        before = mask[box] == hint.tumor
        pins = np.zeros(before.shape, np.int8)  # 1 under hints of this kind, -1 under the others
        earlier = [(step.hint.tumor, step.points) for step in self._steps]
        for tumor, voxels in (*earlier, (hint.tumor, points)):
            local = voxels - corner
            local = local[((local >= 0) & (local < pins.shape)).all(axis=1)]
            pins[tuple(local.T)] = 1 if tumor == hint.tumor else -1
        change = self._error(cells, before, mistaken - corner, pins < 0, hint.tumor)
        if hint.tumor:
            change &= self._brain[box]
        change[tuple((mistaken - corner).T)] = True

        near = bounding_box(change, [math.ceil(_MARGIN / step) for step in self._spacing])
        agrees = _without_specks(before[near], change[near], pins[near], self._spacing)
        flipped = agrees != before[near]
        offset = corner + [side.start for side in near]
        where = tuple(axis + start for axis, start in zip(np.nonzero(flipped), offset, strict=True))
        return _Step(hint, points, np.ravel_multi_index(where, mask.shape))

    def _error(self, cells: Box, agrees: Mask, points: Array, opposed: Mask, tumor: bool) -> Mask:
        """The voxels in `cells` that seem to share the mistake made at `points`."""
        blocks = self._blocks
        brain = blocks.brain[cells]
        inside = blocks.shrink(agrees if tumor else ~agrees) > 0.5
        hinted = _marked(points // blocks.size, brain.shape)
        if tumor:
            hinted &= brain  # elsewhere there is no tissue to compare
        right = (inside == tumor) & ~hinted
        error = np.zeros(agrees.shape, bool)
        if not hinted.any():
            return error
        against = np.unravel_index(np.flatnonzero(opposed), opposed.shape)
        scene = Scene(
            tumor,
            np.ascontiguousarray(blocks.channels[(slice(None), *cells)]),
            right,
            ~right & brain if tumor else ~right,
            hinted,
            _marked(np.transpose(against) // blocks.size, brain.shape),
            blocks.spacing,
        )
        score = support(scene)
        part = bounding_box(score > 0, 1)
        fine = blocks.voxels(part)
        error[fine] = blocks.enlarge(score[part], error[fine].shape) > 0
        return error & ~agrees & ~opposed


def _marked(points: Array, shape: tuple[int, ...]) -> Mask:
    mask = np.zeros(shape, bool)
    mask[tuple(points.T)] = True
    return mask


def _without_specks(before: Mask, change: Mask, pins: Array, spacing: Spacing) -> Mask:
    """Apply `change`, less its crumbs, plus the crumbs that it would leave behind."""
    largest = _SPECK_WIDTH**before.ndim / math.prod(spacing)
    after = before | change
    after &= ~_specks(after, change, before | (pins > 0), largest)
    beyond = np.ones(before.shape, bool)  # a piece that leaves the box is larger than it looks
    beyond[tuple(slice(1, -1) if side > 3 else slice(None) for side in before.shape)] = False
    beside = dilate(change, 1, (1,) * change.ndim)
    return after | _specks(~after, beside, beyond | (pins < 0), largest)


def _specks(mask: Mask, touched: Mask, protected: Mask, largest: float) -> Mask:
    labels, sizes = components(mask, diagonal=False)
    small = np.zeros(sizes.size, bool)
    small[labels[touched]] = True
    small &= sizes <= largest
    small[labels[protected]] = small[0] = False
    return small[labels]
