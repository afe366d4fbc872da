"""The size, bounding box and nine statistics of the current labels."""

from typing import Any

from qtpy.QtWidgets import QVBoxLayout

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.pipeline.labels import check_same_grid
from fuzzyseg.pipeline.measure import statistics_on
from fuzzyseg.pipeline.result import describe_sizes, region_sizes
from fuzzyseg.plugin import aids, display
from fuzzyseg.plugin.cases import labels_loader
from fuzzyseg.plugin.layers import YELLOW
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import Table, checkbox, row
from fuzzyseg.plugin.workspace import Workspace

_TITLES = {"rms": "RMS", "entropy": "Entropy (bits)", "correlation": "GLCM correlation"}


class MeasureSection(Section):
    """Once asked for, the figures follow the result as it is corrected."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.outline = checkbox("Outline", "Draw the result as a line, to see the image under it.")
        self.box = checkbox("Bounding box", "Draw the smallest box that holds the tumour.")
        self.outline.clicked.connect(self.guarded(self._outline))
        self.box.clicked.connect(self.guarded(self.measure))
        self.measure_button = self.starter("Measure", "Size and statistics.", self.measure)
        self.table = Table("Of the whole tumour, on intensities scaled to 0–1.", sortable=False)
        self.table.hide()
        self._measured: object = None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        for widget in (row(self.outline, self.box, self.measure_button), self.feedback, self.table):
            layout.addWidget(widget)

    def refresh(self) -> None:
        case = self.workspace.current()
        layer = case and self.workspace.prediction_for(case)
        self.outline.setChecked(bool(layer and layer.contour))
        if self._measured not in (None, layer and id(layer.data)):
            self._measured = None
            self.table.hide()
            self.say("")
            if layer and self.isVisible():
                self.guarded(self.measure)()

    def measure(self) -> None:
        workspace, case, layer = self.workspace, self.workspace.required(), self._layer()
        load_scan, load_labels, boxed = case.loader(), labels_loader(layer), self.box.isChecked()

        def work() -> tuple[Any, ...]:
            scan, labels = load_scan(), load_labels()
            check_same_grid(labels.name, labels.grid, scan.case_id, scan.grid)
            grid, convention = scan.grid, labels.convention()
            whole = convention.mask(labels.labels)
            box = bounding_box(whole)
            steps = grid.spacing or (1,) * whole.ndim
            sides = " × ".join(
                f"{(p.stop - p.start) * s:.0f}" for p, s in zip(box[::-1], steps[::-1], strict=True)
            )
            sizes = region_sizes(labels.labels, convention, grid)
            words = [
                f"{labels.name}: {describe_sizes(sizes, grid)}.",
                f"Bounding box {sides} {'mm' if grid.spacing else 'pixels'}.",
            ]
            drawn = display.mask_layer(
                aids.box_mask(box, grid.shape), aids.BOX, case.case, grid, YELLOW
            )
            return words, statistics_on(scan)(whole), drawn if boxed else None

        def done(outcome: tuple[Any, ...]) -> None:
            words, statistics, drawn = outcome
            self.say(*words)
            rows = [
                (_TITLES.get(k, k.replace("_", " ").capitalize()), v) for k, v in statistics.items()
            ]
            self.table.fill(
                ("Statistic", "Value"), rows, lambda _, v: "undefined" if v is None else f"{v:.4f}"
            )
            self.table.show()
            if drawn:
                display.show(workspace, drawn)
            else:
                display.remove(workspace, aids.BOX)

        self._measured = id(layer.data)
        self.jobs.start(work, done)

    def _layer(self) -> Any:
        if (layer := self.workspace.prediction_for(self.workspace.required())) is None:
            raise InputError("There are no labels to measure; press Run on the Segment page.")
        return layer

    def _outline(self) -> None:
        self._layer().contour = int(self.outline.isChecked())
