"""The few parts of napari's window that it offers no public way to."""

import weakref
from collections.abc import Callable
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


def skip_confirmation(viewer: Any, is_needless: Callable[[], bool]) -> None:
    """Leave out napari's own question on closing from the menu, whenever `is_needless`."""
    close: Any = weakref.WeakMethod(main_window(viewer).close)

    def asking_less(quit_app: bool = False, confirm_need: bool = False) -> Any:
        return close()(quit_app, confirm_need and not is_needless())

    main_window(viewer).close = asking_less


def use_canvas_context(viewer: Any) -> None:
    """Removing a layer, napari sends its pending OpenGL commands to whichever context is current.

    After a repaint that is Qt's own, and the canvas can then crash the program when it next draws.
    """
    if is_open(viewer):
        canvas_widget(viewer).makeCurrent()


def dock_under_canvas(viewer: Any, widget: QWidget, name: str, share: float) -> Any:
    """A plain dock at the bottom would span the window, and take height from the panel."""
    window = main_window(viewer)
    window.setCorner(Qt.Corner.BottomLeftCorner, Qt.DockWidgetArea.LeftDockWidgetArea)
    window.setCorner(Qt.Corner.BottomRightCorner, Qt.DockWidgetArea.RightDockWidgetArea)
    dock = viewer.window.add_dock_widget(
        widget, name=name, area="bottom", add_vertical_stretch=False
    )
    window.resizeDocks([dock], [round(share * window.height())], Qt.Orientation.Vertical)
    return dock


def name_sliders(viewer: Any, names: tuple[str, ...]) -> None:
    if viewer.dims.ndim == len(names) and viewer.dims.axis_labels != names:
        viewer.dims.axis_labels = names
        viewer.window._qt_viewer.dims._resize_axis_labels()  # or they would show as "…"


def show_slider_numbers(viewer: Any, shown: bool) -> None:
    """napari counts slices from the top of the head, and a file may count them the other way."""
    for label in main_window(viewer).findChildren(QWidget, "slice_label"):
        if label.isHidden() == shown:
            label.setVisible(shown)
