"""Starting and ending the application."""

import gc
import logging
import os
import signal
import sys
import threading
from collections.abc import Sequence
from importlib.resources import files
from itertools import count
from pathlib import Path

from PySide6.QtCore import QMessageLogContext, QObject, QTimer, QtMsgType, qInstallMessageHandler
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QApplication

from emilab.ui.jobs import message_for
from emilab.ui.shell.main_window import MainWindow
from emilab.ui.theme import THEMES, apply_theme
from emilab.workflows.error_log import start_logging
from emilab.workflows.preferences import Preferences

_QUIT_DEADLINE_S = 1.2
_COLLECT_EVERY_MS = 500
_YOUNG_COLLECTIONS_PER_FULL = 240
# The window gives up the GIL at many Qt calls, and waits this long each time for a busy worker to return it.
_SWITCH_INTERVAL_S = 0.0002


def start(paths: Sequence[Path] = (), *, demo: bool = False) -> tuple[QApplication, MainWindow]:
    app = QApplication(sys.argv[:1])
    app.setApplicationName("emilab")
    app.setDesktopFileName("emilab")
    app.setWindowIcon(QIcon(str(files("emilab.resources") / "icon.png")))
    start_logging()
    qInstallMessageHandler(_log_qt_message)
    sys.setswitchinterval(_SWITCH_INTERVAL_S)
    collect_garbage_on_this_thread(app)
    preferences = Preferences.load()
    apply_theme(app, next((theme for theme in THEMES if theme == preferences.theme), "system"))
    window = MainWindow(preferences)
    sys.excepthook = lambda _kind, error, _trace: window.tell(message_for(error))
    window.quitting.connect(_set_quit_deadline)

    def quit_unasked() -> None:
        window.close_project()
        window.close()

    for interruption in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, lambda *_: QTimer.singleShot(0, quit_unasked))
    window.show()
    if demo:
        window.open_demo()
    elif paths:
        window.take_paths(paths)
    return app, window


def run(paths: Sequence[Path], *, demo: bool) -> int:
    app, _window = start(paths, demo=demo)
    return app.exec()


def collect_garbage_on_this_thread(parent: QObject) -> None:
    """Collect on a timer. Left to itself, Python's collector can destroy a Qt object on a worker thread."""
    gc.disable()
    gc.freeze()
    turns = count(1)
    timer = QTimer(parent, interval=_COLLECT_EVERY_MS)
    timer.timeout.connect(lambda: gc.collect(1 if next(turns) % _YOUNG_COLLECTIONS_PER_FULL else 2))
    timer.start()


def _set_quit_deadline() -> None:
    """End the process soon, even if a worker is still inside a library. Nothing that it holds needs saving."""
    deadline = threading.Timer(_QUIT_DEADLINE_S, os._exit, (0,))
    deadline.daemon = True
    deadline.start()


def _log_qt_message(kind: QtMsgType, _context: QMessageLogContext, text: str) -> None:
    if kind not in (QtMsgType.QtDebugMsg, QtMsgType.QtInfoMsg):
        logging.getLogger("qt").warning(text)
