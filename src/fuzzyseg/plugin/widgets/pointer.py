"""Turns clicks and drags on the canvas into voxels of a layer."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from fuzzyseg.plugin.cases import pixels

Stroke = tuple[tuple[int, ...], ...]


class Pointer:
    """While it is on, the left button draws instead of panning."""

    def __init__(
        self,
        viewer: Any,
        target: Callable[[], Any],
        drawing: Callable[[Stroke], None],
        drawn: Callable[[Stroke], None],
    ) -> None:
        self._callbacks, self._camera = viewer.mouse_drag_callbacks, viewer.scene.camera
        self._target, self._drawing, self._drawn = target, drawing, drawn

    def switch(self, on: bool) -> None:
        if on and self._drag not in self._callbacks:
            self._callbacks.append(self._drag)
        if not on and self._drag in self._callbacks:
            self._callbacks.remove(self._drag)
            self._camera.mouse_pan = True

    def _drag(self, viewer: Any, event: Any) -> Iterator[None]:
        layer, active = self._target(), viewer.layers.selection.active
        is_painting = active is not None and active.mode != "pan_zoom"
        if layer is None or event.button != 1 or viewer.dims.ndisplay != 2 or is_painting:
            return
        # Set for each stroke, because napari resets it whenever the selected layer changes.
        self._camera.mouse_pan = False
        shape = pixels(layer).shape[: layer.ndim]
        voxels: dict[tuple[int, ...], None] = {}
        last = np.array(layer.world_to_data(event.position))
        while True:
            here = np.array(layer.world_to_data(event.position))
            for point in np.rint(np.linspace(last, here, int(np.abs(here - last).max()) + 2)):
                if (point >= 0).all() and (point < shape).all():
                    voxels[tuple(point.astype(int).tolist())] = None
            last = here
            if event.type == "mouse_release":
                break
            self._drawing(tuple(voxels))
            yield
        self._camera.mouse_pan = True
        if voxels:
            self._drawn(tuple(voxels))
