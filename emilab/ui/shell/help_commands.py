"""The Help menu."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QUrl
from PySide6.QtGui import QDesktopServices, QFontDatabase, QKeySequence, QTextCursor
from PySide6.QtWidgets import QPlainTextEdit, QVBoxLayout, QWidget

from emilab import __version__
from emilab.core.profile import PAPER_CLASSES
from emilab.ui.controls import Dialog, TextTable, button, muted_label, row_of
from emilab.ui.plain import message_box
from emilab.workflows.error_log import log_path, read_log
from emilab.workflows.review.state import Review


def reveal(folder: Path) -> None:
    QDesktopServices.openUrl(QUrl.fromLocalFile(folder))


def show_guide(window: QWidget, review: Review | None) -> None:
    """List the classes of the profile in view first, and open on the suggested one."""
    from emilab.ui.dialogs.guide import GuideDialog

    profile, suggested = (review.profile, review.suggestion()) if review else ("emi", None)
    known = review.project.snapshot.classes.values() if review else PAPER_CLASSES
    classes = sorted(known, key=lambda item: item.profile != profile)
    GuideDialog(classes, suggested.class_id if suggested else classes[0].id, window).open()


def show_shortcuts(window: QWidget, rows: Sequence[tuple[str, Sequence[str]]]) -> None:
    dialog, table = Dialog("Shortcuts", window), TextTable(["Action", "Keys"])
    table.fill((text, "  or  ".join(map(_as_printed_here, keys))) for text, keys in rows)
    layout = QVBoxLayout(dialog)
    layout.addWidget(table)
    layout.addWidget(dialog.buttons())
    dialog.resize(560, 640)
    dialog.open()


def show_log(window: QWidget) -> None:
    dialog, text = Dialog("Log of unexpected errors", window), QPlainTextEdit(readOnly=True)
    text.setFont(QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont))
    text.setPlainText(read_log() or "Nothing has gone wrong.")
    text.moveCursor(QTextCursor.MoveOperation.End)
    layout = QVBoxLayout(dialog)
    layout.addWidget(text)
    layout.addWidget(muted_label(str(log_path())))
    layout.addLayout(
        row_of(button("Show in folder", lambda: reveal(log_path().parent)), None, dialog.buttons())
    )
    dialog.resize(820, 520)
    dialog.open()


def show_about(window: QWidget) -> None:
    about = (
        "Review, label and classify EMI and partial-discharge recordings. A suggestion is not a diagnosis."
    )
    message_box(window, f"emilab {__version__}\n\n{about}").open()


def _as_printed_here(keys: str) -> str:
    """Return keys as this system writes them, with ⌘ on a Mac. Descriptions in words stay as they are."""
    return keys if " " in keys else QKeySequence(keys).toString(QKeySequence.SequenceFormat.NativeText)
