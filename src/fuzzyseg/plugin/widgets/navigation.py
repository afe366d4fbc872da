"""Anatomical planes, side markers, the file's slice number, and the jump to the tumour."""

from contextlib import suppress
from functools import partial
from typing import Any

from napari.components.overlays import TextOverlay
from qtpy.QtWidgets import QVBoxLayout

from fuzzyseg.core.errors import InputError
from fuzzyseg.plugin.views import PLANES, current_slice, frame_case, go_to_tumor, show_plane
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import row, text
from fuzzyseg.plugin.workspace import Workspace

_ENDS = ("SI", "AP", "RL")  # where each axis starts and ends
_MARKERS = ("middle_left", "middle_right")


class NavigationBar(Section):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.plane_buttons = {
            plane: self.button(plane, f"Show {plane.lower()} slices.", partial(self._turn, plane))
            for plane in PLANES
        }
        self.tumor_button = self.button(
            "Go to tumour", "Jump to the slice with most tumour.", self._go_to_tumor
        )
        self.position = text()
        self.position.setToolTip("Slices are numbered as in the file, from 0.")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        for widget in (row(*self.plane_buttons.values(), self.tumor_button), self.position):
            layout.addWidget(widget)
        layout.addWidget(self.feedback)

        viewer = workspace.viewer
        self.markers = [_marker(viewer, position) for position in _MARKERS]
        self.destroyed.connect(partial(_hide, self.markers))
        workspace.view_changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        viewer, case = self.workspace.viewer, self.workspace.current()
        grid = case and case.grid
        is_volume = bool(grid and len(grid.shape) == 3)
        for button in self.plane_buttons.values():
            button.setEnabled(is_volume)
        self.tumor_button.setEnabled(is_volume)
        shown = current_slice(viewer, case.primary) if case else None
        words, letters = [], ""
        if grid and shown:
            axis, index = shown
            words.append(f"Slice {grid.file_index(axis, index)} of 0–{grid.shape[axis] - 1}.")
            if grid.oriented:
                letters = _ENDS[viewer.dims.order[-1] - viewer.dims.ndim]
                letters = (
                    letters[::-1] if viewer.scene.camera.orientation2d[1] == "left" else letters
                )
        if grid and not grid.oriented:
            what = (
                "The file gives no orientation" if grid.header else "This image has no orientation"
            )
            words.append(f"{what}, so left and right are not marked.")
        self.position.setText(" ".join(words))
        for marker, letter in zip(self.markers, letters or ("", ""), strict=True):
            marker.text, marker.visible = letter, bool(letter)

    def _turn(self, plane: str) -> None:
        show_plane(self.workspace.viewer, plane)
        frame_case(self.workspace.viewer, self.workspace.required())
        self.say("")

    def _go_to_tumor(self) -> None:
        case = self.workspace.required()
        layer = self.workspace.prediction_for(case) or self.workspace.truth_for(case)
        if layer is None:
            raise InputError("There is no tumour to go to yet; press Run.")
        go_to_tumor(self.workspace.viewer, layer)
        self.say("")


def _marker(viewer: Any, position: str) -> Any:
    name = f"fuzzyseg_{position}"
    if name not in viewer.canvas.overlays:
        viewer.canvas.overlays[name] = TextOverlay(position=position, font_size=14, visible=False)
    return viewer.canvas.overlays[name]


def _hide(markers: list[Any], *_: object) -> None:
    """Markers that nothing updates any more could name the wrong side."""
    with suppress(RuntimeError):  # at exit, the canvas may have gone first
        for marker in markers:
            marker.visible = False
