"""The one place for news, progress and Cancel. Its height is fixed, so nothing else moves."""

from typing import TYPE_CHECKING

from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QFrame, QProgressBar, QPushButton, QScrollArea, QVBoxLayout, QWidget

from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.widgets.parts import row, text

if TYPE_CHECKING:
    from fuzzyseg.plugin.widgets.page import Section

_LINES = 3
_BRIEF = 10_000  # ms for which a message stays, unless it is an error or has several lines


class Messages(QWidget):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._busy = workspace, list["Section"]()
        self.label = text()
        self.progress = QProgressBar()
        self.cancel_button = QPushButton("Cancel")
        self.label.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.progress.setTextVisible(False)
        self.cancel_button.setToolTip("Stop everything that is running.")
        self.cancel_button.clicked.connect(self._cancel)
        self._working, scroll = row(self.progress, self.cancel_button), QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setWidget(self.label)
        scroll.setMinimumHeight(1)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 2)
        layout.setSpacing(2)
        layout.addWidget(self._working)
        layout.addWidget(scroll, 1)
        self._working.hide()
        self.setFixedHeight(_LINES * self.fontMetrics().lineSpacing() + 12)
        # No child of the panel, so that waiting for it does not count as work in progress.
        self._expiry = QTimer()
        self._expiry.setSingleShot(True)
        self._expiry.timeout.connect(self.label.clear)
        workspace.said.connect(self._show)
        workspace.jobs_changed.connect(self._follow)
        workspace.switching.connect(self._forget)

    def _show(self, message: str, is_error: bool) -> None:
        self.label.setText(message)
        style = "border-left: 3px solid #d55e00; padding-left: 4px;" if is_error else ""
        if style != self.label.styleSheet():
            self.label.setStyleSheet(style)
        self._expiry.stop()
        if not (is_error or self._busy or "\n" in message):
            self._expiry.start(_BRIEF)

    def _forget(self) -> None:
        """What was said of one patient must not stand under another's name."""
        self._show("", False)

    def _follow(self, section: "Section") -> None:
        """The bar is that of the job that began last."""
        if section.jobs.busy and section not in self._busy:
            self._busy.append(section)
        self._busy[:] = [each for each in self._busy if each.jobs.busy]
        if self._busy:
            fraction = self._busy[-1].fraction
            self.progress.setRange(0, 0 if fraction is None else 100)
            self.progress.setValue(round(100 * (fraction or 0)))
        self._working.setVisible(bool(self._busy))

    def _cancel(self) -> None:
        for section in list(self._busy):
            section.cancel()
