"""The state that all widgets of one viewer share: the current case and each method's recipe."""

import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from napari.layers import Labels
from qtpy.QtCore import QObject, QTimer, Signal

from fuzzyseg.core.errors import InputError
from fuzzyseg.methods import DEFAULT_METHOD
from fuzzyseg.pipeline.recipe import Recipe
from fuzzyseg.pipeline.run import Pipeline
from fuzzyseg.plugin.cases import OpenCase, geometry, is_scorable, is_truth, open_cases
from fuzzyseg.plugin.layers import set_visible
from fuzzyseg.plugin.tags import KEY, Case, Role, Tag, checksum, lies_on, tag_of
from fuzzyseg.plugin.warmup import warm_up_in_background

PipelineAccess = Callable[[], AbstractContextManager[Pipeline]]
NO_IMAGE = "No image is open. Press Open file, Open folder or Phantom."


class Workspace(QObject):
    changed = Signal()  # the layers, or the current case
    switching = Signal()  # another case is about to be shown
    recipe_changed = Signal()  # the current method, or any method's recipe
    view_changed = Signal()  # the slice or the plane on show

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
        self._recipes: dict[str, Recipe] = {}
        self._brain_masks: weakref.WeakValueDictionary[str, Any] = weakref.WeakValueDictionary()
        self._current: str | None = None
        self._arrived = False  # the current case came with a new layer, and others still show
        self._hidden: weakref.WeakSet[Any] = weakref.WeakSet()  # when their case was left
        self._pipeline: tuple[str, list[Any], PipelineAccess] | None = None
        self._settle = QTimer(self)  # one refresh for a burst of layer events
        self._settle.setSingleShot(True)
        self._settle.timeout.connect(self._layers_settled)
        viewer.layers.events.inserted.connect(self._inserted)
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
        return cases

    def use_brain_mask(self, layer: Any) -> None:
        """For the layer's own case. None goes back to the automatic mask, for the current case."""
        if layer is None:
            self._brain_masks.pop(self.required().case.key, None)
        else:
            owner = next(case for case in self.cases() if case.owns(layer))
            self._brain_masks[owner.case.key] = layer
        self._pipeline = None
        self.touch()

    def current(self) -> OpenCase | None:
        cases = self.cases()
        return next((c for c in cases if c.case.key == self._current), cases[-1] if cases else None)

    def required(self) -> OpenCase:
        if (current := self.current()) is None:
            raise InputError(NO_IMAGE)
        return current

    def find(self, case: Case) -> OpenCase:
        """For a job that has finished: its case, if that is still open."""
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
        """At once for the current case, and for another when its turn comes."""
        is_current = case.case == self.required().case
        set_visible(layer, shown and is_current)
        (self._hidden.add if shown and not is_current else self._hidden.discard)(layer)

    def layers_of(self, case: OpenCase, *roles: Role) -> list[Any]:
        """The case's own layers with one of these roles, topmost first."""
        tagged = ((layer, tag_of(layer)) for layer in reversed(self.viewer.layers))
        return [layer for layer, tag in tagged if tag and tag.role in roles and case.owns(layer)]

    def labels_for(self, case: OpenCase) -> list[Any]:
        """Labels layers that are not known to be another patient's, topmost first."""
        others = [each for each in self.cases() if each.case != case.case]
        return [
            layer
            for layer in reversed(self.viewer.layers)
            if is_scorable(layer)
            and case.owns(layer) is not False
            and (case.owns(layer) or not any(each.owns(layer) for each in others))
        ]

    def truth_for(self, case: OpenCase) -> Any:
        return self._default(case, [each for each in self.labels_for(case) if is_truth(each)])

    def prediction_for(self, case: OpenCase) -> Any:
        """The selected layer if it can be one, else the topmost that shows."""
        layers = [each for each in self.labels_for(case) if not is_truth(each)]
        active = self.viewer.layers.selection.active
        return self._default(case, sorted(layers, key=lambda x: (x is not active, not x.visible)))

    def input_files(self) -> list[Path]:
        tags = (tag_of(layer) for layer in self.viewer.layers)
        return [t.source for t in tags if t and t.source and t.role in (Role.SEQUENCE, Role.TRUTH)]

    def pipeline(self, case: OpenCase, *, fresh: bool = False) -> PipelineAccess:
        """A job's turn with the case's pipeline. Only one is kept, so memory does not grow.

        `fresh` rereads the layers, whose voxels may have been changed in place.
        """
        data = [layer.data for layer in (*case.images.values(), case.brain) if layer is not None]
        if self._pipeline and not fresh:
            key, held, access = self._pipeline
            if key == case.case.key and list(map(id, held)) == list(map(id, data)):
                return access
        load, lock, made = case.loader(), threading.Lock(), list[Pipeline]()

        @contextmanager
        def turn() -> Iterator[Pipeline]:
            with lock:
                made[:] = made or [Pipeline(load())]
                yield made[0]

        self._pipeline = (case.case.key, data, turn)
        return turn

    def _default(self, case: OpenCase, layers: list[Any]) -> Any:
        """A layer that names no patient is a default only while there is just one."""
        alone = len(self.cases()) == 1
        return next((x for x in layers if case.owns(x)), layers[0] if alone and layers else None)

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
        if tag := tag_of(layer):
            if layer.source.parent is not None:  # a duplicate is the user's own, and no truth
                role = Role.LABELS if tag.role is Role.TRUTH else tag.role
                layer.metadata = layer.metadata | {KEY: replace(tag, role=role, source=None)}
            elif tag.case is None:
                self._find_owner(layer, tag)
            if tag.role is Role.TRUTH or tag.outlined:
                layer.contour = 1
        elif isinstance(layer.data, np.ndarray) and not layer.data.any():
            # A new drawing. napari names it after the layer that was selected.
            named = (
                c
                for c in self.cases()
                for x in self.viewer.layers
                if c.owns(x) and layer.name.startswith(f"{x.name} - Labels")
            )
            case = next(named, self.current())
            if case and lies_on(case.grid, layer.data.shape, geometry(layer)):
                blank = checksum(layer.data)
                layer.metadata[KEY] = Tag(Role.LABELS, case.case, case.grid, made=blank, safe=blank)

    def _find_owner(self, layer: Any, tag: Tag) -> None:
        """A file of labels joins the case that it names, or else the only one on its grid."""
        fitting = [each for each in self.cases() if each.grid.difference(tag.grid) is None]
        named = [each for each in fitting if each.owns(layer)]
        if len(owners := named or fitting) == 1 and owners[0].owns(layer) is not False:
            tag.case = owners[0].case
            self._arrived |= tag.case != self.required().case
            self._current = tag.case.key

    def touch(self, _event: Any = None) -> None:
        """Have the widgets refresh soon."""
        self._settle.start(0)

    def _view_moved(self, _event: Any = None) -> None:
        self.view_changed.emit()

    def _layers_settled(self) -> None:
        if self._pipeline and self._pipeline[0] not in (each.case.key for each in self.cases()):
            self._pipeline = None
        if self._arrived and (case := self.current()):
            self.switch_to(case.case.key)
        if self.viewer:
            self.changed.emit()
