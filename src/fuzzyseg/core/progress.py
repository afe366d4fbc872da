"""Progress reports, which are also the points at which work can be cancelled.

The callback is held per thread, so it need not be passed through every function.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple


class Progress(NamedTuple):
    stage: str
    fraction: float
    detail: object = None


class Cancelled(Exception):
    """Raised by a callback to stop the work that called it."""


Callback = Callable[[Progress | None], None]
_callback: ContextVar[Callback | None] = ContextVar("progress_callback", default=None)


@contextmanager
def reporting(callback: Callback) -> Iterator[None]:
    """Send the reports made inside the block to `callback`. A bare checkpoint sends None."""
    token = _callback.set(callback)
    try:
        yield
    finally:
        _callback.reset(token)


@contextmanager
def quietly() -> Iterator[None]:
    """Turn the reports of inner work into checkpoints, so the outer progress bar stays steady."""
    outer = _callback.get()
    with reporting(lambda _: outer(None) if outer else None):
        yield


@contextmanager
def forwarding(observer: Callable[[Progress], None]) -> Iterator[None]:
    """Pass reports on as usual, and then show each to `observer`."""
    outer = _callback.get()

    def callback(progress: Progress | None) -> None:
        if outer:
            outer(progress)
        if progress:
            observer(progress)

    with reporting(callback):
        yield


def report(stage: str, fraction: float, detail: object = None) -> None:
    if callback := _callback.get():
        callback(Progress(stage, fraction, detail))


def checkpoint() -> None:
    """Let a pending cancellation act."""
    if callback := _callback.get():
        callback(None)
