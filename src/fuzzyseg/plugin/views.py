"""Which slice the viewer shows, in the terms of a case."""

from typing import Any

import numpy as np

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.plugin.cases import OpenCase, pixels

PLANES = {"Axial": (0, 1, 2), "Coronal": (1, 0, 2), "Sagittal": (2, 0, 1)}
_FILL = 0.95  # of the canvas


def show_plane(viewer: Any, plane: str) -> None:
    extra = viewer.dims.ndim - 3
    if extra >= 0:
        viewer.dims.ndisplay = 2
        viewer.dims.order = (*range(extra), *(extra + axis for axis in PLANES[plane]))


def current_slice(viewer: Any, layer: Any) -> tuple[int, int] | None:
    """The axis and index of the slice on show. None for a picture, in 3-D, or beyond the scan."""
    if layer.ndim != 3 or viewer.dims.ndisplay != 2 or viewer.dims.ndim < 3:
        return None
    axis = int(viewer.dims.order[-3]) - (viewer.dims.ndim - 3)
    index = round(layer.world_to_data(viewer.dims.point)[axis]) if axis >= 0 else -1
    return (axis, index) if 0 <= index < pixels(layer).shape[axis] else None


def go_to(viewer: Any, layer: Any, voxel: Any) -> None:
    if layer.ndim == 3:
        axes = range(viewer.dims.ndim - 3, viewer.dims.ndim)
        viewer.dims.set_point(axes, layer.data_to_world(tuple(voxel)))


def go_to_tumor(viewer: Any, layer: Any) -> None:
    """Along each axis, to the slice with most tumour."""
    labels = np.asarray(pixels(layer))
    box = bounding_box(labels)
    mask = labels[box] != 0
    if not mask.size:
        raise InputError(f"{layer.name} is empty, so there is no tumour to go to.")
    counts = (mask.swapaxes(0, axis).sum(tuple(range(1, mask.ndim))) for axis in range(mask.ndim))
    go_to(
        viewer, layer, [part.start + int(n.argmax()) for part, n in zip(box, counts, strict=True)]
    )


def frame_case(viewer: Any, case: OpenCase) -> None:
    """Fill the canvas with one case, whatever else is open."""
    layer = case.primary
    if layer.ndim == 2:
        show_plane(viewer, "Axial")
    elif (shown := current_slice(viewer, layer)) is None or shown[1] == 0:
        go_to(viewer, layer, np.array(case.grid.shape) // 2)
    if layer.ndim == viewer.dims.ndim:
        viewer.fit_to_view(layers=[layer])
        return
    # napari cannot fit the view to a picture while a volume is open too.
    low, high = layer.extent.world[:, [axis - viewer.dims.ndim for axis in viewer.dims.displayed]]
    viewer.scene.camera.center = tuple((low + high) / 2)
    cell = viewer.canvas.viewbox_size(viewer.layers)
    viewer.scene.camera.zoom = _FILL * np.min(np.divide(cell, high - low + 1))
