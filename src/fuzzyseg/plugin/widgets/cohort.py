"""Step through a folder of cases, run them as a batch, and correct the results."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QLineEdit, QMessageBox

from fuzzyseg.cohort.batch import BatchOutcome, run_batch
from fuzzyseg.cohort.entries import Entry, Options
from fuzzyseg.cohort.folder import CORRECTIONS, BatchFolder, Record
from fuzzyseg.cohort.worker import CaseOutcome, input_fingerprint
from fuzzyseg.core.errors import InputError
from fuzzyseg.io.cases import read_scan
from fuzzyseg.io.discovery import CaseFiles, find_cases
from fuzzyseg.io.label_files import read_labels
from fuzzyseg.plugin.layers import case_of, file_labels_layer
from fuzzyseg.plugin.opening import Opened, open_case
from fuzzyseg.plugin.tags import KEY, Role, is_edited, is_unsaved, tag_of
from fuzzyseg.plugin.views import go_to_tumor
from fuzzyseg.plugin.widgets.files import open_in_background
from fuzzyseg.plugin.widgets.page import Page, Section
from fuzzyseg.plugin.widgets.parts import Table, checkbox, convention_choice, folded, labelled, row
from fuzzyseg.plugin.widgets.recipe_editor import method_choice
from fuzzyseg.plugin.workspace import Workspace
from fuzzyseg.plugin.writer import save_layer


class CohortPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.cases: dict[str, CaseFiles] = {}
        self._open: tuple[CaseFiles, str] | None = None  # the case on show, and its key
        self._at = ""  # where Next goes on from, even if that case would not open
        self._listed = workspace.method  # whose scores the table shows
        self.browser = Section(workspace)  # its own job, so cases open while a batch runs
        self.browser.setParent(self)
        self.browser.hide()
        self.method, self.output = method_choice(), QLineEdit()
        self.method.activated.connect(self.guarded(self._choose_method))
        self.output.setToolTip("Where masks, scores, the report and your corrections go.")
        self.output.editingFinished.connect(self.guarded(self._list))
        self.truth_convention = convention_choice("truth")
        self.resample = checkbox(
            "Resample by header", "For sequences on different grids. This is not registration."
        )
        self.folder_button = self.starter(
            "Choose folder", "Cases or pictures.", self._choose_folder
        )
        self.previous_button = self.browser.starter(
            "Previous", "The row above.", lambda: self.step(-1)
        )
        self.next_button = self.browser.starter("Next", "The row below.", lambda: self.step(1))
        self.table = Table("Click a heading to sort, or a row to open that case.")
        self.table.cellClicked.connect(self.browser.guarded(self._open_clicked))
        self.run_button = self.starter("Run batch", "Segment and score every case.", self.run)
        self.save_button = self.browser.button(
            "Save corrections", "Keep your edits beside the batch's masks.", self.save_corrections
        )
        self.report_button = self.button("Report", "Open it in your browser.", self._open_report)
        workspace.recipe_changed.connect(self.refresh)
        body = [
            row(self.folder_button, self.previous_button, self.next_button),
            labelled("Method", self.method),
            labelled("Output", self.output),
            folded("Advanced", labelled("Truth labels", self.truth_convention), self.resample),
            self.table,
        ]
        actions = row(self.run_button, self.save_button, self.report_button)
        self.lay_out(body, [actions, self.browser.feedback])
        self._show_rows(workspace.method, [])
        self.say("Press Choose folder to list its cases.")

    @property
    def folder(self) -> BatchFolder:
        if not self.output.text().strip():
            raise InputError("Choose a folder of cases first, and name an output folder.")
        return BatchFolder(Path(self.output.text().strip()).expanduser().absolute())

    def refresh(self) -> None:
        self.method.select(self.workspace.method)
        if self._listed != self.workspace.method:
            self.guarded(self._list)()

    def load_folder(self, root: Path) -> None:
        def done(cases: list[CaseFiles]) -> None:
            self.cases, self._at = {case.case_id: case for case in cases}, ""
            self.output.setText(str(root.absolute().with_name(f"{root.absolute().name}-fuzzyseg")))
            self._list()

        if self._may_leave():
            self._close_case()
            self.jobs.start(lambda: find_cases(root), done)

    def step(self, direction: int) -> None:
        """In the table's order, so sorting by Dice visits the worst first."""
        order = self.table.column_text(0)
        index = order.index(self._at) + direction if self._at in order else 0
        if not 0 <= index < len(order):
            raise InputError(
                "There are no more cases that way." if order else "Choose a folder first."
            )
        self.open_case(order[index])

    def open_case(self, case_id: str) -> None:
        if self._may_leave():
            self._close_case()
            self._at, case, resample = case_id, self.cases[case_id], self.resample.isChecked()
            read = partial(_read, case, self.folder, self.method.value, resample)

            def done() -> None:
                current = self.workspace.required()
                self._open = (case, current.case.key)
                layer = self.workspace.prediction_for(current) or self.workspace.truth_for(current)
                if layer and layer.data.any():
                    go_to_tumor(self.workspace.viewer, layer)

            open_in_background(self.browser, read, done)
        self._mark_row()

    def run(self) -> None:
        folder, method = self.folder, self.workspace.method
        cases, entry = list(self.cases.values()), Entry(method, self.workspace.recipe(method))
        if not cases:
            raise InputError("Choose a folder of cases first.")

        def on_case(outcome: CaseOutcome) -> None:
            if method == self._listed:
                record = next((each for each in outcome.records if each.method == method), None)
                self.table.setSortingEnabled(False)
                y = self.table.column_text(0).index(outcome.case_id)
                self.table.set_row(y, _cells(outcome.case_id, record, outcome.failures), _dice)
                self.table.setSortingEnabled(True)

        def done(batch: BatchOutcome) -> None:
            self.say(
                f"{len(cases) - len(batch.failures)} cases done, {len(batch.failures)} failed."
            )
            self.refresh()

        options = Options(self.resample.isChecked(), self.truth_convention.value)
        self.jobs.start(lambda: run_batch(cases, [entry], folder.root, options), done, on_case)

    def save_corrections(self) -> None:
        """A correction replaces only the file that it was opened from."""
        folder, layers = (
            self.folder,
            [x for x in self._own_layers() if is_edited(x) or is_unsaved(x)],
        )
        for layer in layers:
            tag = tag_of(layer)
            assert tag is not None
            assert self._open is not None
            path = tag.source
            if path is None or folder.root / CORRECTIONS not in path.parents:
                name = re.sub(r"\W+", "-", layer.name.partition(" · ")[0]).strip("-") or "labels"
                path = folder.new_correction(name, self._open[0])
            data, state, _ = layer.as_layer_data_tuple()
            tag.source = save_layer(path, data, state, force=True)
        self.browser.say(
            f"Saved in {folder.root / CORRECTIONS}." if layers else "Nothing has changed."
        )

    def _own_layers(self) -> list[Any]:
        key = self._open and self._open[1]
        tagged = ((layer, tag_of(layer)) for layer in self.workspace.viewer.layers)
        return [layer for layer, tag in tagged if tag and tag.case and tag.case.key == key]

    def _unsaved(self) -> list[Any]:
        return list(filter(is_unsaved, self._own_layers()))

    def _may_leave(self) -> bool:
        if not (unsaved := self._unsaved()):
            return True
        buttons = QMessageBox.StandardButton
        answer = QMessageBox.question(
            self,
            "Unsaved corrections",
            f"Save your changes to {len(unsaved)} layer(s) of this case?",
            buttons.Save | buttons.Discard | buttons.Cancel,
            buttons.Save,
        )
        if answer == buttons.Save:
            self.save_corrections()
        return answer in (buttons.Save, buttons.Discard)

    def _close_case(self) -> None:
        for layer in self._own_layers():
            self.workspace.viewer.layers.remove(layer)
        self._open = None

    def _choose_folder(self) -> None:
        if root := self.ask_folder("Choose a folder of cases or pictures"):
            self.load_folder(root)

    def _choose_method(self) -> None:
        self.workspace.set_recipe(self.workspace.recipe(self.method.value))

    def _list(self) -> None:
        """With the scores of any earlier batch in the output folder."""
        if self.cases and not self.jobs.busy:
            folder, method, cases = self.folder, self.workspace.method, list(self.cases.values())
            self.jobs.start(
                lambda: [
                    _cells(case.case_id, folder.read(method, case.case_id), [case.problem or ""])
                    for case in cases
                ],
                partial(self._show_rows, method),
            )

    def _show_rows(self, method: str, rows: list[tuple[Any, ...]]) -> None:
        self._listed = method
        self.table.fill(("Case", f"WT Dice, {method}" if rows else "WT Dice", "Flag"), rows, _dice)
        self._mark_row()
        self.say(f"{len(rows)} cases. Press Next to look through them, or Run batch.")

    def _mark_row(self) -> None:
        if self._at in (order := self.table.column_text(0)):
            self.table.selectRow(order.index(self._at))

    def _open_clicked(self) -> None:
        if not self.browser.jobs.busy:
            self.open_case(self.table.item(self.table.currentRow(), 0).text())

    def _open_report(self) -> None:
        if not self.folder.report.exists():
            raise InputError("There is no report yet; press Run batch.")
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self.folder.report)))


def _cells(case_id: str, record: Record | None, failures: list[str]) -> tuple[Any, ...]:
    flags = [f"Failed: {each}" for each in failures if each] + (record.flags if record else [])
    return case_id, record.rows[0].get("dice") if record else None, " ".join(flags)


def _dice(_column: int, value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"


def _read(case: CaseFiles, folder: BatchFolder, method: str, resample: bool) -> Opened:
    """The scan, its truth, the batch's mask if that is up to date, and any saved corrections."""
    record = folder.read(method, case.case_id)
    scan = read_scan(case, resample=resample or bool(record and record.plan.get("resample")))
    opened, owner = open_case(case, scan), case_of(scan)
    corrections = folder.corrections(case)
    if record and record.inputs == input_fingerprint(case) and folder.mask(method, case).exists():
        layer = file_labels_layer(
            read_labels(folder.mask(method, case)), method, Role.RESULT, owner
        )
        layer[1]["metadata"][KEY].recipe = folder.recipe(record)
        layer[1]["visible"] = not corrections
        opened.layers.append(layer)
        opened.notes += [f"Check: {flag}" for flag in record.flags]
    elif record:
        opened.notes.append("This case has changed since the batch; run the batch again.")
    for path in corrections:
        name = f"{path.parent.name} corrected"
        opened.layers.append(file_labels_layer(read_labels(path), name, Role.LABELS, owner))
    return opened
