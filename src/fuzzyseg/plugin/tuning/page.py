"""Fit a method's settings to ground truth with the GA or ICA: on a slice, a volume or a cohort."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from fuzzyseg.cohort.entries import Options
from fuzzyseg.cohort.tuning import tune_cohort
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.optimization.search import Optimizer
from fuzzyseg.core.progress import Progress, forwarding, quietly, report
from fuzzyseg.io.discovery import find_cases
from fuzzyseg.pipeline.labels import check_same_grid
from fuzzyseg.pipeline.prepare import working_axes
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.plugin.segmenting.recipe_editor import ask_and_save_recipe, method_choice
from fuzzyseg.plugin.state import display
from fuzzyseg.plugin.state.tags import KEY, CaseKey
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.tuning.ranges import RangesEditor
from fuzzyseg.plugin.viewing.slices import current_slice
from fuzzyseg.plugin.widgets.charts import LineChart
from fuzzyseg.plugin.widgets.forms import Form
from fuzzyseg.plugin.widgets.page import Page
from fuzzyseg.plugin.widgets.parts import Choice, convention_choice, folded, labelled, row
from fuzzyseg.tuning import space
from fuzzyseg.tuning.fitness import mean_dice, one_slice
from fuzzyseg.tuning.search import (
    COHORT_BUDGET,
    COHORT_FOLDS,
    Generation,
    Tuned,
    optimizer_named,
    tune,
)

VOLUME, SLICE, COHORT = "Whole scan", "Current slice", "Folder of cases"
_PAPER_BUDGET = (30, 50)


class TunePage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.best: Recipe | None = None
        self._best_so_far = ""
        self._offered: object = None
        self.method = method_choice()
        self.method.activated.connect(
            lambda: workspace.set_recipe(workspace.recipe(self.method.value))
        )
        self.scope = Choice(
            "A folder is cross-validated by case; a single scan can only be fitted.",
        )
        self.optimizer = Choice("The search.", {"Genetic algorithm": "ga", "ICA": "ica"})
        self.truth_convention = convention_choice("truth")
        self.budget, self.advanced = Form(lambda s: not s.advanced), Form(lambda s: s.advanced)
        for form in (self.budget, self.advanced):
            form.edited.connect(self._show_optimizer)
            form.refused.connect(self.show_error)
        self.ranges, self.chart = RangesEditor(), LineChart("Dice (fitted)", "generation")
        self.scope.activated.connect(self._reset)
        self.optimizer.activated.connect(self._reset_optimizer)
        self.default_button = self.button("Default ranges", "Where settings matter.", self._reset)
        self.published_button = self.button(
            "Published ranges",
            "Those of the fuzzy-metric paper.",
            lambda: self._show_ranges(space.published_ranges),
        )
        self.run_button = self.starter("Tune", "Search for the highest Dice (F1).", self.run)
        self.apply_button = self.button(
            "Apply", "Give the best settings to the method.", self._apply
        )
        self.save_button = self.button(
            "Save recipe",
            "Write the best settings.",
            lambda: ask_and_save_recipe(self, self._best()),
        )
        workspace.recipe_changed.connect(self.refresh)
        body = [
            labelled("Method", self.method),
            labelled("Fit to", self.scope),
            labelled("Search", self.optimizer),
            self.budget,
            folded("Ranges", self.ranges, row(self.default_button, self.published_button)),
            folded("Advanced", self.advanced, labelled("Truth labels", self.truth_convention)),
        ]
        self.lay_out(body, [self.chart, row(self.run_button, self.apply_button, self.save_button)])

    @property
    def recipe(self) -> Recipe:
        return self.workspace.recipe(self.workspace.method)

    def refresh(self) -> None:
        self.method.select(self.workspace.method)
        # Settings that are tuned on a slice must mean the same on the volume.
        scopes = (VOLUME, SLICE, COHORT) if self.recipe.row.has_clusters else (VOLUME, COHORT)
        if len(scopes) != self.scope.count():
            chosen = self.scope.value
            self.scope.offer((name, name) for name in scopes)
            self.scope.select(chosen if chosen in scopes else VOLUME)
        offered = (
            self.workspace.method,
            list(space.searchable(self.recipe, self._ndim())),
        )
        if offered != self._offered:
            self._offered = offered
            self._reset()

    def run(self) -> None:
        recipe, optimizer, ranges = self.recipe, self.budget.settings, self.ranges.ranges
        if self.scope.value != COHORT:
            self._start(
                self._on_this_scan(recipe, optimizer, ranges), self.workspace.required().case
            )
        elif folder := self.ask_folder("Choose a folder of cases with ground truth"):
            self.run_on_folder(folder)

    def run_on_folder(self, folder: Path) -> None:
        search = (self.recipe, self.budget.settings, self.ranges.ranges, COHORT_FOLDS)
        reading = Options(not self.workspace.register, self.truth_convention.value)
        self._start(lambda: tune_cohort(find_cases(folder), *search, reading), None)

    def cancel(self) -> None:
        super().cancel()
        if self.best:
            self.say(f"Cancelled. The best so far is kept: {self._best_so_far}.")

    def _start(self, work: Callable[[], Tuned], case: CaseKey | None) -> None:
        def on_detail(detail: Any) -> None:
            if isinstance(detail, Generation):
                step = detail.step
                self.chart.add(1 - step.best_cost, 1 - step.mean_cost, step.empires)
                if not case:
                    self.best = detail.best
                    self._best_so_far = (
                        f"Dice about {1 - step.best_cost:.3f}, fitted to these cases"
                    )
            else:
                layer_data, score = detail
                self.best = layer_data[1]["metadata"][KEY].document.state.recipe
                self._best_so_far = f"Dice {score:.3f}, fitted to this scan"
                display.show(self.workspace, layer_data)

        def done(tuned: Tuned) -> None:
            self.best = tuned.recipe
            values = (f"{name} {getattr(tuned.recipe.settings, name):g}" for name in names)
            self.say(self.unless_current(case), tuned.summary(), ", ".join(values))

        self.best, names = None, list(self.ranges.ranges)
        self.chart.clear()
        self.jobs.start(work, done, on_detail)

    def _on_this_scan(
        self, recipe: Recipe, optimizer: Optimizer, ranges: Any
    ) -> Callable[[], Tuned]:
        case = self.workspace.required()
        if (truth_layer := case.truth) is None:
            raise InputError("Tuning needs this case's ground truth; open it with Open file.")
        load, grid, shown = case.loader(), case.grid, None
        load_truth = case.labels_loader(truth_layer, self.truth_convention.value)
        if self.scope.value == SLICE and case.primary.ndim > 2:
            shown = current_slice(self.workspace.viewer, case.primary)
            if shown is None:
                raise InputError("No slice of this case is showing; press Axial.")
        recipe = case.pinned(recipe)

        def work() -> Tuned:
            scan, truth = load(), load_truth()
            check_same_grid(scan.case_id, scan.grid, truth.name, truth.grid)
            start = recipe.with_fitted([scan.checksum])  # also if only one slice of it is used
            if shown:
                scan, truth = one_slice(scan, truth, *shown)
            if not truth.labels.any():
                raise InputError("The ground truth has no tumour here, so there is nothing to fit.")
            pipeline, seen = Pipeline(scan), list[Recipe]()

            def show_best(best: Recipe, fraction: float) -> None:
                if seen[-1:] == [best]:
                    return
                seen.append(best)
                with quietly():
                    result = pipeline.run(best)
                score = mean_dice(result, truth)
                if shown:
                    labels = np.zeros(grid.shape, np.uint8)
                    labels[(slice(None),) * shown[0] + (slice(shown[1], shown[1] + 1),)] = (
                        result.labels
                    )
                    result = replace(result, labels=labels, grid=grid)
                name = f"{best.method} tuned" + (" on a slice" if shown else "")
                report("Tuning", fraction, (display.result_layer(result, case.case, name), score))

            def watch(progress: Progress) -> None:
                if isinstance(progress.detail, Generation):
                    show_best(progress.detail.best, progress.fraction)

            with forwarding(watch):
                tuned = tune([lambda: (scan, truth)], start, optimizer, ranges, seed=recipe.seed)
            show_best(tuned.recipe, 1.0)
            return tuned

        return work

    def _ndim(self) -> int:
        case = self.workspace.current()
        return 2 if self.scope.value == SLICE else len(working_axes(case.grid.shape)) if case else 3

    def _reset(self) -> None:
        self._show_ranges(space.default_ranges)
        self._reset_optimizer()

    def _reset_optimizer(self) -> None:
        is_slow = self.scope.value == COHORT or not self.recipe.row.has_clusters
        budget = COHORT_BUDGET if is_slow else _PAPER_BUDGET
        self._show_optimizer(optimizer_named(self.optimizer.value, *budget))

    def _show_optimizer(self, optimizer: Optimizer) -> None:
        self.budget.show_settings(optimizer)
        self.advanced.show_settings(optimizer)

    def _show_ranges(self, choose: Callable[..., dict[str, space.Range]]) -> None:
        recipe, ndim = self.recipe, self._ndim()
        self.ranges.show_ranges(
            recipe.settings, space.searchable(recipe, ndim), choose(recipe, ndim)
        )

    def _best(self) -> Recipe:
        if self.best is None:
            raise InputError("Nothing has been tuned yet; press Tune.")
        return self.best

    def _apply(self) -> None:
        self.workspace.set_recipe(self._best())
        self.say(f"{self._best().method} now has the tuned settings.")
