"""Unsaved edits: asking before they would go, and keeping a copy in case of a crash."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from weakref import WeakKeyDictionary, ref

from qtpy.QtCore import QEvent, QObject, Qt, QTimer, Signal
from qtpy.QtWidgets import QMessageBox

from fuzzyseg.core.errors import InputError, explain
from fuzzyseg.editing.document import Document, Snapshot
from fuzzyseg.editing.recovery import RecoveryCopy
from fuzzyseg.plugin.state.cases import OpenCase
from fuzzyseg.plugin.state.saving import ask_and_save
from fuzzyseg.plugin.state.tags import document_of, tag_of
from fuzzyseg.plugin.state.window import is_open, main_window, skip_confirmation

_DELAY = 1500  # ms from an edit to its recovery copy


def is_unsaved(layer: Any) -> bool:
    document = document_of(layer)
    return bool(document and document.is_unsaved)


class UnsavedEdits(QObject):
    failed = Signal(str)

    def __init__(self, owner: QObject, viewer: Any, cases: Callable[[], list[OpenCase]]) -> None:
        super().__init__(owner)
        self._viewer: Callable[[], Any] = ref(viewer)
        self._cases = cases
        # A page that has its own place for some layers says so by returning True.
        self.savers: list[Callable[[Any], bool]] = []
        self._copies: dict[Document, RecoveryCopy] = {}
        self._copied: dict[Document, object] = {}  # the version in each copy
        self._checksums: WeakKeyDictionary[Document, Callable[[], int]] = WeakKeyDictionary()
        self._removed: list[Any] = []
        self._writer = ThreadPoolExecutor(1, "fuzzyseg recovery")  # one, so writes keep their order
        self.copy_soon, self._ask_soon = QTimer(self), QTimer(self)
        for timer, action in ((self.copy_soon, self.write_copies), (self._ask_soon, self._ask)):
            timer.setSingleShot(True)
            timer.timeout.connect(action)
        viewer.layers.events.removed.connect(self._on_removed)
        if is_open(viewer):
            main_window(viewer).installEventFilter(self)
            skip_confirmation(viewer, self._has_unsaved)

    def may_drop(self, layers: list[Any]) -> bool:
        """Asks, if any has unsaved edits. After True, they can be removed unasked."""
        for layer in layers:
            self._keep(layer)  # a cohort's next case reuses the layer, with no removal to notice
        if not (unsaved := list(filter(is_unsaved, layers))):
            return True
        window, buttons = main_window(self._viewer()), QMessageBox.StandardButton
        question = QMessageBox(window)
        question.setWindowTitle("Unsaved edits")
        question.setTextFormat(Qt.TextFormat.PlainText)
        question.setText(f"Save your edits to {', '.join(layer.name for layer in unsaved)}?")
        question.setStandardButtons(buttons.Save | buttons.Discard | buttons.Cancel)
        question.setDefaultButton(buttons.Save)
        question.exec()
        answer = question.standardButton(question.clickedButton())
        question.deleteLater()
        if answer not in (buttons.Save, buttons.Discard):
            return False
        for layer in unsaved:
            document = document_of(layer)
            assert document is not None
            if answer == buttons.Save and not self._save(layer):
                return False
            document.mark_saved(document.version)
            self._discard(document, layer)
        return True

    def write_copies(self) -> None:
        for layer in self._viewer().layers if self._viewer() else ():
            self._keep(layer)

    def eventFilter(self, _watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Close:
            return False
        viewer = self._viewer()
        would_ask_twice = event.spontaneous() and self._has_unsaved()  # we, and then napari
        may_close = not viewer or self.may_drop(list(viewer.layers))
        if may_close and would_ask_twice:
            QTimer.singleShot(0, main_window(viewer).close)
        if would_ask_twice or not may_close:
            event.ignore()
            return True
        self.write_copies()
        self._writer.submit(lambda: None).result()
        if self._removed:  # a program is closing the viewer, so their copies wait for the next
            self._removed.clear()
            for copy in self._copies.values():
                copy.release()
        return False

    def schedule(self) -> None:
        """Have recovery copies written soon."""
        layers = self._viewer().layers
        for layer in layers:
            if (document := document_of(layer)) and document not in self._checksums:
                owner = next((each for each in self._cases() if each.owns(layer)), None)
                if owner:
                    self._checksums[document] = owner.checksum_loader()
        is_due = any(map(is_unsaved, layers)) or self._copies
        if is_due and not self.copy_soon.isActive():
            self.copy_soon.start(_DELAY)

    def _has_unsaved(self) -> bool:
        return bool(self._viewer()) and any(map(is_unsaved, self._viewer().layers))

    def _keep(self, layer: Any) -> None:
        if (document := document_of(layer)) is None:
            return
        if not document.is_unsaved:
            self._discard(document, layer)
        elif self._copied.get(document) is not document.version and document in self._checksums:
            snapshot, tag = document.snapshot(), tag_of(layer)
            self._copied[document] = snapshot.version
            earlier = tag.recovered if tag else None
            self._writer.submit(self._write, document, snapshot, layer.name, earlier)

    def _write(
        self, document: Document, snapshot: Snapshot, name: str, earlier: RecoveryCopy | None
    ) -> None:
        try:
            if document not in self._copies:
                self._copies[document] = earlier or RecoveryCopy.new(self._checksums[document]())
            self._copies[document].write(snapshot, name)
        except (InputError, OSError) as error:
            self.failed.emit(f"No recovery copy could be kept: {explain(error)}")

    def _discard(self, document: Document, layer: Any) -> None:
        tag = tag_of(layer)

        def discard() -> None:
            if copy := self._copies.pop(document, tag.recovered if tag else None):
                copy.discard()

        if self._copied.pop(document, None) is not None or (tag and tag.recovered):
            self._writer.submit(discard)

    def _save(self, layer: Any) -> bool:
        try:
            return any(save(layer) for save in self.savers) or ask_and_save(self._viewer(), layer)
        except InputError as error:
            self.failed.emit(str(error))
            return False

    def _on_removed(self, event: Any) -> None:
        """napari lets no one veto a removal, so the question comes after it."""
        self._keep(layer := event.value)
        if is_unsaved(layer):
            self._removed.append(layer)
            self._ask_soon.start(0)

    def _ask(self) -> None:
        layers, self._removed = self._removed, []
        if is_open(self._viewer()) and not self.may_drop(layers):
            self._viewer().layers.extend(layers)
