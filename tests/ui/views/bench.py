"""Drives the views with the mouse, and reads back what they painted."""

import time

import numpy as np
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QImage, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog, QLineEdit

from emilab.core.recording import Recording, Signal
from emilab.learn.results import SignalRef
from emilab.project import edits
from emilab.ui.review.views.fields_view import FieldsView
from emilab.ui.review.views.pattern_views import PatternView, ShapesView, SpectrogramView
from emilab.ui.review.views.pulse_views import CloseUpView, PulsesView
from emilab.ui.review.views.signal_views import SignalViews
from emilab.ui.review.views.sources_view import SourcesView
from emilab.workflows.review.state import Review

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
    """Stands in for the main window: it runs what the views ask for, and notes what came of it."""

    def __init__(self, project):
        self.project, self.review, self.heard = project, Review(project), []
        self.views = views = SignalViews(self.review, self.do)
        self.board, self.waveform, self.top, self.bottom = (
            views.board,
            views.waveform,
            views.top,
            views.pulses,
        )
        view = views.board.view
        self.middle, self.segment, self.sources = view(PatternView), view(FieldsView), view(SourcesView)
        self.close_up, self.spectrogram, self.map = (
            view(CloseUpView).plot,
            view(SpectrogramView).plot,
            view(ShapesView).map,
        )
        self.pattern, self.table, self.tabs = (
            self.middle.pattern,
            self.bottom.table,
            views.board.panels[2].tabs,
        )
        views.board.bring_forward(PulsesView)
        views.sources_changed.connect(self.refresh)
        views.failed.connect(lambda text: self.heard.append(("failed", text)))

    def do(self, change):
        before = self.project.snapshot
        change()
        if self.project.snapshot is not before:
            self.heard.append(("saved", self.project.next_action().text))
        self.refresh()

    def refresh(self):
        self.review.follow_project()
        self.views.show_review()

    @property
    def selection(self):
        return self.review.selection

    @property
    def shown(self):
        return self.views.context.shown

    @property
    def info(self):
        return self.review.info

    def add(self, recording, profile=None):
        info = self.project.stage(recording, recording.name, profile)
        self.project.add([info])
        return info

    def select(self, info, channel=0):
        self.do(lambda: self.review.select(SignalRef(info.id, channel)))

    def show(self, recording, channel=0, profile=None):
        self.select(self.add(recording, profile), channel)
        self.settle()

    def mark(self, span):
        self.do(lambda: self.review.narrow(span=span, sample=None))

    def commit(self, *changes):
        self.project.commit("Change", changes)
        self.refresh()

    def set_details(self, **details):
        self.commit(*(edits.set_detail(self.info.id, *pair) for pair in details.items()))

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
