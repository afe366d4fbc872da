"""The form in which the user says which image is which, when the files do not settle it."""

from collections.abc import Callable
from dataclasses import replace

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QIcon, QPixmap
from qtpy.QtWidgets import QDialog, QDialogButtonBox, QFormLayout, QWidget

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.figures.thumbnails import thumbnail
from fuzzyseg.io.candidates import Case, CaseInDoubt
from fuzzyseg.io.images import open_image
from fuzzyseg.io.names import TRUTH
from fuzzyseg.pipeline.source import Source
from fuzzyseg.plugin.widgets.jobs import Jobs
from fuzzyseg.plugin.widgets.parts import Choice, text

MOST_IMAGES = 80
_ICON = 56  # pixels
_TITLES = {name: SEQUENCE_TITLES[name] for name in ("flair", "t1ce", "t1", "t2")}


def sources_in(doubt: CaseInDoubt) -> list[Source]:
    return list(dict.fromkeys(each.source for case in doubt.cases for each in case.candidates))


class CaseForm(QDialog):
    """Filled with the best reading. Thumbnails come in as they are made."""

    def __init__(self, parent: QWidget, doubt: CaseInDoubt, chosen: Callable[[Case], None]) -> None:
        super().__init__(parent)
        self._cases, self._chosen, self._sources = doubt.cases, chosen, sources_in(doubt)
        self.setWindowTitle("Which image is which?")
        self.setMinimumWidth(520)
        self.message, self.case = text(str(doubt)), Choice("The case to start from.")
        self.case.offer((each.case_id, each) for each in self._cases)
        self.case.activated.connect(self._fill)
        titles = _TITLES | {TRUTH: "Ground truth"}
        if any(UNKNOWN_SEQUENCE in each.images for each in self._cases):
            titles[UNKNOWN_SEQUENCE] = "Unknown kind"
        self.choices = {
            name: Choice(f"The image to use as {title}.") for name, title in titles.items()
        }
        self.buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Open | QDialogButtonBox.StandardButton.Cancel
        )
        self.buttons.accepted.connect(self._open)
        self.buttons.rejected.connect(self.reject)
        self.finished.connect(self.deleteLater)
        layout = QFormLayout(self)
        layout.setLabelAlignment(Qt.AlignmentFlag.AlignVCenter)
        layout.addRow(self.message)
        if len(self._cases) > 1:
            layout.addRow("Case", self.case)
        for name, choice in self.choices.items():
            choice.offer([("None", None), *((each.title, each) for each in self._sources)])
            choice.setIconSize(QSize(_ICON, _ICON))
            choice.setMinimumHeight(_ICON + 6)
            layout.addRow(titles[name], choice)
        layout.addRow(self.buttons)
        self._fill()
        self.jobs = Jobs(self)
        self.jobs.start(self._make_thumbnails, lambda _: None, self._show_thumbnail)

    def _fill(self) -> None:
        case = self.case.value
        for name, choice in self.choices.items():
            choice.select(case.truth if name == TRUTH else case.images.get(name))

    def _make_thumbnails(self) -> None:
        """The likely ones first."""
        likely = {each.source for case in self._cases for each in case.candidates if each.content}
        for source in sorted(self._sources, key=lambda each: each not in likely):
            try:
                with quietly():
                    volume = open_image(source)
                    channel = int(source.part or 0) if not source.frames else 0
                    picture = thumbnail(volume.read()[channel], volume.grid)
            except InputError:  # choosing it will say what is wrong
                continue
            report("Thumbnails", 0.0, (source, picture))

    def _show_thumbnail(self, made: tuple[Source, bytes]) -> None:
        picture = QPixmap()
        picture.loadFromData(made[1])
        for choice in self.choices.values():
            choice.setItemIcon(self._sources.index(made[0]) + 1, QIcon(picture))

    def _open(self) -> None:
        stated = {name: choice.value for name, choice in self.choices.items()}
        try:
            if stated.get(UNKNOWN_SEQUENCE) and any(map(stated.get, _TITLES)):
                raise InputError("Choose either sequences or one image of unknown kind.")
            case = self.case.value.stating(stated)
            if case.question:
                raise InputError(case.question)
        except InputError as error:
            self.message.setText(str(error))
            return
        owner = next(c for c in self._cases if any(e.source == case.primary for e in c.candidates))
        self.accept()
        self._chosen(replace(case, case_id=owner.case_id, patient=owner.patient))
