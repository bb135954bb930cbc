"""Small controls that the panels and dialogs share. None of them takes the keyboard from the class keys."""

from collections.abc import Callable, Iterable
from typing import Any

from PySide6.QtCore import QModelIndex, QObject, QPersistentModelIndex, QRectF, QSize, Qt
from PySide6.QtGui import QFont, QIcon, QPainter, QPalette, QWheelEvent
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QHBoxLayout,
    QHeaderView,
    QLabel,
    QPushButton,
    QStyledItemDelegate,
    QStyleOptionViewItem,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from emilab.core.profile import LabelClass
from emilab.ui.jobs import Jobs
from emilab.ui.plain import plain_label, plain_tooltip
from emilab.ui.theme import class_colour

Ask = Callable[[Callable[[], object]], None]
"""Runs a change that the user has asked for, says how it went, and has every view show the outcome."""
PROFILE_NAMES = {"emi": "EMI recordings", "line": "Line captures"}
_ROWS_MEASURED = 100


def percent(share: float | None) -> str:
    """Return a percentage. Only all or nothing reads 100% or 0%."""
    if share is None:
        return "–"
    return f"{min(max(share, 0.01), 0.99) if 0 < share < 1 else share:.0%}"


def bold(font: QFont, on: bool = True) -> QFont:
    changed = QFont(font)
    changed.setBold(on)
    return changed


def smaller(font: QFont, factor: float = 0.9) -> QFont:
    changed = QFont(font)
    changed.setPointSizeF(font.pointSizeF() * factor)
    return changed


def heading(text: str = "", *, wrap: bool = False) -> QLabel:
    label = plain_label(text, wrap=wrap)
    label.setFont(bold(label.font()))
    return label


def muted_label(text: str = "", *, wrap: bool = True) -> QLabel:
    label = plain_label(text, wrap=wrap)
    label.setForegroundRole(QPalette.ColorRole.PlaceholderText)
    return label


def warning_label() -> QLabel:
    label = plain_label(wrap=True)
    label.setForegroundRole(QPalette.ColorRole.BrightText)
    return label


def show_text(label: QLabel, text: str) -> None:
    """Set the text, and hide the label if it is empty."""
    label.setText(text)
    label.setVisible(bool(text))


def button(text: str, on_click: Callable[[], object] | None = None, tip: str = "") -> QPushButton:
    made = QPushButton(text)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    made.setAutoDefault(False)
    made.setToolTip(plain_tooltip(tip))
    if on_click:
        made.clicked.connect(lambda: on_click())
    return made


def check_box(text: str, checked: bool = False) -> QCheckBox:
    made = QCheckBox(text)
    made.setChecked(checked)
    made.setFocusPolicy(Qt.FocusPolicy.TabFocus)
    return made


def row_of(*widgets: QWidget | None) -> QHBoxLayout:
    """Return the widgets in a row, with a gap that stretches for each None."""
    row = QHBoxLayout()
    for widget in widgets:
        row.addWidget(widget) if widget else row.addStretch()
    return row


class ComboBox(QComboBox):
    """A list of (value, text). `on_choice` hears only of what the user picks."""

    def __init__(
        self, options: Iterable[tuple[Any, str]] = (), on_choice: Callable[[Any], object] | None = None
    ) -> None:
        super().__init__()
        self._options: list[tuple[Any, str]] = []
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(7)
        self.setMaxVisibleItems(30)
        self.offer(options)
        if on_choice:
            self.activated.connect(lambda: on_choice(self.value))

    @property
    def value(self) -> Any:
        return self._options[self.currentIndex()][0] if self._options else None

    def offer(self, options: Iterable[tuple[Any, str]]) -> None:
        if (listed := list(options)) != self._options:
            chosen, self._options = self.value, listed
            self.clear()
            self.addItems([text for _, text in listed])
            self.view().setMinimumWidth(self.view().sizeHintForColumn(0) + 24)
            self.show_value(chosen)

    def show_value(self, value: Any) -> None:
        self.setCurrentIndex(next((row for row, (each, _) in enumerate(self._options) if each == value), 0))

    def wheelEvent(self, event: QWheelEvent) -> None:
        """Scrolling past it must not change a label's certainty, the method or a filter."""
        event.ignore()


class Dialog(QDialog):
    """Deletes itself on closing. Show it with `open`."""

    def __init__(self, title: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)

    def fit_to_width(self, width: int) -> None:
        """Take this width and the height that goes with it. Qt would wrap text for a much narrower dialog."""
        self.setMinimumWidth(width)
        self.resize(width, self.heightForWidth(width))

    def buttons(self, accept_text: str = "") -> QDialogButtonBox:
        """Return Close alone, or Cancel beside a button that accepts."""
        kinds = QDialogButtonBox.StandardButton
        box = QDialogButtonBox(kinds.Ok | kinds.Cancel if accept_text else kinds.Close)
        if accept_text:
            self.accept_button = box.button(kinds.Ok)
            self.accept_button.setText(accept_text)
        else:
            # Enter in a field does what the field is for, and must not close the dialog too.
            box.button(kinds.Close).setAutoDefault(False)
        for each in box.buttons():
            each.setIcon(QIcon())
        box.accepted.connect(self.accept)
        box.rejected.connect(self.reject)
        return box


class DeleteWhenDone(QObject):
    """Deletes a dialog once it is closed and its job, which calls back into it, has ended."""

    def __init__(self, dialog: QDialog, jobs: Jobs, is_working: Callable[[], bool]) -> None:
        super().__init__(dialog)
        self._dialog, self._is_working = dialog, is_working
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose, False)
        for signal in (dialog.finished, jobs.changed):
            signal.connect(self._check, Qt.ConnectionType.QueuedConnection)

    def _check(self) -> None:
        if self._dialog.isHidden() and not self._is_working():
            self._dialog.deleteLater()


class RoomyCells(QStyledItemDelegate):
    """Keeps columns that are sized to their contents from running into each other."""

    def sizeHint(self, option: QStyleOptionViewItem, index: QModelIndex | QPersistentModelIndex) -> QSize:
        return super().sizeHint(option, index) + QSize(12, 6)


class TextTable(QTableWidget):
    """Rows of text to read and select."""

    def __init__(self, headings: list[str], stretching_column: int | None = 0) -> None:
        super().__init__(0, len(headings))
        self.setHorizontalHeaderLabels(headings)
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.setSelectionMode(QTableWidget.SelectionMode.SingleSelection)
        self.setAlternatingRowColors(True)
        self.setShowGrid(False)
        self.setItemDelegate(RoomyCells(self))
        self.setTabKeyNavigation(False)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 9)
        header = self.horizontalHeader()
        header.setHighlightSections(False)
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter)
        header.setResizeContentsPrecision(_ROWS_MEASURED)
        if stretching_column is not None:
            header.setSectionResizeMode(stretching_column, QHeaderView.ResizeMode.Stretch)
        self.fill(())

    def fill(self, rows: Iterable[Iterable[str]]) -> None:
        self.rows = [list(row) for row in rows]
        self.setRowCount(len(self.rows))
        for number, row in enumerate(self.rows):
            for column, text in enumerate(row):
                self.setItem(number, column, QTableWidgetItem(text))
        # Once: columns that fit themselves would do so again for every cell.
        self.resizeColumnsToContents()


def draw_text(painter: QPainter, area: QRectF, text: str, colour: str, align: Qt.AlignmentFlag) -> float:
    """Draw one line, shortened in the middle to fit, and return its width."""
    metrics = painter.fontMetrics()
    fitted = metrics.elidedText(" ".join(text.split()), Qt.TextElideMode.ElideMiddle, int(area.width()))
    painter.setPen(colour)
    painter.drawText(area, align | Qt.AlignmentFlag.AlignVCenter, fitted)
    return metrics.horizontalAdvance(fitted)


def first_fitting(painter: QPainter, area: QRectF, texts: Iterable[str]) -> str:
    """Return the first text that fits the area's width, or nothing."""
    metrics = painter.fontMetrics()
    return next((text for text in texts if metrics.horizontalAdvance(text) < area.width() - 1), "")


def draw_swatch(painter: QPainter, line: QRectF, item: LabelClass) -> QRectF:
    """Draw the class's colour at the left of a line of text, and return the rest of the line."""
    painter.fillRect(QRectF(line.left(), line.center().y() - 4, 8, 8), class_colour(item))
    return line.adjusted(13, 0, 0, 0)
