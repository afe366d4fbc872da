"""Showing the brain mask, and choosing one's own."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QHBoxLayout, QWidget

from fuzzyseg.core.progress import report
from fuzzyseg.io.label_files import read_brain_mask
from fuzzyseg.pipeline.prepare import find_brain
from fuzzyseg.plugin.state import display
from fuzzyseg.plugin.state.layers import LayerData
from fuzzyseg.plugin.state.tags import KEY, Role, tag_of
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import Choice, labelled

_PATTERN = "Masks (*.nii.gz *.nii *.nrrd *.mha *.png *.tif *.tiff)"


class BrainRow(QWidget):
    def __init__(self, page: Section) -> None:
        super().__init__()
        self._page, self._workspace = page, page.workspace
        self.choice = Choice("Where every method looks. Choose a layer to use your own mask.")
        self.choice.activated.connect(lambda: self._use(self.choice.value))
        self.show_button = page.starter(
            "Show", "Add the automatic brain mask as a layer, which you can mend.", self._show
        )
        self.open_button = page.starter("Open", "Use a brain mask from a file.", self._choose_file)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        row = labelled("Brain mask", self.choice, self.show_button, self.open_button)
        row.layout().setStretchFactor(self.choice, 1)
        layout.addWidget(row)
        self._workspace.changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        case = self._workspace.current()
        layers = case.layers_of(Role.BRAIN, Role.LABELS) if case else []
        self.choice.offer([("Automatic", None), *((layer.name, layer) for layer in layers)])
        self.choice.select(case.brain if case else None)

    def _use(self, layer: Any) -> None:
        if layer is not None and (tag := tag_of(layer)):
            layer.metadata[KEY] = replace(tag, role=Role.BRAIN)  # and no longer a prediction
        owners = (
            case for case in self._workspace.cases() if layer is not None and case.owns(layer)
        )
        next(owners, self._workspace.required()).session.use_brain_mask(layer)
        self._workspace.touch()

    def _show(self) -> None:
        case = self._workspace.required()
        load = case.loader()

        def work() -> LayerData:
            report("Finding the brain", 0.0)
            return display.brain_layer(find_brain(load()), case.case, case.grid)

        def done(layer_data: LayerData) -> None:
            layer = display.show(self._workspace, layer_data)
            self._page.say(f"To use it after painting on it, choose '{layer.name}' as Brain mask.")

        self._page.jobs.start(work, done)

    def _choose_file(self) -> None:
        case = self._workspace.required()
        if path := self._page.ask_file("Open a brain mask", _PATTERN):
            self._open(path, case.case, case.grid)

    def _open(self, path: Path, case: Any, grid: Any) -> None:
        def done(layer_data: LayerData) -> None:
            self._use(display.show(self._workspace, layer_data))
            self._page.say(f"{path.name} is now the brain mask.")

        self._page.jobs.start(
            lambda: display.brain_layer(read_brain_mask(path, grid), case, grid, path.name), done
        )
