"""What fuzzyseg knows about a layer. It travels in the layer's metadata."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any
from weakref import WeakSet

import numpy as np
from isal.isal_zlib import crc32

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import BINARY, BRATS2023, Convention
from fuzzyseg.core.preprocessing.steps import Preprocessing
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.labels import conventions_fitting
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.result import Result

KEY = "fuzzyseg"


class Role(Enum):
    SEQUENCE = auto()
    PROCESSED = auto()
    TRUTH = auto()
    RESULT = auto()
    LABELS = auto()  # from a file, or drawn by the user
    BRAIN = auto()  # a brain mask, which the user may mend and have the methods use
    AID = auto()  # shown for information, and never an input to anything


_EDITABLE = (Role.TRUTH, Role.RESULT, Role.LABELS, Role.BRAIN)


@dataclass(frozen=True)
class Case:
    """All BraTS cases share one grid, so `key`, not the grid, is what identifies a patient."""

    key: str
    name: str
    convention: Convention = BRATS2023


@dataclass(eq=False)
class Tag:
    role: Role
    case: Case | None
    grid: Grid
    source: Path | None = None
    sequence: str | None = None
    loaded_with: tuple[str, ...] = ()  # all the sequences that were opened together
    preprocessing: Preprocessing | None = None
    candidates: tuple[Convention, ...] = ()  # empty until the values decide
    recipe: Recipe | None = None
    start: Result | None = None  # labels that the recipe's hints apply to, in place of a method's
    history: tuple[Recipe, ...] = ()  # the recipes before each correction, for undo
    seconds: float | None = None
    outlined: bool = False
    fitted: bool = False  # tuned against this case's own ground truth
    made: int | None = None  # checksum of the labels as fuzzyseg last set them
    safe: int | None = None  # checksum of labels that are on disk, or that Run would give again

    def conventions(self, values: list[int]) -> tuple[Convention, ...]:
        """The candidates, or for a drawing, the case's own convention."""
        if self.candidates:
            return self.candidates
        if len(values) > 1 and self.case and self.case.convention.allows(values):
            return (self.case.convention,)
        return conventions_fitting(values) if values else (BINARY,)


def tag_of(layer: Any) -> Tag | None:
    tag = layer.metadata.get(KEY)
    return tag if isinstance(tag, Tag) else None


def checksum(labels: Array) -> int:
    return int(crc32(np.ascontiguousarray(labels).data.cast("B")))


def is_painted(layer: Any) -> bool:
    tag = tag_of(layer)
    return tag is not None and tag.made != checksum(layer.data)


def is_edited(layer: Any) -> bool:
    """Whether it is labels that the user has painted on or given hints for."""
    tag = tag_of(layer)
    if tag is None or tag.role not in _EDITABLE:
        return False
    return is_painted(layer) or bool(tag.recipe and tag.recipe.this_case_only)


def is_unsaved(layer: Any) -> bool:
    """Whether closing the layer would lose the user's own work."""
    tag = tag_of(layer)
    return bool(tag and tag.role in _EDITABLE and tag.safe != checksum(layer.data))


def placement(grid: Grid) -> dict[str, Any]:
    """The layer arguments that put a grid upright and in millimetres."""
    if grid.spacing is None:
        return {}
    origin = (0.0,) * len(grid.shape) if grid.affine is None else -grid.affine[2::-1, 3]
    return {"scale": grid.spacing, "translate": tuple(map(float, origin)), "units": "mm"}


_open_sequences: WeakSet[Tag] = WeakSet()


def remember_grid(tag: Tag) -> None:
    _open_sequences.add(tag)


def grid_from_geometry(shape: tuple[int, ...], state: Mapping[str, Any]) -> Grid | None:
    """For a layer with no tag: the grid of the open scans that it lies on, if they all agree."""
    grids = [tag.grid for tag in list(_open_sequences) if lies_on(tag.grid, shape, state)]
    headers = {_storage(grid) for grid in grids}
    return grids[0] if len(headers) == 1 else None


def lies_on(grid: Grid, shape: tuple[int, ...], state: Mapping[str, Any]) -> bool:
    wanted = {"scale": 1.0, "translate": 0.0} | placement(grid)
    return tuple(shape) == grid.shape and all(
        np.allclose(state[name], wanted[name], atol=1e-3) for name in ("scale", "translate")
    )


def _storage(grid: Grid) -> object:
    if grid.header is None or grid.affine is None:
        return None
    codes = int(grid.header["qform_code"]), int(grid.header["sform_code"])
    return grid.file_axes, grid.flipped, codes, tuple(grid.affine.round(3).ravel().tolist())
