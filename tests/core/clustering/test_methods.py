import naive
import numpy as np
import pytest
import skfuzzy

import fuzzyseg
from fuzzyseg.core.clustering import Samples, distances, elementary
from fuzzyseg.core.clustering.loop import objectives
from fuzzyseg.core.clustering.starts import starting_centers
from fuzzyseg.methods import METHODS

NAMES = [name for name in METHODS if METHODS[name].has_clusters]
METRICS = ["fcm-m1", "fcm-m2", "fcm-m3"]
VARIANTS = [
    *((name, {}) for name in NAMES),
    ("fcm", {"m": 1.3}),
    ("fcm", {"m": 3.5}),
    *((name, {"negation": "yager", "w": 2.5}) for name in METRICS),
    ("fcm-m1", {"t": 20, "lam": -0.5}),
]


def function(name):
    return getattr(fuzzyseg, name.replace("-", "_"))


def blobs(channels, count=700, seed=0):
    """Whole numbers that span exactly 0–255, the scale of the fuzzy metrics."""
    rng = np.random.default_rng(seed)
    means = rng.choice([40, 120, 210], (count, 1)) + rng.integers(-20, 20, channels)
    x = rng.normal(means, 14).clip(0, 255).round()
    x[0], x[1] = 0, 255
    return x


def start_for(channels):
    return np.array([[30.5], [100.25], [190.75]]) + np.arange(channels)


@pytest.mark.parametrize("channels", [1, 2, 3, 5])
@pytest.mark.parametrize(("name", "changes"), VARIANTS)
def test_agrees_with_the_naive_reference(name, changes, channels):
    x, start, settings = blobs(channels), start_for(channels), METHODS[name].settings(**changes)
    result = function(name)(x, init=start, channel_axis=1, max_iter=4, tol=0, **changes)
    expected = naive.cluster(x, start, name, settings, steps=4)
    np.testing.assert_allclose(result.centers, expected, atol=1e-7 if channels == 1 else 1e-3)
    shares = naive.memberships(x, expected, name, settings)
    np.testing.assert_allclose(result.memberships().T, shares, atol=2e-4)
    # Far from every centre, distances round to 1 and memberships tie, but nearness does not.
    nearness = naive.fuzzy_metric(x, expected, name, settings) if name in METRICS else shares
    np.testing.assert_array_equal(result.labels, nearness.argmax(axis=1) + 1)


@pytest.mark.parametrize("m", [2.0, 1.4])
@pytest.mark.parametrize(
    ("channels", "dtype", "tolerance"),
    [
        (1, np.int16, 1e-6),
        (1, np.int64, 1e-6),
        (4, np.uint16, 1e-6),
        (1, float, 1e-3),
        (4, np.float32, 1e-3),
    ],
)
def test_centers_agree_with_scikit_fuzzy(m, channels, dtype, tolerance):
    x = (
        blobs(channels, 3000) * 37 + np.random.default_rng(1).uniform(0, 37, (3000, channels))
    ).astype(dtype)
    start = start_for(channels) * 37
    first = naive.memberships(x.astype(float), start, "fcm", METHODS["fcm"].settings(m=m))
    expected = skfuzzy.cmeans(x.T.astype(float), 3, m, 0, 25, init=first.T)[0]
    result = fuzzyseg.fcm(x, init=start, channel_axis=-1, m=m, max_iter=25, tol=0)
    assert np.abs(result.centers - expected).max() <= tolerance * np.ptp(x)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("channels", [1, 2])
def test_memberships_sum_to_one_and_inputs_are_untouched(name, channels):
    x = blobs(channels, seed=3) / 7
    x.flags.writeable = False
    result = function(name)(x, 4, channel_axis=1, seed=2)
    np.testing.assert_allclose(result.memberships().sum(axis=0), 1, atol=1e-5)
    assert (np.diff(result.centers[:, 0]) > 0).all()
    assert result.labels.dtype == np.uint8


@pytest.mark.parametrize("name", [name for name in NAMES if name != "kmeans"])
@pytest.mark.parametrize("channels", [1, 2])
def test_m_near_one_stays_finite_and_is_hard(name, channels):
    x = blobs(channels)
    result = function(name)(x, 3, channel_axis=1, m=1.0001)
    assert np.isfinite(result.centers).all()
    assert np.isfinite(result.memberships()).all()
    # Only a sample with one clearly nearest centre can be hard.
    d = np.sort(naive.distances(x, result.centers, name, METHODS[name].settings()), axis=1)
    clear = d[:, 1] > 1.001 * d[:, 0]
    assert clear.mean() > 0.9
    assert (result.memberships().max(axis=0)[clear] > 0.999).all()


@pytest.mark.parametrize("name", ["fcm", "kmfcm", "fcm-ica", "fcm-m3"])
def test_thread_count_changes_nothing(name):
    x, results = blobs(2, 300_000) + 0.5, []
    for count in (1, 3):
        with fuzzyseg.threads(count):
            results.append(function(name)(x, 3, channel_axis=1, max_iter=3, seed=5))
    np.testing.assert_array_equal(results[0].centers, results[1].centers)
    np.testing.assert_array_equal(results[0].labels, results[1].labels)


def our_distances(name, settings, x, v):
    model = settings.model(Samples.of(np.array([0, 255])))
    out = np.empty((len(v), len(x)))
    distances.gaps(np.ascontiguousarray(x.T), len(x), v, model, out)
    distances.gaps_to_squared_distances(out, len(x), model)
    return np.sqrt(out.T)


@pytest.mark.parametrize("name", METRICS)
def test_fuzzy_metric_axioms(name):
    """With λ = 0 the distance is 1 − M, which lets us read M from the kernel."""
    x = np.random.default_rng(0).uniform(0, 255, (25, 2))

    def nearness(t):
        # M2 is a metric in t^a3. M3's default power gives an M too small to read from 1 − M.
        changes = {"fcm-m2": {"a3": 1}, "fcm-m3": {"a2": 1.5}}.get(name, {})
        return 1 - our_distances(name, METHODS[name].settings(t=t, lam=0, **changes), x, x)

    m = nearness(3000)
    assert (m > 0).all()
    np.testing.assert_array_equal(m == 1, np.eye(len(x), dtype=bool))
    np.testing.assert_allclose(m, m.T)
    assert (m[:, :, None] * nearness(800)[None] <= nearness(3800)[:, None] + 1e-12).all()


@pytest.mark.parametrize("changes", [{"lam": 3.0}, {"lam": -0.6}, {"negation": "yager", "w": 2.2}])
def test_negations_are_involutions(changes):
    settings = METHODS["fcm-m1"].settings(t=1, **changes)

    def negate(nearness):  # M1 with t = 1 has M = exp(−δ)
        return our_distances("fcm-m1", settings, -np.log(nearness)[:, None], np.zeros((1, 1)))[:, 0]

    nearness = np.random.default_rng(0).uniform(0.01, 0.99, 50)
    np.testing.assert_allclose(negate(negate(nearness)), nearness, rtol=1e-9)


def test_tiny_distances_keep_their_precision():
    settings = METHODS["fcm-m2"].settings(t=5000, a3=10, lam=0)
    scale = settings.a1 * 5000.0**10 / settings.a2
    found = our_distances("fcm-m2", settings, np.array([[7.0]]), np.zeros((1, 1)))
    assert found[0, 0] == pytest.approx(7 / scale, rel=1e-9, abs=0)


def test_elementary_functions_match_numpy():
    for x in np.geomspace(1e-200, 600, 300):
        for ours, theirs, at in (
            (elementary.exp, np.exp, -x),
            (elementary.expm1, np.expm1, -x),
            (elementary.log, np.log, x),
            (elementary.log1p, np.log1p, x),
        ):
            assert ours(at) == pytest.approx(theirs(at), rel=1e-12, abs=0)
    assert elementary.power(0.0, 0.01) == 0


def test_kifcm_without_hesitation_and_with_a_wide_kernel_is_fcm():
    x = blobs(1)[:, 0]
    wide = fuzzyseg.kifcm(x, 3, alpha=1, sigma=1e4)
    np.testing.assert_allclose(wide.centers, fuzzyseg.fcm(x, 3).centers, atol=1e-4)


def test_kmfcm_is_farthest_first_then_kmeans_then_fcm():
    x, settings = blobs(1), METHODS["kmfcm"].settings(n_clusters=3)
    seeds = starting_centers(Samples.of(x.T), 3, "farthest", np.random.default_rng(4))
    for count in (1, 2):
        gaps = np.abs(x - seeds[:count, 0]).min(axis=1)
        assert np.abs(seeds[count] - seeds[:count]).min() == gaps.max()
    centers = naive.cluster(x, seeds, "kmeans", settings, 100)
    result = fuzzyseg.kmfcm(x, 3, channel_axis=1, seed=4)
    steps = [naive.cluster(x, centers, "fcm", settings, result.n_iter - back) for back in (2, 1, 0)]
    np.testing.assert_allclose(result.centers, steps[2], atol=1e-6)
    changes = np.abs(np.diff([naive.memberships(x, v, "fcm", settings) for v in steps], axis=0))
    assert changes[1].max() <= settings.tol < changes[0].max()


def test_ica_cost_is_the_fcm_objective_and_it_starts_near_the_optimum():
    x, settings = blobs(1), METHODS["fcm"].settings()
    samples = Samples.of(x.T)
    cost = objectives(samples, settings.model(samples), start_for(1)[None])[0]
    assert cost == pytest.approx(naive.objective(x, start_for(1), settings))
    start = fuzzyseg.fcm_ica(x[:, 0], 3, max_iter=0).centers
    np.testing.assert_allclose(start, fuzzyseg.fcm(x[:, 0], 3).centers, atol=0.5)


@pytest.mark.parametrize("start", ["spread", "random", "farthest", "k-means++"])
def test_starts_are_distinct_even_when_one_value_dominates(start):
    image = np.array([0] * 5000 + [1, 2, 900])
    assert fuzzyseg.fcm(image, 4, start=start).centers.tolist() == pytest.approx([0, 1, 2, 900])


def test_an_outlier_does_not_starve_float_bins():
    x = np.append(blobs(1)[:, 0].repeat(20) + np.random.default_rng(0).random(14_000), 1e12)
    result = fuzzyseg.fcm(x, init=[30, 100, 190, 1e12], max_iter=10, tol=0)
    expected = fuzzyseg.fcm(x[:-1], init=[30, 100, 190], max_iter=10, tol=0)
    np.testing.assert_allclose(result.centers[:3], expected.centers, atol=0.01)


def test_mask_nan_and_memory_order(small):
    flair = small[0].sequences["flair"]
    masked = fuzzyseg.fcm(flair, mask=flair > 0)
    assert masked.centers.shape == (5,)
    np.testing.assert_array_equal(masked.labels > 0, flair > 0)
    for same in (
        fuzzyseg.fcm(np.where(flair > 0, flair, np.nan)),
        fuzzyseg.fcm(np.asfortranarray(flair.astype(">i2")), mask=flair > 0),
    ):
        np.testing.assert_array_equal(same.labels, masked.labels)
        np.testing.assert_allclose(same.memberships(), masked.memberships(), atol=1e-6)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"image": np.ones((4, 4))}, "constant"),
        ({"mask": np.zeros((4, 4))}, "mask is empty"),
        ({"mask": np.ones(3)}, "mask has shape"),
        ({"n_clusters": 17}, "only 16 distinct values"),
        ({"m": 1}, "'m' should be greater than 1"),
        ({"m": float("nan")}, "'m'"),
        ({"init": [1, 2], "n_clusters": 3}, "init"),
        ({"colour": 1}, "no setting 'colour'"),
        ({"channel_axis": 5}, "no axis 5"),
        ({"image": np.ones((2, 2), complex)}, "real numbers"),
    ],
)
def test_bad_input_gets_one_sentence(arguments, cause):
    with pytest.raises(fuzzyseg.InputError, match=cause) as error:
        fuzzyseg.fcm(**{"image": np.arange(16).reshape(4, 4), **arguments})
    assert "\n" not in str(error.value)
