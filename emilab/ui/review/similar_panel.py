"""The labelled signals that are most like the selected one."""

from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton

from emilab.ui.controls import bold, draw_swatch, draw_text, first_fitting, smaller
from emilab.ui.panels import Panel
from emilab.ui.plain import plain_tooltip
from emilab.ui.plots.painting import Outline, draw_outline
from emilab.ui.plots.plot import Frame
from emilab.ui.theme import colours
from emilab.workflows.review.details import describe
from emilab.workflows.training.insight import SIMILAR_SHOWN, Lookalike

_SKETCH_WIDTH = 96


class _Row(QAbstractButton):
    def __init__(self) -> None:
        super().__init__()
        self.shown: Lookalike | None = None
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setAttribute(Qt.WidgetAttribute.WA_Hover)
        self.setFixedHeight(2 * self.fontMetrics().height() + 2)

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.shown is None:
            return
        _, _, title, item, (low, high) = self.shown
        ink, area = colours(), QRectF(self.rect())
        with QPainter(self) as painter:
            painter.fillRect(area, ink.stripe if self.underMouse() else ink.base)
            upper = QRectF(_SKETCH_WIDTH + 10, 1, area.width() - _SKETCH_WIDTH - 14, area.height() / 2 - 1)
            painter.setFont(bold(smaller(self.font())))
            draw_text(
                painter, draw_swatch(painter, upper, item), item.name, ink.text, Qt.AlignmentFlag.AlignLeft
            )
            painter.setFont(smaller(self.font()))
            parts = title.split(" · ")
            text = first_fitting(painter, upper, (" · ".join(parts[start:]) for start in range(len(parts))))
            text = text or painter.fontMetrics().elidedText(
                title, Qt.TextElideMode.ElideLeft, int(upper.width())
            )
            draw_text(
                painter, upper.translated(0, upper.height()), text, ink.muted, Qt.AlignmentFlag.AlignLeft
            )
            bottom, top = float(low.min()), float(high.max())
            painter.translate(3, 3)
            # An outline is drawn at one column to a pixel of the screen.
            painter.scale(_SKETCH_WIDTH * painter.device().devicePixelRatioF() / len(low), 1)
            frame = Frame(
                0, len(low), bottom, top if top > bottom else bottom + 1, len(low), area.height() - 6
            )
            draw_outline(painter, frame, Outline(low, high), QColor(ink.trace))


class SimilarPanel(Panel):
    place_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__("Most similar labelled signals", "Similar signals")
        self.rows = [_Row() for _ in range(SIMILAR_SHOWN)]
        self.body.setSpacing(2)
        for row in self.rows:
            self.body.addWidget(row)
            row.clicked.connect(partial(self._open, row))
        self.body.addStretch()

    def show_lookalikes(self, found: Sequence[Lookalike]) -> None:
        for row, shown in zip_longest(self.rows, found):
            if shown is not row.shown:
                row.shown, info = shown, shown and shown.info
                row.setToolTip(
                    plain_tooltip(f"{info.title}\n{describe(info)}\nClick to open it." if info else "")
                )
                row.update()

    def _open(self, row: _Row, _checked: bool = False) -> None:
        if row.shown and row.shown.place:
            self.place_chosen.emit(row.shown.place)
