"""Registration, from files and from arrays."""

import itertools

import nibabel as nib
import numpy as np
import pytest
from files import motion, nifti, save, with_skull, write_case
from scipy import ndimage

import fuzzyseg
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.io.cases import read_truth

MOTION = motion((6, -5, 4), (8, -6, 9))


def moved(array, grid, matrix=MOTION):
    image = nifti(array, grid)
    return nib.Nifti1Image(image.dataobj, matrix @ image.affine)


def error(move, scan, matrix=MOTION):
    voxels = np.argwhere(scan.sequences["flair"] > 0)[::50]
    points = np.c_[voxels, np.ones(len(voxels))] @ scan.grid.affine.T
    return np.linalg.norm(points @ (move.motion - matrix).T, axis=1).mean()


def test_aligned_sequences_are_left_alone(case_folder, small):
    scan = fuzzyseg.load(case_folder)
    assert (scan.moves, scan.flags) == ({}, ())
    np.testing.assert_array_equal(scan.sequences["t1ce"], small[0].sequences["t1ce"])


@pytest.mark.parametrize("has_skull", [False, True])
@pytest.mark.parametrize("thickness", [1, 2])
def test_a_moved_sequence_is_found_again(small, has_skull, thickness):
    scan = small[0]
    arrays = with_skull(*small)[0] if has_skull else scan.sequences
    flair = nifti(arrays["flair"], scan.grid)
    loaded = fuzzyseg.load(
        flair=flair, t1ce=moved(arrays["t1ce"], scan.grid).slicer[:, :, ::thickness]
    )
    assert error(loaded.moves["t1ce"], scan) < 0.7
    assert "T1ce was registered to FLAIR: it moved" in fuzzyseg.segment(loaded).notes[0]


def test_an_array_that_will_not_align_is_left_out(small):
    scan, truth = small
    flair = scan.sequences["flair"]
    noise = np.random.default_rng(0).normal(100, 30, flair.shape)
    result = fuzzyseg.auto(flair=flair, t2=noise, spacing=scan.grid.spacing)
    assert "T2 would not align with FLAIR" in " ".join(result.flags)
    assert dice(result.labels > 0, truth.labels > 0) > 0.88


def test_a_shift_on_a_shared_grid_is_mended_unless_turned_off(small, tmp_path, command):
    scan, truth = small
    arrays = dict(scan.sequences, t1ce=np.roll(scan.sequences["t1ce"], 2, 1))
    results = [
        fuzzyseg.auto(**arrays, spacing=scan.grid.spacing, register=on) for on in (True, False)
    ]
    on, off = (dice(each.labels == 3, truth.labels == 3) for each in results)
    assert on > 0.85 > off + 0.1
    assert "lies about 5 mm off" in " ".join(results[1].flags)
    folder = write_case(tmp_path / "p", scan)
    save(nifti(arrays["t1ce"], scan.grid), folder / "p_t1ce.nii.gz")
    arguments = ["segment", folder, "-o", tmp_path / "o.nii"]
    assert "registered to" not in command(*arguments, "--no-register")[1]
    assert "it moved 5." in command(*arguments, "--save-aligned", tmp_path / "aligned")[1]
    assert fuzzyseg.load(tmp_path / "aligned").moves == {}


def test_the_thread_count_changes_nothing(small):
    images = {name: moved(each, small[0].grid) for name, each in small[0].sequences.items()}
    images["flair"] = nifti(small[0].sequences["flair"], small[0].grid)
    with fuzzyseg.threads(1):
        alone = fuzzyseg.load(**images)
    with fuzzyseg.threads(3):
        np.testing.assert_array_equal(
            fuzzyseg.load(**images).sequences["t1"], alone.sequences["t1"]
        )


@pytest.mark.parametrize("shares_grid", [True, False])
def test_a_sequence_that_will_not_align_is_left_out_with_a_flag(small, shares_grid):
    scan = small[0]
    noise = ndimage.gaussian_filter(np.random.default_rng(0).random(scan.grid.shape), 2)
    other = moved(noise, scan.grid, np.eye(4) if shares_grid else MOTION)
    loaded = fuzzyseg.load(flair=nifti(scan.sequences["flair"], scan.grid), t2=other)
    assert "t2" not in loaded.sequences
    assert "T2 would not align with FLAIR" in fuzzyseg.segment(loaded).flags[0]


@pytest.mark.parametrize("shares_grid", [True, False])
def test_truth_moves_with_the_sequence_that_it_was_drawn_on(small, tmp_path, shares_grid):
    scan, truth = small
    folder = write_case(tmp_path / "p", scan)
    for name, array in (
        ("t1ce", scan.sequences["t1ce"]),
        ("t1ce_seg" if shares_grid else "seg", truth.labels),
    ):
        image = nifti(np.roll(array, 3, 2), scan.grid) if shares_grid else moved(array, scan.grid)
        save(image, folder / f"p_{name}.nii.gz")
    (case,) = fuzzyseg.find_cases(folder)
    assert dice(read_truth(case, fuzzyseg.load(case)).labels == 3, truth.labels == 3) > 0.97


def test_a_real_study_is_aligned_with_no_options(shared):
    scan = fuzzyseg.load(shared / "data/study")
    assert (len(scan.sequences), scan.flags) == (4, ())
    assert 12 < scan.moves["t1ce"].distance < 25
    assert 8 < scan.moves["t1ce"].degrees < 16


def test_the_order_of_a_bare_arrays_axes_hardly_matters(shared):
    scan = fuzzyseg.load(shared / "data/study/FLAIR_AX_5.nii.gz")
    masks = []
    for order in itertools.permutations(range(3)):
        spacing = [scan.grid.spacing[axis] for axis in order]
        result = fuzzyseg.auto(flair=scan.sequences["flair"].transpose(order), spacing=spacing)
        masks.append(result.labels.transpose(np.argsort(order)) > 0)
    assert masks[0].any()
    assert min(dice(*pair) for pair in itertools.combinations(masks, 2)) >= 0.9
