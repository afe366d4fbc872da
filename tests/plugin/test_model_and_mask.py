"""Choosing a model and a brain mask in the viewer."""

import shutil

import numpy as np
from driver import answer, recipe_of
from files import nifti, save

import fuzzyseg
from fuzzyseg.core.network.model import SHIPPED_FILE
from fuzzyseg.plugin.state.unsaved import is_unsaved


def test_the_cascade_is_a_method_and_the_model_can_be_a_file(opened, case_folder, tmp_path):
    app = opened
    layer = app.run("cascade")
    np.testing.assert_array_equal(layer.data, fuzzyseg.segment(case_folder, model="none").labels)
    fields = app.choose("auto").editor.basic.fields
    (tmp_path / "notes.onnx").write_text("notes")
    app.answers[:] = [str(tmp_path / "notes.onnx"), str(shutil.copy(SHIPPED_FILE, tmp_path))]
    fields["model"].native.setCurrentText("from a file…")
    assert ("not a fuzzyseg model" in app.message, fields["model"].value) == (True, "shipped")
    fields["model"].native.setCurrentText("from a file…")
    assert fields["model"].native.currentText() == "shipped.onnx"
    assert recipe_of(app.run()).settings.model == str(tmp_path / "shipped.onnx")


def test_a_mended_brain_mask_is_used_and_never_replaced(opened, small):
    app, row = opened, opened.page("Segment").brain
    app.press(row.show_button)
    mask, core = app.layer("brain mask"), small[1].labels == 1
    np.testing.assert_array_equal(mask.data, fuzzyseg.brain_mask(small[0]))
    mask.data_setitem(np.nonzero(core), 0)
    assert app.run().data[core].all()
    row.choice.pick(mask)
    result = app.run()
    assert (result.name, result.data.any(), result.data[core].any()) == ("auto", True, False)
    app.press(row.show_button)
    assert (mask.data[core].any(), is_unsaved(mask), row.choice.value) == (False, True, mask)
    assert app.page("Metrics").prediction.value is result
    answer("Discard")
    app.viewer.layers.remove(mask)
    assert app.run().data[core].all()
    assert row.choice.currentText() == "Automatic"


def test_a_brain_mask_from_a_file(opened, small, tmp_path):
    scan, truth = small
    mask = (scan.sequences["flair"] > 0) & (truth.labels != 1)
    path = save(nifti(mask.astype(np.uint8), scan.grid), tmp_path / "mask.nii.gz")
    opened.press(opened.page("Segment").brain.open_button, path)
    expected = fuzzyseg.segment(scan, "fcm", brain_mask=path).labels
    np.testing.assert_array_equal(opened.run("fcm").data, expected)
    assert "Dice" in opened.readout


def test_auto_is_not_offered_tuning_on_a_slice(opened):
    page = opened.page("Tune")
    page.method.pick("fcm")
    page.scope.pick("Current slice")
    assert page.scope.value == "Current slice"
    page.method.pick("auto")
    assert (page.scope.value, page.scope.findText("Current slice")) == ("Whole scan", -1)
    assert "certainty" in page.ranges.ranges
