"""Files that a release wrote, from phantoms, still open whole."""

import csv
import gzip
import json
import shutil
import zlib
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
from files import nifti, save, voxels
from reviews import columns, stored, write_person

import fuzzyseg
from fuzzyseg.cohort.classifier import load_classifier
from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.cohort.review import last_visited
from fuzzyseg.cohort.stored_case import Record
from fuzzyseg.editing.recovery import RecoveryCopy
from fuzzyseg.followup.folder import FollowUpFolder
from fuzzyseg.io.images import mark_of
from fuzzyseg.io.label_files import read_labels
from fuzzyseg.io.marks import Mark
from fuzzyseg.plugin.opening.remembered import as_remembered, file_of

STORED, SECOND, THIRD, FOURTH, FIFTH, SIXTH, SEVENTH, EIGHTH = sorted(
    Path(__file__).with_name("stored").iterdir()
)


def holds(loaded, stored):
    if isinstance(stored, dict):
        return all(name in loaded and holds(loaded[name], part) for name, part in stored.items())
    if isinstance(stored, list):
        return len(loaded) == len(stored) and all(map(holds, loaded, stored))
    return loaded == stored


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("auto", fuzzyseg.load_recipe),
        ("clicked", fuzzyseg.load_recipe),
        ("classifier", load_classifier),
    ],
)
def test_every_stored_value_is_loaded(name, load):
    path = STORED / f"{name}.json"
    document = json.loads(path.read_bytes())
    del document["format"], document["version"]
    if (recipe := document.get("recipe", document))["method"] == "auto":
        recipe["method"] = "cascade"  # its name today
    assert holds(load(path).model_dump(mode="json"), document)


def test_a_first_version_recipe_of_auto_stays_training_free(small, tmp_path):
    recipe = fuzzyseg.load_recipe(STORED / "auto.json")
    assert recipe == fuzzyseg.Recipe.of(model="none") == fuzzyseg.Recipe.of("cascade")
    # The checksum of the labels that the first release gave.
    assert zlib.crc32(fuzzyseg.segment(small[0], recipe).labels.tobytes()) == 1529626588
    (tmp_path / "bare.json").write_text('{"format": "fuzzyseg-recipe", "version": 1}')
    assert fuzzyseg.load_recipe(tmp_path / "bare.json") == recipe


def test_first_version_classifiers_and_records_of_auto_stay_training_free(tmp_path):
    recipe = json.loads((STORED / "auto.json").read_bytes())
    del recipe["format"], recipe["version"]
    document = json.loads((STORED / "classifier.json").read_bytes()) | {"recipe": recipe}
    (tmp_path / "classifier.json").write_text(json.dumps(document))
    assert load_classifier(tmp_path / "classifier.json").recipe.method == "cascade"
    assert Record("auto", {"recipe": recipe}).recipe(BatchFolder(tmp_path)).method == "cascade"


@pytest.mark.parametrize("folder", [SECOND, FOURTH], ids=["version 1 model", "version 2 model"])
def test_files_find_their_model_and_run_it(small, folder):
    recipe = fuzzyseg.load_recipe(folder / "auto.json")
    assert load_classifier(folder / "classifier.json").recipe == recipe
    assert recipe.settings.certainty == 0.4
    assert (
        recipe.settings.load_model().digest
        == sha256((folder / "tiny.onnx").read_bytes()).hexdigest()
    )
    assert fuzzyseg.segment(small[0], recipe).convention.name == "brats2023"
    picture = STORED / "pictures" / "slice.png"
    assert fuzzyseg.segment(picture, recipe).convention.name == "binary"


def test_a_recipe_of_an_earlier_shipped_model_runs_with_this_one_and_says_so(small, tmp_path):
    result = fuzzyseg.segment(small[0], THIRD / "shipped.json")
    expected = fuzzyseg.segment(small[0], certainty=0.45, least_certainty=0.7)
    np.testing.assert_array_equal(result.labels, expected.labels)
    assert "another release's shipped model" in result.notes[0]
    assert "ignored them: clustering_weight, cascade_weight, bias_degree" in result.notes[1]
    fuzzyseg.save_recipe(result.recipe, tmp_path / "again.json")
    assert fuzzyseg.load_recipe(tmp_path / "again.json") == expected.recipe


def test_a_hint_keeps_its_cavity(small):
    result = fuzzyseg.segment(small[0], FOURTH / "cavity.json")
    assert (result.convention.name, result.labels[18, 44, 42]) == ("brats2024", 4)


def test_a_tuned_recipe_knows_the_scan_that_it_was_fitted_to(small):
    def titles(scan):
        figure = fuzzyseg.figure(scan, [EIGHTH / "tuned.json"])
        return [axes.get_title() for axes in figure.matplotlib.axes]

    picture = STORED / "pictures" / "slice.png"
    assert "fitted to this scan" in fuzzyseg.segment(picture, EIGHTH / "tuned.json").notes[-1]
    assert titles(picture)[-1].startswith("tuned (fitted)")
    assert "fitted" not in str([titles(small[0]), fuzzyseg.segment(small[0], "fcm").notes])


def test_clicks_still_find_their_scan():
    recipe = fuzzyseg.load_recipe(STORED / "clicked.json")
    assert fuzzyseg.segment(STORED / "pictures" / "slice.png", recipe).chosen_clusters == (4, 5)


def test_a_batch_folder_keeps_its_masks_and_rows(tmp_path, command):
    def rows(folder):
        with folder.scores.open(encoding="utf-8") as file:
            return [row for row in csv.DictReader(file) if row["method"] == "fcm"]

    old, new = BatchFolder(STORED / "batch"), BatchFolder(tmp_path / "batch")
    shutil.copytree(old.root, new.root)
    assert command("batch", STORED / "pictures", "-o", new.root, "--method", "kmeans")[0] == 0
    assert holds(rows(new)[0], rows(old)[0])
    scores = fuzzyseg.score(new.root / "fcm" / "slice.png", STORED / "pictures" / "slice_mask.png")
    assert scores["WT"]["dice"] == float(rows(old)[0]["dice"])


def test_a_label_file_keeps_its_convention(tmp_path, small):
    scan, truth = small
    image = nifti(truth.labels, scan.grid)
    image.header["descrip"] = "fuzzyseg labels: msd"
    labels = read_labels(save(image, tmp_path / "labels.nii.gz"))
    assert labels.convention().name == "msd"
    assert np.array_equal(labels.labels, truth.labels)


def test_a_first_version_batch_keeps_its_corrections(tmp_path):
    folder, drawn = tmp_path / "batch", STORED / "pictures" / "slice_mask.png"
    shutil.copytree(STORED / "batch", folder)
    (folder / "corrections" / "fcm").mkdir(parents=True)
    shutil.copy(drawn, folder / "corrections" / "fcm" / "slice.png")
    rows = fuzzyseg.batch(STORED / "pictures", folder, methods=["fcm"])
    assert [(row["method"], row["dice"] == 1) for row in rows] == [
        ("fcm", False),
        ("corrected", True),
    ]
    assert fuzzyseg.export(folder, tmp_path / "final")[0]["status"] == "corrected"
    assert (tmp_path / "final" / "slice.png").read_bytes() == drawn.read_bytes()


def test_a_second_version_batch_keeps_its_review(tmp_path):
    folder = shutil.copytree(THIRD / "batch", tmp_path / "batch")
    assert stored(folder, "slice").key == last_visited(BatchFolder(folder))
    rows = fuzzyseg.batch(THIRD / "cases.csv", folder, methods=["kmeans"])
    assert {row["method"] for row in rows} == {"fcm", "kmeans", "corrected"}
    (row,) = fuzzyseg.export(folder, tmp_path / "final")
    assert (row["status"], row["note"], row["WT_px"]) == ("corrected", 'rim, "redrawn"', 624)


REVIEWS = [("accepted", "fine"), ("corrected", ""), ("rejected", "moved, twice"), ("to do", "")]


@pytest.mark.parametrize("version", [FIFTH, SIXTH], ids=["version 2", "version 3"])
@pytest.mark.parametrize("runs_again", [False, True])
def test_a_reviewed_batch_of_volumes_opens_whole(tmp_path, version, runs_again):
    shutil.copytree(FIFTH / "cohort", tmp_path / "5" / "cohort")
    folder = shutil.copytree(version / "batch", tmp_path / version.name / "batch")
    if runs_again:
        fuzzyseg.batch(tmp_path / "5" / "cohort", folder, ["kmeans"])
        names = ("case", "method", "prediction_mm3", "mean", "seconds", "status")
        before = columns(version / "batch" / "scores.csv", *names)
        assert set(before) < set(columns(folder / "scores.csv", *names))
    rows = fuzzyseg.export(folder, tmp_path / "final")
    assert [(row["status"], row["note"]) for row in rows] == REVIEWS
    assert not any(row["flags"] for row in rows)
    for name, kept in {"p0": "corrections/accepted", "p1": "corrections/fcm", "p3": "fcm"}.items():
        original = version / "batch" / kept / f"{name}.nii.gz"
        np.testing.assert_array_equal(voxels(tmp_path / "final" / original.name), voxels(original))


def test_an_old_batch_finds_scans_that_changed_before_the_upgrade(tmp_path):
    cohort, folder = (
        shutil.copytree(FIFTH / each, tmp_path / each) for each in ("cohort", "batch")
    )
    write_person(cohort / "p0", 9, ["t1ce"])
    path = cohort / "p1" / "flair.nii.gz"
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes()), 9))
    (cohort / "p2").rename(cohort / "q2")
    fuzzyseg.batch(cohort, folder, ["fcm"], register=False)
    rows = {row["case"]: row for row in fuzzyseg.export(folder, tmp_path / "final")}
    assert [(rows[n]["status"], rows[n]["note"]) for n in ("p0", "p1", "q2", "p3")] == REVIEWS
    assert [name for name, row in rows.items() if "other files" in row["flags"]] == ["p0", "p1"]


def test_a_table_keeps_its_dates_and_its_series():
    (case,) = fuzzyseg.find_cases(SIXTH / "cases.csv")
    assert (case.question, case.date.year, len(case.primary.frames)) == (None, 2020, 2)


def test_a_table_of_cases_finds_its_files():
    (case,) = fuzzyseg.find_cases(THIRD / "cases.csv")
    assert (case.case_id, case.patient) == ("slice", "pictures")
    assert case.truth.path.samefile(STORED / "pictures" / "slice_mask.png")


def test_a_hint_keeps_its_tissue(small):
    result = fuzzyseg.segment(small[0], fuzzyseg.load_recipe(THIRD / "hinted.json"))
    unhinted = fuzzyseg.segment(small[0], model="none")
    assert (unhinted.labels[18, 44, 42], result.labels[18, 44, 42]) == (3, 1)


def test_a_recovery_copy_comes_back(small, tmp_path):
    labels = RecoveryCopy(Path(shutil.copy(THIRD / "recovery.npz", tmp_path))).read(small[0])
    np.testing.assert_array_equal(labels.labels, small[1].labels)
    assert labels.candidates == small[1].candidates


def test_a_slicer_segmentation_keeps_its_voxels_and_tissues():
    labels = read_labels(THIRD / "labels.seg.nrrd")
    assert (labels.convention().name, labels.grid.spacing) == ("brats2023", (2.5, 2.5, 2.5))
    assert zlib.crc32(labels.labels.tobytes()) == 1529626588


def test_a_lasso_and_the_choice_of_the_network_open():
    hints = fuzzyseg.load_recipe(SEVENTH / "lasso.json").this_case_only.hints
    assert hints == (fuzzyseg.Hint(True, ((30, 20, 20), (30, 30, 32)), lasso=True, learned=False),)


@pytest.mark.parametrize("name", ["work.nii.gz", "work.seg.nrrd", "work.mha"])
def test_labels_that_are_marked_as_work_open(name):
    assert mark_of(SEVENTH / name) == Mark("brats2023", is_work=True)
    assert read_labels(SEVENTH / name).convention().name == "brats2023"


def test_an_edit_in_a_follow_up_folder_is_still_known(small):
    folder = FollowUpFolder(SEVENTH / "follow-up")
    first, second = (replace(small[0], case_id=name) for name in ("first", "second"))
    assert np.array_equal(folder.edited_labels("patient", first).labels, small[1].labels // 2 * 2)
    assert (
        folder.edited_labels("patient", replace(second, sequences={"t1": second.sequences["t1"]}))
        is None
    )


def test_a_remembered_choice_of_series_opens():
    (case,) = fuzzyseg.find_cases(SEVENTH / "two-flairs")
    file_of(case).parent.mkdir(parents=True)
    shutil.copy(SEVENTH / "choice.json", file_of(case))
    assert (bool(case.question), as_remembered(case).images["flair"].name) == (
        True,
        "a_flair_2.nii.gz",
    )
