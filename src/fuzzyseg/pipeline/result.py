"""What running a recipe gives."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.evaluation.scores import size_unit
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.recipe import Recipe


@dataclass(frozen=True, eq=False)
class Result:
    labels: Array  # uint8, on the scan's grid
    convention: Convention
    grid: Grid
    recipe: Recipe
    seconds: float
    membership: Callable[[], Array]  # of the tumour, 0–1; computed on request
    cluster_map: Callable[[], Array] | None = None  # from 1, darkest first; `auto` has none
    centers: Array | None = None  # (clusters, channels), after preprocessing
    chosen_clusters: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # reasons why the result deserves a look

    @cached_property
    def sizes(self) -> dict[str, float]:
        """Each region in mL or, where the grid has no spacing, in pixels."""
        return region_sizes(self.labels, self.convention, self.grid)

    def summary(self) -> str:
        return describe_sizes(self.sizes, self.grid)


def region_sizes(labels: Array, convention: Convention, grid: Grid) -> dict[str, float]:
    unit, voxel = size_unit(grid.spacing, labels.ndim)
    each = voxel / 1000 if unit == "mm3" else voxel
    part = labels[bounding_box(labels)]
    return {
        region: int(np.count_nonzero(convention.mask(part, region))) * each
        for region in convention.regions
    }


def size_label(grid: Grid) -> str:
    if len(grid.shape) == 2:
        return "mm²" if grid.spacing else "pixels"
    return "mL" if grid.spacing else "voxels"


def describe_sizes(sizes: dict[str, float], grid: Grid) -> str:
    digits = 1 if grid.spacing else 0
    return ", ".join(f"{name} {size:.{digits}f} {size_label(grid)}" for name, size in sizes.items())
