"""Every visit on the plane that the canvas shows of one of them."""

import numpy as np
from qtpy.QtCore import QSize

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.registration.placed import shift
from fuzzyseg.figures.drawing import Cut, render, tissue_legend
from fuzzyseg.followup.course import CHANGES, Course
from fuzzyseg.followup.slices import plane_of, shared_sequence
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.plugin.following.series import Series
from fuzzyseg.plugin.viewing.slices import (
    crosshair,
    current_slice,
    frame_case,
    go_to,
    head_box,
    step_slice,
)
from fuzzyseg.plugin.widgets.gallery import SIDE, Gallery, Tile

CHANGE, LABELS, SCANS = "Change", "Labels", "Scans only"


class VisitStrip(Gallery):
    def __init__(self, series: Series) -> None:
        super().__init__("Click a visit to work on it. The wheel steps through all of them.")
        self._series, self._workspace, self.mode = series, series.workspace, CHANGE
        self._plane, self._shape, self._axis = np.eye(4), np.ones(3, int), 0  # of the pictures
        self._drawn: object = None
        self.setMinimumHeight(140)
        self.clicked.connect(self._turn_to)
        self.stepped.connect(self._step)
        for signal in (
            series.course_changed,
            self._workspace.changed,
            self._workspace.view_changed,
        ):
            signal.connect(self.refresh)

    def sizeHint(self) -> QSize:
        return QSize(500, 240)

    def showEvent(self, _event: object) -> None:
        self.refresh()

    def refresh(self) -> None:
        course, at, case = self._series.course, self._series.at, self._workspace.current()
        shown = case and current_slice(self._workspace.viewer, case.primary)
        if not (course and case and shown and self.isVisible()) or at is None:
            self._drawn = None
            self.show_tiles([])
            return
        sequence = case.shown_sequence
        if self._drawn == (wanted := (course, at, shown, sequence, self.mode)):
            return
        self._drawn, self._axis = wanted, shown[0]
        corner, shape = np.array([(p.start, p.stop - p.start) for p in head_box(case.primary)]).T
        corner[shown[0]], shape[shown[0]] = shown[1], 1
        self._plane, self._shape = course.visits[at].to_first @ shift(corner), shape
        steps = np.delete(case.grid.spacing or (), shown[0])
        cut = Cut(Grid(tuple(np.delete(shape, shown[0]).tolist()), tuple(steps.tolist())), 0, 0)
        names = shared_sequence(course.visits, sequence)
        self.show_tiles([self._tile(course, n, name, cut) for n, name in enumerate(names)])

    def _tile(self, course: Course, number: int, sequence: str, cut: Cut) -> Tile:
        visit, place = course.visits[number], (self._plane, tuple(self._shape.tolist()))
        labels, legend = visit.labels.labels, tissue_legend(visit.convention)
        if self.mode == CHANGE and number:
            labels, legend = course.change_map(number), CHANGES
        fill = None if self.mode == SCANS else (plane_of(visit, labels, *place, True), legend)
        picture = render(cut, plane_of(visit, visit.scan.sequences[sequence], *place), SIDE, fill)
        day = "" if visit.day is None else f", day {visit.day:.0f}"
        return Tile(visit.name + day, picture, is_marked=number == self._series.at)

    def _turn_to(self, number: int, down: float, across: float) -> None:
        voxel = np.insert(np.delete(self._shape, self._axis) * (down, across) - 0.5, self._axis, 0)
        show_visit(self._series, number, (self._plane @ [*voxel, 1])[:3])

    def _step(self, steps: int) -> None:
        if self.tiles:
            step_slice(
                self._workspace.viewer, self._workspace.required().primary, self._axis, steps
            )


def show_visit(series: Series, number: int, position: Array | None = None) -> None:
    """Turn to a visit, at a `position` of the first one; by default, the anatomy on show."""
    workspace, visits = series.workspace, series.required().visits
    if position is None and series.at is not None:
        voxel = crosshair(workspace.viewer, workspace.required().primary)
        position = (visits[series.at].to_first @ [*voxel, 1])[:3]
    if series.at != number:
        workspace.switch_to(series.keys[number].key)
        frame_case(workspace.viewer, workspace.required())
    if position is not None:
        case = workspace.required()
        own = np.linalg.solve(visits[number].to_first, [*position, 1])[:3].round()
        go_to(workspace.viewer, case.primary, np.clip(own, 0, np.array(case.grid.shape) - 1))
