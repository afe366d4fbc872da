"""Lesions and responses, from masks of known size on one unchanging scan."""

from dataclasses import replace

import numpy as np
import pytest

import fuzzyseg
from fuzzyseg.core.conventions import BINARY, BRATS2024
from fuzzyseg.followup.course import Course
from fuzzyseg.followup.visit import Visit

A, B, BETWEEN = (70, 60, 50), (70, 60, 90), (70, 60, 70)


@pytest.fixture(scope="module")
def course():
    """From each visit's balls, as (centre, radius, label), in millimetres."""
    scan, truth = fuzzyseg.phantom(voxel_size=2)
    places = 2.0 * np.moveaxis(np.indices(scan.grid.shape), 0, -1)

    def make(*visits, days=None, convention=BRATS2024):
        made = []
        for at, balls in enumerate(visits):
            labels = np.zeros(scan.grid.shape, np.uint8)
            for center, radius, *label in balls:
                labels[np.linalg.norm(places - center, axis=-1) <= radius] = label or 3
            own = replace(truth, labels=labels).following(convention if at else BRATS2024)
            made.append(Visit(scan, own, "own mask", np.eye(4), day=days and days[at]))
        return Course("p", made)

    return make


def column(course, name):
    return [row[name] for row in course.visit_rows()]


@pytest.mark.parametrize(
    ("radii", "responses"),
    [
        ((15, 16), ["stable"]),
        ((15, 17.5), ["progression"]),
        ((15, 10), ["partial"]),
        ((15, 0), ["complete"]),
        ((15, 9, 11), ["partial", "progression"]),  # still under the baseline, but not the nadir
        ((15, 0, 7), ["complete", "progression"]),
        ((15, 3, 4.5), ["partial", "partial"]),  # thrice the nadir, by less than the least change
    ],
)
def test_the_response_is_against_baseline_and_nadir(course, radii, responses):
    made = course(*([(A, radius)] * bool(radius) for radius in radii))
    assert column(made, "response") == ["baseline", *responses]


def test_a_new_lesion_is_progression_for_as_long_as_it_lasts(course):
    made = course([(A, 15)], [(A, 9), (B, 3.5)], *[[(A, 9), (B, 6)]] * 2, [(A, 9)])
    assert column(made, "new_lesions") == [0, 1, 0, 0, 0]
    assert column(made, "response")[1:] == ["partial", "progression", "progression", "partial"]


def test_a_new_focus_in_old_oedema_is_a_new_lesion(course):
    edema = (BETWEEN, 36, 2)
    made = course([edema, (A, 14)], [edema, (A, 14), (B, 7)])
    assert (column(made, "new_lesions")[1], column(made, "response")[1]) == (1, "progression")


def test_a_focus_in_old_oedema_is_new_once_it_can_be_measured(course):
    old = [(BETWEEN, 32, 2), (A, 15)]
    made = course(old, [*old, (B, 3.5)], [*old, (B, 7)])
    assert column(made, "response") == ["baseline", "stable", "progression"]


def test_a_new_focus_means_progression_for_as_long_as_it_lasts(course):
    old = [(BETWEEN, 32, 2), (A, 15)]
    made = course(old, [*old, (B, 7)], [*old, (B, 7)], old)
    assert column(made, "response")[1:] == ["progression", "progression", "stable"]


def test_a_lesion_that_begins_to_enhance_has_grown(course):
    made = course([(A, 25, 2)], [(A, 25, 2), (A, 12)])
    assert [each.state for each in made.lesions[1]] == ["grown"]


def test_a_lesion_that_was_measurable_still_counts_when_it_is_not(course):
    made = course([(A, 6.1)], [(A, 3.9)], [(A, 6.1)])
    assert [own[0].foci[0].is_measurable for own in made.measured] == [True, False, True]
    assert column(made, "sum_of_products_mm2")[1] == made.measured[1][0].foci[0].product > 20


def test_lesions_keep_their_numbers_through_every_change(course):
    both, far = [(A, 12), (B, 10)], ((40, 130, 80), 8)
    made = course(both, [(A, 15), (B, 7), far], [(A, 15), (BETWEEN, 15), (B, 7)], both, both)
    states = [[(each.number, each.state) for each in own] for own in made.lesions[1:]]
    assert states == [
        [(1, "grown"), (3, "new"), (2, "shrunk")],
        [(1, "merged"), (3, "gone")],
        [(1, "split"), (4, "split")],
        [(1, "stable"), (4, "stable")],
    ]


def test_a_tumour_that_does_not_enhance_goes_by_its_whole_volume(course):
    made = course([(A, 15, 2)], [(A, 18, 2)], days=[0, 61])
    first, second = made.visit_rows()
    assert (second["judged_on"], second["response"]) == ("WT", "progression")
    assert second["ml_per_month"] == pytest.approx((second["WT_ml"] - first["WT_ml"]) / 2, rel=0.01)
    assert second["change_from_baseline"] == pytest.approx((18 / 15) ** 3 - 1, abs=0.04)


def test_only_the_regions_that_all_visits_have_are_compared(course):
    made = course([(A, 20, 2), (A, 10)], [(A, 20, 1)], convention=BINARY)
    second = made.visit_rows()[1]
    assert (second["response"], second["TC_ml"], "Only WT" in second["notes"]) == (
        "stable",
        None,
        True,
    )


def test_a_cavity_is_no_tumour_and_the_map_shows_what_changed(course):
    made = course([(A, 20, 2), (A, 12)], [(A, 20, 2), (A, 12, 4), (B, 6, 2)])
    assert (column(made, "response")[1], column(made, "ET_ml")[1]) == ("complete", 0)
    change = made.change_map(1)
    assert [change[35, 30, x] for x in (25, 17, 45, 38)] == [5, 1, 2, 0]


def test_enhancement_that_returns_from_a_residue_is_progression(course):
    edema = (A, 30, 2)
    made = course([edema, (A, 4)], [edema, (A, 14)])
    assert (made.judged_on, column(made, "response")[1]) == ("WT", "progression")
