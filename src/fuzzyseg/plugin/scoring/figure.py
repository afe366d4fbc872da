"""Saving a figure of what the viewer shows."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import fuzzyseg
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.progress import report
from fuzzyseg.figures.drawing import PLANES
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.plugin.viewing.slices import current_slice
from fuzzyseg.plugin.widgets.page import Section


def save_figure(
    page: Section,
    layers: list[Any],
    convention: Convention | None,
    load_truth: Callable[[], LabelMap] | None,
    errors: bool,
) -> None:
    """Save a figure of the slice and the sequence that are on show."""
    case = page.workspace.required()
    path = page.ask_target("Save a figure", f"{case.case.name}.png", "Figures (*.png *.pdf *.svg)")
    if path is None:
        return
    names = [layer.name.removesuffix(f" · {case.case.name}") for layer in layers]
    load, loaders = case.loader(), [case.labels_loader(layer, convention) for layer in layers]
    sequence = next(name for name, layer in case.images.items() if layer is case.shown)
    axis, index = current_slice(page.workspace.viewer, case.primary) or (0, None)
    slices = [] if index is None else [case.grid.file_index(axis, index)]

    def work() -> Path:
        report("Drawing", 0.0)
        figure = fuzzyseg.figure(
            load(),
            (),
            [replace(each(), name=name) for each, name in zip(loaders, names, strict=True)],
            truth=load_truth() if load_truth else None,
            planes=[PLANES[axis]],
            slices=slices,
            sequence=sequence,
            errors=errors and bool(load_truth),
        )
        # The dialog has asked about the name as typed, and not about one that gains a suffix.
        return figure.save(
            path if path.suffix else path.with_suffix(".png"), force=bool(path.suffix)
        )

    page.jobs.start(work, lambda written: page.say(f"Saved {written.name}."))
