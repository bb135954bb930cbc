"""The window with no project: a drop zone, recent projects and the demo."""

from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QListWidget, QListWidgetItem, QVBoxLayout, QWidget

from emilab.ui.controls import button, heading, muted_label, row_of, smaller
from emilab.ui.plain import plain_tooltip

_WIDTH = 620


class _DropZone(QWidget):
    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(self.palette().highlight(), 1.5, Qt.PenStyle.DashLine))
            painter.setBrush(self.palette().base())
            painter.drawRoundedRect(QRectF(self.rect()).adjusted(1, 1, -1, -1), 10, 10)


class Welcome(QWidget):
    action_chosen = Signal(str)
    """The name of a row in the action table."""
    project_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        title = heading("Drop recordings here")
        title.setFont(smaller(title.font(), 1.8))
        hint = muted_label(
            "Files or whole folders: sound, oscilloscope, LabVIEW, MATLAB, plain numbers, scans or a model file.\n"
            "They are copied into a new project, and the originals are never changed."
        )
        zone = _DropZone()
        zone.setFixedSize(_WIDTH, 250)
        inside = QVBoxLayout(zone)
        inside.setSpacing(14)
        inside.addStretch()
        for label in (title, hint):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
            inside.addWidget(label)
        self.buttons = {
            name: button(text, lambda name=name: self.action_chosen.emit(name))  # type: ignore[misc]
            for name, text in (
                ("add_files", "Choose files…"),
                ("add_folder", "Choose a folder…"),
                ("open_project", "Open a project…"),
                ("demo", "Try the demo (simulated signals)"),
            )
        }
        files, folder, project, demo = self.buttons.values()
        inside.addLayout(row_of(None, files, folder, None))
        inside.addStretch()
        self._recent_title = heading("Recent projects")
        self.recent = QListWidget()
        self.recent.setFixedWidth(_WIDTH)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setSpacing(2)
        for signal in (self.recent.itemClicked, self.recent.itemActivated):
            signal.connect(lambda item: self.project_chosen.emit(self._folders[self.recent.row(item)]))
        column = QVBoxLayout()
        column.setSpacing(12)
        column.addStretch(2)
        column.addWidget(zone)
        column.addLayout(row_of(project, None, demo))
        column.addWidget(self._recent_title)
        column.addWidget(self.recent)
        column.addStretch(3)
        centred = row_of(None, None)
        centred.insertLayout(1, column)
        self.setLayout(centred)

    def show_recent(self, folders: Sequence[Path]) -> None:
        self._folders = list(folders)
        self.recent.clear()
        for folder in folders:
            item = QListWidgetItem(f"{folder.name}   —   {folder.parent}", self.recent)
            item.setToolTip(plain_tooltip(str(folder)))
        self.recent.setFixedHeight(len(folders) * (max(self.recent.sizeHintForRow(0), 0) + 4) + 6)
        for widget in (self._recent_title, self.recent):
            widget.setVisible(bool(folders))
