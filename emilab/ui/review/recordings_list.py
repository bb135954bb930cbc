"""The queue as a list, flat or under sites, assets and visits. A row has a recording's name, label and suggestion."""

from collections.abc import Sequence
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
from PySide6.QtGui import QMouseEvent, QPainter
from PySide6.QtWidgets import QStyle, QStyledItemDelegate, QStyleOptionViewItem, QTableView

from emilab.core.recording import RecordingInfo
from emilab.ui.controls import bold, draw_swatch, draw_text, first_fitting, smaller
from emilab.ui.plain import plain_tooltip
from emilab.ui.theme import colours, translucent
from emilab.workflows.review.details import describe
from emilab.workflows.review.rows import (
    HIDDEN_BY_LOT,
    RowNames,
    TreeHeading,
    headings,
    label_text,
    shortened,
    suggestion_text,
    telling_part,
    tree_rows,
)
from emilab.workflows.review.state import Review

_Index = QModelIndex | QPersistentModelIndex
_LEFT, _RIGHT = Qt.AlignmentFlag.AlignLeft, Qt.AlignmentFlag.AlignRight
_NO_PARENT = QModelIndex()
_INDENT = 8


class _Rows(QAbstractTableModel):
    def __init__(self, parent: QTableView, review: Review) -> None:
        super().__init__(parent)
        self.review = review
        self.rows: Sequence[str | TreeHeading] = []
        self.names = RowNames(())

    @property
    def lines(self) -> int:
        """Return how many a recording's row has. A long name's site, asset and visit take one of their own."""
        return 3 if self.names.need_two_lines and not self.review.queue.grouped else 2

    def info(self, row: int) -> RecordingInfo | None:
        entry = self.rows[row] if 0 <= row < len(self.rows) else None
        return self.review.visible.info(entry) if isinstance(entry, str) else None

    def rowCount(self, parent: _Index = _NO_PARENT) -> int:
        return len(self.rows)

    def columnCount(self, parent: _Index = _NO_PARENT) -> int:
        return 1

    def data(self, index: _Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if role not in (Qt.ItemDataRole.DisplayRole, Qt.ItemDataRole.ToolTipRole):
            return None
        entry, info, visible = self.rows[index.row()], self.info(index.row()), self.review.visible
        if info is None:
            return (
                entry.text if isinstance(entry, TreeHeading) and role == Qt.ItemDataRole.DisplayRole else None
            )
        texts = [*filter(None, (info.title, label_text(visible, info), suggestion_text(visible, info).text))]
        if role == Qt.ItemDataRole.DisplayRole:
            return " | ".join(texts)
        lines = (*texts, describe(visible.as_shown(info)), HIDDEN_BY_LOT * visible.hides(info))
        return plain_tooltip("\n".join(filter(None, lines)))


class _RowPainter(QStyledItemDelegate):
    def __init__(self, rows: _Rows) -> None:
        super().__init__(rows)
        self._rows = rows
        self._names: dict[int, str] = {}
        self._named_for: tuple[object, ...] = ()

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _Index) -> None:
        entry, info, ink = self._rows.rows[index.row()], self._rows.info(index.row()), colours()
        cell = QRectF(option.rect)
        if option.state & QStyle.StateFlag.State_Selected and info:
            painter.fillRect(cell, ink.base)
            painter.fillRect(cell, translucent(ink.accent, 0.18))
            painter.fillRect(QRectF(cell.left(), cell.top(), 3, cell.height()), ink.accent)
        painter.fillRect(
            QRectF(cell.left(), cell.bottom() - 1, cell.width(), 1), translucent(ink.border, 0.4)
        )
        if isinstance(entry, TreeHeading):
            painter.fillRect(cell.adjusted(0, 0, 0, -1), ink.window)
            line = cell.adjusted(4 + _INDENT * entry.depth, 0, -6, 0)
            painter.setFont(smaller(option.font))
            taken = draw_text(painter, line, f"{entry.recordings:,}", ink.muted, _RIGHT)
            painter.setFont(bold(option.font, not entry.is_visit))
            text = f"{'▸' if entry.folded else '▾'} {entry.text}"
            draw_text(painter, line.adjusted(0, 0, -taken - 6, 0), text, ink.text, _LEFT)
        elif info:
            left = 9 + _INDENT * self._rows.review.queue.grouped
            height = (cell.height() - 6) / self._rows.lines
            upper = QRectF(cell.left() + left, cell.top() + 3, cell.width() - left - 6, height)
            if self._rows.lines > 2:
                painter.setFont(smaller(option.font))
                parts = shortened(self._rows.names.visit_of(info), (), info.details.asset)
                visit = first_fitting(painter, upper, map(" · ".join, parts)) or info.details.asset
                draw_text(painter, upper, visit, ink.muted, _LEFT)
                upper.translate(0, height)
            painter.setFont(option.font)
            draw_text(painter, upper, self._name(painter, upper, index.row()), ink.text, _LEFT)
            painter.setFont(smaller(option.font))
            self._paint_standing(painter, upper.translated(0, upper.height()), info)

    def _name(self, painter: QPainter, line: QRectF, row: int) -> str:
        """Return as much of the row's name as fits, and no more parts than a long name can show."""
        rows, less_visit = self._rows, self._rows.review.queue.grouped or self._rows.lines > 2

        def parts_of(info: RecordingInfo | None) -> list[str]:
            return rows.names.of(info, less_visit=less_visit) if info else []

        def fitting(info: RecordingInfo, neighbours: list[list[str]], most: int = 0) -> list[str]:
            for parts in shortened(parts_of(info), neighbours, info.details.asset):
                if len(parts) <= (most or len(parts)) and first_fitting(painter, line, [" · ".join(parts)]):
                    return parts
            return [telling_part(parts[0], [other[-1] for other in neighbours if other])]

        if self._named_for != (basis := (rows.rows, rows.names, line.width(), painter.font())):
            self._named_for, self._names = basis, {}
        if row not in self._names and (info := rows.info(row)):
            most = len(fitting(rows.names.long, [])) if rows.names.long else 0
            neighbours = [parts_of(rows.info(other)) for other in (row - 1, row + 1)]
            self._names[row] = " · ".join(fitting(info, neighbours, most))
        return self._names[row]

    def _paint_standing(self, painter: QPainter, line: QRectF, info: RecordingInfo) -> None:
        review, ink, font = self._rows.review, colours(), painter.font()
        visible = review.visible
        review.note_seen(info)
        long, short, alarming = suggestion_text(visible, info)
        if review.saves.holds(info.id):
            draw_text(painter, line, "saving…", ink.muted, _LEFT)
            return
        advice = [f"⚠ {each}" if alarming else each for each in (long, short)]
        if classes := visible.classes_of(info):
            line = draw_swatch(painter, line, classes[0])
            painter.setFont(bold(font))
            colour = ink.warning if visible.state(info) == "disputed" else ink.text
            beside = line.adjusted(0, 0, -painter.fontMetrics().horizontalAdvance(advice[1]) - 8, 0)
            text = first_fitting(painter, beside, [label_text(visible, info)])
            taken = draw_text(painter, line, text or label_text(visible, info, short=True), colour, _LEFT)
        else:
            painter.setFont(bold(font, alarming))
            is_tight = not first_fitting(painter, line, [f"no label   {advice[0]}"])
            painter.setFont(font)
            taken = draw_text(painter, line, "" if is_tight else "no label", ink.muted, _LEFT)
        painter.setFont(bold(font, alarming))
        rest = line.adjusted(taken + 8 * bool(taken), 0, 0, 0)
        text = first_fitting(painter, rest, advice) or ("⚠" * alarming if classes else advice[1])
        draw_text(painter, rest, text, ink.warning if alarming else ink.muted, _RIGHT)


class RecordingsList(QTableView):
    """A table of one column, because a list or tree view would visit each of 100,000 rows on every reset."""

    chosen = Signal(str, list)
    """The id of the recording to show, and of all that are selected."""

    def __init__(self, review: Review) -> None:
        super().__init__()
        self._review, self._rows = review, _Rows(self, review)
        self._following = False
        self._ids: list[str] = []
        self._tree: dict[str, int] | None = None
        """The row of each recording that is not folded away."""
        self._headings: list[int] = []
        self._folded: set[tuple[str, ...]] = set()
        self._named_from: object = None
        self._shown_id = ""
        self.setModel(self._rows)
        self.setItemDelegate(_RowPainter(self._rows))
        self.setAccessibleName("Recordings")
        self.setShowGrid(False)
        self.setVerticalScrollMode(QTableView.ScrollMode.ScrollPerPixel)
        self.setTabKeyNavigation(False)
        self.setSelectionMode(QTableView.SelectionMode.ExtendedSelection)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.horizontalHeader().hide()
        self.horizontalHeader().setStretchLastSection(True)
        self.verticalHeader().hide()
        self.verticalHeader().setMinimumSectionSize(1)
        self.selectionModel().selectionChanged.connect(self._tell)

    def keyboardSearch(self, search: str) -> None:
        """A letter that names no class must not jump to another recording."""

    def mousePressEvent(self, event: QMouseEvent) -> None:
        row = self.rowAt(event.position().toPoint().y())
        if row >= 0 and isinstance(heading := self._rows.rows[row], TreeHeading):
            self._folded ^= {heading.path}
            self._ids = []
            # A key must never reach rows that are folded away.
            self.chosen.emit(self._review.selection.recording_id, [])
        else:
            super().mousePressEvent(event)

    def rows_in_view_end(self) -> int:
        last = self.rowAt(self.viewport().height())
        return len(self._rows.rows) if last < 0 else last + 1

    def show_review(self) -> None:
        queue, selection, info = self._review.queue, self._review.selection, self._review.info
        self._following = True
        if self._named_from is not queue.infos:
            self._named_from, self._rows.names = queue.infos, RowNames(queue.infos.values())
        has_moved, self._shown_id = selection.recording_id != self._shown_id, selection.recording_id
        if has_moved and info and (above := self._folded & {headings(info)[:depth] for depth in (1, 2, 3)}):
            self._folded -= above
            self._ids = []
        height = self._rows.lines * self.fontMetrics().height() + 7
        if height != self.verticalHeader().defaultSectionSize():
            self.verticalHeader().setDefaultSectionSize(height)
        bar, row = self.verticalScrollBar(), self._row()
        scrolled, has_grown = bar.value(), 0 < len(self._ids) < len(queue.ids)
        # In the tree, recordings can arrive above the selected one, which must not move on the screen.
        anchor = self.rowViewportPosition(row) if has_grown and row is not None else None
        if queue.ids is not self._ids:
            self._take_rows()
        row = self._row()
        if row is None:
            self.selectionModel().clear()
        elif not selection.several and [index.row() for index in self.selectedIndexes()[:2]] != [row]:
            index = self._rows.index(row, 0)
            self.selectionModel().setCurrentIndex(index, QItemSelectionModel.SelectionFlag.ClearAndSelect)
            self.scrollTo(self._rows.index(min(row + 2, len(self._rows.rows) - 1), 0))
            self.scrollTo(index)
        if self._tree is not None and not has_moved:
            if anchor is not None and row is not None:
                self.updateGeometries()
                bar.setValue(bar.value() + self.rowViewportPosition(row) - anchor)
            elif self.hasFocus():
                bar.setValue(scrolled)
        self.viewport().update()
        self._following = False

    def _row(self) -> int | None:
        return (
            self._review.queue.row_of(self._shown_id)
            if self._tree is None
            else self._tree.get(self._shown_id)
        )

    def _take_rows(self) -> None:
        """Keep the scroll position and selection where rows were only added or swapped out of view."""
        queue, model, old = self._review.queue, self._rows, self._rows.rows
        self._ids = queue.ids
        rows = tree_rows(queue.by_visit, self._folded) if queue.grouped else queue.ids
        settled = len(old) if queue.grouped or self._tree is not None else max(self.rows_in_view_end(), 1)
        if len(rows) < len(old) or rows[:settled] != old[:settled]:
            model.beginResetModel()
            model.rows = rows
            model.endResetModel()
        elif len(rows) > len(old):
            model.beginInsertRows(_NO_PARENT, len(old), len(rows) - 1)
            model.rows = rows
            model.endInsertRows()
        else:
            model.rows = rows
        # A table keeps its rows' heights, even when its model is reset.
        self._size_headings(self.verticalHeader().defaultSectionSize())
        numbered = list(enumerate(rows)) if queue.grouped else []
        self._headings = [number for number, row in numbered if isinstance(row, TreeHeading)]
        self._tree = (
            {row: number for number, row in numbered if isinstance(row, str)} if queue.grouped else None
        )
        self._size_headings(self.fontMetrics().height() + 5)
        if self._review.selection.several and not self.selectionModel().hasSelection():
            self._review.select(self._review.place)

    def _size_headings(self, height: int) -> None:
        # While it may paint, the header places all its rows anew at each change.
        self.verticalHeader().setUpdatesEnabled(False)
        for number in self._headings:
            self.setRowHeight(number, height)
        self.verticalHeader().setUpdatesEnabled(True)

    def _tell(self) -> None:
        if self._following:
            return
        rows, ranges = self._rows.rows, self.selectionModel().selection()
        parts = map(ranges.at, range(ranges.count()))
        chosen = (each for part in parts for each in rows[part.top() : part.bottom() + 1])
        if selected := [each for each in chosen if isinstance(each, str)]:
            current = rows[self.currentIndex().row()]
            self.chosen.emit(current if current in selected else selected[0], selected)
