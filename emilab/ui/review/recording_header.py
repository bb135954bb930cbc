"""The name and details of the recording in view."""

from collections.abc import Callable

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton

from emilab.ui.controls import bold, draw_text
from emilab.ui.plain import plain_tooltip
from emilab.ui.theme import colours
from emilab.workflows.review.details import describe
from emilab.workflows.review.state import Review

_SEPARATOR = " · "


class RecordingHeader(QAbstractButton):
    """A click on it opens the details."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review = review
        self.title, self.about = "", ""
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def sizeHint(self) -> QSize:
        return QSize(200, self.fontMetrics().height() + 2)

    def show_review(self) -> None:
        visible, info = self._review.visible, self._review.info
        self.title = info.title if info else "No recording"
        hint = "" if visible.snapshot.recordings else "Drop files or folders on the window to add them."
        self.about = describe(visible.as_shown(info)) if info else hint
        self.setAccessibleName(self.title)
        self.setToolTip(plain_tooltip(f"{self.about}\nClick to edit the details." if info else ""))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        area, left = QRectF(self.rect()), Qt.AlignmentFlag.AlignLeft
        with QPainter(self) as painter:
            painter.setFont(bold(self.font()))
            taken = draw_text(
                painter, area.adjusted(0, 0, -area.width() * 0.4, 0), self.title, colours().text, left
            )
            painter.setFont(self.font())
            area.adjust(taken + 12, 0, 0, 0)
            width_of = painter.fontMetrics().horizontalAdvance
            about = fitted_parts(self.about, lambda text: width_of(text) < area.width() - 1)
            draw_text(painter, area, about, colours().muted, left)


def fitted_parts(line: str, fits: Callable[[str], bool]) -> str:
    """Return the line less whole parts from its middle: half a date or frequency would read as another."""
    parts = line.split(_SEPARATOR)
    while not fits(line) and len(parts) > 2:
        middle = len(parts) // 2
        del parts[middle]
        line = _SEPARATOR.join([*parts[:middle], "…", *parts[middle:]])
    return line
