"""Putting results into the viewer without ever losing the user's own work."""

from dataclasses import replace
from typing import Any

from napari.layers import Image, Layer

from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.conventions import BINARY
from fuzzyseg.editing.document import Document, State
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.result import Result
from fuzzyseg.plugin.state.cases import OpenCase
from fuzzyseg.plugin.state.geometry import geometry
from fuzzyseg.plugin.state.layers import LayerData, document_layer, labels_layer
from fuzzyseg.plugin.state.overlays import ERRORS
from fuzzyseg.plugin.state.tags import KEY, CaseKey, Role, Tag, document_of, tag_of
from fuzzyseg.plugin.state.workspace import Workspace


def result_layer(result: Result, case: CaseKey, name: str | None = None) -> LayerData:
    """Runs on any thread."""
    choices = result.recipe.choices_for(result.scan)
    state = State.of((result.convention,), result.recipe.replace(this_case_only=choices), True)
    is_safe = not (choices and (choices.hints or choices.clusters))
    labels, name = replace(LabelMap.of(result), grid=result.grid), name or result.recipe.method
    facts: dict[str, Any] = {"seconds": result.seconds, "flags": result.flags}
    return document_layer(labels, name, Role.RESULT, case, state, is_safe, **facts)


def mask_layer(mask: Any, name: str, case: CaseKey, grid: Grid, color: str) -> LayerData:
    """An outline. Runs on any thread."""
    tag = Tag(Role.AID, case, grid, outlined=True)
    return labels_layer(mask, name, tag, {1: (name, color)}, opacity=1)


def brain_layer(mask: Mask, case: CaseKey, grid: Grid, name: str = "brain mask") -> LayerData:
    """Runs on any thread."""
    return document_layer(
        LabelMap(mask.view("uint8"), grid, name, (BINARY,)), name, Role.BRAIN, case
    )


def add(workspace: Workspace, layer_data: LayerData) -> Any:
    """Add a layer. With several cases open, its name also says whose it is."""
    data, arguments, kind = layer_data
    tag = arguments["metadata"][KEY]
    others = tag.case and any(each.case.key != tag.case.key for each in workspace.cases())
    if others and tag.case.name not in arguments["name"]:
        arguments = arguments | {"name": f"{arguments['name']} · {tag.case.name}"}
    layer = Layer.create(data, arguments, kind)
    layers = workspace.viewer.layers
    # Ground truth is an outline, which stays on top of the case's other labels.
    above = [x for x in layers if (t := tag_of(x)) and t.role is Role.TRUTH and t.case == tag.case]
    is_beneath = above and tag.role in (Role.RESULT, Role.LABELS)
    layers.insert(layers.index(above[0]) if is_beneath else len(layers), layer)
    return layer


def show(workspace: Workspace, layer_data: LayerData) -> Any:
    """Update the layer that an earlier run of the same kind made, or else add one.

    A layer that the user has painted on or renamed is left alone. In one that has only had
    clicks, the new result is one more edit, which can be undone.
    """
    data, arguments, kind = layer_data
    tag: Tag = arguments["metadata"][KEY]
    assert tag.case is not None
    case, slot = workspace.find(tag.case), arguments["name"]
    layer = slot_layer(workspace, case, slot)
    document = document_of(layer)
    if (
        document
        and document.is_edited
        and not (document.state.is_exact and _keeps_hints(document, tag))
    ):
        layer = None
    if layer is None:
        selected = workspace.viewer.layers.selection.active
        # The scan's layer, not its grid, says where it is: it may come from another plugin.
        layer = add(workspace, (data, arguments | geometry(case.primary), kind))
        if selected and (
            tag.role in (Role.AID, Role.BRAIN) or case.case != workspace.required().case
        ):
            workspace.viewer.layers.selection.active = selected
    elif document and tag.document and (document.is_edited or document.can_redo):
        document.commit("run", tag.document.snapshot())
        layer.metadata[KEY] = replace(layer.metadata[KEY], flags=tag.flags)
        workspace.documents.show(layer)
    else:
        _update(workspace, layer, data, arguments)
    workspace.slots[layer] = (slot, layer.name)
    workspace.set_shown(case, layer, arguments.get("visible", True))
    if tag.role is Role.RESULT:
        for other in case.layers_of(Role.RESULT):
            if other is not layer:
                workspace.set_shown(case, other, False)
    if tag.role is Role.RESULT and layer.visible:
        remove(workspace, ERRORS)  # they were the errors of another result
        _bring_forward(workspace.viewer.layers, layer)
    workspace.touch()
    return layer


def slot_layer(workspace: Workspace, case: OpenCase, slot: str) -> Any:
    layers = case.layers_of(*Role)
    return next(
        (layer for layer in layers if workspace.slots.get(layer) == (slot, layer.name)), None
    )


def remove(workspace: Workspace, slot: str) -> None:
    """Take an aid away again, from every case."""
    layers = workspace.viewer.layers
    for layer in [each for each in layers if workspace.slots.get(each) == (slot, each.name)]:
        layers.remove(layer)


def _keeps_hints(document: Document, tag: Tag) -> bool:
    return tag.document is not None and tag.document.state.hints == document.state.hints


def _bring_forward(layers: Any, layer: Any) -> None:
    above = list(layers)[layers.index(layer) + 1 :]
    if any(isinstance(x, Image) and x.visible and x.blending != "additive" for x in above):
        layers.move(layers.index(layer), len(layers))
    layers.selection.active = layer


def _update(workspace: Workspace, layer: Any, data: Any, arguments: dict[str, Any]) -> None:
    layer.metadata[KEY] = tag = arguments["metadata"][KEY]
    if tag.document:
        workspace.documents.show(layer)
        return
    layer.data = data
    if "features" in arguments:
        layer.features, layer.colormap = arguments["features"], arguments["colormap"]
    if "face_color" in arguments and len(data):
        layer.face_color = arguments["face_color"]
