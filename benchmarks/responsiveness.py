"""How long the viewer's thread is held at a time, and how soon Cancel acts."""

import gc
import sys
import threading
import time
from collections import defaultdict
from pathlib import Path
from traceback import walk_stack

import napari
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from timing import below, duration, seconds

from fuzzyseg.methods import METHODS
from fuzzyseg.plugin.cases import geometry
from fuzzyseg.plugin.docks import PAGES, Panel
from fuzzyseg.plugin.jobs import Jobs

OURS = str(Path(sys.modules["fuzzyseg"].__file__).parent)


NAPARI = str(Path(napari.__file__).parent)


class Watch(threading.Thread):
    """Samples the GUI thread, and times each call that Qt makes into our code.

    `whole` has each action's longest call. `own` leaves out what that call asks of napari, such
    as adding a layer, but not any wait for the GIL.
    """

    def __init__(self):
        super().__init__(daemon=True)
        self.action, self.whole, self.own = None, defaultdict(float), defaultdict(float)

    def run(self):
        call, whole, own, last = None, 0.0, 0.0, time.perf_counter()
        while self.action != "stop":
            stack = walk_stack(sys._current_frames()[threading.main_thread().ident])
            frames = [f for f, _ in stack if f.f_code.co_filename.startswith((OURS, NAPARI))]
            ours = [frame for frame in frames if frame.f_code.co_filename.startswith(OURS)]
            step, last = time.perf_counter() - last, time.perf_counter()
            if ours:
                if ours[-1] is not call:
                    call, whole, own = ours[-1], 0.0, 0.0
                whole, own = whole + step, own + step * (frames[0] is ours[0])
                self.whole[self.action] = max(self.whole[self.action], whole)
                self.own[self.action] = max(self.own[self.action], own)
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
    yield below("Longest hold of the GUI thread by our own code", max(watch.own.values()), 0.1)
    labels, placed = viewer.layers["fcm"].data, geometry(viewer.layers["fcm"])
    plain = seconds(lambda: viewer.add_labels(labels, **placed), 3)
    yield "napari alone, adding one Labels layer", duration(plain), "", "", ""
    for action, longest in watch.whole.items():
        title = f"Longest hold with napari's work included: {action}"
        yield title, duration(longest), f"{longest / plain:.1f}× that", "", ""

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
