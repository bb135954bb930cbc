"""The confusion matrix, with each class's precision, recall and F-score beside its row."""

from collections.abc import Mapping

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QApplication, QScrollBar, QSizePolicy, QToolTip, QWidget

from emilab.core.profile import LabelClass
from emilab.core.units import counted
from emilab.learn.scores import Scores
from emilab.ui.controls import bold, draw_text, percent, smaller
from emilab.ui.plain import plain_tooltip
from emilab.ui.plots.pictures import add_picture_menu
from emilab.ui.theme import colours, translucent

_CENTRE, _LEFT, _RIGHT = (
    Qt.AlignmentFlag.AlignHCenter,
    Qt.AlignmentFlag.AlignLeft,
    Qt.AlignmentFlag.AlignRight,
)
_FIGURES, _SHORT_FIGURES = ("Precision", "Recall", "F-score", "Unlike"), ("Prec", "Rec", "F", "?")
_LARGEST_CELL, _SMALLEST_CELL, _TALLEST = 96, 13, 1.5
_ROOMY_WIDTH, _BAR = 620, 10


class MatrixView(QWidget):
    """Rows are the experts' labels and columns the model's answers. A star marks an optimistic row.

    Where the classes are too many for the room, the cells scroll under their headings.
    """

    cell_chosen = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self.scores: Scores | None = None
        self._classes: list[LabelClass] = []
        self._down, self._across = (
            QScrollBar(way, self) for way in (Qt.Orientation.Vertical, Qt.Orientation.Horizontal)
        )
        for bar in (self._down, self._across):
            bar.valueChanged.connect(lambda _: self.update())
        # The diagonal stays in view.
        self._down.valueChanged.connect(self._across.setValue)
        self.setFont(smaller(self.font(), 0.88))
        self.setAccessibleName("Confusion matrix")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        self.setMouseTracking(True)
        add_picture_menu(self, "confusion-matrix")

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 110)

    def show_scores(self, scores: Scores | None, classes: Mapping[str, LabelClass]) -> None:
        shown = [classes.get(item.id, item) for item in scores.classes] if scores else []
        if scores is not self.scores or shown != self._classes:
            self.scores, self._classes = scores, shown
            if scores:
                self._counts, self._by_class, self._unlike = (
                    scores.confusion,
                    scores.by_class,
                    scores.unlike_counts,
                )
                self._lay_out()
            self.update()

    def cell_area(self, row: int, column: int) -> QRectF:
        across, down = column - self._across.value(), row - self._down.value()
        return self._first.translated(across * self._first.width(), down * self._first.height())

    def cell_title(self, row: int, column: int) -> str:
        return f"Labelled {self._classes[row].name}, answered {self._classes[column].name}"

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self._classes:
            self._lay_out()

    def wheelEvent(self, event: QWheelEvent) -> None:
        QApplication.sendEvent(self._across if event.angleDelta().x() else self._down, event)
        event.accept()

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._classes:
            return
        ink, first = colours(), self._first
        with QPainter(self) as painter:
            self._draw_headings(painter)
            for row in _in_view(self._down):
                score, top = self._by_class[row], self.cell_area(row, 0).top()
                painter.setFont(self.font())
                name = self._captions[row] + "*" * bool(score.optimistic)
                draw_text(painter, QRectF(0, top, first.left() - 4, first.height()), name, ink.text, _RIGHT)
                shares = (
                    percent(each).rstrip("%") for each in (score.precision, score.recall, score.f_score)
                )
                for (_, left, width), text in zip(
                    self._figures, (*shares, str(self._unlike[row] or "")), strict=False
                ):
                    draw_text(painter, QRectF(left, top, width, first.height()), text, ink.muted, _RIGHT)
                self._draw_counts(painter, row)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        cell = self._cell_at(event.position())
        filled = cell and self._counts[cell]
        self.setCursor(Qt.CursorShape.PointingHandCursor if filled else Qt.CursorShape.ArrowCursor)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        cell = self._cell_at(event.position())
        if event.button() == Qt.MouseButton.LeftButton and cell and self._counts[cell]:
            self.cell_chosen.emit(*cell)

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent) and self._classes:
            QToolTip.showText(event.globalPos(), plain_tooltip(self._explain(QPointF(event.pos()))), self)
            return True
        return super().event(event)

    def _explain(self, point: QPointF) -> str:
        if cell := self._cell_at(point):
            return (
                f"{self.cell_title(*cell)}: {counted(int(self._counts[cell]), 'signal')}. Click to list them."
            )
        if not (cell := self._cell_at(QPointF(self._first.left(), point.y()))):
            return (
                "Rows are your labels. Columns are the model's answers on signals that it was not trained on."
            )
        score = self._by_class[row := cell[0]]
        return (
            f"{self._classes[row].name}\nPrecision {percent(score.precision)}: of the answers with this class, "
            f"those that are right.\nRecall {percent(score.recall)}: of the labels with this class, those that "
            f"were found.\nF-score {percent(score.f_score)}: both in one.\n{self._unlike[row]} unlike anything else "
            f"that is labelled, and counted by the nearest class.\n{score.optimistic.capitalize()}"
        ).strip()

    def _cell_at(self, point: QPointF) -> tuple[int, int] | None:
        if not self._classes:
            return None
        row = int((point.y() - self._first.top()) // self._first.height()) + self._down.value()
        column = int((point.x() - self._first.left()) // self._first.width()) + self._across.value()
        return (row, column) if row in _in_view(self._down) and column in _in_view(self._across) else None

    def _lay_out(self) -> None:
        """Work out the captions, the first cell, the figures' columns and what has to scroll."""
        size, line, width_of = (
            len(self._classes),
            self.fontMetrics().height(),
            self.fontMetrics().horizontalAdvance,
        )
        # A name is abbreviated only where it lacks room.
        room = self.width() // 4 - 11 if size <= 5 or self.width() >= _ROOMY_WIDTH else 0
        self._captions = [one.name if width_of(one.name) <= room else one.short_name for one in self._classes]
        longest = max(map(width_of, self._captions)) + 1
        left = min(max(longest + 10, width_of("Label") + 6), self.width() // 4)
        names = (_FIGURES if self.width() >= _ROOMY_WIDTH else _SHORT_FIGURES)[: 3 + self._unlike.any()]
        widths = [max(width_of(name), width_of("100")) + 5 for name in names]
        across = self.width() - left - sum(widths) - _BAR
        width = min(max(across / size, _SMALLEST_CELL + 3 * (size > 12)), _LARGEST_CELL)
        top = line + (min(longest, self.width() // 5) + 3 if longest > width + 2 else line)
        columns = min(max(int(across / width + 1e-6), 1), size)
        down = self.height() - top - _BAR * (columns < size)
        tallest = min(_TALLEST * width, _LARGEST_CELL)
        self._first = first = QRectF(left, top, width, min(max(down / size, _SMALLEST_CELL), tallest))
        self.setMaximumHeight(max(round(top + size * tallest) + _BAR, self.minimumSizeHint().height()))
        right = left + columns * width
        self._figures = [
            (name, right + sum(widths[:index]), widths[index]) for index, name in enumerate(names)
        ]
        self._down.setGeometry(self.width() - _BAR, top, _BAR, down)
        self._across.setGeometry(left, self.height() - _BAR, round(columns * width), _BAR)
        for bar, shown in (
            (self._down, min(max(int(down / first.height() + 1e-6), 1), size)),
            (self._across, columns),
        ):
            bar.setRange(0, size - shown)
            bar.setPageStep(shown)
            bar.setVisible(shown < size)

    def _draw_headings(self, painter: QPainter) -> None:
        ink, line, first = colours(), self.fontMetrics().height(), self._first
        painter.setFont(self.font())
        draw_text(painter, QRectF(first.left(), 0, self.width(), line), "Model's answer", ink.muted, _LEFT)
        for text, left, width in [("Label", 0, first.left() - 4), *self._figures]:
            draw_text(painter, QRectF(left, first.top() - line, width, line), text, ink.muted, _RIGHT)
        for column in _in_view(self._across):
            middle, name = self.cell_area(0, column).center().x(), self._captions[column]
            if first.top() <= 2 * line:
                draw_text(painter, QRectF(middle - 50, line, 100, line), name, ink.text, _CENTRE)
                continue
            painter.save()
            painter.translate(middle, first.top() - 3)
            painter.rotate(-90)
            draw_text(painter, QRectF(0, -line / 2, first.top() - line - 3, line), name, ink.text, _LEFT)
            painter.restore()

    def _draw_counts(self, painter: QPainter, row: int) -> None:
        ink, total = colours(), max(int(self._counts[row].sum()), 1)
        for column in _in_view(self._across):
            area, count = self.cell_area(row, column).adjusted(0, 0, -1, -1), int(self._counts[row, column])
            painter.fillRect(area, ink.base)
            if count:
                strength = 0.14 + 0.46 * count / total
                painter.fillRect(area, translucent(ink.accent if row == column else ink.pulse, strength))
                font = bold(self.font(), row == column)
                painter.setFont(font)
                needed = painter.fontMetrics().horizontalAdvance(str(count))
                painter.setFont(smaller(font, max(min(area.width() / needed, 1), 0.5)))
                draw_text(painter, area.adjusted(-9, -4, 9, 4), str(count), ink.text, _CENTRE)


def _in_view(bar: QScrollBar) -> range:
    return range(bar.value(), bar.value() + bar.pageStep())
