"""Follow one patient: their visits side by side, their lesions, and the response."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import Qt

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.words import shown
from fuzzyseg.followup.course import CHANGES, Course
from fuzzyseg.followup.folder import FollowUpFolder
from fuzzyseg.followup.lesions import Tracked
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.discovery import find_cases
from fuzzyseg.io.visits import by_patient, days_of, in_order, is_order_guessed
from fuzzyseg.plugin.correcting.controls import Controls
from fuzzyseg.plugin.correcting.tools import ToolRows
from fuzzyseg.plugin.following.callipers import Callipers
from fuzzyseg.plugin.following.series import Series
from fuzzyseg.plugin.following.strip import CHANGE, LABELS, SCANS, VisitStrip, show_visit
from fuzzyseg.plugin.opening.files_bar import open_in_background
from fuzzyseg.plugin.opening.paths import Opened, read_case
from fuzzyseg.plugin.opening.remembered import as_remembered
from fuzzyseg.plugin.state.tags import KEY
from fuzzyseg.plugin.state.window import dock_under_canvas, is_open
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.slices import go_to, show_plane
from fuzzyseg.plugin.widgets.charts import TimeChart
from fuzzyseg.plugin.widgets.page import Page
from fuzzyseg.plugin.widgets.parts import (
    Choice,
    Table,
    checkbox,
    color_key,
    column,
    convention_choice,
    folded,
    labelled,
    row,
    text,
)

_MOST_VISITS = 12
_STRIP_SHARE = 0.42  # of the window's height


class FollowUpPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.series = series = Series(workspace)
        series.setParent(self)
        series.hide()
        self.callipers, self.strip, self.tools = (
            Callipers(series),
            VisitStrip(series),
            ToolRows(workspace),
        )
        self._dock: Any = None
        self._opened: Sequence[Case] = ()
        self._listed: list[tuple[int, Tracked]] = []  # the lesions in the table, with their visits
        series.course_changed.connect(self._show_course)
        self.callipers.moved.connect(self._show_course)

        button, starter = self.button, self.starter
        self.folder_button = starter(
            "Open visits", "A patient's or a cohort's folder.", self._choose_folder
        )
        self.table_button = starter("Open table", "A CSV table of cases.", self._choose_table)
        self.compare_button = series.starter(
            "Compare",
            "Register the open visits, and segment each with the others' help.",
            series.compare,
        )
        self.save_button = starter("Save report", "The page, tables and masks.", self._save)
        self.carry_button = series.starter(
            "Carry to next", "Copy the labels on show to the next visit.", series.carry
        )
        self.callipers_button = button(
            "Callipers", "Show diameters that you can drag.", self._show_callipers
        )
        self.reset_button = button(
            "Reset callipers", "Go back to the measured ones.", self.callipers.reset
        )
        self.patient = Choice("The patient whose visits are open.")
        self.patient.activated.connect(self.guarded(lambda: self.open_visits(self.patient.value)))
        self._patient_row = labelled("Patient", self.patient)
        self._patient_row.hide()
        self.own_masks = checkbox(
            "Use masks that came with the scans", "Or segment those visits too."
        )
        self.own_masks.setChecked(series.own_masks)
        self.own_masks.toggled.connect(partial(setattr, series, "own_masks"))
        self.convention = convention_choice("mask")
        self.convention.activated.connect(lambda: series.name_convention(self.convention.value))
        self.mode = Choice(
            "What the visits under the scan show.", {m: m for m in (CHANGE, LABELS, SCANS)}
        )
        self.mode.setMinimumWidth(110)
        self.mode.activated.connect(self._show_strip)
        self.visits = Table("Click a visit to work on it.", sortable=False)
        self.visits.cellClicked.connect(lambda y, _: show_visit(series, y))
        self.lesions = Table("Click a lesion to go to it.", sortable=False)
        self.lesions.cellClicked.connect(self._go_to_lesion)
        self.chart = TimeChart("mL", "Each region's volume at each visit.")
        self._key = text(" ".join(color_key(color, name) for name, color in CHANGES.values()))
        self._key.setTextFormat(Qt.TextFormat.RichText)
        self._advice = text("Open a patient's visits here, or open each above and press Compare.")
        self._results = column(
            self.visits,
            self.chart,
            self.lesions,
            row(self.mode, self.callipers_button, self.carry_button),
        )
        self._results.hide()
        self.tools.rare_tools.hide()
        starters = row(self.folder_button, self.table_button, self.compare_button, self.save_button)
        convention = labelled("Convention", self.convention)
        options = folded("Options", self.own_masks, convention, self.reset_button)
        self.lay_out(
            [starters, self._patient_row, self._advice, self._results, options], [self.tools]
        )

    def refresh(self) -> None:
        case = self.workspace.current()
        self.convention.select(case and self.series.conventions.get(case.case))

    def load(self, root: Path) -> None:
        """A folder or a table. If it names no patient twice, all its cases are taken for one's."""

        def done(cases: list[Case]) -> None:
            patients = [own for own in by_patient(cases) if len(own) > 1] or [in_order(cases)]
            self.patient.offer((own[0].patient or root.name, own) for own in patients)
            self._patient_row.setVisible(len(patients) > 1)
            self.open_visits(patients[0])

        self.jobs.start(lambda: find_cases(root), done)

    def open_visits(self, cases: Sequence[Case]) -> None:
        """They replace the cases that are open, and are then compared."""
        self.patient.select(self._opened)  # until these have opened
        if not 2 <= len(cases) <= _MOST_VISITS:
            raise InputError(f"Choose 2 to {_MOST_VISITS} visits of one patient, not {len(cases)}.")
        if fault := next((each.date_fault for each in cases if each.date_fault), None):
            raise InputError(fault)
        workspace, days = self.workspace, days_of(cases) or []
        reading = (workspace.register, workspace.reference)

        def read() -> list[Opened]:
            report("Opening", 0.0)
            with quietly():
                return [read_case(as_remembered(case) or case, *reading) for case in cases]

        def done(visits: list[Opened]) -> None:
            if not workspace.close_cases(workspace.cases()):
                return
            self.series.forget()
            self.callipers.reset()
            self._opened = cases
            self.patient.select(cases)
            keys = [each.layers[0][1]["metadata"][KEY].case for each in visits]
            self.series.guessed = set(keys if is_order_guessed(cases) else ())
            self.series.days, self.series.order = dict(zip(keys, days, strict=False)), []
            compare = self.series.guarded(self.series.compare)
            open_in_background(self, lambda: Opened.together(visits), compare)

        self.jobs.start(read, done)

    def showEvent(self, _event: object) -> None:
        self._show_strip()

    def hideEvent(self, _event: object) -> None:
        if self._dock and is_open(self.workspace.viewer):
            self._dock.hide()
            Controls.of(self.workspace).frame_soon()

    def _show_course(self) -> None:
        course, is_first = self.series.course, self._results.isHidden()
        self._results.setVisible(bool(course))
        self._advice.setVisible(not course)
        self._show_strip()
        if course is None:
            return
        course.products = self.callipers.products
        rows, days = course.visit_rows(), [visit.day for visit in course.visits]
        self._show_visits(course, rows)
        times = [float(at if None in days else day or 0) for at, day in enumerate(days)]
        self.chart.set_series(
            {r: [size[r] for size in course.sizes] for r in course.regions}, times
        )
        self._listed = [(at, each) for at, own in enumerate(course.lesions) for each in own]
        self._listed.sort(key=lambda pair: pair[1].number)
        cells = [
            (each.number, at + 1, each.state, *_facts(each, course.judged_on))
            for at, each in self._listed
        ]
        titles = ("Lesion", "Visit", "State", f"{course.judged_on or ''} mL", "Location")
        self.lesions.fill(titles, cells, lambda _, value: shown(value), most_rows=4)
        if is_first:
            self.say(*course.notes, *(f"{e['visit']}: {e['registration']}" for e in rows[1:]))
            if first := [y for y, (_, each) in enumerate(self._listed) if each.number == 1]:
                self._go_to_lesion(first[-1])

    def _show_visits(self, course: Course, rows: list[dict[str, Any]]) -> None:
        names = (
            "response",
            f"{course.judged_on}_ml",
            "sum_of_products_mm2",
            "response_by_diameters",
        )
        cells = [
            (f"{at}", *map(each.get, names), each["labels"]) for at, each in enumerate(rows, 1)
        ]
        titles = ("Visit", "Response", f"{course.judged_on or ''} mL", "mm²", "By mm²", "Labels")
        self.visits.fill(titles, cells, lambda _, value: shown(value), most_rows=4)
        for y, each in enumerate(rows):
            facts = (each["visit"], each["registration"], each["flags"], each["notes"])
            for x in range(len(titles)):
                self.visits.item(y, x).setToolTip("\n".join(filter(None, facts)))

    def _show_strip(self) -> None:
        viewer, wanted = self.workspace.viewer, bool(self.series.course) and self.isVisible()
        if wanted and self._dock is None:
            content = column(self.strip, self._key)
            content.layout().setStretchFactor(self.strip, 1)
            self._dock = dock_under_canvas(viewer, content, "Visits", _STRIP_SHARE)
            self._dock.title.close_button.hide()  # it would delete the strip
            self._dock.hide()
        if self._dock and self._dock.isHidden() == wanted:
            self._dock.setVisible(wanted)
            Controls.of(self.workspace).frame_soon()
        self.strip.mode = self.mode.value
        self.strip.refresh()
        if self._dock:
            self._key.setVisible(self.strip.mode == CHANGE)

    def _go_to_lesion(self, y: int, _x: int = 0) -> None:
        show_plane(self.workspace.viewer, "Axial")
        show_visit(self.series, self._listed[y][0], self._listed[y][1].position)

    def _show_callipers(self) -> None:
        self.tools.editor.choose_tool(None)
        voxel = self.callipers.show()
        show_plane(self.workspace.viewer, "Axial")
        go_to(self.workspace.viewer, self.workspace.required().primary, voxel)
        self.say("Click a line, then drag an end. Delete leaves its lesion out of the sum.")

    def _choose_folder(self) -> None:
        if root := self.ask_folder("Choose a folder of visits"):
            self.load(root)

    def _choose_table(self) -> None:
        if table := self.ask_table():
            self.load(table)

    def _save(self) -> None:
        course = self.series.required()
        if not self.series.is_current:
            raise InputError("The last change is still being measured; save again in a moment.")
        if root := self.ask_folder("Choose an empty folder for the follow-up"):
            self.jobs.start(partial(_write, course, root), lambda page: self.say(f"Saved {page}."))


def _write(course: Course, root: Path) -> Path:
    report("Writing the report", 0.0)
    if root.is_dir() and any(root.iterdir()):
        raise InputError(f"{root.name} is not empty, and may hold edits; choose a new folder.")
    folder = FollowUpFolder(root)
    folder.write_course(course, pictures=True)
    folder.write_tables(course.visit_rows(), course.lesion_rows(), [])
    return folder.page(course.patient)


def _facts(each: Tracked, region: str | None) -> tuple[float | None, str]:
    if (lesion := each.lesion) is None:
        return None, ""
    return lesion.volumes.get(region or ""), lesion.location.text if lesion.location else ""
