"""Open, run, score and save, and all that can go wrong on the way."""

import gc
import threading
import weakref

import nibabel as nib
import numpy as np
import pytest
from files import nifti, save, tumor_slice, voxels, write_case, write_picture

import fuzzyseg
from fuzzyseg.plugin.state.tags import tag_of
from fuzzyseg.plugin.state.workspace import NO_IMAGE

ENDLESS = {"tol": 0, "max_iter": 100_000}  # far longer than the driver waits


def jobs_alive():
    return [thread for thread in threading.enumerate() if thread.name == "fuzzyseg job"]


def start_long_run(app):
    page = app.choose("fcm-m3", **ENDLESS)
    app.press(page.editor.sequences["t2"])
    app.press(page.run_button, wait=False)
    app.until(lambda: "Clustering" in app.message)
    return page


def test_open_run_score_save(opened, case_folder, tmp_path):
    app, truth_file = opened, next(case_folder.glob("*seg*"))
    assert app.names == ["T1", "T1ce", "T2", "FLAIR", "ground truth"]
    assert [layer.visible for layer in app.viewer.layers] == [False] * 3 + [True] * 2
    assert (app.layer("ground truth").contour, str(app.layer("FLAIR").units[0])) == (
        1,
        "millimeter",
    )
    before = app.viewer.screenshot(flash=False)

    result = app.run("fcm")
    assert (app.viewer.screenshot(flash=False) != before).any(axis=2).mean() > 0.01
    np.testing.assert_array_equal(result.data, fuzzyseg.segment(case_folder, "fcm").labels)

    metrics = app.page("Metrics")
    metrics.overlay.select("WT")
    app.press(metrics.score_button)
    app.press(app.files.save_button, tmp_path / "out")
    saved, source = nib.load(tmp_path / "out.nii.gz"), nib.load(truth_file)
    np.testing.assert_array_equal(saved.affine, source.affine)
    assert metrics.scores == fuzzyseg.score(tmp_path / "out.nii.gz", truth_file)
    assert metrics.scores["WT"]["dice"] > 0.8
    ours, theirs = voxels(tmp_path / "out.nii.gz") > 0, voxels(truth_file) > 0
    errors = app.layer("errors")
    shown = {row.tissue: row.index == errors.data[::-1].T for row in errors.features.itertuples()}
    np.testing.assert_array_equal(shown["true positive"], ours & theirs)
    np.testing.assert_array_equal(shown["false positive"], ours & ~theirs)
    np.testing.assert_array_equal(shown["false negative"], theirs & ~ours)


def test_a_real_case(app, shared, tmp_path):
    folder = shared / "data/brats/Brats18_2013_21_1"
    app.open(folder)
    app.run()
    assert "Dice: WT 0.9" in app.readout
    app.press(app.files.save_button, tmp_path / "out.nii.gz")
    assert set(np.unique(voxels(tmp_path / "out.nii.gz"))) == {0, 1, 2, 4}
    assert fuzzyseg.score(tmp_path / "out.nii.gz", next(folder.glob("*seg*")))["ET"]["dice"] > 0.7


def test_tissue_names_planes_sides_and_slice_numbers(opened, small):
    app, bar, truth = opened, opened.panel.navigation, opened.layer("ground truth")
    rim = np.argwhere(small[1].labels == 3)[0]
    app.viewer.dims.set_current_step(0, rim[0])
    app.settle()
    assert "enhancing tumour" in str(truth.get_status(truth.data_to_world(rim), world=True))
    app.command("Most tumour")
    largest = (small[1].labels[::-1] > 0).sum(axis=(1, 2))  # in the file's order
    assert largest[int(bar.position.text.split()[2])] == largest.max()
    for plane, letters in {"Axial": "RL", "Coronal": "RL", "Sagittal": "AP"}.items():
        app.press(bar.plane_buttons[plane])
        assert "".join(marker.text for marker in bar.markers) == letters


def test_sides_are_not_marked_without_an_orientation(app, small, tmp_path):
    app.open(save(nib.Nifti1Image(small[0].sequences["flair"], None), tmp_path / "flair.nii"))
    assert not any(marker.visible for marker in app.panel.navigation.markers)
    assert "no orientation" in app.panel.navigation.position.text


def test_a_rerun_updates_its_layer_but_never_a_painted_one(opened):
    first = opened.run("fcm")
    size = first.data.sum()
    assert opened.run("fcm", n_clusters=2) is first
    assert first.data.sum() != size
    first.paint((3, 3, 3), 1)
    painted = first.data.copy()
    assert opened.run("fcm", n_clusters=4) is not first
    np.testing.assert_array_equal(first.data, painted)


def test_cluster_and_membership_layers_come_on_request(opened):
    page = opened.choose("fcm")
    for box in (page.clusters, page.membership):
        opened.press(box)
    opened.run("fcm")
    assert np.unique(opened.layer("clusters").data).tolist() == [0, 1, 2, 3, 4, 5]
    assert 0.99 < opened.layer("membership").data.max() <= 1
    opened.press(page.membership)
    opened.run("fcm")
    assert "membership" not in opened.names


def test_cancel_ends_the_thread_and_leaves_run_usable(opened):
    page = start_long_run(opened)
    assert not page.run_button.isEnabled()
    opened.press(opened.panel.messages.cancel_button, wait=False)
    assert (opened.message, page.run_button.isEnabled()) == ("Cancelled.", True)
    opened.until(lambda: not jobs_alive())
    opened.settle()
    assert "fcm-m3" not in opened.names
    assert opened.run("fcm").data.any()


def test_closing_the_viewer_mid_run_is_harmless(opened):
    start_long_run(opened)
    opened.viewer.close()
    opened.until(lambda: not jobs_alive())


def test_deleting_layers_mid_run_is_harmless(opened):
    page, first = opened.page("Segment"), opened.run("fcm")
    opened.press(page.run_button, wait=False)
    opened.viewer.layers.remove(first)
    opened.settle()
    assert opened.layer("fcm") is not first
    opened.press(page.run_button, wait=False)
    opened.viewer.layers.clear()
    opened.settle()
    assert opened.names == []
    assert "closed before the work was done" in opened.message


def test_errors_are_one_sentence(app, tmp_path, case_folder):
    page = app.page("Segment")
    app.press(page.run_button)
    assert app.message == NO_IMAGE
    (tmp_path / "flair.nii.gz").write_bytes(b"")
    app.open(tmp_path / "flair.nii.gz")
    assert app.message == "flair.nii.gz is empty."
    app.viewer.add_image(np.ones((20, 20)), name="flat")
    app.run("fcm")
    assert app.message == "flat: The image is constant, so there is nothing to cluster."
    app.choose("fcm", m=1)
    assert "greater than 1" in app.message
    app.open(case_folder)
    assert app.run("fcm").data.any()


def test_scoring_refuses_one_layer_and_other_grids(opened):
    metrics = opened.page("Metrics")
    metrics.prediction.pick(opened.layer("ground truth"))
    opened.press(metrics.score_button)
    assert "both prediction and truth" in opened.message
    opened.viewer.add_labels(np.ones((9, 9, 9), np.uint8), name="other")
    opened.settle()
    opened.press(metrics.score_button)
    assert "different grids" in opened.message


def test_two_patients_on_one_grid_are_never_mixed(opened, case_folder, tmp_path):
    app, first = opened, opened.run("fcm")
    other = write_case(tmp_path / "Brats18_Test_2_1", *fuzzyseg.phantom(voxel_size=2.5, seed=1))
    app.open(other)
    metrics = app.page("Metrics")
    assert (metrics.prediction.value, first.visible) == (None, False)
    second = app.run("fcm")
    np.testing.assert_array_equal(second.data, fuzzyseg.segment(other, "fcm").labels)
    for index, (layer, folder) in enumerate({first: case_folder, second: other}.items()):
        app.files.case.pick(app.panel.workspace.cases()[index].case.key)
        app.settle()
        app.press(app.page("Metrics").score_button)
        assert metrics.prediction.value is layer
        assert tag_of(metrics.truth.value).source.parent == folder
        assert metrics.prediction.count() == 2


def test_save_never_replaces_an_input_unasked(opened, case_folder):
    opened.run("fcm")
    flair = next(case_folder.glob("*flair*"))
    before = flair.read_bytes()
    opened.press(opened.files.save_button, str(flair).removesuffix(".nii.gz"))
    assert "not replaced" in opened.message
    assert flair.read_bytes() == before


def test_sequences_on_different_grids_open_on_one(app, small, case_folder):
    coarse = nifti(small[0].sequences["t1"], small[0].grid).slicer[:, :, ::2]
    save(coarse, next(case_folder.glob("*t1.nii.gz")))
    app.open(case_folder)
    assert "T1" in app.message
    assert app.layer("T1").data.shape == app.layer("FLAIR").data.shape


def test_a_case_opens_on_the_voxels_of_the_chosen_sequence(app, small, case_folder):
    coarse = nifti(small[0].sequences["t1"], small[0].grid).slicer[:, :, ::2]
    save(coarse, next(case_folder.glob("*t1.nii.gz")))
    choice = app.page("Segment").alignment.reference
    choice.select("t1")
    choice.activated.emit(choice.currentIndex())
    app.open(case_folder)
    assert sorted(app.layer("FLAIR").data.shape) == sorted(coarse.shape)
    assert app.run().data.shape == app.layer("T1").data.shape


def test_a_picture_is_measured_in_pixels(app, small, tmp_path):
    grey, mask = tumor_slice(*small)
    app.open(write_picture(tmp_path / "slice.jpg", grey))
    result = app.run()
    assert "pixels" in app.readout
    assert result.data[mask].mean() > 0.8
    app.press(app.files.save_button, tmp_path / "mask.png")
    assert fuzzyseg.score(tmp_path / "mask.png", fuzzyseg.segment(tmp_path / "slice.jpg"))["WT"][
        "dice"
    ] == pytest.approx(1)


def test_fifty_runs_leave_nothing_behind(opened):
    page, arrays = opened.choose("fcm"), []
    for _ in range(50):
        opened.press(page.run_button, wait=False)
        opened.until(lambda: not page.jobs.busy)
        with opened.panel.workspace.current().ready_session().pipeline() as pipeline:
            arrays += [weakref.ref(opened.layer("fcm").data), weakref.ref(pipeline)]
    opened.settle()
    gc.collect()
    assert len(opened.names) == 6
    assert sum(ref() is not None for ref in arrays) == 2
