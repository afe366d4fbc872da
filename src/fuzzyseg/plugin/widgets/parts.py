"""Small building blocks that every page uses."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import (
    QAbstractItemView,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QSizePolicy,
    QTableWidget,
    QTableWidgetItem,
    QVBoxLayout,
    QWidget,
)
from superqt import QCollapsible

from fuzzyseg.core.conventions import CONVENTIONS

_LABEL_WIDTH = 84


def row(*widgets: QWidget) -> QWidget:
    return _box(QHBoxLayout, widgets)


def column(*widgets: QWidget) -> QWidget:
    return _box(QVBoxLayout, widgets)


def _box(kind: type, widgets: Iterable[QWidget]) -> QWidget:
    box = QWidget()
    layout = kind(box)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for widget in widgets:
        layout.addWidget(widget)
    return box


def labelled(title: str, *widgets: QWidget) -> QWidget:
    label = QLabel(title)
    label.setFixedWidth(_LABEL_WIDTH)
    return row(label, *widgets)


def text(content: str = "") -> QLabel:
    """Wraps, can be copied, and never reads a file's name as markup."""
    label = QLabel(content)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setMinimumWidth(1)  # a long file name must not widen the dock
    return label


def color_key(color: str, name: str, mark: str = "■") -> str:
    """One entry of a legend, as rich text that does not break."""
    return f'<span style="color: {color}">{mark}</span>&nbsp;{name.replace(" ", "&nbsp;")}&nbsp;'


def checkbox(title: str, tip: str) -> QCheckBox:
    box = QCheckBox(title)
    box.setToolTip(tip)
    return box


def folded(title: str, *widgets: QWidget) -> QCollapsible:
    # superqt's own arrows are black in every theme, but text follows the theme.
    section = QCollapsible(f"▸ {title}", expandedIcon=" ", collapsedIcon=" ")
    section.toggleButton().setIconSize(QSize(0, 0))
    section.toggled.connect(lambda shown: section.setText(f"{'▾' if shown else '▸'} {title}"))
    section.setDuration(0)
    section.layout().setContentsMargins(0, 0, 0, 0)
    section.content().layout().setContentsMargins(4, 0, 0, 0)
    section.toggleButton().setToolTip(f"Show or hide: {title.lower()}.")
    section.addWidget(column(*widgets))
    return section


class Choice(QComboBox):
    """A drop-down of Python objects. `activated` fires only for the user's own picks."""

    def __init__(self, tip: str, options: Mapping[str, Any] | None = None) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.values: list[Any] = []
        self.offer((options or {}).items())

    @property
    def value(self) -> Any:
        return self.values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def offer(self, options: Iterable[tuple[str, Any]]) -> None:
        pairs = list(options)
        self.values = [value for _, value in pairs]
        self.clear()
        self.addItems([title for title, _ in pairs])

    def select(self, value: Any) -> None:
        self.setCurrentIndex(self.values.index(value) if value in self.values else -1)

    def pick(self, value: Any) -> None:
        """Select as the user would."""
        self.select(value)
        self.activated.emit(self.currentIndex())


def convention_choice(whose: str) -> Choice:
    tip = f"What the {whose}'s values mean. Needed only where the file does not settle it."
    return Choice(tip, {"From the file": None, **CONVENTIONS})


class _Cell(QTableWidgetItem):
    def __init__(self, shown: str, value: Any) -> None:
        super().__init__(shown)
        self.order = (value is not None, value if value is not None else 0)

    def __lt__(self, other: "_Cell") -> bool:
        return self.order < other.order


class Table(QTableWidget):
    """Read-only. Numbers sort as numbers."""

    def __init__(self, tip: str, sortable: bool = True) -> None:
        super().__init__()
        self.setToolTip(tip)
        self.setEditTriggers(QAbstractItemView.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setWordWrap(False)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(20)
        self.verticalHeader().setDefaultSectionSize(20)
        self.horizontalHeader().setResizeContentsPrecision(30)
        self.horizontalHeader().setSortIndicator(-1, Qt.SortOrder.AscendingOrder)
        self._sortable = sortable

    def fill(
        self,
        titles: Sequence[str],
        rows: Sequence[Sequence[Any]],
        shown: Callable[[int, Any], str],
        most_rows: int | None = 13,
    ) -> None:
        """`shown` turns a column's number and a value into text.

        The table is as high as `most_rows` need. With None, it takes the room that there is.
        """
        self.setSortingEnabled(False)
        self.setColumnCount(len(titles))
        self.setHorizontalHeaderLabels(list(titles))
        self.setRowCount(len(rows))
        for y, values in enumerate(rows):
            self.set_row(y, values, shown)
        self.setSortingEnabled(self._sortable)
        self.resizeColumnsToContents()
        self.horizontalHeader().setStretchLastSection(False)  # resizing columns has undone it
        self.horizontalHeader().setStretchLastSection(True)
        header = self.horizontalHeader().sizeHint().height()
        if most_rows is None:
            self.setMinimumHeight(header + 20 * 3)
            self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Ignored)
        else:
            self.setFixedHeight(header + 20 * min(max(len(rows), 2), most_rows) + 20)

    def set_row(self, y: int, values: Sequence[Any], shown: Callable[[int, Any], str]) -> None:
        for x, value in enumerate(values):
            self.setItem(y, x, _Cell(value if isinstance(value, str) else shown(x, value), value))

    def column_text(self, x: int) -> list[str]:
        return [self.item(y, x).text() for y in range(self.rowCount())]
