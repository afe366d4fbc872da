"""Scoring one label image against another."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from fuzzyseg.core.arrays import Mask
from fuzzyseg.core.conventions import BINARY, Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.lesions import CHALLENGES
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.evaluation.scores import SCORE_TITLES, format_score, score_labels
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.core.tissues import REGIONS, Tissue
from fuzzyseg.core.words import html_table
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.source import are_different_patients


class Basis(NamedTuple):
    """What a score rests on. These are also its columns in a table."""

    truth: str
    truth_convention: str
    prediction_convention: str
    lesion_rule: str

    def __str__(self) -> str:
        return (
            f"Truth: {self.truth}, read as {self.truth_convention}. "
            f"Prediction read as {self.prediction_convention}."
        )


class Scores(dict[str, dict[str, float | None]]):
    """By region and then by score, as in ``scores["WT"]["dice"]``. An undefined ratio is None.

    `basis` names the truth and the conventions that were used.
    """

    basis: Basis

    @property
    def first(self) -> dict[str, float | None]:
        """The scores of the widest region."""
        return next(iter(self.values()))

    def rows(self) -> list[dict[str, Any]]:
        """One row a region, as ``pandas.DataFrame`` takes them."""
        return [{"region": name, **row, **self.basis._asdict()} for name, row in self.items()]

    def __repr__(self) -> str:
        regions = ", ".join(f"{name} {row['dice']:.3f}" for name, row in self.items())
        return f"<Scores: Dice {regions}. {self.basis}>"

    def _repr_html_(self) -> str:
        rows = [
            {"": SCORE_TITLES[name]} | {r: format_score(name, row[name]) for r, row in self.items()}
            for name in self.first
        ]
        return html_table(rows, str(self.basis))


class Pair:
    """A prediction and its truth on one grid, each with the convention that it is read in."""

    def __init__(self, prediction: LabelMap, truth: LabelMap) -> None:
        if are_different_patients([prediction.grid.source, truth.grid.source]):
            raise InputError(
                f"By their headers, {prediction.name} and {truth.name} are of different patients."
            )
        if math.prod(truth.grid.shape) < math.prod(prediction.grid.shape):
            truth = truth.placed_on(prediction.grid, prediction.name)
        else:
            prediction = prediction.placed_on(truth.grid, truth.name)
        shared = _possible_regions(prediction) & _possible_regions(truth)
        wanted = tuple(region for region in REGIONS if region in shared) or ("WT",)
        self.true = truth.convention(wanted)
        self.predicted = _also_like(prediction, self.true).convention(wanted)
        self.prediction, self.truth = prediction, truth
        self.regions = self.predicted.regions_scored_by(self.true)
        if not self.regions:
            raise InputError(
                f"{prediction.name} has {' and '.join(self.predicted.regions)}, and {truth.name} "
                f"has {' and '.join(self.true.regions)}, so no region can be scored."
            )
        self.basis = Basis(truth.name, self.true.name, self.predicted.name, truth.challenge)

    def masks(self, region: str, cropped: bool = False) -> tuple[Mask, Mask]:
        guess, own = self.prediction.labels, self.truth.labels
        if cropped:
            box = bounding_box((guess != 0) | (own != 0))
            guess, own = guess[box], own[box]
        counted = ~self.true.where(own, Tissue.IGNORE)
        return self.predicted.mask(guess, region) & counted, self.true.mask(own, region)

    def dice(self) -> dict[str, float]:
        """The quick part of `scores`."""
        return {region: dice(*self.masks(region, cropped=True)) for region in self.regions}

    def scores(self) -> Scores:
        prediction, truth = self.prediction, self.truth
        if truth.challenge not in CHALLENGES:
            raise InputError(f"A challenge is {' or '.join(CHALLENGES)}, not '{truth.challenge}'.")
        spacing = truth.grid.spacing or prediction.grid.spacing
        scores = Scores(
            score_labels(
                prediction.labels, self.predicted, truth.labels, self.true, spacing, truth.challenge
            )
        )
        scores.basis = self.basis
        return scores


def compare(prediction: LabelMap, truth: LabelMap) -> Scores:
    return Pair(prediction, truth).scores()


def dice_by_region(prediction: LabelMap, truth: LabelMap) -> dict[str, float]:
    return Pair(prediction, truth).dice()


def _possible_regions(labels: LabelMap) -> set[str]:
    regions = {region for each in labels.candidates for region in each.regions}
    return regions or set(REGIONS)


def _also_like(prediction: LabelMap, true: Convention) -> LabelMap:
    """Predictions often follow their truth's convention, so the values alone cannot rule it out."""
    if not prediction.guessed or BINARY in (true, *prediction.candidates):
        return prediction
    candidates = prediction.candidates and tuple(dict.fromkeys([*prediction.candidates, true]))
    return replace(prediction, candidates=candidates)
