"""The diameters of the visit on show, as lines whose ends the user can move."""

from typing import Any

import numpy as np
from qtpy.QtCore import QObject, Signal

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.diameters import least_measurable
from fuzzyseg.plugin.following.series import Series
from fuzzyseg.plugin.state import display
from fuzzyseg.plugin.state.tags import KEY, CaseKey, Role, Tag

CALLIPERS = "callipers"
Lines = list[tuple[int, Array]]  # each with the number of its focus, and its two ends as indices


class Callipers(QObject):
    """Lines that were moved stay as they are, whatever happens to the labels, until `reset`."""

    moved = Signal()

    def __init__(self, series: Series) -> None:
        super().__init__(series)
        self._series, self._workspace = series, series.workspace
        self._moved: dict[CaseKey, Lines] = {}
        self._followed: dict[CaseKey, set[int]] = {}  # the foci that count at any size
        self._workspace.switching.connect(self.hide)

    @property
    def products(self) -> dict[int, float]:
        """The sum of products in mm², for each visit whose callipers were moved."""
        keys, visits = self._series.keys, self._series.required().visits
        return {
            at: _sum_of_products(self._moved[key], visit.scan.grid.affine, self._followed[key])
            for at, (key, visit) in enumerate(zip(keys, visits, strict=True))
            if key in self._moved
        }

    def show(self) -> Array:
        """Gives the voxel in the middle of the first line."""
        course, at = self._series.required(), self._series.at
        if at is None:
            raise InputError("The case on show is none of the visits; press Compare.")
        key, grid = self._series.keys[at], course.visits[at].scan.grid
        foci = [focus for lesion in course.measured[at] for focus in lesion.foci]
        if key not in self._moved:
            targets = set(map(id, course.targets[at] if at else ()))
            self._followed[key] = {n for n, focus in enumerate(foci) if id(focus) in targets}
        own = [(number, line) for number, focus in enumerate(foci) for line in focus.ends]
        if not (lines := self._moved.get(key, own)):
            raise InputError(f"{key.name} has no diameters.")
        style = {"shape_type": "line", "edge_color": "white", "edge_width": 0.7, "opacity": 1}
        features = {
            "focus": [number for number, _ in lines],
            "size": _captions(lines, grid.affine),
        }
        text = {"string": "{size}", "color": "yellow", "size": 9, "anchor": "upper_left"}
        arguments = {"name": CALLIPERS, "metadata": {KEY: Tag(Role.AID, key, grid)}, **style}
        self.hide()
        layer = display.show(
            self._workspace,
            (
                [ends for _, ends in lines],
                arguments | {"features": features, "text": text},
                "shapes",
            ),
        )
        self._workspace.viewer.layers.selection.active = layer
        layer.mode = "direct"
        layer.events.data.connect(self._on_data)
        return np.asarray(lines[0][1].mean(axis=0).round())

    def hide(self) -> None:
        display.remove(self._workspace, CALLIPERS)

    def reset(self) -> None:
        self._moved.clear()
        self.hide()
        self.moved.emit()

    def _on_data(self, event: Any) -> None:
        if str(event.action) not in ("changed", "removed"):
            return
        layer = event.source
        tag, ends = layer.metadata[KEY], [np.array(each) for each in layer.data]
        self._moved[tag.case] = list(zip(layer.features["focus"], ends, strict=True))
        layer.features["size"] = _captions(self._moved[tag.case], tag.grid.affine)
        layer.refresh_text()
        self.moved.emit()


def _lengths(lines: Lines, affine: Any) -> dict[int, list[float]]:
    """In mm, by focus."""
    lengths: dict[int, list[float]] = {}
    for number, ends in lines:
        step = affine[:3, :3] @ (ends[1] - ends[0])
        lengths.setdefault(number, []).append(float(np.linalg.norm(step)))
    return lengths


def _captions(lines: Lines, affine: Any) -> list[str]:
    """The first line of each focus carries both lengths."""
    sizes = {
        number: " × ".join(f"{each:.0f}" for each in own) + " mm"
        for number, own in _lengths(lines, affine).items()
    }
    return [sizes.pop(number, "") for number, _ in lines]


def _sum_of_products(lines: Lines, affine: Any, followed: set[int]) -> float:
    """Of the foci that still have two lines, and are `followed` or else large enough."""
    least = least_measurable(float(np.linalg.norm(affine[:3, 0])))
    pairs = {number: own for number, own in _lengths(lines, affine).items() if len(own) == 2}
    return sum(a * b for n, (a, b) in pairs.items() if n in followed or min(a, b) >= least)
