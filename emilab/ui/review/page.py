"""The Review page: it places its panels, and has each show the review's state."""

from PySide6.QtCore import Qt
from PySide6.QtGui import QFocusEvent, QResizeEvent
from PySide6.QtWidgets import QVBoxLayout, QWidget

from emilab.ui.controls import Ask
from emilab.ui.panels import Panel, Splitter
from emilab.ui.review.label_panel import LabelPanel
from emilab.ui.review.model_panel import ModelPanel
from emilab.ui.review.recording_header import RecordingHeader
from emilab.ui.review.recordings_panel import RecordingsPanel
from emilab.ui.review.similar_panel import SimilarPanel
from emilab.ui.review.views.signal_views import SignalViews
from emilab.workflows.review.state import Review

_TALL_PX = 860


class ReviewPage(QWidget):
    """`ask` runs a change that the user has asked for, and then has the page show the outcome."""

    def __init__(self, review: Review, ask: Ask) -> None:
        super().__init__()
        self.recordings, self.similar = RecordingsPanel(review, ask), SimilarPanel()
        self.header, self.views = RecordingHeader(review), SignalViews(review, ask)
        self.labels, self.model = LabelPanel(review, ask, self), ModelPanel()
        self.similar.place_chosen.connect(lambda place: ask(lambda: review.select(place)))
        middle = QWidget()
        column = QVBoxLayout(middle)
        column.setContentsMargins(0, 0, 0, 0)
        column.setSpacing(4)
        column.addWidget(self.header)
        column.addWidget(self.views, 1)
        self._right = Splitter("right", (self.labels, 1), (self.model, 100), vertical=True)
        self._left = Splitter("left", (self.recordings, 100), (self.similar, 1), vertical=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 8, 2)
        layout.addWidget(Splitter("review", (self._left, 18), (middle, 59), (self._right, 23)))
        # A click on a plot or button ends typing, or the next class key would land in the note or the search.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.recordings.changed.connect(self._place_similar)
        for panel in self.findChildren(Panel):
            panel.changed.connect(self.take_keyboard)

    def take_keyboard(self) -> None:
        """Give the keys to the list, or keep them while that is out of sight."""
        (self.recordings.list if self.recordings.list.isVisibleTo(self) else self).setFocus()

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._place_similar()

    def _place_similar(self) -> None:
        """Put the similar signals under the matrix if that leaves room, or if the list is folded."""
        column = self._right if self.height() >= _TALL_PX or self.recordings.folded else self._left
        is_enlarged = self._left.isVisibleTo(self) != self._right.isVisibleTo(self)
        if self.similar.parent() is not column and not is_enlarged:
            column.addWidget(self.similar)
            for each in (self._left, self._right):
                each.fit_folded()

    def focusInEvent(self, event: QFocusEvent) -> None:
        self.take_keyboard()

    def show_review(self) -> None:
        for panel in (self.views, self.header, self.recordings, self.labels):
            panel.show_review()
