"""Each lesion's volumes and diameters, the bounding box, and the nine statistics."""

from typing import Any

from qtpy.QtWidgets import QVBoxLayout

from fuzzyseg.core.colors import YELLOW
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.location import describe_shift
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.core.words import shown
from fuzzyseg.pipeline.lesions import Lesion, Lesions, atlas_of, measure_lesions
from fuzzyseg.pipeline.statistics import Statistics
from fuzzyseg.plugin.correcting.controls import Controls
from fuzzyseg.plugin.state import display, overlays
from fuzzyseg.plugin.state.tags import edit_mark
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.slices import go_to, show_plane
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import Table, checkbox, row, text

_TITLES = {"rms": "RMS", "entropy": "Entropy (bits)", "correlation": "GLCM correlation"}


class MeasureSection(Section):
    """Once asked for, the figures follow the result as it is corrected."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.outline = checkbox(
            "Outline", "Draw the result as a line, to see the image under it (D)."
        )
        self.box = checkbox("Bounding box", "Draw the smallest box that holds the tumour.")
        self.outline.clicked.connect(
            self.guarded(Controls.of(workspace).view_commands.toggle_outline)
        )
        self.box.clicked.connect(self.guarded(self.measure))
        self.measure_button = self.starter(
            "Measure", "Lesions, diameters and statistics.", self.measure
        )
        self.lesions = Table("Click a lesion to see its diameters.", sortable=False)
        self.lesions.cellClicked.connect(self._go_to_lesion)
        self.extent, self.table = text(), Table("Of the whole tumour's voxels.", sortable=False)
        self._found = Lesions()
        self._measured: object = None
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(self.outline, self.box, self.measure_button))
        for widget in (self.lesions, self.extent, self.table):
            layout.addWidget(widget)
            widget.hide()

    def refresh(self) -> None:
        case = self.workspace.current()
        self.outline.setChecked(bool(case and case.prediction and case.prediction.contour))
        layer = self._layer()
        if self._measured not in (None, layer and edit_mark(layer)):
            self._measured = None
            for widget in (self.lesions, self.extent, self.table):
                widget.hide()
            if layer and self.isVisible():
                self.guarded(self.measure)()
            else:
                for name in (overlays.DIAMETERS, overlays.BOX):
                    display.remove(self.workspace, name)

    def _layer(self) -> Any:
        """The labels that are being corrected; else a result, or else the truth."""
        case, editor = self.workspace.current(), Controls.of(self.workspace).editor
        return editor.layer or (case and (case.prediction or case.truth))

    def measure(self) -> None:
        case = self.workspace.required()
        if (layer := self._layer()) is None:
            raise InputError("There are no labels to measure; press Run on the Segment page.")
        load_scan = case.loader()
        load_labels = case.labels_loader(layer)
        boxed, name = self.box.isChecked(), layer.name

        def work() -> tuple[Any, ...]:
            scan = load_scan()
            labels, statistics = load_labels().placed_on(scan.grid, scan.case_id), Statistics(scan)
            grid, whole = scan.grid, labels.convention().mask(labels.labels)
            box, steps = bounding_box(whole), grid.spacing or (1,) * whole.ndim
            sides = [
                f"{(part.stop - part.start) * s:.0f}" for part, s in zip(box, steps, strict=True)
            ]
            unit = "mm" if grid.spacing else "pixels"
            size = f"Of {name}. Bounding box {' × '.join(sides[::-1])} {unit}."
            has_lesions = whole.ndim == 3 and grid.spacing
            lesions = measure_lesions(labels, atlas_of(scan)) if has_lesions else Lesions()
            drawn: dict[str, Any] = dict.fromkeys((overlays.BOX, overlays.DIAMETERS))
            if boxed:
                mask = overlays.box_mask(box, grid.shape)
                drawn[overlays.BOX] = display.mask_layer(
                    mask, overlays.BOX, case.case, grid, YELLOW
                )
            if any(each.foci for each in lesions):
                drawn[overlays.DIAMETERS] = overlays.diameter_layer(lesions, case.case, grid)
            return size, statistics(whole), lesions, drawn

        is_first, self._measured = self._measured is None and not self._found, edit_mark(layer)
        self.jobs.start(work, lambda outcome: self._show(is_first, *outcome))

    def _show(self, jump: bool, size: str, statistics: Any, lesions: Lesions, drawn: Any) -> None:
        self._found = lesions
        if lesions.midline_shift is not None:
            size += f" {describe_shift(lesions.midline_shift)} Locations are approximate."
        self.extent.setText(size)
        rows = [
            (_TITLES.get(k, k.replace("_", " ").capitalize()), v) for k, v in statistics.items()
        ]
        self.table.fill(
            ("Statistic", "Value"), rows, lambda _, v: "undefined" if v is None else f"{v:.4f}"
        )
        if lesions:
            titles = [
                *(f"{region} mL" for region in lesions[0].volumes),
                "Diameters mm",
                "Location",
            ]
            cells = [(*each.volumes.values(), _diameters(each), _place(each)) for each in lesions]
            self.lesions.fill(titles, cells, lambda _, value: shown(value), most_rows=4)
        self.lesions.setVisible(bool(lesions))
        self.extent.show()
        self.table.show()
        for name, layer_data in drawn.items():
            if layer_data:
                display.show(self.workspace, layer_data)
            else:
                display.remove(self.workspace, name)
        if jump and lesions:
            self._go_to_lesion(0)

    def _go_to_lesion(self, number: int, _column: int = 0) -> None:
        lesion, viewer = self._found[number], self.workspace.viewer
        show_plane(viewer, "Axial")
        voxel = lesion.foci[0].ends[0].mean(axis=0).round() if lesion.foci else lesion.voxel
        go_to(viewer, self.workspace.required().primary, voxel)
        if place := lesion.location:
            gap = "" if place.to_ventricles is None else f"{place.to_ventricles:.0f} mm"
            self.say(
                f"Lesion {number + 1}: {place.described_shares()}.",
                gap and f"It lies {gap} from the ventricles.",
                "It crosses the midline." * place.crosses_midline,
            )


def _place(lesion: Lesion) -> str | None:
    return lesion.location.text if lesion.location else lesion.side


def _diameters(lesion: Lesion) -> str:
    first = lesion.foci[0] if lesion.foci else None
    return f"{first.longest:.1f} × {first.perpendicular:.1f}" if first else "–"
