"""Several cohorts, runs and people in one output folder. Nothing is lost, and nothing mixed up."""

import csv
import shutil
import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest
from files import save, voxels, write_case

import fuzzyseg
from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.cohort.labeled import with_corrections
from fuzzyseg.cohort.review import Review, write_review


@pytest.fixture
def sites(tmp_path):
    for seed, site in enumerate("ab"):
        write_case(tmp_path / site / "Brats18_X_1_1", *fuzzyseg.phantom(voxel_size=4, seed=seed))
    return tmp_path / "a", tmp_path / "b", tmp_path / "out"


def rows(out, *columns):
    with (out / "scores.csv").open(encoding="utf-8") as file:
        return [tuple(map(row.get, columns)) for row in csv.DictReader(file)]


def edit(path):
    labels = voxels(path).copy()
    labels[::2] = 0
    return save(nib.Nifti1Image(labels, None, nib.load(path).header), path).read_bytes()


@pytest.mark.parametrize("in_place", [False, True])
def test_a_namesake_gets_neither_the_rows_nor_the_correction(sites, in_place):
    first, second, out = sites
    fuzzyseg.batch(first, out, ["fcm"])
    edited = edit(out / "fcm" / "Brats18_X_1_1.nii.gz")
    if in_place:
        shutil.copytree(first, kept := first.with_name("kept"))
        first, second = kept, shutil.copytree(second, first, dirs_exist_ok=True)
    assert fuzzyseg.batch(second, out, ["fcm"]).renamed == {"Brats18_X_1_1": "Brats18_X_1_1_2"}
    assert fuzzyseg.batch(first, out, ["fcm"]).renamed == {}
    assert rows(out, "case", "method") == [
        ("Brats18_X_1_1", "fcm"),
        ("Brats18_X_1_1", "corrected"),
        ("Brats18_X_1_1_2", "fcm"),
    ]
    assert with_corrections(fuzzyseg.find_cases(first), out)[0].truth.path.read_bytes() == edited
    with pytest.raises(fuzzyseg.InputError, match="no saved correction"):
        with_corrections(fuzzyseg.find_cases(second), out)


def test_a_moved_cohort_is_still_the_same(sites):
    first, _, out = sites
    fuzzyseg.batch(first, out, ["fcm"])
    assert fuzzyseg.batch(first.rename(first.with_name("moved")), out, ["fcm"]).reused == 1


def test_simultaneous_runs_keep_each_others_rows(sites):
    first, _, out = sites
    script = "import fuzzyseg, sys; fuzzyseg.batch(*sys.argv[1:3], sys.argv[3:])"  # and no guard
    runs = [
        subprocess.Popen([sys.executable, "-c", script, first, out, m]) for m in ("fcm", "kmeans")
    ]
    assert [each.wait() for each in runs] == [0, 0]
    assert sorted(rows(out, "method")) == [("fcm",), ("kmeans",)]


def test_notes_an_empty_result_and_a_report_without_patients(tmp_path, command):
    write_case(tmp_path / "in" / "p", fuzzyseg.phantom("healthy", voxel_size=3)[0])
    out = tmp_path / "out"
    assert "1 case flagged" in command("batch", tmp_path / "in", "-o", out)[1]
    flags, notes = rows(out, "flags", "notes")[0]
    assert ("is empty" in flags, "see no tumour" in notes) == (True, True)
    assert "image/jpeg" in (out / "report.html").read_text()
    assert command("batch", tmp_path / "in", "-o", out, "--no-pictures")[0] == 0
    assert "image/jpeg" not in (out / "report.html").read_text()


def test_published_runs_beside_the_default(sites, command):
    first, _, out = sites
    for more in ([], ["--published"]):
        assert command("batch", first, "-o", out, "--method", "kmfcm", *more)[0] == 0
    expected = fuzzyseg.segment(first, fuzzyseg.Recipe.published("kmfcm"))
    written = fuzzyseg.read_labels(out / "kmfcm-published" / "Brats18_X_1_1.nii.gz")
    np.testing.assert_array_equal(written.labels, expected.labels)
    assert rows(out, "method") == [("kmfcm",), ("kmfcm-published",)]


def test_export_gives_each_case_its_final_mask(tmp_path, command):
    for seed in range(3):
        write_case(tmp_path / "in" / f"p{seed}", fuzzyseg.phantom(voxel_size=4, seed=seed)[0])
    out = fuzzyseg.batch(tmp_path / "in", tmp_path / "out", ["fcm"]).folder.root
    edited = edit(out / "fcm" / "p0.nii.gz")
    fuzzyseg.batch(tmp_path / "in", out, ["fcm"])
    write_review(BatchFolder(out), "p1", Review("rejected", "=blurred"))
    assert command("export", out, "-o", tmp_path / "final")[0] == 0
    with (tmp_path / "final" / "volumes.csv").open() as file:
        table = [(row["status"], row["note"], row["mask"]) for row in csv.DictReader(file)]
    assert table == [
        ("corrected", "", "p0.nii.gz"),
        ("rejected", "'=blurred", ""),
        ("to do", "", "p2.nii.gz"),
    ]
    assert (tmp_path / "final" / "p0.nii.gz").read_bytes() == edited
    assert "is not empty" in command("export", out, "-o", tmp_path / "final")[2]


def test_folds_keep_one_patients_visits_together(tmp_path):
    for seed in range(2):
        scan, truth = fuzzyseg.phantom(voxel_size=4, seed=seed)
        write_case(tmp_path / "p1" / f"visit{seed}", scan, truth, "{name}.nii")
    with pytest.raises(fuzzyseg.InputError, match="two different patients"):
        fuzzyseg.tune(tmp_path, "fcm", generations=1)
