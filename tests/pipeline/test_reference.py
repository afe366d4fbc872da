"""Sequences on different grids: which one the labels lie on, and whose detail they keep."""

import nibabel as nib
import numpy as np
import pytest
from files import motion, nifti, save

import fuzzyseg
from fuzzyseg.core.evaluation.overlap import dice


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A FLAIR in 6 mm slices, a fine T1ce of a head that has moved since, and the truth on that."""
    folder, (scan, truth) = tmp_path_factory.mktemp("study"), fuzzyseg.phantom(voxel_size=1.5)
    fine = nifti(scan.sequences["flair"], scan.grid)
    planes = fine.get_fdata()[..., : fine.shape[2] // 4 * 4].reshape(*fine.shape[:2], -1, 4)
    thick = fine.affine @ nib.affines.from_matvec(np.diag([1, 1, 4]), [0, 0, 1.5])
    save(nib.Nifti1Image(planes.mean(axis=3), thick), folder / "flair.nii")
    moved = nifti(scan.sequences["t1ce"], scan.grid)
    moved = nib.Nifti1Image(moved.dataobj, motion((4, -3, 2), (3, 0, -4)) @ moved.affine)
    return save(moved, folder / "t1ce.nii").parent, truth.labels


def test_labels_are_written_on_the_reference(study, tmp_path, command):
    folder, truth = study
    assert command("segment", folder, "-o", tmp_path / "a.nii", "--reference", "t1ce")[0] == 0
    np.testing.assert_allclose(
        nib.load(tmp_path / "a.nii").affine, nib.load(folder / "t1ce.nii").affine
    )
    labels = fuzzyseg.read_labels(tmp_path / "a.nii").labels
    assert dice(labels > 0, truth > 0) > 0.88
    assert dice(labels == 3, truth == 3) > 0.85
    assert (
        "(flair, t1ce), not 't2'"
        in command("segment", folder, "-o", tmp_path / "b", "--reference", "t2")[2]
    )


def test_a_batch_follows_the_reference_and_is_redone_when_that_changes(study, tmp_path, command):
    for options, source in (([], "flair.nii"), (["--reference", "t1ce"], "t1ce.nii")):
        status, out, _ = command("batch", study[0], "-o", tmp_path, "--method", "fcm", *options)
        assert (status, "1 results computed" in out) == (0, True)
        (mask,) = (tmp_path / "fcm").glob("*.nii.gz")
        np.testing.assert_allclose(nib.load(mask).affine, nib.load(study[0] / source).affine)
    with pytest.raises(fuzzyseg.InputError, match="not 'T1c'"):
        fuzzyseg.batch(study[0], tmp_path, reference="T1c")


def test_the_networks_see_a_fine_sequence_on_its_own_voxels_whatever_the_reference(study):
    from fuzzyseg.core.network.brain import StandardBrain
    from fuzzyseg.core.preprocessing.layout import Layout
    from fuzzyseg.pipeline.run import Pipeline

    layout = Layout(Pipeline(fuzzyseg.load(study[0])).prepared(fuzzyseg.Recipe.of()), True)
    sharp = StandardBrain.of(layout)
    layout.sharper = {}
    own, squeezed = sharp.images["t1ce"], StandardBrain.of(layout).images["t1ce"]
    assert np.corrcoef(own[sharp.mask], squeezed[sharp.mask])[0, 1] > 0.7
    detail = [np.abs(np.diff(each, 2, axis=0))[sharp.mask[1:-1]].mean() for each in (own, squeezed)]
    assert detail[0] > 2 * detail[1]


@pytest.mark.parametrize(("name", "content"), [("t1", "t1ce"), ("t1_native", "t1")])
def test_a_t1_is_judged_by_its_voxels_unless_its_name_tells(small, tmp_path, name, content):
    path = save(nifti(small[0].sequences["t1ce"], small[0].grid), tmp_path / f"{name}.nii")
    result = fuzzyseg.segment(path)
    assert list(result.scan.sequences) == [content]
    assert any("but like T1ce" in flag for flag in result.flags) == (content == "t1")
