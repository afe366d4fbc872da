"""Putting a case's sequences on the first one's grid, registered where they need it."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array, Box
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.preprocessing.plausibility import is_plausible_voxel
from fuzzyseg.core.progress import report
from fuzzyseg.core.registration.fit import Probe
from fuzzyseg.core.registration.placed import Placed, degrees_turned
from fuzzyseg.core.registration.pyramid import Pyramid
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.prepare import finite
from fuzzyseg.pipeline.scan import Move, Scan

_THINNEST = 30.0  # mm; a thinner slab does not fix all six motions
_NEGLIGIBLE = 1.0  # mm; on a shared grid, interpolating would blur more than such a move mends
_AGREEING = 2.0  # mm between the headers and the registration
_FINER = 1.3  # times


class _Outcome(NamedTuple):
    voxels: Array | None  # None if the sequence is left out
    move: Move | None = None
    flag: str | None = None


def aligned(scan: Scan, grids: Mapping[str, Grid] | None = None, register: bool = True) -> Scan:
    """`grids` gives each sequence's own grid, where that is not yet the scan's.

    Without `register`, the positions in the headers are trusted.
    """
    others = [name for name in scan.sequences if name != scan.primary]
    if not others or scan.is_aligned:
        return replace(scan, is_aligned=True)
    aligner = _Aligner(scan, register)
    done = in_parallel(lambda name: aligner.align(name, (grids or {}).get(name, scan.grid)), others)
    outcomes = {scan.primary: _Outcome(scan.sequences[scan.primary])}
    outcomes |= zip(others, done, strict=True)
    return replace(
        scan,
        sequences={name: each.voxels for name, each in outcomes.items() if each.voxels is not None},
        moves={name: each.move for name, each in outcomes.items() if each.move},
        flags=(*scan.flags, *(each.flag for each in done if each.flag)),
        is_aligned=True,
    )


def with_reference(scan: Scan, name: str) -> Scan:
    """An aligned scan on one sequence's grid. The others are resampled from their own voxels."""
    if name not in scan.sequences:
        listed = ", ".join(scan.sequences)
        raise InputError(
            f"The reference must be one of this case's sequences ({listed}), not '{name}'."
        )
    if name not in scan.moves:
        return scan
    target, sequences, moves = scan.moves[name], {}, {}
    for each, voxels in scan.sequences.items():
        move = scan.moves.get(each) or replace(
            target, grid=scan.grid, motion=np.eye(4), original=voxels
        )
        if each == name:
            sequences[each] = move.original
            continue
        motion = move.motion @ np.linalg.inv(target.motion)
        own = Placed(move.original, _affine(move.grid))
        sequences[each] = _sampled(own, motion @ _affine(target.grid), target.grid.shape)
        center = _affine(target.grid) @ [*np.divide(target.grid.shape, 2), 1]
        distance, degrees = float(np.linalg.norm(motion @ center - center)), degrees_turned(motion)
        moves[each] = Move(move.grid, motion, distance, degrees, move.original, sequences[each])
    return replace(scan, sequences=sequences, grid=target.grid, moves=moves, reference=name)


def sharper_sequences(scan: Scan, box: Box) -> dict[str, Callable[[tuple[int, ...]], Array]]:
    """For each sequence with finer voxels than the scan's, a way to sample `box` from those."""

    def sampled(move: Move, shape: tuple[int, ...]) -> Array:
        steps = np.array([part.stop - part.start for part in box]) / shape
        to_scan = np.diag([*steps, 1.0])
        to_scan[:3, 3] = [part.start for part in box] + (steps - 1) / 2
        own = Placed(move.original, _affine(move.grid))
        return _sampled(own, move.motion @ _affine(scan.grid) @ to_scan, shape)

    return {
        name: partial(sampled, move)
        for name, move in scan.moves.items()
        # A sequence that has been replaced since has nothing to do with those voxels.
        if scan.sequences.get(name) is move.resampled and _is_finer(move.grid, scan.grid)
    }


def _is_finer(grid: Grid, other: Grid) -> bool:
    """Whether it has detail across the other's thick slices."""
    if not (grid.oriented and grid.spacing and other.spacing):
        return False
    return any(
        _FINER * max(own, 1) < step for own, step in zip(grid.spacing, other.spacing, strict=True)
    )


def _sampled(image: Placed, affine: Array, shape: tuple[int, ...]) -> Array:
    from fuzzyseg.core.registration.rigid import resampled

    background = float(np.nan_to_num(image.background or 0))
    return resampled(Placed(finite(image.voxels), image.affine), affine, shape, background)


def onto_scan(labels: LabelMap, scan: Scan, drawn_on: str | None = None) -> LabelMap:
    """Labels on the scan's grid. Those drawn on a sequence that was moved move with it.

    Unless `drawn_on` names it, that sequence is the one whose grid alone the labels share.
    """
    if drawn_on is None and not _share_lattice(labels.grid, scan.grid):
        hosts = [
            name for name, move in scan.moves.items() if _share_lattice(labels.grid, move.grid)
        ]
        if len(hosts) > 1 and any(scan.moves[name].distance for name in hosts):
            both = " and ".join(SEQUENCE_TITLES[name] for name in hosts)
            raise InputError(
                f"{labels.name} lies on the grid of {both}, which were moved separately; say which "
                "it was drawn on, in its name or under truth_on in a table of cases."
            )
        drawn_on = hosts[0] if hosts else None
    if drawn_on is None or drawn_on not in scan.moves:
        return labels.placed_on(scan.grid, scan.case_id)
    from fuzzyseg.core.registration.rigid import resampled

    move, title = scan.moves[drawn_on], SEQUENCE_TITLES[drawn_on]
    if not _share_lattice(labels.grid, move.grid) and _share_lattice(labels.grid, scan.grid):
        return labels.placed_on(scan.grid, scan.case_id)  # it has been moved already
    drawn = Placed(labels.placed_on(move.grid, title).labels, _affine(move.grid))
    voxels = resampled(drawn, move.motion @ _affine(scan.grid), scan.grid.shape, nearest=True)
    remark = f"{{}} was drawn on {title}, and moved with it."
    return replace(labels, labels=voxels, grid=scan.grid, remarks=(*labels.remarks, remark))


class _Aligner:
    def __init__(self, scan: Scan, register: bool) -> None:
        self._scan, grid = scan, scan.grid
        self._reference = SEQUENCE_TITLES[scan.primary]
        self._probe = None
        if grid.spacing and len(grid.shape) == 3:
            fixed = Placed(scan.sequences[scan.primary], _affine(grid))
            self._pyramid = cache(lambda: Pyramid(fixed))
            if register and _can_be_registered(fixed):
                self._probe = Probe(fixed)

    def align(self, name: str, grid: Grid) -> _Outcome:
        voxels, title = self._scan.sequences[name], SEQUENCE_TITLES[name]
        shares_grid = self._scan.grid.difference(grid) is None
        if not shares_grid and not (grid.oriented and self._scan.grid.oriented):
            raise InputError(
                f"{title} and {self._reference} are on different grids "
                f"({grid.difference(self._scan.grid)}), and a header gives no position."
            )
        if shares_grid and not self._probe:
            return _Outcome(voxels)
        moving = Placed(voxels, _affine(self._scan.grid if shares_grid else grid))
        motion = self._motion(moving, title)
        if motion is None:
            doubt = f"{title} would not align with {self._reference}"
            return _Outcome(None, flag=f"{doubt}, so it was left out.")
        distance = self._probe.distance(motion) if self._probe else 0.0
        if shares_grid and distance < _NEGLIGIBLE:
            return _Outcome(voxels)
        resampled = self._resampled(moving, motion, title)
        return _Outcome(
            resampled, Move(grid, motion, distance, degrees_turned(motion), voxels, resampled)
        )

    def _motion(self, moving: Placed, title: str) -> Array | None:
        probe, still = self._probe, np.eye(4)
        if not probe or not _can_be_registered(moving):
            return still
        if (as_it_lies := probe.fit(moving, still)).is_good:
            return still
        report(f"Registering {title}", 0.0)
        from fuzzyseg.core.registration.rigid import register

        pyramid = Pyramid(moving)
        for thorough in (False, True):
            motion = register(self._pyramid(), pyramid, thorough=thorough)
            if probe.fit(moving, motion).is_good:
                return motion
            # Thick slices blur the probe's offset, so it is enough that registration agrees.
            if as_it_lies.is_same_head and probe.distance(motion) < _AGREEING:
                return still
        return None

    def _resampled(self, moving: Placed, motion: Array, title: str) -> Array:
        voxels = _sampled(moving, motion @ _affine(self._scan.grid), self._scan.grid.shape)
        if voxels.min() == voxels.max() and moving.varies:
            raise InputError(f"By its header, {title} does not overlap {self._reference}.")
        return voxels


def _can_be_registered(image: Placed) -> bool:
    sides = np.array(image.voxels.shape)
    is_thick = sides.min() > 3 and (sides * image.spacing).min() >= _THINNEST
    return bool(is_thick and is_plausible_voxel(tuple(image.spacing)) and image.varies)


def _affine(grid: Grid) -> Array:
    return np.diag([*(grid.spacing or (1, 1, 1)), 1.0]) if grid.affine is None else grid.affine


def _share_lattice(grid: Grid, other: Grid) -> bool:
    return grid.difference(other) is None or grid.box_in(other) is not None
