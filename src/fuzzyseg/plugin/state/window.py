"""The few parts of napari's window that it offers no public way to."""

from typing import Any

from qtpy.compat import isalive
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QWidget


def main_window(viewer: Any) -> Any:
    return viewer.window._qt_window


def canvas_widget(viewer: Any) -> Any:
    return viewer.window._qt_viewer.canvas.native


def is_open(viewer: Any) -> bool:
    """False once a program has closed the viewer, or the user has closed its window."""
    window = getattr(getattr(viewer, "window", None), "_qt_window", None)
    return window is not None and isalive(window) and isalive(canvas_widget(viewer))


def use_canvas_context(viewer: Any) -> None:
    """Removing a layer, napari sends its pending OpenGL commands to whichever context is current.

    After a repaint that is Qt's own, and the canvas can then crash the program when it next draws.
    """
    if is_open(viewer):
        canvas_widget(viewer).makeCurrent()


def place_under_canvas(viewer: Any, dock: Any, share: float) -> None:
    """A dock at the bottom would span the window, and take height from the panel."""
    window = main_window(viewer)
    window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
    window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
    window.resizeDocks([dock], [round(share * window.height())], Qt.Orientation.Vertical)


def show_slider_numbers(viewer: Any, shown: bool) -> None:
    """napari counts slices from the top of the head, and a file may count them the other way."""
    for label in main_window(viewer).findChildren(QWidget, "slice_label"):
        if label.isHidden() == shown:
            label.setVisible(shown)
