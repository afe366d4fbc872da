import numpy as np
import pytest
from files import tumor_slice, voxels, write_case, write_picture
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QApplication, QMessageBox

import fuzzyseg


@pytest.fixture
def root(tmp_path):
    for seed in range(3):
        write_case(tmp_path / "data" / f"case{seed}", *fuzzyseg.phantom(voxel_size=3, seed=seed))
    return tmp_path / "data"


def answer(button):
    """Press a button of the question that is about to appear."""
    standard = getattr(QMessageBox.StandardButton, button)

    def look():
        if question := QApplication.activeModalWidget():
            question.button(standard).click()
        else:
            QTimer.singleShot(10, look)

    look()


def test_batch_sort_open_correct_and_move_on(app, root):
    page = app.page("Cohort")
    app.press(page.folder_button, root)
    app.press(page.run_button)
    assert all("brats2023 or msd" in flag for flag in page.table.column_text(2))
    page.truth_convention.setCurrentText("brats2023")
    app.press(page.run_button)
    assert page.status.text() == "3 cases done, 0 failed."
    page.table.sortByColumn(1, Qt.SortOrder.AscendingOrder)
    order, dice = page.table.column_text(0), page.table.column_text(1)
    assert dice == sorted(dice)
    cell = page.table.visualItemRect(page.table.item(0, 0)).center()
    app.qtbot.mouseClick(page.table.viewport(), Qt.MouseButton.LeftButton, pos=cell)
    app.settle()
    assert (app.files.case.currentText(), app.names[-2:]) == (order[0], ["ground truth", "auto"])

    app.layer("auto").paint((20, 20, 20), 2)
    painted = app.layer("auto").data.copy()
    answer("Cancel")
    app.press(page.next_button)
    assert app.files.case.currentText() == order[0]
    answer("Save")
    app.press(page.next_button)
    assert (app.files.case.currentText(), len(app.names)) == (order[1], 6)
    saved = page.folder.root / "corrections" / "auto" / f"{order[0]}.nii.gz"
    np.testing.assert_array_equal(voxels(saved), painted[::-1].T)
    app.press(page.previous_button)
    np.testing.assert_array_equal(app.layer("auto corrected").data, painted)
    app.choose("kmeans")
    app.settle()
    assert page.table.column_text(1) == [""] * 3


def test_stepping_through_pictures_passes_a_bad_one(app, small, tmp_path):
    grey = tumor_slice(*small)[0]
    for name, step in (("a", 1), ("c", 2)):
        write_picture(tmp_path / "slices" / f"{name}.jpg", grey[::step, ::step])
    (tmp_path / "slices" / "b.jpg").write_bytes(b"")
    page, seen = app.page("Cohort"), []
    app.press(page.folder_button, tmp_path / "slices")
    for _ in range(3):
        app.press(page.next_button)
        seen.append(app.names or page.browser.status.text())
    assert seen == [["a"], "b.jpg is empty.", ["c"]]


def test_tuning_on_a_folder_reports_the_held_out_score(app, root):
    page = app.page("Tune")
    page.method.pick("fcm")
    page.scope.pick("Folder of cases")
    page.budget.fields["generations"].value = 2
    app.press(page.run_button, root)
    assert "held-out" in page.status.text().lower()
    assert page.best.method == "fcm"
