"""What is painted, scored, measured or saved is of the layer and the patient that are meant."""

import shutil

import numpy as np
from dicom_files import write_series
from files import nifti, save, voxels, write_case

from fuzzyseg.core.conventions import CONVENTIONS
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.tissues import Tissue
from fuzzyseg.plugin.correcting.editor import Tool
from fuzzyseg.plugin.correcting.measure import MeasureSection
from fuzzyseg.plugin.state.tags import tag_of


def open_from_form(app):
    app.press(app.files.series_button)
    app.files.form.buttons.accepted.emit()
    app.settle()


def test_the_cavity_brush_is_put_down_when_its_label_would_mean_enhancing(app, small, tmp_path):
    app.open(write_case(tmp_path / "Brats18_2013_99_1", small[0]))
    layer, editor = app.run(), app.panel.controls.editor
    editor.choose_tool(Tool.BRUSH)
    editor.choose_tissue(Tissue.CAVITY)
    app.settle()
    assert (layer.selected_label, layer.mode) == (4, "paint")
    app.key("Ctrl+Z")
    assert (layer.data.max(), layer.mode, editor.tool) == (4, "pan_zoom", None)


def test_the_form_keeps_the_truth_with_its_sequence(app, small, tmp_path):
    scan, truth = small
    folder = write_case(tmp_path / "p", scan)
    for name, array in (("t1ce", scan.sequences["t1ce"]), ("t1ce_seg", truth.labels)):
        save(nifti(np.roll(array, 3, 2), scan.grid), folder / f"p_{name}.nii.gz")
    app.open(folder)
    open_from_form(app)
    assert dice(app.layer("ground truth").data == 3, truth.labels == 3) > 0.97


def test_the_form_knows_a_t1ce_by_its_voxels_and_sequences_in_other_folders(app, small, tmp_path):
    scan = small[0]
    for folder, sequence in (("flair", "flair"), ("t1", "t1ce")):
        save(nifti(scan.sequences[sequence], scan.grid), tmp_path / "in" / folder / "p.nii.gz")
    for name in ("p1", "p2"):
        for own, sequence in (("flair", "flair"), ("t1", "t1ce")):
            image = nifti(scan.sequences[sequence], scan.grid)
            save(image, tmp_path / "two" / name / f"{own}.nii.gz")
    app.open(tmp_path / "in")
    names = app.names
    open_from_form(app)
    assert (app.names, len(names)) == (names, 2)
    app.viewer.layers.clear()
    app.open(tmp_path / "two")
    app.files.form.buttons.accepted.emit()
    app.settle()
    assert app.names == ["T1ce", "FLAIR"]


def test_a_mask_beside_another_patients_scan_never_joins_the_open_case(app, small, tmp_path):
    scan, truth = small
    for name in ("alice", "bob"):
        save(nifti(scan.sequences["flair"], scan.grid), tmp_path / name / "flair.nii.gz")
    mask = save(nifti(truth.labels, scan.grid), tmp_path / "bob" / "prediction.nii.gz")
    app.open(tmp_path / "alice")
    app.open(mask)
    assert "another case's" in app.message
    app.viewer.layers.remove("prediction")
    app.files.open_paths([mask, tmp_path / "bob" / "flair.nii.gz"])
    app.settle()
    assert tag_of(app.viewer.layers[-1]).case.name == "bob"


def test_a_stated_convention_is_its_layers_own(opened, small, case_folder, tmp_path):
    app, (scan, truth) = opened, small
    as_msd = np.array([0, 2, 1, 3], np.uint8)[truth.labels]
    app.open(save(nifti(as_msd, scan.grid), tmp_path / "network.nii.gz"))
    page, network = app.page("Metrics"), app.layer("network")
    page.prediction_convention.pick(CONVENTIONS["msd"])
    app.press(page.score_button)
    assert page.scores["TC"]["dice"] == 1
    app.run()
    app.press(app.page("Metrics").score_button)
    assert page.scores["TC"]["dice"] > 0.8
    page.prediction.pick(network)
    assert (page.prediction_convention.currentText(), page.table.isHidden()) == ("msd", True)
    page.prediction_convention.pick(CONVENTIONS["brats2023"])
    assert {row["method"] for row in page.comparison.rows} == {"auto"}


def test_the_errors_follow_an_edit(opened):
    app, layer = opened, opened.run()
    page = app.page("Metrics")
    page.overlay.pick("WT")
    app.settle()
    assert not app.layer("errors").data[2, 2, 2]
    layer.data_setitem(tuple(np.full((3, 1), 2)), 2)
    app.settle()
    assert app.layer("errors").data[2, 2, 2]
    app.viewer.layers.remove("ground truth")
    app.settle()
    assert "errors" not in app.names


def test_an_exported_comparison_names_no_patient(app, small, tmp_path):
    scan, truth = small
    tags = {"PatientName": "Madeup^Person", "PatientID": "5550123"}
    write_series(tmp_path / "export", scan.sequences["flair"], scan.grid, 1, **tags)
    app.open(tmp_path / "export")
    page, mask = app.page("Metrics"), nifti(truth.labels.clip(max=1), scan.grid)
    for name in ("seg", "nnunet"):
        app.open(save(mask, tmp_path / f"Madeup_Person_{name}.nii.gz"))
    page.truth.pick(app.viewer.layers[-2 if "seg" in app.names[-2] else -1])
    page.prediction.pick(app.layer("Madeup_Person_nnunet"))
    app.press(page.score_button)
    page.tabs.setCurrentWidget(page.comparison)
    app.press(page.comparison.export_button, tmp_path / "scores.csv")
    written = (tmp_path / "scores.csv").read_text()
    assert ("labels" in written, "Madeup" in written) == (True, False)


def test_an_experts_mask_alone_can_be_measured(opened):
    section = opened.page("Correct").findChild(MeasureSection)
    opened.press(section.measure_button)
    assert section.extent.text().startswith("Of ground truth.")


def test_visits_of_one_name_keep_their_masks_which_can_be_done_without(app, small, tmp_path):
    folder = write_case(tmp_path / "early" / "p1", *small)
    for each in (folder, shutil.copytree(folder, tmp_path / "late" / "p1")):
        app.open(each)
    page = app.page("Follow-up")
    page.convention.pick(CONVENTIONS["brats2023"])
    app.press(page.compare_button)
    app.press(page.save_button, tmp_path / "out")
    masks = sorted((tmp_path / "out").glob("*/p1_?.nii.gz"))
    assert [voxels(each).any() for each in masks] == [True, True]
    assert page.visits.column_text(5) == ["own mask"] * 2
    app.press(page.own_masks)
    app.press(page.compare_button)
    assert page.visits.column_text(5) == ["auto"] * 2


def test_visits_that_cannot_be_read_close_nothing(opened, small, tmp_path):
    for name in ("p_visit1", "p_visit2"):
        folder = write_case(tmp_path / "p" / name, small[0])
    next(folder.glob("*flair*")).write_bytes(b"cut short")
    names, page = opened.names, opened.page("Follow-up")
    opened.press(page.folder_button, tmp_path / "p")
    assert ("flair" in opened.message, opened.names) == (True, names)
