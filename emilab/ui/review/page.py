"""The Review page: it places its panels, and has each show the review's state."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QVBoxLayout, QWidget

from emilab.ui.controls import Ask
from emilab.ui.panels import Splitter
from emilab.ui.review.label_panel import LabelPanel
from emilab.ui.review.model_panel import ModelPanel
from emilab.ui.review.recording_header import RecordingHeader
from emilab.ui.review.recordings_panel import RecordingsPanel
from emilab.ui.review.similar_panel import SimilarPanel
from emilab.ui.review.views.signal_views import SignalViews
from emilab.workflows.review.state import Review


class ReviewPage(QWidget):
    """`ask` runs a change that the user has asked for, and then has the page show the outcome."""

    def __init__(self, review: Review, ask: Ask) -> None:
        super().__init__()
        self.recordings, self.similar = RecordingsPanel(review, ask), SimilarPanel()
        self.header, self.views = RecordingHeader(review), SignalViews(review, ask)
        self.labels, self.model = LabelPanel(review, ask), ModelPanel()
        self.similar.place_chosen.connect(lambda place: ask(lambda: review.select(place)))
        left, middle = (
            _column((self.recordings, 1), (self.similar, 0)),
            _column((self.header, 0), (self.views, 1)),
        )
        right = Splitter("right", (self.labels, 1), (self.model, 100), vertical=True)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(8, 6, 8, 2)
        layout.addWidget(Splitter("review", (left, 18), (middle, 58), (right, 24)))
        # A click on a plot or button ends typing, or the next class key would land in the note or the search.
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.setFocusProxy(self.recordings.list)

    def show_review(self) -> None:
        for panel in (self.views, self.header, self.recordings, self.labels):
            panel.show_review()


def _column(*parts: tuple[QWidget, int]) -> QWidget:
    column = QWidget()
    layout = QVBoxLayout(column)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part, grows in parts:
        layout.addWidget(part, grows)
    return column
