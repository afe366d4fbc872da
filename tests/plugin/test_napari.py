"""The plugin through napari's own menus, reader and writer, and beside other plugins' layers."""

import os
import subprocess
import sys
from importlib.resources import files as package_files

import dask.array as da
import nibabel as nib
import numpy as np
import pytest
from driver import PATIENCE
from files import tumor_slice, voxels
from npe2 import PluginManifest
from qtpy.QtGui import QOpenGLContext
from qtpy.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox, QScrollArea, QTabBar
from superqt import QCollapsible

import fuzzyseg
from fuzzyseg.methods import METHODS
from fuzzyseg.plugin.panel.docks import PAGES
from fuzzyseg.plugin.state.window import canvas_widget

MANIFEST = PluginManifest.from_file(package_files("fuzzyseg") / "napari.yaml").contributions


def test_every_method_has_a_dock_and_a_menu_entry(viewer, qtbot):
    menu = {item.command for item in MANIFEST.menus["napari/layers/segment"]}
    assert {f"fuzzyseg.{name.replace('-', '_')}" for name in METHODS} <= menu
    docks = {
        each.display_name: viewer.window.add_plugin_dock_widget("fuzzyseg", each.display_name)[1]
        for each in MANIFEST.widgets
    }
    assert [docks[method.title].page.editor.name for method in METHODS.values()] == list(METHODS)
    viewer.open_sample("fuzzyseg", "phantom")
    docks["KMFCM"].page.run_button.click()
    qtbot.waitUntil(lambda: "kmfcm" in viewer.layers, timeout=PATIENCE)


@pytest.mark.parametrize(
    ("key", "labels"), [("phantom_non_enhancing", [0, 1, 2]), ("phantom_healthy", [0])]
)
def test_samples(viewer, key, labels):
    truth = viewer.open_sample("fuzzyseg", key)[-1]
    assert (np.unique(truth.data).tolist(), truth.contour) == (labels, 1)


def test_a_hand_drawing_is_saved_on_the_files_own_voxels(viewer, case_folder, tmp_path):
    for path in case_folder.iterdir():
        nib.save(nib.load(path).as_reoriented([[2, -1], [0, 1], [1, -1]]), path)
    truth = viewer.open(case_folder, plugin="fuzzyseg")[-1]
    viewer.layers.selection.active = viewer.layers["FLAIR"]
    viewer._new_labels()  # what napari's own button calls
    viewer.layers[-1].data[:] = truth.data
    viewer.layers[-1].save(str(tmp_path / "drawn.nii.gz"), plugin="fuzzyseg")
    source = next(case_folder.glob("*seg*"))
    np.testing.assert_array_equal(voxels(tmp_path / "drawn.nii.gz"), voxels(source))
    saved, header = nib.load(tmp_path / "drawn.nii.gz").header, nib.load(source).header
    for field in ("qform_code", "sform_code", "srow_x", "srow_y", "srow_z"):
        np.testing.assert_array_equal(saved[field], header[field])
    assert b"brats2018" in saved["descrip"].item()
    with pytest.raises(OSError, match="holds edited labels"):
        truth.save(str(tmp_path / "drawn.nii.gz"), plugin="fuzzyseg")


def test_labels_on_no_known_grid_are_not_guessed_at(viewer, tmp_path):
    layer = viewer.add_labels(np.ones((5, 6, 7), np.uint8))
    with pytest.raises(OSError, match="grid of these labels is unknown"):
        layer.save(str(tmp_path / "out.nii.gz"), plugin="fuzzyseg")
    assert not list(tmp_path.iterdir())


def test_layers_from_the_console_dask_and_rgb(app, small):
    scan, truth = small
    placed = {"scale": scan.grid.spacing, "translate": (5, 6, 7)}
    for name, image in scan.sequences.items():
        app.viewer.add_image(da.from_array(image, chunks=20), name=f"p7_{name}", **placed)
    app.viewer.add_image(truth.labels, name="p7_seg", **placed)
    assert [len(case.images) for case in app.panel.workspace.cases()] == [4]
    result = app.run()
    expected = fuzzyseg.auto(**scan.sequences, spacing=scan.grid.spacing).labels
    np.testing.assert_array_equal(result.data, expected)
    assert result.translate.tolist() == [5, 6, 7]
    grey, mask = tumor_slice(*small)
    app.viewer.add_image(np.dstack([grey] * 3), name="photo")
    assert app.run("fcm").data[mask].mean() > 0.8


@pytest.mark.parametrize("name", PAGES)
def test_pages_fit_a_laptop_and_explain_themselves(opened, name):
    opened.choose("fcm-ica")
    page = opened.page(name)
    for section in page.findChildren(QCollapsible):
        assert not section.isExpanded()
        section.expand(animate=False)
    opened.settle()
    window = opened.viewer.window._qt_window
    assert (window.width() <= 1366, window.height() <= 768) == (True, True)
    scroll = page.findChild(QScrollArea)
    assert scroll.widget().minimumSizeHint().width() <= scroll.viewport().width()
    for kind in (QAbstractButton, QAbstractSpinBox, QComboBox):
        for control in opened.panel.findChildren(kind):
            if control.isVisible() and not isinstance(control.parent(), QTabBar):
                assert control.toolTip(), control


def test_two_jobs_while_painting(opened):
    segment, tune = opened.choose("fcm-m2"), opened.page("Tune")
    truth, strokes = opened.layer("ground truth"), 0
    tune.budget.fields["generations"].value = 100_000
    opened.press(tune.run_button, wait=False)
    while tune.jobs.busy and not (len(tune.chart.points) >= 10 and "fcm-m2" in opened.names):
        if not segment.jobs.busy:
            segment.run_button.click()
        strokes += 1
        truth.paint((truth.data.shape[0] // 2, 5, 5), strokes % 2)
        opened.qtbot.wait(5)
    opened.until(lambda: not segment.jobs.busy)  # Cancel stops the job that began last
    opened.press(opened.panel.messages.cancel_button)
    assert strokes > 1
    assert opened.layer("fcm-m2").data.any()
    assert opened.layer("fcm-m2 tuned").data.any()


def test_under_pyqt6_and_the_workqueue_layer(request):
    """Both are chosen when a process starts, so these tests run again in another."""
    chosen = "open_run_score or while_painting or scribbles or closing or ica_plot or three_planes"
    settings = {"QT_API": "pyqt6", "PYTEST_QT_API": "pyqt6"}
    run = subprocess.run(
        [sys.executable, "-m", "pytest", request.path.parent, "-k", chosen],
        env=os.environ | settings | {"NUMBA_THREADING_LAYER": "workqueue"},
        capture_output=True,
        text=True,
    )
    assert run.returncode == 0, run.stdout[-4000:] + run.stderr[-4000:]
    assert "PyQt6" in run.stdout


def test_layers_are_removed_in_the_canvas_own_opengl_context(opened):
    canvas, current = canvas_widget(opened.viewer), []
    opened.viewer.layers.events.removed.connect(
        lambda _: current.append(QOpenGLContext.currentContext())
    )
    canvas.doneCurrent()
    opened.viewer.layers.pop()
    assert current == [canvas.context()]
