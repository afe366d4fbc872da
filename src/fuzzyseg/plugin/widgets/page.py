"""What all pages share: a background job with progress and Cancel, and one line of status."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QFileDialog,
    QFrame,
    QProgressBar,
    QPushButton,
    QScrollArea,
    QVBoxLayout,
    QWidget,
)

from fuzzyseg.core.errors import explain
from fuzzyseg.core.progress import Progress
from fuzzyseg.plugin.jobs import Jobs
from fuzzyseg.plugin.tags import Case
from fuzzyseg.plugin.widgets.parts import column, row, text
from fuzzyseg.plugin.workspace import Workspace


class Section(QWidget):
    """A widget that does work. Whatever goes wrong in it ends up as one sentence in `status`."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, self.jobs = workspace, Jobs(self)
        self.status, self.progress = text(), QProgressBar()
        self.progress.setTextVisible(False)
        self.cancel_button = self.button("Cancel", "Stop now.", self.cancel)
        self._working = row(self.progress, self.cancel_button)
        self.feedback = column(self._working, self.status)
        self._working.hide()
        self.say("")
        self._starters: list[QPushButton] = []
        self.jobs.progressed.connect(self._show_progress)
        self.jobs.failed.connect(self.show_error)
        self.jobs.busy_changed.connect(self._show_busy)
        workspace.changed.connect(self.refresh)

    def refresh(self) -> None:
        """Follow the viewer's layers."""

    def button(self, title: str, tip: str, action: Callable[[], object]) -> QPushButton:
        button = QPushButton(title)
        button.setToolTip(tip)
        button.clicked.connect(self.guarded(action))
        return button

    def starter(self, title: str, tip: str, action: Callable[[], object]) -> QPushButton:
        """A button that rests while this section's job runs."""
        self._starters.append(self.button(title, tip, action))
        return self._starters[-1]

    def guarded(self, action: Callable[[], object]) -> Callable[..., None]:
        def call(*_: object) -> None:
            try:
                action()
            except Exception as error:
                self.jobs.fail(error)

        return call

    def say(self, *sentences: str) -> None:
        self.status.setStyleSheet("")
        self.status.setText("\n".join(filter(None, sentences)))
        self.status.setVisible(any(sentences))

    def show_error(self, error: Exception) -> None:
        self.say(explain(error))
        self.status.setStyleSheet("border-left: 3px solid #d55e00; padding-left: 4px;")

    def cancel(self) -> None:
        self.jobs.cancel()
        self.say("Cancelled.")

    def ask_file(self, title: str, pattern: str) -> Path | None:
        chosen = QFileDialog.getOpenFileName(self, title, "", pattern)[0]
        return Path(chosen) if chosen else None

    def ask_folder(self, title: str) -> Path | None:
        chosen = QFileDialog.getExistingDirectory(self, title)
        return Path(chosen) if chosen else None

    def ask_target(self, title: str, suggestion: str, pattern: str) -> Path | None:
        """The dialog itself asks before an existing file is replaced."""
        chosen = QFileDialog.getSaveFileName(self, title, suggestion, pattern)[0]
        return Path(chosen) if chosen else None

    def _show_progress(self, progress: Progress) -> None:
        self.progress.setRange(0, 100)
        self.progress.setValue(round(100 * progress.fraction))
        self.say(f"{progress.stage}…")

    def _show_busy(self, busy: bool) -> None:
        self.progress.setRange(0, 0)
        self._working.setVisible(busy)
        for button in self._starters:
            button.setEnabled(not busy)


class Page(Section):
    """Settings that scroll, above actions and status that stay in view."""

    _case: Case | None = None

    def lay_out(self, body: list[QWidget], actions: list[QWidget]) -> None:
        content = column(*body)
        content.layout().addStretch(1)
        scroll = QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setWidget(content)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        for widget in (scroll, *actions, self.feedback):
            layout.addWidget(widget)
        self.refresh()

    def refresh(self) -> None:
        """What was said of one patient must not stand under another's name."""
        current = self.workspace.current()
        if (case := current.case if current else None) != self._case and not self.jobs.busy:
            self.say("")
        self._case = case

    def unless_current(self, case: Case | None) -> str:
        """A heading for news of a case that the user has left meanwhile."""
        current = self.workspace.current()
        return f"{case.name}:" if case and not (current and current.case == case) else ""
