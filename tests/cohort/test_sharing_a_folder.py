"""Several cohorts, runs and people in one output folder. Nothing is lost, and nothing mixed up."""

import subprocess
import sys

import numpy as np
import pytest
from files import voxels, write_case
from reviews import columns, edit

import fuzzyseg
from fuzzyseg.cohort.labeled import with_corrections


@pytest.fixture
def sites(tmp_path):
    for seed, site in enumerate("ab"):
        write_case(tmp_path / site / "Brats18_X_1_1", *fuzzyseg.phantom(voxel_size=4, seed=seed))
    return tmp_path / "a", tmp_path / "b", tmp_path / "out"


def rows(out, *names):
    return columns(out / "scores.csv", *names)


def test_a_namesake_gets_neither_the_rows_nor_the_correction(sites):
    first, second, out = sites
    fuzzyseg.batch(first, out, ["fcm"])
    edited = edit(out / "fcm" / "Brats18_X_1_1.nii.gz")
    assert fuzzyseg.batch(second, out, ["fcm"]).renamed == {"Brats18_X_1_1": "Brats18_X_1_1_2"}
    assert fuzzyseg.batch(first, out, ["fcm"]).renamed == {}
    assert rows(out, "case", "method") == [
        ("Brats18_X_1_1", "fcm"),
        ("Brats18_X_1_1", "corrected"),
        ("Brats18_X_1_1_2", "fcm"),
    ]
    (case,) = with_corrections(fuzzyseg.find_cases(first), out)
    np.testing.assert_array_equal(voxels(case.truth.path), edited)
    with pytest.raises(fuzzyseg.InputError, match="no saved correction"):
        with_corrections(fuzzyseg.find_cases(second), out)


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


def test_folds_keep_one_patients_visits_together(tmp_path):
    for seed in range(2):
        scan, truth = fuzzyseg.phantom(voxel_size=4, seed=seed)
        write_case(tmp_path / "p1" / f"visit{seed}", scan, truth, "{name}.nii")
    with pytest.raises(fuzzyseg.InputError, match="two different patients"):
        fuzzyseg.tune(tmp_path, "fcm", generations=1)
