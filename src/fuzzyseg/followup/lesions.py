"""Matching each visit's lesions with those of the visit before."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.evaluation.diameters import MEASURABLE, Diameters
from fuzzyseg.core.registration.placed import moved
from fuzzyseg.followup.visit import Visit
from fuzzyseg.pipeline.lesions import Lesion, Lesions

State = Literal["baseline", "new", "grown", "stable", "shrunk", "gone", "merged", "split", "unseen"]
GAP = 4.0  # mm; parts this close are one lesion
LEAST_LESION = 0.1  # mL
LEAST_CHANGE = (
    0.5  # mL, as in a ball of 10 mm; and the least enhancement that a tumour is judged by
)
_OVERLAP = 1.5  # mm
_NEAR = 5.0  # mm, by which the brain may have shifted
_NEW_FOCUS = 10.0  # mm from any earlier core
_CHANGED = 1.25  # times
_MOST_POINTS = 20_000


@dataclass(frozen=True, eq=False)
class Tracked:
    """A lesion at one visit. Its `number` stays the same through time."""

    number: int
    state: State  # "unseen" if it lies outside the other visit's image
    lesion: Lesion | None  # None once it has gone
    position: Array  # at the first visit
    before: tuple[Lesion, ...] = ()
    new_foci: tuple[Diameters, ...] = ()  # of enhancement, in a lesion that was there before

    @property
    def is_large(self) -> bool:
        """Whether it measures 10 mm or more; where enhancement is known, by that part."""
        return bool(self.lesion and any(each.longest >= MEASURABLE for each in self.lesion.foci))


def tracked(visits: Sequence[Visit], measured: Sequence[Lesions]) -> list[list[Tracked]]:
    """For each visit, its lesions and then those that have gone."""
    numbers, found, cores = itertools.count(1), list[list[Tracked]](), np.zeros((0, 3))
    for at, (visit, lesions) in enumerate(zip(visits, measured, strict=True)):
        own = [each for each in lesions if each.volume >= LEAST_LESION]
        if not at:
            found.append([Tracked(next(numbers), "baseline", e, _center(visit, e)) for e in own])
        else:
            earlier = [each for each in found[-1] if each.lesion]
            found.append(list(_matched(visits[at - 1], earlier, cores, visit, own, numbers)))
        cores = _known_cores(visit, found[-1], cores)
    return found


def followed_foci(
    visits: Sequence[Visit], measured: Sequence[Lesions], chosen: Sequence[Sequence[Diameters]]
) -> list[list[Diameters]]:
    """For each visit, its `chosen` foci, and what has become of those chosen at earlier ones."""
    followed, earlier = [], np.zeros((0, 3))
    for visit, lesions, own in zip(visits, measured, chosen, strict=True):
        foci = [focus for each in lesions for focus in each.foci]
        places = [_points(visit, each.voxels) for each in foci]
        kept = [
            at
            for at, gap in enumerate(_gaps(earlier, places))
            if gap <= _OVERLAP or any(foci[at] is each for each in own)
        ]
        followed.append([foci[at] for at in kept])
        earlier = np.vstack([places[at] for at in kept]) if kept else earlier
    return followed


def _known_cores(visit: Visit, lesions: list[Tracked], earlier: Array) -> Array:
    """Positions in its foci, less any that is new in an old lesion but too small to count."""
    foci = [(focus, each.before) for each in lesions if each.lesion for focus in each.lesion.foci]
    places = [_points(visit, focus.voxels) for focus, _ in foci]
    known = (
        own
        for (focus, before), own, gap in zip(foci, places, _gaps(earlier, places), strict=True)
        if focus.is_measurable or gap <= _NEW_FOCUS or not before
    )
    return np.vstack([np.zeros((0, 3)), *known])


def _matched(
    before: Visit,
    earlier: list[Tracked],
    cores: Array,
    visit: Visit,
    lesions: list[Lesion],
    numbers: Iterator[int],
) -> Iterator[Tracked]:
    olds = [each.lesion for each in earlier if each.lesion]
    gaps = np.array(
        [
            _gaps(_points(before, old.voxels), [_points(visit, e.voxels) for e in lesions])
            for old in olds
        ]
    )
    gaps = gaps.reshape(len(olds), len(lesions))
    links = gaps <= _OVERLAP
    # A lesion that overlaps none may only have shifted.
    links |= (gaps <= _NEAR) & (~links.any(axis=0) | ~links.any(axis=1, keepdims=True))
    taken = Counter[int]()
    for lesion, column in zip(lesions, links.T, strict=True):
        parents, position = np.flatnonzero(column), _center(visit, lesion)
        if not parents.size:
            is_seen = before.seen_share(visit, lesion.voxels) > 0.5
            yield Tracked(next(numbers), "new" if is_seen else "unseen", lesion, position)
            continue
        own = tuple(olds[each] for each in parents)
        heirs = [each for each, linked in zip(lesions, links[parents[0]], strict=True) if linked]
        number = next((earlier[p].number for p in parents if not taken[earlier[p].number]), None)
        taken[number := number or next(numbers)] += 1
        state: State = _change(own, lesion)
        state = "split" if _are_several(heirs) or heirs[0] is not lesion else state
        foci = _new_foci(lesion, visit, cores) if "ET" in lesion.volumes else ()
        yield Tracked(number, "merged" if _are_several(own) else state, lesion, position, own, foci)
    for old, lesion, row in zip(earlier, olds, links, strict=True):
        if not row.any():
            is_seen = visit.seen_share(before, lesion.voxels) > 0.5
            yield Tracked(
                old.number, "gone" if is_seen else "unseen", None, old.position, (lesion,)
            )


def _are_several(lesions: Sequence[Lesion]) -> bool:
    """A speck that joins or leaves a large lesion, which comes first, does not count."""
    return len(lesions) > 1 and lesions[1].volume >= min(LEAST_CHANGE, lesions[0].volume / 4)


def _change(before: tuple[Lesion, ...], lesion: Lesion) -> State:
    """By the enhancing part; or, if it had next to none and has gained none, by all of it."""
    old = {name: sum(each.volumes[name] for each in before) for name in lesion.volumes}
    by_enhancing = _step(old.get("ET", 0), lesion.volumes.get("ET", 0))
    if old.get("ET", 0) >= LEAST_CHANGE or by_enhancing == "grown":
        return by_enhancing
    return _step(next(iter(old.values())), lesion.volume)


def _step(old: float, new: float) -> State:
    if abs(new - old) < LEAST_CHANGE or max(new, old) < _CHANGED * min(new, old):
        return "stable"
    return "grown" if new > old else "shrunk"


def _new_foci(lesion: Lesion, visit: Visit, cores: Array) -> tuple[Diameters, ...]:
    large = [each for each in lesion.foci if each.is_measurable]
    places = [_points(visit, each.voxels) for each in large]
    pairs = zip(large, _gaps(cores, places), strict=True)
    return tuple(focus for focus, gap in pairs if gap > _NEW_FOCUS)


def _gaps(points: Array, others: list[Array]) -> list[float]:
    """The least distance to each of the others, as far as it matters."""
    from scipy.spatial import KDTree

    if not (len(points) and others):
        return [np.inf] * len(others)
    tree = KDTree(points, balanced_tree=False)
    return [
        float(tree.query(each, distance_upper_bound=2 * _NEW_FOCUS)[0].min()) for each in others
    ]


def _points(visit: Visit, voxels: Array) -> Array:
    return moved(visit.to_first, voxels[:: (len(voxels) // _MOST_POINTS) | 1].T).T


def _center(visit: Visit, lesion: Lesion) -> Array:
    voxel = lesion.foci[0].ends[0].mean(axis=0) if lesion.foci else lesion.voxel
    return (visit.to_first @ [*voxel, 1])[:3]
