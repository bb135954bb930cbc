"""Keeps the Assets page's work off the GUI thread."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from emilab.core.progress import Progress
from emilab.core.snapshot import Snapshot
from emilab.learn.parallel import Cores
from emilab.learn.results import Predictions
from emilab.project.project import Project
from emilab.ui.jobs import Job, Jobs
from emilab.workflows.assets.measuring import Wanted
from emilab.workflows.assets.ranking import Ranker, Ranking
from emilab.workflows.watching.journal import time_without_arrivals

_SHOW_PROGRESS_MS = 1000
_Work = tuple[Callable[[Progress], Any], Callable[[Any], None]]


class AssetsWorker(QObject):
    """Runs one job of each name at a time. A newer request waits for it, in place of any that waited."""

    ranked = Signal(object)

    def __init__(self, project: Project, parent: QObject) -> None:
        super().__init__(parent)
        self.jobs = Jobs(self, threads=5)
        self._ranker, self._folder = Ranker(project.cache), project.folder
        self._asked: tuple[Snapshot, tuple[Predictions, ...], str, timedelta] | None = None
        self._warmed_with = -1
        self._running: dict[str, Job] = {}
        self._waiting: dict[str, _Work] = {}
        self._ticker = QTimer(self, interval=_SHOW_PROGRESS_MS)
        self._ticker.timeout.connect(self._rank)
        self._next = QTimer(self, singleShot=True)
        self._next.timeout.connect(self._start_waiting)
        self.jobs.changed.connect(self._next.start)

    @property
    def idle(self) -> bool:
        return not (self.jobs.running or self._waiting)

    def follow(self, snapshot: Snapshot, predictions: tuple[Predictions, ...], day: str) -> None:
        if (asked := (snapshot, predictions, day, time_without_arrivals(self._folder))) != self._asked:
            self._asked = asked
            self._rank()

    def warm_up(self, snapshot: Snapshot, predictions: tuple[Predictions, ...], day: str) -> None:
        """Rank unseen, without measuring, and again once there is a model. Later rankings take only the changes."""
        if len(predictions) > self._warmed_with:
            self._warmed_with = len(predictions)
            self.run("ranking", lambda _: self._ranker.rank(snapshot, predictions, day), lambda _: None)

    def run(self, name: str, work: Callable[[Progress], Any], on_done: Callable[[Any], None]) -> None:
        self._waiting[name] = work, on_done
        self._start_waiting()

    def measure(self, name: str, snapshot: Snapshot, wanted: Wanted) -> None:
        """Rank anew every second while it lasts, and at its end."""
        if wanted and self._running.get(name) not in self.jobs.running:
            cores = Cores.available(beside_window=True)
            self.run(
                name,
                lambda progress: self._ranker.store.measure(snapshot, wanted, progress, cores),
                self._rank,
            )
            self._ticker.start()

    def cancel(self, *names: str) -> None:
        for name in names:
            self._waiting.pop(name, None)
            if name in self._running:
                self._running.pop(name).cancel()

    def pause(self) -> None:
        """Leave the cores to the other page. What was measured stays."""
        self._ticker.stop()
        self._waiting, self._asked = {}, None
        self._ranker.store.problems.clear()
        self.cancel(*(self._running.keys() - {"ranking"}))

    def _rank(self, _: object = None) -> None:
        if asked := self._asked:
            self.run("ranking", lambda _: self._ranker.rank(*asked), self._take)

    def _take(self, ranking: Ranking) -> None:
        if self._asked:
            self.measure("levels", ranking.snapshot, ranking.unmeasured)
            self.ranked.emit(ranking)

    def _start_waiting(self) -> None:
        for name in [name for name in self._waiting if self._running.get(name) not in self.jobs.running]:
            self._running[name] = self.jobs.start(*self._waiting.pop(name))
        if self.idle:
            self._ticker.stop()
