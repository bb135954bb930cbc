"""The confusion matrix, with each class's precision, recall and F-score beside its row."""

from collections.abc import Mapping

from PySide6.QtCore import QEvent, QPointF, QRectF, QSize, Qt, Signal
from PySide6.QtGui import QHelpEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolTip, QWidget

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
_FIGURES = ("Found", "Right", "Unlike")
_LARGEST_CELL = 90
_MOST_CLASSES_IN_FULL = 5
_SMALLEST_CELL = 11


class MatrixView(QWidget):
    """Rows are the experts' labels and columns the model's answers. A star marks an optimistic row."""

    cell_chosen = Signal(int, int)

    def __init__(self) -> None:
        super().__init__()
        self.scores: Scores | None = None
        self._classes: list[LabelClass] = []
        self.setFont(smaller(self.font(), 0.88))
        self.setAccessibleName("Confusion matrix")
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Expanding)
        self.setMouseTracking(True)
        add_picture_menu(self, "confusion-matrix")

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 110)

    def show_scores(self, scores: Scores | None, classes: Mapping[str, LabelClass]) -> None:
        if scores and not all(each in classes for each in scores.class_ids):
            scores = None
        shown = [classes[each] for each in scores.class_ids] if scores else []
        if scores is not self.scores or shown != self._classes:
            self.scores, self._classes = scores, shown
            if scores:
                self._counts, self._by_class = scores.confusion, scores.by_class
            self.update()

    def cell_area(self, row: int, column: int) -> QRectF:
        first = self._first_cell()
        return first.translated(column * first.width(), row * first.height())

    def paintEvent(self, event: QPaintEvent) -> None:
        if not self._classes:
            return
        first, ink = self._first_cell(), colours()
        with QPainter(self) as painter:
            self._draw_headings(painter, first)
            for row, (name, score) in enumerate(zip(self._captions(), self._by_class, strict=True)):
                line = QRectF(0, first.top() + row * first.height(), first.left() - 4, first.height())
                painter.setFont(self.font())
                draw_text(painter, line, name + ("*" if score.optimistic else ""), ink.text, _RIGHT)
                for number, figure in enumerate((score.precision, score.recall, score.f_score)):
                    area = self._figure_area(first, number).translated(0, row * first.height())
                    draw_text(painter, area, percent(figure).rstrip("%"), ink.muted, _RIGHT)
                self._draw_counts(painter, first.translated(0, row * first.height()), row)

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

    def cell_title(self, row: int, column: int) -> str:
        return f"Labelled {self._classes[row].name}, answered {self._classes[column].name}"

    def _explain(self, point: QPointF) -> str:
        if cell := self._cell_at(point):
            return (
                f"{self.cell_title(*cell)}: {counted(int(self._counts[cell]), 'signal')}. Click to list them."
            )
        first = self._first_cell()
        row = int((point.y() - first.top()) // first.height())
        if not 0 <= row < len(self._classes):
            return (
                "Rows are your labels. Columns are the model's answers on signals that it was not trained on."
            )
        score = self._by_class[row]
        return (
            f"{self._classes[row].name}\nPrecision {percent(score.precision)}: of the answers with this class, "
            f"those that are right.\nRecall {percent(score.recall)}: of the labels with this class, those that "
            f"were found.\nF-score {percent(score.f_score)}: both in one.\n{score.optimistic}"
        ).strip()

    def _cell_at(self, point: QPointF) -> tuple[int, int] | None:
        if not self._classes:
            return None
        first, size = self._first_cell(), len(self._classes)
        row, column = (point.y() - first.top()) // first.height(), (point.x() - first.left()) // first.width()
        return (int(row), int(column)) if 0 <= row < size and 0 <= column < size else None

    def _figure_width(self) -> int:
        return self.fontMetrics().horizontalAdvance("Prec") + 4

    def _figure_area(self, first: QRectF, number: int) -> QRectF:
        left = first.left() + len(self._classes) * first.width() + number * self._figure_width()
        return QRectF(left, first.top(), self._figure_width(), first.height())

    def _captions(self) -> list[str]:
        """Among few classes, a name that has room is not abbreviated."""
        few = len(self._classes) <= _MOST_CLASSES_IN_FULL
        room = min(self.width(), self.height()) // 4 - 11 if few else 0
        width_of = self.fontMetrics().horizontalAdvance
        return [item.name if width_of(item.name) <= room else item.short_name for item in self._classes]

    def _name_width(self) -> int:
        return max(map(self.fontMetrics().horizontalAdvance, self._captions())) + 1

    def _first_cell(self) -> QRectF:
        size, line = len(self._classes), self.fontMetrics().height()
        left = min(
            max(self._name_width() + 10, self.fontMetrics().horizontalAdvance("Label") + 6), self.width() // 4
        )
        width = max(min((self.width() - left - 3 * self._figure_width()) / size, _LARGEST_CELL), 1)
        slanted = self._name_width() > width + 2
        top = line + (min(self._name_width(), self.height() // 4) + 3 if slanted else line)
        return QRectF(left, top, width, max(min((self.height() - top) / size, width, _LARGEST_CELL), 1))

    def _draw_headings(self, painter: QPainter, first: QRectF) -> None:
        ink, line, size = colours(), self.fontMetrics().height(), len(self._classes)
        painter.setFont(self.font())
        draw_text(
            painter,
            QRectF(first.left(), 0, max(size * first.width(), 110), line),
            "Model's answer",
            ink.muted,
            _LEFT,
        )
        draw_text(painter, QRectF(0, first.top() - line, first.left() - 4, line), "Label", ink.muted, _RIGHT)
        for number, text in enumerate(_FIGURES):
            area = self._figure_area(first, number)
            draw_text(
                painter, QRectF(area.left(), first.top() - line, area.width(), line), text, ink.muted, _RIGHT
            )
        for column, name in enumerate(self._captions()):
            middle = first.left() + (column + 0.5) * first.width()
            if first.top() <= 2 * line:
                draw_text(painter, QRectF(middle - 40, line, 80, line), name, ink.text, _CENTRE)
                continue
            painter.save()
            painter.translate(middle, first.top() - 3)
            painter.rotate(-90)
            draw_text(painter, QRectF(0, -line / 2, first.top() - line - 3, line), name, ink.text, _LEFT)
            painter.restore()

    def _draw_counts(self, painter: QPainter, first: QRectF, row: int) -> None:
        ink, total = colours(), max(int(self._counts[row].sum()), 1)
        for column, count in enumerate(self._counts[row].tolist()):
            area = first.translated(column * first.width(), 0).adjusted(0, 0, -1, -1)
            painter.fillRect(area, ink.base)
            if count:
                strength = 0.14 + 0.46 * count / total
                painter.fillRect(area, translucent(ink.accent if row == column else ink.pulse, strength))
                font = bold(self.font(), row == column)
                painter.setFont(font)
                needed = painter.fontMetrics().horizontalAdvance(str(count))
                painter.setFont(smaller(font, max(min(area.width() / needed, 1), 0.5)))
                draw_text(painter, area.adjusted(-9, -4, 9, 4), str(count), ink.text, _CENTRE)
