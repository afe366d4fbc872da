"""Titled pictures of one slice, side by side. They cost the viewer no layers."""

from collections.abc import Sequence
from math import ceil
from typing import Any, NamedTuple

from PIL.Image import Image
from qtpy.QtCore import QRectF, QSizeF, Qt, Signal
from qtpy.QtGui import QImage, QPainter, QPen
from qtpy.QtWidgets import QWidget

WHEEL_NOTCH = 120  # Qt's unit; a touchpad sends fractions of it
SIDE = 400  # pixels along a picture's longer edge


class Tile(NamedTuple):
    title: str
    picture: Image  # RGB, and of the same size as the others
    is_marked: bool = False


class Wheel:
    """Turns a wheel's or a touchpad's movement into whole steps through the slices."""

    def __init__(self) -> None:
        self._turned = 0

    def steps(self, event: Any) -> int:
        self._turned += event.angleDelta().y()
        notches = int(self._turned / WHEEL_NOTCH)
        self._turned -= notches * WHEEL_NOTCH
        return -notches


class Gallery(QWidget):
    """Arranges its tiles in the columns that make them largest."""

    clicked = Signal(int, float, float)  # a tile, and how far down and across it, 0–1
    stepped = Signal(int)

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.tiles: list[Tile] = []
        self._wheel = Wheel()
        self.setToolTip(tip)

    def show_tiles(self, tiles: Sequence[Tile]) -> None:
        self.tiles = list(tiles)
        self.update()

    def areas(self) -> list[QRectF]:
        """Where each picture lies, under its title."""
        if not (count := len(self.tiles)):
            return []
        title, own = self.fontMetrics().lineSpacing() + 2, QSizeF(*self.tiles[0].picture.size)

        def fitted(columns: int) -> QSizeF:
            room = QSizeF(self.width() / columns - 2, self.height() / ceil(count / columns) - title)
            return own.scaled(room, Qt.AspectRatioMode.KeepAspectRatio)

        columns = max(range(1, count + 1), key=lambda each: fitted(each).width())
        width, height = fitted(columns).width(), fitted(columns).height()
        cell = self.width() / columns
        top = (self.height() - ceil(count / columns) * (height + title)) / 2 + title
        return [
            QRectF((x + 0.5) * cell - width / 2, top + y * (height + title), width, height)
            for y, x in (divmod(number, columns) for number in range(count))
        ]

    def paintEvent(self, _event: Any) -> None:
        painter, line = QPainter(self), self.fontMetrics().lineSpacing()
        painter.fillRect(self.rect(), Qt.GlobalColor.black)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        for tile, area in zip(self.tiles, self.areas(), strict=True):
            (width, height), content = tile.picture.size, tile.picture.tobytes()
            picture = QImage(content, width, height, 3 * width, QImage.Format.Format_RGB888)
            painter.drawImage(area, picture)
            painter.setPen(QPen(Qt.GlobalColor.white, 1))
            if tile.is_marked:
                painter.drawRect(area.adjusted(0, 0, -1, -1))
            title = self.fontMetrics().elidedText(
                tile.title, Qt.TextElideMode.ElideMiddle, int(area.width())
            )
            above = QRectF(area.left(), area.top() - line, area.width(), line)
            painter.drawText(above, Qt.AlignmentFlag.AlignCenter, title)
        painter.end()

    def mousePressEvent(self, event: Any) -> None:
        for number, area in enumerate(self.areas()):
            if area.contains(event.position()):
                offset = event.position() - area.topLeft()
                self.clicked.emit(number, offset.y() / area.height(), offset.x() / area.width())

    def wheelEvent(self, event: Any) -> None:
        self.stepped.emit(self._wheel.steps(event))
