"""Open, Save, and the choice of case."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from napari.layers import Labels
from qtpy.QtWidgets import QFileDialog, QVBoxLayout

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import report
from fuzzyseg.io import names
from fuzzyseg.io.label_files import WouldReplace, output_path
from fuzzyseg.io.sample import phantom
from fuzzyseg.pipeline.grid import GridMismatch
from fuzzyseg.plugin import display
from fuzzyseg.plugin.cases import grid_of, is_truth
from fuzzyseg.plugin.layers import scan_layers
from fuzzyseg.plugin.opening import Opened, open_path
from fuzzyseg.plugin.tags import is_painted, tag_of
from fuzzyseg.plugin.views import frame_case
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import Choice, labelled, row, text
from fuzzyseg.plugin.workspace import NO_IMAGE, Workspace
from fuzzyseg.plugin.writer import save_layer

_PATTERNS = " ".join(f"*{suffix}" for suffix in names.VOLUME_SUFFIXES + names.PICTURE_SUFFIXES)


def open_in_background(
    section: Section, read: Callable[[], Opened], done: Callable[[], None] | None = None
) -> None:
    """Read on a thread, then add the layers one per turn of the event loop."""
    workspace = section.workspace

    def work() -> list[str]:
        report("Opening", 0.0)
        opened = read()
        for index, layer in enumerate(opened.layers, 1):
            report("Opening", index / len(opened.layers), layer)
        return opened.notes

    def finish(notes: list[str]) -> None:
        if (case := workspace.current()) and (not before or before.case != case.case):
            workspace.switch_to(case.case.key)
            frame_case(workspace.viewer, case)
        section.say(*notes[:3], f"({len(notes) - 3} more)" if len(notes) > 3 else "")
        if done:
            done()

    before = workspace.current()
    section.jobs.start(work, finish, lambda layer: display.add(workspace, layer))


class FilesBar(Section):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._last_paths: Sequence[Path] = ()
        self.open_file_button = self.starter(
            "Open file", "A NIfTI volume, a picture, or a file of labels.", self._choose_files
        )
        self.open_folder_button = self.starter(
            "Open folder", "A case with its sequences and ground truth.", self._choose_folder
        )
        self.phantom_button = self.starter(
            "Phantom", "A generated brain with a glioma, to try things on.", self.open_phantom
        )
        self.save_button = self.starter(
            "Save", "Write the selected labels onto the scan's own voxels.", self._choose_target
        )
        self.resample_button = self.starter(
            "Resample by header and open",
            "Trusts the positions in the headers. This is not registration.",
            lambda: self.open_paths(self._last_paths, resample=True),
        )
        self.resample_button.hide()
        self.case = Choice("The patient that every page works on. The others are hidden.")
        self.case.activated.connect(self.guarded(self._switch))
        self._case_row, self.hint = labelled("Case", self.case), text(NO_IMAGE)
        buttons = (self.open_file_button, self.open_folder_button, self.phantom_button)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        for widget in (row(*buttons, self.save_button), self._case_row, self.hint):
            layout.addWidget(widget)
        layout.addWidget(self.feedback)
        layout.addWidget(self.resample_button)
        self.refresh()

    def refresh(self) -> None:
        cases, current = self.workspace.cases(), self.workspace.current()
        self.case.offer((each.case.name, each.case.key) for each in cases)
        self.case.select(current and current.case.key)
        self._case_row.setVisible(bool(cases))
        self.hint.setVisible(not cases)

    def show_error(self, error: Exception) -> None:
        super().show_error(error)
        self.resample_button.setVisible(isinstance(error, GridMismatch))
        if isinstance(error, WouldReplace):
            self.status.setText(f"{error} To replace it, pick it in the save dialog.")

    def open_paths(self, paths: Sequence[Path], resample: bool = False) -> None:
        def read() -> Opened:
            each = [open_path(path, resample) for path in paths]
            notes = ["Resampled by header, which is not registration: check the alignment."]
            return Opened(
                [layer for one in each for layer in one.layers],
                [note for one in each for note in one.notes] + notes * resample,
            )

        self._last_paths = paths
        self.resample_button.hide()
        open_in_background(self, read)

    def open_phantom(self) -> None:
        open_in_background(self, lambda: Opened(scan_layers(*phantom())))

    def layer_to_save(self) -> Any:
        """The selected labels, else the result. Ground truth only once the user has edited it."""
        active, case = self.workspace.viewer.layers.selection.active, self.workspace.current()
        result = case and self.workspace.prediction_for(case)
        if isinstance(active, Labels) and not (
            is_truth(active) and result and not is_painted(active)
        ):
            return active
        if result is None:
            raise InputError("There are no labels to save; press Run, or select a Labels layer.")
        return result

    def _choose_files(self) -> None:
        pattern = f"Scans and labels ({_PATTERNS} {_PATTERNS.upper()})"
        if chosen := QFileDialog.getOpenFileNames(self, "Open", "", pattern)[0]:
            self.open_paths([Path(each) for each in chosen])

    def _choose_folder(self) -> None:
        if folder := self.ask_folder("Open a case folder"):
            self.open_paths([folder])

    def _choose_target(self) -> None:
        layer = self.layer_to_save()
        grid, tag = grid_of(layer), tag_of(layer)
        stem = f"{tag.case.name if tag and tag.case else 'labels'}_prediction"
        suggestion = output_path(Path(stem.replace("/", "_")), grid)
        pattern = "PNG (*.png)" if suggestion.suffix == ".png" else "NIfTI (*.nii.gz *.nii)"
        if not (chosen := self.ask_target(f"Save {layer.name}", str(suggestion), pattern)):
            return
        # The dialog asked about the name as typed, not about one that gains a suffix.
        asked = output_path(chosen, grid) == chosen
        data, state, _ = layer.as_layer_data_tuple()
        inputs = self.workspace.input_files()
        self.jobs.start(
            lambda: save_layer(chosen, data, state, inputs, force=asked),
            lambda path: self.say(f"Saved {state['name']} as {path.name}."),
        )

    def _switch(self) -> None:
        self.workspace.switch_to(self.case.value)
        frame_case(self.workspace.viewer, self.workspace.required())
