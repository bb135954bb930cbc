"""Fetches, in the background, what the model can add about the selection and the order of the queue."""

from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import QObject, QTimer, Signal

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.learn.results import Predictions, SignalRef
from emilab.ui.jobs import Job, Jobs
from emilab.workflows.review.ordering import ordered
from emilab.workflows.review.rows import RowNames
from emilab.workflows.review.state import Review
from emilab.workflows.training.insight import Lookalike, SpanSuggestion, lookalikes, span_suggestion


class Advisor(QObject):
    changed = Signal()

    def __init__(self, review: Review, chores: Jobs, parent: QObject) -> None:
        super().__init__(parent)
        self.lookalikes: list[Lookalike] = []
        self._review, self._chores = review, chores
        self._asked: tuple[SignalRef, Predictions] | None = None
        self._job: Job | None = None
        # A moment later, so that the next recording is drawn before this work competes with it.
        self._soon = QTimer(self, singleShot=True, interval=60)
        self._soon.timeout.connect(self._fetch)

    @property
    def idle(self) -> bool:
        return not self._soon.isActive() and self._job not in self._chores.running

    def follow_review(self) -> None:
        review, info, place = self._review, self._review.info, self._review.place
        model = review.visible.suggestions.get(info.profile) if info else None
        # Similar signals would give away a suggestion that is hidden.
        shown = info and place and review.visible.suggestion(info, place.channel)
        wanted = (place, model) if place and model and shown else None
        if wanted == self._asked:
            return
        if not (wanted and self._asked and wanted[0][:2] == self._asked[0][:2]):
            review.span_suggestion, self.lookalikes = None, []
        self._asked = wanted
        self._soon.start()

    def improve_order(self, rows_seen: Callable[[], int]) -> None:
        """Give the rows that are still out of sight the newest model's order."""
        queue, visible = self._review.queue, self._review.visible
        ids = queue.ids

        def take(better: list[str]) -> None:
            if queue.ids is ids and not self._review.selection.several:
                queue.improve(better, rows_seen())
                self.changed.emit()

        if queue.order == "useful":
            self._chores.start(lambda _: ordered(visible, ids, "useful"), take)

    def _fetch(self) -> None:
        asked, place, snapshot = self._asked, self._review.place, self._review.project.snapshot
        if self._job:
            self._job.cancel()
        if not (asked and place):
            return

        def work(progress: Progress) -> tuple[SpanSuggestion | None, list[Lookalike]]:
            # The views report samples that cannot be read.
            with suppress(EmilabError):
                of_span = SpanSuggestion(place, span_suggestion(snapshot, asked[1], place, progress))
                return of_span, lookalikes(
                    snapshot, asked[1], place, RowNames(snapshot.recordings.values()).of
                )
            return None, []

        def take(found: tuple[SpanSuggestion | None, list[Lookalike]]) -> None:
            if asked is self._asked:
                self._review.take_span_suggestion(found[0])
                self.lookalikes = found[1]
                self.changed.emit()

        self._job = self._chores.start(work, take)
