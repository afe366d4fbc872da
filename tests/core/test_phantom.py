import numpy as np
import pytest

import fuzzyseg


@pytest.mark.parametrize(
    ("variant", "values"),
    [("glioma", [0, 1, 2, 3]), ("non-enhancing", [0, 1, 2]), ("healthy", [0])],
)
def test_variants_have_their_tissues(variant, values):
    assert np.unique(fuzzyseg.phantom(variant, voxel_size=3)[1].labels).tolist() == values


def test_contrast_is_that_of_a_glioma(small):
    scan, truth = small
    brain = scan.sequences["flair"] > 0

    def level(sequence, label):
        return np.median(scan.sequences[sequence][brain & (truth.labels == label)])

    assert level("flair", 2) > 1.5 * level("flair", 0)
    assert level("t1ce", 3) > level("t1ce", 0) > level("t1ce", 1)
    assert level("t1", 3) < level("t1", 0)
