import numpy as np
import pytest

from fuzzyseg.core.optimization.genetic import Genetic
from fuzzyseg.core.optimization.imperialist import Imperialist

SHIFT = 1.3  # keeps the optimum away from the middle of the box


def rastrigin(x):
    x = x - SHIFT
    return (10 + x**2 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


def ackley(x):
    x = x - SHIFT
    ripple = np.exp(np.cos(2 * np.pi * x).mean(axis=1))
    return 20 + np.e - 20 * np.exp(-0.2 * np.sqrt((x**2).mean(axis=1))) - ripple


def search(optimizer, cost, dimensions, seed, guess=None):
    limit = np.full(dimensions, 5.12)
    return list(optimizer.minimize(cost, -limit, limit, np.random.default_rng(seed), guess))


pytestmark = pytest.mark.parametrize("optimizer", [Genetic(), Imperialist()], ids=["ga", "ica"])


@pytest.mark.parametrize("cost", [rastrigin, ackley])
def test_most_seeds_find_the_global_optimum(optimizer, cost):
    misses = [np.abs(search(optimizer, cost, 2, seed)[-1].best - SHIFT).max() for seed in range(15)]
    assert np.median(misses) < 0.02


@pytest.mark.parametrize("cost", [rastrigin, ackley])
def test_beats_random_search_on_the_same_budget(optimizer, cost):
    for seed in range(5):
        last = search(optimizer, cost, 6, seed)[-1]
        tries = np.random.default_rng(seed).uniform(-5.12, 5.12, (last.evaluations, 6))
        assert last.best_cost < cost(tries).min()


def test_steps_are_honest_and_repeatable(optimizer):
    seen = []
    steps = search(optimizer, lambda x: seen.append(x) or rastrigin(x), 3, 0)
    assert steps[-1].evaluations == sum(map(len, seen))
    assert np.abs(np.concatenate(seen)).max() <= 5.12
    assert (np.diff([step.best_cost for step in steps]) <= 0).all()
    assert steps[-1].best_cost == pytest.approx(rastrigin(np.concatenate(seen)).min())
    np.testing.assert_array_equal(steps[-1].best, search(optimizer, rastrigin, 3, 0)[-1].best)


def test_a_guess_is_never_lost_and_a_flat_cost_is_harmless(optimizer):
    assert search(optimizer, rastrigin, 8, 0, np.full(8, SHIFT))[-1].best_cost < 1e-9
    steps = search(optimizer, lambda x: np.zeros(len(x)), 2, 0)
    assert steps[-1].best_cost == 0
    if steps[0].empires:
        assert (np.diff([step.empires for step in steps]) <= 0).all()
