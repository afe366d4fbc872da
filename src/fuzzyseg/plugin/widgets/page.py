"""What all pages share: a background job, and a way to say how it went."""

from collections.abc import Callable
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QFrame, QPushButton, QScrollArea, QVBoxLayout, QWidget

from fuzzyseg.core.errors import explain
from fuzzyseg.core.progress import Progress
from fuzzyseg.plugin.state.tags import CaseKey
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.widgets.jobs import Jobs
from fuzzyseg.plugin.widgets.parts import column


class Section(QWidget):
    """A widget that does work. Whatever goes wrong in it ends up as one sentence."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.workspace, self.jobs = workspace, Jobs(self)
        self.fraction: float | None = None  # of the job that is done, if it says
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
        button.setFocusPolicy(Qt.FocusPolicy.TabFocus)  # or Space would press it, and not pan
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
        self.workspace.said.emit("\n".join(filter(None, sentences)), False)

    def show_error(self, error: Exception) -> None:
        self.workspace.said.emit(explain(error), True)

    def cancel(self) -> None:
        self.jobs.cancel()
        self.say("Cancelled.")

    def ask_file(self, title: str, pattern: str) -> Path | None:
        chosen = QFileDialog.getOpenFileName(self, title, "", pattern)[0]
        return Path(chosen) if chosen else None

    def ask_table(self) -> Path | None:
        return self.ask_file("Choose a table of cases", "Tables (*.csv *.tsv *.txt)")

    def ask_folder(self, title: str) -> Path | None:
        chosen = QFileDialog.getExistingDirectory(self, title)
        return Path(chosen) if chosen else None

    def ask_target(self, title: str, suggestion: str, pattern: str) -> Path | None:
        """The dialog itself asks before an existing file is replaced."""
        chosen = QFileDialog.getSaveFileName(self, title, suggestion, pattern)[0]
        return Path(chosen) if chosen else None

    def _show_progress(self, progress: Progress) -> None:
        self.fraction = progress.fraction
        self.workspace.jobs_changed.emit(self)
        self.say(f"{progress.stage}…")

    def _show_busy(self, busy: bool) -> None:
        has_reported, self.fraction = self.fraction is not None, None
        self.workspace.jobs_changed.emit(self)
        if has_reported and not busy:
            self.say("")
        for button in self._starters:
            button.setEnabled(not busy)


class Page(Section):
    """Settings that scroll, above actions that stay in view."""

    def lay_out(
        self, body: list[QWidget], actions: list[QWidget], last_fills: bool = False
    ) -> None:
        content = column(*body)
        if last_fills:
            content.layout().setStretchFactor(body[-1], 1)
        else:
            content.layout().addStretch(1)
        scroll = QScrollArea()
        scroll.setWidgetResizable(True)
        scroll.setFrameShape(QFrame.Shape.NoFrame)
        scroll.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        scroll.setWidget(content)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 4)
        for widget in (scroll, *actions):
            layout.addWidget(widget)
        self.refresh()

    def unless_current(self, case: CaseKey | None) -> str:
        """A heading for news of a case that the user has left meanwhile."""
        current = self.workspace.current()
        return f"{case.name}:" if case and not (current and current.case == case) else ""
