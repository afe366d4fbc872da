"""The overlay of a result's errors, which follows every edit."""

from collections.abc import Callable
from typing import Any, NamedTuple

from fuzzyseg.core.conventions import Convention
from fuzzyseg.pipeline.scoring import Pair
from fuzzyseg.plugin.state import display, overlays
from fuzzyseg.plugin.state.layers import LayerData
from fuzzyseg.plugin.state.tags import CaseKey, edit_mark
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.widgets.page import Section


class Errors(NamedTuple):
    """What an overlay is of."""

    case: CaseKey
    layers: tuple[Any, Any]  # the prediction and the truth
    conventions: tuple[Convention | None, Convention | None] = (None, None)
    region: str | None = None  # None is the widest that both have


class ErrorOverlay(Section):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._errors: Errors | None = None
        self._marks: list[object] = []  # the state of both layers when it was drawn

    def draw(self, errors: Errors, then: Callable[[], None] = lambda: None) -> None:
        case = self.workspace.find(errors.case)
        loaders = list(map(case.labels_loader, errors.layers, errors.conventions))
        is_first, self._errors = errors is not self._errors, errors
        self._marks = list(map(edit_mark, errors.layers))

        def work() -> LayerData:
            pair = Pair(*(load() for load in loaders))
            region = errors.region if errors.region in pair.regions else pair.regions[0]
            return overlays.error_layer(*pair.masks(region), case.case, pair.prediction.grid)

        def done(layer_data: LayerData) -> None:
            if is_first or (layer := self._layer()) is not None:
                layer_data[1]["visible"] = is_first or layer.visible
                display.show(self.workspace, layer_data)
            then()
            self.refresh()

        self.jobs.start(work, done)

    def remove(self) -> None:
        self.jobs.cancel()
        self._errors = None
        display.remove(self.workspace, overlays.ERRORS)

    def refresh(self) -> None:
        if (errors := self._errors) is None or self.jobs.busy:
            return
        if self._layer() is None or any(
            x not in self.workspace.viewer.layers for x in errors.layers
        ):
            self.remove()
        elif self._marks != list(map(edit_mark, errors.layers)):
            self.guarded(lambda: self.draw(errors))()

    def _layer(self) -> Any:
        cases = (e for e in self.workspace.cases() if self._errors and e.case == self._errors.case)
        return next((display.slot_layer(self.workspace, e, overlays.ERRORS) for e in cases), None)
