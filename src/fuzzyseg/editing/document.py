"""Labels, what they mean, where they came from, and every edit made to them."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import BINARY, Convention
from fuzzyseg.core.errors import ConventionInDoubt
from fuzzyseg.core.tumor.hints import Hint
from fuzzyseg.io.saving import write_labels
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap, conventions_fitting, values_in
from fuzzyseg.pipeline.recipe import CaseChoices, Recipe

BRUSH, BETWEEN = _BY_HAND = "brush", "between"
_MOST_HISTORY = 200_000_000  # bytes; past this, the oldest edits can no longer be undone


@dataclass(frozen=True)
class State:
    """All that an edit can change besides the voxels."""

    candidates: tuple[Convention, ...]  # empty for a new drawing, whose values will decide
    method: Recipe | None = None  # the recipe that began it, less the clicks
    clicks: CaseChoices | None = None  # the picked clusters and the hints, on any kind of labels
    is_exact: bool = False  # whether `recipe` alone gives these voxels

    @classmethod
    def of(cls, candidates: tuple[Convention, ...], recipe: Recipe | None, is_exact: bool) -> Self:
        if recipe is None:
            return cls(candidates)
        return cls(candidates, recipe.replace(this_case_only=None), recipe.this_case_only, is_exact)

    @property
    def recipe(self) -> Recipe | None:
        return self.method and self.method.replace(this_case_only=self.clicks)

    @property
    def hints(self) -> tuple[Hint, ...]:
        return self.clicks.hints if self.clicks else ()


@dataclass(frozen=True, eq=False)
class Snapshot:
    """A copy that another thread can work on while the user goes on painting."""

    labels: Array
    state: State
    origin: LabelMap  # for its grid, name and challenge; its own voxels are not kept
    usual: Convention  # the case's own
    version: object = None
    painted: Array | None = None  # the flat indices that the brush has set

    def label_map(self) -> LabelMap:
        values, candidates = values_in(self.labels), self.state.candidates
        if not candidates:
            is_usual = len(values) > 1 and self.usual.allows(values)
            candidates = (self.usual,) if is_usual else conventions_fitting(values)
        is_guess = self.origin.guessed and candidates == self.origin.candidates
        return replace(self.origin, labels=self.labels, candidates=candidates, guessed=is_guess)

    def convention(self) -> Convention:
        return self.label_map().convention()

    def edited(self, labels: Array, **changes: object) -> Self:
        return replace(self, labels=labels, state=replace(self.state, **changes))  # type: ignore[arg-type]

    def write(
        self,
        path: Path,
        inputs: list[Path],
        force: bool,
        by_hand: bool = False,
        is_truth: bool = False,
    ) -> Path:
        state, convention = self.state, None
        with suppress(ConventionInDoubt):  # the file then records none
            convention = self.convention()
        is_result = state.is_exact and state.method and not state.clicks
        is_new_layer = not (state.method or self.origin.candidates)
        began_blank = state.clicks.from_nothing if state.clicks else is_new_layer
        is_drawn = began_blank and not (state.hints or self.origin.path)
        grid, by_hand = self.origin.grid, by_hand or not is_result
        return write_labels(
            path,
            self.labels,
            grid,
            convention,
            inputs=inputs,
            force=force,
            by_hand=by_hand,
            is_drawn=is_drawn,
            is_truth=is_truth,
        )


@dataclass(frozen=True, eq=False)
class Edit:
    kind: str
    voxels: Array = field(repr=False)  # flat indices
    before: Array = field(repr=False)
    after: Array = field(repr=False)
    states: tuple[State, State]


class Document:
    """`labels` is the very array that a viewer shows and paints on.

    What is painted there becomes an edit at the next `absorb`, which every other method calls
    first, so no stroke can be missed or undone out of turn.
    """

    def __init__(
        self, origin: LabelMap, usual: Convention, state: State | None = None, is_safe: bool = True
    ) -> None:
        """Labels are safe if a file or another run would give them again."""
        self.labels, self._known = (np.array(origin.labels, order="C") for _ in range(2))
        self._origin, self._usual = replace(origin, labels=np.zeros(0)), usual
        self.state = state or State(origin.candidates)
        self._edits: list[Edit] = []
        self._position = 0  # how many of them are in force
        self._first: object = object()  # the version before any of them
        self._saved = self._first if is_safe else None
        self._began_edited = not is_safe
        self.refused: list[int] = []  # labels that the last stroke tried, and that mean nothing

    def __deepcopy__(self, _memo: object) -> Self:
        """napari copies a layer's metadata freely. A duplicate is given its own document later."""
        return self

    @property
    def grid(self) -> Grid:
        return self._origin.grid

    @property
    def version(self) -> object:
        """The same object whenever the history is at the same place."""
        self.absorb()
        return self._edits[self._position - 1] if self._position else self._first

    @property
    def is_unsaved(self) -> bool:
        return self.version is not self._saved

    @property
    def is_edited(self) -> bool:
        self.absorb()
        return bool(self._position) or self._began_edited

    @property
    def can_undo(self) -> bool:
        self.absorb()
        return self._position > 0

    @property
    def can_redo(self) -> bool:
        self.absorb()
        return self._position < len(self._edits)

    @property
    def convention(self) -> Convention | None:
        """What the labels mean, or None while that is in doubt."""
        return self.state.candidates[0] if len(self.state.candidates) == 1 else None

    def snapshot(self) -> Snapshot:
        version = self.version
        strokes = (each for each in self._edits[: self._position] if each.kind in _BY_HAND)
        kept = [each.voxels[self._still_painted(each)] for each in strokes]
        painted = np.concatenate(kept) if kept else None
        return Snapshot(self.labels.copy(), self.state, self._origin, self._usual, version, painted)

    def commit(self, kind: str, snapshot: Snapshot) -> None:
        """Make the snapshot's voxels and state the document's, as one edit."""
        self.absorb()
        voxels = np.flatnonzero(self.labels != snapshot.labels)
        if voxels.size or snapshot.state != self.state:
            self._push(kind, voxels, snapshot.labels.take(voxels), snapshot.state)

    def absorb(self) -> bool:
        """Record what has been painted since the last edit. Returns whether anything was."""
        voxels = _differences(self.labels, self._known)
        if not voxels.size:
            return False
        painted, convention = self.labels.take(voxels), self.convention
        if convention == BINARY:
            painted = np.minimum(painted, 1)
        elif convention:  # a label that means nothing would change how all the others are read
            is_known = np.isin(painted, [0, *convention.tissues])
            self.refused = np.unique(painted[~is_known]).tolist()
            painted = np.where(is_known, painted, self._known.take(voxels))
        self.labels.put(voxels, painted)
        if (changed := painted != self._known.take(voxels)).any():
            self._push(
                BRUSH, voxels[changed], painted[changed], replace(self.state, is_exact=False)
            )
        return True

    def undo(self) -> None:
        if self.can_undo:
            self._position -= 1
            edit = self._edits[self._position]
            self._set(edit.voxels, edit.before, edit.states[0])

    def redo(self) -> None:
        if self.can_redo:
            edit = self._edits[self._position]
            self._position += 1
            self._set(edit.voxels, edit.after, edit.states[1])

    def mark_saved(self, version: object) -> None:
        """`version` is that of the snapshot which was written."""
        self._saved = version

    def last_strokes(self) -> tuple[Array, int]:
        """The flat indices that the latest run of brush strokes gave one label, and that label."""
        self.absorb()
        strokes, label = [np.zeros(0, np.intp)], None
        for edit in reversed(self._edits[: self._position]):
            if edit.kind != BRUSH or not edit.after.size or label not in (None, edit.after[0]):
                break
            label = edit.after[0]
            strokes.append(edit.voxels)
        return np.concatenate(strokes), int(label or 0)

    def _still_painted(self, stroke: Edit) -> Array:
        """Under another convention, the same tissues have other values."""
        now = self.labels.take(stroke.voxels)
        if stroke.states[1].candidates == self.state.candidates:
            return np.asarray(now == stroke.after)
        return np.asarray((now == 0) == (stroke.after == 0))

    def _push(self, kind: str, voxels: Array, after: Array, state: State) -> None:
        edit = Edit(
            kind, voxels.astype(np.uint32), self._known.take(voxels), after, (self.state, state)
        )
        self._edits[self._position :] = [edit]
        while (
            len(self._edits) > 1 and sum(each.voxels.nbytes for each in self._edits) > _MOST_HISTORY
        ):
            self._first, self._began_edited = self._edits.pop(0), True
        self._position = len(self._edits)
        self._set(voxels, after, state)

    def _set(self, voxels: Array, values: Array, state: State) -> None:
        for array in (self.labels, self._known):
            array.put(voxels, values)
        self.state = state


def _differences(first: Array, second: Array) -> Array:
    different = first != second
    return np.flatnonzero(different) if different.any() else np.zeros(0, np.intp)
