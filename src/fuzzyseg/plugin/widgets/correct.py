"""Mend a result: hints, the choice of clusters, and the clean-up. Each change can be undone."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtWidgets import QPushButton

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.tumor.cleanup import Cleanup
from fuzzyseg.core.tumor.finding import Hint
from fuzzyseg.pipeline.labels import check_same_grid
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.plugin import aids, display
from fuzzyseg.plugin.cases import labels_loader
from fuzzyseg.plugin.jobs import Jobs
from fuzzyseg.plugin.layers import LayerData
from fuzzyseg.plugin.tags import KEY, Role, checksum, is_painted, tag_of
from fuzzyseg.plugin.widgets.forms import Form
from fuzzyseg.plugin.widgets.measure import MeasureSection
from fuzzyseg.plugin.widgets.page import Page
from fuzzyseg.plugin.widgets.parts import folded, row, text
from fuzzyseg.plugin.widgets.pointer import Pointer, Stroke
from fuzzyseg.plugin.widgets.recipe_editor import ask_and_save_recipe
from fuzzyseg.plugin.widgets.segment import describe
from fuzzyseg.plugin.workspace import Workspace

Edit = Callable[[Pipeline, Recipe], Recipe]
TUMOR, NOT_TUMOR, CLUSTER = "Tumour", "Not tumour", "Pick clusters"
_TIPS = {
    TUMOR: "Click or scribble on tumour that was missed.",
    NOT_TUMOR: "Click or scribble on what is wrongly marked.",
    CLUSTER: "Click a cluster to include or exclude it. Not for the automatic method.",
}


class CorrectPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.tools: dict[str, QPushButton] = {}
        for name, tip in _TIPS.items():
            self.tools[name] = self.button(name, tip, partial(self._take_up, name))
            self.tools[name].setCheckable(True)
        self.undo_button = self.button("Undo", "Take back the last change.", self.undo)
        self.blank_button = self.button(
            "Start from nothing", "Add an empty result to build up from hints.", self.start_blank
        )
        self.save_button = self.button(
            "Save recipe", "This result's recipe, with the clicks made on it.", self._save_recipe
        )
        self.cleanup, self.measure, self._subject = Form(), MeasureSection(workspace), text()
        self.cleanup.show_settings(Cleanup())
        self.cleanup.edited.connect(self.guarded(self._clean))
        self.cleanup.refused.connect(self.show_error)
        self._pending: tuple[Any, list[Edit]] = (None, [])  # a layer's tag, and edits not yet shown
        self._ahead = Jobs(self)
        self._pointer = Pointer(workspace.viewer, self._image, self._sketch, self._guarded_stroke)
        self.destroyed.connect(partial(lambda pointer, *_: pointer.switch(False), self._pointer))
        body = [
            self._subject,
            row(*self.tools.values()),
            row(self.undo_button, self.blank_button, self.save_button),
            folded("Clean-up", self.cleanup),
            self.measure,
        ]
        self.lay_out(body, [])

    def result_layer(self) -> Any:
        """The selected labels of the current case, other than its truth; else the top visible."""
        case, active = self.workspace.current(), self.workspace.viewer.layers.selection.active
        results = self.workspace.layers_of(case, Role.RESULT, Role.LABELS) if case else []
        return min(results, key=lambda x: (x is not active, not x.visible), default=None)

    def refresh(self) -> None:
        super().refresh()
        layer = self.result_layer()
        tag = layer and tag_of(layer)
        name = (
            f"Correcting {layer.name}."
            if layer
            else "There is no result yet, so hints start from nothing."
        )
        self._subject.setText(f"{name} Choose a tool, then click or drag on the image.")
        if not self._is_hinting():
            display.remove(self.workspace, aids.HINTS)
        self.undo_button.setEnabled(bool(tag and tag.history))
        for widget in (self.save_button, self.cleanup):
            widget.setEnabled(bool(tag and tag.recipe and not tag.start))
        if tag and tag.recipe and not self.jobs.busy:
            self.cleanup.show_settings(tag.recipe.cleanup)

    def hideEvent(self, _event: Any) -> None:
        """A tool that is out of sight must not go on catching clicks."""
        for tool in self.tools.values():
            tool.setChecked(False)
        self._pointer.switch(False)
        self.workspace.touch()

    def start_blank(self) -> None:
        self._revise(None, lambda p, recipe: recipe)

    def stroke(self, points: Stroke) -> None:
        if self.tools[CLUSTER].isChecked():
            self._recipe()  # raises if there is none
            self._revise(self._required_result(), partial(_toggle_cluster, points[0]))
        else:
            hint = Hint(self.tools[TUMOR].isChecked(), points)
            layer = self.result_layer()
            self._revise(layer, partial(_add_hint, hint), as_drawn=bool(layer) and _is_drawn(layer))

    def undo(self) -> None:
        layer = self._required_result()
        if self.jobs.busy:  # the change on its way is the last one
            self.cancel()
        elif (tag := tag_of(layer)) and tag.history:
            earlier = tag.history[-1]
            self._revise(layer, lambda p, recipe: earlier, undoing=True)

    def _revise(
        self, layer: Any, edit: Edit, undoing: bool = False, as_drawn: bool = False
    ) -> None:
        """Edits that come faster than results are kept, and applied together in order.

        `as_drawn` starts from the layer's voxels, which no recipe gives.
        """
        workspace, case = self.workspace, self.workspace.required()
        tag = layer and tag_of(layer)
        queued = self._pending[1] if self.jobs.busy and self._pending[0] is tag else []
        edits = [*queued, edit]
        self._pending = (tag, edits)
        access, truth = workspace.pipeline(case), workspace.truth_for(case)
        load_truth = labels_loader(truth) if truth else None
        tools = {name for name, tool in self.tools.items() if tool.isChecked()}
        load = labels_loader(layer) if as_drawn else None
        seen = checksum(layer.data) if as_drawn else tag.made if tag else None
        earlier = None if as_drawn else tag

        def work() -> tuple[LayerData, list[str]]:
            with access() as pipeline, quietly():
                blank = Recipe.of().with_choices(pipeline.scan, from_nothing=True)
                recipes = [earlier.recipe if earlier and earlier.recipe else blank]
                start = earlier.start if earlier else None
                if load:
                    drawn = load()
                    check_same_grid(drawn.name, drawn.grid, case.case.name, pipeline.scan.grid)
                    start = pipeline.starting_from(drawn.labels, drawn.convention(), blank)
                for each in edits:
                    recipes.append(each(pipeline, recipes[-1]))
                result = pipeline.run(recipes[-1], start)
            if CLUSTER in tools and result.cluster_map:
                report("Updating", 1.0, aids.cluster_layer(result, case.case))
            layer_data = display.result_layer(
                result, case.case, None if tag and not start else "drawn"
            )
            new = layer_data[1]["metadata"][KEY]
            new.start, new.source = start, tag and tag.source
            past = (*(earlier.history if earlier else ()), *recipes[:-1])
            new.history, new.fitted = past[:-2] if undoing else past, bool(tag and tag.fitted)
            return layer_data, describe(result, load_truth)

        def done(outcome: tuple[LayerData, list[str]]) -> None:
            kept = layer in workspace.viewer.layers and checksum(layer.data) != seen
            display.show(workspace, outcome[0], layer, seen)
            self._sketch(())
            self.say(*outcome[1], f"Your painting is kept apart, in {layer.name}." if kept else "")
            self._prepare_for_hints()

        self.jobs.start(work, done, lambda extra: display.show(workspace, extra))

    def _take_up(self, name: str) -> None:
        for other, tool in self.tools.items():
            tool.setChecked(tool.isChecked() and other == name)
        on = self.tools[name].isChecked()
        self._pointer.switch(on)
        if on and (active := self.workspace.viewer.layers.selection.active):
            active.mode = "pan_zoom"
        if on and name == CLUSTER:
            self._show_clusters()
        else:
            display.remove(self.workspace, aids.CLUSTERS)
            self._prepare_for_hints()
        self._sketch(())
        if on and self.workspace.viewer.dims.ndisplay == 3:
            raise InputError("Clicks need a slice; press Axial, Coronal or Sagittal.")

    def _show_clusters(self) -> None:
        case, recipe = self.workspace.required(), self._recipe()
        access = self.workspace.pipeline(case)

        def work() -> LayerData:
            with access() as pipeline:
                return aids.cluster_layer(_with_clusters(pipeline, recipe), case.case)

        def done(layer_data: LayerData) -> None:
            display.show(self.workspace, layer_data)
            self.say(_TIPS[CLUSTER].partition(" Not")[0])

        self.jobs.start(work, done)

    def _prepare_for_hints(self) -> None:
        """Do a first click's one-off work while the user is still aiming."""
        layer, case = self.result_layer(), self.workspace.current()
        tag = layer and tag_of(layer)
        if case and tag and tag.recipe and self._is_hinting() and not is_painted(layer):
            access, recipe = self.workspace.pipeline(case), tag.recipe

            def work() -> None:
                with access() as pipeline:
                    pipeline.corrector(recipe, tag.start)

            self._ahead.start(work, lambda _: None)

    def _sketch(self, points: Stroke) -> None:
        """Show the result's hints, and the stroke being drawn, while a hint tool is in hand."""
        case, layer = self.workspace.current(), self.result_layer()
        if not case or not self._is_hinting():
            display.remove(self.workspace, aids.HINTS)
            return
        tag = layer and tag_of(layer)
        choices = tag and tag.recipe and tag.recipe.this_case_only
        hints = [*(choices.hints if choices else ()), Hint(self.tools[TUMOR].isChecked(), points)]
        display.show(self.workspace, aids.hint_layer(hints, case.case, case.grid))

    def _is_hinting(self) -> bool:
        return bool(self.tools[TUMOR].isChecked() or self.tools[NOT_TUMOR].isChecked())

    def _guarded_stroke(self, points: Stroke) -> None:
        self.guarded(partial(self.stroke, points))()

    def _image(self) -> Any:
        case = self.workspace.current()
        return case and case.primary

    def _required_result(self) -> Any:
        if (layer := self.result_layer()) is None:
            raise InputError("There is no result yet; press Run on the Segment page.")
        return layer

    def _recipe(self) -> Recipe:
        tag = tag_of(self._required_result())
        if not tag or not tag.recipe or tag.start:
            raise InputError("These labels come from no recipe; use Tumour and Not tumour.")
        return tag.recipe

    def _clean(self) -> None:
        cleanup = self.cleanup.settings
        self._revise(self._required_result(), lambda _, recipe: recipe.replace(cleanup=cleanup))

    def _save_recipe(self) -> None:
        ask_and_save_recipe(self, self._recipe())
        if is_painted(self._required_result()):
            self.say(self.status.text(), "A recipe does not hold brush strokes; Save keeps those.")


def _is_drawn(layer: Any) -> bool:
    tag = tag_of(layer)
    return not (tag and tag.recipe) or is_painted(layer)


def _add_hint(hint: Hint, pipeline: Pipeline, recipe: Recipe) -> Recipe:
    choices = recipe.choices_for(pipeline.scan)
    return recipe.with_choices(pipeline.scan, hints=(*(choices.hints if choices else ()), hint))


def _with_clusters(pipeline: Pipeline, recipe: Recipe) -> Any:
    result = pipeline.run(recipe)
    if result.cluster_map is None:
        raise InputError("This result has no clusters to pick; use Tumour and Not tumour.")
    return result


def _toggle_cluster(point: tuple[int, ...], pipeline: Pipeline, recipe: Recipe) -> Recipe:
    result = _with_clusters(pipeline, recipe)
    if not (cluster := int(result.cluster_map()[point])):
        raise InputError("That voxel is outside the brain, so it is in no cluster.")
    return recipe.with_choices(
        pipeline.scan, clusters=sorted({*result.chosen_clusters} ^ {cluster})
    )
