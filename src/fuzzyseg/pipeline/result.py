"""What running a recipe gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

import fuzzyseg
from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.evaluation.scores import size_unit
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.scan import Scan


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A method's labels for one scan.

    Attributes
    ----------
    labels : ndarray of uint8
        Shaped like the scan's arrays. `convention` says what the values mean.
    sizes : dict of str to float
        Each region in mL or, where the grid has no spacing, in pixels.
    notes, flags : tuple of str
        What was or was not done; reasons why the result deserves a look.
    expected_dice : float or None
        The Dice that `auto` expects of all that it marked, judging by its own uncertainty.
    """

    labels: Array  # uint8, on the scan's grid
    convention: Convention
    scan: Scan
    grid: Grid
    recipe: Recipe
    seconds: float
    membership: Callable[[], Array]  # of the tumour, 0–1; computed on request
    cluster_map: Callable[[], Array] | None = None  # from 1, darkest first; `auto` has none
    centers: Array | None = None  # (clusters, channels), after preprocessing
    chosen_clusters: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()  # reasons why the result deserves a look
    expected_dice: float | None = None
    places: Mapping[str, Callable[[], Array]] = field(default_factory=dict)  # masks, by flag

    @cached_property
    def sizes(self) -> dict[str, float]:
        return region_sizes(self.labels, self.convention, self.grid)

    @property
    def is_corrected(self) -> bool:
        """Whether a person's clicks shaped it, so that a later run must not replace its file."""
        return self.recipe.choices_for(self.scan) is not None

    def __repr__(self) -> str:
        flags = f"; {len(self.flags)} to check" if self.flags else ""
        return f"<Result of {self.recipe.method} on {self.scan.case_id}: {self.summary()}{flags}>"

    def _repr_png_(self) -> bytes:
        return fuzzyseg.figure(self.scan, methods=(), labels=[self]).png()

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
