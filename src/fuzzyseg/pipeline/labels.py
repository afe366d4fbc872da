"""A label image with what is known of its convention."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from fuzzyseg.core import conventions
from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import BINARY, BRATS2018, BRATS2023, Convention
from fuzzyseg.core.errors import ConventionInDoubt, InputError
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.core.label_names import tissue_named
from fuzzyseg.core.tissues import REGIONS, Tissue
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.result import Result

_MOST_LISTED = 8


@dataclass(frozen=True, eq=False, repr=False)
class LabelMap:
    """Labels on a grid. `candidates` are the conventions that they may follow."""

    labels: Array
    grid: Grid
    name: str
    candidates: tuple[Convention, ...]
    guessed: bool = False  # nothing but the values speaks for the candidates
    challenge: str = "glioma"  # whose lesion-wise rule applies, if these are the truth
    remarks: tuple[str, ...] = ()  # with {} where the labels are to be named
    path: Path | None = None  # of the file that they were read from
    segment_names: tuple[tuple[int, str], ...] = ()  # by label, where the file gives them

    def __repr__(self) -> str:
        names = " or ".join(each.name for each in self.candidates) or "unknown convention"
        return f"<LabelMap {self.name}: {self.grid.shape}, {names}>"

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(each.format(self.name) for each in self.remarks)

    @classmethod
    def of(cls, result: Result) -> Self:
        labels, grid = result.grid.upright_copy(result.labels)
        return cls(labels, grid, result.recipe.method, (result.convention,))

    def following(self, convention: Convention | None) -> Self:
        """A copy in the convention that the user states, if any."""
        return replace(self, candidates=(convention,), guessed=False) if convention else self

    def convention(self, regions: tuple[str, ...] = tuple(REGIONS)) -> Convention:
        """A convention that is right for `regions`. Doubt that would change one is an error."""
        values = values_in(self.labels)
        listed = ", ".join(map(str, values[:_MOST_LISTED])) + ", …" * (len(values) > _MOST_LISTED)
        fitting = [each for each in self.candidates if each.allows(values)]
        if not self.candidates and self.segment_names:
            named = ", ".join(f"{value} '{name}'" for value, name in self.segment_names)
            example = ",".join(
                f"{value}={(tissue_named(name) or Tissue.OTHER).value}"
                for value, name in self.segment_names
            )
            raise ConventionInDoubt(
                f"{self.name} has the segments {named}, and not every name is known; give its "
                f"convention as a mapping, such as {example}."
            )
        if fitting and not fitting[0].regions:
            raise InputError(f"None of the labels of {self.name} is a tumour's.")
        if not fitting:
            which = self.candidates[0].name if len(self.candidates) == 1 else "any known one"
            raise ConventionInDoubt(
                f"{self.name} has the labels {listed}, which do not fit the convention "
                f"({which}); name its convention, or 'binary' if every label is tumour."
            )
        readings = [
            [each.values_of(region, values) for region in regions if region in each.regions]
            for each in fitting
        ]
        if any(reading != readings[0] for reading in readings):
            names = " or ".join(each.name for each in fitting)
            raise ConventionInDoubt(
                f"{self.name} has the labels {listed}, which could follow {names}; "
                "name its convention."
            )
        return fitting[0]

    def placed_on(self, grid: Grid, other_name: str) -> Self:
        """Pad or crop onto a grid of the same lattice, as a mask cropped by an editor needs."""
        if (reason := self.grid.difference(grid)) is None:
            return self
        box = self.grid.box_in(grid)
        if box is None:
            raise self._elsewhere(grid, other_name, reason)
        target = tuple(
            slice(*np.clip([part.start, part.stop], 0, side).tolist())
            for part, side in zip(box, grid.shape, strict=True)
        )
        own = tuple(
            slice(kept.start - part.start, kept.stop - part.start)
            for kept, part in zip(target, box, strict=True)
        )
        labels = np.zeros(grid.shape, self.labels.dtype)
        if labels[target].size:
            labels[target] = self.labels[own]
        if np.count_nonzero(labels) < np.count_nonzero(self.labels):
            raise self._elsewhere(grid, other_name, f"{self.name} has labels beyond {other_name}")
        return replace(self, labels=labels, grid=grid)

    def on_voxels_of(self, grid: Grid) -> Self:
        """Ignore the header, and take the file's voxels to be those of another file."""
        stored = self.grid.to_file(self.labels)
        if stored.shape != _stored_shape(grid):
            raise InputError(f"{self.name} has another shape, so it cannot have the same voxels.")
        return replace(self, labels=np.ascontiguousarray(grid.to_memory(stored)), grid=grid)

    def _elsewhere(self, grid: Grid, other_name: str, reason: str) -> InputError:
        remedy = "if they were drawn on different series of one study, give that as the scan"
        if _stored_shape(self.grid) == _stored_shape(grid):
            remedy = (
                "if one was saved without its header, and their voxels do correspond, add "
                "--same-voxels (same_voxels=True in Python)"
            )
        return InputError(
            f"{self.name} and {other_name} are on different grids: {reason}; {remedy}."
        )


def _stored_shape(grid: Grid) -> tuple[int, ...]:
    return grid.to_file(np.broadcast_to(False, grid.shape)).shape


def values_in(labels: Array) -> list[int]:
    """The non-zero values of an integer image."""
    part = labels[bounding_box(labels)]
    return np.unique(part[part != 0]).tolist()


def conventions_fitting(values: list[int]) -> tuple[Convention, ...]:
    """The conventions that the label values alone suggest."""
    if values in ([], [1]) or (len(values) == 1 and values[0] > 4):
        return (BINARY,)
    if 3 in values and 4 in values:
        usual = (conventions.BRATS2024, conventions.BRATS2015, conventions.PED2024)
    elif 4 in values:  # only BraTS 2017–2021 leave out the 3
        return (BRATS2018,) if BRATS2018.allows(values) else ()
    else:
        usual = (BRATS2023, conventions.MSD, conventions.HD_GLIO)
    return tuple(each for each in usual if each.allows(values))


def check_same_grid(name: str, grid: Grid, other_name: str, other: Grid) -> None:
    if reason := grid.difference(other):
        raise InputError(f"{name} and {other_name} are on different grids: {reason}.")
