"""Works the panel as a user would: with the mouse, and by waiting for what it shows."""

import numpy as np
from qtpy.QtCore import QEvent, QPoint, QPointF, Qt, QTimer
from qtpy.QtGui import QKeySequence, QMouseEvent, QWheelEvent
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication, QMessageBox
from superqt import QCollapsible

from fuzzyseg.plugin.state.tags import document_of
from fuzzyseg.plugin.state.window import canvas_widget, main_window

LEFT, NO_KEY = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
PATIENCE = 180_000  # ms; only a hang takes this long, even on a busy machine


def recipe_of(layer):
    return document_of(layer).state.recipe


def answer(button):
    """Press a button of the question that is about to appear. Gives a list for its text."""
    standard, asked = getattr(QMessageBox.StandardButton, button), []

    def look():
        if question := QApplication.activeModalWidget():
            asked.append(question.text())
            question.button(standard).click()
        else:
            QTimer.singleShot(10, look)

    look()
    return asked


class Driver:
    def __init__(self, viewer, panel, qtbot):
        self.viewer, self.panel, self.qtbot = viewer, panel, qtbot
        self.files, self.page, self.answers = panel.files, panel.page, []

    @property
    def names(self):
        return [layer.name for layer in self.viewer.layers]

    @property
    def message(self):
        return self.panel.messages.label.text()

    @property
    def readout(self):
        return self.panel.readout.text()

    @property
    def flags(self):
        return " ".join(self.panel.flags.labels)

    def command(self, name):
        """An entry of the View or the Go to menu."""
        self.panel.navigation.commands[name].trigger()
        self.settle()

    def key(self, *keys):
        """Typed at the window, whichever widget has the focus."""
        window = main_window(self.viewer)
        # Ask each time, since another test process on this display may take the focus first.
        self.until(lambda: window.isActiveWindow() or window.activateWindow())
        for key in keys:
            QTest.keySequence(QApplication.focusWidget() or window, QKeySequence(key))
            self.settle()

    def wheel(self, notches, widget=None):
        widget, turn = widget or canvas_widget(self.viewer), QPoint(0, 120 * notches)
        at, phase = QPointF(widget.rect().center()), Qt.ScrollPhase.NoScrollPhase
        event = QWheelEvent(at, at, QPoint(), turn, Qt.MouseButton.NoButton, NO_KEY, phase, False)
        QApplication.sendEvent(widget, event)
        self.settle()

    def layer(self, name):
        return self.viewer.layers[name]

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE)

    def settle(self):
        """Until nothing is pending for a few turns of the event loop.

        Jobs, previews, refreshes and the grid view each keep a timer running until they are done.
        """
        workspace, controls = self.panel.workspace, self.panel.controls
        owners, calm = (self.panel, workspace, controls.editor, controls.view_commands), 0

        def is_calm():
            nonlocal calm
            timers = (timer for owner in owners for timer in owner.findChildren(QTimer))
            pending = any(t.isActive() and t is not workspace.unsaved.copy_soon for t in timers)
            calm = 0 if pending else calm + 1
            return calm > 4

        self.until(is_calm)

    def press(self, button, *answers, wait=True):
        """`answers` are the paths to choose in the file dialogs that the button opens."""
        for section in self.panel.findChildren(QCollapsible):
            if section.isAncestorOf(button) and not section.isExpanded():
                self._click(section.toggleButton())
        self.answers[:] = map(str, answers)
        self._click(button)
        if wait:
            self.settle()

    def _click(self, button):
        # Layouts take several turns of the event loop to give an unfolded button its height.
        self.until(lambda: button.isVisible() and button.height() >= button.fontMetrics().height())
        assert button.isEnabled()
        with self.qtbot.waitSignal(button.clicked, timeout=0):
            self.qtbot.mouseClick(button, LEFT, pos=QPoint(8, button.height() // 2))

    def open(self, path):
        files = self.files
        self.press(files.open_folder_button if path.is_dir() else files.open_file_button, path)

    def choose(self, method, **settings):
        page = self.page("Segment")
        page.editor.method.pick(method)
        for name, value in settings.items():
            (page.editor.basic.fields | page.editor.advanced.fields)[name].value = value
        return page

    def run(self, method="auto", **settings):
        """The layer that the run selects."""
        self.press(self.choose(method, **settings).run_button)
        return self.viewer.layers.selection.active

    def drag(self, layer, *voxels, button=LEFT):
        """Press at the first voxel of a volume, move through the rest, and let go."""
        self.viewer.dims.set_point(0, layer.data_to_world(voxels[0])[0])
        canvas, camera = canvas_widget(self.viewer), self.viewer.scene.camera

        def send(kind, voxel):
            offset = (np.array(layer.data_to_world(voxel)) - camera.center)[1:] * camera.zoom
            at = QPointF(canvas.width() / 2 + offset[1], canvas.height() / 2 + offset[0])
            held = Qt.MouseButton.NoButton if kind == QEvent.Type.MouseButtonRelease else button
            QApplication.sendEvent(canvas, QMouseEvent(kind, at, at, button, held, NO_KEY))
            self.qtbot.wait(30)

        send(QEvent.Type.MouseButtonPress, voxels[0])
        for voxel in voxels[1:]:
            send(QEvent.Type.MouseMove, voxel)
        send(QEvent.Type.MouseButtonRelease, voxels[-1])
        self.settle()
