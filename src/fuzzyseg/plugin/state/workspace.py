"""The state that all widgets of one viewer share: the current case and each method's recipe."""

import weakref
from collections import defaultdict
from contextlib import suppress
from typing import Any, cast

from napari.layers import Image, Labels
from qtpy.QtCore import QObject, QTimer, Signal

from fuzzyseg.core.errors import InputError
from fuzzyseg.editing.document import Document
from fuzzyseg.io.candidates import CaseInDoubt
from fuzzyseg.methods import DEFAULT_METHOD
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.plugin.state.adoption import tag_for
from fuzzyseg.plugin.state.cases import OpenCase, open_cases
from fuzzyseg.plugin.state.documents import Documents
from fuzzyseg.plugin.state.layers import set_visible
from fuzzyseg.plugin.state.sessions import CaseSession
from fuzzyseg.plugin.state.tags import KEY, CaseKey, Role, Tag, tag_of
from fuzzyseg.plugin.state.unsaved import UnsavedEdits
from fuzzyseg.plugin.state.warmup import warm_up_in_background
from fuzzyseg.plugin.state.window import is_open, main_window, use_canvas_context

NO_IMAGE = "No image is open. Press Open file, Open folder or Phantom."


class Workspace(QObject):
    changed = Signal()  # the layers, their labels, or the current case
    switching = Signal()  # another case is about to be shown
    recipe_changed = Signal()  # the current method, or any method's recipe
    view_changed = Signal()  # the slice or the plane on show
    said = Signal(str, bool)  # a message for the user, and whether it is an error
    jobs_changed = Signal(object)  # some section's job has begun, progressed or ended
    doubted = Signal(object)  # a folder's files must be sorted out by the user

    @classmethod
    def of(cls, viewer: Any) -> "Workspace":
        """The viewer's own, which its window keeps."""
        viewer = getattr(viewer, "__wrapped__", viewer)  # napari hands plugins a proxy
        if not hasattr(window := main_window(viewer), "fuzzyseg_workspace"):
            window.fuzzyseg_workspace = cls(viewer)
        return cast(Workspace, window.fuzzyseg_workspace)

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer = weakref.ref(viewer)
        self.method = DEFAULT_METHOD
        self.register, self.reference = True, ""  # for the next case that is opened
        self.has_panel = False
        # For each layer that a later run may update: its purpose, and the name that it was given.
        # This is not in its metadata, so a copy that the user makes is theirs.
        self.slots: weakref.WeakKeyDictionary[Any, tuple[str, str]] = weakref.WeakKeyDictionary()
        self._recipes: dict[str, Recipe] = {}
        self._current: str | None = None
        self._point: tuple[float, ...] = ()  # where the view was before a layer came or went
        self._has_new_truth = False  # one that came with its scan
        self._arrived = False  # the current case came with a new layer, and others still show
        self._hidden: weakref.WeakSet[Any] = weakref.WeakSet()  # when their case was left
        # Settings that were tuned, each with the case's key or the folder that they were tuned on.
        self._sessions: dict[str, CaseSession] = defaultdict(CaseSession)
        self._settle = QTimer(self)  # one refresh for a burst of layer events
        self._settle.setSingleShot(True)
        self._settle.timeout.connect(self._layers_settled)
        self.documents, self.unsaved = Documents(self), UnsavedEdits(self, viewer, self.cases)
        self.documents.edited.connect(self.touch)
        self.changed.connect(self.unsaved.schedule)
        for trouble in (self.documents.refused, self.unsaved.failed):
            trouble.connect(lambda text: self.said.emit(text, True))
        viewer.layers.events.inserted.connect(self._inserted)
        viewer.layers.events.removing.connect(self._before_removal)
        for event in (viewer.layers.events.inserting, viewer.layers.events.removing):
            event.connect(self._note_point)
        for event in (viewer.layers.events.inserted, viewer.layers.events.removed):
            event.connect(self._restore_point, position="last")
        viewer.layers.events.removed.connect(self.touch)
        viewer.layers.events.renamed.connect(self.touch)
        viewer.layers.selection.events.active.connect(self.touch)
        dims, camera = viewer.dims.events, viewer.scene.camera.events
        for event in (dims.point, dims.order, dims.ndisplay, camera.orientation):
            event.connect(self._view_moved)
        for layer in viewer.layers:
            self._adopt(layer)
        warm_up_in_background()

    @property
    def viewer(self) -> Any:
        return self._viewer()

    def recipe(self, method: str) -> Recipe:
        return self._recipes.get(method) or Recipe.of(method)

    def set_recipe(self, recipe: Recipe) -> None:
        self._recipes[recipe.method], self.method = recipe, recipe.method
        self.recipe_changed.emit()

    def cases(self) -> list[OpenCase]:
        return open_cases(self.viewer.layers, self._sessions, self.register) if self.viewer else []

    def current(self) -> OpenCase | None:
        cases = self.cases()
        return next((c for c in cases if c.case.key == self._current), cases[-1] if cases else None)

    def required(self) -> OpenCase:
        if (current := self.current()) is None:
            raise InputError(NO_IMAGE)
        return current

    def find(self, case: CaseKey) -> OpenCase:
        """Find the case of a job that has finished. It is an error if that was closed."""
        for each in self.cases():
            if each.case.key == case.key:
                return each
        raise InputError(f"{case.name} was closed before the work was done.")

    def switch_to(self, key: str) -> None:
        """Show one case, and hide the others' layers until their turn."""
        self.switching.emit()
        self._current, self._arrived, cases = key, False, self.cases()
        chosen = self.required()
        others = [each for each in cases if each.case.key != key]
        for layer in self.viewer.layers:
            if chosen.owns(layer):
                set_visible(layer, layer.visible or layer in self._hidden)
                self._hidden.discard(layer)
            elif layer.visible and any(each.owns(layer) for each in others):
                layer.visible = False
                self._hidden.add(layer)
        if not any(layer.visible for layer in chosen.images.values()):
            chosen.primary.visible = True
        selection = self.viewer.layers.selection
        if any(each.owns(layer) for each in others for layer in selection):
            # Otherwise the brush, and Save, would still act on the patient who was left.
            selection.active = chosen.prediction or chosen.primary
        self._settle.start(0)

    def close_cases(self, cases: list[OpenCase]) -> bool:
        """Remove their layers. False if the user would rather keep their unsaved edits."""
        layers = [layer for case in cases for layer in case.layers_of(*Role)]
        if not self.unsaved.may_drop(layers):
            return False
        for layer in layers:
            self.viewer.layers.remove(layer)
        return True

    def set_shown(self, case: OpenCase, layer: Any, shown: bool) -> None:
        """Show or hide a layer: at once in the current case, else when its case is shown."""
        is_current = case.case == self.required().case
        set_visible(layer, shown and is_current)
        (self._hidden.add if shown and not is_current else self._hidden.discard)(layer)

    def take_over(self, layer: Any) -> None:
        """Give another plugin's labels a document, so that our tools can edit them."""
        case = self.required()
        labels = case.labels_loader(layer)().placed_on(case.grid, case.case.name)
        document = Document(labels, case.case.convention)
        layer.metadata = layer.metadata | {
            KEY: Tag(Role.LABELS, case.case, case.grid, document=document)
        }
        self.documents.attach(layer)

    def ask_about(self, doubt: CaseInDoubt) -> None:
        if not self.has_panel:
            self.viewer.window.add_plugin_dock_widget("fuzzyseg", "Panel")
        self.doubted.emit(doubt)

    def _before_removal(self) -> None:
        use_canvas_context(self.viewer)

    def _note_point(self) -> None:
        self._point = self.viewer.dims.point

    def _restore_point(self, event: Any) -> None:
        """napari fits its sliders to all layers, hidden cases too, and that moves the slice."""
        tag, dims = tag_of(event.value), self.viewer.dims
        is_scan = isinstance(event.value, Image) and (tag is None or tag.role is Role.SEQUENCE)
        if not is_scan and len(self._point) == dims.ndim and dims.point != self._point:
            dims.point = self._point

    def _inserted(self, event: Any) -> None:
        layer, tag = event.value, tag_of(event.value)
        self._adopt(layer)
        self._has_new_truth |= bool(tag and tag.role is Role.TRUTH and tag.origin)
        if layer.visible and (tag is None or tag.role is Role.SEQUENCE):
            for each in self.cases():
                if layer in each.images.values():
                    self._arrived |= tag is not None and self._current != each.case.key
                    self._current = each.case.key
        self.touch()

    def _adopt(self, layer: Any) -> None:
        if not isinstance(layer, Labels):
            return
        layer.events.paint.connect(self.touch)
        if tag := tag_for(layer, self.current()):
            layer.metadata = layer.metadata | {KEY: tag}
            self.documents.attach(layer)
            if tag.outlined:
                layer.contour = 1
            if tag.case and tag.source and tag.role is not Role.RESULT and layer.visible:
                self._turn_to(tag.case)

    def _turn_to(self, case: CaseKey) -> None:
        self._arrived |= self._current != case.key
        self._current = case.key

    def touch(self, _event: Any = None) -> None:
        """Have the widgets refresh soon."""
        with suppress(RuntimeError):  # at exit, Qt may have gone before napari's last events
            self._settle.start(0)

    def _view_moved(self, _event: Any = None) -> None:
        with suppress(RuntimeError):
            if is_open(self.viewer):
                self.view_changed.emit()

    def _layers_settled(self) -> None:
        for key in self._sessions.keys() - {each.case.key for each in self.cases()}:
            del self._sessions[key]
        if not is_open(self.viewer):
            return
        if self._arrived and (case := self.current()):
            self.switch_to(case.case.key)
        selection, case = self.viewer.layers.selection, self.current()
        if self._has_new_truth and case and selection.active is case.truth:
            selection.active = case.prediction or case.primary  # or the first click would edit it
        self._has_new_truth = False
        self.changed.emit()
