"""The mouse on napari's canvas: the wheel, window and level, the crosshair, and the tools."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from qtpy.QtCore import QEvent, QObject, Qt

from fuzzyseg.plugin.correcting.editor import NAPARI_MODES, Editor, Stroke
from fuzzyseg.plugin.state.geometry import pixels
from fuzzyseg.plugin.state.window import canvas_widget
from fuzzyseg.plugin.viewing.slices import adjust_window, current_slice, go_to, step_slice
from fuzzyseg.plugin.widgets.gallery import WHEEL_NOTCH, Wheel

_ZOOM = 1.15  # for each notch
_MOUSE = (QEvent.Type.MouseButtonPress, QEvent.Type.MouseMove, QEvent.Type.MouseButtonRelease)


def line(start: Any, end: Any, shape: tuple[int, ...]) -> Stroke:
    """The voxels between two positions, as far as they lie in the image."""
    count = int(np.abs(np.subtract(end, start)).max()) + 2
    points = np.rint(np.linspace(start, end, count)).astype(int)
    return tuple(map(tuple, points[((points >= 0) & (points < shape)).all(axis=1)].tolist()))


class Gestures(QObject):
    def __init__(self, editor: Editor) -> None:
        super().__init__(editor)
        self._editor, self._workspace = editor, editor.workspace
        self._turning, self._dragged_from = Wheel(), None
        viewer = self._workspace.viewer
        viewer.mouse_drag_callbacks.append(self._drag)
        canvas_widget(viewer).installEventFilter(self)

    def eventFilter(self, _watched: QObject, event: Any) -> bool:
        kind = event.type()
        if kind in (QEvent.Type.KeyPress, QEvent.Type.KeyRelease):
            if event.key() == Qt.Key.Key_Space and not event.isAutoRepeat():
                self._editor.is_panning = kind == QEvent.Type.KeyPress
        elif kind == QEvent.Type.FocusOut:
            self._editor.is_panning = False
        elif kind == QEvent.Type.Wheel:
            return self._wheel(event)
        elif kind in _MOUSE:
            return self._window(event)
        return False

    def _wheel(self, event: Any) -> bool:
        viewer, case = self._workspace.viewer, self._workspace.current()
        if not (case and (shown := current_slice(viewer, case.primary))):
            return False
        if event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            viewer.scene.camera.zoom *= _ZOOM ** (event.angleDelta().y() / WHEEL_NOTCH)
            return True
        step_slice(viewer, case.primary, shown[0], self._turning.steps(event))
        return True

    def _window(self, event: Any) -> bool:
        """A drag with the right button."""
        if event.buttons() != Qt.MouseButton.RightButton:
            was_dragging, self._dragged_from = self._dragged_from is not None, None
            return was_dragging
        viewer, case = self._workspace.viewer, self._workspace.current()
        mode = getattr(viewer.layers.selection.active, "mode", "")
        if case is None or viewer.dims.ndisplay != 2 or mode == "polygon":
            return False
        if self._dragged_from is not None:
            moved = event.position() - self._dragged_from
            adjust_window(case.shown, moved.x(), moved.y())
        self._dragged_from = event.position()
        return True

    def _drag(self, viewer: Any, event: Any) -> Iterator[None]:
        editor = self._editor
        case = self._workspace.current()
        active = viewer.layers.selection.active
        is_naparis = active is not None and active.mode != "pan_zoom"
        if (
            not case
            or event.button != 1
            or viewer.dims.ndisplay != 2
            or is_naparis
            or editor.is_panning
        ):
            return
        layer = case.primary
        shape, last = pixels(layer).shape[: layer.ndim], layer.world_to_data(event.position)
        if editor.tool is None or editor.tool in NAPARI_MODES:
            yield
            if event.type == "mouse_release" and (clicked := line(last, last, shape)):
                go_to(viewer, layer, clicked[0])
            return
        # Set for each stroke, because napari resets it whenever the selected layer changes.
        viewer.scene.camera.mouse_pan = False
        voxels: dict[tuple[int, ...], None] = {}
        while True:
            here = layer.world_to_data(event.position)
            voxels |= dict.fromkeys(line(last, here, shape))
            last = here
            if event.type == "mouse_release":
                break
            if len(voxels) > 1:
                editor.sketch(tuple(voxels))
                viewer.scene.camera.mouse_pan = False
            yield
        viewer.scene.camera.mouse_pan = True
        if voxels:
            editor.guarded(lambda: editor.stroke(tuple(voxels)))()
