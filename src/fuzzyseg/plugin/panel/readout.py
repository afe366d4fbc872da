"""The legend, with the volumes and the Dice of the labels as they are now."""

import html
from collections.abc import Callable

from qtpy.QtCore import QSize, Qt
from qtpy.QtWidgets import QLabel, QSizePolicy

from fuzzyseg.core.errors import InputError
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.result import describe_sizes, region_sizes
from fuzzyseg.pipeline.scoring import Pair
from fuzzyseg.plugin.state.tags import document_of, edit_mark
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.widgets.jobs import Jobs
from fuzzyseg.plugin.widgets.parts import color_key

Loader = Callable[[], LabelMap]
_LINES = 3


class Readout(QLabel):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self._workspace, self._jobs = workspace, Jobs(self)
        self._shown: list[object] = []
        self._layer_id: object = None
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setAlignment(Qt.AlignmentFlag.AlignTop)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        workspace.changed.connect(self.refresh)

    def sizeHint(self) -> QSize:
        """The same whatever the text, so that nothing else moves."""
        return QSize(1, _LINES * (self.fontMetrics().lineSpacing() + 2))

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def refresh(self) -> None:
        case = self._workspace.current()
        layer, truth = (case.prediction, case.truth) if case else (None, None)
        shown = [each and edit_mark(each) for each in (layer, truth)]
        if shown == self._shown and all(
            each is None or document_of(each) for each in (layer, truth)
        ):
            return
        if (layer and layer.unique_id) != self._layer_id:
            self._show([])  # another layer's figures must not stand meanwhile
        self._shown, self._layer_id = shown, layer and layer.unique_id
        self._jobs.cancel()
        if case and layer:
            load, load_truth = case.labels_loader(layer), truth and case.labels_loader(truth)
            fitted = ", fitted" * case.is_fitted(layer)
            self._jobs.start(lambda: _describe(load, load_truth, fitted), self._show)

    def _show(self, lines: list[str]) -> None:
        self.setText("<br>".join(lines[:_LINES]))
        self.setToolTip("<br>".join(lines))


def _describe(load: Loader, load_truth: Loader | None, remark: str) -> list[str]:
    try:
        labels = load()
        convention = labels.convention()
    except InputError as error:
        return [html.escape(str(error))]
    tissues = dict.fromkeys(convention.tissues.values())
    keys = [color_key(each.color, each.short_title) for each in tissues]
    sizes = describe_sizes(region_sizes(labels.labels, convention, labels.grid), labels.grid)
    if load_truth is None:
        return [" ".join(keys), sizes]
    try:
        pair = Pair(labels, load_truth())
        dice = ", ".join(f"{name} {each:.3f}" for name, each in pair.dice().items())
        scored = [f"Dice{remark}: {dice} (truth as {pair.true.name})", str(pair.basis)]
    except InputError as error:
        scored = [f"Not scored: {error}"]
    return [
        " ".join([*keys, "□&nbsp;Truth (X)"]),
        sizes,
        *map(html.escape, scored),
    ]
