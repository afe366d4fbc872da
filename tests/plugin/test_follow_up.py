"""The Follow-up page, on a phantom that is scanned twice."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from driver import LEFT
from files import motion, write_case

import fuzzyseg
from fuzzyseg.core.evaluation.overlap import dice
from fuzzyseg.core.registration.placed import Placed
from fuzzyseg.core.registration.rigid import resampled
from fuzzyseg.plugin.viewing.slices import crosshair


def turned(grid, array, nearest=False):
    moved = motion((4, -3, 5), (5, -3, 4)) @ grid.affine
    return resampled(Placed(array, grid.affine), moved, grid.shape, nearest=nearest)


@pytest.fixture
def page(app, small, tmp_path):
    scan = small[0]
    later = replace(scan, sequences={n: turned(scan.grid, a) for n, a in scan.sequences.items()})
    for name, each in (("p_2020-01-01", scan), ("p_2020-03-01", later)):
        write_case(tmp_path / "p" / name, each)
    page = app.page("Follow-up")
    app.press(page.folder_button, tmp_path / "p")
    assert page.visits.column_text(1) == ["baseline", "stable"]
    return page


def test_the_visits_are_linked_and_every_edit_is_followed(app, page, small, tmp_path):
    workspace, strip = app.panel.workspace, page.strip
    assert [tile.title[-6:] for tile in strip.tiles] == [" day 0", "day 60"]
    page.mode.pick("Scans only")
    first, second = (np.asarray(tile.picture).ravel() for tile in strip.tiles)
    assert np.corrcoef(first, second)[0, 1] > 0.97

    app.qtbot.mouseClick(strip, LEFT, pos=strip.areas()[0].center().toPoint())
    app.settle()
    assert workspace.current().case.name == "p_2020-01-01"
    page.lesions.cellClicked.emit(1, 0)
    app.settle()
    layer, before = workspace.current().prediction, page.chart.series["ET"]
    assert (page.series.at, bool(layer.data[crosshair(app.viewer, layer)])) == (1, True)

    layer.data_setitem(tuple(np.mgrid[28:34, 18:24, 22:28].reshape(3, -1)), 3)
    app.settle()
    assert page.chart.series["ET"] == [before[0], pytest.approx(before[1] + 216 * 2.5**3 / 1000)]
    assert page.visits.column_text(1)[1] == "progression"
    assert page.lesions.column_text(2)[-1] == "new"

    app.press(page.save_button, tmp_path / "out")
    visits = sorted((tmp_path / "p").iterdir())
    again = fuzzyseg.follow(visits, tmp_path / "out").visits[1]  # it keeps the viewer's edit
    assert (again["labels"], again["ET_ml"]) == ("corrected", page.chart.series["ET"][1])


def test_a_mask_is_carried_and_callipers_are_moved(app, page, small, tmp_path):
    page.visits.cellClicked.emit(0, 0)
    app.settle()
    earlier = app.panel.workspace.current().prediction.data
    app.press(page.carry_button)
    carried = app.panel.workspace.current().prediction
    assert (page.series.at, carried.name.split()[0]) == (1, "carried")
    assert dice(carried.data > 0, turned(small[0].grid, earlier, nearest=True) > 0) > 0.95

    app.press(page.callipers_button)
    lines, before = app.viewer.layers[-1], float(page.visits.column_text(3)[1])
    lines.selected_data = {0}
    start, end = lines.data[0]
    app.drag(lines, end, (start + 3 * end) / 4, (start + end) / 2)
    assert float(page.visits.column_text(3)[1]) == pytest.approx(before / 2, rel=0.1)
    app.press(page.save_button, tmp_path / "out")
    with (tmp_path / "out" / "visits.csv").open(encoding="utf-8-sig") as file:
        row = list(csv.DictReader(file))[1]
    assert "by hand" in row["notes"]
    assert float(row["sum_of_products_mm2"]) == pytest.approx(before / 2, rel=0.1)


def test_a_mask_that_came_with_a_visit_is_mended_and_a_visit_can_be_added(app, small, tmp_path):
    scan, truth = small[0], small[1]
    folders = [write_case(tmp_path / f"Brats18_Test_{n}_1", scan, truth) for n in (1, 2, 3)]
    page = app.page("Follow-up")
    for folder in folders:
        app.open(folder)
        if folder is not folders[0]:
            app.press(page.compare_button)
    assert page.visits.column_text(5) == ["own mask"] * 3
    before = page.chart.series["WT"][2]
    app.key("B", "Q")
    app.drag(app.panel.controls.editor.layer, (30, 20, 20))
    assert before < page.chart.series["WT"][2] < 1.1 * before
    assert page.visits.column_text(5) == ["own mask", "own mask", "corrected"]
