"""magicgui forms made from a settings class."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from magicgui import widgets as magic
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QAbstractSpinBox, QFileDialog, QGridLayout, QLabel, QSizePolicy, QWidget

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.settings import Description, Settings

_MOST_DECIMALS = 8
_BROWSE = "from a file…"


class Form(QWidget):
    """Edits a frozen Settings. A value that the user does not touch keeps its full precision."""

    edited = Signal(object)
    refused = Signal(object)

    def __init__(self, include: Callable[[Description], bool] = lambda _: True) -> None:
        super().__init__()
        self._include = include
        self._settings: Settings | None = None
        self._labels: dict[str, QLabel] = {}
        self.fields: dict[str, Any] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setVerticalSpacing(3)
        self._grid.setColumnMinimumWidth(0, 160)
        self._grid.setColumnStretch(1, 1)

    @property
    def settings(self) -> Any:
        return self._settings

    def show_settings(self, settings: Settings, hidden: set[str] | None = None) -> None:
        if type(settings) is not type(self._settings):
            self._build(settings)
        self._settings = settings
        hidden = (hidden or set()) | settings.inactive()
        for name, field in self.fields.items():
            with field.changed.blocked():
                set_value(field, getattr(settings, name))
            field.native.setVisible(name not in hidden)
            self._labels[name].setVisible(name not in hidden)

    def _build(self, settings: Settings) -> None:
        while item := self._grid.takeAt(0):
            item.widget().hide()
            item.widget().deleteLater()
        self.fields, self._labels = {}, {}
        for y, about in enumerate(filter(self._include, settings.describe().values())):
            label = QLabel(f"{about.title} ({about.unit})" if about.unit else about.title)
            label.setToolTip(about.help)
            field = field_for(about)
            field.changed.connect(lambda value, about=about: self._change(about, value))
            self._grid.addWidget(label, y, 0)
            self._grid.addWidget(field.native, y, 1)
            self.fields[about.name], self._labels[about.name] = field, label

    def _change(self, about: Description, value: object) -> None:
        if about.files and value == _BROWSE:
            value = QFileDialog.getOpenFileName(self, about.title, "", about.files)[0]
            if not value:
                self.show_settings(self.settings)
                return
        try:
            changed = self.settings.replace(**{about.name: value})
        except InputError as error:
            self.show_settings(self.settings)
            self.refused.emit(error)
        else:
            self.show_settings(changed)
            self.edited.emit(changed)


def field_for(about: Description) -> Any:
    if about.choices:
        field = magic.ComboBox(choices=[*about.choices, *[_BROWSE] * bool(about.files)])
    elif about.kind is bool:
        field = magic.CheckBox(text="")
    else:
        kind = magic.SpinBox if about.kind is int else magic.FloatSpinBox
        field = kind(min=about.low, max=about.high, value=about.low)
        field.native.setKeyboardTracking(False)
        if about.kind is float:
            field.native.setStepType(QAbstractSpinBox.StepType.AdaptiveDecimalStepType)
    field.tooltip = about.help
    field.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
    return field


def set_value(field: Any, value: Any) -> None:
    if isinstance(field, magic.FloatSpinBox):
        digits = len(np.format_float_positional(value).partition(".")[2])
        field.native.setDecimals(min(max(digits, 3), _MOST_DECIMALS))
    if isinstance(field, magic.ComboBox) and value not in field.choices:
        field.set_choice(Path(value).name, value)  # a file that the user has chosen
    field.value = value
