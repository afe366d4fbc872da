"""The state that all widgets of one viewer share: the current case and each method's recipe."""

import weakref
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QObject, QTimer, Signal

from fuzzyseg.core.errors import InputError
from fuzzyseg.editing.document import Document
from fuzzyseg.editing.session import Session
from fuzzyseg.io.candidates import CaseInDoubt
from fuzzyseg.methods import DEFAULT_METHOD
from fuzzyseg.pipeline.labels import LabelMap
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.plugin.cases import OpenCase, geometry, is_scorable, is_truth, open_cases
from fuzzyseg.plugin.documents import Documents
from fuzzyseg.plugin.layers import LayerData, set_visible
from fuzzyseg.plugin.safekeeping import Safekeeping
from fuzzyseg.plugin.tags import KEY, CaseKey, Role, Tag, document_of, lies_on, tag_of
from fuzzyseg.plugin.warmup import warm_up_in_background
from fuzzyseg.plugin.window import is_open, use_canvas_context

NO_IMAGE = "No image is open. Press Open file, Open folder or Phantom."


class Workspace(QObject):
    changed = Signal()  # the layers, their labels, or the current case
    switching = Signal()  # another case is about to be shown
    recipe_changed = Signal()  # the current method, or any method's recipe
    view_changed = Signal()  # the slice or the plane on show
    said = Signal(str, bool)  # a message for the user, and whether it is an error
    jobs_changed = Signal(object)  # some section's job has begun, progressed or ended
    doubted = Signal(object)  # a folder's files must be sorted out by the user

    _by_viewer: ClassVar[dict[int, "Workspace"]] = {}

    @classmethod
    def of(cls, viewer: Any) -> "Workspace":
        viewer = getattr(viewer, "__wrapped__", viewer)  # napari hands plugins a proxy
        if id(viewer) not in cls._by_viewer:
            cls._by_viewer[id(viewer)] = cls(viewer)
            weakref.finalize(viewer, cls._by_viewer.pop, id(viewer))
        return cls._by_viewer[id(viewer)]

    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer = weakref.ref(viewer)
        self.method = DEFAULT_METHOD
        self.fitted: set[tuple[str, object]] = set()  # (case key, settings tuned on that case)
        self.register, self.reference = True, ""  # for the next case that is opened
        self.has_panel = False
        self._truths: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self._recipes: dict[str, Recipe] = {}
        self._brain_masks: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self._current: str | None = None
        self._arrived = False  # the current case came with a new layer, and others still show
        self._hidden: weakref.WeakSet[Any] = weakref.WeakSet()  # when their case was left
        self._session: tuple[str, list[Any], Session] | None = None
        self._settle = QTimer(self)  # one refresh for a burst of layer events
        self._settle.setSingleShot(True)
        self._settle.timeout.connect(self._layers_settled)
        self.documents, self.safekeeping = Documents(self), Safekeeping(self)
        self.documents.edited.connect(self.touch)
        self.documents.refused.connect(lambda text: self.said.emit(text, True))
        viewer.layers.events.inserted.connect(self._inserted)
        viewer.layers.events.removing.connect(self._before_removal)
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
        cases = open_cases(self.viewer.layers) if self.viewer else []
        for case in cases:
            chosen = self._brain_masks.get(case.case.key)
            case.brain = chosen if chosen is not None and chosen in self.viewer.layers else None
            case.register = self.register
        return cases

    def use_brain_mask(self, layer: Any) -> None:
        """Use a layer as its case's brain mask. None gives the current case the automatic one."""
        if layer is None:
            self._brain_masks.pop(self.required().case.key, None)
        else:
            owner = next(case for case in self.cases() if case.owns(layer))
            self._brain_masks[owner.case.key] = layer
        self._session = None
        self.touch()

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
            selection.active = self.prediction_for(chosen) or chosen.primary
        self._settle.start(0)

    def set_shown(self, case: OpenCase, layer: Any, shown: bool) -> None:
        """Show or hide a layer: at once in the current case, else when its case is shown."""
        is_current = case.case == self.required().case
        set_visible(layer, shown and is_current)
        (self._hidden.add if shown and not is_current else self._hidden.discard)(layer)

    def layers_of(self, case: OpenCase, *roles: Role) -> list[Any]:
        """The case's own layers with one of these roles, topmost first."""
        tagged = ((layer, tag_of(layer)) for layer in reversed(self.viewer.layers))
        return [layer for layer, tag in tagged if tag and tag.role in roles and case.owns(layer)]

    def labels_for(self, case: OpenCase) -> list[Any]:
        """Labels layers that are not another open case's, topmost first."""
        others = [each for each in self.cases() if each.case != case.case]
        return [
            layer
            for layer in reversed(self.viewer.layers)
            if is_scorable(layer)
            and (case.owns(layer) or not any(each.owns(layer) for each in others))
        ]

    def truth_for(self, case: OpenCase) -> Any:
        layers = self.labels_for(case)
        if (chosen := self._truths.get(case.case.key)) in layers:
            return chosen
        return self._default(case, list(filter(is_truth, layers)))

    def use_truth(self, layer: Any) -> None:
        """The user's own choice, for the current case."""
        self._truths[self.required().case.key] = layer
        self.touch()

    def prediction_for(self, case: OpenCase) -> Any:
        """The selected layer if it can be one, else the topmost that shows."""
        truth = self._truths.get(case.case.key)
        layers = [x for x in self.labels_for(case) if not is_truth(x) and x is not truth]
        active = self.viewer.layers.selection.active
        return self._default(case, sorted(layers, key=lambda x: (x is not active, not x.visible)))

    def input_files(self) -> list[Path]:
        tags = (tag_of(layer) for layer in self.viewer.layers)
        return [t.source for t in tags if t and t.source and t.role is Role.SEQUENCE]

    def is_fitted(self, layer: Any) -> bool:
        """Whether a result's settings were tuned against this case's own ground truth."""
        tag, document = tag_of(layer), document_of(layer)
        recipe = document.state.recipe if document else None
        return bool(tag and tag.case and recipe and (tag.case.key, recipe.settings) in self.fitted)

    def admit(self, new: list[LayerData]) -> list[LayerData]:
        """Leave out layers that are open already. If all are, show their case instead."""
        present = {_identity(tag) for layer in self.viewer.layers if (tag := tag_of(layer))}
        tags = [arguments["metadata"][KEY] for _, arguments, _ in new]
        fresh = [each for each, tag in zip(new, tags, strict=True) if _identity(tag) not in present]
        if not fresh and tags and tags[0].case:
            self.switch_to(tags[0].case.key)
        self._share_units(fresh)
        return fresh

    def ask_about(self, doubt: CaseInDoubt) -> None:
        if not self.has_panel:
            self.viewer.window.add_plugin_dock_widget("fuzzyseg", "Panel")
        self.doubted.emit(doubt)

    def session(self, case: OpenCase, *, fresh: bool = False) -> Session:
        """The case's session. Only one is kept, so memory does not grow.

        `fresh` rereads the layers, whose voxels may have been changed in place.
        """
        data = [layer.data for layer in (*case.images.values(), case.brain) if layer is not None]
        if self._session and not fresh:
            key, held, session = self._session
            if key == case.case.key and list(map(id, held)) == list(map(id, data)):
                return session
        self._session = (case.case.key, data, Session(case.loader()))
        return self._session[2]

    def _default(self, case: OpenCase, layers: list[Any]) -> Any:
        """A layer that names no patient is a default only while there is just one."""
        allowed = (True, None) if len(self.cases()) == 1 else (True,)
        return next((x for owned in allowed for x in layers if case.owns(x) is owned), None)

    def _share_units(self, new: list[LayerData]) -> None:
        """napari warns of pixels beside millimetres, so a picture then takes the volume's unit."""
        ours = [layer for layer in self.viewer.layers if tag_of(layer)]
        flat = [layer for layer in ours if str(layer.units[0]) == "pixel"]
        if len(flat) < len(ours) or any("units" in arguments for _, arguments, _ in new):
            for _, arguments, _ in new:
                arguments.setdefault("units", "mm")
            for layer in flat:
                with layer.events.units.blocker():
                    layer.units = "mm"

    def _before_removal(self) -> None:
        use_canvas_context(self.viewer)

    def _inserted(self, event: Any) -> None:
        layer, tag = event.value, tag_of(event.value)
        self._adopt(layer)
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
        tag, document = tag_of(layer), document_of(layer)
        if tag and document and layer.data is not document.labels:
            # A duplicate is the user's own, and no truth.
            now, role = document.snapshot(), Role.LABELS if tag.role is Role.TRUTH else tag.role
            copy = Document(replace(now.label_map(), path=None), now.usual, now.state)
            tag = Tag(role, tag.case, tag.grid, document=copy, outlined=tag.outlined)
        elif tag and tag.case is None:
            tag = self._with_owner(layer, tag)
        elif not tag and isinstance(layer.data, np.ndarray) and not layer.data.any():
            tag = self._as_drawing(layer)
        if tag:
            layer.metadata = layer.metadata | {KEY: tag}
            self.documents.attach(layer)
            if tag.outlined:
                layer.contour = 1
            if tag.case and tag.source and tag.role is not Role.RESULT and layer.visible:
                self._turn_to(tag.case)

    def _as_drawing(self, layer: Any) -> Tag | None:
        """For a new, empty layer. napari names it after the layer that was selected."""
        named = (
            case
            for case in self.cases()
            for other in self.viewer.layers
            if case.owns(other) and layer.name.startswith(f"{other.name} - Labels")
        )
        case = next(named, self.current())
        if case is None or not lies_on(case.grid, layer.data.shape, geometry(layer)):
            return None
        document = Document(LabelMap(layer.data, case.grid, layer.name, ()), case.case.convention)
        return Tag(Role.LABELS, case.case, case.grid, document=document)

    def _with_owner(self, layer: Any, tag: Tag) -> Tag:
        """Labels that were opened along with their scan join it."""
        fitting = [each for each in self.cases() if each.grid.difference(tag.grid) is None]
        named = [each for each in fitting if each.owns(layer)]
        if len(owners := named or fitting) == 1 and owners[0].owns(layer) is not False:
            return replace(tag, case=owners[0].case)
        return tag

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
        if self._session and self._session[0] not in (each.case.key for each in self.cases()):
            self._session = None
        if not is_open(self.viewer):
            return
        if self._arrived and (case := self.current()):
            self.switch_to(case.case.key)
        self.changed.emit()


def _identity(tag: Tag) -> object:
    """Two layers of the same file, opened for the same purpose, are one too many."""
    if tag.role is Role.SEQUENCE:
        return tag.case, tag.sequence, tag.origin and tag.origin.checksum
    if tag.role is Role.TRUTH:
        return tag.case, tag.source
    return tag
