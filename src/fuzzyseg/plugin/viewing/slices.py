"""Which slice the viewer shows, in the terms of a case."""

from typing import Any

import numpy as np

from fuzzyseg.core.arrays import Box
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.figures.drawing import grey_levels
from fuzzyseg.plugin.state.cases import OpenCase
from fuzzyseg.plugin.state.geometry import pixels

PLANES = {"Axial": (0, 1, 2), "Coronal": (1, 0, 2), "Sagittal": (2, 0, 1)}
_SPARSE = 4  # voxels between the samples that show where the head is
_DARKEST_TISSUE = 25  # of 255 grey levels
_FILL = 0.92  # of the canvas
_WINDOW_RATE = 0.005  # for each pixel of a drag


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


def crosshair(viewer: Any, layer: Any) -> tuple[int, ...]:
    """The voxel at which the three planes meet."""
    voxel = np.rint(layer.world_to_data(viewer.dims.point)).astype(int)
    return tuple(voxel.clip(0, np.array(pixels(layer).shape[: layer.ndim]) - 1).tolist())


def go_to(viewer: Any, layer: Any, voxel: Any) -> None:
    if layer.ndim == 3:
        axes = range(viewer.dims.ndim - 3, viewer.dims.ndim)
        viewer.dims.set_point(axes, layer.data_to_world(tuple(voxel)))


def step_slice(viewer: Any, layer: Any, axis: int, steps: int) -> None:
    voxel = list(crosshair(viewer, layer))
    voxel[axis] = int(np.clip(voxel[axis] + steps, 0, pixels(layer).shape[axis] - 1))
    go_to(viewer, layer, voxel)


def adjust_window(layer: Any, right: float, down: float) -> None:
    """Apply a drag of so many pixels: right widens the window, and down darkens the image."""
    low, high = layer.contrast_limits
    width = (high - low) * np.exp(right * _WINDOW_RATE)
    middle = (low + high) / 2 + down * _WINDOW_RATE * (high - low) / 2
    if middle - width / 2 < middle + width / 2:
        layer.contrast_limits = (middle - width / 2, middle + width / 2)


def limit_sliders(viewer: Any, layer: Any) -> None:
    """To one volume's slices, whatever hidden cases there are."""
    if layer.ndim == viewer.dims.ndim == 3:
        (low, high), steps = layer.extent.world, layer.extent.step
        wanted = tuple(zip(low.tolist(), high.tolist(), steps.tolist(), strict=True))
        if not np.allclose(viewer.dims.range, wanted):
            point, viewer.dims.range = viewer.dims.point, wanted
            viewer.dims.point = point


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


def head_box(layer: Any) -> Box:
    """The box round the head in a volume, or all of the volume if none shows."""
    voxels = pixels(layer)
    sparse = np.asarray(voxels[::_SPARSE, ::_SPARSE, ::_SPARSE])
    box = bounding_box(grey_levels(sparse) > _DARKEST_TISSUE, 1)
    if not box[0].stop:
        return tuple(slice(0, side) for side in voxels.shape)
    return tuple(slice(_SPARSE * part.start, _SPARSE * part.stop) for part in box)


def frame_case(viewer: Any, case: OpenCase) -> None:
    """Fill the canvas with one case's head, whatever else is open."""
    layer = case.primary
    limit_sliders(viewer, layer)
    if layer.ndim == 2:
        show_plane(viewer, "Axial")
    elif (shown := current_slice(viewer, layer)) is None or shown[1] == 0:
        go_to(viewer, layer, np.array(case.grid.shape) // 2)
    if viewer.dims.ndisplay == 3 or viewer.canvas.grid.enabled:
        viewer.fit_to_view(layers=[layer] if layer.ndim == viewer.dims.ndim else None)
        return
    extent = layer.extent.world
    if layer.ndim == 3 and not layer.rgb:
        corners = zip(*((part.start, part.stop - 1) for part in head_box(layer)), strict=True)
        extent = np.sort([layer.data_to_world(corner) for corner in corners], axis=0)
    low, high = extent[:, [axis - viewer.dims.ndim for axis in viewer.dims.displayed]]
    viewer.scene.camera.center = tuple((low + high) / 2)
    cell = viewer.canvas.viewbox_size(viewer.layers)
    viewer.scene.camera.zoom = _FILL * np.min(np.divide(cell, high - low + 1))
