"""A real napari viewer with the panel docked in it."""

import logging

import napari
import pytest
from driver import Driver
from napari.settings import get_settings
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication, QFileDialog

from fuzzyseg.plugin.panel.docks import Panel
from fuzzyseg.plugin.state.window import is_open


@pytest.fixture
def viewer(qtbot):
    get_settings().appearance.theme = "dark"
    viewer = napari.Viewer()
    viewer.window.resize(1366, 740)
    yield viewer
    if is_open(viewer):
        viewer.close()
    napari.Viewer._instances.discard(viewer)


@pytest.fixture
def app(viewer, qtbot, monkeypatch, caplog):
    """Fails the test if anything but bad input reaches the status line."""
    panel = Panel(viewer)
    viewer.window.add_dock_widget(panel, name="fuzzyseg")
    driver = Driver(viewer, panel, qtbot)

    # A modal file dialog would wait for a person, so the test's answer stands in for theirs.
    for name, reply in {
        "getExistingDirectory": lambda *_: driver.answers.pop(0),
        "getOpenFileName": lambda *_: (driver.answers.pop(0), ""),
        "getOpenFileNames": lambda *_: ([driver.answers.pop(0)], ""),
        "getSaveFileName": lambda *_: (driver.answers.pop(0), ""),
    }.items():
        monkeypatch.setattr(QFileDialog, name, reply)
    unanswered, watch = [], QTimer(interval=5000)

    def close_forgotten_question():
        """It would wait for ever. A test that expects one answers it at once."""
        if question := QApplication.activeModalWidget():
            unanswered.append(question)
            if unanswered.count(question) > 1:
                question.reject()

    watch.timeout.connect(close_forgotten_question)
    watch.start()
    yield driver
    watch.stop()
    assert len(set(unanswered)) == len(unanswered), "A question was asked that no one expected."
    errors = [r for r in caplog.get_records("call") if r.levelno >= logging.ERROR]
    assert not [record for record in errors if record.name == "fuzzyseg"], caplog.text


@pytest.fixture
def opened(app, case_folder):
    app.open(case_folder)
    return app
