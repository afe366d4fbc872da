"""`fuzzyseg view`."""

import gc
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import napari

from fuzzyseg.core.errors import InputError

_ROOM = (1400, 860)  # pixels


def launch(paths: Sequence[Path]) -> None:
    open_viewer(paths)
    # A full collection of napari's start-up objects would freeze the window for a moment, on
    # whichever thread happened to trigger it.
    gc.freeze()
    napari.run()


def open_viewer(paths: Sequence[Path]) -> tuple[Any, Any]:
    """The viewer and its panel. The files open in the background."""
    try:
        from fuzzyseg.plugin.panel.docks import Panel
    except ImportError as error:
        raise InputError(
            f"The viewer needs Qt: install fuzzyseg's 'gui' extra ({error})."
        ) from None
    viewer = napari.Viewer(title="fuzzyseg")
    panel = Panel(viewer)
    viewer.window.add_dock_widget(panel, name="fuzzyseg")
    _make_room(viewer)
    if paths:
        panel.files.open_paths(paths)
    else:
        panel.files.open_phantom()
    return viewer, panel


def _make_room(viewer: Any) -> None:
    """napari's first window is too small for its own docks, a scan and the panel."""
    from fuzzyseg.plugin.state.window import main_window

    window = main_window(viewer)
    screen = window.screen().availableGeometry()
    width, height = min(_ROOM[0], screen.width()), min(_ROOM[1], screen.height())
    if window.width() < width or window.height() < height:
        window.resize(max(width, window.width()), max(height, window.height()))
        window.move(screen.center() - window.rect().center())
