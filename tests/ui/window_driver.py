"""Works the main window as a user does: with keys, clicks and drops."""

import time

from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QDragEnterEvent, QDropEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QDialog, QMessageBox

from emilab.ui.shell.main_window import MainWindow
from emilab.ui.theme import apply_theme
from emilab.workflows.preferences import Preferences

LEFT, NO_MODIFIER = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier


def wait_until(condition, timeout_s=120):
    """Sleeps in Python, because `QTest.qWait` keeps the GIL from the workers."""
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        process_events()
        time.sleep(0.002)


def process_events():
    QApplication.processEvents()
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)


class Driver:
    def __init__(self, window=None):
        if window is None:
            apply_theme(QApplication.instance(), "light")
            window = MainWindow(Preferences.load())
            window.preferences.expert = window.preferences.expert or "ann"
            window.preferences.hides_by_lot = False
        self.window = window
        window.showNormal()
        window.resize(1366, 740)
        self.activate()

    @property
    def page(self):
        return self.workspace.page

    @property
    def workspace(self):
        return self.window.workspace

    @property
    def review(self):
        return self.workspace.review

    @property
    def project(self):
        return self.workspace.project

    @property
    def shown_name(self):
        return self.page.header.title

    def activate(self):
        self.window.activateWindow()
        wait_until(self.window.isActiveWindow)

    def open(self, folder, *, train=True):
        self.window.open_project(folder)
        wait_until(lambda: self.workspace)
        if not train:
            self.menu("pause")
        self.settle()

    def settle(self):
        process_events()
        wait_until(lambda: self.workspace and self.workspace.idle and not self.review.offer_is_unread)

    def drop(self, *paths):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        actions, middle = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction, self.window.rect().center()
        for event in (
            QDragEnterEvent(QPointF(middle), actions, data, LEFT, NO_MODIFIER),
            QDropEvent(QPointF(middle), actions, data, LEFT, NO_MODIFIER),
        ):
            QApplication.sendEvent(self.window.windowHandle(), event)

    def press(self, *keys, keypad=False):
        for text in keys:
            combination = QKeySequence(text)[0]
            modifiers = combination.keyboardModifiers()
            if keypad:
                modifiers |= Qt.KeyboardModifier.KeypadModifier
            QTest.keyClick(QApplication.focusWidget() or self.window, combination.key(), modifiers)
            self.let_saves_end()

    def let_saves_end(self):
        process_events()
        wait_until(lambda: not (self.workspace and self.review.saves.waiting))

    def type(self, text):
        QTest.keyClicks(QApplication.focusWidget(), text)

    def click(self, widget, point=None, modifier=NO_MODIFIER):
        QTest.mouseClick(widget, LEFT, modifier, point or widget.rect().center())
        self.let_saves_end()

    def click_row(self, row, modifier=NO_MODIFIER):
        view = self.page.recordings.list
        index = view.model().index(row, 0)
        view.scrollTo(index)
        self.click(view.viewport(), view.visualRect(index).center(), modifier)

    def drag_over_waveform(self, start_share, stop_share):
        wait_until(self.page.views.is_idle)
        self.drag(self.page.views.waveform, (start_share, 1 / 3), (stop_share, 1 / 3))

    def drag(self, plot, *ends):
        """Each end is given in shares of the plot's width and height."""
        viewport = plot.viewport()
        start, stop = (QPoint(round(viewport.width() * x), round(viewport.height() * y)) for x, y in ends)
        QTest.mousePress(viewport, LEFT, NO_MODIFIER, start)
        for point in ((start + stop) / 2, stop):
            # pyqtgraph passes on at most 100 moves a second.
            time.sleep(0.012)
            QTest.mouseMove(viewport, point)
        QTest.mouseRelease(viewport, LEFT, NO_MODIFIER, stop)
        process_events()

    def choose(self, choice, text):
        row = choice.findText(text, Qt.MatchFlag.MatchContains)
        assert row >= 0, text
        choice.setCurrentIndex(row)
        choice.activated.emit(row)
        self.let_saves_end()

    def menu(self, name):
        action = self.window.menus.actions[name]
        assert action.isEnabled(), name
        action.trigger()
        self.let_saves_end()

    def dialogs(self, kind=QDialog):
        return [dialog for dialog in self.window.findChildren(kind) if dialog.isVisible()]

    def dialog(self, kind=QDialog):
        wait_until(lambda: self.dialogs(kind))
        (only,) = self.dialogs(kind)
        return only

    def answer(self, dialog, caption):
        buttons = dialog.findChildren(QAbstractButton)
        (button,) = (
            each for each in buttons if each.isVisible() and each.text().replace("&", "").startswith(caption)
        )
        self.click(button)
        if not self.dialogs():
            self.activate()

    def dismiss_message(self):
        box = self.dialog(QMessageBox)
        text = box.text()
        self.answer(box, "OK")
        return text

    def rows(self):
        model = self.page.recordings.list.model()
        return [model.index(row, 0).data() for row in range(model.rowCount())]

    def close(self):
        self.window.close_project()
        self.window.close()
        self.window.deleteLater()
        process_events()
