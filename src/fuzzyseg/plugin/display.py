"""Putting results into the viewer without ever losing the user's own work."""

from dataclasses import replace
from typing import Any
from weakref import WeakKeyDictionary

from napari.layers import Image, Layer

from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.conventions import BINARY
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.result import Result
from fuzzyseg.plugin.aids import ERRORS
from fuzzyseg.plugin.cases import OpenCase, geometry
from fuzzyseg.plugin.layers import YELLOW, LayerData, labels_layer, tissue_legend
from fuzzyseg.plugin.tags import KEY, Case, Role, Tag, checksum, is_edited, tag_of
from fuzzyseg.plugin.workspace import Workspace

# For each layer that a later run may update: its purpose, and the name that it was given. This
# is not in the metadata, so a copy that the user makes is theirs.
_slots: WeakKeyDictionary[Any, tuple[str, str]] = WeakKeyDictionary()


def result_layer(result: Result, case: Case, name: str | None = None) -> LayerData:
    """Runs on any thread."""
    tag = Tag(Role.RESULT, case, result.grid, candidates=(result.convention,))
    tag = replace(tag, recipe=result.recipe, seconds=result.seconds)
    legend = tissue_legend(result.convention, Role.RESULT)
    layer = labels_layer(result.labels, name or result.recipe.method, tag, legend)
    if result.recipe.this_case_only:
        tag.safe = None
    return layer


def mask_layer(mask: Any, name: str, case: Case, grid: Grid, color: str) -> LayerData:
    """An outline. Runs on any thread."""
    tag = Tag(Role.AID, case, grid, candidates=(BINARY,), outlined=True)
    return labels_layer(mask, name, tag, {1: (name, color)}, opacity=1)


def brain_layer(mask: Mask, case: Case, grid: Grid, name: str = "brain mask") -> LayerData:
    """Runs on any thread."""
    tag = Tag(Role.BRAIN, case, grid, candidates=(BINARY,), outlined=True)
    return labels_layer(mask.view("uint8"), name, tag, {1: ("brain", YELLOW)}, opacity=1)


def add(workspace: Workspace, layer_data: LayerData) -> Any:
    """With several cases open, a layer's name also says whose it is."""
    data, arguments, kind = layer_data
    case = arguments["metadata"][KEY].case
    others = any(each.case.key != case.key for each in workspace.cases()) if case else False
    if others and case.name != arguments["name"]:
        arguments = arguments | {"name": f"{arguments['name']} · {case.name}"}
    return workspace.viewer.add_layer(Layer.create(data, arguments, kind))


def show(
    workspace: Workspace, layer_data: LayerData, revising: Any = None, seen: int | None = None
) -> Any:
    """Update the layer that an earlier run of the same kind made, or else add one.

    A layer that the user has painted on, corrected or renamed is left alone. `revising` is a
    layer whose corrections this one continues, and `seen` the checksum of the voxels that it
    took account of.
    """
    data, arguments, kind = layer_data
    tag: Tag = arguments["metadata"][KEY]
    assert tag.case is not None
    case, slot = workspace.find(tag.case), arguments["name"]
    if tag.recipe:
        tag.fitted |= (tag.case.key, tag.recipe.settings) in workspace.fitted
    layer = slot_layer(workspace, case, slot)
    if revising in workspace.viewer.layers and checksum(revising.data) == seen:
        layer = revising
    elif layer and kind == "labels" and is_edited(layer):
        layer = None
    if layer is None:
        selected = workspace.viewer.layers.selection.active
        # The scan's layer, not its grid, says where it is: it may come from another plugin.
        layer = add(workspace, (data, arguments | geometry(case.primary), kind))
        if selected and (
            tag.role in (Role.AID, Role.BRAIN) or case.case != workspace.required().case
        ):
            workspace.viewer.layers.selection.active = selected
    else:
        _update(layer, data, arguments)
    _slots[layer] = (slot, layer.name)
    workspace.set_shown(case, layer, arguments.get("visible", True))
    if tag.role is Role.RESULT:
        for other in workspace.layers_of(case, Role.RESULT):
            if other is not layer:
                workspace.set_shown(case, other, False)
    if tag.role is Role.RESULT and layer.visible:
        remove(workspace, ERRORS)  # they were the errors of another result
        _bring_forward(workspace.viewer.layers, layer)
    workspace.touch()
    return layer


def slot_layer(workspace: Workspace, case: OpenCase, slot: str) -> Any:
    layers = workspace.layers_of(case, *Role)
    return next((layer for layer in layers if _slots.get(layer) == (slot, layer.name)), None)


def remove(workspace: Workspace, slot: str) -> None:
    """Take an aid away again, from every case."""
    for case in workspace.cases():
        if (layer := slot_layer(workspace, case, slot)) is not None:
            workspace.viewer.layers.remove(layer)


def _bring_forward(layers: Any, layer: Any) -> None:
    above = list(layers)[layers.index(layer) + 1 :]
    if any(isinstance(x, Image) and x.visible and x.blending != "additive" for x in above):
        layers.move(layers.index(layer), len(layers))
    layers.selection.active = layer


def _update(layer: Any, data: Any, arguments: dict[str, Any]) -> None:
    old, new = tag_of(layer), arguments["metadata"][KEY]
    layer.metadata[KEY] = new
    layer.data = data
    if "features" in arguments and (
        not old or old.candidates != new.candidates or not new.candidates
    ):
        layer.features, layer.colormap = arguments["features"], arguments["colormap"]
    if "face_color" in arguments and len(data):
        layer.face_color = arguments["face_color"]
