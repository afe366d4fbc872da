"""The dock widgets that napari.yaml names: the panel, and each of its pages alone."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtCore import QSize
from qtpy.QtWidgets import QSizePolicy, QTabWidget, QVBoxLayout, QWidget

from fuzzyseg.methods import METHODS
from fuzzyseg.plugin.correcting.controls import Controls
from fuzzyseg.plugin.correcting.editor import NAPARI_MODES
from fuzzyseg.plugin.correcting.page import CorrectPage
from fuzzyseg.plugin.following.page import FollowUpPage
from fuzzyseg.plugin.opening.files_bar import FilesBar
from fuzzyseg.plugin.panel.flags import FlagList
from fuzzyseg.plugin.panel.messages import Messages
from fuzzyseg.plugin.panel.navigation import NavigationBar
from fuzzyseg.plugin.panel.readout import Readout
from fuzzyseg.plugin.reviewing.page import CohortPage
from fuzzyseg.plugin.scoring.page import MetricsPage
from fuzzyseg.plugin.segmenting.page import SegmentPage
from fuzzyseg.plugin.segmenting.preprocess_page import PreprocessPage
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.tuning.page import TunePage
from fuzzyseg.plugin.widgets.page import Page
from fuzzyseg.plugin.widgets.parts import column

PAGES: dict[str, Callable[[Workspace], Page]] = {
    "Segment": SegmentPage,
    "Correct": CorrectPage,
    "Metrics": MetricsPage,
    "Preprocess": PreprocessPage,
    "Tune": TunePage,
    "Cohort": CohortPage,
    "Follow-up": FollowUpPage,
}
_WITH_TOOLS = ("Correct", "Cohort", "Follow-up")
_WIDTH = 430
# napari's themes do not mark a button that stays pressed.
_STYLE = """
QPushButton:checked { border: 2px solid #e69f00; }
QTabBar::tab { padding: 3px 2px; min-width: 0; }
"""


class _Dock(QWidget):
    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.workspace = Workspace.of(viewer)
        self.controls, self.messages = Controls.of(self.workspace), Messages(self.workspace)
        self.files, self.readout = FilesBar(self.workspace), Readout(self.workspace)
        self.flags = FlagList(self.workspace)
        self.setStyleSheet(_STYLE)
        self.setMinimumWidth(_WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 0)
        layout.setSpacing(4)
        for widget in (self.files, self.readout, self.flags, self.messages):
            layout.addWidget(widget)

    def sizeHint(self) -> QSize:
        return QSize(_WIDTH, 600)


class Panel(_Dock):
    """A page is built when it is first shown, which keeps the panel quick to open."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.navigation, self.tabs = NavigationBar(self.workspace), QTabWidget()
        self._pages: dict[str, Page] = {}
        for name in PAGES:
            self.tabs.addTab(column(), name)
        self.tabs.currentChanged.connect(self._build)
        self.layout().insertWidget(1, self.navigation)
        self.layout().insertWidget(2, self.tabs, 1)
        self.workspace.has_panel = True
        self.workspace.doubted.connect(self.files.show_error)
        self.destroyed.connect(partial(_lose_panel, self.workspace))
        self.controls.editor.tool_changed.connect(self._show_tools)
        self._build(0)

    def page(self, name: str) -> Any:
        """Turn to a page, and return it."""
        self.tabs.setCurrentIndex(list(PAGES).index(name))
        return self._pages[name]

    def _build(self, index: int) -> None:
        if (name := self.tabs.tabText(index)) not in self._pages:
            self._pages[name] = PAGES[name](self.workspace)
            self.tabs.widget(index).layout().addWidget(self._pages[name])
        if name not in _WITH_TOOLS and self.controls.editor.tool not in (None, *NAPARI_MODES):
            self.controls.editor.choose_tool(None)  # out of sight, it must not catch clicks

    def _show_tools(self) -> None:
        """A tool that was taken up by its key is shown."""
        if (
            self.controls.editor.tool
            and self.tabs.tabText(self.tabs.currentIndex()) not in _WITH_TOOLS
        ):
            self.page(_WITH_TOOLS[0])


def _lose_panel(workspace: Workspace, *_: object) -> None:
    workspace.has_panel = False


def _dock_for(make_page: Callable[[Workspace], Page]) -> type:
    class PageDock(_Dock):
        def __init__(self, napari_viewer: Any) -> None:
            super().__init__(napari_viewer)
            self.page = make_page(self.workspace)
            self.layout().insertWidget(1, self.page, 1)

    return PageDock


# One dock for each page and for each row of the method table, under the names in napari.yaml.
globals().update(
    {
        name.lower().replace("-", "_"): _dock_for(page)
        for name, page in PAGES.items()
        if name != "Segment"
    }
)
globals().update(
    {name.replace("-", "_"): _dock_for(partial(SegmentPage, method=name)) for name in METHODS}
)
