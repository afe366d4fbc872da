import numpy as np
import pytest
from scipy import ndimage, signal

from fuzzyseg.core.preprocessing.bias_field import correct_bias
from fuzzyseg.core.preprocessing.denoising import adaptive_filter, median_filter
from fuzzyseg.core.preprocessing.intensity import normalize
from fuzzyseg.core.preprocessing.steps import Preprocessing


@pytest.mark.parametrize("shape", [(30, 41), (9, 14, 11)])
def test_adaptive_filter_is_scipys_wiener(shape):
    image = np.random.default_rng(0).random(shape)
    found = adaptive_filter(image, np.ones(shape, bool))
    np.testing.assert_allclose(found, signal.wiener(image, 3), atol=1e-5)


def test_median_filter_has_no_seams():
    image = np.random.default_rng(0).random((900, 500), np.float32)
    np.testing.assert_array_equal(
        median_filter(image), ndimage.median_filter(image, 3, mode="nearest")
    )


def test_normalizations_use_the_mask_only():
    image = np.random.default_rng(0).normal(500, 40, (100, 100))
    mask = np.arange(10_000).reshape(100, 100) > 3000
    image[~mask] = -1e6
    z, unit = (normalize(image, mask, kind)[mask] for kind in ("z-score", "min-max"))
    assert (z.mean(), z.std(), unit.min(), unit.max()) == pytest.approx((0, 1, 0, 1), abs=1e-5)
    clean = normalize(image, mask, "percentile")
    image[image == image.max()] = 1e30
    np.testing.assert_allclose(normalize(image, mask, "percentile"), clean, atol=1e-6)


def test_noise_is_seeded_and_has_the_stated_variance():
    image, mask = np.linspace(0, 900, 40_000).reshape(200, 200), np.ones((200, 200), bool)
    quiet = Preprocessing(normalization="min-max", smoothing="none")
    plain, first, again, other = (
        quiet.replace(noise_variance=variance, noise_seed=seed).apply(image, mask, (1, 1))
        for variance, seed in ((0, 0), (0.005, 1), (0.005, 1), (0.005, 2))
    )
    assert (first - plain).var() == pytest.approx(0.005, rel=0.03)
    assert (first == again).all()
    assert (first != other).any()


def test_bias_correction_removes_shading_and_keeps_the_tumor(small):
    flair, tumor = small[0].sequences["flair"], small[1].labels > 0
    brain = flair > 0
    z, y, x = np.ix_(*(np.linspace(-1, 1, size) for size in flair.shape))
    shaded = flair * np.exp(0.2 * x - 0.15 * y * y + 0.1 * z)
    fixed = correct_bias(shaded, brain)
    assert (
        np.log(fixed[brain] / flair[brain]).std()
        < 0.25 * np.log(shaded[brain] / flair[brain]).std()
    )
    assert np.median(fixed[tumor]) > 1.5 * np.median(fixed[brain])
