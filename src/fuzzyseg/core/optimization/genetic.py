"""A real-coded genetic algorithm: tournaments, blend crossover, Gaussian mutation, elitism."""

from collections.abc import Iterator

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.optimization.search import Cost, Optimizer, Step, first_population
from fuzzyseg.core.settings import setting

_TOURNAMENT = 3
_BLEND = 0.5  # children may land this share of the parents' gap beyond either parent
_MUTATION_WIDTH = 0.1  # of each range


class Genetic(Optimizer):
    population: int = setting(30, "Individuals", "Candidates per generation.", low=2, high=10_000)
    generations: int = setting(50, "Generations", "How long the search runs.", low=1, high=100_000)
    mutation: float = setting(
        0.1, "Mutation", "The chance that a gene is disturbed.", low=0, high=1, advanced=True
    )
    crossover: float = setting(
        0.5, "Crossover", "The chance that a child mixes two parents.", low=0, high=1, advanced=True
    )
    elitism: float = setting(
        0.01,
        "Elitism",
        "The share of the best that survive unchanged; always at least one.",
        low=0,
        high=0.5,
        advanced=True,
    )

    @property
    def step_limit(self) -> int:
        return self.generations

    def steps(
        self, cost: Cost, rng: np.random.Generator, dimensions: int, guess: Array | None
    ) -> Iterator[Step]:
        genes = first_population(self.population, dimensions, rng, guess)
        costs, evaluations = cost(genes), self.population
        elite_count = max(1, int(self.elitism * self.population))
        for number in range(1, self.generations + 1):
            if number > 1:
                elite = np.argsort(costs, kind="stable")[:elite_count]
                children = self._breed(genes, costs, self.population - elite_count, rng)
                genes = np.concatenate([genes[elite], children])
                costs = np.concatenate([costs[elite], cost(children)])
                evaluations += len(children)
            best = costs.argmin()
            yield Step(number, genes[best], float(costs[best]), float(costs.mean()), evaluations)

    def _breed(self, genes: Array, costs: Array, count: int, rng: np.random.Generator) -> Array:
        entrants = rng.integers(len(genes), size=(2, count, _TOURNAMENT))
        winners = np.take_along_axis(entrants, costs[entrants].argmin(axis=2)[..., None], axis=2)
        mothers, fathers = genes[winners[..., 0]]
        crosses = rng.random((count, 1)) < self.crossover
        mix = rng.uniform(-_BLEND, 1 + _BLEND, mothers.shape)
        children = mothers + crosses * mix * (fathers - mothers)
        mutates = rng.random(children.shape) < self.mutation
        return np.clip(children + mutates * rng.normal(0, _MUTATION_WIDTH, children.shape), 0, 1)
