import numpy as np
import pytest
from files import tumor_slice

import fuzzyseg
from fuzzyseg import Hint, Recipe, Scan
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.methods import METHODS
from fuzzyseg.pipeline.preview import preview_slice
from fuzzyseg.pipeline.run import Pipeline

CLUSTERING = [name for name in METHODS if METHODS[name].has_clusters]


@pytest.mark.parametrize("method", METHODS)
def test_every_method_finds_the_phantoms_tumor_in_3d_and_2d(small, method):
    scan, truth = small
    result = fuzzyseg.segment(scan, method)
    assert dice(result.labels > 0, truth.labels > 0) > 0.8
    assert result.convention.name == ("brats2023" if method in ("auto", "cascade") else "binary")
    assert np.median(result.membership()[truth.labels == 2]) > 0.5
    picture, mask = tumor_slice(*small)
    assert dice(fuzzyseg.segment(Scan.from_arrays(image=picture), method).labels > 0, mask) > 0.75


@pytest.mark.parametrize("method", CLUSTERING)
def test_published_presets_cluster_the_background_too(small, method):
    result = fuzzyseg.segment(small[0], Recipe.published(method))
    assert result.cluster_map().min() == 1
    assert len(result.centers) == {"kmfcm": 5}.get(method, 6 if "-m" in method else 3)


@pytest.mark.parametrize("method", CLUSTERING)
def test_any_method_can_be_autos_clustering_step(small, method):
    result = fuzzyseg.segment(small[0], clustering=method)
    assert fuzzyseg.score(result, small[1])["WT"]["dice"] > 0.85


def test_several_sequences_and_position_are_features(small):
    recipe = Recipe.of("fcm").replace(sequences=("flair", "t2"), position_weight=0.1)
    result = fuzzyseg.segment(small[0], recipe)
    assert result.centers.shape == (5, 5)
    assert dice(result.labels > 0, small[1].labels > 0) > 0.7


def test_flair_alone_gives_the_whole_tumor_and_says_so(small):
    result = fuzzyseg.auto(flair=small[0].sequences["flair"], spacing=small[0].grid.spacing)
    assert result.convention.name == "binary"
    assert any("T1ce" in note for note in result.notes)
    assert dice(result.labels > 0, small[1].labels > 0) > 0.85


def test_bare_arrays_may_have_any_axis_order_and_no_spacing(small):
    result = fuzzyseg.auto(**{name: image.T for name, image in small[0].sequences.items()})
    assert dice(result.labels.T > 0, small[1].labels > 0) > 0.85
    assert "voxels" in result.summary()


def test_chosen_clusters_apply_to_their_own_case_only(small):
    scan, other = small[0], fuzzyseg.phantom(voxel_size=2.5, seed=1)[0]
    plain = Recipe.published("fcm")
    picked = plain.with_choices(scan, clusters=(1, 2))
    result = fuzzyseg.segment(scan, picked)
    np.testing.assert_array_equal(result.labels, result.cluster_map() < 3)
    elsewhere = fuzzyseg.segment(other, picked)
    np.testing.assert_array_equal(elsewhere.labels, fuzzyseg.segment(other, plain).labels)
    assert "another scan" in elsewhere.notes[-1]
    with pytest.raises(fuzzyseg.InputError, match="run from 1 to 3"):
        fuzzyseg.segment(scan, plain.with_choices(scan, clusters=(4,)))


@pytest.mark.parametrize("method", ["auto", "fcm"])
def test_hints_are_obeyed_and_kept_in_the_recipe(small, method):
    scan, truth = small
    inside = tuple(np.argwhere(truth.labels == 1)[0])
    result = fuzzyseg.segment(scan, method, hints=[Hint(False, (inside,)), Hint(True, [[0, 0, 0]])])
    assert (result.labels[inside], bool(result.labels[0, 0, 0])) == (0, True)
    np.testing.assert_array_equal(fuzzyseg.segment(scan, result.recipe).labels, result.labels)
    with pytest.raises(fuzzyseg.InputError, match="outside the image"):
        fuzzyseg.segment(scan, method, hints=[Hint(True, ((-1, 0, 0),))])


def test_hints_work_from_nothing(small):
    scan, truth = small
    edema = np.argwhere(truth.labels == 2)
    hints = [Hint(True, edema[:: len(edema) // 4])]
    assert not fuzzyseg.segment(scan, from_nothing=True).labels.any()
    result = fuzzyseg.segment(scan, hints=hints, from_nothing=True)
    assert dice(result.labels > 0, truth.labels > 0) > 0.8


def test_reused_stages_give_the_same_voxels_as_a_fresh_run(small):
    pipeline, recipe = Pipeline(small[0]), Recipe.of("fcm", start="random")
    for change in (
        {},
        {"cleanup": {"dilation": 6}},
        {"settings": {"n_clusters": 3}},
        {"seed": 4},
        {"preprocessing": {"noise_variance": 0.01}},
        {"position_weight": 1},
        {"sequences": ("t2",)},
    ):
        recipe = recipe.replace(**change)
        assert (pipeline.run(recipe).labels == fuzzyseg.segment(small[0], recipe).labels).all()


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_preview_shows_the_threshold_that_run_will_use(small, axis):
    pipeline, recipe = Pipeline(small[0]), Recipe.published("fcm-m2")
    index = int(np.argwhere(small[1].labels == 1)[0][axis])
    expected = pipeline.run(recipe).labels.take(index, axis)
    assert expected.any()
    np.testing.assert_array_equal(preview_slice(pipeline, recipe, axis, index), expected)
    assert not preview_slice(pipeline, Recipe.of("fcm"), axis, 0).any()


def test_a_missing_sequence_is_named(small):
    scan = Scan.from_arrays(flair=small[0].sequences["flair"])
    with pytest.raises(fuzzyseg.InputError, match="needs T2"):
        fuzzyseg.segment(scan, Recipe.of("fcm").replace(sequences=("t2",)))
