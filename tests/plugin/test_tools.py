"""Each tool acts on the layer and the slice that the user means."""

import numpy as np
import pytest
from driver import answer, recipe_of
from files import write_case
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication

import fuzzyseg
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.imaging import bounding_box
from fuzzyseg.plugin.state.window import is_open, main_window
from fuzzyseg.plugin.viewing.slices import crosshair

HEALTHY = (30, 20, 20)


def test_a_box_becomes_the_tumor_and_its_marker_is_there_at_once(opened, small):
    app, whole = opened, small[1].labels > 0
    z = int(whole.sum(axis=(1, 2)).argmax())
    rows, columns = bounding_box(whole[z], 1)
    app.key("L")
    app.drag(app.layer("FLAIR"), (z, rows.start, columns.start), (z, rows.stop, columns.stop))
    (hint,) = recipe_of(app.layer("drawn")).this_case_only.hints
    assert (hint.lasso, len(hint.points)) == (True, 2)
    assert dice(app.layer("drawn").data > 0, whole) > 0.75

    app.key("H")
    app.panel.controls.editor.stroke((HEALTHY,))
    assert app.panel.controls.editor.jobs.busy
    assert tuple(app.layer("hints").data[-1]) == HEALTHY
    app.settle()


def test_the_ball_keeps_to_its_range_and_spares_other_tissues(opened, small):
    app, layer, flair = opened, opened.run(), small[0].sequences["flair"]
    before, middle = layer.data.copy(), tuple(np.argwhere(layer.data).mean(axis=0).astype(int))
    app.key("V", "E")
    lowest = float(np.median(flair[flair > 0]).round())
    settings = {"radius": 40, "follow_stroke": False, "lowest": lowest, "protect": True}
    for name, value in settings.items():
        app.page("Correct").ball.fields[name].value = value
    app.drag(layer, middle)
    changed = layer.data != before
    assert changed.any(axis=(1, 2)).sum() > 20
    assert (flair[changed].min() >= lowest, before[changed].any()) == (True, False)
    app.key("Ctrl+Z")
    np.testing.assert_array_equal(layer.data, before)


def test_the_phantom_goes_and_a_hint_leaves_the_slice_alone(app, small, case_folder, tmp_path):
    app.press(app.files.phantom_button)
    app.open(write_case(tmp_path / "other", *fuzzyseg.phantom(voxel_size=4)))
    assert [case.case.name for case in app.panel.workspace.cases()] == ["other"]
    app.open(case_folder)  # the hidden case has other slices
    layer = app.run()
    for keys in ("T", "Z", "R"):
        app.key(keys)
        app.drag(layer, HEALTHY)
        assert crosshair(app.viewer, layer)[0] == HEALTHY[0]


@pytest.mark.parametrize("name", ["mine.seg.nrrd", "Brats18_Test_1_1_mask.nii.gz"])
def test_saved_work_resumes_under_any_name(app, small, tmp_path, name):
    folder = write_case(tmp_path / "Brats18_Test_1_1", small[0])
    app.open(folder)
    app.run().paint(HEALTHY, 2)
    app.press(app.files.save_button, folder / name)
    saved = app.layer("auto").data.copy()
    app.viewer.layers.clear()
    app.open(folder)
    if len(app.names) == 4:
        app.open(folder / name)
    layer, voxel = app.viewer.layers[-1], tuple(np.argwhere(saved == 4)[0])
    assert (app.panel.workspace.current().truth, len(app.names)) == (None, 5)
    np.testing.assert_array_equal(layer.data, saved)
    app.key("R")
    app.drag(layer, voxel)
    assert (layer.data[voxel], layer.data[HEALTHY], "drawn" in app.names) == (0, 2, False)


def test_correct_edits_the_selected_layer_whoever_made_it(opened, small):
    app, scan = opened, opened.layer("FLAIR")
    assert app.viewer.layers.selection.active is scan  # and not the truth, which came last
    result = app.run()
    foreign = app.viewer.add_labels(
        (small[1].labels > 0).astype(np.int32), scale=scan.scale, translate=scan.translate
    )
    before = result.data.copy()
    for layer in (foreign, app.layer("ground truth")):
        app.viewer.layers.selection.active = layer
        app.key("T")
        app.drag(layer, HEALTHY)
        assert layer.data[HEALTHY]
    np.testing.assert_array_equal(result.data, before)


def test_closing_asks_once(opened):
    opened.run().paint(HEALTHY, 2)
    window, asked = main_window(opened.viewer), answer("Discard")
    QTimer.singleShot(0, lambda: window.windowHandle().close())  # as the title bar's button does
    opened.until(lambda: not is_open(opened.viewer) or window.isHidden())
    assert (len(asked), QApplication.activeModalWidget()) == (1, None)
