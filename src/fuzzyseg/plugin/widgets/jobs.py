"""Background work. A timer on the GUI thread collects its news, so no thread touches a widget."""

import logging
import queue
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from qtpy.QtCore import QElapsedTimer, QObject, QTimer, Signal

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.progress import Cancelled, Progress, reporting

_POLL_MILLISECONDS = 10
_log = logging.getLogger("fuzzyseg")


class Jobs(QObject):
    """Runs one job at a time. Starting another, or deleting the owner, cancels the one running."""

    progressed = Signal(object)
    failed = Signal(object)
    busy_changed = Signal(bool)

    def __init__(self, owner: QObject) -> None:
        super().__init__(owner)
        self._news: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._running: list[threading.Event] = []  # the stop flag of the job, if there is one
        self._timer = QTimer(self)
        self._timer.setInterval(_POLL_MILLISECONDS)
        self._timer.timeout.connect(self._collect)
        self.destroyed.connect(partial(_stop_all, self._running))

    @property
    def busy(self) -> bool:
        return bool(self._running)

    def start(
        self,
        work: Callable[[], Any],
        done: Callable[[Any], None],
        on_detail: Callable[[Any], None] | None = None,
    ) -> None:
        """`work` runs on a thread; `done` and `on_detail` run on the GUI thread."""
        _stop_all(self._running)
        stop, news = threading.Event(), queue.SimpleQueue[Callable[[], None]]()
        self._running[:], self._news = [stop], news

        def callback(progress: Progress | None) -> None:
            if stop.is_set() or not threading.main_thread().is_alive():
                raise Cancelled
            if progress:
                news.put(lambda: self.progressed.emit(progress))
            if progress and on_detail and progress.detail is not None:
                news.put(lambda: on_detail(progress.detail))

        def finish(deliver: Callable[[Any], None], value: Any) -> None:
            news.put(partial(self._finish, deliver, value))

        def run() -> None:
            try:
                with reporting(callback):
                    finish(done, work())
            except Cancelled:
                pass
            except Exception as error:
                finish(self.fail, error)

        threading.Thread(target=run, name="fuzzyseg job").start()
        self._timer.start()
        self.busy_changed.emit(True)

    def cancel(self) -> None:
        """Takes effect at once. The thread ends by itself at its next checkpoint."""
        if self._running:
            self._running.pop().set()
            self._timer.stop()
            self.busy_changed.emit(False)

    def fail(self, error: Exception) -> None:
        if not isinstance(error, InputError):
            _log.error("Unexpected error", exc_info=error)
        self.failed.emit(error)

    def _finish(self, deliver: Callable[[Any], None], value: Any) -> None:
        self.cancel()
        deliver(value)

    def _collect(self) -> None:
        # Adding a layer takes tens of milliseconds, so the event loop gets a turn between two.
        elapsed = QElapsedTimer()
        elapsed.start()
        while self.busy and not self._news.empty() and elapsed.elapsed() < _POLL_MILLISECONDS:
            try:
                self._news.get()()
            except Exception as error:
                self.cancel()
                self.fail(error)


def _stop_all(running: list[threading.Event], *_: object) -> None:
    while running:
        running.pop().set()
