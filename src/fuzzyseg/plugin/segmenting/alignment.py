"""Turning registration off, seeing how the sequences lie on each other, and saving them."""

from qtpy.QtWidgets import QVBoxLayout, QWidget

from fuzzyseg.core.progress import report
from fuzzyseg.core.sequences import SEQUENCE_TITLES, SEQUENCES
from fuzzyseg.io.saving import write_sequences
from fuzzyseg.pipeline.align import aligned
from fuzzyseg.plugin.state import display, overlays
from fuzzyseg.plugin.state.layers import LayerData
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import Choice, checkbox, labelled


class AlignmentRow(QWidget):
    def __init__(self, page: Section) -> None:
        super().__init__()
        self._page, self._workspace = page, page.workspace
        self.register = checkbox(
            "Register", "For the next case that is opened. If off, the headers are trusted."
        )
        self.register.setChecked(self._workspace.register)
        self.register.toggled.connect(lambda on: setattr(self._workspace, "register", on))
        self.edges = checkbox("Edges", "Lay the first sequence's edges over the one on show.")
        self.edges.clicked.connect(page.guarded(self._show_edges))
        self.save_button = page.starter("Save", "Write the aligned sequences.", self._save)
        self.reference = Choice(
            "For the next case that is opened: the sequence on whose voxels labels are shown, "
            "measured and saved.",
            {"The first sequence": "", **{SEQUENCE_TITLES[name]: name for name in SEQUENCES}},
        )
        self.reference.select(self._workspace.reference)
        self.reference.activated.connect(
            lambda: setattr(self._workspace, "reference", self.reference.value)
        )
        layout = QVBoxLayout(self)
        layout.setSpacing(4)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(labelled("Alignment", self.register, self.edges, self.save_button))
        layout.addWidget(labelled("Voxels of", self.reference))
        self._workspace.changed.connect(self.refresh)

    def refresh(self) -> None:
        case = self._workspace.current()
        self.edges.setChecked(
            bool(case and display.slot_layer(self._workspace, case, overlays.EDGES))
        )

    def _show_edges(self) -> None:
        if not self.edges.isChecked():
            display.remove(self._workspace, overlays.EDGES)
            return
        self.edges.setChecked(False)  # until they are there
        case = self._workspace.required()
        load = case.loader()

        def work() -> tuple[LayerData, list[str]]:
            report("Finding edges", 0.0)
            scan = load()
            advice = (
                f"These are {SEQUENCE_TITLES[scan.primary]}'s edges. Press C for each sequence."
            )
            return overlays.edge_layer(scan, case.case), [advice, *scan.describe_moves()]

        def done(outcome: tuple[LayerData, list[str]]) -> None:
            display.show(self._workspace, outcome[0])
            self._page.say(*outcome[1])

        self._page.jobs.start(work, done)

    def _save(self) -> None:
        load = self._workspace.required().loader()
        if folder := self._page.ask_folder("Choose a folder for the aligned sequences"):
            self._page.jobs.start(
                lambda: write_sequences(aligned(load()), folder),
                lambda paths: self._page.say(f"Saved {', '.join(path.name for path in paths)}."),
            )
