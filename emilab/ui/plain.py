"""Widgets that show users' text as text. Qt would render anything that looks like HTML."""

import html

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QLabel, QMessageBox, QWidget

# On Linux, Qt puts icons on its standard buttons and on no others.
_NO_BUTTON_ICONS = "QDialogButtonBox { dialogbuttonbox-buttons-have-icons: 0 }"


def plain_label(text: str = "", *, wrap: bool = False) -> QLabel:
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(wrap)
    label.setText(text)
    return label


def plain_tooltip(text: str) -> str:
    return f"<p style='white-space:pre-wrap'>{html.escape(text)}</p>" if text else ""


def plain_caption(text: str) -> str:
    """Return the text for a button, tab or menu, where an ampersand would mark a shortcut."""
    return text.replace("&", "&&")


def message_box(parent: QWidget | None, text: str, details: str = "") -> QMessageBox:
    """Return a box that deletes itself on closing. Show it with `open`: `exec` would nest an event loop."""
    box = QMessageBox(parent)
    box.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    box.setStyleSheet(_NO_BUTTON_ICONS)
    box.setWindowTitle("emilab")
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setText(text)
    box.setDetailedText(details)
    return box
