"""The reasons why the case on show deserves a look. A click on one goes to its place."""

from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import QFrame, QLabel, QScrollArea, QSizePolicy, QVBoxLayout

from fuzzyseg.core.progress import quietly
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.plugin.correcting.controls import Controls
from fuzzyseg.plugin.correcting.panes import PLANES, SEQUENCES
from fuzzyseg.plugin.state.tags import document_of, tag_of
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.slices import go_to, go_to_tumor
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import column

_MOST_LINES = 7  # more than these scroll
_STYLE = "QLabel { border-left: 3px solid #e69f00; padding-left: 4px; }"


class _Flag(QLabel):
    clicked = Signal()

    def __init__(self, flag: str) -> None:
        super().__init__(flag)
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setMinimumWidth(1)
        self.setStyleSheet(_STYLE)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setToolTip("Click to go to the place.")

    def mousePressEvent(self, _event: Any) -> None:
        self.clicked.emit()


class FlagList(Section):
    """As high as its flags need, and hidden while there are none."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.labels: dict[str, QLabel] = {}
        self._scroll = QScrollArea()
        self._scroll.setWidgetResizable(True)
        self._scroll.setFrameShape(QFrame.Shape.NoFrame)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._scroll)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.hide()
        workspace.touch()

    def refresh(self) -> None:
        case = self.workspace.current()
        tag = case and case.prediction and tag_of(case.prediction)
        flags = [*(case.origin.flags if case and case.origin else ()), *(tag.flags if tag else ())]
        if list(dict.fromkeys(flags)) != list(self.labels):
            self.labels = {flag: _Flag(flag) for flag in flags}
            for flag, label in self.labels.items():
                label.clicked.connect(self.guarded(partial(self._go_to, flag)))
            self._scroll.setWidget(column(*self.labels.values()))
            self.setVisible(bool(flags))
            self.resizeEvent(None)

    def resizeEvent(self, _event: Any) -> None:
        if self.labels:
            needed = self._scroll.widget().heightForWidth(self.width())
            self._scroll.setFixedHeight(
                min(needed + 2, _MOST_LINES * self.fontMetrics().lineSpacing())
            )

    def _go_to(self, flag: str) -> None:
        """A flag with no place of its own concerns the sequences that it names, or the tumour."""
        case, viewer = self.workspace.required(), self.workspace.viewer
        layer, document = case.prediction, document_of(case.prediction)
        if len(case.images) > 1 and any(SEQUENCE_TITLES[name] in flag for name in case.images):
            Controls.of(self.workspace).show_panes(SEQUENCES)
            return
        if layer is not None and np.any(layer.data):
            go_to_tumor(viewer, layer)
        if not (recipe := document and document.state.method):
            return
        session = case.ready_session()

        def work() -> Any:
            with quietly():
                place = session.run(recipe).places.get(flag)
            return np.median(np.argwhere(place()), axis=0).round() if place else None

        def done(voxel: Any) -> None:
            if voxel is not None and self.workspace.required().case == case.case:
                go_to(viewer, case.primary, voxel)
                Controls.of(self.workspace).show_panes(PLANES)  # which has the crosshair

        self.jobs.start(work, done)
