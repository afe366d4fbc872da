"""Planes, panes, the wheel, the keys, and the form for a doubtful folder."""

import shutil

import numpy as np
from driver import LEFT
from files import write_case
from qtpy.QtCore import Qt

import fuzzyseg
from fuzzyseg.plugin.viewing.slices import crosshair


def where(app):
    return crosshair(app.viewer, app.layer("FLAIR"))


def test_the_wheel_steps_and_the_right_button_sets_the_window(opened):
    app, flair = opened, opened.layer("FLAIR")
    index, limits = where(app)[0], flair.contrast_limits
    app.wheel(-3)
    assert where(app)[0] == index + 3
    app.drag(flair, (30, 20, 20), (30, 30, 30), button=Qt.MouseButton.RightButton)
    assert flair.contrast_limits != limits


def test_keys_change_what_is_shown(opened):
    app, layer = opened, opened.run()
    app.key("C", "D")
    assert (app.layer("FLAIR").visible, layer.contour) == (False, 1)
    app.key("S")
    assert not layer.visible
    app.key("S", "G")
    assert (layer.visible, layer.data[where(app)] > 0) == (True, True)
    app.key("U")
    assert "unsure" in app.message


def test_three_planes_share_a_crosshair_and_can_be_painted(opened):
    app, layer = opened, opened.run()
    app.key("O")
    coronal, sagittal, _ = app.panel.controls.panes.panes
    assert (coronal.axis, sagittal.axis) == (1, 2)
    voxel = (20, where(app)[1], 24)
    app.qtbot.mouseClick(coronal, LEFT, pos=coronal.position_of(voxel).toPoint())
    assert where(app) == voxel
    app.wheel(1, sagittal)
    assert where(app)[2] == 23
    app.key("B", "Q")
    before, voxel = layer.data.copy(), (24, 22, 23)
    app.qtbot.mouseClick(sagittal, LEFT, pos=sagittal.position_of(voxel).toPoint())
    assert (layer.data[voxel], set(np.nonzero(layer.data != before)[2])) == (2, {23})
    app.key("Ctrl+Z", "O")
    np.testing.assert_array_equal(layer.data, before)
    assert {pane.sequence for pane in app.panel.controls.panes.panes} == {"t1", "t1ce", "t2"}


def test_the_surface_comes_and_goes(opened):
    app, layer = opened, opened.run()
    names = app.names
    app.command("3-D surface")
    assert (app.viewer.dims.ndisplay, len(app.names), layer.visible) == (3, len(names) + 3, False)
    app.press(app.panel.navigation.plane_buttons["Axial"])
    assert (app.names, layer.visible) == (names, True)


def test_a_case_opens_once_and_the_slider_is_its_own(opened, case_folder, tmp_path):
    app, names = opened, opened.names
    app.open(case_folder)
    assert app.names == names
    scan, truth = fuzzyseg.phantom(voxel_size=4)
    app.open(write_case(tmp_path / "coarse", scan, truth))
    assert app.viewer.dims.nsteps[0] == scan.grid.shape[0]


def test_a_doubtful_folder_opens_a_form_whose_choice_is_remembered(app, case_folder, small):
    flair = next(case_folder.glob("*flair*"))
    other = flair.with_name(flair.name.replace("flair", "FLAIR_2"))
    shutil.copy(next(case_folder.glob("*t2*")), other)
    app.open(case_folder)
    form = app.files.form
    assert (app.names, "two candidates" in form.message.text()) == ([], True)
    choice = form.choices["flair"]
    assert not choice.itemIcon(choice.currentIndex()).isNull()
    choice.setCurrentText(flair.name)
    form.buttons.accepted.emit()
    app.settle()
    np.testing.assert_array_equal(app.layer("FLAIR").data, small[0].sequences["flair"])

    app.viewer.layers.clear()
    app.open(case_folder)
    assert ("you chose before" in app.message, len(app.names)) == (True, 5)
    app.press(app.files.series_button)
    assert app.files.form.choices["flair"].currentText() == flair.name
    app.files.form.choices["flair"].setCurrentText(other.name)
    app.files.form.buttons.accepted.emit()
    app.settle()
    np.testing.assert_array_equal(app.layer("FLAIR").data, small[0].sequences["t2"])
    assert len(app.names) == 5


def test_one_key_flips_between_truth_result_and_errors(opened):
    opened.run()
    seen = []
    for _ in range(4):
        opened.key("X")
        seen.append([x.name for x in opened.viewer.layers if x.visible and x.name != "FLAIR"])
    assert seen == [["ground truth"], ["auto"], ["errors"], ["auto", "ground truth"]]
    assert opened.layer("ground truth").contour == 1
    assert opened.viewer.dims.axis_labels[0] == "Axial"


def test_a_click_on_a_flag_goes_to_its_place(opened, small):
    layer = opened.run(least_certainty=1.0)  # nothing is that sure, so the tumour is left out
    (flag,) = (x for text, x in opened.panel.flags.labels.items() if "doubtful focus" in text)
    assert (layer.data.any(), flag.height() >= flag.heightForWidth(flag.width())) == (False, True)
    assert flag.visibleRegion().boundingRect().size() == flag.size()
    opened.qtbot.mouseClick(flag, LEFT)
    opened.settle()
    assert small[1].labels[crosshair(opened.viewer, layer)]
