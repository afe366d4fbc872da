"""The table of settings to tune, with editable ranges."""

from collections.abc import Mapping
from typing import Any

from qtpy.QtWidgets import QGridLayout, QLabel, QWidget

from fuzzyseg.core.settings import Settings
from fuzzyseg.plugin.widgets.forms import field_for, set_value
from fuzzyseg.plugin.widgets.parts import checkbox
from fuzzyseg.tuning.space import Range


class RangesEditor(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.rows: dict[str, tuple[Any, Any, Any]] = {}  # tick, low and high, by setting
        self._log: dict[str, bool] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(3)
        self._grid.setColumnStretch(1, 1)
        self._grid.setColumnStretch(2, 1)

    @property
    def ranges(self) -> dict[str, Range]:
        return {
            name: Range(low.value, high.value, self._log[name])
            for name, (tick, low, high) in self.rows.items()
            if tick.isChecked()
        }

    def show_ranges(
        self, settings: Settings, offered: Mapping[str, Range], ticked: Mapping[str, Range]
    ) -> None:
        while item := self._grid.takeAt(0):
            item.widget().hide()
            item.widget().deleteLater()
        for x, title in enumerate(("Tune", "From", "To")):
            self._grid.addWidget(QLabel(title), 0, x)
        self.rows, described = {}, settings.describe()
        for y, (name, each) in enumerate({**offered, **ticked}.items(), 1):
            about = described[name]
            tick = checkbox(about.title + (" (log)" if each.log else ""), about.help)
            tick.setChecked(name in ticked)
            self._grid.addWidget(tick, y, 0)
            low, high = field_for(about), field_for(about)
            for x, (field, value) in enumerate(((low, each.low), (high, each.high)), 1):
                set_value(field, value)
                self._grid.addWidget(field.native, y, x)
            self.rows[name], self._log[name] = (tick, low, high), each.log
