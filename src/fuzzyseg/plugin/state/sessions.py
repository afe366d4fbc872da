"""What lasts of one open case, whatever happens to its layers."""

import weakref
from collections.abc import Callable
from typing import Any

from fuzzyseg.editing.session import Session
from fuzzyseg.pipeline.scan import Scan


class CaseSession:
    """The case's pipeline, and what the user has chosen for it. Layers are held weakly."""

    def __init__(self) -> None:
        self.truth: Callable[[], Any] = _nothing
        self.brain_mask: Callable[[], Any] = _nothing
        self._held: tuple[list[Any], Session] | None = None

    def use_truth(self, layer: Any) -> None:
        self.truth = weakref.ref(layer)

    def use_brain_mask(self, layer: Any) -> None:
        """None gives the case the automatic mask again."""
        self.brain_mask = _nothing if layer is None else weakref.ref(layer)
        self.release()

    def on(self, arrays: list[Any], loader: Callable[[], Callable[[], Scan]]) -> Session:
        """The work on these very arrays, which starts afresh if they are others than before."""
        if not self._held or list(map(id, arrays)) != list(map(id, self._held[0])):
            self._held = arrays, Session(loader())
        return self._held[1]

    def release(self) -> None:
        """Let go of the voxels and all that was computed from them. A running job goes on."""
        self._held = None


def _nothing() -> None:
    return None
