"""Methods side by side, correction, preprocessing and tuning."""

import csv

import numpy as np
from driver import recipe_of
from files import voxels
from napari.layers._layer_actions import _duplicate_layer
from qtpy.QtCore import Qt

import fuzzyseg
from fuzzyseg.core.tissues import Tissue
from fuzzyseg.methods import METHODS
from fuzzyseg.plugin.correcting.editor import Tool
from fuzzyseg.plugin.state.tags import tag_of
from fuzzyseg.plugin.viewing.slices import current_slice


def same_from_the_command_line(app, button, command, case_folder, tmp_path):
    app.press(button, tmp_path / "recipe.json")
    app.press(app.files.save_button, tmp_path / "viewer.nii")
    out = tmp_path / "command.nii"
    assert command("segment", case_folder, "-o", out, "--recipe", tmp_path / "recipe.json")[0] == 0
    return voxels(out).any() and np.array_equal(voxels(out), voxels(tmp_path / "viewer.nii"))


def test_run_all_table_chart_grid_and_csv(opened, case_folder, tmp_path):
    app, metrics = opened, opened.page("Metrics")
    comparison, scan = metrics.comparison, fuzzyseg.load(case_folder)
    app.press(metrics.run_all_button)
    assert comparison.table.column_text(0) == list(METHODS)
    for name in METHODS:
        np.testing.assert_array_equal(app.layer(name).data, fuzzyseg.segment(scan, name).labels)
    comparison.table.sortByColumn(1, Qt.SortOrder.DescendingOrder)
    assert comparison.table.column_text(1) == [f"{dice:.4f}" for _, dice in comparison.chart.bars]

    drawing = app.viewer.add_labels(
        np.zeros_like(app.layer("fcm").data),
        name="=mine",
        **{key: getattr(app.layer("FLAIR"), key) for key in ("scale", "translate", "units")},
    )
    drawing.data = (app.layer("ground truth").data > 0).astype(np.uint8)
    app.settle()
    app.press(metrics.score_button)
    app.press(comparison.export_button, tmp_path / "table.csv")
    with (tmp_path / "table.csv").open() as file:
        dice = {row["method"]: row["dice"] for row in csv.DictReader(file)}
    assert (len(dice), dice["'=mine"]) == (len(METHODS) + 1, "1.0")

    showing = {layer.name for layer in app.viewer.layers if layer.visible}
    app.press(comparison.grid)
    grid = comparison.grid_view
    titles, before = [tile.title for tile in grid.tiles], grid.tiles[0].picture.tobytes()
    assert {method.title for method in METHODS.values()} | {"ground truth", "=mine"} == set(titles)
    assert (grid.isVisible(), len(app.names)) == (True, len(METHODS) + 6)
    app.wheel(2, grid)
    assert grid.tiles[0].picture.tobytes() != before
    app.press(comparison.grid)
    assert not grid.isVisible()
    assert {layer.name for layer in app.viewer.layers if layer.visible} == showing


def test_a_recipe_gives_the_viewers_voxels(opened, command, case_folder, tmp_path):
    editor = opened.choose("fcm-m2").editor
    opened.press(editor.published_button)
    editor.preprocessing.fields["noise_variance"].value = 0.005
    editor.general.fields["seed"].value = 7
    recipe = recipe_of(opened.run("fcm-m2", negation="yager"))
    assert (recipe.seed, recipe.preprocessing.brain_mask) == (7, False)
    assert same_from_the_command_line(opened, editor.save_button, command, case_folder, tmp_path)
    opened.choose("auto")
    opened.press(editor.load_button, tmp_path / "recipe.json")
    assert editor.recipe == recipe


def test_the_preview_follows_settings_and_slice(opened):
    app = opened
    app.command("Most tumour")
    page = app.choose("fcm")
    app.press(page.preview)
    preview, (_, index) = app.layer("preview"), current_slice(app.viewer, app.layer("FLAIR"))
    assert np.flatnonzero(preview.data.any(axis=(1, 2))).tolist() == [index]
    size = preview.data.sum()
    app.choose("fcm", n_clusters=2)
    app.settle()
    assert preview.data.sum() > size
    app.viewer.dims.set_current_step(0, index + 2)
    app.settle()
    assert preview.data[index + 2].any()
    app.press(page.preview)
    assert "preview" not in app.names


def test_clicks_scribbles_and_undo(opened, command, case_folder, tmp_path, small):
    app, layer = opened, opened.run()
    original, page = layer.data.copy(), app.page("Correct")
    z, y, x = np.argwhere(small[1].labels == 1).mean(axis=0).round().astype(int).tolist()
    app.press(page.rows.tissues[Tissue.TUMOR])
    app.drag(layer, (z, 20, 20), (z, 20, 24), (z, 24, 24))
    assert layer.data[z, 20, 20:25].all()
    assert layer.data[z, 20:25, 24].all()
    scribbled = layer.data.copy()
    app.press(page.rows.tissues[None])
    app.drag(layer, (z, y, x))
    assert (layer.data[z, y, x], layer.data[z, 20, 20] > 0) == (0, True)
    assert same_from_the_command_line(app, page.save_button, command, case_folder, tmp_path)
    for expected in (scribbled, original):
        app.press(page.rows.undo_button)
        np.testing.assert_array_equal(layer.data, expected)
    assert not page.rows.undo_button.isEnabled()


def test_hints_from_nothing_survive_a_run(opened, small):
    app, page = opened, opened.page("Correct")
    edema = np.argwhere(small[1].labels == 2)
    app.press(page.rows.tissues[Tissue.TUMOR])
    app.drag(app.layer("FLAIR"), tuple(edema[len(edema) // 2]))
    drawn = app.layer("drawn").data.copy()
    assert drawn[small[1].labels > 0].mean() > 0.5
    app.run()
    np.testing.assert_array_equal(app.layer("drawn").data, drawn)
    assert "hints" not in app.names


def test_picking_clusters_cleaning_and_measuring(opened):
    app, layer = opened, opened.run("fcm")
    page, size = app.page("Correct"), int(layer.data.sum())
    app.press(page.rows.tools[Tool.CLUSTER])
    fourth = np.argwhere(app.layer("clusters").data == 4)
    app.drag(layer, tuple(fourth[len(fourth) // 2]))
    assert recipe_of(layer).this_case_only.clusters == (4, 5)
    grown = int(layer.data.sum())
    assert grown > size
    page.cleanup.fields["dilation"].value = 0
    app.settle()
    assert 0 < layer.data.sum() < grown
    app.press(page.measure.box)
    app.press(page.measure.outline)
    assert f"{layer.data.sum() * 2.5**3 / 1000:.1f} mL" in app.readout
    assert (page.measure.table.rowCount(), layer.contour) == (9, 1)
    assert app.layer("bounding box").data[layer.data > 0].all()


def test_preprocessing_adds_layers_that_can_be_segmented(opened):
    app, source = opened, opened.layer("FLAIR").data.copy()
    page = app.page("Preprocess")
    page.form.fields["smoothing"].value = "median"
    app.press(page.run_button)
    np.testing.assert_array_equal(app.layer("FLAIR").data, source)
    np.testing.assert_array_equal(app.layer("brain mask").data > 0, source > 0)
    editor = app.choose("fcm").editor
    editor.processed.pick(tag_of(app.layer("FLAIR preprocessed")))
    assert recipe_of(app.run("fcm")).preprocessing == page.form.settings


def test_the_ica_plot_and_sweep(opened):
    opened.run("fcm-ica")
    ica = opened.page("Segment").ica
    best, _, empires = np.array(ica.chart.points).T
    assert (np.diff(best) <= 0).all()
    assert empires[0] == 5
    ica.clusters.setText("3, 5")
    ica.countries.setText("30")
    opened.press(ica.sweep_button)
    assert [(row["clusters"], row["countries"]) for row in ica.rows] == [(3, 30), (5, 30)]
    assert ica.rows[1]["dice"] > 0.7


def test_tuning_is_marked_as_fitted_and_can_be_applied(opened, tmp_path):
    app, page = opened, opened.page("Tune")
    page.method.pick("fcm-m2")
    app.command("Most tumour")
    page.scope.pick("Current slice")
    page.budget.fields["generations"].value = 4
    page.ranges.rows["m"][1].value = 3.0
    app.press(page.run_button)
    assert "fitted" in app.message
    assert len(page.chart.points) >= 4
    assert app.layer("fcm-m2 tuned on a slice").data.any(axis=(1, 2)).sum() == 1
    app.press(page.save_button, tmp_path / "tuned.json")
    app.press(page.apply_button)
    assert recipe_of(app.run("fcm-m2")) == fuzzyseg.load_recipe(tmp_path / "tuned.json")
    assert "fitted" in app.message
    metrics = app.page("Metrics")
    app.press(metrics.figure_button)
    titles = [axes.get_title() for axes in metrics.figure.figure.matplotlib.axes]
    assert titles[-1].startswith(f"{METHODS['fcm-m2'].title} (fitted)")
    app.press(metrics.figure.save_button, tmp_path / "figure.svg")
    assert "(fitted)" in (tmp_path / "figure.svg").read_text()


def test_a_duplicate_of_unsaved_work_is_unsaved(opened):
    layer = opened.run("fcm")
    layer.paint((20, 20, 20), 1)
    opened.viewer.layers.selection.active = layer
    _duplicate_layer(opened.viewer.layers)
    opened.settle()
    assert tag_of(opened.layer("fcm copy")).document.is_unsaved


def test_the_oedema_brush_makes_no_core_out_of_flair_alone(app, case_folder):
    app.open(next(case_folder.glob("*flair*")))
    layer = app.run()
    app.page("Correct")
    app.key("Q", "B")
    assert (layer.mode, tag_of(layer).document.convention.regions) == ("paint", ("WT",))


def test_cancel_stops_every_job(opened):
    tune = opened.page("Tune")
    tune.budget.fields["generations"].value = 100_000
    opened.press(tune.run_button, wait=False)
    metrics = opened.page("Metrics")
    opened.press(metrics.run_all_button, wait=False)
    assert (tune.jobs.busy, metrics.jobs.busy) == (True, True)
    opened.panel.messages.cancel_button.click()
    assert (tune.jobs.busy, metrics.jobs.busy) == (False, False)


def test_cancelling_a_search_keeps_the_best_so_far(opened):
    app, page = opened, opened.page("Tune")
    page.method.pick("fcm-m3")
    page.budget.fields["generations"].value = 100_000
    app.press(page.run_button, wait=False)
    app.until(lambda: "fcm-m3 tuned" in app.names)
    app.press(app.panel.messages.cancel_button)
    assert "best so far is kept" in app.message
    assert recipe_of(app.layer("fcm-m3 tuned")) == page.best


def test_hints_build_on_painted_and_opened_labels(opened, case_folder, tmp_path):
    app, page = opened, opened.page("Correct")
    app.open(fuzzyseg.save(fuzzyseg.segment(case_folder), tmp_path / "network"))
    layer = app.layer("network")
    for z in (24, 30):
        layer.data_setitem(tuple(np.array([[z], [50], [12]])), 4)
        painted = layer.data.copy()
        if not page.rows.tissues[Tissue.TUMOR].isChecked():
            app.press(page.rows.tissues[Tissue.TUMOR])
        app.drag(layer, (z, 20, 20))
        assert layer.data[z, 20, 20]
        np.testing.assert_array_equal(layer.data[painted > 0], painted[painted > 0])
    assert not page.save_button.isEnabled()
    app.press(page.rows.undo_button)
    np.testing.assert_array_equal(layer.data, painted)


def test_scores_go_when_painted_over_and_a_copy_is_no_truth(opened):
    app, layer, truth = opened, opened.run("fcm"), opened.layer("ground truth")
    page = app.page("Metrics")
    for edited in (layer, truth):
        app.press(page.score_button)
        assert page.comparison.rows
        edited.paint((20, 20, 20), 1)
        app.settle()
        assert not page.comparison.rows
    app.viewer.layers.selection.active = truth
    _duplicate_layer(app.viewer.layers)
    app.settle()
    assert (page.truth.value, "ground truth copy" in app.names) == (truth, True)
