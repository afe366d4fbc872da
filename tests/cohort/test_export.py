import json
import shutil

import numpy as np
import pytest
from files import tumor_slice, voxels, write_case, write_picture
from PIL import Image
from reviews import decide, edit, table, write_person

import fuzzyseg
from fuzzyseg.core.conventions import BRATS2023
from fuzzyseg.core.tissues import Tissue
from fuzzyseg.io.saving import write_labels


@pytest.fixture(scope="module")
def made(tmp_path_factory, small):
    """A case with all tissues, one with the core alone, and one with the whole tumour alone."""
    root = tmp_path_factory.mktemp("study")
    for seed, (name, lacking) in enumerate(
        {"all": (), "core": ("flair", "t2"), "whole": ("t1ce", "t1", "t2")}.items()
    ):
        write_case(root / "cohort" / name, fuzzyseg.phantom(voxel_size=3, seed=seed)[0])
        for sequence in lacking:
            (root / "cohort" / name / f"{name}_{sequence}.nii.gz").unlink()
    fuzzyseg.batch(root / "cohort", root / "results")
    return root


@pytest.fixture
def results(made, tmp_path):
    return shutil.copytree(made, tmp_path / "study") / "results"


def test_one_convention_and_no_region_that_was_not_outlined(results, tmp_path):
    rows = fuzzyseg.export(results, tmp_path / "final", convention="msd")
    assert {row["convention"] for row in rows} == {"msd"}
    assert [[name for name in row if name.endswith("_ml")] for row in rows] == [
        ["WT_ml", "TC_ml", "ET_ml"],
        ["TC_ml", "ET_ml"],
        ["WT_ml"],
    ]
    assert "does not tell WT" in rows[1]["flags"]
    msd_of = {"all": [0, 2, 1, 3], "core": [0, 2, 1, 3], "whole": [0, 1]}
    for name, values in msd_of.items():
        paths = [folder / f"{name}.nii.gz" for folder in (results / "auto", tmp_path / "final")]
        np.testing.assert_array_equal(np.take(values, voxels(paths[0])), voxels(paths[1]))
        assert len({fuzzyseg.read_labels(each).convention().regions for each in paths}) == 1


def test_masks_of_several_conventions_get_one_by_default(results, tmp_path):
    assert {row["convention"] for row in fuzzyseg.export(results, tmp_path / "a")} == {"brats2023"}
    assert np.unique(voxels(tmp_path / "a" / "whole.nii.gz")).tolist() == [0, 2]
    fuzzyseg.export(results, tmp_path / "b", convention="binary")
    for path in (results / "auto").iterdir():
        np.testing.assert_array_equal(voxels(tmp_path / "b" / path.name), voxels(path) > 0)


def test_a_cavity_beside_a_plain_outline_stays_a_cavity(results, tmp_path):
    path = results / "auto" / "whole.nii.gz"
    own = fuzzyseg.read_labels(path)
    own.labels[:10][own.labels[:10] == 0] = 4
    convention = own.convention().holding(Tissue.CAVITY, BRATS2023)
    write_labels(path, own.labels, own.grid, convention, by_hand=True)
    fuzzyseg.export(results, tmp_path / "final")
    exported = fuzzyseg.read_labels(tmp_path / "final" / "whole.nii.gz")
    masks = exported.convention().masks(exported.labels)
    assert list(masks) == ["WT"]
    np.testing.assert_array_equal(masks["WT"], own.labels == 1)


def test_each_missing_mask_has_a_cause_and_flags_are_carried(tmp_path, command):
    cohort, results = tmp_path / "cohort", tmp_path / "results"
    for seed in range(3):
        write_person(cohort / f"p{seed}", seed)
    write_case(cohort / "well", fuzzyseg.phantom("healthy", voxel_size=3)[0])
    fuzzyseg.batch(cohort, results)
    write_person(cohort / "p3", 3)
    fuzzyseg.batch(cohort, results, ["kmeans"])
    (results / "auto" / "p0.nii.gz").unlink()
    decide(results, "p1", "rejected", "=blurred")
    status, _, warnings = command("export", results, "-o", tmp_path / "final")
    rows = table(tmp_path / "final" / "volumes.csv")
    assert (status, warnings.count("has no mask")) == (0, 2)
    assert [bool(row["mask"]) != bool(row["failure"]) for row in rows] == [True] * 5
    assert ("deleted" in rows[0]["failure"], "no current" in rows[3]["failure"]) == (True, True)
    assert (rows[1]["note"], rows[4]["flags"]) == ("'=blurred", "The result is empty.")
    assert "is not empty" in command("export", results, "-o", tmp_path / "final")[2]


def test_an_unfinished_export_is_finished_but_no_ones_file_is_replaced(results, tmp_path):
    fuzzyseg.export(results, final := tmp_path / "final")
    for name in ("volumes.csv", "core.nii.gz"):
        (final / name).unlink()
    assert len(fuzzyseg.export(results, final)) + 1 == len(list(final.iterdir()))
    (final / "volumes.csv").unlink()
    edited = edit(final / "all.nii.gz")
    with pytest.raises(fuzzyseg.InputError, match="is not empty"):
        fuzzyseg.export(results, final)
    np.testing.assert_array_equal(voxels(final / "all.nii.gz"), edited)


def test_a_training_set_has_the_reviewed_cases_that_have_every_region(results, tmp_path):
    with pytest.raises(fuzzyseg.InputError, match="No case is accepted"):
        fuzzyseg.export(results, tmp_path / "set", layout="nnunet")
    edited = edit(results / "auto" / "all.nii.gz")
    decide(results, "core", "accepted", method="auto")
    with pytest.raises(fuzzyseg.InputError, match="count from 1"):
        fuzzyseg.export(results, tmp_path / "set", layout="nnunet", convention="brats2018")
    rows = fuzzyseg.export(results, tmp_path / "set", layout="nnunet")
    assert [row.get("mask") for row in rows] == ["labelsTr/all.nii.gz", None, None]
    assert json.loads((tmp_path / "set" / "dataset.json").read_text())["numTraining"] == 1
    np.testing.assert_array_equal(voxels(tmp_path / "set" / rows[0]["mask"]), edited)
    (case,) = fuzzyseg.find_cases(tmp_path / "set", check=True)
    assert case.stated_convention.name == "brats2023"
    original = fuzzyseg.load(results.parent / "cohort" / "all").sequences
    for name, image in fuzzyseg.load(case).sequences.items():
        np.testing.assert_array_equal(image, original.pop(name))
    assert not original


def test_a_training_set_of_zipped_pictures_has_labels_of_0_and_1(small, tmp_path):
    grey = tumor_slice(*small)[0]
    write_picture(tmp_path / "in" / "a.png", grey)
    archive = shutil.make_archive(tmp_path / "pictures", "zip", tmp_path / "in")
    fuzzyseg.batch(archive, tmp_path / "results", ["fcm"])
    decide(tmp_path / "results", "a", "accepted")
    fuzzyseg.export(tmp_path / "results", tmp_path / "set", layout="nnunet")
    np.testing.assert_array_equal(Image.open(tmp_path / "set/imagesTr/a_0000.png"), grey)
    assert np.unique(Image.open(tmp_path / "set/labelsTr/a.png")).tolist() == [0, 1]
