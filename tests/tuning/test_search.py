import pytest

import fuzzyseg
from fuzzyseg import InputError, Recipe
from fuzzyseg.core.optimization.genetic import Genetic
from fuzzyseg.tuning import search, space
from fuzzyseg.tuning.fitness import Fitness, mean_dice
from fuzzyseg.tuning.space import Range
from fuzzyseg.tuning.sweep import sensitivity_sweep


@pytest.fixture(scope="module")
def cases():
    made = [fuzzyseg.phantom(voxel_size=3, seed=seed) for seed in range(4)]
    return [lambda case=case: case for case in made]


@pytest.mark.parametrize("recipe", [Recipe.published("fcm-m2"), Recipe.of("fcm-m3")])
def test_the_histogram_estimate_is_close_to_the_exact_score(small, recipe):
    fitness = Fitness(lambda: small, recipe.with_settings(start="spread"))
    candidates = [recipe.settings.replace(start="spread", n_clusters=n) for n in (3, 5, 7)]
    assert fitness.estimate(candidates) == pytest.approx(fitness.exact(candidates), abs=0.02)


@pytest.mark.parametrize("optimizer", ["ga", "ica"])
def test_tuning_mends_bad_settings_on_held_out_cases(cases, optimizer):
    start = Recipe.of("fcm", n_clusters=2).replace(preprocessing={"brain_mask": False})
    ranges = {"n_clusters": Range(2, 7), "m": Range(1.2, 3)}
    tuned = search.tune(cases, start, search.optimizer_named(optimizer, 8, 3), ranges, folds=2)
    assert tuned.default < 0.3
    assert tuned.held_out > 0.8
    scores = [mean_dice(fuzzyseg.segment(load()[0], tuned.recipe), load()[1]) for load in cases]
    assert tuned.fitted == pytest.approx(sum(scores) / 4)
    assert "fitted to these 4 cases" in tuned.summary()
    assert len(tuned.recipe.fitted_to) == 4


def test_held_out_cases_and_their_copies_never_reach_the_search(cases, monkeypatch):
    searched, best_for = [], search._Search.best_for

    def spy(self, scorers, *arguments, **options):
        searched.append([each.identity for each in scorers])
        return best_for(self, scorers, *arguments, **options)

    monkeypatch.setattr(search._Search, "best_for", spy)
    search.tune([*cases, cases[0]], Recipe.of("fcm"), Genetic(population=2, generations=1), folds=4)
    everything, *trainings = searched
    left_out = [set(everything) - set(training) for training in trainings]
    assert sorted(each for fold in left_out for each in fold) == sorted(set(everything))


def test_tuning_mends_a_bad_setting_of_auto(cases):
    start, ranges = Recipe.of(certainty=0.95), {"certainty": Range(0.3, 0.95)}
    tuned = search.tune(cases[:1], start, Genetic(population=3, generations=2), ranges)
    assert tuned.fitted > tuned.default + 0.01
    assert tuned.recipe.settings.certainty < 0.95
    assert tuned.held_out is None
    assert "fitted to this scan" in tuned.summary()


def test_ranges():
    m2 = Recipe.of("fcm-m2")
    assert list(space.default_ranges(m2, 3)) == ["m", "t"]
    assert set(space.published_ranges(m2, 3)) == {"m", "lam", "t", "a1", "a2", "a3"}
    assert set(space.default_ranges(Recipe.of("fcm-m1", negation="yager"), 3)) == {
        "m",
        "t",
        "w",
    }
    assert list(space.default_ranges(Recipe.of("kmeans"), 3)) == ["n_clusters"]
    for ranges in ({}, {"m": Range(0.5, 2)}, {"m": Range(3, 2)}, {"nothing": Range(0, 1)}):
        with pytest.raises(InputError):
            space.Space(m2, ranges)


def test_sweep_has_a_row_for_each_pair(small):
    rows = sensitivity_sweep(*small, Recipe.published("fcm-ica"), [2, 4], [10, 20], repeats=2)
    assert [(row["clusters"], row["countries"]) for row in rows] == [
        (2, 10),
        (2, 20),
        (4, 10),
        (4, 20),
    ]
    assert rows[0]["dice"] < 0.3 < rows[2]["dice"]
    assert rows[0]["cost"] > rows[2]["cost"]
