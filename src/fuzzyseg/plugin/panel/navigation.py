"""Planes and views, side markers, the file's slice number, and jumps."""

from functools import partial
from typing import Any

from napari.components.overlays import TextOverlay
from qtpy.QtWidgets import QDialog, QMenu, QPushButton, QVBoxLayout

from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.plugin.correcting import panes
from fuzzyseg.plugin.correcting.controls import MOUSE, Controls
from fuzzyseg.plugin.state.window import is_open
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.slices import PLANES, current_slice
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import Table, row

_ENDS = ("SI", "AP", "RL")  # where each axis starts and ends
_MARKERS = ("middle_left", "middle_right")


class NavigationBar(Section):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._controls = controls = Controls.of(workspace)
        view_commands = controls.view_commands
        self.plane_buttons = {
            plane: self.button(
                plane, f"Show {plane.lower()} slices.", partial(view_commands.turn, plane)
            )
            for plane in PLANES
        }
        self.commands: dict[str, Any] = {}
        go_to = {
            "Most tumour": view_commands.go_to_tumor,
            "Next lesion\tG": view_commands.next_lesion,
            "Next uncertain place\tU": view_commands.next_doubt,
        }
        views = {
            "One view": partial(controls.show_panes, None),
            f"{panes.PLANES}\tO": partial(controls.show_panes, panes.PLANES),
            panes.SEQUENCES: partial(controls.show_panes, panes.SEQUENCES),
            "3-D surface": view_commands.show_surface,
            "Next sequence\tC": view_commands.next_sequence,
            "Labels on or off\tS": view_commands.toggle_labels,
            "Fill or outline\tD": view_commands.toggle_outline,
            "Truth, result or errors\tX": view_commands.flip_truth,
        }
        self._menus = [
            self._menu("View", "More views, and what they show.", views),
            self._menu("Go to", "Jump within the case.", go_to),
        ]
        self.keys_button = self.button("Keys", "List the keys and the mouse.", self._show_keys)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(*self.plane_buttons.values(), *self._menus, self.keys_button))

        viewer = workspace.viewer
        self.markers = [_marker(viewer, position) for position in _MARKERS]
        self.position = _marker(viewer, "top_left", 10)
        self.destroyed.connect(partial(_hide, workspace, [*self.markers, self.position]))
        workspace.view_changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        viewer, case = self.workspace.viewer, self.workspace.current()
        grid = case and case.grid
        is_volume = bool(grid and len(grid.shape) == 3)
        for button in self.plane_buttons.values():
            button.setEnabled(is_volume)
        for button in self._menus:
            button.setEnabled(bool(case))
        shown = current_slice(viewer, case.primary) if case else None
        words, letters = [], ""
        if case and grid and shown:
            axis, index = shown
            name = SEQUENCE_TITLES[case.shown_sequence]
            words.append(
                f"{name}, slice {grid.file_index(axis, index)} of 0–{grid.shape[axis] - 1}"
            )
            if grid.oriented:
                letters = _ENDS[viewer.dims.order[-1] - viewer.dims.ndim]
                letters = (
                    letters[::-1] if viewer.scene.camera.orientation2d[1] == "left" else letters
                )
        if is_volume and grid and not grid.oriented:
            words.append("The file gives no orientation, so left and right are not marked")
        texts = (*(letters or ("", "")), "\n".join(words))
        for marker, text in zip((*self.markers, self.position), texts, strict=True):
            marker.text = text
            marker.visible = bool(text) and not viewer.canvas.grid.enabled  # it would hide titles

    def _menu(self, title: str, tip: str, commands: dict[str, Any]) -> QPushButton:
        button, menu = self.button(f"{title} ▾", tip, lambda: None), QMenu(self)
        for name, action in commands.items():
            self.commands[name.partition("\t")[0]] = entry = menu.addAction(name)
            entry.triggered.connect(self.guarded(action))
        button.setMenu(menu)
        button.setStyleSheet("QPushButton::menu-indicator { width: 0; }")
        return button

    def _show_keys(self) -> None:
        rows = [*MOUSE.items(), *((key.keys, key.meaning) for key in self._controls.key_list())]
        dialog, table = QDialog(self), Table("The keys work while a case is open.", sortable=False)
        table.fill(("Key", "What it does"), rows, lambda *_: "", most_rows=len(rows))
        dialog.setWindowTitle("Keys")
        dialog.setMinimumWidth(400)
        QVBoxLayout(dialog).addWidget(table)
        dialog.finished.connect(dialog.deleteLater)
        dialog.show()


def _marker(viewer: Any, position: str, size: int = 14) -> Any:
    name = f"fuzzyseg_{position}"
    if name not in viewer.canvas.overlays:
        viewer.canvas.overlays[name] = TextOverlay(position=position, font_size=size, visible=False)
    return viewer.canvas.overlays[name]


def _hide(workspace: Workspace, markers: list[Any], *_: object) -> None:
    """Markers that nothing updates any more could name the wrong side."""
    if is_open(workspace.viewer):
        for marker in markers:
            marker.visible = False
