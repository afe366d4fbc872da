"""The accuracy that the manual states must not be lost. Truth is read only to score."""

import runpy
import subprocess
import sys

import numpy as np
import pytest
from scipy import ndimage

import fuzzyseg
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.io.cases import read_scan, read_truth
from fuzzyseg.io.discovery import find_cases
from fuzzyseg.methods import METHODS
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.pipeline.scoring import compare, dice_by_region


def test_mean_dice_on_brats(shared):
    cases = find_cases(shared / "data/brats")
    assert [(len(case.images), len(case.best("truth"))) for case in cases] == [(4, 1)] * 10
    whole, auto, flair_only = {name: [] for name in METHODS}, [], []
    for case in cases:
        scan = read_scan(case)
        pipeline, truth = Pipeline(scan), read_truth(case, scan)
        for name in METHODS:
            result = LabelMap.of(pipeline.run(fuzzyseg.Recipe.of(name)))
            whole[name].append(dice_by_region(result, truth)["WT"])
            if name == "auto":
                assert result.convention() == truth.convention()
                scores = compare(result, truth)
                auto.append(
                    [*(row["dice"] for row in scores.values()), scores["WT"]["lesion_dice"]]
                )
        alone = pipeline.run(fuzzyseg.Recipe.of().replace(sequences=("flair",)))
        flair_only.append(dice_by_region(LabelMap.of(alone), truth)["WT"])
    means = {name: np.mean(values) for name, values in whole.items()}
    assert means["fcm"] >= 0.73
    assert min(means.values()) >= 0.67, means  # k-means scores 0.676 on these ten
    assert (np.mean(auto, axis=0) >= [0.90, 0.86, 0.79, 0.86]).all(), np.mean(auto, axis=0)
    assert np.mean(flair_only) >= 0.888


def test_the_decathlon_copy_of_a_case_gives_nearly_the_same_result(shared):
    stacked = fuzzyseg.segment(shared / "data/msd")
    assert stacked.convention.name == "msd"
    plain = fuzzyseg.segment(shared / "data/brats/BraTS19_2013_10_1")
    ours = fuzzyseg.score(stacked, shared / "data/msd/labelsTr/BRATS_001.nii.gz")
    theirs = fuzzyseg.score(plain, next((shared / "data/brats/BraTS19_2013_10_1").glob("*seg*")))
    for region, row in ours.items():
        assert row["dice"] == pytest.approx(theirs[region]["dice"], abs=0.03)


@pytest.mark.parametrize("method", METHODS)
def test_no_method_calls_the_scalp_a_tumor(shared, method):
    for path in (shared / "data/clinical").iterdir():
        scan = fuzzyseg.load(path)
        image, labels = scan.sequences[scan.primary], fuzzyseg.segment(scan, method).labels
        assert labels.any() or scan.primary != "flair"
        for plane, found in zip(image, labels, strict=True):
            head = ndimage.binary_fill_holes(
                ndimage.gaussian_filter(plane * 1.0, 2) > 0.5 * image.mean()
            )
            scalp = head & (ndimage.distance_transform_edt(head) * scan.grid.spacing[1] < 5)
            assert np.count_nonzero(found[scalp]) <= 0.002 * np.count_nonzero(labels)


def test_clinical_sequences_overlap_better_once_registered(shared):
    def overlap(**options):
        scan = fuzzyseg.load(shared / "data/clinical", **options)
        return dice(*(image > image.mean() for image in scan.sequences.values()))

    assert overlap() > overlap(resample=True) > 0.75


def test_nibabels_own_files(shared):
    for path in (shared / "data/nibabel").iterdir():
        if path.name.startswith(("example", "functional")):
            with pytest.raises(fuzzyseg.InputError, match=f"{path.name} is a time series"):
                fuzzyseg.load(path)
        elif path.name.startswith("standard"):  # it has two values
            with pytest.raises(fuzzyseg.InputError, match="a mask and not a scan"):
                fuzzyseg.load(path)
        else:
            scan = fuzzyseg.load(path)
            assert fuzzyseg.segment(scan).labels.shape == scan.grid.shape


def z_scored(image):
    brain = image > 0
    return np.where(brain, (image - image[brain].mean()) / image[brain].std(), 0)


AFTER_STRIPPING = {
    "smoothed": lambda image: ndimage.gaussian_filter(image, 0.5),
    "resampled with a spline": lambda image: ndimage.shift(image, (0.001, 0, 0)),
    "z-scored, then resampled": lambda image: ndimage.shift(z_scored(image), (0.001, 0, 0)),
    "on a bright background": lambda image: np.where(image > 0, image, 5000),
}


@pytest.mark.parametrize("change", AFTER_STRIPPING)
def test_what_is_done_after_stripping_hardly_matters(shared, change):
    scan = fuzzyseg.load(shared / "data/brats/Brats18_2013_2_1")
    images = {name: scan.sequences[name].astype(np.float32) for name in ("flair", "t1ce")}
    changed = {name: AFTER_STRIPPING[change](image) for name, image in images.items()}
    before, after = (fuzzyseg.auto(**each, spacing=(1, 1, 1)).labels for each in (images, changed))
    assert dice(before > 0, after > 0) > (0.999 if "background" in change else 0.9)


@pytest.mark.parametrize("slab", [np.s_[52:55], np.s_[52:56], np.s_[:, :, 106:109]])
def test_a_few_thin_slices_are_enough(shared, slab):
    case = find_cases(shared / "data/brats/Brats18_2013_2_1")[0]
    scan = read_scan(case)
    result = fuzzyseg.auto(flair=scan.sequences["flair"][slab], spacing=(1, 1, 1))
    assert dice(result.labels > 0, read_truth(case, scan).labels[slab] > 0) > 0.75


def test_a_head_that_moved_and_is_not_registered_is_flagged(shared):
    flags = fuzzyseg.segment(fuzzyseg.load(shared / "data/clinical", resample=True)).flags
    assert "is not aligned" in " ".join(flags)


@pytest.mark.xfail(strict=True, reason="the networks have not learned to doubt a misplaced T1ce")
def test_a_head_that_moved_brings_no_scalp_into_the_tumor(shared):
    """By its header, this T1ce has its orbits where the FLAIR has frontal lobe."""
    scan = fuzzyseg.load(shared / "data/clinical", resample=True)
    alone = fuzzyseg.segment(scan, fuzzyseg.Recipe.of().replace(sequences=("flair",)))
    assert dice(fuzzyseg.segment(scan).labels > 0, alone.labels > 0) > 0.8


def test_a_sequence_that_lies_off_the_others_is_flagged(shared):
    scan = fuzzyseg.load(shared / "data/brats/Brats18_2013_2_1")
    shifted = scan.sequences | {"t1ce": np.roll(scan.sequences["t1ce"], 6, axis=1)}
    flags = fuzzyseg.auto(**shifted, spacing=(1, 1, 1), register=False).flags
    assert "T1ce lies about 6 mm off" in " ".join(flags)
    assert not fuzzyseg.segment(scan).flags


def test_thick_sliced_sequences_that_are_aligned_are_all_kept(shared, tmp_path):
    name = "BraTS-SSA-00074-000"
    runpy.run_path(shared / "unpack.py")["unpack"](
        shared / "data/packed/gliomas" / name, tmp_path / name
    )
    scan = fuzzyseg.load(tmp_path / name)
    assert (len(scan.sequences), scan.moves, scan.flags) == (4, {}, ())


def test_real_heads_keep_their_tumours(shared, tmp_path):
    """The shipped model has learned from most of these, so this only guards the code."""
    subprocess.run([sys.executable, shared / "unpack.py", tmp_path, "heads"], check=True)
    scores = []
    for case in find_cases(tmp_path)[::5]:
        scan = read_scan(case)
        tumor = read_truth(case, scan).labels > 0
        assert fuzzyseg.brain_mask(scan)[tumor].mean() > 0.9
        result = fuzzyseg.segment(scan)
        scores.append(dice(result.labels > 0, tumor))
        assert scores[-1] > 0.5 or result.flags
    assert np.mean(scores) > 0.77
