"""The table of pulses. It keeps only an order of rows, and writes a cell when that is painted."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PySide6.QtCore import QAbstractTableModel, QModelIndex, QObject, QPersistentModelIndex, Qt, Signal
from PySide6.QtGui import QColor, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QFrame, QHeaderView, QTableView

from emilab.dsp.pulses.table import SignalPulses
from emilab.ui.plots.painting import marker_image, source_colour
from emilab.ui.plots.ticks import amplitude_text, time_text
from emilab.ui.theme import colours
from emilab.workflows.analysis.files import VERDICT_TEXTS
from emilab.workflows.analysis.selection import Rows, source_numbers

Index = QModelIndex | QPersistentModelIndex
_COLUMNS = {
    "Time": "Of the pulse's peak, from the start of the recording",
    "Phase": "Within the mains cycle",
    "AMP1": "The positive excursion. On an envelope, the height above the baseline",
    "AMP2": "The negative excursion, as a magnitude",
    "Ratio": "AMP1 divided by AMP2. A dash where AMP2 is 0",
    "Verdict": "The source of a kept pulse, or what rejected it",
}
_ENVELOPE_COLUMNS = {3: ("Width", "At half its height"), 4: ("Gap", "Since the pulse before it")}
_WIDEST_TEXTS = ("00.00000 ms", "↑Phase ", "0.000000", "0.000000", "0.00 ms")
_PADDING_PIXELS = 8
_VERDICT = 5
_ROLE = Qt.ItemDataRole
_DISPLAY, _ALIGNMENT, _FOREGROUND, _TIP, _DECORATION = (
    int(role)
    for role in (
        _ROLE.DisplayRole,
        _ROLE.TextAlignmentRole,
        _ROLE.ForegroundRole,
        _ROLE.ToolTipRole,
        _ROLE.DecorationRole,
    )
)
_LEFT = int(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
_RIGHT = int(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
_ROOT = QModelIndex()


class PulseModel(QAbstractTableModel):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.found: SignalPulses | None = None
        self.order: Rows = np.zeros(0, np.intp)
        """For each row, the index of its pulse."""
        self._values: list[NDArray[Any]] = []
        """For each column, the value of every pulse."""
        self._sorting: tuple[int, Qt.SortOrder] = 0, Qt.SortOrder.AscendingOrder

    def show(self, found: SignalPulses | None, rows: Rows) -> None:
        self.beginResetModel()
        if found and found is not self.found:
            pulses = found.pulses
            time_s = found.time_s(pulses.sample)
            more = (
                [pulses.width_s, np.diff(time_s, prepend=np.nan)]
                if found.is_envelope
                else [pulses.amp2, pulses.ratio]
            )
            state = np.where(
                pulses.kept, pulses.source, len(found.source_ids) + pulses.verdict.astype(np.int32)
            )
            self._values = [time_s, pulses.phase_deg, pulses.amp1, *more, state]
        self.found, self.order = found, rows
        column, direction = self._sorting
        if found and column:
            self.order = rows[
                np.argsort(self._values[column][rows], kind="stable" if column == _VERDICT else None)
            ]
        if direction == Qt.SortOrder.DescendingOrder:
            self.order = self.order[::-1]
        self.endResetModel()

    def sort(self, column: int, order: Qt.SortOrder = Qt.SortOrder.AscendingOrder) -> None:
        self._sorting = column, order
        self.show(self.found, np.sort(self.order))

    def row_of(self, pulse: int | None) -> int | None:
        if pulse is None:
            return None
        rows = np.flatnonzero(self.order == pulse)
        return int(rows[0]) if len(rows) else None

    def sample_in(self, row: int) -> int:
        assert self.found
        return int(self.found.pulses.sample[self.order[row]])

    def rowCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(self.order)

    def columnCount(self, parent: Index = _ROOT) -> int:
        return 0 if parent.isValid() else len(_COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = _DISPLAY) -> object:
        if role not in (_DISPLAY, _TIP, _ALIGNMENT) or orientation != Qt.Orientation.Horizontal:
            return None
        if role == _ALIGNMENT:
            return _LEFT if section == _VERDICT else _RIGHT
        name, tip = list(_COLUMNS.items())[section]
        if self.found and self.found.is_envelope:
            name, tip = _ENVELOPE_COLUMNS.get(section, (name, tip))
        if role == _TIP:
            return tip
        column, direction = self._sorting
        arrow = "" if section != column else "↑" if direction == Qt.SortOrder.AscendingOrder else "↓"
        return f" {name} {arrow}" if section == _VERDICT else f"{arrow}{name} "

    def data(self, index: Index, role: int = _DISPLAY) -> object:
        if role == _ALIGNMENT:
            return _LEFT if index.column() == _VERDICT else _RIGHT
        if role not in (_DISPLAY, _FOREGROUND, _TIP, _DECORATION) or self.found is None:
            return None
        pulse = self.order[index.row()]
        if role == _DECORATION:
            number = int(source_numbers(self.found.pulses, pulse))
            return marker_image(number, source_colour(number), 2.0) if index.column() == _VERDICT else None
        if role == _FOREGROUND:
            return QColor(colours().muted) if self.found.pulses.verdict[pulse] else None
        return self._text(self.found, pulse, index.column())

    def _text(self, found: SignalPulses, pulse: int, column: int) -> str:
        value = float(self._values[column][pulse])
        if column == _VERDICT:
            verdict, source = found.pulses.verdict[pulse], found.pulses.source[pulse]
            return (
                VERDICT_TEXTS[verdict] if verdict else f"Source {source + 1}" if source >= 0 else "No source"
            )
        if not math.isfinite(value):
            return "–"
        if column == 0:
            # A pulse set's clock need not resolve its samples.
            return time_text(value, found.duration_s(), 1e-6 if found.frames else 1 / found.rate_hz)
        if column == 1:
            return f"{math.floor(value * 10) / 10:.1f}°"
        if column == 4 and not found.is_envelope:
            return ">999" if value > 999 else f"{value:.2f}"[:4].rstrip(".")
        return amplitude_text(value, "s" if found.is_envelope and column > 2 else found.unit)


class PulseTable(QTableView):
    pulse_chosen = Signal(int)

    def __init__(self) -> None:
        super().__init__()
        self.pulses = PulseModel(self)
        self._pulse: int | None = None
        self._following = False
        self.setModel(self.pulses)
        self.setAccessibleName("Pulses")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setFrameShape(QFrame.Shape.NoFrame)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setSelectionMode(QAbstractItemView.SelectionMode.SingleSelection)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setAlternatingRowColors(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.setMinimumSize(240, 50)
        rows, columns = self.verticalHeader(), self.horizontalHeader()
        rows.hide()
        rows.setSectionResizeMode(QHeaderView.ResizeMode.Fixed)
        rows.setMinimumSectionSize(1)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 5)
        columns.setHighlightSections(False)
        columns.setStretchLastSection(True)
        columns.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        columns.setSortIndicator(0, Qt.SortOrder.AscendingOrder)
        self.setSortingEnabled(True)
        # The style's own arrow would be painted over a heading that is aligned to the right.
        columns.setSortIndicatorShown(False)
        columns.sortIndicatorChanged.connect(self._sorted)
        self.selectionModel().currentRowChanged.connect(self._chosen)

    def show_pulses(self, found: SignalPulses | None, rows: Rows) -> None:
        model = self.pulses
        if found is not model.found or not np.array_equal(rows, np.sort(model.order)):
            model.show(found, rows)
            says_nothing = (
                found and found.is_envelope and len(found.source_ids) < 2 and found.pulses.kept.all()
            )
            self.setColumnHidden(_VERDICT, bool(says_nothing))

    def select_pulse(self, pulse: int | None) -> None:
        self._pulse = pulse
        row = self.pulses.row_of(pulse)
        self._following = True
        if row is None:
            self.selectionModel().clear()
        elif row != self.currentIndex().row():
            self.executeDelayedItemsLayout()
            index = self.pulses.index(row, 0)
            if not self.viewport().rect().contains(self.visualRect(index)):
                self.scrollTo(index, QAbstractItemView.ScrollHint.PositionAtCenter)
            self.setCurrentIndex(index)
        self._following = False

    def resizeEvent(self, event: QResizeEvent) -> None:
        """The numbers spread out only once the longest verdict has its room."""
        width_of = self.fontMetrics().horizontalAdvance
        widths = [width_of(text) + _PADDING_PIXELS for text in _WIDEST_TEXTS]
        verdict = max(width_of(f" × {text}") for text in VERDICT_TEXTS) + _PADDING_PIXELS
        spare = max(self.viewport().width() - sum(widths) - verdict, 0) // len(_COLUMNS)
        for column, width in enumerate(widths):
            self.setColumnWidth(column, width + spare)
        super().resizeEvent(event)

    def _sorted(self) -> None:
        self.select_pulse(self._pulse)
        self.scrollToTop()

    def _chosen(self, index: QModelIndex) -> None:
        if index.isValid() and not self._following:
            self.pulse_chosen.emit(self.pulses.sample_in(index.row()))
