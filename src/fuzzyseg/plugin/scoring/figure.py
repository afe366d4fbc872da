"""The dialog that previews a figure of the results, and saves it."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from qtpy.QtCore import Qt
from qtpy.QtGui import QPixmap
from qtpy.QtWidgets import QDialog, QLabel, QVBoxLayout

import fuzzyseg
from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import explain
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.figures.drawing import PLANES
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.plugin.viewing.slices import current_slice
from fuzzyseg.plugin.widgets.jobs import Jobs
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import Choice, checkbox, row

if TYPE_CHECKING:
    from fuzzyseg.figures.sheet import Figure

_PREVIEW = (860, 440)  # pixels


class FigureDialog(QDialog):
    """Of the layers as they were when it opened."""

    def __init__(
        self,
        page: Section,
        layers: list[Any],
        conventions: list[Convention | None],
        load_truth: Callable[[], LabelMap] | None,
        errors: bool,
    ) -> None:
        super().__init__(page)
        self._page, self._jobs, case = page, Jobs(self), page.workspace.required()
        self._name, self._load, self._load_truth = case.case.name, cache(case.loader()), load_truth
        self._loaders = [
            (case.title_of(layer), case.labels_loader(layer, stated))
            for layer, stated in zip(layers, conventions, strict=True)
        ]
        self.figure: Figure | None = None
        places: dict[str, Any] = {}
        if shown := current_slice(page.workspace.viewer, case.primary):
            places["The slice on show"] = [PLANES[shown[0]]], [case.grid.file_index(*shown)]
        places["The slice with most tumour"] = ["axial"], []
        if case.primary.ndim == 3:
            places["Three planes through the tumour"] = PLANES, []
        self.place = Choice("The slices to draw.", places)
        titles = {title: name for name, title in SEQUENCE_TITLES.items() if name in case.images}
        self.sequence = Choice("The sequence to draw on.", titles)
        self.sequence.select(case.shown_sequence)
        self.truth = checkbox("Ground truth", "Show it, and each result's Dice.")
        self.errors = checkbox("Colour errors", "True and false positives, and false negatives.")
        for box, is_on in ((self.truth, True), (self.errors, errors)):
            box.setEnabled(bool(load_truth))
            box.setChecked(is_on and bool(load_truth))
            box.toggled.connect(self._draw)
        for choice in (self.place, self.sequence):
            choice.setSizePolicy(self.truth.sizePolicy())
            choice.activated.connect(self._draw)
        self.preview = QLabel()
        self.preview.setTextFormat(Qt.TextFormat.PlainText)
        self.preview.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.preview.setFixedSize(*_PREVIEW)
        self.save_button = page.button("Save", "As PNG, PDF or SVG, at 300 dpi.", self._save)
        self._jobs.failed.connect(lambda error: self.preview.setText(explain(error)))
        layout = QVBoxLayout(self)
        layout.addWidget(self.preview)
        layout.addWidget(row(self.place, self.sequence, self.truth, self.errors, self.save_button))
        self.setWindowTitle("Figure")
        self.finished.connect(self.deleteLater)
        self._draw()

    def _draw(self, *_: object) -> None:
        (planes, slices), sequence = self.place.value, self.sequence.value
        load_truth = self._load_truth if self.truth.isChecked() else None
        errors = self.errors.isChecked() and bool(load_truth)

        def work() -> "tuple[Figure, bytes]":
            figure = fuzzyseg.figure(
                self._load(),
                (),
                [replace(load(), name=title) for title, load in self._loaders],
                truth=load_truth() if load_truth else None,
                planes=planes,
                slices=slices,
                sequence=sequence,
                errors=errors,
            )
            inches = figure.matplotlib.get_size_inches()
            return figure, figure.png(int(min(_PREVIEW / inches)))

        def done(outcome: "tuple[Figure, bytes]") -> None:
            self.figure, picture = outcome[0], QPixmap()
            picture.loadFromData(outcome[1])
            self.preview.setPixmap(picture)
            self.save_button.setEnabled(True)

        self.save_button.setEnabled(False)
        self.preview.setText("Drawing…")
        self._jobs.start(work, done)

    def _save(self) -> None:
        page, figure = self._page, self.figure
        path = page.ask_target("Save a figure", f"{self._name}.png", "Figures (*.png *.pdf *.svg)")
        if path and figure:
            # The dialog has asked about the name as typed, and not about one that gains a suffix.
            named = path if path.suffix else path.with_suffix(".png")
            save = partial(figure.save, named, force=bool(path.suffix))
            page.jobs.start(save, lambda written: page.say(f"Saved {written.name}."))
            self.accept()
