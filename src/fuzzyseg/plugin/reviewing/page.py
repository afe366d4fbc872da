"""Run a folder of cases as a batch, and review the results."""

from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QTimer, QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QLineEdit

from fuzzyseg.cohort.batch import Batch, run_batch
from fuzzyseg.cohort.entries import Entry, Options
from fuzzyseg.cohort.export import export
from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.cohort.register import listed
from fuzzyseg.cohort.review import last_visited, read_review
from fuzzyseg.cohort.stored_case import StoredCase
from fuzzyseg.cohort.worker import CaseOutcome
from fuzzyseg.core.conventions import CONVENTIONS
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.words import counted
from fuzzyseg.io.candidates import Case
from fuzzyseg.io.discovery import find_cases
from fuzzyseg.plugin.correcting.controls import Controls
from fuzzyseg.plugin.correcting.tools import ToolRows
from fuzzyseg.plugin.reviewing.case_list import CaseList, Row, row_of
from fuzzyseg.plugin.reviewing.layers import Listed
from fuzzyseg.plugin.reviewing.review import CohortReview
from fuzzyseg.plugin.segmenting.recipe_editor import method_choice
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.widgets.page import Page
from fuzzyseg.plugin.widgets.parts import Choice, convention_choice, folded, labelled, row

_NOTE_DELAY = 400  # ms from the last key until the note is on disk


class CohortPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.cases: dict[str, Listed] = {}  # by their names in the output folder
        self._found: list[Case] = []
        self._shown: object = None  # the list of cases that the table was made from
        self._listed: tuple[str, str] | None = None  # the method and folder that the table shows
        self.review = CohortReview(workspace)
        self.review.setParent(self)
        self.review.hide()
        self.review.reviewed.connect(self._update_row)
        self.review.opened.connect(self._show_note)
        self.method, self.output, self.note = method_choice(), QLineEdit(), QLineEdit()
        self.method.activated.connect(self.guarded(self._choose_method))
        self.output.setToolTip("Where masks, scores, the report and your corrections go.")
        self.output.editingFinished.connect(self.refresh)
        self.note.setPlaceholderText("A note on this case")
        self.note.setToolTip("It is kept with the case's status, and shown in the report.")
        self.note.editingFinished.connect(self.guarded(self._keep_note))
        self._note_soon = QTimer(self)
        self._note_soon.setSingleShot(True)
        self._note_soon.timeout.connect(self.guarded(self._save_note))
        self.note.textEdited.connect(lambda _: self._note_soon.start(_NOTE_DELAY))
        self.truth_convention = convention_choice("truth")
        self.export_convention = Choice(
            "What the labels of all the exported masks mean.", {"As they are": None} | CONVENTIONS
        )
        self.export_layout = Choice(
            "A training set has only the accepted and corrected cases, with their scans.",
            {"Masks": "flat", "nnU-Net training set": "nnunet"},
        )
        self.list, self.tools = CaseList(), ToolRows(workspace)
        self.tools.rare_tools.hide()
        self.list.chosen.connect(lambda name: self.guarded(partial(self.open_case, name))())

        button, starter = self.button, self.starter
        self.folder_button = starter(
            "Folder", "Choose a folder of cases or pictures.", self._choose_folder
        )
        self.table_button = starter("Table", "Choose a CSV table of cases.", self._choose_table)
        self.run_button = starter("Run batch", "Segment and score every case.", self.run)
        self.report_button = button("Report", "Open it in your browser.", self._open_report)
        self.export_button = starter(
            "Export", "One final mask a case, and a table of volumes and status.", self._export
        )
        self.save_button = button("Save corrections", "As unfinished work.", self._save)
        self.steps = {
            "accept": button(
                "Accept", "Keep these labels, and go on (A).", partial(self.decide, "accepted")
            ),
            "reject": button(
                "Reject",
                "Give the case no mask, and go on; or lift its rejection (Shift+R).",
                self._reject,
            ),
            "previous": button("Previous", "The row above (Shift+N).", partial(self.step, -1)),
            "next": button("Next", "The row below (N).", partial(self.step, 1)),
        }
        Controls.of(workspace).review_requested.connect(self._on_key)
        workspace.recipe_changed.connect(self.refresh)
        settings = folded(
            "Method, output and export",
            labelled("Method", self.method),
            labelled("Output", self.output),
            labelled("Truth labels", self.truth_convention),
            labelled("Export as", row(self.export_layout, self.export_convention)),
            self.save_button,
        )
        sources = row(
            self.folder_button,
            self.table_button,
            self.run_button,
            self.report_button,
            self.export_button,
        )
        self.lay_out(
            [sources, settings, self.list],
            [self.tools, self.note, row(*self.steps.values())],
            last_fills=True,
        )

    @property
    def folder(self) -> BatchFolder:
        if not self.output.text().strip():
            raise InputError("Choose a folder of cases first, and name an output folder.")
        return BatchFolder(Path(self.output.text().strip()).expanduser().absolute())

    @property
    def options(self) -> Options:
        register, reference = self.workspace.register, self.workspace.reference or None
        return Options(not register, self.truth_convention.value, reference=reference)

    def refresh(self) -> None:
        self.method.select(self.workspace.method)
        if self._listed != (self.workspace.method, self.output.text()):
            self.guarded(self._list)()

    def load_folder(self, root: Path) -> None:
        """A folder of cases, or a table. The review goes on from where it was left."""

        def done(cases: list[Case]) -> None:
            self._found, place = cases, root.absolute()
            name = place.stem if place.is_file() else place.name
            self.output.setText(str(place.with_name(f"{name}-fuzzyseg")))
            self._list()

        if self.review.close_case():
            self.jobs.start(lambda: find_cases(root), done)

    def step(self, direction: int) -> None:
        """Open the next or the previous case, in the table's order."""
        if (name := self.list.neighbor(direction)) is None:
            raise InputError(
                "There are no more cases that way." if self.cases else "Choose a folder first."
            )
        self.open_case(name, direction)

    def decide(self, status: Any) -> None:
        if self.review.jobs.busy:  # the verdict would be on a case that has not been seen
            return
        self._check_no_edit_waits()
        following = self.list.neighbor(1)
        self._keep_note()
        self.review.decide(status)
        if following:
            self.open_case(following)
        else:
            self.say(f"That was the last case in the table. {self.list.progress.text()}.")

    def open_case(self, name: str, direction: int = 1) -> None:
        self._check_no_edit_waits()
        self._keep_note()
        self.review.options, at = self.options, self.list.at
        self.list.mark(name)
        following = self.list.neighbor(direction)
        if not self.review.open(self.cases[name], self.cases.get(following or "")):
            self.list.mark(at)

    def run(self) -> None:
        folder, method, options = self.folder, self.workspace.method, self.options
        cases, entry = self._found, Entry(method, self.workspace.recipe(method))
        if not cases:
            raise InputError("Choose a folder of cases first.")

        def on_case(outcome: CaseOutcome) -> None:
            self._update_row(outcome.case_id)
            self.review.forget_next()

        def work() -> Batch:
            return run_batch(cases, [entry], folder.root, options, pictures=pictures)

        def done(batch: Batch) -> None:
            failed = len(batch.failures)
            done = counted(len(cases) - failed, "case")
            self.say(f"{done} done, {failed} failed. Press Next to review.")
            self._list()

        pictures = folder.index().get("pictures", True)
        self.jobs.start(work, done, on_case)

    def _list(self) -> None:
        """With the scores and the reviews that the output folder holds."""
        if not self._found or self.jobs.busy:
            return
        folder, method, found = self.folder, self.workspace.method, self._found
        is_new = folder != self.review.folder or found is not self._shown
        self._listed = (method, self.output.text())
        if is_new and not self.review.close_case():
            assert self.review.folder is not None
            self.output.setText(str(self.review.folder.root))
            return

        def work() -> tuple[list[Listed], list[StoredCase], list[Row], str]:
            stored, history = listed(folder, found)
            cases = list(map(Listed, found, stored))
            last = {each.key: each.name for each in stored}.get(last_visited(folder), "")
            return cases, history, [row_of(*each, method) for each in cases], last

        def done(outcome: tuple[list[Listed], list[StoredCase], list[Row], str]) -> None:
            cases, self.review.history, rows, last = outcome
            self.cases = {each.stored.name: each for each in cases}
            self.review.folder, self.review.cohort, self._shown = folder, found, found
            self.review.forget_next()
            self.list.fill(rows, "" if is_new else self.list.at)
            if is_new and last:
                self.open_case(last)
            elif is_new:
                self.say(f"{counted(len(rows), 'case')}. Press Run batch, or Next to look.")

        self.jobs.start(work, done)

    def _update_row(self, name: str) -> None:
        if name in self.cases and self._listed:
            self.list.update_row(row_of(*self.cases[name], self._listed[0]))
            self._show_verdict()

    def _is_rejected(self) -> bool:
        shown = self.review.case
        return bool(shown and read_review(shown.stored).status == "rejected")

    def _show_verdict(self) -> None:
        self.steps["reject"].setText("Lift rejection" if self._is_rejected() else "Reject")

    def _reject(self) -> None:
        if not self._is_rejected():
            self.decide("rejected")
        elif not self.review.jobs.busy:
            self.review.decide("to do")

    def _on_key(self, command: str) -> None:
        if self.cases:
            self.steps[command].click()

    def _show_note(self) -> None:
        if self.review.case:
            self.note.setText(read_review(self.review.case.stored).note)
        self._show_verdict()

    def _save_note(self) -> None:
        if self.note.isModified():
            self.note.setModified(False)
            self.review.set_note(self.note.text())

    def _check_no_edit_waits(self) -> None:
        if self.tools.editor.is_editing:
            raise InputError("Your last edit is still being made; press again in a moment.")

    def _keep_note(self) -> None:
        self._save_note()
        self.note.clearFocus()  # so that the keys work again

    def _save(self) -> None:
        count = self.review.save_corrections()
        self.say("Saved among the batch's corrections." if count else "Nothing has changed.")

    def _export(self) -> None:
        folder, method = self.folder, self.workspace.method
        if target := self.ask_folder("Choose an empty folder for the final masks"):
            self.review.save_corrections()
            method_run = method if method in folder.recipes() else None
            choices = (self.export_convention.value, self.export_layout.value)
            self.jobs.start(lambda: export(folder, target, method_run, *choices), self._exported)

    def _exported(self, rows: list[dict[str, Any]]) -> None:
        masks = sum("mask" in each for each in rows)
        lacking = f" It says why {len(rows) - masks} of the cases have none." * (masks < len(rows))
        self.say(f"Exported {counted(masks, 'mask')}, with volumes.csv.{lacking}")

    def _choose_folder(self) -> None:
        if root := self.ask_folder("Choose a folder of cases or pictures"):
            self.load_folder(root)

    def _choose_table(self) -> None:
        if table := self.ask_table():
            self.load_folder(table)

    def _choose_method(self) -> None:
        self.workspace.set_recipe(self.workspace.recipe(self.method.value))

    def _open_report(self) -> None:
        if not self.folder.report.exists():
            raise InputError("There is no report yet; press Run batch.")
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.folder.report)))
