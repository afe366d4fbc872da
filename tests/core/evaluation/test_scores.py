import csv

import naive
import numpy as np
import pytest
import surface_distance
from scipy import ndimage, stats

import fuzzyseg
from fuzzyseg.core.conventions import BINARY, BRATS2018, BRATS2023, BRATS2024, MSD
from fuzzyseg.core.evaluation import lesions
from fuzzyseg.core.evaluation.scores import score_labels
from fuzzyseg.core.evaluation.statistics import STATISTICS, statistics
from fuzzyseg.core.evaluation.surface import hd95

MM = (1.0, 1.0, 1.0)


def test_every_column_matches_the_official_scorer(shared):
    with (shared / "scoring" / "expected.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 18
    scores = {
        case: fuzzyseg.score(
            shared / "scoring" / f"{case}.nii.gz",
            next((shared / "data/brats" / case).glob("*seg*")),
            prediction_convention="brats2023" if "GLI" in case else None,
        )
        for case in {row["case"] for row in rows}
    }
    for row in rows:
        found = scores[row.pop("case")][row.pop("region")]
        assert {name: found[name] for name in row} == pytest.approx(
            {name: float(value) for name, value in row.items()}, rel=1e-6
        )


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("spacing", [MM, (5.5, 0.9, 1.2), (1.0, 1.0), (0.5, 2.0)])
@pytest.mark.parametrize("seed", range(4))
def test_hd95_matches_surface_distance(spacing, seed):
    rng, shape = np.random.default_rng(seed), (14, 30, 26)[-len(spacing) :]
    a, b = (ndimage.gaussian_filter(rng.normal(size=shape), 2) > 0.06 for _ in range(2))
    stored = [(mask[::-1] if mask.ndim == 3 else mask).T for mask in (a, b)]
    found = surface_distance.compute_surface_distances(*stored, spacing[::-1])
    expected = surface_distance.compute_robust_hausdorff(found, 95)
    assert hd95(a, b, spacing, 374) == pytest.approx(expected, rel=1e-6)


def test_lesion_zones_match_repeated_dilation():
    truth = np.random.default_rng(0).random((20, 22, 24)) > 0.998
    np.testing.assert_array_equal(lesions._dilated(truth, 3), naive.lesion_zones(truth))


def test_lesions_found_missed_false_and_too_small():
    truth, prediction = np.zeros((2, 20, 20, 70), bool)
    truth[2:8, 2:8, 2:8] = prediction[2:8, 2:8, 2:8] = True
    truth[2:8, 2:8, 22:28] = True
    truth[2:4, 2:7, 40:45] = prediction[2, 2, 40] = True  # exactly 50 mm³
    prediction[15, 15, 65] = True
    assert lesions.lesion_scores(prediction, truth, MM, lesions.CHALLENGES["glioma"]) == {
        "lesion_dice": pytest.approx(1 / 3),
        "lesion_hd95": pytest.approx(2 * 374 / 3),
        "lesions_found": 1,
        "lesions_missed": 1,
        "false_lesions": 1,
    }


def test_counts_give_the_usual_ratios():
    truth, prediction = np.zeros((2, 10, 10), np.uint8)
    truth[:2], prediction[1:5] = 1, 1  # 10 hit, 30 false, 10 missed
    row = score_labels(prediction, BINARY, truth, BINARY, None)["WT"]
    expected = {"dice": 1 / 3, "iou": 0.2, "sensitivity": 0.5, "specificity": 50 / 80}
    expected |= {"precision": 0.25, "accuracy": 0.6, "prediction_px": 40, "truth_px": 20}
    assert {name: row[name] for name in expected} == pytest.approx(expected)
    assert not any("mm" in name or "lesion" in name for name in row)


def test_empty_masks():
    empty, full = np.zeros((6, 8, 9), np.uint8), np.ones((6, 8, 9), np.uint8)
    both = score_labels(empty, BINARY, empty, BINARY, MM)["WT"]
    assert [both[k] for k in ("dice", "hd95", "lesion_dice", "sensitivity")] == [1, 0, 1, None]
    one = score_labels(empty, BINARY, full, BINARY, MM)["WT"]
    assert [one[k] for k in ("dice", "hd95", "precision")] == [0, 374, None]
    assert score_labels(empty[..., 0], BINARY, full[..., 0], BINARY, None)["WT"]["hd95"] == 10


def test_conventions_are_read_each_in_its_own_way(small):
    labels = small[1].labels
    masks = BRATS2023.masks(labels)
    with_cavity = labels.copy()
    with_cavity[:3] = 4
    for other, convention in (
        (MSD.encode(masks), MSD),
        (BRATS2018.encode(masks), BRATS2018),
        (with_cavity, BRATS2024),
    ):
        scores = score_labels(labels, BRATS2023, other, convention, MM)
        assert [row["dice"] for row in scores.values()] == [1, 1, 1]
    assert list(score_labels(masks["WT"].view(np.uint8), BINARY, labels, BRATS2023, MM)) == ["WT"]
    assert score_labels(labels % 3, BRATS2023, labels, BRATS2023, MM)["ET"]["dice"] == 0


def test_statistics_match_their_definitions():
    image = ndimage.gaussian_filter(np.random.default_rng(0).random((40, 40)), 1) * 1.5 - 0.25
    mask = np.zeros(image.shape, bool)
    mask[5:30, 8:25] = True
    values, found = image[mask], statistics(image, mask)
    grey = np.where(mask, (image * 32).astype(int), np.nan)
    pairs = np.hstack(
        [
            [grey.ravel(), np.roll(grey, step, (0, 1)).ravel()]
            for step in ((0, 1), (1, 0), (1, 1), (1, -1))
        ]
    )
    pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
    assert tuple(found) == STATISTICS
    assert list(found.values()) == pytest.approx(
        [
            values.mean(),
            values.std(),
            stats.entropy(np.histogram(values, 256, (0, 1))[0], base=2),
            np.sqrt((values**2).mean()),
            np.corrcoef(np.hstack([pairs, pairs[::-1]]))[0, 1],
            values.var(),
            1 - 1 / (1 + values.var()),
            stats.kurtosis(values, fisher=False),
            stats.skew(values),
        ]
    )
    assert set(statistics(image, ~np.ones_like(mask)).values()) == {None}
    assert statistics(image * 0, mask)["skewness"] is None
