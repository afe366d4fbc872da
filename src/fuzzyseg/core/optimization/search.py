"""What the optimisers have in common."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.settings import Settings

Cost = Callable[[Array], Array]
"""Takes positions, (population, dimensions), and gives one cost for each."""


class Step(NamedTuple):
    """The state after one generation or round."""

    number: int
    best: Array
    best_cost: float
    mean_cost: float
    evaluations: int
    empires: int | None = None


class Optimizer(Settings):
    @property
    def step_limit(self) -> int:
        raise NotImplementedError

    def steps(
        self, cost: Cost, rng: np.random.Generator, dimensions: int, guess: Array | None
    ) -> Iterator[Step]:
        """Search the unit cube."""
        raise NotImplementedError

    def minimize(
        self,
        cost: Cost,
        low: Array,
        high: Array,
        rng: np.random.Generator,
        guess: Array | None = None,
    ) -> Iterator[Step]:
        """Search the box from `low` to `high`, yielding after each step.

        A `guess` joins the first population, so the result is never worse than it.
        """
        width = high - low
        if guess is not None:
            guess = np.clip((guess - low) / np.where(width > 0, width, 1), 0, 1)
        for step in self.steps(lambda unit: cost(low + unit * width), rng, len(low), guess):
            yield step._replace(best=low + step.best * width)


def first_population(
    size: int, dimensions: int, rng: np.random.Generator, guess: Array | None
) -> Array:
    population = rng.random((size, dimensions))
    if guess is not None:
        population[0] = guess
    return population
