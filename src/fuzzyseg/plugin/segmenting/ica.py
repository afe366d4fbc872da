"""What the ICA method adds to its page: the live plot and the sensitivity sweep."""

import re
from typing import Any

from qtpy.QtWidgets import QLineEdit, QSpinBox, QVBoxLayout, QWidget

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.optimization.search import Step
from fuzzyseg.io.tables import write_csv
from fuzzyseg.plugin.widgets.charts import LineChart
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import Table, folded, labelled, row
from fuzzyseg.tuning.sweep import sensitivity_sweep

_TITLES = {"dice_sd": "Dice SD", "cost": "Cost J", "cost_sd": "J SD"}


class IcaSection(QWidget):
    METHOD = "fcm-ica"

    def __init__(self, page: Section) -> None:
        super().__init__()
        self._page = page
        self.rows: list[dict[str, Any]] = []
        self.chart = LineChart("cost", "round")
        self.clusters, self.countries = QLineEdit("2, 3, 5"), QLineEdit("30, 50, 70")
        self.clusters.setToolTip("The cluster counts to try.")
        self.countries.setToolTip("The country counts to try.")
        self.repeats = QSpinBox()
        self.repeats.setRange(1, 100)
        self.repeats.setValue(3)
        self.repeats.setToolTip("How many seeds each pair of counts is run with.")
        self.sweep_button = page.starter("Sweep", "Run every pair of counts.", self._sweep)
        self.export_button = page.button("Export CSV", "Save the table.", self._export)
        self.table = Table("Means over the seeds. Scores need ground truth.")
        self.table.hide()
        self.export_button.setEnabled(False)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(
            folded(
                "Sensitivity sweep",
                labelled("Clusters", self.clusters),
                labelled("Countries", self.countries),
                labelled("Seeds", self.repeats),
                row(self.sweep_button, self.export_button),
                self.table,
            )
        )

    def plot(self, detail: object) -> bool:
        """Whether `detail` was a round of the search."""
        if isinstance(detail, Step):
            self.chart.add(detail.best_cost, detail.mean_cost, detail.empires)
        return isinstance(detail, Step)

    def _sweep(self) -> None:
        workspace = self._page.workspace
        case, recipe = workspace.required(), workspace.recipe(self.METHOD)
        load, truth = case.loader(), case.truth
        load_truth = case.labels_loader(truth) if truth else lambda: None
        counts = _counts(self.clusters.text()), _counts(self.countries.text())
        repeats = self.repeats.value()
        self._page.jobs.start(
            lambda: sensitivity_sweep(load(), load_truth(), recipe, *counts, repeats), self._show
        )

    def _show(self, rows: list[dict[str, Any]]) -> None:
        self.rows = rows
        self.table.fill(
            [_TITLES.get(name, name.capitalize()) for name in rows[0]],
            [list(each.values()) for each in rows],
            lambda _, value: "undefined" if value is None else f"{value:.4g}",
        )
        self.table.show()
        self.export_button.setEnabled(True)
        self._page.say(f"Swept {len(rows)} pairs of counts.")

    def _export(self) -> None:
        if path := self._page.ask_target("Export the sweep", "sweep.csv", "CSV (*.csv)"):
            write_csv(path, self.rows)
            self._page.say(f"Saved {path.name}.")


def _counts(typed: str) -> list[int]:
    if not re.fullmatch(r"[\s,;]*\d[\d\s,;]*", typed):
        raise InputError(f"'{typed}' is not a list of whole numbers, such as 2, 3, 5.")
    return [int(number) for number in re.findall(r"\d+", typed)]
