"""Nothing of one patient may be shown, painted or saved as another's."""

import numpy as np
import pytest
from dicom_files import write_series
from files import tumor_slice, voxels, write_case, write_picture

import fuzzyseg
from fuzzyseg.plugin.viewing.slices import current_slice


@pytest.fixture
def other(tmp_path):
    return write_case(tmp_path / "Brats18_Test_2_1", *fuzzyseg.phantom(voxel_size=2.5, seed=1))


def switch(app, index):
    app.files.case.pick(app.panel.workspace.cases()[index].case.key)
    app.settle()


def showing(app):
    return [layer.name for layer in app.viewer.layers if layer.visible]


def test_save_and_the_status_follow_the_case(opened, other, tmp_path):
    app, first = opened, opened.run("fcm")
    app.viewer.open(other, plugin="fuzzyseg")
    app.settle()
    assert (first.visible, app.message) == (False, "")
    app.run("fcm")
    switch(app, 0)
    assert app.message == ""
    app.press(app.files.save_button, tmp_path / "out.nii")
    np.testing.assert_array_equal(voxels(tmp_path / "out.nii"), first.data[::-1].T)


def test_a_result_waits_for_its_own_case(opened, other):
    app, page = opened, opened.page("Segment")
    app.open(other)
    switch(app, 0)
    app.press(page.run_button, wait=False)
    switch(app, 1)
    assert app.message.startswith("Brats18_Test_1_1:")
    assert not any("auto" in name for name in showing(app))
    switch(app, 0)
    assert showing(app) == ["FLAIR", "auto · Brats18_Test_1_1", "ground truth"]


def test_a_file_of_labels_joins_its_case(opened, case_folder, other, tmp_path):
    app, result = opened, fuzzyseg.segment(case_folder, "fcm")
    app.open(fuzzyseg.save(result, tmp_path / "result"))
    app.open(other)
    assert "result" not in showing(app)
    assert app.page("Metrics").prediction.count() == 1
    app.open(fuzzyseg.save(result, tmp_path / f"{case_folder.name}_net"))
    assert app.files.case.currentText() == case_folder.name
    assert showing(app) == ["FLAIR", "result", f"{case_folder.name}_net", "ground truth"]


def test_leaving_the_grid_view_for_another_case(opened, other):
    app, page = opened, opened.page("Metrics")
    app.open(other)
    theirs = showing(app)
    switch(app, 0)
    for method in ("fcm", "kmeans"):
        app.run(method)
        app.press(app.page("Metrics").score_button)
    page.tabs.setCurrentWidget(page.comparison)
    own = showing(app)
    app.press(page.comparison.grid)
    assert page.comparison.grid_view.isVisible()
    switch(app, 1)
    assert not page.comparison.grid_view.isVisible()
    assert sorted(showing(app)) == sorted(theirs)
    switch(app, 0)
    assert sorted(showing(app)) == sorted(own)


@pytest.mark.filterwarnings("ignore:Inconsistent units")
def test_a_picture_beside_a_volume(app, small, case_folder, tmp_path):
    grey, mask = tumor_slice(*small)
    app.open(write_picture(tmp_path / "slice.png", grey))
    app.open(case_folder)
    assert current_slice(app.viewer, app.layer(showing(app)[0]))[1] == len(small[1].labels) // 2
    switch(app, 0)
    assert showing(app) == ["slice"]
    assert app.viewer.scene.camera.center[1:] == pytest.approx(np.divide(grey.shape, 2), abs=1)
    assert app.run().data[mask].mean() > 0.8


def test_another_patients_segmentation_joins_no_case(app, small, tmp_path):
    scan = small[0]
    for number, name in enumerate(("Smith^Ann", "Jones^Bo")):
        tags = {"PatientName": name, "PatientID": f"555012{number}", "study": number}
        write_series(tmp_path / f"{number}", scan.sequences["flair"], scan.grid, 1, **tags)
    fuzzyseg.save(fuzzyseg.segment(tmp_path / "0", "fcm"), tmp_path / "tumour.dcm")
    app.open(tmp_path / "1")
    app.open(tmp_path / "tumour.dcm")
    assert ("of another patient" in app.message, app.names) == (True, ["FLAIR"])
