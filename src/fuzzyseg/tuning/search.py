"""Tuning a method's settings with the GA or ICA."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.kernels import in_parallel
from fuzzyseg.core.optimization.genetic import Genetic
from fuzzyseg.core.optimization.imperialist import Imperialist
from fuzzyseg.core.optimization.search import Optimizer, Step
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.settings import Settings
from fuzzyseg.pipeline.patients import people
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.tuning.fitness import Fitness, Loader
from fuzzyseg.tuning.space import Range, Space, default_ranges

COHORT_BUDGET = (12, 8)  # population and generations; each candidate is a run on every case
COHORT_FOLDS = 3


class Generation(NamedTuple):
    """The detail of a progress report from the search on all cases. Costs are 1 − Dice."""

    step: Step
    best: Recipe


@dataclass(frozen=True)
class Tuned:
    """Mean Dice over the cases. Only `held_out` says how the tuning does on new ones."""

    recipe: Recipe
    cases: int
    default: float  # of the recipe that the search started from
    fitted: float
    held_out: float | None = None
    folds: int = 0

    def summary(self) -> str:
        where = "this scan" if self.cases == 1 else f"these {self.cases} cases"
        text = f"Dice {self.default:.3f} before tuning, {self.fitted:.3f} fitted to {where}"
        if self.held_out is None:
            return f"{text}. Expect less on other scans."
        text += f", {self.held_out:.3f} held out ({self.folds} folds)."
        if self.held_out <= self.default:
            text += " Tuning did not help on held-out cases."
        return text


def optimizer_named(name: str, population: int, generations: int) -> Optimizer:
    """The "ga" or the "ica", with its other settings at their defaults."""
    if name == "ica":
        return Imperialist(countries=population, rounds=generations)
    return Genetic(population=population, generations=generations)


def tune(
    cases: Sequence[Loader],
    recipe: Recipe,
    optimizer: Optimizer,
    ranges: Mapping[str, Range] | None = None,
    folds: int = 0,
    seed: int = 0,
) -> Tuned:
    """Fit to all `cases`. With `folds`, also fit to each training part and score the rest."""
    recipe = recipe.replace(this_case_only=None)
    report("Scoring the starting recipe", 0.0)
    with quietly():
        scorers = in_parallel(lambda load: Fitness(load, recipe), cases)
    recipe = recipe.with_fitted(each.checksum for each in scorers)
    if ranges is None:
        ranges = default_ranges(recipe, max(each.ndim for each in scorers))
    search = _Search(recipe, Space(recipe.settings, ranges), optimizer, seed)
    tests = _test_folds(scorers, folds, seed) if folds else []

    best = search.best_for(scorers, "Tuning", announce=True)
    held_out = []
    for number, test in enumerate(tests, 1):
        training = [each for each in scorers if each not in test]
        winner = search.best_for(training, f"Cross-validating, fold {number} of {len(tests)}")
        held_out += _exact(test, winner)
    return Tuned(
        recipe.replace(settings=best),
        len(scorers),
        fmean(each.at_start for each in scorers),
        fmean(_exact(scorers, best)),
        fmean(held_out) if held_out else None,
        len(tests),
    )


@dataclass(frozen=True)
class _Search:
    recipe: Recipe
    space: Space
    optimizer: Optimizer
    seed: int

    def best_for(self, scorers: list[Fitness], stage: str, announce: bool = False) -> Settings:
        space = self.space

        def cost(population: Array) -> Array:
            candidates = [space.settings(vector) for vector in population]
            with quietly():
                return 1 - np.mean(in_parallel(lambda s: s.estimate(candidates), scorers), axis=0)

        rng = np.random.default_rng(self.seed)
        for step in self.optimizer.minimize(cost, space.low, space.high, rng, space.guess):
            best = space.settings(step.best)
            detail = Generation(step, self.recipe.replace(settings=best)) if announce else None
            report(stage, step.number / self.optimizer.step_limit, detail)
        # The search saw estimates, and may not have been allowed the starting values.
        start = self.recipe.settings
        return max((start, best), key=lambda settings: fmean(_exact(scorers, settings)))


def _exact(scorers: list[Fitness], settings: Settings) -> list[float]:
    with quietly():
        return in_parallel(lambda scorer: scorer.exact([settings])[0], scorers)


def _test_folds(scorers: list[Fitness], folds: int, seed: int) -> list[list[Fitness]]:
    """One patient's visits, and copies of one scan, stay in one fold."""
    persons = people([each.identity for each in scorers])
    distinct = sorted(set(persons))
    if min(folds, len(distinct)) < 2:
        raise InputError("Cross-validation needs at least two folds and two different patients.")
    order = np.random.default_rng(seed).permutation(len(distinct)) % folds
    fold_of = dict(zip(distinct, order, strict=True))
    return [
        [each for each, person in zip(scorers, persons, strict=True) if fold_of[person] == fold]
        for fold in range(min(folds, len(distinct)))
    ]
