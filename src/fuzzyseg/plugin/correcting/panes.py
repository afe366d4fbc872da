"""More views beside napari's canvas: the other two planes, or the other sequences.

They are plain widgets that draw slices of the same layers, so they cost no copy and no OpenGL.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QEvent, QPointF, QRectF, QSize, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen
from qtpy.QtWidgets import QHBoxLayout, QWidget

from fuzzyseg.core.arrays import Array, Box
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.figures.drawing import Cut
from fuzzyseg.plugin.correcting.editor import Editor, Tool
from fuzzyseg.plugin.correcting.gestures import line
from fuzzyseg.plugin.state.cases import OpenCase
from fuzzyseg.plugin.state.geometry import pixels
from fuzzyseg.plugin.state.window import canvas_widget
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.slices import (
    adjust_window,
    crosshair,
    current_slice,
    go_to,
    head_box,
    step_slice,
)
from fuzzyseg.plugin.widgets.gallery import Wheel

PLANES, SEQUENCES = "Three planes", "All sequences"
_HEIGHT = 215  # pixels
_CROSSHAIR = QColor(255, 255, 255, 130)
_GAP = 6  # pixels round the crosshair's centre, so that it hides nothing


def draw_crosshair(painter: QPainter, at: QPointF, area: QRectF) -> None:
    painter.setPen(QPen(_CROSSHAIR, 1))
    x, y = at.x(), at.y()
    for start, end in ((area.left(), x - _GAP), (x + _GAP, area.right())):
        painter.drawLine(QPointF(start, y), QPointF(end, y))
    for start, end in ((area.top(), y - _GAP), (y + _GAP, area.bottom())):
        painter.drawLine(QPointF(x, start), QPointF(x, end))


class Pane(QWidget):
    """One slice through the crosshair. The mouse does here what it does on the canvas."""

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._editor, self._workspace = editor, editor.workspace
        self.axis = 0
        self.sequence: str | None = None  # None follows the canvas
        self._last: Any = None  # the mouse's position during a drag
        self._voxels: dict[tuple[int, ...], None] = {}
        self._wheel = Wheel()
        self.setToolTip("Click to move the crosshair, or use the tool in hand. The wheel steps.")

    def paintEvent(self, _event: Any) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), Qt.GlobalColor.black)
        if (case := self._case()) is not None:
            voxel = crosshair(self._workspace.viewer, case.primary)
            cut, area = Cut(case.grid, self.axis, voxel[self.axis]), self._area(case)
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
            painter.drawImage(area, _image(_grey(cut, self._scan(case))))
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, False)
            for layer in self._overlays(case):
                painter.setOpacity(layer.opacity)
                painter.drawImage(area, _image(_colored(cut, layer)))
            painter.setOpacity(1)
            draw_crosshair(painter, self.position_of(voxel), QRectF(self.rect()))
            painter.setPen(Qt.GlobalColor.white)
            title = SEQUENCE_TITLES[self.sequence] if self.sequence else cut.title
            margin, align = self.rect().adjusted(4, 2, -4, -2), Qt.AlignmentFlag
            painter.drawText(margin, align.AlignTop | align.AlignLeft, title)
            for letter, side in zip(cut.sides, (align.AlignLeft, align.AlignRight), strict=False):
                painter.drawText(margin, align.AlignBottom | side, letter)
        painter.end()

    def position_of(self, voxel: tuple[int, ...]) -> QPointF:
        case = self._workspace.required()
        row, column = (np.delete(voxel, self.axis) + 0.5) / np.delete(case.grid.shape, self.axis)
        area = self._area(case)
        return QPointF(area.left() + column * area.width(), area.top() + row * area.height())

    def wheelEvent(self, event: Any) -> None:
        if case := self._case():
            step_slice(self._workspace.viewer, case.primary, self.axis, self._wheel.steps(event))

    def mousePressEvent(self, event: Any) -> None:
        self._last, self._voxels = event.position(), {}
        self.mouseMoveEvent(event)

    def mouseMoveEvent(self, event: Any) -> None:
        if (case := self._case()) is None or self._last is None:
            return
        last, self._last, editor = self._last, event.position(), self._editor
        if event.buttons() == Qt.MouseButton.RightButton:
            adjust_window(self._scan(case), self._last.x() - last.x(), self._last.y() - last.y())
            return
        voxels = line(self._voxel_at(case, last), self._voxel_at(case, self._last), case.grid.shape)
        if editor.tool is None and voxels:
            go_to(self._workspace.viewer, case.primary, voxels[-1])
        elif editor.tool in (Tool.BRUSH, Tool.FILL):
            editor.guarded(lambda: editor.paint(voxels, self.axis))()
            self.parent().update()
        else:
            self._voxels |= dict.fromkeys(voxels)

    def mouseReleaseEvent(self, _event: Any) -> None:
        self._last = None
        self._editor.end_stroke()
        if voxels := tuple(self._voxels):
            self._editor.guarded(lambda: self._editor.stroke(voxels))()

    def _case(self) -> OpenCase | None:
        case = self._workspace.current() if self._workspace.viewer else None
        return case if case and len(case.grid.shape) == 3 and not case.shown.rgb else None

    def _scan(self, case: OpenCase) -> Any:
        return case.images.get(self.sequence or "", case.shown)

    def _overlays(self, case: OpenCase) -> Iterator[Any]:
        for layer in self._workspace.viewer.layers:
            fits = isinstance(layer, Labels) and pixels(layer).shape == case.grid.shape
            if fits and layer.visible and case.owns(layer) is not False:
                yield layer

    def _area(self, case: OpenCase) -> QRectF:
        """Where the whole slice lies when the head, not the image, fills the pane."""
        steps = np.delete(case.grid.spacing or (1.0,) * 3, self.axis)
        head = [part for axis, part in enumerate(self.parent().head(case)) if axis != self.axis]
        low, high = (np.array([getattr(part, end) for part in head]) for end in ("start", "stop"))
        zoom = min(np.array([self.height(), self.width()]) / ((high - low) * steps)) * steps
        top, left = np.array([self.height(), self.width()]) / 2 - (low + high) / 2 * zoom
        height, width = np.delete(case.grid.shape, self.axis) * zoom
        return QRectF(left, top, width, height)

    def _voxel_at(self, case: OpenCase, position: QPointF) -> Array:
        area = self._area(case)
        shares = (
            (position.y() - area.top()) / area.height(),
            (position.x() - area.left()) / area.width(),
        )
        within = np.multiply(shares, np.delete(case.grid.shape, self.axis)) - 0.5
        return np.insert(
            within, self.axis, crosshair(self._workspace.viewer, case.primary)[self.axis]
        )


class Panes(QWidget):
    """The strip under the canvas, and the crosshair on the canvas itself."""

    def __init__(self, editor: Editor) -> None:
        super().__init__()
        self._workspace = workspace = editor.workspace
        self.mode = PLANES
        self.panes = [Pane(editor) for _ in range(3)]
        self._head: tuple[object, Box] | None = None
        self._crosshair = _CanvasCrosshair(workspace)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        for pane in self.panes:
            layout.addWidget(pane)
        self.setMinimumHeight(_HEIGHT * 2 // 3)
        workspace.changed.connect(self.refresh)
        workspace.view_changed.connect(self.refresh)

    def sizeHint(self) -> QSize:
        return QSize(2 * _HEIGHT, _HEIGHT)

    def showEvent(self, _event: Any) -> None:
        self._crosshair.show()
        self.refresh()

    def hideEvent(self, _event: Any) -> None:
        self._crosshair.hide()

    def head(self, case: OpenCase) -> Box:
        if self._head is None or self._head[0] != case.case:
            self._head = case.case, head_box(case.primary)
        return self._head[1]

    def refresh(self, _event: Any = None) -> None:
        if not self.isVisible():
            return
        case = self._workspace.current()
        axis = ((case and current_slice(self._workspace.viewer, case.primary)) or (0, 0))[0]
        views: list[tuple[int, Any]] = [(each, None) for each in range(3) if each != axis]
        if self.mode == SEQUENCES and case:
            hidden = (
                name for name in SEQUENCE_TITLES if case.images.get(name) not in (None, case.shown)
            )
            views = [(axis, name) for name in hidden]
        for number, pane in enumerate(self.panes):
            pane.setVisible(number < len(views))
            if number < len(views):
                pane.axis, pane.sequence = views[number]
        for layer in self._workspace.viewer.layers:
            for name in ("visible", "opacity", "contrast_limits", "contour", "labels_update"):
                if name in layer.events:
                    layer.events[name].connect(self._repaint)
        self._repaint()

    def _repaint(self, _event: Any = None) -> None:
        with suppress(RuntimeError):  # the window has closed
            self.update()
            self._crosshair.update()


class _CanvasCrosshair(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(canvas := canvas_widget(workspace.viewer))
        self._workspace = workspace
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.setStyleSheet("background: transparent;")
        self.resize(canvas.size())
        self.hide()
        canvas.installEventFilter(self)
        camera = workspace.viewer.scene.camera.events
        for event in (camera.center, camera.zoom):
            event.connect(self._repaint)

    def eventFilter(self, watched: QWidget, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self.resize(watched.size())
        return False

    def paintEvent(self, _event: Any) -> None:
        viewer, case = self._workspace.viewer, self._workspace.current()
        if not (case and current_slice(viewer, case.primary)) or viewer.canvas.grid.enabled:
            return
        camera, painter = viewer.scene.camera, QPainter(self)
        point = np.take(viewer.dims.point, viewer.dims.displayed)
        down, right = (point - camera.center[1:]) * camera.zoom
        down *= 1 if camera.orientation2d[0] == "down" else -1
        right *= 1 if camera.orientation2d[1] == "right" else -1
        draw_crosshair(
            painter, QRectF(self.rect()).center() + QPointF(right, down), QRectF(self.rect())
        )
        painter.end()

    def _repaint(self, _event: Any = None) -> None:
        with suppress(RuntimeError):  # the window has closed
            self.update()


def _grey(cut: Cut, layer: Any) -> Array:
    low, high = layer.contrast_limits
    plane = np.nan_to_num(
        np.asarray(pixels(layer)[(slice(None),) * cut.axis + (cut.index,)], np.float32)
    )
    grey = (((plane - low) / (high - low)).clip(0, 1) ** layer.gamma * 255).astype(np.uint8)
    return np.dstack([grey, grey, grey, np.full_like(grey, 255)])


def _colored(cut: Cut, layer: Any) -> Array:
    labels = np.asarray(pixels(layer)[(slice(None),) * cut.axis + (cut.index,)])
    if layer.contour:
        padded = np.pad(labels, 1, "edge")
        around = (padded[:-2, 1:-1], padded[2:, 1:-1], padded[1:-1, :-2], padded[1:-1, 2:])
        labels = labels * np.any([each != labels for each in around], axis=0)
    values, places = np.unique(labels, return_inverse=True)
    colors = (np.atleast_2d(layer.colormap.map(values)) * 255).astype(np.uint8)
    return colors[places.reshape(labels.shape)]


def _image(pixels: Array) -> QImage:
    height, width, _ = pixels.shape
    return QImage(pixels.tobytes(), width, height, 4 * width, QImage.Format.Format_RGBA8888).copy()
