"""The classes of a profile as buttons and keys, each with the model's probability."""

import sys
from collections.abc import Collection, Sequence
from functools import partial

from PySide6.QtCore import QRectF, QSize, Qt, Signal
from PySide6.QtGui import QGuiApplication, QKeyEvent, QKeySequence, QPainter, QPaintEvent, QShortcut
from PySide6.QtWidgets import QAbstractButton, QFrame, QGridLayout, QScrollArea, QWidget

from emilab.core.profile import LabelClass
from emilab.learn.results import Suggestion
from emilab.ui.controls import bold, draw_text, first_fitting, smaller
from emilab.ui.plain import plain_tooltip
from emilab.ui.theme import class_colour, colours, translucent
from emilab.workflows.guide import description, hint
from emilab.workflows.review.rows import chance

ONE_SIGNAL_MODIFIER = "Alt"
_ROWS_WITHOUT_SCROLLING = 8
_GAP = 3
# The keys 1 to 0 of the top row: virtual key codes on a Mac, scan codes on Windows, and X11's key codes elsewhere.
_TOP_ROW = {"darwin": (18, 19, 20, 21, 23, 22, 26, 28, 25, 29), "win32": range(2, 12)}.get(
    sys.platform, range(10, 20)
)
_DIGITS = dict(zip(_TOP_ROW, "1234567890", strict=True))


def digit_by_position(event: QKeyEvent) -> str:
    """Return the digit of a top-row key that types something else, as on Czech and French keyboards, or ""."""
    is_plain = event.modifiers() in (Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.AltModifier)
    code = event.nativeVirtualKey() if sys.platform == "darwin" else event.nativeScanCode()
    return _DIGITS.get(code, "") if is_plain and not Qt.Key.Key_0 <= event.key() <= Qt.Key.Key_9 else ""


class ClassButton(QAbstractButton):
    def __init__(self, item: LabelClass) -> None:
        super().__init__()
        self.item = item
        self.probability: float | None = None
        self.suggested = False
        self.given = False
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setAccessibleName(item.name)
        harm = "harmful" if item.harmful else "harmless"
        self.setToolTip(plain_tooltip(f"{item.name} ({harm})\n{description(item)}".strip()))

    def sizeHint(self) -> QSize:
        return QSize(100, self.fontMetrics().height() + 9)

    def paintEvent(self, event: QPaintEvent) -> None:
        ink, area = colours(), QRectF(self.rect()).adjusted(1, 1, -1, -1)
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.fillRect(area, ink.stripe if self.underMouse() else ink.base)
            cap = QRectF(area.left(), area.top(), area.height() - 3, area.height())
            rest = area.adjusted(cap.width(), 0, 0, 0)
            painter.fillRect(cap, translucent(class_colour(self.item), 0.45))
            alarming = self.suggested and self.item.harmful
            bar = QRectF(rest.left(), rest.top(), rest.width() * (self.probability or 0), rest.height())
            painter.fillRect(bar, translucent(ink.warning if alarming else ink.accent, 0.25))
            painter.setPen(ink.text if self.given else ink.border)
            painter.drawRoundedRect(area.adjusted(-0.5, -0.5, 0.5, 0.5), 2, 2)
            painter.setFont(bold(self.font()))
            draw_text(painter, cap, self.item.key.upper(), ink.text, Qt.AlignmentFlag.AlignHCenter)
            rest.adjust(5, 0, -3, 0)
            if self.probability is not None and self.probability >= 0.005:
                painter.setFont(bold(smaller(self.font()), self.suggested))
                colour = ink.warning if alarming else ink.text if self.suggested else ink.muted
                taken = draw_text(
                    painter, rest, chance(self.probability), colour, Qt.AlignmentFlag.AlignRight
                )
                rest.adjust(0, 0, -taken - 2, 0)
            painter.setFont(self.font())
            tick = "✓ " * self.given
            name = first_fitting(painter, rest, [tick + self.item.name]) or tick + self.item.short_name
            left = Qt.AlignmentFlag.AlignLeft
            taken = draw_text(painter, rest, name, ink.text if self.isEnabled() else ink.muted, left)
            painter.setFont(smaller(self.font(), 0.85))
            draw_text(painter, rest.adjusted(taken + 5, 0, 0, 0), hint(self.item), ink.muted, left)


class ClassKeys(QScrollArea):
    pressed = Signal(str, bool)
    """A class's id, and whether only the selected signal is meant."""

    def __init__(self, page: QWidget) -> None:
        """The keys work while `page` shows, even if their buttons are folded away."""
        super().__init__()
        self._page = page
        self.buttons: list[ClassButton] = []
        self._shortcuts: dict[str, QShortcut] = {}
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)

    def show_classes(
        self, classes: Sequence[LabelClass], found: Suggestion | None, given: Collection[str]
    ) -> None:
        if list(classes) != [each.item for each in self.buttons]:
            self._rebuild(classes)
        trusted = None if found is None or found.unlike else found
        for each in self.buttons:
            each.probability = trusted.probabilities.get(each.item.id) if trusted else None
            each.suggested = bool(trusted and each.item.id in trusted.class_ids)
            each.given = each.item.id in given
            each.update()

    def _rebuild(self, classes: Sequence[LabelClass]) -> None:
        # The old buttons go later: one of them may be in the middle of its click.
        if old := self.takeWidget():
            old.setParent(self)
            old.hide()
            old.deleteLater()
        holder = QWidget()
        grid = QGridLayout(holder)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(_GAP)
        self.buttons = [ClassButton(item) for item in classes]
        rows = max((len(classes) + 1) // 2, 1)
        for number, each in enumerate(self.buttons):
            grid.addWidget(each, number % rows, number // rows)
            each.clicked.connect(partial(self._clicked, each.item.id))
            if each.item.key:
                self._bind(each.item.key)
        self.setWidget(holder)
        row_height = self.fontMetrics().height() + 9 + _GAP
        self.setFixedHeight(min(rows, _ROWS_WITHOUT_SCROLLING) * row_height - _GAP)

    def _bind(self, key: str) -> None:
        for keys, one_signal in ((key, False), (f"{ONE_SIGNAL_MODIFIER}+{key}", True)):
            if keys not in self._shortcuts:
                shortcut = self._shortcuts[keys] = QShortcut(QKeySequence(keys), self._page)
                # A key held a moment too long must not label the next recordings too.
                shortcut.setAutoRepeat(False)
                shortcut.activated.connect(partial(self.press, key, one_signal))

    def press(self, key: str, one_signal: bool) -> None:
        if item := next((each.item for each in self.buttons if each.item.key == key), None):
            self.pressed.emit(item.id, one_signal)

    def _clicked(self, class_id: str, _checked: bool = False) -> None:
        self.pressed.emit(
            class_id, bool(QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.AltModifier)
        )
