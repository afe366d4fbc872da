"""Keeping a Labels layer and its document in step. The layer only shows it and paints on it."""

import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, QTimer, Signal

from fuzzyseg.editing.document import Document
from fuzzyseg.io.label_files import whole_labels
from fuzzyseg.plugin.state.layers import appearance, tissue_legend
from fuzzyseg.plugin.state.tags import KEY, Role, document_of, tag_of


class Documents(QObject):
    edited = Signal()
    refused = Signal(str)

    def __init__(self, owner: QObject) -> None:
        super().__init__(owner)
        self._painted: weakref.WeakSet[Any] = weakref.WeakSet()
        self._looks: weakref.WeakKeyDictionary[Any, object] = weakref.WeakKeyDictionary()
        self._labels: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self._after_painting)

    def attach(self, layer: Any) -> None:
        """Route the layer's painting, Undo and Redo, keys included, through its document."""
        tag, document = tag_of(layer), document_of(layer)
        if tag is None or document is None or layer in self._looks:
            return
        self._looks[layer], self._labels[layer] = document.convention, layer.selected_label
        layer.undo, layer.redo = (
            self._step(layer, each) for each in (Document.undo, Document.redo)
        )
        layer.events.paint.connect(self._on_paint)
        layer.events.data.connect(self._on_new_data)
        layer.events.selected_label.connect(self._on_label_chosen)
        if layer.data is not document.labels:
            layer.data = document.labels

    def show(self, layer: Any) -> None:
        """Redraw a layer after its document has changed."""
        tag, document = tag_of(layer), document_of(layer)
        assert tag is not None
        assert document is not None
        if self._looks.get(layer) != document.convention:
            self._looks[layer] = document.convention
            for name, value in appearance(tissue_legend(document.convention, tag.role)).items():
                setattr(layer, name, value)
        if layer.data is document.labels:
            layer.refresh(extent=False)
        else:
            layer.data = document.labels
        self.edited.emit()

    def _step(self, layer: Any, move: Callable[[Document], None]) -> Callable[[], None]:
        reference = weakref.ref(layer)

        def step() -> None:
            if document := document_of(reference()):
                move(document)
                self.show(reference())

        return step

    def _on_paint(self, event: Any) -> None:
        # napari announces a stroke after it is made, but a program's painting before.
        if document := document_of(event.source):
            document.absorb()
        self._painted.add(event.source)
        self._soon.start(0)

    def _after_painting(self) -> None:
        for layer in list(self._painted):
            if document := document_of(layer):
                document.absorb()
                if document.refused:
                    self.refused.emit(
                        f"{document.refused[0]} is no tissue here, so it was not painted."
                    )
                    document.refused = []
                self.show(layer)
        self._painted.clear()

    def _on_new_data(self, event: Any) -> None:
        """Another plugin, or the console, has given the layer a new array."""
        layer, tag, document = event.source, tag_of(event.source), document_of(event.source)
        if tag is None or document is None or layer.data is document.labels:
            return
        if (
            np.shape(layer.data) != document.labels.shape
            or np.max(layer.data) > np.iinfo(document.labels.dtype).max
        ):
            layer.metadata[KEY] = replace(tag, role=Role.LABELS, document=None)
            del layer.undo, layer.redo
            return
        document.absorb()
        document.labels[...] = whole_labels(np.asarray(layer.data), layer.name)
        document.absorb()
        self.show(layer)

    def _on_label_chosen(self, event: Any) -> None:
        """napari's own box of numbers steps from tissue to tissue, and skips what is none."""
        layer, document = event.source, document_of(event.source)
        chosen, before = layer.selected_label, self._labels.get(layer, 1)
        allowed = (
            [0, *document.convention.tissues] if document and document.convention else [chosen]
        )
        if chosen not in allowed:
            onward = [value for value in allowed if (value > chosen) == (chosen > before)]
            chosen = min(onward or allowed, key=lambda value: abs(value - layer.selected_label))
        self._labels[layer] = chosen
        if chosen != layer.selected_label:
            layer.selected_label = chosen
