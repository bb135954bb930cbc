"""What an import has to tell or offer, floating over the window without taking the keyboard."""

from collections.abc import Callable, Sequence
from pathlib import Path

from PySide6.QtCore import QEvent, QObject, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QHBoxLayout, QPlainTextEdit, QVBoxLayout, QWidget

from emilab.core.units import counted
from emilab.ui.controls import Dialog, button
from emilab.ui.plain import plain_label
from emilab.ui.theme import colours

_WIDTH = 660
_ABOVE_STATUS_BAR = 36
_LONGEST_LINE = 220


class ImportNotice(QWidget):
    """It gathers what imports say until it is closed, so that a later one hides no earlier failure."""

    offer_accepted = Signal(list)

    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self._window = window
        self._problems: list[str] = []
        self._notes: list[str] = []
        self._offered: list[Path] = []
        self.text = plain_label(wrap=True)
        self._preview_tree: Callable[[], None] | None = None
        self.offer_button = button("Import them", self._accept_offer)
        self.tree_button = button("Preview…", self._accept_tree)
        self.details_button = button("Details…", self._show_details)
        self.close_button = button("Close", self._dismiss)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(14, 10, 12, 10)
        layout.addWidget(self.text, 1)
        for each in (self.offer_button, self.tree_button, self.details_button, self.close_button):
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
            layout.addWidget(each)
        window.installEventFilter(self)
        self.hide()

    def tell(
        self,
        summary: str,
        problems: Sequence[str] = (),
        notes: Sequence[str] = (),
        offered: Sequence[Path] = (),
        preview_tree: Callable[[], None] | None = None,
    ) -> None:
        """Stays hidden where the summary, which the status bar has, is all there is to say."""
        self._problems[:0] = problems
        self._notes[:0] = notes
        self._offered = list(dict.fromkeys([*self._offered, *offered]))
        lines = [summary, *map(_shortened, (self._problems or self._notes)[:1])]
        if self._offered:
            others = f" and {counted(len(self._offered) - 1, 'more file')}" if self._offered[1:] else ""
            lines.append(f"There are labels or details in {self._offered[0].name}{others}. Import them too?")
        self._preview_tree = preview_tree or self._preview_tree
        if self._preview_tree:
            lines.append("The folders look like sites, assets and measuring points. Use their names?")
        self.tree_button.setVisible(bool(self._preview_tree))
        self.text.setText("\n".join(filter(None, lines)))
        self.offer_button.setVisible(bool(self._offered))
        self.details_button.setVisible(bool(self._problems or self._notes))
        self._place()
        self.setVisible(bool(self._problems or self._notes or self._offered or self._preview_tree))
        self.raise_()

    def withdraw_offer(self, tables: Sequence[Path]) -> None:
        self._offered = [path for path in self._offered if path not in tables]

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(colours().warning if self._problems else colours().accent), 2))
            painter.setBrush(QColor(colours().base))
            painter.drawRoundedRect(self.rect().adjusted(1, 1, -1, -1), 6, 6)

    def _place(self) -> None:
        width = min(_WIDTH, self._window.width())
        height = self.heightForWidth(width)
        left, top = (self._window.width() - width) // 2, self._window.height() - height - _ABOVE_STATUS_BAR
        self.setGeometry(left, max(top, 0), width, height)

    def _accept_offer(self) -> None:
        offered, self._offered = self._offered, []
        self.tell("")
        self.offer_accepted.emit(offered)

    def _accept_tree(self) -> None:
        preview_tree, self._preview_tree = self._preview_tree, None
        self.tell("")
        if preview_tree:
            preview_tree()

    def _dismiss(self) -> None:
        self._problems, self._notes, self._offered, self._preview_tree = [], [], [], None
        self.hide()

    def _show_details(self) -> None:
        sections = (("Not imported", self._problems), ("Worth knowing", self._notes))
        text = QPlainTextEdit(readOnly=True)
        text.setPlainText("\n\n".join("\n• ".join([title, *lines]) for title, lines in sections if lines))
        dialog = Dialog("Details of the import", self._window)
        layout = QVBoxLayout(dialog)
        layout.addWidget(text)
        layout.addWidget(dialog.buttons())
        dialog.resize(820, 460)
        dialog.open()


def _shortened(line: str) -> str:
    line = " ".join(line.split())
    return line if len(line) <= _LONGEST_LINE else f"{line[:_LONGEST_LINE]}…"
