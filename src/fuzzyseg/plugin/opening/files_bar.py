"""Open, Save, and the choice of case."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from napari.layers import Labels
from qtpy.QtWidgets import QFileDialog, QVBoxLayout

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import report
from fuzzyseg.io import formats
from fuzzyseg.io.candidates import Case, CaseInDoubt
from fuzzyseg.io.discovery import find_cases
from fuzzyseg.io.sample import phantom
from fuzzyseg.io.saving import WouldReplace
from fuzzyseg.plugin.opening.case_form import MOST_IMAGES, CaseForm, sources_in
from fuzzyseg.plugin.opening.paths import Opened, open_paths, read_case
from fuzzyseg.plugin.state import display
from fuzzyseg.plugin.state.admission import admit
from fuzzyseg.plugin.state.cases import is_truth
from fuzzyseg.plugin.state.layers import LayerData, scan_layers
from fuzzyseg.plugin.state.saving import ask_for_saving
from fuzzyseg.plugin.state.tags import document_of
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.slices import frame_case
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import Choice, labelled, row

_SUFFIXES = formats.VOLUME_SUFFIXES + formats.PICTURE_SUFFIXES + formats.DICOM_SUFFIXES + (".zip",)
_PATTERNS = " ".join(f"*{suffix}" for suffix in _SUFFIXES)
_MOST_NOTES = 6


def open_in_background(
    section: Section, read: Callable[[], Opened], then: Callable[[], None] = lambda: None
) -> None:
    """Read on a thread, then add the layers one per turn of the event loop."""
    workspace, before = section.workspace, section.workspace.current()

    def work() -> Opened:
        report("Opening", 0.0)
        return read()

    def add(opened: Opened) -> None:
        layers = admit(workspace, opened.layers)
        section.jobs.start(partial(_hand_over, layers), lambda _: finish(opened.notes), add_one)

    def add_one(layer_data: LayerData) -> None:
        display.add(workspace, layer_data)

    def finish(notes: list[str]) -> None:
        if (case := workspace.current()) and (not before or before.case != case.case):
            workspace.switch_to(case.case.key)
            frame_case(workspace.viewer, case)
        more = len(notes) - _MOST_NOTES
        section.say(*notes[:_MOST_NOTES], f"({more} more)" if more > 0 else "")
        then()

    section.jobs.start(work, add)


def _hand_over(layers: list[LayerData]) -> None:
    for number, layer in enumerate(layers, 1):
        report("Opening", number / len(layers), layer)


class FilesBar(Section):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.open_file_button = self.starter(
            "Open file", "A volume, a picture, or a file of labels.", self._choose_files
        )
        self.open_folder_button = self.starter(
            "Open folder", "A case with its sequences, or a DICOM export.", self._choose_folder
        )
        self.phantom_button = self.starter(
            "Phantom", "A generated brain with a glioma, to try things on.", self.open_phantom
        )
        self.save_button = self.starter(
            "Save", "Write the selected labels onto the scan's own voxels.", self._choose_target
        )
        self.case = Choice("The patient that every page works on. The others are hidden.")
        self.case.setPlaceholderText("None yet: open a scan, or the phantom")
        self.case.activated.connect(self.guarded(self._switch))
        self.form: CaseForm | None = None
        buttons = (self.open_file_button, self.open_folder_button, self.phantom_button)
        self.series_button = self.starter(
            "Series", "Choose again which image is which.", self._choose_series
        )
        case_row = labelled("Case", self.case, self.series_button)
        case_row.layout().setStretchFactor(self.case, 1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        for widget in (row(*buttons, self.save_button), case_row):
            layout.addWidget(widget)
        self.refresh()

    def refresh(self) -> None:
        cases, current = self.workspace.cases(), self.workspace.current()
        self.case.offer((each.case.name, each.case.key) for each in cases)
        self.case.select(current and current.case.key)
        self.series_button.setVisible(bool(current and current.origin and current.origin.sources))

    def show_error(self, error: Exception) -> None:
        if isinstance(error, CaseInDoubt) and 0 < len(sources_in(error)) <= MOST_IMAGES:
            self.form = CaseForm(self, error, self.open_case)
            self.form.show()
        elif isinstance(error, WouldReplace):
            super().show_error(InputError(f"{error} To replace it, pick it in the save dialog."))
        else:
            super().show_error(error)

    def open_paths(self, paths: Sequence[Path]) -> None:
        register, hosts = self.workspace.register, self.workspace.cases()
        reference = self.workspace.reference
        open_in_background(self, lambda: open_paths(paths, register, hosts, reference))

    def open_case(self, case: Case) -> None:
        register, reference = self.workspace.register, self.workspace.reference
        open_in_background(self, lambda: read_case(case, register, reference))

    def open_phantom(self) -> None:
        open_in_background(self, lambda: Opened(scan_layers(*phantom())))

    def layer_to_save(self) -> Any:
        """The selected labels, else the result. Ground truth only once the user has edited it."""
        active, case = self.workspace.viewer.layers.selection.active, self.workspace.current()
        result, document = case and case.prediction, document_of(active)
        is_untouched_truth = document and is_truth(active) and not document.is_edited
        if isinstance(active, Labels) and not (is_untouched_truth and result):
            return active
        if result is None:
            raise InputError("There are no labels to save; press Run, or select a Labels layer.")
        return result

    def _choose_series(self) -> None:
        shown = self.workspace.required()
        assert shown.origin is not None
        source = shown.origin.sources[shown.origin.primary]
        found = shown.found

        def work() -> Case:
            if found and len(found.candidates) > 1:  # else it was one file, which may have siblings
                return found
            cases = find_cases(source.path if source.frames else source.path.parent)
            files = set(source.files)
            own = (c for c in cases if any(files & set(e.source.files) for e in c.candidates))
            if (case := next(own, None)) is None:
                raise InputError(f"{shown.case.name} is no longer where it was opened from.")
            return case

        def reopen(case: Case) -> None:
            if self.workspace.close_cases(
                [c for c in self.workspace.cases() if c.case == shown.case]
            ):
                self.open_case(case)

        def done(case: Case) -> None:
            self.form = CaseForm(self, CaseInDoubt("Choose the images to work on.", [case]), reopen)
            self.form.show()

        self.jobs.start(work, done)

    def _choose_files(self) -> None:
        pattern = f"Scans and labels ({_PATTERNS} {_PATTERNS.upper()});;All files (*)"
        if chosen := QFileDialog.getOpenFileNames(self, "Open", "", pattern)[0]:
            self.open_paths([Path(each) for each in chosen])

    def _choose_folder(self) -> None:
        if folder := self.ask_folder("Open a case folder"):
            self.open_paths([folder])

    def _choose_target(self) -> None:
        layer = self.layer_to_save()

        def done(path: Path) -> None:
            self.say(f"Saved {layer.name} as {path.name}.")
            self.workspace.touch()

        if write := ask_for_saving(self.workspace.viewer, layer):
            self.jobs.start(write, done)

    def _switch(self) -> None:
        self.workspace.switch_to(self.case.value)
        frame_case(self.workspace.viewer, self.workspace.required())
