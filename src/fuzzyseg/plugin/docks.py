"""The dock widgets that napari.yaml names: the panel, and each of its pages alone."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtCore import QSize
from qtpy.QtWidgets import QSizePolicy, QTabWidget, QVBoxLayout, QWidget

from fuzzyseg.methods import METHODS
from fuzzyseg.plugin.widgets.cohort import CohortPage
from fuzzyseg.plugin.widgets.correct import CorrectPage
from fuzzyseg.plugin.widgets.files import FilesBar
from fuzzyseg.plugin.widgets.metrics import MetricsPage
from fuzzyseg.plugin.widgets.navigation import NavigationBar
from fuzzyseg.plugin.widgets.page import Page
from fuzzyseg.plugin.widgets.parts import column
from fuzzyseg.plugin.widgets.preprocess import PreprocessPage
from fuzzyseg.plugin.widgets.segment import SegmentPage
from fuzzyseg.plugin.widgets.tune import TunePage
from fuzzyseg.plugin.workspace import Workspace

PAGES: dict[str, Callable[[Workspace], Page]] = {
    "Segment": SegmentPage,
    "Correct": CorrectPage,
    "Metrics": MetricsPage,
    "Preprocess": PreprocessPage,
    "Tune": TunePage,
    "Cohort": CohortPage,
}
_WIDTH = 430
# napari's themes do not mark a button that stays pressed.
_STYLE = "QPushButton:checked { border: 2px solid #e69f00; } QTabBar::tab { padding: 3px 5px; }"


class _Dock(QWidget):
    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.workspace = Workspace.of(viewer)
        self.files = FilesBar(self.workspace)
        self.setStyleSheet(_STYLE)
        self.setMinimumWidth(_WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 0)
        layout.setSpacing(4)
        layout.addWidget(self.files)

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
        self.layout().addWidget(self.navigation)
        self.layout().addWidget(self.tabs, 1)
        self._build(0)

    def page(self, name: str) -> Any:
        """Turn to a page, and return it."""
        self.tabs.setCurrentIndex(list(PAGES).index(name))
        return self._pages[name]

    def _build(self, index: int) -> None:
        if (name := self.tabs.tabText(index)) not in self._pages:
            self._pages[name] = PAGES[name](self.workspace)
            self.tabs.widget(index).layout().addWidget(self._pages[name])


def _dock_for(make_page: Callable[[Workspace], Page]) -> type:
    class PageDock(_Dock):
        def __init__(self, napari_viewer: Any) -> None:
            super().__init__(napari_viewer)
            self.page = make_page(self.workspace)
            self.layout().addWidget(self.page, 1)

    return PageDock


# One dock for each page and for each row of the method table, under the names in napari.yaml.
globals().update(
    {name.lower(): _dock_for(page) for name, page in PAGES.items() if name != "Segment"}
)
globals().update(
    {name.replace("-", "_"): _dock_for(partial(SegmentPage, method=name)) for name in METHODS}
)
