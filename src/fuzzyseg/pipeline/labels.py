"""A label image with what is known of its convention, and the scoring of one against another."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.conventions import CONVENTIONS, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.evaluation.scores import Scores, score_labels
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.pipeline.grid import Grid
from fuzzyseg.pipeline.result import Result


@dataclass(frozen=True, eq=False)
class LabelMap:
    """`candidates` are the conventions that it may follow: several where that is in doubt."""

    labels: Array
    grid: Grid
    name: str
    candidates: tuple[Convention, ...]

    @classmethod
    def of(cls, result: Result) -> Self:
        return cls(result.labels, result.grid, "the result", (result.convention,))

    def following(self, convention: Convention | None) -> Self:
        """With the convention that the user states, if any."""
        return self if convention is None else replace(self, candidates=(convention,))

    def convention(self, regions: tuple[str, ...] = ("WT", "TC", "ET")) -> Convention:
        """A convention that is right for `regions`. Doubt that would change one is an error."""
        values = values_in(self.labels)
        listed = ", ".join(map(str, values[:8])) + ", …" * (len(values) > 8)
        fitting = [each for each in self.candidates if each.allows(values)]
        if not fitting:
            which = self.candidates[0].name if len(self.candidates) == 1 else "any known one"
            raise InputError(
                f"{self.name} has the labels {listed}, which do not fit the convention "
                f"({which}); name its convention, or 'binary' if every label is tumour."
            )
        readings = [
            [each.values_of(region, values) for region in regions if region in each.regions]
            for each in fitting
        ]
        if any(reading != readings[0] for reading in readings):
            names = " or ".join(each.name for each in fitting)
            raise InputError(
                f"{self.name} has the labels {listed}, which could follow {names}; "
                "name its convention (--truth-convention or --prediction-convention, in a command)."
            )
        return fitting[0]


def values_in(labels: Array) -> list[int]:
    """The non-zero values of an integer image."""
    part = labels[bounding_box(labels)]
    return np.unique(part[part != 0]).tolist()


def conventions_fitting(values: list[int]) -> tuple[Convention, ...]:
    """What the values alone allow. One value is a plain mask."""
    if len(values) < 2:
        return (CONVENTIONS["binary"],)
    fitting = [each for each in CONVENTIONS.values() if each.edema and each.allows(values)]
    # Unless 3 marks the enhancing tumour, a 4 does: a cavity needs other evidence.
    return tuple(each for each in fitting if not each.cavity or {3, 4} <= set(values))


def check_same_grid(name: str, grid: Grid, other_name: str, other: Grid) -> None:
    if reason := grid.difference(other):
        raise InputError(f"{name} and {other_name} are on different grids: {reason}.")


def conventions_for(prediction: LabelMap, truth: LabelMap) -> tuple[Convention, Convention]:
    """Checks that the two can be compared, and settles how each is read."""
    check_same_grid(prediction.name, prediction.grid, truth.name, truth.grid)
    whole_only = any(
        each.candidates and not each.candidates[0].edema for each in (prediction, truth)
    )
    regions = ("WT",) if whole_only else ("WT", "TC", "ET")
    return prediction.convention(regions), truth.convention(regions)


def dice_by_region(prediction: LabelMap, truth: LabelMap) -> dict[str, float]:
    """The quick part of `compare`."""
    predicted, true = conventions_for(prediction, truth)
    box = bounding_box((prediction.labels != 0) | (truth.labels != 0))
    return {
        region: dice(
            predicted.mask(prediction.labels[box], region), true.mask(truth.labels[box], region)
        )
        for region in predicted.regions
        if region in true.regions
    }


def compare(prediction: LabelMap, truth: LabelMap) -> Scores:
    predicted, true = conventions_for(prediction, truth)
    spacing = truth.grid.spacing or prediction.grid.spacing
    return score_labels(prediction.labels, predicted, truth.labels, true, spacing)
