"""The tool in the user's hand, and what a stroke with it does."""

from dataclasses import replace
from enum import Enum
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import Signal

from fuzzyseg.core.conventions import BINARY, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.imaging import dilate, joined
from fuzzyseg.core.progress import quietly
from fuzzyseg.core.tissues import Tissue
from fuzzyseg.core.tumor.correction.brush import BallBrush
from fuzzyseg.core.tumor.hints import Hint
from fuzzyseg.core.tumor.lasso import corners_of
from fuzzyseg.editing import operations
from fuzzyseg.editing.document import BRUSH, Document
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.plugin.correcting.edits import EditQueue
from fuzzyseg.plugin.state import display, overlays
from fuzzyseg.plugin.state.layers import LayerData, set_visible
from fuzzyseg.plugin.state.tags import document_of
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.widgets.jobs import Jobs

Stroke = tuple[tuple[int, ...], ...]


class Tool(Enum):
    HINT = "Hint"
    LASSO = "Lasso"
    BRUSH = "Brush"
    BALL = "3-D brush"
    FILL = "Fill"
    DELETE = "Delete"
    KEEP = "Keep only"
    CLUSTER = "Clusters"


NAPARI_MODES = {Tool.BRUSH: "paint", Tool.FILL: "fill"}
"""These are napari's own tools. The others act on a click or a scribble."""
PROMPTS = (Tool.HINT, Tool.LASSO)
WITH_TISSUE = (*PROMPTS, Tool.BALL, *NAPARI_MODES)


class Editor(EditQueue):
    """One for each viewer. It shows nothing itself: rows of buttons and the keys all drive it."""

    tool_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.tool: Tool | None = None
        self.tissue: Tissue | None = Tissue.TUMOR  # None is "not tumour"
        self.ball = BallBrush()
        self._learned: dict[str, bool] = {}  # by method, where the user has said
        self.is_panning = False  # while Space is held
        self._ahead = Jobs(self)
        self._prepared_for: object = None
        self._sketched: object = None
        self._watched: object = None  # the ID of the layer whose tool is followed
        self._brush_in: Convention | None = None  # in which the brush's label was chosen
        self.queue_changed.connect(partial(self.sketch, ()))

    @property
    def learned(self) -> bool:
        """Whether hints go through the network. By default they do on its own results."""
        return self._learned.get(self._method().method, bool(self._method().row.canvas))

    def use_network(self, learned: bool) -> None:
        self._learned[self._method().method] = learned
        self._prepare()

    def refresh(self) -> None:
        """Follow the user, who may have taken up one of napari's tools or put it down."""
        layer, document = self.layer, document_of(self.layer)
        if layer is not None and layer.unique_id != self._watched:
            self._watched = layer.unique_id
            layer.events.mode.connect(self._follow_mode)
            if self.tool:
                self.guarded(partial(self._hand_over, layer))()
        elif document and self.tool in NAPARI_MODES and document.convention != self._brush_in:
            # After Undo, or on a review's next case, the brush's label may mean another tissue.
            tool = None if self._lacks_tissue(document) else self.tool
            self.guarded(partial(self.choose_tool, tool))()
        self.sketch(())
        self._prepare()

    def choose_tool(self, tool: Tool | None) -> None:
        if tool:
            self._take_selected()
        self.tool, active = tool, self.workspace.viewer.layers.selection.active
        if tool is not None and tool not in NAPARI_MODES and active and active is not self.layer:
            active.mode = "pan_zoom"
        if tool in NAPARI_MODES and self.layer is None:
            self.start_blank()
        elif self.layer is not None:
            self._hand_over(self.layer)
        if tool is Tool.CLUSTER:
            self._show_clusters()
        else:
            display.remove(self.workspace, overlays.CLUSTERS)
        self.sketch(())
        self._prepare()
        self.tool_changed.emit()
        if tool and self.workspace.viewer.dims.ndisplay == 3:
            raise InputError("Clicks need a slice; press Axial, Coronal or Sagittal.")

    def choose_tissue(self, tissue: Tissue | None) -> None:
        self.tissue = tissue
        self.choose_tool(self.tool if self.tool in WITH_TISSUE else Tool.HINT)

    def stroke(self, points: Stroke) -> None:
        """A click or a scribble with the tool in hand."""
        if self.tool in PROMPTS:
            hint = self._hint(points)
            if self.tool is Tool.LASSO:
                hint = replace(hint, points=corners_of(points), lasso=True)
            self.edit("hint", partial(operations.hinted, hint), may_begin=True, hint=hint)
        elif self.tool is Tool.BALL:
            image = self.workspace.required().shown_image()
            paint = partial(operations.with_ball, self.ball, image, points, self._painted())
            self.edit(BRUSH, lambda _, now: paint(now), may_begin=True)
        elif self.tool is Tool.CLUSTER:
            self.edit("clusters", partial(operations.with_cluster_toggled, points[0]))
        elif self.tool in (Tool.DELETE, Tool.KEEP):
            keep = self.tool is Tool.KEEP
            self.edit("lesion", lambda _, now: operations.with_lesion(points[0], keep, now))

    def paint(self, voxels: Stroke, axis: int) -> None:
        """The brush or the fill, on a slice across `axis` that napari's canvas does not show."""
        layer, document = self.layer, document_of(self.layer)
        if document is None or not voxels:
            return
        plane = np.moveaxis(document.labels, axis, 0)[voxels[0][axis]]
        touched = np.zeros(plane.shape, bool)
        touched[tuple(np.delete(voxels, axis, 1).T)] = True
        if self.tool is Tool.BRUSH:
            steps = np.delete(layer.scale, axis)
            area = dilate(touched, layer.brush_size / 2 * min(layer.scale), steps.tolist())
        else:
            area = joined(plane == plane[touched][0], touched)
        plane[area] = layer.selected_label
        layer.refresh(thumbnail=False, extent=False)

    def end_stroke(self) -> None:
        if (document := document_of(self.layer)) and document.absorb():
            self.workspace.documents.show(self.layer)

    def resize_brush(self, change: int) -> None:
        if (layer := self.layer) is not None:
            layer.brush_size = max(layer.brush_size + change, 1)

    def sketch(self, points: Stroke) -> None:
        """Show the hints, whether done, waiting or being drawn, while such a tool is in hand."""
        case, document = self.workspace.current(), document_of(self.layer)
        hints = [*(document.state.hints if document else ()), *self.waiting_hints]
        hints += [self._hint(points)] * bool(points)
        is_sketched = self.tool in PROMPTS or (self.tool is Tool.BALL and points)
        shown = (case and case.case, hints) if is_sketched and hints else None
        if shown == self._sketched:
            return
        self._sketched = shown
        if case and shown:
            display.show(self.workspace, overlays.hint_layer(hints, case.case, case.grid))
        else:
            display.remove(self.workspace, overlays.HINTS)

    def _hint(self, points: Stroke) -> Hint:
        named = self.tissue and self.tissue is not Tissue.TUMOR
        tissue: Any = self.tissue.value if self.tissue and named else None
        return Hint(
            self.tissue is not None,
            points,
            tissue,
            learned=self._learned.get(self._method().method),
        )

    def _method(self) -> Recipe:
        document = document_of(self.layer)
        return (document and document.state.method) or Recipe.of()

    def _hand_over(self, layer: Any) -> None:
        """Set napari's own tool and label to ours."""
        document = document_of(layer)
        assert document is not None
        if self.tool in NAPARI_MODES:
            self._allow_tissue(layer, document)
            self.workspace.viewer.layers.selection.active = layer
            set_visible(layer, True)
            layer.selected_label = operations.label_for(document.convention, self.tissue)
            self._brush_in = document.convention
        layer.mode = NAPARI_MODES.get(self.tool, "pan_zoom") if self.tool else "pan_zoom"

    def _painted(self) -> Tissue | None:
        """The tissue that a brush paints."""
        document, images = document_of(self.layer), self.workspace.required().images
        convention = (document and document.convention) or BINARY
        return (
            Tissue.TUMOR if convention.keeps_plain(self.tissue, "t1ce" in images) else self.tissue
        )

    def _lacks_tissue(self, document: Document) -> Tissue | None:
        """The tissue that a brush paints, if the document has no label for it."""
        tissue, convention = self._painted() or Tissue.TUMOR, document.convention
        has_label = tissue is Tissue.TUMOR or (convention and convention.can_hold(tissue))
        return None if has_label else tissue

    def _allow_tissue(self, layer: Any, document: Document) -> None:
        if tissue := self._lacks_tissue(document):
            document.commit("tissues", operations.with_room_for(tissue, document.snapshot()))
            self.workspace.documents.show(layer)

    def _follow_mode(self, event: Any) -> None:
        mode = str(event.source.mode)
        if event.source is not self.layer or self.is_panning:
            return
        tool = next((each for each, name in NAPARI_MODES.items() if name == mode), None)
        if tool or mode != "pan_zoom" or self.tool in NAPARI_MODES:
            self.tool, document = tool, document_of(event.source)
            self._brush_in = document.convention if document else None
            self.tool_changed.emit()

    def _show_clusters(self) -> None:
        case, document = self.workspace.required(), document_of(self.layer)
        recipe, session = document and document.state.recipe, case.ready_session()
        if not (recipe and recipe.row.has_clusters):
            self.tool = None
            self.tool_changed.emit()
            raise InputError("This result has no clusters to pick; use hints or the brush.")

        def work() -> LayerData:
            with quietly():
                return overlays.cluster_layer(session.run(recipe), case.case)

        def done(layer_data: LayerData) -> None:
            display.show(self.workspace, layer_data)
            self._next()

        self.jobs.start(work, done)

    def _prepare(self) -> None:
        """Do a first hint's one-off work while the user is still aiming."""
        case, recipe, learned = self.workspace.current(), self._method(), self.learned
        if self.tool not in PROMPTS or case is None:
            return
        try:
            session = case.ready_session()
        except InputError:  # the hint itself will say what is wrong
            return
        if (wanted := (id(session), recipe, learned)) != self._prepared_for:
            self._prepared_for = wanted
            self._ahead.start(partial(session.prepare_for_hints, recipe, learned), lambda _: None)
