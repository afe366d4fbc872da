"""Letting newly opened layers into the viewer."""

from typing import Any

from fuzzyseg.plugin.state.cases import OpenCase
from fuzzyseg.plugin.state.layers import LayerData
from fuzzyseg.plugin.state.tags import KEY, Role, Tag, tag_of
from fuzzyseg.plugin.state.workspace import Workspace


def admit(workspace: Workspace, new: list[LayerData]) -> list[LayerData]:
    """Leave out layers that are open already. If all are, show their case instead.

    A phantom makes way for real data.
    """
    present = {_identity(tag) for layer in workspace.viewer.layers if (tag := tag_of(layer))}
    tags = [arguments["metadata"][KEY] for _, arguments, _ in new]
    fresh = [each for each, tag in zip(new, tags, strict=True) if _identity(tag) not in present]
    if not fresh and tags and tags[0].case:
        workspace.switch_to(tags[0].case.key)
    if any(tag.role is Role.SEQUENCE and tag.source for tag in tags):
        workspace.close_cases([each for each in workspace.cases() if _is_phantom(each)])
    _share_units(workspace.viewer.layers, fresh)
    return fresh


def _is_phantom(case: OpenCase) -> bool:
    """Ours are the only scans with a tag and no file."""
    return bool(case.origin and not case.origin.sources)


def _share_units(layers: Any, new: list[LayerData]) -> None:
    """napari warns of pixels beside millimetres, so a picture then takes the volume's unit."""
    ours = [layer for layer in layers if tag_of(layer)]
    flat = [layer for layer in ours if str(layer.units[0]) == "pixel"]
    if len(flat) < len(ours) or any("units" in arguments for _, arguments, _ in new):
        for _, arguments, _ in new:
            arguments.setdefault("units", "mm")
        for layer in flat:
            with layer.events.units.blocker():
                layer.units = "mm"


def _identity(tag: Tag) -> object:
    """Two layers of the same file, opened for the same purpose, are one too many."""
    if tag.role is Role.SEQUENCE:
        return tag.case, tag.sequence, tag.origin and tag.origin.checksum
    if tag.role is Role.TRUTH:
        return tag.case, tag.source
    return tag
