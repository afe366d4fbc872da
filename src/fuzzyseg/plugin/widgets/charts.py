"""Small charts, painted directly.

A plotting library's import and redraws would each hold up the viewer for longer than a run takes.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QWidget

from fuzzyseg.core.colors import GREEN, ORANGE, SKY

_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_LINE = 16  # pixels


class LineChart(QWidget):
    """Two series on the left axis, and an optional count on the right one."""

    def __init__(self, quantity: str, step: str) -> None:
        super().__init__()
        self.quantity, self.step = quantity, step
        self.points: list[tuple[float, float, int | None]] = []
        self.setFixedHeight(120)
        self.setToolTip(f"Best and mean {quantity}, as the search goes on.")
        self.hide()

    def clear(self) -> None:
        self.points = []
        self.update()

    def add(self, best: float, mean: float, empires: int | None) -> None:
        self.points.append((best, mean, empires))
        self.show()
        self.update()

    def paintEvent(self, _event: Any) -> None:
        if not self.points:
            return
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        ink = self.palette().color(self.foregroundRole())
        plot = QRectF(48, _LINE + 6, self.width() - 72, self.height() - 2 * _LINE - 10)
        best, mean, empires = np.array(self.points, float).T
        low, high = min(best.min(), mean.min()), max(best.max(), mean.max())
        series = [
            (f"best {self.quantity}", ORANGE, best, low, high),
            ("mean", SKY, mean, low, high),
        ]
        painter.setPen(ink)
        painter.drawRect(plot)
        for y, value in ((plot.top(), high), (plot.bottom() - _LINE, low)):
            painter.drawText(QRectF(0, y, 44, _LINE), _RIGHT, f"{value:.3g}")
        below = QRectF(plot.left(), plot.bottom() + 2, plot.width(), _LINE)
        painter.drawText(below, _RIGHT, f"{self.step} {len(best)}")
        if not np.isnan(empires[0]):
            series.append(("empires", GREEN, empires, 0, empires[0]))
            for y, value in ((plot.top(), empires[0]), (plot.bottom() - _LINE, 0)):
                painter.drawText(QRectF(plot.right() + 4, y, 20, _LINE), _LEFT, f"{value:.0f}")
        left, xs = plot.left(), np.linspace(plot.left(), plot.right(), len(best))
        for name, color, values, bottom, top in series:
            ys = plot.bottom() - 3 - (plot.height() - 6) * (values - bottom) / (top - bottom or 1)
            painter.setPen(QPen(QColor(color), 2))
            painter.drawPolyline(QPolygonF(list(map(QPointF, xs.tolist(), ys.tolist()))))
            painter.drawLine(QPointF(left, _LINE / 2), QPointF(left + 12, _LINE / 2))
            painter.setPen(ink)
            painter.drawText(QRectF(left + 16, 0, 200, _LINE), _LEFT, name)
            left += 28 + painter.fontMetrics().horizontalAdvance(name)
        painter.end()


class BarChart(QWidget):
    """Values in 0–1, largest first."""

    def __init__(self, tip: str) -> None:
        super().__init__()
        self.bars: list[tuple[str, float]] = []
        self.setToolTip(tip)

    def set_bars(self, bars: Mapping[str, float]) -> None:
        self.bars = sorted(bars.items(), key=lambda bar: -bar[1])
        self.setFixedHeight(_LINE * len(bars))
        self.update()

    def paintEvent(self, _event: Any) -> None:
        painter = QPainter(self)
        painter.setPen(self.palette().color(self.foregroundRole()))
        for index, (name, value) in enumerate(self.bars):
            y, length = index * _LINE, (self.width() - 150) * value
            short = painter.fontMetrics().elidedText(name, Qt.TextElideMode.ElideRight, 96)
            painter.drawText(QRectF(0, y, 96, _LINE), _RIGHT, short)
            painter.fillRect(QRectF(102, y + 3, length, _LINE - 5), QColor(ORANGE))
            painter.drawText(QRectF(106 + length, y, 44, _LINE), _LEFT, f"{value:.3f}")
        painter.end()


class TimeChart(QWidget):
    """A few series, from zero up, with one point for each visit."""

    def __init__(self, unit: str, tip: str) -> None:
        super().__init__()
        self._unit, self._times = unit, [0.0]
        self.series: dict[str, list[float]] = {}
        self.setFixedHeight(96)
        self.setToolTip(tip)

    def set_series(self, series: dict[str, list[float]], times: list[float]) -> None:
        self.series, self._times = series, times
        self.update()

    def paintEvent(self, _event: Any) -> None:
        if not self.series:
            return
        painter, ink = QPainter(self), self.palette().color(self.foregroundRole())
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        plot = QRectF(56, 4, self.width() - 100, self.height() - 8)
        top, times = max(map(max, self.series.values())) or 1, np.array(self._times)
        xs = plot.left() + 6 + (plot.width() - 12) * (times - times[0]) / (np.ptp(times) or 1)
        painter.setPen(ink)
        painter.drawRect(plot)
        for y, value in ((plot.top(), top), (plot.bottom() - _LINE, 0)):
            painter.drawText(QRectF(0, y, 52, _LINE), _RIGHT, f"{value:.3g} {self._unit}")
        for row, (name, values) in enumerate(self.series.items()):
            ys = plot.bottom() - 5 - (plot.height() - 10) * np.array(values) / top
            points = QPolygonF(list(map(QPointF, xs.tolist(), ys.tolist())))
            color = QColor((SKY, GREEN, ORANGE)[row])
            painter.setPen(QPen(color, 2))
            painter.drawPolyline(points)
            painter.drawText(QRectF(plot.right() + 8, 4 + row * _LINE, 36, _LINE), _LEFT, name)
            painter.setPen(QPen(color, 7, c=Qt.PenCapStyle.RoundCap))
            painter.drawPoints(points)
        painter.end()
