"""Which layer an edit goes to, and the edits that wait their turn."""

from collections import deque
from functools import partial
from typing import Any, NamedTuple

from qtpy.QtCore import Signal

from fuzzyseg.core.conventions import Convention
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import quietly
from fuzzyseg.core.tumor.hints import Hint
from fuzzyseg.editing import operations
from fuzzyseg.editing.document import BETWEEN, Document, Snapshot
from fuzzyseg.editing.session import Operation
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.plugin.state import display
from fuzzyseg.plugin.state.layers import LayerData
from fuzzyseg.plugin.state.tags import Role, document_of
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.viewing.slices import current_slice
from fuzzyseg.plugin.widgets.page import Section

_DRAWN = "drawn"


class _Waiting(NamedTuple):
    layer: Any  # None until a blank one has been made
    document: Document | None  # a review fills the same layer with the next case's
    kind: str
    operation: Operation
    hint: Hint | None


class EditQueue(Section):
    """Runs one edit at a time in the background, and commits each to its layer's document."""

    queue_changed = Signal()

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self._queue: deque[_Waiting] = deque()
        self.jobs.failed.connect(self._drop_waiting)

    @property
    def is_editing(self) -> bool:
        return bool(self._queue)

    @property
    def waiting_hints(self) -> list[Hint]:
        return [each.hint for each in self._queue if each.hint]

    @property
    def layer(self) -> Any:
        """The selected labels of the current case; else the top visible, other than its truth."""
        case, active = self.workspace.current(), self.workspace.viewer.layers.selection.active
        layers = case.layers_of(Role.RESULT, Role.LABELS) if case else []
        layers += [active] if case and active in case.labels else []
        editable = filter(document_of, layers)
        return min(editable, key=lambda x: (x is not active, not x.visible), default=None)

    def edit(
        self, kind: str, operation: Operation, may_begin: bool = False, hint: Hint | None = None
    ) -> None:
        """Edits that come faster than results wait their turn."""
        self._take_selected()
        if self.layer is None and not may_begin:
            raise InputError("There is no result yet; press Run on the Segment page.")
        self.workspace.required()
        self._queue.append(_Waiting(self.layer, document_of(self.layer), kind, operation, hint))
        if not self.jobs.busy:
            self._next()
        self.queue_changed.emit()

    def undo(self) -> None:
        if len(self._queue) > 1:  # a change that is still on its way is the last one
            self._queue.pop()
            self.queue_changed.emit()
        elif self.jobs.busy:
            self.cancel()
        elif layer := self._for_history():
            layer.undo()

    def redo(self) -> None:
        if not self.jobs.busy and (layer := self._for_history()):
            layer.redo()

    def cancel(self) -> None:
        self._queue.clear()
        super().cancel()
        self.queue_changed.emit()

    def split(self) -> None:
        self.edit("split", operations.split)

    def fill_between(self) -> None:
        layer = self.layer
        if not (document := document_of(layer)):
            raise InputError("There are no labels yet; paint with the brush first.")
        shown = current_slice(self.workspace.viewer, layer)
        strokes, label = document.last_strokes()
        fill = partial(operations.between_slices, strokes, label, shown[0] if shown else 0)
        self.edit(BETWEEN, lambda _, now: fill(now))

    def state_convention(self, convention: Convention) -> None:
        self.edit("convention", lambda _, now: operations.with_convention(convention, now))

    def start_blank(self) -> None:
        case = self.workspace.required()
        session = case.ready_session()

        def work() -> LayerData:
            with quietly():
                blank = session.run(case.pinned(Recipe.of()), from_nothing=True)
            return display.result_layer(blank, case.case, _DRAWN)

        def done(layer_data: LayerData) -> None:
            layer = display.show(self.workspace, layer_data)
            blank = {"layer": layer, "document": document_of(layer)}
            self._queue = deque(e if e.layer else e._replace(**blank) for e in self._queue)
            self._next()

        self.jobs.start(work, done)

    def _drop_waiting(self, _error: object = None) -> None:
        self._queue.clear()
        self.queue_changed.emit()

    def _next(self) -> None:
        if not self._queue:
            return
        layer, document, kind, operation, _ = self._queue[0]
        if layer is None:
            self.start_blank()
            return
        case = next(
            (each for each in self.workspace.cases() if each.owns(layer)), self.workspace.current()
        )
        if not (case and layer in case.labels and document) or document_of(layer) is not document:
            self._drop_waiting()
            return
        try:
            case.check_unmoved(layer)
            session, before = case.ready_session(), document.snapshot()
        except InputError as error:
            self.jobs.fail(error)
            return

        def done(after: Snapshot) -> None:
            # If the user has painted meanwhile, the edit is made again on top of that.
            if document_of(layer) is document and document.version is before.version:
                self._queue.popleft()
                document.commit(kind, after)
                self.workspace.documents.show(layer)
            self._next()

        self.jobs.start(partial(session.edit, operation, before), done)

    def _take_selected(self) -> None:
        case, active = self.workspace.current(), self.workspace.viewer.layers.selection.active
        if case and active in case.labels and not document_of(active):
            self.workspace.take_over(active)

    def _for_history(self) -> Any:
        """Ground truth and a brain mask can be painted on too."""
        active = self.workspace.viewer.layers.selection.active
        return (
            active
            if hasattr(active, "undo") and getattr(active, "mode", "") != "pan_zoom"
            else self.layer
        )
