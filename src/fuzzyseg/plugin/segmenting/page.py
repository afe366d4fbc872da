"""Choose a method, press Run."""

import numpy as np
from qtpy.QtCore import QTimer

from fuzzyseg.core.colors import GREEN
from fuzzyseg.core.progress import report
from fuzzyseg.pipeline.preview import preview_slice
from fuzzyseg.plugin.segmenting.alignment import AlignmentRow
from fuzzyseg.plugin.segmenting.brain import BrainRow
from fuzzyseg.plugin.segmenting.ica import IcaSection
from fuzzyseg.plugin.segmenting.recipe_editor import RecipeEditor
from fuzzyseg.plugin.state import display, overlays
from fuzzyseg.plugin.state.layers import LayerData
from fuzzyseg.plugin.state.tags import KEY, Role, document_of
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.slices import current_slice, go_to_tumor
from fuzzyseg.plugin.widgets.jobs import Jobs
from fuzzyseg.plugin.widgets.page import Page
from fuzzyseg.plugin.widgets.parts import checkbox, folded, row

PREVIEW = "preview"
_PREVIEW_DELAY = 30  # ms; a held key or a dragged slider makes one preview, not dozens


class SegmentPage(Page):
    def __init__(self, workspace: Workspace, method: str | None = None) -> None:
        super().__init__(workspace)
        self.editor = RecipeEditor(self, method)
        self.brain, self.alignment = BrainRow(self), AlignmentRow(self)
        rows = self.editor.layout()
        inputs = folded("Brain mask and alignment", self.brain, self.alignment)
        rows.insertWidget(rows.indexOf(self.editor.settings_section) + 1, inputs)
        self.ica = IcaSection(self)
        self.preview = checkbox("Live preview", "Outline the result on this slice as you edit.")
        self.clusters = checkbox("Cluster map", "Also add a layer of all the clusters.")
        self.membership = checkbox("Membership", "Also add how surely each voxel is tumour, 0–1.")
        self.run_button = self.starter("Run", "Segment the current case.", self.run)

        self.previews, self._soon = Jobs(self), QTimer(self)
        self.previews.failed.connect(self.show_error)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self.guarded(self._preview))
        self.preview.toggled.connect(self._schedule_preview)
        workspace.view_changed.connect(self._schedule_preview)
        workspace.recipe_changed.connect(self._follow_recipe)
        options = row(self.preview, self.clusters, self.membership)
        for widget in (options, self.ica):
            self.editor.settings_section.addWidget(widget)
        self.lay_out([self.editor], [self.ica.chart, self.run_button])
        self._follow_recipe()

    def run(self) -> None:
        workspace, case = self.workspace, self.workspace.required()
        recipe, session = case.pinned(self.editor.recipe), case.ready_session(fresh=True)
        earlier = document_of(display.slot_layer(workspace, case, recipe.method))
        hints, own = earlier.state.hints if earlier else (), recipe.this_case_only
        others = own and own.replace(hints=())  # the layer's hints replace a loaded recipe's
        wanted = {
            overlays.CLUSTERS: self.clusters.isChecked() and self.clusters.isEnabled(),
            overlays.MEMBERSHIP: self.membership.isChecked(),
        }
        makers = {
            overlays.CLUSTERS: overlays.cluster_layer,
            overlays.MEMBERSHIP: overlays.membership_layer,
        }

        def work() -> tuple[LayerData, list[str]]:
            result = session.run(recipe.replace(this_case_only=others) if hints else recipe, hints)
            for name, make in makers.items():
                if wanted[name]:
                    report("Adding layers", 1.0, make(result, case.case))
            news = [f"Done in {result.seconds:.2f} s{', with your hints' * bool(hints)}."]
            if result.expected_dice is not None:
                news.append(f"Expected Dice {result.expected_dice:.2f}.")
            news += result.notes
            return display.result_layer(result, case.case), news

        def on_detail(detail: object) -> None:
            if not self.ica.plot(detail) and isinstance(detail, tuple):
                display.show(workspace, detail)

        for name in (name for name in makers if not wanted[name]):
            display.remove(workspace, name)  # it would describe an earlier run
        self.ica.chart.clear()
        self.jobs.start(work, lambda outcome: self._finish(*outcome), on_detail)

    def _finish(self, layer_data: LayerData, sentences: list[str]) -> None:
        workspace = self.workspace
        case = workspace.find(layer_data[1]["metadata"][KEY].case)
        is_first = not case.layers_of(Role.RESULT)
        layer = display.show(workspace, layer_data)
        if is_first and layer.visible and layer.data.any():
            go_to_tumor(workspace.viewer, layer)
        self.say(self.unless_current(case.case), *sentences)

    def _follow_recipe(self) -> None:
        clusters = self.editor.recipe.row.has_clusters
        self.preview.setEnabled(clusters)
        self.clusters.setEnabled(clusters)
        self.ica.setVisible(self.editor.name == IcaSection.METHOD)
        self.ica.chart.setVisible(
            self.editor.name == IcaSection.METHOD and bool(self.ica.chart.points)
        )
        self._schedule_preview()

    def _schedule_preview(self) -> None:
        if self.preview.isChecked() or self.sender() is self.preview:
            self._soon.start(_PREVIEW_DELAY)

    def _preview(self) -> None:
        workspace, case = self.workspace, self.workspace.current()
        shown = case and (
            current_slice(workspace.viewer, case.primary) if case.primary.ndim > 2 else (0, 0)
        )
        if not (case and shown and self.preview.isChecked() and self.preview.isEnabled()):
            self.previews.cancel()
            display.remove(workspace, PREVIEW)
            return
        recipe, session, grid = self.editor.recipe, case.ready_session(), case.grid

        def work() -> LayerData:
            with session.pipeline() as pipeline:
                mask = plane = preview_slice(pipeline, recipe, *shown)
            if len(grid.shape) == 3:
                mask = np.zeros(grid.shape, np.uint8)
                np.moveaxis(mask, shown[0], 0)[shown[1]] = plane
            return display.mask_layer(mask, PREVIEW, case.case, grid, GREEN)

        self.previews.start(work, lambda layer_data: display.show(workspace, layer_data))
