"""The queue as a list: each row has a recording's name, asset, label and suggestion."""

from typing import Any

from PySide6.QtCore import (
    QAbstractTableModel,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRectF,
    Qt,
    Signal,
)
from PySide6.QtGui import QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from emilab.core.profile import LabelClass
from emilab.core.recording import RecordingInfo
from emilab.ui.controls import bold, chance, draw_swatch, draw_text, first_fitting, smaller
from emilab.ui.plain import plain_tooltip
from emilab.ui.theme import colours, translucent
from emilab.workflows.review.details import describe
from emilab.workflows.review.state import Review
from emilab.workflows.review.visible import VisibleState

_Index = QModelIndex | QPersistentModelIndex
_LEFT, _RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
_STATE_TEXTS = {"partly": "Partly: ", "unsure": "Unsure: ", "mixed": "Mixed: ", "disputed": "Disputed: "}
_NO_PARENT = QModelIndex()


def label_text(visible: VisibleState, info: RecordingInfo, *, short: bool = False) -> str:
    labels = visible.labels(info)
    unseen = labels and all(label.origin == "bulk" for label in labels)
    return ("Bulk: " if unseen else _STATE_TEXTS.get(visible.state(info), "")) + ", ".join(
        _name(item, short) for item in visible.classes_of(info)
    )


def suggestion_text(visible: VisibleState, info: RecordingInfo, *, short: bool = False) -> str:
    found = visible.leading_suggestion(info)
    if found is None:
        return ""
    if found.unlike:
        return "unlike any" if short else "unlike any label"
    item = visible.snapshot.classes[found.class_id]
    labelled = {(label.channel, label.class_id) for label in visible.labels_in_force(info)}
    suggested = {
        (channel, each.class_id) for channel in info.channels if (each := visible.suggestion(info, channel))
    }
    agrees = labelled == suggested or visible.classes_of(info) == [item]
    return f"{'agrees' if agrees else f'{_name(item, short)}?'} {chance(found.probability)}"


def _name(item: LabelClass, short: bool) -> str:
    return item.short_name if short else item.name


class _Rows(QAbstractTableModel):
    def __init__(self, parent: QTableView, review: Review) -> None:
        super().__init__(parent)
        self.ids = review.queue.ids
        self.visible = review.visible

    def info(self, index: _Index) -> RecordingInfo | None:
        return self.visible.info(self.ids[index.row()])

    def rowCount(self, parent: _Index = _NO_PARENT) -> int:
        return len(self.ids)

    def columnCount(self, parent: _Index = _NO_PARENT) -> int:
        return 1

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role == Qt.ItemDataRole.ToolTipRole and (info := self.info(index)):
            return plain_tooltip(f"{self.data(index)}\n{describe(self.visible.as_shown(info))}")
        if role == Qt.ItemDataRole.DisplayRole and (info := self.info(index)):
            texts = (info.title, label_text(self.visible, info), suggestion_text(self.visible, info))
            return " | ".join(filter(None, texts))
        return None


class _RowPainter(QStyledItemDelegate):
    def __init__(self, rows: _Rows) -> None:
        super().__init__(rows)
        self._rows = rows

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        visible, info, ink = self._rows.visible, self._rows.info(index), colours()
        if info is None:
            return
        cell = QRectF(option.rect)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.fillRect(cell, ink.base)
            painter.fillRect(cell, translucent(ink.accent, 0.18))
            painter.fillRect(QRectF(cell.left(), cell.top(), 3, cell.height()), ink.accent)
        painter.fillRect(
            QRectF(cell.left(), cell.bottom() - 1, cell.width(), 1), translucent(ink.border, 0.4)
        )
        upper = QRectF(cell.left() + 9, cell.top() + 3, cell.width() - 15, cell.height() / 2 - 3)
        lower = upper.translated(0, upper.height())
        painter.setFont(smaller(option.font))
        asset_width = draw_text(painter, _right_part(upper, 0.42), info.details.asset, ink.muted, _RIGHT)
        if classes := visible.classes_of(info):
            painter.setFont(bold(smaller(option.font)))
            colour = ink.warning if visible.state(info) == "disputed" else ink.text
            lower = draw_swatch(painter, lower, classes[0])
            texts = (label_text(visible, info, short=short) for short in (False, True))
            text = first_fitting(painter, lower, texts) or label_text(visible, info, short=True)
            taken = draw_text(painter, lower, text, colour, _LEFT)
        else:
            taken = draw_text(painter, lower, "no label", ink.muted, _LEFT)
        painter.setFont(smaller(option.font))
        rest = lower.adjusted(taken + 8, 0, 0, 0)
        texts = (suggestion_text(visible, info, short=short) for short in (False, True))
        advice = first_fitting(painter, rest, texts) or ("" if classes else suggestion_text(visible, info))
        draw_text(painter, rest, advice, ink.muted, _RIGHT)
        painter.setFont(option.font)
        draw_text(painter, upper.adjusted(0, 0, -asset_width - 6, 0), info.title, ink.text, _LEFT)


def _right_part(line: QRectF, share: float) -> QRectF:
    return line.adjusted(line.width() * (1 - share), 0, 0, 0)


class RecordingsList(QTableView):
    """A table of one column, because a QListView would visit each of 100,000 rows on every reset."""

    chosen = Signal(str, list)
    """The id of the recording to show, and of all that are selected."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._rows = _Rows(self, review)
        self._following = False
        self.setModel(self._rows)
        self.setItemDelegate(_RowPainter(self._rows))
        self.setAccessibleName("Recordings")
        self.setShowGrid(False)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalHeader().hide()
        self.horizontalHeader().setStretchLastSection(True)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(2 * self.fontMetrics().height() + 8)
        self.selectionModel().selectionChanged.connect(self._tell)

    def keyboardSearch(self, search: str) -> None:
        """A letter that names no class must not jump to another recording."""

    def rows_in_view_end(self) -> int:
        last = self.rowAt(self.viewport().height())
        return len(self._rows.ids) if last < 0 else last + 1

    def show_review(self, review: Review) -> None:
        self._following = True
        self._rows.visible = review.visible
        self._take_rows(review.queue.ids)
        row = review.queue.row_of(review.place.recording_id) if review.place else None
        if row is None:
            self.selectionModel().clear()
        elif not review.selection.several and [index.row() for index in self.selectedIndexes()[:2]] != [row]:
            index = self._rows.index(row, 0)
            self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.ClearAndSelect)
            self.scrollTo(self._rows.index(min(row + 2, len(self._rows.ids) - 1), 0))
            self.scrollTo(index)
        self.viewport().update()
        self._following = False

    def _take_rows(self, ids: list[str]) -> None:
        """Keeps the scroll position and selection where rows were only added or swapped out of view."""
        old = self._rows.ids
        if ids is old:
            return
        settled = max(self.rows_in_view_end(), 1)
        if len(ids) < len(old) or ids[:settled] != old[:settled]:
            self._rows.beginResetModel()
            self._rows.ids = ids
            self._rows.endResetModel()
        elif len(ids) > len(old):
            self._rows.beginInsertRows(_NO_PARENT, len(old), len(ids) - 1)
            self._rows.ids = ids
            self._rows.endInsertRows()
        else:
            self._rows.ids = ids

    def _tell(self) -> None:
        if self._following:
            return
        ids = self._rows.ids
        ranges = self.selectionModel().selection()
        parts = map(ranges.at, range(ranges.count()))
        selected = [each for part in parts for each in ids[part.top() : part.bottom() + 1]]
        if selected:
            current = ids[self.currentIndex().row()]
            self.chosen.emit(current if current in selected else selected[0], selected)
