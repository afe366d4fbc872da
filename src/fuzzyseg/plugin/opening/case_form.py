"""The form in which the user says which image is which, when the files do not settle it."""

from collections.abc import Callable
from dataclasses import replace

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QIcon, QPixmap
from qtpy.QtWidgets import QDialog, QDialogButtonBox, QLabel, QVBoxLayout, QWidget

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import quietly, report
from fuzzyseg.core.sequences import SEQUENCE_TITLES, UNKNOWN_SEQUENCE
from fuzzyseg.figures.thumbnails import thumbnail
from fuzzyseg.io.candidates import Case, CaseInDoubt
from fuzzyseg.io.cases import looks_like_labels
from fuzzyseg.io.contrast import with_contrast_judged
from fuzzyseg.io.images import open_image
from fuzzyseg.io.names import TRUTH
from fuzzyseg.pipeline.source import Source
from fuzzyseg.plugin.opening.remembered import as_remembered, remember
from fuzzyseg.plugin.widgets.jobs import Jobs
from fuzzyseg.plugin.widgets.parts import Choice, column, folded, labelled, row, text

MOST_IMAGES = 80
_PICTURE, _ICON = 190, 96  # pixels
_TITLES = {name: SEQUENCE_TITLES[name] for name in ("flair", "t1ce", "t1", "t2")}


def sources_in(doubt: CaseInDoubt) -> list[Source]:
    """The likely ones first."""
    candidates = [each for case in doubt.cases for each in case.candidates]
    candidates.sort(key=lambda each: each.content is None)
    return list(dict.fromkeys(each.source for each in candidates))


class CaseForm(QDialog):
    """Filled with the best reading. Thumbnails come in as they are made."""

    def __init__(self, parent: QWidget, doubt: CaseInDoubt, chosen: Callable[[Case], None]) -> None:
        super().__init__(parent)
        self._cases, self._chosen, self._sources = doubt.cases, chosen, sources_in(doubt)
        self._thumbnails: dict[Source, QPixmap] = {}
        self.setWindowTitle("Which image is which?")
        first, stop, rest = str(doubt).replace("\n", " ").partition(". ")
        self.message, self.case = text(first + stop), Choice("The case to start from.")
        self.case.offer((each.case_id, each) for each in self._cases)
        self.case.activated.connect(self._start_from_case)
        titles = _TITLES | {TRUTH: "Ground truth"}
        if any(UNKNOWN_SEQUENCE in each.images for each in self._cases):
            titles[UNKNOWN_SEQUENCE] = "Unknown kind"
        self.choices = {
            name: Choice(f"The image to use as {title}.") for name, title in titles.items()
        }
        self.pictures = {name: QLabel() for name in titles}
        self._captions = {name: text() for name in titles}
        self.buttons = QDialogButtonBox(
            QDialogButtonBox.StandardButton.Open | QDialogButtonBox.StandardButton.Cancel
        )
        self.buttons.accepted.connect(self._open)
        self.buttons.rejected.connect(self.reject)
        self.finished.connect(self.deleteLater)
        layout = QVBoxLayout(self)
        layout.addWidget(self.message)
        if len(self._cases) > 1:
            layout.addWidget(labelled("Case", self.case))
        layout.addWidget(row(*(self._card(name, title) for name, title in titles.items())))
        if rest:
            layout.addWidget(folded("More about the files", text(rest)))
        layout.addWidget(self.buttons)
        self.jobs, self._judging = Jobs(self), Jobs(self)
        self._judging.busy_changed.connect(self._rest)
        self._start_from_case()
        self.jobs.start(self._make_thumbnails, lambda _: None, self._show_thumbnail)

    def _card(self, name: str, title: str) -> QWidget:
        choice, picture = self.choices[name], self.pictures[name]
        picture.setFixedSize(_PICTURE, _PICTURE)
        picture.setAlignment(Qt.AlignmentFlag.AlignCenter)
        picture.setStyleSheet("background: black;")
        choice.view().setIconSize(QSize(_ICON, _ICON))
        choice.view().setMinimumWidth(2 * _PICTURE)
        choice.currentIndexChanged.connect(self._show_pictures)
        card = column(QLabel(f"<b>{title}</b>"), picture, choice, self._captions[name])
        card.layout().addStretch(1)
        card.setFixedWidth(_PICTURE)
        return card

    def _start_from_case(self, *_: object) -> None:
        """Its voxels may yet show a T1 to be the T1ce, as they would if it opened with no form."""
        self._fill(case := self.case.value)
        if any(each.contrast_is_open for each in case.candidates):
            self._judging.start(lambda: with_contrast_judged(case), self._fill)
        else:
            self._judging.cancel()

    def _rest(self, is_judging: bool) -> None:
        open_button = self.buttons.button(QDialogButtonBox.StandardButton.Open)
        for widget in (open_button, *self.choices.values()):
            widget.setEnabled(not is_judging)

    def _fill(self, reading: Case) -> None:
        """Each list begins with the images that look like its own kind."""
        case = as_remembered(reading) or reading
        for name, choice in self.choices.items():
            likely = [each.source for each in reading.candidates if each.content == name]
            sources = dict.fromkeys([*likely, *self._sources])
            choice.offer([("None", None), *((each.title, each) for each in sources)])
            choice.select(case.truth if name == TRUTH else case.images.get(name))
        self._show_pictures()

    def _make_thumbnails(self) -> None:
        for source in self._sources:
            try:
                with quietly():
                    volume = open_image(source)
                    channel = int(source.part or 0) if not source.frames else 0
                    image = volume.read()[channel]
                    mask = image != 0 if looks_like_labels(image) else None  # to find its slice
                    picture = thumbnail(image, volume.grid, truth=mask)
            except InputError:  # choosing it will say what is wrong
                continue
            report("Thumbnails", 0.0, (source, picture))

    def _show_thumbnail(self, made: tuple[Source, bytes]) -> None:
        picture = QPixmap()
        picture.loadFromData(made[1])
        self._thumbnails[made[0]] = picture.scaled(
            _PICTURE,
            _PICTURE,
            Qt.AspectRatioMode.KeepAspectRatio,
            Qt.TransformationMode.SmoothTransformation,
        )
        self._show_pictures()

    def _show_pictures(self, *_: object) -> None:
        for name, choice in self.choices.items():
            self.pictures[name].setPixmap(self._thumbnails.get(choice.value, QPixmap()))
            title = choice.value.title if choice.value else ""
            self._captions[name].setText(
                self.fontMetrics().elidedText(title, Qt.TextElideMode.ElideLeft, _PICTURE - 8)
            )
            for index, source in enumerate(choice.values):
                if source in self._thumbnails and choice.itemIcon(index).isNull():
                    choice.setItemIcon(index, QIcon(self._thumbnails[source]))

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
        remember(owner, case)
        self.accept()
        self._chosen(replace(case, case_id=owner.case_id, patient=owner.patient))
