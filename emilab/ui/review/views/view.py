"""A view of the selected signal, and the panel that holds one or several."""

from typing import Any

from PySide6.QtCore import QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QShowEvent
from PySide6.QtWidgets import QHBoxLayout, QStackedWidget, QVBoxLayout, QWidget

from emilab.ui.panels import Panel
from emilab.ui.review.views.context import Shown, ViewContext
from emilab.ui.review.views.controls import FlatTabs
from emilab.ui.theme import colours
from emilab.workflows.analysis.cache import Task
from emilab.workflows.analysis.tasks import Subject


class View(QWidget):
    """Add controls to `header` and contents to `body`. It is told of the signal only while it is in sight."""

    title = ""

    def __init__(self, context: ViewContext) -> None:
        super().__init__()
        self.context, self.controls = context, QWidget()
        # Controls that come and go with the signal must not widen the window.
        self.controls.setMinimumWidth(1)
        self.header, self.body = QHBoxLayout(self.controls), QVBoxLayout(self)
        for layout in (self.header, self.body):
            layout.setContentsMargins(0, 0, 0, 0)
            layout.setSpacing(2)

    def show_signal(self, shown: Shown) -> None:
        """Called after every change, so it must be cheap where nothing of its own has changed."""
        raise NotImplementedError

    def show_nothing(self, message: str) -> None:
        raise NotImplementedError

    def ahead(self, subject: Subject, channel: int) -> list[Task[Any]]:
        """Return what it will need when that signal is opened."""
        return []

    def showEvent(self, event: QShowEvent) -> None:
        self.context.outdated.emit()


class ViewPanel(Panel):
    """Several views are its tabs."""

    def __init__(self, views: list[View]) -> None:
        super().__init__(views[0].title)
        self.views, self.tabs, self._stack = views, FlatTabs(), QStackedWidget()
        self.setContentsMargins(4, 2, 3, 3)
        self.header.addWidget(self.tabs)
        for view in views:
            self.tabs.addTab(view.title)
            self.header.addWidget(view.controls, 1)
            self._stack.addWidget(view)
        self.body.addWidget(self._stack)
        self.tabs.setVisible(len(views) > 1)
        self.tabs.currentChanged.connect(self._show_tab)
        self.changed.connect(self._show_tab)
        self._show_tab()

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), QColor(colours().base))
            painter.setPen(QColor(colours().border))
            painter.drawRect(QRectF(self.rect()).adjusted(0, 0, -1, -1))

    def _show_tab(self) -> None:
        current = self.views[self.tabs.currentIndex()]
        self.title.setText(current.title if self.folded or len(self.views) == 1 else "")
        for view in self.views:
            view.controls.setVisible(view is current)
        self._stack.setCurrentWidget(current)
