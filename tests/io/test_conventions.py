"""A perfect prediction scores 1, or its meaning is asked for. It never scores something else."""

import json

import nibabel as nib
import numpy as np
import pytest
from files import nifti, save
from scipy import ndimage

import fuzzyseg
from fuzzyseg import InputError
from fuzzyseg.core.label_names import tissue_named
from fuzzyseg.core.tissues import Tissue

AS_2018, AS_MSD, AS_PED = [0, 1, 2, 4], [0, 2, 1, 3], [0, 2, 4, 1]


@pytest.fixture
def write(tmp_path, small):
    def write(name, values=(0, 1, 2, 3), second_core=None):
        labels = np.array(values, np.uint8)[small[1].labels]
        if second_core:
            labels[::2][small[1].labels[::2] == 1] = second_core
        return save(nifti(labels, small[0].grid), tmp_path / f"{name}.nii.gz")

    return write


def dices(*arguments, **options):
    return [row["dice"] for row in fuzzyseg.score(*arguments, **options).values()]


@pytest.mark.parametrize(
    ("name", "values", "second_core", "convention"),
    [
        ("truth", AS_2018, 3, "brats2015"),
        ("truth", AS_PED, 3, "ped2024"),
        ("truth", [0, 7, 5, 9], 8, "5=edema,7=necrosis,8=cyst,9=enhancing"),
        ("truth", [0, 1, 1, 2], None, "hd-glio"),
    ],
)
def test_a_truth_in_doubt_is_asked_about(write, small, name, values, second_core, convention):
    truth = write(name, values, second_core)
    with pytest.raises(InputError, match="name its convention"):
        dices(small[1], truth)
    assert set(dices(small[1], truth, truth_convention=convention)) == {1}


@pytest.mark.parametrize(
    ("name", "values", "second_core"),
    [
        ("BraTS-PED-00001-000-seg", AS_PED, 3),
        ("BraTS2023-PED/BraTS-PED-00001-000-seg", [0, 1, 2, 3], None),
        ("VSD.Brain_3more.XX.O.OT.1", AS_2018, 3),
        ("BraTS-GoAT-00001-seg", [0, 1, 2, 3], None),
    ],
)
def test_a_challenges_own_truth_needs_no_question(write, small, name, values, second_core):
    assert dices(small[1], write(name, values, second_core)) == [1, 1, 1]


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("BraTS-GLI-00001-000", AS_MSD),
        ("net/BraTS-GLI-00001-000-seg", AS_MSD),
        ("Brats18_X_1", [0, 0, 1, 2]),
    ],
)
def test_a_predictions_name_settles_nothing(write, small, name, values):
    with pytest.raises(InputError, match="could follow"):
        dices(write(name, values), small[1])


def test_a_prediction_may_follow_its_truth(write):
    truth, prediction = (write(name, [0, 4, 2, 4]) for name in ("BraTS-GLI-02001-100-seg", "pred"))
    with pytest.raises(InputError, match="brats2018 or brats2024"):
        dices(prediction, truth)


def test_dataset_json_speaks_for_its_own_files_only(write, small, tmp_path):
    labels = {"background": 0, "ET": 1, "NonEnh": 2, "Cystic": 3, "Edema": 4}
    for folder in ("raw", "results"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "dataset.json").write_text(json.dumps({"labels": labels}))
    (tmp_path / "results" / "plans.json").touch()
    for name in ("raw/labelsTr/a", "results/fold_0/validation/a"):
        assert dices(write(name, AS_PED), small[1]) == [1, 1, 1]
    with pytest.raises(InputError, match="brats2018 or ped2024"):
        dices(write("raw/prediction", AS_2018), small[1])


def test_ignored_voxels_count_for_nothing(write, small):
    prediction, truth = write("p", [0, 0, 1, 1]), write("t", [0, 2, 1, 1])
    for guess in (prediction, write("q", [0, 1, 1, 1])):
        scores = fuzzyseg.score(guess, truth, truth_convention="1=tumor,2=ignore")["WT"]
        assert (scores["dice"], scores["specificity"], scores["hd95"]) == (1, 1, 0)


def test_each_challenge_has_its_own_lesion_rule(tmp_path):
    labels = np.zeros((30, 30, 30), np.uint8)
    labels[2:8, 2:8, 2:8] = labels[2:8, 2:8, 12:18] = labels[20:22, 20:22, 20:22] = 1
    for name, lesions in {"GLI": 1, "MEN": 2, "MET": 3}.items():
        image = nib.Nifti1Image(labels, np.eye(4))
        truth = save(image, tmp_path / f"BraTS-{name}-00001-000-seg.nii")
        assert fuzzyseg.score(image, truth)["WT"]["lesions_found"] == lesions
    assert fuzzyseg.score(image, truth, challenge="glioma")["WT"]["lesions_found"] == 1


def test_cropped_three_channel_and_headerless_masks(write, tmp_path):
    truth = write("truth", AS_2018)
    image = nib.load(truth)
    labels = np.asarray(image.dataobj)
    cropped = image.slicer[ndimage.find_objects(labels.clip(0, 1))[0]]
    assert dices(cropped, truth) == dices(truth, cropped) == [1, 1, 1]
    regions = np.stack([np.isin(labels, (1, 4)), labels > 0, labels == 4], -1).astype(np.uint8)
    assert dices(nib.Nifti1Image(regions, image.affine), truth) == [1, 1, 1]
    one_hot = np.stack([labels == value for value in (1, 2, 4)], -1).astype(np.uint8)
    with pytest.raises(InputError, match="not nested"):
        dices(nib.Nifti1Image(one_hot, image.affine), truth)
    bare = nib.Nifti1Image(labels, np.eye(4))
    with pytest.raises(InputError, match="--same-voxels"):
        dices(bare, truth)
    assert dices(bare, truth, same_voxels=True) == [1, 1, 1]


def test_every_interface_names_the_truth_and_the_conventions(write, command):
    pair = write("p", AS_2018), write("BraTS-GLI-00001-000-seg")
    said = "Truth: BraTS-GLI-00001-000-seg.nii.gz, read as brats2023. Prediction read as brats2018."
    assert said in command("score", *pair)[1]
    assert said in repr(fuzzyseg.score(*pair))
    assert json.loads(command("score", *pair, "--json")[1])["ET"]["truth_convention"] == "brats2023"


@pytest.mark.parametrize("name", ["Unenhancing tumour", "No enhancement", "not enhancing"])
def test_a_name_that_denies_enhancement_is_core(name):
    assert tissue_named(name) is Tissue.CORE
