"""What every dock of one viewer shares: the editor, the ways of looking, the panes and the keys."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from napari.layers import Image, Labels
from qtpy.QtCore import QObject, QTimer, Signal
from qtpy.QtGui import QKeySequence, QShortcut

from fuzzyseg.core.tissues import Tissue
from fuzzyseg.plugin.correcting.editor import Editor, Tool
from fuzzyseg.plugin.correcting.gestures import Gestures
from fuzzyseg.plugin.correcting.panes import PLANES, SEQUENCES, Panes
from fuzzyseg.plugin.state.window import (
    dock_under_canvas,
    is_open,
    main_window,
    name_sliders,
    show_slider_numbers,
)
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.commands import ViewCommands
from fuzzyseg.plugin.viewing.slices import frame_case, limit_sliders

_PANES_SHARE = 0.35  # of the window's height
TISSUE_KEYS = {
    Tissue.EDEMA: "Q",
    Tissue.CORE: "W",
    Tissue.ENHANCING: "E",
    Tissue.TUMOR: "T",
    Tissue.CAVITY: "Y",
    None: "R",
}
_SLIDERS = {True: ("Axial", "Coronal", "Sagittal"), False: ("Slice", "Row", "Column")}
_NEXT_CASE = "N"
TOOL_KEYS = {
    Tool.HINT: "H",
    Tool.LASSO: "L",
    Tool.BRUSH: "B",
    Tool.BALL: "V",
    Tool.FILL: "F",
    Tool.DELETE: "K",
}
MOUSE = {
    "Wheel": "Next slice",
    "Ctrl + wheel": "Zoom",
    "Right drag": "Window and level",
    "Space + drag": "Pan, whatever the tool",
    "Click": "Move the crosshair, with no tool in hand",
}


class Key(NamedTuple):
    keys: str
    meaning: str
    action: Callable[[], object]


class Controls(QObject):
    panes_changed = Signal()
    review_requested = Signal(str)  # for the Cohort page, if it has cases

    @classmethod
    def of(cls, workspace: Workspace) -> "Controls":
        return workspace.findChild(cls) or cls(workspace)

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._workspace, window = workspace, main_window(workspace.viewer)
        self.editor, self.view_commands = Editor(workspace), ViewCommands(workspace)
        for section in (self.editor, self.view_commands):
            section.setParent(window)
            section.hide()
        Gestures(self.editor)
        self.panes: Panes | None = None
        self._dock: Any = None
        self._shortcuts = [
            QShortcut(QKeySequence(key.keys), window, self.editor.guarded(key.action))
            for key in self.key_list()
        ]
        workspace.changed.connect(self._refresh)
        self._refresh()

    def key_list(self) -> list[Key]:
        editor, view_commands, review = self.editor, self.view_commands, self.review_requested.emit
        return [
            *(
                Key(
                    key, (tissue or Tissue.OTHER).short_title, partial(editor.choose_tissue, tissue)
                )
                for tissue, key in TISSUE_KEYS.items()
            ),
            *(
                Key(key, tool.value, partial(editor.choose_tool, tool))
                for tool, key in TOOL_KEYS.items()
            ),
            Key("Z", "Put the tool down", partial(editor.choose_tool, None)),
            Key("[", "Smaller brush", partial(editor.resize_brush, -1)),
            Key("]", "Larger brush", partial(editor.resize_brush, 1)),
            Key("I", "Fill between painted slices", editor.fill_between),
            Key("Ctrl+Z", "Undo", editor.undo),
            Key("Ctrl+Shift+Z", "Redo", editor.redo),
            Key("C", "Next sequence", view_commands.next_sequence),
            Key("S", "Labels on or off", view_commands.toggle_labels),
            Key("D", "Fill or outline", view_commands.toggle_outline),
            Key("X", "Truth, result, errors, or both", view_commands.flip_truth),
            Key("O", "Three planes, all sequences, or one view", self._next_panes),
            Key("G", "Next lesion", view_commands.next_lesion),
            Key("U", "Next uncertain place", view_commands.next_doubt),
            Key("A", "Accept the case, and open the next", partial(review, "accept")),
            Key("Shift+R", "Reject the case, and open the next", partial(review, "reject")),
            Key(_NEXT_CASE, "Next case", partial(review, "next")),
            Key("Shift+N", "Previous case", partial(review, "previous")),
        ]

    @property
    def panes_mode(self) -> str | None:
        return self.panes.mode if self.panes and not self._dock.isHidden() else None

    def show_panes(self, mode: str | None) -> None:
        if self.panes is None and mode:
            self.panes = Panes(self.editor)
            self._dock = dock_under_canvas(
                self._workspace.viewer, self.panes, "More views", _PANES_SHARE
            )
            self._dock.visibilityChanged.connect(lambda _: self.panes_changed.emit())
            self._dock.destroyed.connect(self._forget_panes)
        if self.panes:
            self.panes.mode = mode or self.panes.mode
            self._dock.setVisible(bool(mode))
            self.panes.refresh()
        self.panes_changed.emit()
        self.frame_soon()

    def frame_soon(self) -> None:
        """Fill the canvas with the head, once it has its new size."""
        QTimer.singleShot(50, self._frame)

    def _frame(self) -> None:
        if is_open(self._workspace.viewer) and (case := self._workspace.current()):
            frame_case(self._workspace.viewer, case)

    def _forget_panes(self) -> None:
        self.panes = None

    def _next_panes(self) -> None:
        self.show_panes({None: PLANES, PLANES: SEQUENCES}.get(self.panes_mode))

    def _refresh(self) -> None:
        """Our keys give way to those of a layer of points or shapes, and to napari's when idle."""
        viewer, case = self._workspace.viewer, self._workspace.current()
        is_ours = isinstance(viewer.layers.selection.active, Image | Labels | None)
        for shortcut in self._shortcuts:
            opens_a_case = shortcut.key().toString() == _NEXT_CASE
            shortcut.setEnabled(is_ours and (bool(case) or opens_a_case))
        show_slider_numbers(viewer, not (case and case.grid.storage))
        if case:
            limit_sliders(viewer, case.primary)
            name_sliders(viewer, _SLIDERS[case.grid.oriented])
