"""Works through the analysis that the views want, off the GUI thread, the shown recording first."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from PySide6.QtCore import QObject, QTimer, Signal

from emilab.core.errors import Cancelled
from emilab.core.progress import Progress
from emilab.ui.jobs import Jobs
from emilab.workflows.analysis.cache import AnalysisCache, Task

_PAUSE_MS = 30


class Analyser(QObject):
    """One thread takes what is quick and needed now. The other takes what is slow or needed later."""

    progressed = Signal()
    """A task that is needed now has a result or a failure."""

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.cache = AnalysisCache()
        self.failures: dict[Task[Any], str] = {}
        self._now: Sequence[Task[Any]] = ()
        self._later: Sequence[Task[Any]] = ()
        self._quick, self._slow = Jobs(self, threads=1), Jobs(self, threads=1)
        self._running: dict[Jobs, tuple[Task[Any], Progress]] = {}
        self._closed = False
        # Slow work waits for the views to be painted, with which it would compete for the interpreter.
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE_MS)
        self._pause.timeout.connect(self._advance)

    def want(self, now: Sequence[Task[Any]], later: Sequence[Task[Any]]) -> None:
        """Replace all earlier tasks, and cancel work that is no longer wanted."""
        if now[:1] != self._now[:1] and not self._closed:
            self._pause.start()
        self._now, self._later = now, later
        wanted = {*now, *later}
        self.cache.want(wanted)
        self.failures = {task: text for task, text in self.failures.items() if task in wanted}
        self._advance()

    def is_idle(self, but: Task[Any] | None = None) -> bool:
        """Return whether all that is needed now, with that one exception, has a result or a failure."""
        return not any(
            self._is_missing(task) or self._is_running(task) for task in self._now if task is not but
        )

    def is_resting(self) -> bool:
        """Return whether even the tasks that are wanted later are done."""
        return not (self._running or self._pause.isActive())

    def close(self) -> None:
        self._closed = True
        self._pause.stop()
        for _, progress in self._running.values():
            progress.cancel()
        self._quick.close()
        self._slow.close()
        self._running.clear()

    def _is_missing(self, task: Task[Any]) -> bool:
        return task not in self.failures and self.cache.get(task) is None

    def _is_running(self, task: Task[Any]) -> bool:
        return any(task == running for running, _ in self._running.values())

    def _advance(self) -> None:
        missing = [task for task in self._now if self._is_missing(task)]
        quick = [task for task in missing if not task.slow]
        slow = [task for task in missing if task.slow]
        later = [] if slow else [task for task in self._later if self._is_missing(task)]
        # A quick task that began as a later one may finish where it is.
        for task, progress in self._running.values():
            if task not in missing + later:
                progress.cancel()
        self._start(self._quick, quick)
        if not self._pause.isActive():
            self._start(self._slow, slow or ([] if missing else later))

    def _start(self, jobs: Jobs, candidates: list[Task[Any]]) -> None:
        task = next((task for task in candidates if not self._is_running(task)), None)
        if task is None or jobs in self._running or self._closed:
            return
        progress = Progress()
        self._running[jobs] = task, progress

        def work(_: Progress) -> None:
            # The pool would end a cancelled job in silence, and the next one would never start.
            with suppress(Cancelled):
                self.cache.result(task, progress)

        jobs.start(work, lambda _: self._ended(jobs), on_error=lambda text: self._ended(jobs, text))

    def _ended(self, jobs: Jobs, failure: str = "") -> None:
        task, _ = self._running.pop(jobs)
        if failure:
            self.failures[task] = failure
        if task in self._now:
            self.progressed.emit()
        self._advance()
