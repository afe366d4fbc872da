"""How long the viewer's thread is held at a time, and how soon Cancel acts, and a cohort's pace."""

import gc
import sys
import tempfile
import threading
import time
from collections import defaultdict
from pathlib import Path
from traceback import walk_stack

import napari
import numpy as np
import platformdirs
import psutil
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication
from timing import duration, megabytes, plain, seconds, timed

import fuzzyseg
from fuzzyseg.core.tissues import Tissue
from fuzzyseg.methods import METHODS
from fuzzyseg.plugin.panel.docks import PAGES, Panel
from fuzzyseg.plugin.state.geometry import geometry
from fuzzyseg.plugin.state.window import canvas_widget, main_window
from fuzzyseg.plugin.widgets.jobs import Jobs

OURS = str(Path(fuzzyseg.__file__).parent)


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


def new_viewer():
    """With a folder of its own for recovery copies, so that it neither finds nor leaves any."""
    state = Path(tempfile.mkdtemp())
    platformdirs.user_state_path = lambda name: state / name
    viewer = napari.Viewer()
    panel = Panel(viewer)
    viewer.window.add_dock_widget(panel)
    return viewer, panel


def measure(case):
    viewer, panel = new_viewer()
    gc.freeze()
    QTest.qWait(500)
    watch = Watch()
    watch.start()

    def do(action, step):
        watch.action = action
        step()
        QTest.qWait(50)
        while any(jobs.busy for jobs in main_window(viewer).findChildren(Jobs)):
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
    do("a click", correct.rows.tissues[Tissue.EDEMA].click)
    do("a click", lambda: correct.editor.stroke(((70, 100, 100),)))
    do("preprocessing", panel.page("Preprocess").run_button.click)
    do("tuning", panel.page("Tune").run_button.click)
    watch.action = "stop"
    watch.join()
    yield timed("Longest hold of the window by our own code", max(watch.own.values()))
    labels, placed = viewer.layers["fcm"].data, geometry(viewer.layers["fcm"])
    adding = seconds(lambda: viewer.add_labels(labels, **placed), 3)
    yield plain("napari alone, adding one Labels layer", duration(adding))
    for action, longest in watch.whole.items():
        yield timed(f"Longest hold with napari's work: {action}", longest)

    delays = []
    panel.page("Segment").editor.sequences["t2"].click()
    for name in METHODS:
        for wait in (20, 100, 200):
            segment.editor.method.pick(name)
            segment.run_button.click()
            QTest.qWait(wait)
            started = time.perf_counter()
            panel.messages.cancel_button.click()
            for thread in threading.enumerate():
                if thread.name == "fuzzyseg job":
                    thread.join()
            delays.append(time.perf_counter() - started)
    yield timed("From Cancel to the end of the thread, slowest", max(delays))
    viewer.close()
    QApplication.processEvents()


def step_through(cases, visits=100):
    """From Next until the case is drawn, after a pause in which a person would look."""
    viewer, panel = new_viewer()
    page, times, memory = panel.page("Cohort"), [], []

    def wait():
        while page.jobs.busy or page.review.jobs.busy:
            QTest.qWait(2)

    with tempfile.TemporaryDirectory() as folder:
        table = fuzzyseg.find_cases(cases[0].primary.path.parents[1])
        table.save(Path(folder, "cases.csv"))
        page.method.pick("fcm")
        page.load_folder(Path(folder, "cases.csv"))
        wait()
        page.run()
        wait()
        names = list(page.cases)
        for visit in range(visits):
            started = time.perf_counter()
            page.open_case(names[visit % len(names)])
            wait()
            QApplication.processEvents()
            canvas_widget(viewer).repaint()
            times.append(time.perf_counter() - started)
            QTest.qWait(300)
            memory.append(psutil.Process().memory_info().rss)
        viewer.close()
    yield timed("The next case on screen: median", np.median(times[1:]))
    yield timed("The next case on screen: slowest", max(times[1:]))
    for title, some in (("11 to 20", memory[10:20]), ("91 to 100", memory[-10:])):
        yield plain(f"Memory at visits {title}", megabytes(np.median(some)))
