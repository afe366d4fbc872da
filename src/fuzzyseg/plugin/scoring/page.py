"""Scores against ground truth: one layer in detail, or many side by side."""

from collections.abc import Callable
from functools import partial

from qtpy.QtWidgets import QTabWidget

from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.evaluation.scores import SCORE_TITLES, format_score
from fuzzyseg.core.progress import report
from fuzzyseg.core.tissues import REGIONS
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.scoring import Pair, Scores
from fuzzyseg.plugin.correcting.controls import Controls
from fuzzyseg.plugin.scoring.comparison import Comparison
from fuzzyseg.plugin.scoring.figure import FigureDialog
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.errors import Errors
from fuzzyseg.plugin.widgets.page import Page
from fuzzyseg.plugin.widgets.parts import (
    Choice,
    Table,
    column,
    convention_choice,
    folded,
    labelled,
    row,
)

_REGIONS = {region.title: name for name, region in REGIONS.items()}


class MetricsPage(Page):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.prediction = Choice("Any Labels layer of this case: a result, a file or a drawing.")
        self.truth = Choice("What the prediction is judged against.")
        self.prediction_convention = convention_choice("prediction")
        self.truth_convention = convention_choice("truth")
        self.overlay = Choice(
            "Colour the voxels: green true positive, red false positive, blue false negative.",
            {"None": None, **_REGIONS},
        )
        self.overlay.activated.connect(self.guarded(self.score))
        self._picked: set[Choice] = set()  # by the user, so not to be changed by us
        self._stated: dict[object, Convention | None] = {}  # by layer ID
        self._conventions = {
            self.prediction: self.prediction_convention,
            self.truth: self.truth_convention,
        }
        for choice, convention in self._conventions.items():
            choice.activated.connect(lambda _, choice=choice: self._picked.add(choice))
            convention.activated.connect(self.guarded(partial(self._state_convention, choice)))
        self.prediction.activated.connect(self.guarded(self.refresh))
        self.truth.activated.connect(self.guarded(self._use_truth))
        self._errors = Controls.of(workspace).view_commands.errors
        self._shown: tuple[object, object] = (None, None)
        self.scores = Scores()
        self.figure: FigureDialog | None = None
        self._detailed: object = None  # the ID of the layer whose scores the table shows
        self.table = Table("WT is the whole tumour, TC its core, ET the enhancing part.", False)
        self.table.hide()
        self.comparison = Comparison(self, _REGIONS)
        self.tabs = QTabWidget()
        detail = column(labelled("Overlay", self.overlay), self.table)
        detail.layout().addStretch(1)
        self.tabs.addTab(detail, "One layer")
        self.tabs.addTab(self.comparison, "Comparison")
        self.score_button = self.starter(
            "Score", "Also adds the layer to the comparison.", self.score
        )
        self.run_all_button = self.starter(
            "Run all",
            "Run every method with its current settings, and compare them.",
            self._run_all,
        )
        self.figure_button = self.starter(
            "Figure", "Preview and save the results side by side.", self._show_figure
        )
        body = [
            labelled("Prediction", self.prediction),
            labelled("Truth", self.truth),
            folded(
                "Label conventions",
                labelled("Prediction", self.prediction_convention),
                labelled("Truth", self.truth_convention),
            ),
            self.tabs,
        ]
        self.lay_out(body, [row(self.score_button, self.run_all_button, self.figure_button)])

    def refresh(self) -> None:
        case = self.workspace.current()
        layers = case.labels if case else []
        newest = case and case.prediction
        key = case and case.case.key
        if key != self._shown[0]:  # no figure may outlive its patient
            self._picked.clear()
            self.table.hide()
            self.comparison.clear()
            self._stated.clear()
        if (newest and newest.unique_id) != self._shown[1]:
            self._picked.discard(self.prediction)
        self._shown = (key, newest and newest.unique_id)
        for choice, default in (
            (self.prediction, newest),
            (self.truth, case and case.truth),
        ):
            chosen = choice.value if choice in self._picked and choice.value in layers else default
            choice.offer((layer.name, layer) for layer in layers)
            choice.select(chosen)
            self._conventions[choice].select(self._stated.get(chosen and chosen.unique_id))
        self.comparison.drop_outdated(self.truth.value)
        shown = self.prediction.value and self.prediction.value.unique_id
        if self._detailed not in {shown} & self.comparison.layer_ids:
            self.table.hide()

    def _state_convention(self, choice: Choice) -> None:
        """It is the layer's own, and scores that read the layer another way no longer hold."""
        if (layer := choice.value) is not None:
            self._stated[layer.unique_id] = self._conventions[choice].value
            self.comparison.drop(
                self.comparison.layer_ids if choice is self.truth else {layer.unique_id}
            )
            self._errors.remove()
        self.refresh()

    def _use_truth(self) -> None:
        self.workspace.required().session.use_truth(self.truth.value)
        self.workspace.touch()

    def truth_loader(self) -> Callable[[], LabelMap] | None:
        layer = self.truth.value
        return layer and self.workspace.required().labels_loader(layer, self.truth_convention.value)

    def score(self) -> None:
        self.refresh()
        case, layer = self.workspace.required(), self.prediction.value
        load_truth, region = self.truth_loader(), self.overlay.value
        if layer is None:
            raise InputError("There is no prediction to score; press Run on the Segment page.")
        if load_truth is None:
            raise InputError(
                "There is no ground truth; open it with Open file, or choose it above."
            )
        if layer is self.truth.value:
            raise InputError(
                f"{layer.name} is both prediction and truth, which would prove nothing."
            )
        stated = (self.prediction_convention.value, self.truth_convention.value)
        load = case.labels_loader(layer, stated[0])
        errors = Errors(case.case, (layer, self.truth.value), stated, region)

        def work() -> Scores:
            report("Scoring", 0.0)
            return Pair(load(), load_truth()).scores()

        def done(scores: Scores) -> None:
            self._detailed = layer.unique_id
            self._show_scores(scores)
            self.comparison.add(case.case, layer, scores)
            if region in scores:
                self._errors.draw(errors)
            else:
                self._errors.remove()
            self.say(
                f"Scored {layer.name}"
                + (", fitted to this scan." if case.is_fitted(layer) else "."),
                str(scores.basis),
                f"There is no {region} to colour." if region and region not in scores else "",
            )

        self.jobs.start(work, done)

    def _show_scores(self, scores: Scores) -> None:
        self.scores = scores
        rows = [
            (SCORE_TITLES[name], *(format_score(name, each[name]) for each in scores.values()))
            for name in scores.first
        ]
        if "truth_px" in scores.first:
            rows = [(title.replace("(mm)", "(pixels)"), *cells) for title, *cells in rows]
        self.table.fill(("Score", *scores), rows, lambda *_: "", most_rows=len(rows))
        self.table.show()

    def _show_figure(self) -> None:
        """Of the layers in the comparison, or else of the chosen prediction."""
        compared = (
            x for x in self.workspace.viewer.layers if x.unique_id in self.comparison.layer_ids
        )
        layers = list(compared) or list(filter(None, [self.prediction.value]))
        stated = [self._stated.get(layer.unique_id) for layer in layers]
        self.figure = FigureDialog(
            self, layers, stated, self.truth_loader(), bool(self.overlay.value)
        )
        self.figure.show()

    def _run_all(self) -> None:
        self.table.hide()
        self.tabs.setCurrentWidget(self.comparison)
        self.comparison.run_all(self.truth_loader())
