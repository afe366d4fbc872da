"""Aligning and segmenting one patient's visits, each with the help of its neighbours."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.imaging import resize
from fuzzyseg.core.network.brain import resize_mask
from fuzzyseg.core.network.signature import shows_only_core
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.registration.placed import Placed, shift
from fuzzyseg.core.registration.rigid import resampled
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.core.tumor.learned.prediction import Prediction, predict
from fuzzyseg.core.tumor.learned.volume import tumor_in_volume
from fuzzyseg.followup.alignment import Alignment, aligned, brains_of, check_followable
from fuzzyseg.followup.sharing import Evidence, shared
from fuzzyseg.followup.visit import Visit, told_by
from fuzzyseg.methods.automatic import first_look
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.lesions import atlas_of
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.result import Result
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.pipeline.scan import Scan
from fuzzyseg.pipeline.source import are_different_patients

Item = TypeVar("Item")
_WORTH_A_FLAG = 1000  # voxels of 1 mm
_OTHER_HEADER = (
    "By its header it is of another patient than the first visit, though the head is the same."
)
_GUESSED = "The order of the visits is only a guess; give their dates in a table of cases."


class Given(NamedTuple):
    """A visit as it comes. One with `labels`, on its scan's voxels, is not segmented."""

    scan: Scan
    labels: LabelMap | None = None
    source: str = ""  # of those labels
    day: float | None = None
    is_guessed: bool = False  # its place in the order


def segmented_visits(given: Sequence[Given], recipe: Recipe) -> list[Visit]:
    """The visits are in order of time. Only a few are held in full at once."""
    for each in given:
        check_followable(each.scan)
    sequences, note = _shared_sequences([each.scan for each in given], recipe)
    recipe = recipe.replace(sequences=sequences)
    shares = recipe.row.learns_from_visits and not all(each.labels for each in given)
    outlined = (_outline(*each) for each in _with_neighbors(_placed(given, recipe, shares)))
    visits = list[Visit]()
    for earlier, own, later in _with_neighbors(outlined):
        report(f"Following {own.given.scan.case_id}", len(visits) / len(given))
        with quietly():
            visits.append(_finished(earlier, own, later, note, given[0].scan))
    return visits


@dataclass(eq=False)
class _Work:
    given: Given
    recipe: Recipe
    pipeline: Pipeline
    motion: Array
    alignment: Alignment | None
    evidence: Evidence | None = None
    expected: Placed | None = None  # log odds of where its tumour may be, at the first visit
    looks: Sequence[Mask] = ()


def _shared_sequences(scans: list[Scan], recipe: Recipe) -> tuple[tuple[str, ...], str]:
    """Those that every visit has, unless a region that each shows in its own way would be lost."""

    def shows_edema(names: Iterable[str]) -> bool:
        return not shows_only_core(list(names))

    own = [recipe.sequences_among(scan.sequences) for scan in scans]
    shared = tuple(
        n for n in recipe.sequences or SEQUENCE_TITLES if all(n in s.sequences for s in scans)
    )
    if len(set(own)) == 1:
        return recipe.sequences, ""
    if shared and (shows_edema(shared) or not all(map(shows_edema, own))):
        shared = recipe.replace(sequences=()).sequences_among(shared)
        titles = " and ".join(SEQUENCE_TITLES[name] for name in shared)
        return shared, f"The visits differ in their sequences, so all were segmented from {titles}."
    if any(UNKNOWN_SEQUENCE in each for each in own):
        return (
            recipe.sequences,
            "A visit's sequence is not named, so it may differ from the others'.",
        )
    return (
        recipe.sequences,
        "The visits differ in their sequences, so their outlines may differ too.",
    )


def _placed(given: Sequence[Given], recipe: Recipe, shares: bool) -> Iterator[_Work]:
    before, motion = None, np.eye(4)
    for each in given:
        with quietly():
            pipeline, alignment = Pipeline(each.scan), None
            own = (
                recipe
                if recipe.row.learns_from_visits
                else Recipe.of().replace(sequences=recipe.sequences)
            )
            brains = brains_of(each.scan, pipeline.prepared(own))
            if before:
                alignment = aligned(before[1], brains, (before[0], each.scan.case_id))
                motion = alignment.motion @ motion
            before, work = (
                (each.scan.case_id, brains),
                _Work(each, recipe, pipeline, motion, alignment),
            )
            if shares:
                _look(work, np.linalg.solve(motion, next(iter(brains.values())).affine))
        yield work


def _look(work: _Work, to_first: Array) -> None:
    """`to_first` places the voxels of the brain's box."""
    task = work.pipeline.task(work.recipe)
    layout, first = first_look(task)
    if not first.found or layout.is_slab:
        return
    shape, regions = first.brain.mask.shape, first.regions(task.settings)
    work.evidence = Evidence(first.brain, to_first @ _scaling(layout.brain.shape, shape))
    expected = first.found[regions[0]].mean(axis=0)
    if labels := work.given.labels:
        convention = told_by(labels.convention(), work.given.scan)
        part = labels.labels[task.prepared.box]
        masks = convention.masks(part if labels.convention().meanings else part != 0)
        work.evidence.drawn = {name: resize_mask(mask, shape) for name, mask in masks.items()}
        drawn = resize(next(iter(masks.values())).view(np.uint8), expected.shape) > 0.1
        expected = np.maximum(expected, np.where(drawn, 1, -np.inf), dtype=np.float32)
    work.expected = Placed(expected, to_first @ _scaling(layout.brain.shape, expected.shape))


def _outline(earlier: _Work | None, own: _Work, later: _Work | None) -> _Work:
    """The outliner also looks wherever a neighbouring visit has a tumour."""
    if own.evidence and own.expected:
        task, grid = own.pipeline.task(own.recipe), own.expected
        near = [each.expected for each in (earlier, own, later) if each and each.expected]
        expected = np.max([resampled(each, grid.affine, grid.voxels.shape, -9) for each in near], 0)
        first, model = first_look(task)[1], task.settings.load_model()
        with quietly():
            found = predict(model, first.brain, first.found, first.regions(task.settings), expected)
        own.evidence.odds, own.looks = found.odds, found.looks
        own.evidence.note_edits()
    return own


def _finished(
    earlier: _Work | None, own: _Work, later: _Work | None, note: str, first: Scan
) -> Visit:
    given, flags, notes = own.given, list[str](), [note] * bool(note)
    if given.labels:
        labels, flags, notes = given.labels, [*given.scan.flags], []
    else:
        if own.evidence:
            result, flags = _with_neighbors_help(earlier, own, later)
        else:
            result = own.pipeline.run(own.recipe)
        labels, flags, notes = LabelMap.of(result), [*result.flags, *flags], [*notes, *result.notes]
    if own.alignment and not own.alignment.is_good:
        flags.append(
            "It is only roughly aligned with the visit before, so check the map of change."
        )
    sources = [each.sources.get(each.primary) for each in (first, given.scan)]
    flags += [_OTHER_HEADER] * are_different_patients(sources)
    flags += [_GUESSED] * bool(earlier and given.is_guessed)
    source, atlas = given.source or own.recipe.method, atlas_of(given.scan)
    return Visit(
        given.scan,
        labels,
        source,
        own.motion,
        own.alignment,
        atlas,
        given.day,
        (*flags,),
        (*notes,),
    )


def _with_neighbors_help(
    earlier: _Work | None, own: _Work, later: _Work | None
) -> tuple[Result, list[str]]:
    assert own.evidence is not None
    task = own.pipeline.task(own.recipe)
    layout, first = first_look(task)
    found = shared(own.evidence, *(each.evidence if each else None for each in (earlier, later)))
    prediction = Prediction(found.odds, list(own.looks), found.known)
    finding = tumor_in_volume(layout, first, prediction, task.settings)
    flag = (
        f"{found.lost_edits / 1000:.0f} mL of an earlier correction lie where the scans differ, "
        "and were not carried over."
    )
    return own.pipeline.result_of(own.recipe, finding), [flag] * (found.lost_edits >= _WORTH_A_FLAG)


def _scaling(old: tuple[int, ...], new: tuple[int, ...]) -> Array:
    """From the indices of an image that was resized to those that it had."""
    ratio = np.divide(old, new)
    return shift((ratio - 1) / 2) @ np.diag([*ratio, 1])


def _with_neighbors(items: Iterable[Item]) -> Iterator[tuple[Item | None, Item, Item | None]]:
    rest, before = iter(items), None
    own = next(rest, None)
    while own is not None:
        yield before, own, (after := next(rest, None))
        before, own = own, after
