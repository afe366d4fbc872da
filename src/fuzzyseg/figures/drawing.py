"""Drawing one slice with its labels. Every picture that fuzzyseg makes of a scan is made here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
from PIL import Image

from fuzzyseg.core.arrays import Array, Box, Mask
from fuzzyseg.core.colors import GREEN, RED, SKY
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation import overlap
from fuzzyseg.core.imaging import bounding_box, erode, quantiles
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.prepare import finite

PLANES = ("axial", "coronal", "sagittal")
"""By the axis that a plane cuts across."""
ERRORS = {
    overlap.TRUE_POSITIVE: ("true positive", GREEN),
    overlap.FALSE_POSITIVE: ("false positive", RED),
    overlap.FALSE_NEGATIVE: ("false negative", SKY),
}
Legend = Mapping[int, tuple[str, str]]
"""For each label, its name and its colour."""

_SIDES = ("RL", "RL", "AP")  # the directions at each plane's left and right
_WINDOW = (0.001, 0.9995)  # the quantiles that become black and white
_OPACITY = 0.55
_HEAD_LEVEL = 0.12  # of white
_MARGIN = 0.05  # of the head's size
_LINE = 0.004  # of the picture's width


@dataclass(frozen=True)
class Cut:
    """One slice of a grid, cropped to `box`. A picture is its own only slice."""

    grid: Grid
    axis: int
    index: int
    box: Box = (slice(None), slice(None))

    def of(self, array: Array) -> Array:
        return (array.take(self.index, self.axis) if array.ndim == 3 else array)[self.box]

    def framing(self, image: Array) -> Self:
        """Cropped to the head."""
        head = (
            grey_levels(type(self)(self.grid, self.axis, self.index).of(image)) > _HEAD_LEVEL * 255
        )
        box = bounding_box(head, int(_MARGIN * max(head.shape)) + 1)
        return type(self)(self.grid, self.axis, self.index, box) if head.any() else self

    @property
    def extent(self) -> tuple[float, float]:
        """Height and width, in mm if the grid has a spacing and otherwise in pixels."""
        steps = list(self.grid.spacing or [1.0] * len(self.grid.shape))
        if len(steps) == 3:
            del steps[self.axis]
        rows, columns = self.of(np.broadcast_to(False, self.grid.shape)).shape
        return rows * steps[0], columns * steps[1]

    @property
    def sides(self) -> str:
        return _SIDES[self.axis] if self.grid.oriented else ""

    @property
    def title(self) -> str:
        """The plane's name, and the slice's number in the file."""
        if len(self.grid.shape) == 2:
            return ""
        plane = PLANES[self.axis].capitalize() if self.grid.oriented else "Slice"
        return f"{plane} {self.grid.file_index(self.axis, self.index)}"


def most_telling(grid: Grid, axis: int, masks: Iterable[Mask]) -> Cut:
    """The slice with most tumour in the first of `masks` that has any; or else the middle one."""
    if len(grid.shape) == 2:
        return Cut(grid, 0, 0)
    marked = next((mask for mask in masks if mask.any()), None)
    if marked is None:
        return Cut(grid, axis, grid.shape[axis] // 2)
    box = bounding_box(marked)
    areas = marked[box].sum(axis=tuple(each for each in range(3) if each != axis))
    return Cut(grid, axis, box[axis].start + int(areas.argmax()))


def numbered(grid: Grid, axis: int, number: int) -> Cut:
    """The slice that the file numbers so, from 0."""
    if len(grid.shape) == 2:
        raise InputError("A picture has no slices to choose from.")
    if not 0 <= number < grid.shape[axis]:
        raise InputError(f"The {PLANES[axis]} slices are numbered 0 to {grid.shape[axis] - 1}.")
    return Cut(grid, axis, grid.file_index(axis, number))


def tissue_legend(convention: Convention) -> Legend:
    return {value: (each.title, each.color) for value, each in convention.tissues.items()}


def grey_levels(plane: Array) -> Array:
    plane = finite(plane)
    low, high = quantiles(plane, _WINDOW)
    return ((plane - float(low)) * (255 / (float(high - low) or 1))).clip(0, 255).astype(np.uint8)


def render(
    cut: Cut,
    image: Array,
    side: int,
    fill: tuple[Array, Legend] | None = None,
    outlines: Iterable[tuple[Mask, str]] = (),
) -> Image.Image:
    """Draw a slice in true proportions, with `side` pixels along the longer edge."""
    height, width = cut.extent
    size = [max(round(side * each / max(height, width)), 1) for each in (width, height)]
    picture = Image.fromarray(grey_levels(cut.of(image))).resize(size).convert("RGB")

    def enlarged(mask: Mask) -> Mask:
        return np.asarray(Image.fromarray(mask).resize(size))

    if fill:
        labels = cut.of(fill[0])
        for value, (_, color) in fill[1].items():
            own = labels != 0 if len(fill[1]) == 1 else labels == value
            picture.paste(color, mask=Image.fromarray(enlarged(own) * np.uint8(255 * _OPACITY)))
    for mask, color in outlines:
        inside = enlarged(cut.of(mask))
        edge = inside & ~erode(inside, max(_LINE * side, 1), (1, 1))
        picture.paste(color, mask=Image.fromarray(edge))
    return picture
