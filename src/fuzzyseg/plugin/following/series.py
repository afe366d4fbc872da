"""The open cases as one patient's visits, and their course as the labels are edited."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from qtpy.QtCore import Signal

from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import quietly
from fuzzyseg.editing.document import State
from fuzzyseg.followup.course import Course
from fuzzyseg.followup.segmenting import Given, segmented_visits
from fuzzyseg.followup.visit import CORRECTED, OWN_MASK, OWN_SOURCES, Visit
from fuzzyseg.io.visits import days_between, distinct_names
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.plugin.state import display
from fuzzyseg.plugin.state.cases import OpenCase
from fuzzyseg.plugin.state.layers import LayerData, document_layer
from fuzzyseg.plugin.state.tags import CaseKey, Role, document_of, edit_mark, tag_of
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.widgets.jobs import Jobs
from fuzzyseg.plugin.widgets.page import Section

_FOLLOWED, _CARRIED, _COPY = "followed", "carried", "copy of own mask"


class Series(Section):
    """It shows nothing itself. Only Compare registers and segments; an edit is just measured."""

    course_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.course: Course | None = None
        self.keys: list[CaseKey] = []  # of the course's visits
        self.days: dict[CaseKey, float] = {}  # as their names or their table give them
        self.order: list[CaseKey] = []  # as last compared, since a case may be opened again
        self.guessed: set[CaseKey] = set()  # those whose order nothing tells
        self.own_masks = True
        self.conventions: dict[CaseKey, Convention | None] = {}  # of those masks, if named
        self._marks: list[object] = []  # the state of each visit's labels in the course
        self._measuring = Jobs(self)
        self._measuring.failed.connect(self._fail)

    @property
    def at(self) -> int | None:
        """The number of the visit that is on show."""
        case = self.workspace.current()
        return self.keys.index(case.case) if case and case.case in self.keys else None

    @property
    def is_current(self) -> bool:
        """Whether the course is that of the labels as they are now."""
        return bool(self.course) and not (self.jobs.busy or self._measuring.busy)

    def compare(self) -> None:
        cases, days = self._in_order()
        loaders = [(case.loader(), self._labels_loader(case)) for case in cases]
        keys, copied = [case.case for case in cases], [self._layer(c) is c.truth for c in cases]
        self.order, marks = keys, self._marks_of(keys)
        recipe = self.workspace.recipe(self.workspace.method).replace(this_case_only=None)

        is_guessed = None in days and self.guessed >= set(keys)
        names = distinct_names([key.name for key in keys])
        trusted = OWN_SOURCES if self.own_masks else (CORRECTED,)

        def work() -> tuple[list[Visit], list[LayerData | None]]:
            given = []
            for (load, load_labels), day, own in zip(loaders, days, names, strict=True):
                labels, source = load_labels()
                if not (labels and source in trusted):
                    labels, source = None, ""
                scan = replace(load(), case_id=own)
                given.append(Given(scan, labels, source, day, is_guessed))
            visits = segmented_visits(given, recipe)
            layers: list[LayerData | None] = []
            for key, visit, each, is_copied in zip(keys, visits, given, copied, strict=True):
                # A mask that came with the scan stays as it is, and the tools edit a copy.
                name, made_by = (_COPY, None) if each.labels else (_FOLLOWED, recipe)
                state, labels = (
                    State.of(visit.labels.candidates, made_by, False),
                    replace(visit.labels, path=None),
                )
                is_wanted = is_copied or not each.labels
                layers.append(
                    document_layer(labels, name, Role.RESULT, key, state, flags=visit.flags)
                    if is_wanted
                    else None
                )
            return visits, layers

        def done(outcome: tuple[list[Visit], list[LayerData | None]]) -> None:
            for layer_data, then, now in zip(outcome[1], marks, self._marks_of(keys), strict=True):
                if layer_data and then == now:  # or the user has edited that visit meanwhile
                    display.show(self.workspace, layer_data)
            self._measure(keys, outcome[0])

        self.jobs.start(work, done)

    def carry(self) -> None:
        """Copy the labels on show to the same anatomy at the next visit, and turn to that."""
        course, at = self.required(), self.at
        if at is None or at + 1 == len(self.keys):
            raise InputError("There is no later visit to carry these labels to.")
        (visit, later), key = course.visits[at : at + 2], self.keys[at + 1]
        load = self._labels_loader(self.workspace.required())

        def work() -> LayerData:
            labels = load()[0] or visit.labels
            moved = later.brought_from(visit, labels.labels)
            carried = LabelMap(moved, later.scan.grid, _CARRIED, labels.candidates)
            return document_layer(carried, _CARRIED, Role.LABELS, key, is_safe=False)

        def done(layer_data: LayerData) -> None:
            self.workspace.switch_to(key.key)
            case = self.workspace.required()
            for other in case.layers_of(Role.RESULT, Role.LABELS):
                self.workspace.set_shown(case, other, False)
            self.workspace.viewer.layers.selection.active = display.show(self.workspace, layer_data)
            self.say(f"These are the labels of {visit.name}; correct what has changed.")

        self.jobs.start(work, done)

    def name_convention(self, convention: Convention | None) -> None:
        """That of the masks which came with the open visits, and of no later ones."""
        self.conventions = {case.case: convention for case in self.workspace.cases()}
        self.forget()

    def required(self) -> Course:
        if self.course is None:
            raise InputError("Press Compare first.")
        return self.course

    def refresh(self) -> None:
        if self.course is None or self.jobs.busy:
            return
        if not set(self.keys) <= {each.case for each in self.workspace.cases()}:
            self.forget()
        elif self._marks != self._marks_of(self.keys) and not self._measuring.busy:
            self._measure(self.keys, self.course.visits)

    def forget(self) -> None:
        self._measuring.cancel()
        self.course, self.keys = None, []
        self.course_changed.emit()

    def _fail(self, error: Exception) -> None:
        self.forget()
        self.show_error(error)

    def _measure(self, keys: list[CaseKey], visits: list[Visit]) -> None:
        loaders = [self._labels_loader(self.workspace.find(key)) for key in keys]
        marks = self._marks_of(keys)

        def relabeled(visit: Visit, labels: LabelMap | None, source: str) -> Visit:
            if labels is None:
                raise InputError(f"{visit.name} has no labels any more; press Compare.")
            return replace(visit, labels=labels.following(labels.convention()), source=source)

        def work() -> Course:
            own = [relabeled(visit, *load()) for visit, load in zip(visits, loaders, strict=True)]
            with quietly():
                course = Course(own[0].scan.patient or "patient", own)
                course.visit_rows(), course.change_maps  # now, off the window's thread
            return course

        def done(course: Course) -> None:
            self.course, self.keys, self._marks = course, keys, marks
            self.course_changed.emit()
            self.refresh()

        self._measuring.start(work, done)

    def _in_order(self) -> tuple[list[OpenCase], list[float | None]]:
        """By their dates if all have one, and otherwise as they were opened."""
        if len(cases := self.workspace.cases()) < 2:
            raise InputError("Open two or more visits of one patient first.")
        ranks = {key: rank for rank, key in enumerate(self.order)}
        cases.sort(key=lambda case: ranks.get(case.case, len(ranks)))
        days = [self.days.get(case.case) for case in cases]
        if None in days:
            days = [*(days_between([c.origin.date if c.origin else None for c in cases]) or days)]
        if len(known := [day for day in days if day is not None]) < len(cases):
            return cases, [None] * len(cases)
        order = sorted(range(len(cases)), key=known.__getitem__)
        return [cases[at] for at in order], [known[at] - min(known) for at in order]

    def _layer(self, case: OpenCase) -> Any:
        """The user's work if that is on show; else a mask that came with the scan, or a result."""
        shown = case.prediction
        return shown if _is_work(shown) or not self.own_masks else case.truth or shown

    def _marks_of(self, keys: list[CaseKey]) -> list[object]:
        layers = (self._layer(self.workspace.find(key)) for key in keys)
        return [layer and edit_mark(layer) for layer in layers]

    def _labels_loader(self, case: OpenCase) -> Callable[[], tuple[LabelMap | None, str]]:
        """Gives the visit's labels, and where they are from."""
        if (layer := self._layer(case)) is None:
            return lambda: (None, "")
        stated = self.conventions.get(case.case) if layer is case.truth else None
        load, document = case.labels_loader(layer, stated), document_of(layer)
        if (document and document.is_edited) or (_is_work(layer) and layer is not case.truth):
            return lambda: (replace(load(), path=None), CORRECTED)
        method = document and document.state.method
        source = method.method if method else OWN_MASK
        return lambda: (load(), source)


def _is_work(layer: Any) -> bool:
    """Whether the labels are anything but a method's own result."""
    if layer is None:
        return False
    tag, document = tag_of(layer), document_of(layer)
    return not (tag and tag.role is Role.RESULT and document and not document.is_edited)
