"""Giving a Labels layer that arrives from anywhere its case and its own document."""

from dataclasses import replace
from typing import Any

import numpy as np

from fuzzyseg.editing.document import Document
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.plugin.state.cases import OpenCase
from fuzzyseg.plugin.state.geometry import geometry, lies_on
from fuzzyseg.plugin.state.tags import Role, Tag, document_of, tag_of


def tag_for(layer: Any, current: OpenCase | None) -> Tag | None:
    """None for another plugin's labels, which are left as they are."""
    tag, document = tag_of(layer), document_of(layer)
    cases = [current, *current.others] if current else []
    if tag and document and layer.data is not document.labels:
        # A duplicate is the user's own, and no truth.
        now, role = document.snapshot(), Role.LABELS if tag.role is Role.TRUTH else tag.role
        is_safe = not (document.is_unsaved or document.is_edited)
        copy = Document(replace(now.label_map(), path=None), now.usual, now.state, is_safe)
        return Tag(role, tag.case, tag.grid, document=copy, outlined=tag.outlined)
    if tag and tag.case is None:
        return _with_owner(layer, tag, cases)
    if not tag and isinstance(layer.data, np.ndarray) and not layer.data.any():
        return _as_drawing(layer, cases)
    return tag


def _as_drawing(layer: Any, cases: list[OpenCase]) -> Tag | None:
    """For a new, empty layer. napari names it after the layer that was selected."""
    named = (
        case
        for case in cases
        for other in case.layers
        if case.owns(other) and layer.name.startswith(f"{other.name} - Labels")
    )
    case = next(named, cases[0] if cases else None)
    if case is None or not lies_on(case.grid, layer.data.shape, geometry(layer)):
        return None
    document = Document(LabelMap(layer.data, case.grid, layer.name, ()), case.case.convention)
    return Tag(Role.LABELS, case.case, case.grid, document=document)


def _with_owner(layer: Any, tag: Tag, cases: list[OpenCase]) -> Tag:
    """Labels that were opened along with their scan join it."""
    fitting = [each for each in cases if each.grid.difference(tag.grid) is None]
    named = [each for each in fitting if each.owns(layer)]
    if len(owners := named or fitting) == 1 and owners[0].owns(layer) is not False:
        return replace(tag, case=owners[0].case)
    return tag
