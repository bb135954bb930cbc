"""Small widgets for the views. None keeps the keyboard from the class keys."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import QEvent, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import (
    QActionGroup,
    QColor,
    QFontMetrics,
    QKeyEvent,
    QMouseEvent,
    QPainter,
    QPaintEvent,
    QWheelEvent,
)
from PySide6.QtWidgets import (
    QCheckBox,
    QDoubleSpinBox,
    QMenu,
    QSizePolicy,
    QTabBar,
    QToolButton,
    QWidget,
)

from emilab.ui.controls import bold
from emilab.ui.plain import plain_caption, plain_tooltip
from emilab.ui.theme import colours

_FIELD_KEYS = (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Escape, Qt.Key.Key_Up, Qt.Key.Key_Down)


def button(text: str, tip: str, on_click: Callable[[], object] | None = None) -> QToolButton:
    made = QToolButton()
    _set_up(made, text, tip)
    if on_click:
        made.clicked.connect(lambda: on_click())
    return made


def tick_box(text: str, tip: str) -> QCheckBox:
    box = QCheckBox(text)
    box.setToolTip(tip)
    box.setFocusPolicy(Qt.FocusPolicy.NoFocus)
    return box


def _set_up(made: QToolButton, text: str, tip: str) -> None:
    made.setText(text)
    made.setToolTip(tip)
    made.setAccessibleDescription(tip)
    made.setAutoRaise(True)
    made.setFocusPolicy(Qt.FocusPolicy.NoFocus)


class Caption(QWidget):
    """One line of plain text in a colour of the theme. It shortens itself, and never moves its neighbours."""

    def __init__(self, text: str = "", *, colour: str = "text", heading: bool = False) -> None:
        super().__init__()
        self.text, self._colour = text, colour
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        if heading:
            self.setFont(bold(self.font()))
            self.setFixedWidth(self.fontMetrics().horizontalAdvance(text) + 6)

    def set_text(self, text: str, tip: str = "") -> None:
        self.text = text
        self.setAccessibleName(text)
        self.setToolTip(plain_tooltip(f"{text}\n\n{tip}".strip()))
        self.update()

    def sizeHint(self) -> QSize:
        return QSize(40, self.fontMetrics().height() + 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        shown = self.fontMetrics().elidedText(self.text, Qt.TextElideMode.ElideRight, self.width())
        with QPainter(self) as painter:
            painter.setPen(QColor(getattr(colours(), self._colour)))
            painter.drawText(self.rect(), Qt.AlignmentFlag.AlignVCenter, shown)


class FlatTabs(QTabBar):
    """Headings of a card, of which the current one is bold and underlined."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setExpanding(False)
        self.setUsesScrollButtons(False)

    def tabSizeHint(self, index: int) -> QSize:
        metrics = QFontMetrics(bold(self.font()))
        return QSize(metrics.horizontalAdvance(self.tabText(index)) + 8, metrics.height() + 9)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            for index in range(self.count()):
                area, is_current = self.tabRect(index).adjusted(0, 0, -7, 0), index == self.currentIndex()
                painter.setFont(bold(self.font(), is_current))
                painter.setPen(QColor(colours().text if is_current else colours().muted))
                painter.drawText(area, Qt.AlignmentFlag.AlignCenter, self.tabText(index))
                if is_current:
                    painter.fillRect(area.adjusted(0, area.height() - 2, 0, 0), QColor(colours().accent))


class Chooser(QToolButton):
    """A button with a menu of choices. Unlike a combo box, neither the wheel nor a key can change it."""

    chosen = Signal(object)

    def __init__(self, tip: str, choices: Mapping[Any, str]) -> None:
        super().__init__()
        _set_up(self, "", tip)
        self.value: Any = None
        self._choices = choices
        self._menu = QMenu(self)
        self.clicked.connect(self._open)
        self.set_value(next(iter(choices), None))

    def set_choices(self, choices: Mapping[Any, str]) -> None:
        self._choices = choices

    def set_value(self, value: object, text: str = "") -> None:
        self.value = value
        shown = self.fontMetrics().elidedText(
            text or self._choices.get(value, ""), Qt.TextElideMode.ElideRight, 170
        )
        self.setText(plain_caption(shown) + " ▾")

    def _open(self) -> None:
        self._menu.deleteLater()
        self._menu = QMenu(self)
        add_choices(self._menu, self._choices, self.value, self._choose)
        self._menu.popup(self.mapToGlobal(self.rect().bottomLeft()))

    def _choose(self, value: object) -> None:
        self.set_value(value)
        self.chosen.emit(value)


def add_choices(
    menu: QMenu, choices: Mapping[Any, str], current: object, choose: Callable[[Any], None]
) -> None:
    group = QActionGroup(menu)
    for value, text in choices.items():
        action = group.addAction(menu.addAction(plain_caption(text)))
        action.setCheckable(True)
        action.setChecked(value == current)
        action.triggered.connect(lambda _=False, value=value: choose(value))


class NumberField(QDoubleSpinBox):
    """Holds the keyboard only from a click on its number until Enter, Escape or a click elsewhere."""

    def __init__(self) -> None:
        super().__init__()
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setKeyboardTracking(False)

    def show_value(self, value: float) -> None:
        """Show a value in place of what was being typed, and emit nothing."""
        with QSignalBlocker(self):
            self.setValue(value)
            self.clearFocus()

    def event(self, event: QEvent) -> bool:
        if (
            event.type() == QEvent.Type.ShortcutOverride
            and isinstance(event, QKeyEvent)
            and event.key() in _FIELD_KEYS
        ):
            event.accept()
            return True
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.show_value(self.value())
        elif event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.interpretText()
            self.clearFocus()
        else:
            super().keyPressEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        self.clearFocus()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()
