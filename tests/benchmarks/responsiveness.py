"""How long the viewer's thread is held at a time, and how soon Cancel acts."""

import gc
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path

import napari
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from timing import below, duration

from fuzzyseg.methods import METHODS
from fuzzyseg.plugin.docks import PAGES, Panel
from fuzzyseg.plugin.jobs import Jobs

OURS = str(Path(sys.modules["fuzzyseg"].__file__).parent)


class Watch(threading.Thread):
    """Samples the GUI thread, and keeps the longest stay inside one call from Qt into our code.

    The stay includes whatever we ask of napari, such as adding a layer, and any wait for the GIL.
    """

    def __init__(self):
        super().__init__(daemon=True)
        self.action, self.longest = None, defaultdict(float)

    def run(self):
        current, since = None, 0.0
        while self.action != "stop":
            frame, entry = sys._current_frames()[threading.main_thread().ident], None
            while frame:
                entry = frame if frame.f_code.co_filename.startswith(OURS) else entry
                frame = frame.f_back
            now = time.perf_counter()
            if current is not None:
                self.longest[self.action] = max(self.longest[self.action], now - since)
            if entry is not current:
                current, since = entry, now
            time.sleep(0.002)


def measure(case):
    viewer = napari.Viewer()
    panel = Panel(viewer)
    viewer.window.add_dock_widget(panel)
    gc.freeze()
    QTest.qWait(500)
    watch = Watch()
    watch.start()

    def do(action, step):
        watch.action = action
        step()
        QTest.qWait(50)
        while any(jobs.busy for jobs in panel.findChildren(Jobs)):
            QTest.qWait(20)
        QTest.qWait(200)

    do("opening a case", lambda: panel.files.open_paths([case]))
    segment = panel.page("Segment")
    for name in METHODS:
        do("choosing a method", lambda name=name: segment.editor.method.pick(name))
        do("a run", segment.run_button.click)
    do("the preview", segment.preview.click)
    do("the preview", segment.preview.click)
    for name in PAGES:
        do("turning to a page", lambda name=name: panel.page(name))
    do("scoring", panel.page("Metrics").score_button.click)
    do("Run all", panel.page("Metrics").run_all_button.click)
    correct = panel.page("Correct")
    do("a click", correct.tools["Tumour"].click)
    do("a click", lambda: correct.stroke(((70, 100, 100),)))
    do("preprocessing", panel.page("Preprocess").run_button.click)
    do("tuning", panel.page("Tune").run_button.click)
    watch.action = "stop"
    watch.join()
    for action, longest in watch.longest.items():
        yield below(f"Longest hold of the GUI thread: {action}", longest, 0.1)

    delays = []
    panel.page("Segment").editor.sequences["t2"].click()
    for name in METHODS:
        for wait in (20, 100, 200):
            segment.editor.method.pick(name)
            segment.run_button.click()
            QTest.qWait(wait)
            started = time.perf_counter()
            segment.cancel_button.click()
            for thread in threading.enumerate():
                if thread.name == "fuzzyseg job":
                    thread.join()
            delays.append(time.perf_counter() - started)
    yield below("From Cancel to the end of the thread, slowest", max(delays), 0.5, duration)
    viewer.close()
    QApplication.processEvents()
