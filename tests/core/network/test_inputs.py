import numpy as np
import pytest

from fuzzyseg.core.network.inputs import standardized
from fuzzyseg.core.network.prompts import Mark, prompt_maps


@pytest.fixture
def flair(small):
    image = small[0].sequences["flair"].astype(np.float32)
    return image, image > 0


@pytest.mark.parametrize(("gain", "offset"), [(1e-6, 0), (3, -1e4), (1e9, 1e9)])
def test_neither_gain_nor_offset_changes_a_standardised_brain(flair, gain, offset):
    image, brain = flair
    changed = standardized(image.astype(float) * gain + offset, brain)
    np.testing.assert_allclose(changed[brain], standardized(image, brain)[brain], atol=1e-3)


def test_shading_is_removed_and_the_tumour_is_not(flair, small):
    image, brain = flair
    shaded = standardized(image + np.linspace(-80, 80, image.shape[1])[:, None], brain)
    assert np.abs(shaded - standardized(image, brain))[brain].mean() < 0.1
    assert np.median(shaded[small[1].labels == 2]) > 1.5


def test_only_a_voxel_with_no_data_may_be_zero(flair):
    image, brain = flair
    assert standardized(np.round(image, -2), brain)[brain].all()
    assert standardized(brain * np.float32(7), brain) is None


def test_a_mark_peaks_where_it_was_made_and_says_only_what_the_user_did():
    where = np.zeros((9, 40, 9), bool)
    where[4, 4, 4] = True
    labels, marks = prompt_maps(
        -np.ones((3, *where.shape)), [Mark(where, np.array([1, -1, 0]))]
    ).reshape(2, 3, 9, 40, 9)
    assert (labels == -1).all()
    assert marks[:, 4, 4, 4].tolist() == [2, -2, 0]
    assert (np.diff(marks[0, 4, 4:17, 4]) < 0).all()
    assert np.abs(marks[:, :, 17:]).max() < 1e-4
