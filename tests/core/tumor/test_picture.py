import numpy as np
import pytest
from PIL import Image

import fuzzyseg
from fuzzyseg.core.clustering.classic import Fcm, KMeans
from fuzzyseg.core.tumor.picture import PictureSettings, find_mass

ROWS, COLUMNS = np.ogrid[:200, :170]
BRAIN = ((ROWS - 100) / 84) ** 2 + ((COLUMNS - 85) / 67) ** 2 < 1


def disc(row, column, radius):
    return (ROWS - row) ** 2 + (COLUMNS - column) ** 2 < radius**2


MASS = disc(70, 115, 16)


def picture(*parts, fluid=30):
    """A slice with two ventricles and a bright scalp, and (mask, intensity) parts drawn on it."""
    image = np.where(BRAIN, 100.0, 240.0)
    image[((ROWS - 110) / 24) ** 2 + ((np.abs(COLUMNS - 85) - 9) / 6) ** 2 < 1] = fluid
    for mask, value in parts:
        image[mask] = value
    return image + np.random.default_rng(0).normal(0, 6, image.shape)


def find(image, brain=BRAIN, spacing=(1.0, 1.0), cluster=None, **settings):
    image.flags.writeable = False
    cluster = cluster or Fcm().clusterer()
    return find_mass(image, brain, spacing, PictureSettings(**settings), cluster)


def dice(first, second):
    return 2 * (first & second).sum() / (first.sum() + second.sum())


@pytest.mark.parametrize("method", [Fcm, KMeans])
@pytest.mark.parametrize(
    "image",
    [
        picture((MASS, 170)),
        picture((MASS, 150), fluid=250),
        picture((MASS, 200), (disc(70, 115, 13), 60)),
        picture((MASS, 50)),
    ],
    ids=["solid", "dimmer than fluid", "ring", "cyst"],
)
def test_finds_the_mass(image, method):
    found = find(image, cluster=method().clusterer())
    assert dice(found.tumor, MASS) > 0.88
    assert list(found.regions) == ["WT"]
    assert found.membership().dtype == np.float32
    assert 0 <= found.membership().min() <= found.membership().max() <= 1
    np.testing.assert_array_equal(found.membership() > 0.5, found.tumor)


@pytest.mark.parametrize("fluid", [30, 250])
def test_says_when_nothing_stands_out(fluid):
    found = find(picture(fluid=fluid))
    assert not found.tumor.any()
    assert "Nothing stands out" in found.notes[0]


def test_only_a_doubtful_mass_is_flagged():
    assert not find(picture((MASS, 170))).flags
    assert "mostly dark" in " ".join(find(picture((MASS, 50))).flags)
    assert "barely" in " ".join(find(picture((disc(70, 115, 6), 200))).flags)


def test_keeps_two_foci_and_says_so():
    second = disc(140, 52, 15)
    found = find(picture((MASS | second, 170)))
    assert dice(found.tumor, MASS | second) > 0.88
    assert "Several" in " ".join(found.flags)


def test_the_outline_comes_from_the_given_clustering():
    def timid(values, count):
        return Fcm().clusterer()(values + np.ptp(values), count)

    image = picture((MASS, 170))
    assert find(image, cluster=timid).tumor.sum() < 0.8 * find(image).tumor.sum()


def test_scale_outliers_and_pixel_size_hardly_matter():
    image = picture((MASS, 170))
    expected = find(image).tumor
    np.testing.assert_array_equal(find(image * 1e-6).tumor, expected)
    hot = image.copy()
    hot[150, 60], hot[140, 100] = 1e12, np.nan
    assert dice(find(hot).tumor, expected) > 0.98
    tall = find(image.repeat(3, axis=0), BRAIN.repeat(3, axis=0), (1 / 3, 1.0))
    assert dice(tall.tumor[1::3], expected) > 0.97


def test_the_least_prominence_decides_what_counts():
    assert not find(picture((MASS, 170)), picture_prominence=20).tumor.any()


@pytest.mark.parametrize("shape", [(1, 1), (3, 40), (6, 6), (60, 60)])
@pytest.mark.parametrize("spacing", [0.01, 1.0, 40.0])
def test_degenerate_pictures_give_an_empty_mask(shape, spacing):
    ramp = np.arange(np.prod(shape)).reshape(shape)
    for image, brain in ((ramp, ramp < 0), (ramp * 0, ramp >= 0), (ramp, ramp == 0)):
        found = find(image, brain, (spacing, spacing))
        assert found.tumor.shape == shape
        assert not found.tumor.any()
    assert find(ramp, ramp >= 0, (spacing, spacing)).tumor.shape == shape


@pytest.mark.parametrize(("model", "floor"), [("shipped", 0.9), ("none", 0.79)])
def test_outlined_pictures(shared, model, floor):
    scores = []
    for path in sorted((shared / "data/slices_outlined/images").iterdir()):
        truth = np.asarray(Image.open(path.parents[1] / "masks" / f"{path.stem}.png").convert("L"))
        scores.append(dice(fuzzyseg.segment(path, model=model).labels > 0, truth > 0))
    assert np.mean(scores) >= floor


@pytest.mark.parametrize(("folder", "share"), [("yes", 0.92), ("no", 0.78)])
def test_pictures_with_and_without_a_tumour(shared, folder, share):
    paths = sorted((shared / "data/slices" / folder).iterdir())
    right = [fuzzyseg.segment(path).labels.any() == (folder == "yes") for path in paths]
    assert np.mean(right) >= share
