"""The imperialist competitive algorithm (ICA)."""

from collections.abc import Iterator

import numpy as np

from fuzzyseg.core.arrays import Array
from fuzzyseg.core.optimization.search import Cost, Optimizer, Step, first_population
from fuzzyseg.core.settings import setting

_REVOLUTION_DAMPING = 0.99


class Imperialist(Optimizer):
    countries: int = setting(50, "Countries", "Candidates in each round.", low=4, high=10_000)
    rounds: int = setting(
        100, "Round limit", "The search also ends when one empire is left.", low=1, high=100_000
    )
    imperialists: int = setting(
        5,
        "Empires",
        "How many of the best countries found an empire; at most half of all.",
        low=2,
        high=1000,
        advanced=True,
    )
    beta: float = setting(
        2.0,
        "Assimilation β",
        "A colony moves up to this many times the gap to its imperialist.",
        above=0,
        high=10,
        advanced=True,
    )
    zeta: float = setting(
        0.1,
        "Colony weight ζ",
        "How much the colonies' mean cost counts in an empire's.",
        low=0,
        high=1,
        advanced=True,
    )
    revolution: float = setting(
        0.3,
        "Revolution",
        "The share of colonies that jump to a random place; it falls by 1% a round.",
        low=0,
        high=1,
        advanced=True,
    )

    @property
    def step_limit(self) -> int:
        return self.rounds

    def steps(
        self, cost: Cost, rng: np.random.Generator, dimensions: int, guess: Array | None
    ) -> Iterator[Step]:
        places = first_population(self.countries, dimensions, rng, guess)
        costs, evaluations = np.array(cost(places), float), self.countries
        ruler = _found_empires(costs, min(self.imperialists, self.countries // 2), rng)
        everyone = np.arange(self.countries)
        for number in range(1, self.rounds + 1):
            colonies = np.flatnonzero(ruler != everyone)
            places[colonies] = self._move(places[colonies], places[ruler[colonies]], number, rng)
            costs[colonies] = cost(places[colonies])
            evaluations += len(colonies)
            _crown_the_best(ruler, costs)
            self._compete(ruler, costs, rng)
            best, empires = costs.argmin(), int((ruler == everyone).sum())
            mean = float(costs.mean())
            yield Step(number, places[best].copy(), float(costs[best]), mean, evaluations, empires)
            if empires == 1:
                return

    def _move(self, colonies: Array, rulers: Array, number: int, rng: np.random.Generator) -> Array:
        moved = colonies + rng.uniform(0, self.beta, colonies.shape) * (rulers - colonies)
        chance = self.revolution * _REVOLUTION_DAMPING ** (number - 1)
        revolts = rng.random((len(colonies), 1)) < chance
        return np.where(revolts, rng.random(colonies.shape), np.clip(moved, 0, 1))

    def _compete(self, ruler: Array, costs: Array, rng: np.random.Generator) -> None:
        """The weakest empire loses its weakest colony, and collapses if that was its last."""
        is_colony = ruler != np.arange(len(ruler))
        empires = np.flatnonzero(~is_colony)
        sizes = np.bincount(ruler[is_colony], minlength=len(ruler))[empires]
        sums = np.bincount(ruler[is_colony], costs[is_colony], len(ruler))[empires]
        totals = costs[empires] + self.zeta * sums / sizes
        weakest = totals.argmax()
        rivals = np.arange(len(empires)) != weakest
        odds = _power(totals[rivals], totals[weakest]).cumsum()
        winner = empires[rivals][odds.searchsorted(rng.random() * odds[-1], "right")]
        colonies = np.flatnonzero(is_colony & (ruler == empires[weakest]))
        ruler[colonies[costs[colonies].argmax()]] = winner
        if len(colonies) == 1:
            ruler[empires[weakest]] = winner
            _crown_the_best(ruler, costs)


def _found_empires(costs: Array, count: int, rng: np.random.Generator) -> Array:
    """Each country's imperialist, which for an imperialist is itself."""
    order = np.argsort(costs, kind="stable")
    founders, colonies = order[:count], rng.permutation(order[count:])
    shares = np.cumsum(_power(costs[founders], costs[order[count]]))
    sizes = 1 + np.diff(np.rint(shares * (len(colonies) - count)).astype(int), prepend=0)
    ruler = np.arange(len(costs))
    ruler[colonies] = np.repeat(founders, sizes)
    return ruler


def _crown_the_best(ruler: Array, costs: Array) -> None:
    for imperialist in set(ruler[costs < costs[ruler]].tolist()):
        members = np.flatnonzero(ruler == imperialist)
        ruler[members] = members[costs[members].argmin()]


def _power(costs: Array, worst: float) -> Array:
    """Shares that grow with each cost's lead over `worst`."""
    lead = worst - costs
    return lead / lead.sum() if lead.sum() > 0 else np.full(len(costs), 1 / len(costs))
