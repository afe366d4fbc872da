"""Several Labels layers side by side, each over the scan, in napari's grid mode."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtCore import QTimer

from fuzzyseg.plugin.state.geometry import geometry
from fuzzyseg.plugin.state.layers import set_visible
from fuzzyseg.plugin.state.tags import KEY, Role, Tag
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.slices import frame_case

_TITLE_SIZE = 8  # points


class GridView:
    """A cell takes two neighbours in the layer list, so each result gets a view of the scan.

    The work is done a layer at a time, between turns of the event loop.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._steps: deque[Callable[[], object]] = deque()
        self._timer = QTimer(workspace)
        self._timer.timeout.connect(self._step)
        self._backdrops: list[Any] = []
        self._names: dict[Any, str] = {}
        self._visibility: dict[object, bool] = {}
        workspace.switching.connect(self.close)

    @property
    def busy(self) -> bool:
        return bool(self._steps)

    def open(self, layers: list[Any]) -> None:
        case = self._workspace.required()
        truth = case.truth
        cells = [*layers, *([truth] if truth and truth not in layers else [])]
        self._steps.append(self._hide_all)
        self._steps.extend(partial(self._add_cell, layer) for layer in reversed(cells))
        self._steps.append(self._enable)
        self._timer.start(0)

    def close(self) -> None:
        self._steps.clear()
        if self._visibility:
            self._workspace.viewer.canvas.grid.enabled = False
            self._restore()  # at once, since a switch of case goes by what is showing
        if self._backdrops:
            self._steps.extend(self._remove_backdrop for _ in self._backdrops)
            self._steps.append(self._frame)
            self._timer.start(0)

    def _step(self) -> None:
        if self._steps and self._workspace.current():
            self._steps.popleft()()
        else:
            self._steps.clear()
            self._timer.stop()

    def _hide_all(self) -> None:
        for layer in self._workspace.viewer.layers:
            self._visibility[layer.unique_id] = layer.visible
            set_visible(layer, False)

    def _add_cell(self, labels: Any) -> None:
        viewer, case = self._workspace.viewer, self._workspace.required()
        if labels not in viewer.layers:
            return
        scan = case.primary
        backdrop = viewer.add_image(
            scan.data,
            name=f"behind {labels.name}",
            rgb=scan.rgb,
            contrast_limits=scan.contrast_limits,
            metadata={KEY: Tag(Role.AID, case.case, case.grid)},
            **geometry(scan),
        )
        self._backdrops.append(backdrop)
        viewer.layers.move(viewer.layers.index(labels), len(viewer.layers))
        labels.visible = labels.name_overlay.visible = True
        labels.name_overlay.color, labels.name_overlay.font_size = "white", _TITLE_SIZE
        if labels.name.endswith(f" · {case.case.name}"):  # the case's name would not fit in a cell
            self._names[labels] = labels.name
            labels.name = labels.name.removesuffix(f" · {case.case.name}")

    def _enable(self) -> None:
        viewer = self._workspace.viewer
        viewer.canvas.grid.stride = -2  # pairs, counted from the top of the list
        viewer.canvas.grid.enabled = True
        self._frame()

    def _frame(self) -> None:
        frame_case(self._workspace.viewer, self._workspace.required())

    def _remove_backdrop(self) -> None:
        layers, backdrop = self._workspace.viewer.layers, self._backdrops.pop()
        if backdrop in layers:
            layers.remove(backdrop)

    def _restore(self) -> None:
        viewer = self._workspace.viewer
        for layer in viewer.layers:
            layer.name_overlay.visible = False
            set_visible(layer, self._visibility.get(layer.unique_id, layer.visible))
        for layer, name in self._names.items():
            layer.name = name
        self._visibility, self._names = {}, {}
        viewer.canvas.grid.stride = 1
