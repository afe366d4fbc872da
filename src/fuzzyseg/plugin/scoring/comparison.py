"""A row for each method or layer, a bar chart, and all results side by side."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from qtpy.QtWidgets import QVBoxLayout, QWidget

from fuzzyseg.cohort import shareable
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.scores import SCORE_TITLES, format_score
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.words import FITTED
from fuzzyseg.io.tables import write_csv
from fuzzyseg.methods import METHODS
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.scoring import Scores, compare
from fuzzyseg.plugin.scoring.grid_view import GridView
from fuzzyseg.plugin.state import display
from fuzzyseg.plugin.state.layers import set_visible
from fuzzyseg.plugin.state.tags import CaseKey, edit_mark, tag_of
from fuzzyseg.plugin.widgets.charts import BarChart
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import Choice, Table, checkbox, row


class Comparison(QWidget):
    def __init__(self, page: Section, regions: Mapping[str, str]) -> None:
        super().__init__()
        self._page, self._workspace = page, page.workspace
        self._rows: dict[object, list[dict[str, Any]]] = {}  # by layer ID
        self._scored: dict[object, object] = {}  # the state of each layer then
        self._truth: object = None  # the state of the truth that all rows were scored against
        self.grid_view = GridView(self._workspace)
        self.grid_view.clicked.connect(self._leave_grid)
        self._workspace.switching.connect(self._close_grid)
        self.destroyed.connect(self.grid_view.deleteLater)
        self.region = Choice("The region that the table and the chart show.", regions)
        self.region.activated.connect(self._show)
        self.grid = checkbox("Grid view", "Show every row's layer side by side, moving together.")
        self.grid.clicked.connect(page.guarded(self._arrange))
        self.export_button = page.button("Export CSV", "Every score of every region.", self._export)
        self.table = Table("Click a heading to sort, or a row to see its layer.")
        self.table.cellClicked.connect(self._reveal)
        self.chart = BarChart("Dice, best first.")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        self.region.setSizePolicy(self.export_button.sizePolicy())
        for widget in (row(self.region, self.grid, self.export_button), self.table, self.chart):
            layout.addWidget(widget)
        layout.addStretch(1)
        self.region.setMinimumWidth(140)
        self._show()

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [each for rows in self._rows.values() for each in rows]

    @property
    def layer_ids(self) -> set[object]:
        return set(self._rows)

    def clear(self) -> None:
        self._rows, self._scored = {}, {}
        self._close_grid()
        self._show()

    def drop_outdated(self, truth: Any) -> None:
        """Forget the rows whose layer, or truth, has been deleted, replaced or edited."""
        earlier, self._truth = self._truth, truth and edit_mark(truth)
        valid = {
            layer.unique_id
            for layer in self._layers()
            if (edit_mark(layer), self._truth) == (self._scored[layer.unique_id], earlier)
        }
        self.drop(self.layer_ids - valid)

    def drop(self, layer_ids: set[object]) -> None:
        if dropped := layer_ids & self.layer_ids:
            for key in dropped:
                del self._rows[key], self._scored[key]
            self._show()

    def add(self, case: CaseKey, layer: Any, scores: Scores | None) -> None:
        if case != (shown := self._workspace.required()).case:
            return
        tag, name = tag_of(layer), shown.shareable_name(layer) + FITTED * shown.is_fitted(layer)
        self._scored[layer.unique_id] = edit_mark(layer)
        self._rows[layer.unique_id] = [
            {"case": case.name, "method": name, **each, "seconds": tag and tag.seconds}
            for each in (scores.rows() if scores else [{"region": "WT"}])
        ]
        self._show()

    def run_all(self, load_truth: Callable[[], LabelMap] | None) -> None:
        """Run every method, and score each if there is ground truth."""
        workspace, case = self._workspace, self._workspace.required()
        recipes = [case.pinned(workspace.recipe(name)) for name in METHODS]
        session = case.ready_session(fresh=True)

        def work() -> list[str]:
            truth, problems = load_truth and load_truth(), []
            for index, recipe in enumerate(recipes):
                stage = f"Running {recipe.method}"
                report(stage, index / len(recipes))
                try:
                    with session.pipeline() as pipeline, quietly():
                        pipeline.forget()  # so that each time includes its own preprocessing
                        result = pipeline.run(recipe)
                        scores = compare(LabelMap.of(result), truth) if truth else None
                except InputError as error:
                    problems.append(str(error))
                    continue
                report(
                    stage,
                    (index + 1) / len(recipes),
                    (display.result_layer(result, case.case), scores),
                )
            if len(problems) == len(recipes):
                raise InputError(problems[0])
            return [
                *dict.fromkeys(problems),
                "" if truth else "There is no ground truth to score by.",
            ]

        def add(detail: tuple[Any, Scores | None]) -> None:
            self.add(case.case, display.show(workspace, detail[0]), detail[1])

        def done(notes: list[str]) -> None:
            self._page.say("Click a row to see its layer, or tick Grid view.", *notes)
            self._reveal_named(self.chart.bars[0][0] if self.chart.bars else "")

        self._close_grid()
        self._page.jobs.start(work, done, add)

    def _show(self) -> None:
        rows = [each for each in self.rows if each["region"] == self.region.value]
        names = [name for name in SCORE_TITLES if any(name in each for each in rows)]
        names.insert(min(2, len(names)), "seconds")
        titles = {"seconds": "Time (s)", **SCORE_TITLES, "hd95": "HD95"}

        def shown(x: int, value: float | None) -> str:
            if names[x - 1] == "seconds":
                return "" if value is None else f"{value:.2f}"
            return format_score(names[x - 1], value)

        cells = [(each["method"], *map(each.get, names)) for each in rows]
        self.table.fill(("Method", *map(titles.__getitem__, names)), cells, shown)
        self.chart.set_bars({each["method"]: each["dice"] for each in rows if "dice" in each})
        self.export_button.setEnabled(bool(self._rows))

    def _layers(self) -> list[Any]:
        return [layer for layer in self._workspace.viewer.layers if layer.unique_id in self._rows]

    def _reveal(self, y: int, _x: int) -> None:
        self._reveal_named(self.table.item(y, 0).text())

    def _reveal_named(self, name: str) -> None:
        if name and not self.grid.isChecked():
            for layer in self._layers():
                set_visible(layer, self._rows[layer.unique_id][0]["method"] == name)
                if layer.visible:
                    self._workspace.viewer.layers.selection.active = layer

    def _arrange(self) -> None:
        self.grid_view.leave()
        if self.grid.isChecked():
            if not self._layers():
                self.grid.setChecked(False)
                raise InputError("There is nothing to compare yet; press Run all.")
            self.grid_view.open(self._layers())

    def hideEvent(self, _event: object) -> None:
        with suppress(RuntimeError):  # the window is closing
            self._close_grid()

    def _close_grid(self) -> None:
        self.grid.setChecked(False)
        self.grid_view.leave()

    def _leave_grid(self, number: int, *_: float) -> None:
        rows = self._rows.get(self.grid_view.layers[number].unique_id)
        self._close_grid()
        self._reveal_named(rows[0]["method"] if rows else "")

    def _export(self) -> None:
        self._page.refresh()  # napari does not announce every edit
        if path := self._page.ask_target("Export the comparison", "comparison.csv", "CSV (*.csv)"):
            write_csv(path, list(map(_shareable, self.rows)))
            self._page.say(f"Saved {path.name}.")


def _shareable(row: dict[str, Any]) -> dict[str, Any]:
    return (
        row | {"truth": shareable.file_name(row["truth"], row["case"])} if "truth" in row else row
    )
