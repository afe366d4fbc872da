"""Edits in a real window: one history, live figures, and nothing lost."""

import napari
import numpy as np
import pytest
from driver import Driver, answer, recipe_of
from files import voxels
from qtpy.QtCore import Qt
from scipy import ndimage

import fuzzyseg
from fuzzyseg.plugin.panel.docks import Panel
from fuzzyseg.plugin.state.window import canvas_widget, is_open, main_window


def deepest(mask):
    return np.unravel_index(ndimage.distance_transform_edt(mask).argmax(), mask.shape)


@pytest.fixture
def painted(opened):
    """A result with one stroke of the brush on it."""
    layer = opened.run()
    opened.key("B", "E")
    opened.drag(layer, (30, 20, 20), (30, 20, 26))
    assert layer.data[30, 20, 23] == 4  # enhancing, in this case's convention
    return layer


def test_brush_and_hint_share_one_history_that_the_figures_follow(opened, small, tmp_path):
    app, layer = opened, opened.run()
    seen = [(layer.data.copy(), app.readout)]
    for keys, voxel in (("BW", (30, 20, 20)), ("HR", deepest(small[1].labels == 2))):
        app.key(*keys)
        app.drag(layer, voxel)
        seen.append((layer.data.copy(), app.readout))
    assert len({text for _, text in seen}) == 3
    for key, state in (("Ctrl+Z", 1), ("Ctrl+Z", 0), ("Ctrl+Shift+Z", 1)):
        app.key(key)
        np.testing.assert_array_equal(layer.data, seen[state][0])
        assert app.readout == seen[state][1]
    app.press(app.files.save_button, tmp_path / "out.nii")
    core = np.isin(voxels(tmp_path / "out.nii"), (1, 4)).sum() * 2.5**3 / 1000
    assert f"TC {core:.1f} mL" in app.readout


def test_a_number_that_is_no_tissue_cannot_be_painted(opened):
    layer = opened.run()
    layer.selected_label = 2
    layer.selected_label = 3
    assert layer.selected_label == 4
    layer.paint((30, 20, 20), 3)
    opened.settle()
    assert (3 in layer.data, "no tissue" in opened.message) == (False, True)


def test_running_again_keeps_the_hints(opened, small):
    app, layer, voxel = opened, opened.run(), deepest(small[1].labels == 1)
    app.key("Q")
    app.drag(layer, voxel)
    again = app.run(certainty=0.6)
    assert (again.data[voxel], len(recipe_of(again).this_case_only.hints)) == (2, 1)


def test_space_and_drag_pans_and_gives_no_hint(opened):
    app, layer, canvas = opened, opened.run(), canvas_widget(opened.viewer)
    app.key("T")
    before, center = layer.data.copy(), app.viewer.scene.camera.center
    app.qtbot.keyPress(canvas, Qt.Key.Key_Space)
    app.drag(layer, (30, 20, 20), (30, 20, 26), (30, 26, 26))
    app.qtbot.keyRelease(canvas, Qt.Key.Key_Space)
    np.testing.assert_array_equal(layer.data, before)
    assert app.viewer.scene.camera.center[1:] != pytest.approx(center[1:])


def test_filling_between_slices_and_deleting_a_lesion(opened, painted):
    app, layer = opened, painted
    app.drag(layer, (36, 20, 20), (36, 20, 26))
    app.key("I")
    assert (layer.data[30:37, 20, 23] == 4).all()
    size = np.count_nonzero(layer.data)
    app.key("K")
    app.drag(layer, (33, 20, 23))
    assert not layer.data[30:37, 20, 23].any()
    assert np.count_nonzero(layer.data) > size / 2


def test_closing_asks_and_cancel_keeps_the_window(opened, painted, tmp_path):
    window, labels = main_window(opened.viewer), painted.data.copy()
    asked = answer("Cancel")
    window.close()
    assert (asked, window.isVisible()) == (["Save your edits to auto?"], True)
    opened.answers[:] = [str(tmp_path / "kept.nii")]
    answer("Save")
    window.close()
    opened.until(lambda: not is_open(opened.viewer))
    np.testing.assert_array_equal(voxels(tmp_path / "kept.nii"), labels[::-1].T)


def test_a_deleted_layer_comes_back_on_cancel(opened, painted):
    asked = answer("Cancel")
    opened.viewer.layers.remove(painted)
    opened.until(lambda: asked and "auto" in opened.names)
    opened.key("Ctrl+Z")
    assert not opened.layer("auto").data[30, 20, 23]


def test_edits_that_were_never_saved_come_back_with_their_scan(opened, painted, case_folder, qtbot):
    labels = painted.data.copy()
    opened.viewer.close()  # as a program does it, with no chance to ask
    viewer = napari.Viewer()
    app = Driver(viewer, Panel(viewer), qtbot)
    viewer.window.add_dock_widget(app.panel)
    app.answers = opened.answers
    app.open(case_folder)
    (recovered,) = [name for name in app.names if "recovered" in name]
    np.testing.assert_array_equal(app.layer(recovered).data, labels)
    viewer.close()


def test_a_moved_layer_is_neither_scored_nor_saved(opened, tmp_path):
    app, layer = opened, opened.run("fcm")
    layer.affine = np.eye(4) + np.eye(4, k=1) * [0, 0, 0, 9]
    app.press(app.page("Metrics").score_button)
    assert "moved" in app.message
    app.press(app.files.save_button, tmp_path / "out.nii")
    assert ("moved" in app.message, (tmp_path / "out.nii").exists()) == (True, False)


def test_another_plugins_labels_are_no_ground_truth(opened):
    app, result = opened, opened.run("fcm")
    app.viewer.layers.remove("ground truth")
    placed = {key: getattr(result, key) for key in ("scale", "translate", "units")}
    app.viewer.add_labels(result.data.copy(), name="FLAIR segmentation", **placed)
    app.settle()
    assert "Dice" not in app.readout


@pytest.mark.parametrize("name", ["out.seg.nrrd", "out.mha"])
def test_save_writes_other_formats(opened, painted, tmp_path, name):
    opened.press(opened.files.save_button, tmp_path / name)
    np.testing.assert_array_equal(fuzzyseg.read_labels(tmp_path / name).labels, painted.data)
