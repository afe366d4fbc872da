"""The Cohort page's table, with its filter and the review's progress."""

import html
from collections import Counter
from typing import Any, NamedTuple

from qtpy.QtCore import QSignalBlocker, QTimer, Signal
from qtpy.QtWidgets import QLabel, QVBoxLayout, QWidget

from fuzzyseg.cohort.folder import CORRECTIONS
from fuzzyseg.cohort.review import STATUSES
from fuzzyseg.cohort.stored_case import Record, StoredCase
from fuzzyseg.cohort.tables import CaseState
from fuzzyseg.io.candidates import Case
from fuzzyseg.plugin.widgets.parts import Choice, Table, row

_TITLES = ("Case", "Status", "Dice", "Exp.", "mL", "Flags")
_DECIMALS = {2: 3, 3: 2, 4: 1}  # by column
_ALL, _FLAGGED = "All cases", "Flagged"


class Row(NamedTuple):
    case: str
    status: str
    dice: float | None
    expected_dice: float | None
    volume: float | None  # mL
    flags: tuple[str, ...]


def row_of(case: Case, stored: StoredCase, method: str) -> Row:
    """With the figures of the accepted or corrected mask, if there is one."""
    state = CaseState.of(stored, [method, CORRECTIONS])
    made = state.records.get(method) or Record(method)
    shown = made if state.review.status == "accepted" else Record(method)
    shown = (state.reviewed or shown) if state.review.is_final else made
    first = shown.rows[0] if shown.rows else {}
    failure = made.failure if made.rows else case.question or made.failure
    prefix = "Not scored" if made.rows else "Failed"
    flags = [*[f"{prefix}: {failure}"] * bool(failure), *state.flags, *made.flags]
    volume = first["prediction_mm3"] / 1000 if "prediction_mm3" in first else None
    expected = made.expected_dice if made.rows and state.review.status != "corrected" else None
    return Row(stored.name, state.review.status, first.get("dice"), expected, volume, tuple(flags))


class CaseList(QWidget):
    chosen = Signal(str)  # by a click or an arrow key

    def __init__(self) -> None:
        super().__init__()
        self.at = ""  # where Next goes on from, even if that case would not open
        self._rows: dict[str, Row] = {}
        self.table = Table(
            "Click a row, or use the arrow keys, to open it. Click a heading to sort: Exp. is the "
            "Dice that the method expects of itself, so the lowest need a look first."
        )
        self.table.currentCellChanged.connect(self._on_row)
        names = (_ALL, _FLAGGED, *(each.capitalize() for each in STATUSES))
        self.filter = Choice(
            "The cases that the table lists and Next visits.", dict(zip(names, names, strict=True))
        )
        self.filter.setMinimumWidth(110)
        self.filter.activated.connect(self._apply_filter)
        self.progress = QLabel()
        self.table.horizontalHeader().sortIndicatorChanged.connect(self._after_sorting)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        layout.addWidget(row(self.filter, self.progress))
        layout.addWidget(self.table, 1)
        self.fill([], "")

    def fill(self, rows: list[Row], at: str) -> None:
        self._rows, self.at = {each.case: each for each in rows}, at
        with QSignalBlocker(self.table):
            self.table.fill(_TITLES, rows, _shown, most_rows=None)
            self.table.setColumnWidth(1, self.fontMetrics().horizontalAdvance("corrected") + 16)
            for column in (2, 3, 4):
                self.table.setColumnWidth(
                    column, self.fontMetrics().horizontalAdvance("0.0000") + 12
                )
        self._apply_filter()

    def update_row(self, new: Row) -> None:
        self._rows[new.case] = new
        with QSignalBlocker(self.table):
            self.table.setSortingEnabled(False)
            self.table.set_row(self.table.column_text(0).index(new.case), new, _shown)
            self.table.setSortingEnabled(True)
        self._apply_filter()

    def mark(self, name: str) -> None:
        self.at, order = name, self.table.column_text(0)
        with QSignalBlocker(self.table):
            self.table.setCurrentCell(order.index(name) if name in order else -1, 0)

    def neighbor(self, direction: int) -> str | None:
        """The next case that the filter lets through, in the table's order."""
        order = self.table.column_text(0)[::direction]
        rest = order[order.index(self.at) + 1 :] if self.at in order else order[::direction]
        return next((name for name in rest if self._passes(self._rows[name])), None)

    def _passes(self, each: Row) -> bool:
        return self.filter.value in (_ALL, each.status.capitalize(), each.flags and _FLAGGED)

    def _apply_filter(self) -> None:
        for y, name in enumerate(self.table.column_text(0)):
            self.table.setRowHidden(y, not self._passes(self._rows[name]))
            flags = map(html.escape, self._rows[name].flags)
            self.table.item(y, len(_TITLES) - 1).setToolTip("".join(f"<p>{e}</p>" for e in flags))
        left = Counter(each.status for each in self._rows.values())["to do"]
        self.progress.setText(f"{len(self._rows) - left} of {len(self._rows)} reviewed")
        self.mark(self.at)

    def _after_sorting(self) -> None:
        QTimer.singleShot(0, self._apply_filter)

    def _on_row(self, y: int, *_: int) -> None:
        if y >= 0 and (name := self.table.item(y, 0).text()) != self.at:
            self.chosen.emit(name)


def _shown(column: int, value: Any) -> str:
    if isinstance(value, tuple):
        return f"⚑ {len(value)}" if value else ""
    return "" if value is None else f"{value:.{_DECIMALS[column]}f}"
