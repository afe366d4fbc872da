"""Several Labels layers side by side, in place of the canvas and close to the tumour."""

from dataclasses import replace
from typing import Any

import numpy as np
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QWidget

from fuzzyseg.core.arrays import Box
from fuzzyseg.core.conventions import BINARY
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.figures.drawing import Cut, render, tissue_legend
from fuzzyseg.plugin.state.cases import OpenCase
from fuzzyseg.plugin.state.geometry import pixels
from fuzzyseg.plugin.state.tags import document_of
from fuzzyseg.plugin.state.window import canvas_widget
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.slices import current_slice, step_slice
from fuzzyseg.plugin.widgets.gallery import SIDE, Gallery, Tile

_MARGIN = 0.07  # of the image's longest side, round the tumour


class GridView(Gallery):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__("Click a result to go back to it. The wheel steps through the slices.")
        self._workspace, canvas = workspace, canvas_widget(workspace.viewer)
        self.layers: list[Any] = []
        self._box: Box = ()
        self.setParent(canvas)
        self.hide()
        canvas.installEventFilter(self)
        self.stepped.connect(self._step)
        workspace.changed.connect(self._draw)
        workspace.view_changed.connect(self._draw)

    def open(self, layers: list[Any]) -> None:
        """The view holds the truth, or without one the first layer's tumour."""
        case = self._workspace.required()
        truth = case.truth
        self.layers = [*([truth] if truth and truth not in layers else []), *layers]
        labels = np.asarray(pixels(self.layers[0]))
        self._box = bounding_box(labels, int(_MARGIN * max(labels.shape)))
        if not labels[self._box].size:
            self._box = (slice(None),) * labels.ndim
        self.resize(self.parent().size())
        self.show()
        self._draw()

    def leave(self) -> None:
        self.layers = []
        self.hide()

    def eventFilter(self, watched: QWidget, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.resize(watched.size())
        return False

    def _draw(self) -> None:
        if not self.layers:
            return
        viewer, case = self._workspace.viewer, self._workspace.current()
        self.layers = [layer for layer in self.layers if layer in viewer.layers]
        if case is None or not self.layers:
            self.leave()
            return
        cut = Cut(case.grid, *(current_slice(viewer, case.primary) or (0, 0)))
        is_volume = len(self._box) == 3
        sides = (side for at, side in enumerate(self._box) if not is_volume or at != cut.axis)
        cut = replace(cut, box=tuple(sides))
        self.show_tiles([self._tile(case, cut, layer) for layer in self.layers])

    def _tile(self, case: OpenCase, cut: Cut, layer: Any) -> Tile:
        document = document_of(layer)
        legend = tissue_legend((document and document.convention) or BINARY)
        picture = render(cut, case.shown_image(), SIDE, (np.asarray(pixels(layer)), legend))
        return Tile(case.title_of(layer), picture)

    def _step(self, steps: int) -> None:
        viewer, case = self._workspace.viewer, self._workspace.required()
        if shown := current_slice(viewer, case.primary):
            step_slice(viewer, case.primary, shown[0], steps)
