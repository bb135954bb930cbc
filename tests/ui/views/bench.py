"""Drives the views with the mouse, and reads back what they painted."""

import time

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QImage, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

from emilab.core.recording import Recording, Signal
from emilab.project import edits
from emilab.workflows.analysis.detection import settings_key

LEFT, PLAIN = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
TRAIN = np.arange(100) * 240 + 60
"""The samples of `pulse_train`'s pulses: two a cycle at 50 Hz."""
TALLEST = 61


def pulse_train(seed=0, repeats=1):
    """A second of envelope at 24 kHz. Even pulses are about 1 mV high, odd ones 0.4 mV, and one is 2 mV."""
    random = np.random.default_rng(seed)
    values = random.rayleigh(10, 24_000)
    values[TRAIN] = np.tile([1000, 400], 50) + random.permutation(100) / 2
    values[TRAIN[TALLEST]] = 2000
    return Recording((Signal("EMI", np.tile(values, repeats), "µV"),), 24_000.0, f"train {seed}.wav")


def wait_until(done):
    deadline = time.monotonic() + 30
    QApplication.processEvents()
    while not done():
        assert time.monotonic() < deadline
        time.sleep(0.002)
        QApplication.processEvents()
    QApplication.processEvents()


class Bench:
    """Stands in for the main window: it notes what the views emit, and saves details and settings."""

    def __init__(self, views, project):
        self.views, self.board, self.project = views, views.board, project
        self.waveform, self.pattern = views.waveform, views.board.middle.pattern
        self.table = views.board.bottom.table
        self.heard, self.recording_id = [], None
        for name in (
            "channel_chosen",
            "span_marked",
            "span_label_chosen",
            "span_label_resized",
            "detector_changed",
            "details_changed",
            "failed",
        ):
            getattr(views, name).connect(lambda *values, name=name: self.heard.append((name, *values)))
        views.details_changed.connect(lambda details: self.set_details(**details))
        views.detector_changed.connect(
            lambda profile, value: self.commit(edits.set_setting(settings_key(profile), value))
        )

    @property
    def info(self):
        return self.project.snapshot.recordings[self.recording_id]

    def add(self, recording, profile=None):
        info = self.project.stage(recording, recording.name, profile)
        self.project.add([info])
        return info

    def show(self, recording, channel=0, profile=None):
        self.recording_id = self.add(recording, profile).id
        self.views.show_recording(self.project.snapshot, self.info, channel)
        self.settle()

    def commit(self, *changes):
        self.project.commit("Change", changes)
        self.views.show_recording(self.project.snapshot, self.info, self.board.wish.channel)

    def set_details(self, **details):
        self.commit(*(edits.set_detail(self.recording_id, *pair) for pair in details.items()))

    def settle(self):
        wait_until(self.views.is_idle)

    def column(self, number):
        model = self.table.model()
        return [model.index(row, number).data() for row in range(model.rowCount())]


def at(plot, x, share_down=0.5, *, y=None):
    """The pixel of a plot at the value `x`, and at the value `y` or a share of its height."""
    frame = plot.frame
    down = share_down * frame.height if y is None else frame.y(y)
    return (plot.box.scenePos() + QPointF(frame.x(x), down)).toPoint()


def click(widget, point=None):
    target = widget.viewport() if hasattr(widget, "viewport") else widget
    QTest.mouseClick(target, LEFT, PLAIN, point or target.rect().center())


def drag(plot, start, stop, button=LEFT):
    QTest.mousePress(plot.viewport(), button, PLAIN, start)
    QTest.mouseMove(plot.viewport(), (start + stop) / 2)
    QTest.mouseMove(plot.viewport(), stop)
    QTest.mouseRelease(plot.viewport(), button, PLAIN, stop)


def wheel(plot, point, notches, modifier=PLAIN):
    turn, place = QPoint(0, 120 * notches), QPointF(point)
    event = QWheelEvent(
        place, place, QPoint(), turn, Qt.MouseButton.NoButton, modifier, Qt.ScrollPhase.NoScrollPhase, False
    )
    QApplication.sendEvent(plot.viewport(), event)


def right_click(widget):
    target = widget.viewport() if hasattr(widget, "viewport") else widget
    QApplication.sendEvent(
        target, QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(30, 9), QPoint(30, 9))
    )


def pick(text):
    """From the menu that is open."""
    menu = QApplication.activePopupWidget()
    click(menu, menu.actionGeometry(next(each for each in menu.actions() if each.text() == text)).center())


def save_as(window, path):
    dialog = next(each for each in window.findChildren(QFileDialog) if each.isVisible())
    dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
    dialog.accept()


def pixels(widget):
    """Rows of red, green and blue."""
    image = (widget if isinstance(widget, QImage) else widget.grab().toImage()).convertToFormat(
        QImage.Format.Format_RGBX8888
    )
    return np.array(image.constBits()).reshape(image.height(), image.width(), 4)[..., :3].astype(int)


def painted(widget, colour, tolerance=12):
    """Where `widget` has this colour."""
    return np.abs(pixels(widget) - QColor(colour).getRgb()[:3]).max(axis=2) <= tolerance
