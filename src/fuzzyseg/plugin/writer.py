"""Saving a Labels layer onto the voxels of the file that it lies on."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyseg.core.errors import InputError
from fuzzyseg.io.label_files import check_replaceable, output_path, whole_labels, write_labels
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import values_in
from fuzzyseg.plugin.tags import KEY, Role, Tag, checksum, grid_from_geometry, lies_on


def write(path: str, data: Any, meta: dict[str, Any]) -> list[str]:
    try:
        return [str(save_layer(Path(path), data, meta))]
    except InputError as error:  # napari would take a ValueError to mean "no such writer"
        raise OSError(str(error)) from None


def save_layer(
    path: Path,
    data: Any,
    state: Mapping[str, Any],
    inputs: Iterable[Path] = (),
    force: bool = False,
) -> Path:
    """`state` is a layer's attributes, as napari hands them to a writer."""
    stored = np.asarray(data[0] if state.get("multiscale") else data)
    tag = state.get("metadata", {}).get(KEY)
    if not isinstance(tag, Tag):
        grid = grid_from_geometry(stored.shape, {"scale": 1, "translate": 0, **state})
        tag = Tag(Role.LABELS, None, grid or Grid(stored.shape))
    elif (
        tag.grid.header is not None
        and "scale" in state
        and not lies_on(tag.grid, stored.shape, state)
    ):
        raise InputError("This layer has been moved or resized, so it no longer lies on its scan.")
    labels = whole_labels(stored, "The layer")
    values = values_in(labels)
    fitting = [each for each in tag.conventions(values) if each.allows(values)]
    convention = fitting[0] if len(fitting) == 1 else None
    protected = [*inputs, *([tag.source] if tag.source and tag.role is Role.TRUTH else [])]
    target = output_path(path, tag.grid)
    if not force:  # a save dialog has asked about the name as typed
        check_replaceable(target, protected, edits_too=target == path)
    clicked = tag.recipe is None or tag.recipe.this_case_only is not None
    by_hand = tag.role is not Role.RESULT or clicked or tag.made != checksum(stored)
    written = write_labels(target, labels, tag.grid, convention, force=True, by_hand=by_hand)
    tag.safe = checksum(stored)
    return written
