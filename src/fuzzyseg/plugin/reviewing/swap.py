"""Showing the next case in the last one's layers, since napari is slow to add and remove them."""

from typing import Any

from fuzzyseg.plugin.state import display
from fuzzyseg.plugin.state.admission import admit
from fuzzyseg.plugin.state.geometry import is_transformed
from fuzzyseg.plugin.state.layers import LayerData, set_visible
from fuzzyseg.plugin.state.tags import KEY, Role, Tag, tag_of
from fuzzyseg.plugin.state.workspace import Workspace

_KEPT = ("scale", "translate")


def swap_case(workspace: Workspace, old: list[Any], new: list[LayerData]) -> None:
    """The layers that match, from the bottom up, are refilled; the rest are removed or added."""
    layers, count = workspace.viewer.layers, 0
    workspace.switching.emit()
    old = [layer for layer in old if layer in layers]
    for layer in [each for each in old if _role(each) in (Role.AID, Role.PROCESSED, Role.BRAIN)]:
        old.remove(layer)
        layers.remove(layer)
    if len(workspace.cases()) == 1:  # or the layers' names would have to say whose they are
        while count < min(len(old), len(new)) and _matches(old[count], new[count]):
            count += 1
    for layer in old[count:]:
        layers.remove(layer)
    with layers.batched_update():
        for layer, layer_data in zip(old[:count], new, strict=False):
            _refill(workspace, layer, layer_data)
    for layer_data in admit(workspace, new[count:]):
        display.add(workspace, layer_data)


def _role(layer: Any) -> Role | None:
    return tag.role if (tag := tag_of(layer)) else None


def _matches(layer: Any, layer_data: LayerData) -> bool:
    old, (data, arguments, _) = tag_of(layer), layer_data
    new: Tag = arguments["metadata"][KEY]
    return bool(
        old
        and (old.role, old.sequence, layer.name) == (new.role, new.sequence, arguments["name"])
        and (layer.ndim, bool(old.grid.spacing)) == (data.ndim, bool(new.grid.spacing))
        and not is_transformed({"affine": layer.affine.affine_matrix})
    )


def _refill(workspace: Workspace, layer: Any, layer_data: LayerData) -> None:
    data, arguments, _ = layer_data
    layer.metadata = arguments["metadata"]
    set_visible(layer, layer.visible and arguments.get("visible", True))
    for name in _KEPT:
        if name in arguments and tuple(getattr(layer, name)) != arguments[name]:
            setattr(layer, name, arguments[name])
    if "contrast_limits" in arguments:
        layer.data = data
        layer.contrast_limits_range = layer.contrast_limits = arguments["contrast_limits"]
    else:
        workspace.documents.show(layer)
    set_visible(layer, arguments.get("visible", True))
