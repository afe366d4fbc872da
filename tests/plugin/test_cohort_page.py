import csv
import gc
import threading
import weakref

import numpy as np
import pytest
from driver import answer
from files import tumor_slice, voxels, write_case, write_picture
from qtpy.QtCore import Qt

import fuzzyseg
from fuzzyseg.cohort.review import read_review
from fuzzyseg.editing.recovery import recovery_folder


@pytest.fixture
def root(tmp_path):
    for seed in range(3):
        write_case(tmp_path / "data" / f"case{seed}", *fuzzyseg.phantom(voxel_size=3, seed=seed))
    return tmp_path / "data"


@pytest.fixture
def page(app, root):
    """The Cohort page after a batch."""
    page = app.page("Cohort")
    app.press(page.folder_button, root)
    page.truth_convention.setCurrentText("brats2023")
    app.press(page.run_button)
    assert app.message.startswith("3 cases done, 0 failed.")
    return page


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_sort_open_correct_and_move_on(app, page):
    table = page.list.table
    table.sortByColumn(2, Qt.SortOrder.AscendingOrder)
    order, dice = table.column_text(0), table.column_text(2)
    assert dice == sorted(dice)
    cell = table.visualItemRect(table.item(0, 0)).center()
    app.qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=cell)
    app.settle()
    assert (app.files.case.currentText(), app.names[-2:]) == (order[0], ["auto", "ground truth"])

    app.layer("auto").paint((20, 20, 20), 2)
    painted = app.layer("auto").data.copy()
    answer("Cancel")
    app.press(page.steps["next"])
    assert app.files.case.currentText() == order[0]
    answer("Save")
    app.qtbot.keyClick(table, Qt.Key.Key_Down)
    app.settle()
    assert (app.files.case.currentText(), len(app.names)) == (order[1], 6)
    assert not app.layer("auto").data[20, 20, 20]
    saved = page.folder.root / "corrections" / "auto" / f"{order[0]}.nii.gz"
    np.testing.assert_array_equal(voxels(saved), painted[::-1].T)
    app.press(page.steps["previous"])
    np.testing.assert_array_equal(app.layer("auto corrected").data, painted)
    app.choose("kmeans")
    app.settle()
    assert table.column_text(2) == [""] * 3


def test_a_review_from_the_keyboard_reaches_the_tables_and_the_export(app, page, root, tmp_path):
    app.key("N", "A")
    app.layer("auto").paint((20, 20, 20), 2)
    painted = app.layer("auto").data.copy()
    app.until(lambda: list(recovery_folder().glob("*.npz")))
    app.key("A")
    app.until(lambda: not list(recovery_folder().glob("*.npz")))
    app.qtbot.keyClicks(page.note, "moved too much")
    app.press(page.steps["reject"])
    assert page.list.table.column_text(1) == ["accepted", "corrected", "rejected"]
    assert page.list.progress.text() == "3 of 3 reviewed"
    page.review.scoring.result()
    scores = {(r["method"], r["case"]) for r in rows_of(page.folder.root / "scores.csv")}
    assert len([each for each in scores if each[0] == "auto"]) == 3
    assert [case for method, case in scores if "correct" in method] == ["case1"]
    assert "moved too much" in page.folder.report.read_text()

    (tmp_path / "final").mkdir()
    app.press(page.export_button, tmp_path / "final")
    masks = sorted((tmp_path / "final").rglob("*.nii.gz"))
    assert [each.name for each in masks] == ["case0.nii.gz", "case1.nii.gz"]
    np.testing.assert_array_equal(voxels(masks[1]), painted[::-1].T)
    page.list.filter.pick("Corrected")
    assert [page.list.table.isRowHidden(row) for row in range(3)] == [True, False, True]

    app.viewer.layers.clear()
    app.press(page.folder_button, root)
    assert (app.files.case.currentText(), page.note.text()) == ("case2", "moved too much")


def test_an_edit_on_its_way_holds_a_verdict_back_and_reaches_no_other_case(app, page):
    def slow_erasing(_, now):
        gate.wait(30)
        return now.edited(0 * now.labels)

    app.key("N")
    first, gate, editor = app.files.case.currentText(), threading.Event(), page.tools.editor
    editor.edit("lesion", slow_erasing)
    app.press(page.steps["accept"], wait=False)
    assert ("still being made" in app.message, page.review.jobs.busy) == (True, False)
    editor.cancel()
    app.press(page.steps["next"], wait=False)
    editor.edit("lesion", slow_erasing)  # while the next case loads
    app.until(lambda: app.files.case.currentText() != first)
    gate.set()
    app.settle()
    assert app.layer("auto").data.any()


def test_saving_is_no_verdict_and_a_rejection_holds_until_it_is_lifted(app, page):
    table = page.list.table
    app.key("N")
    volume = table.column_text(4)[0]
    app.layer("auto").paint((20, 20, 20), 2)
    answer("Save")
    app.press(page.steps["reject"])
    app.layer("auto").paint((20, 20, 20), 2)
    answer("Save")
    app.press(page.steps["previous"])
    assert table.column_text(1) == ["rejected", "to do", "to do"]
    assert (table.column_text(5)[1][0], "unfinished" in table.item(1, 5).toolTip()) == ("⚑", True)
    assert page.steps["reject"].text() == "Lift rejection"
    app.press(page.steps["reject"])
    assert table.column_text(1)[0] == "to do"
    app.key("A")
    page.review.scoring.result()
    app.until(lambda: table.column_text(4)[0])
    assert table.column_text(1)[0] == "corrected"
    assert float(table.column_text(4)[0]) > float(volume)


def test_a_case_is_reviewed_with_no_batch_and_only_on_the_scans_shown(app, root, tmp_path):
    page = app.page("Cohort")
    app.press(page.folder_button, root)
    app.key("N")
    assert not page.folder.root.exists()
    app.press(page.steps["reject"])
    write_case(root / "case0", *fuzzyseg.phantom(voxel_size=3, seed=9))
    app.press(page.steps["previous"])
    assert "have changed" in app.message
    app.press(page.folder_button, root)
    assert page.list.table.column_text(1) == ["to do"] * 3


def test_cases_that_were_left_are_freed(app, page):
    arrays = []
    for step in ("next", "next", "next", "previous", "previous"):
        app.press(page.steps[step])
        arrays += [weakref.ref(app.layer(name).data) for name in ("FLAIR", "auto")]
    gc.collect()
    assert [each() is not None for each in arrays] == [False] * 8 + [True] * 2


def test_stepping_through_pictures_passes_a_bad_one(app, small, tmp_path):
    grey = tumor_slice(*small)[0]
    for name, step in (("a", 1), ("c", 2)):
        write_picture(tmp_path / "slices" / f"{name}.jpg", grey[::step, ::step])
    (tmp_path / "slices" / "b.jpg").write_bytes(b"")
    page, seen = app.page("Cohort"), []
    app.press(page.folder_button, tmp_path / "slices")
    for _ in range(3):
        app.press(page.steps["next"])
        seen.append(app.names or app.message)
    assert seen == [["a"], "b.jpg is empty.", ["c"]]


def test_tuning_on_a_folder_reports_the_held_out_score(app, root):
    page = app.page("Tune")
    page.method.pick("fcm")
    page.scope.pick("Folder of cases")
    page.budget.fields["generations"].value = 2
    app.press(page.run_button, root)
    assert "held-out" in app.message.lower()
    assert page.best.method == "fcm"


def test_a_note_is_on_disk_while_it_is_being_typed(app, root):
    page = app.page("Cohort")
    app.press(page.folder_button, root)
    app.press(page.steps["next"])
    app.qtbot.keyClicks(page.note, "half a sent")
    app.settle()
    assert read_review(page.review.case.stored).note == "half a sent"
    assert page.export_button.isVisible()
