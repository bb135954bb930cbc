"""The one long-lived thread that retrains and cross-validates."""

import threading
import time
from functools import cache, partial

from PySide6.QtCore import QObject, QThread, Signal

from emilab.core.errors import Cancelled
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.snapshot import FeatureCache
from emilab.learn.training.trainer import Trainer
from emilab.ui.jobs import message_for
from emilab.workflows.training.models import open_earlier
from emilab.workflows.training.retraining import TrainingJob

_REPORT_INTERVAL_S = 0.1
_GIVE_WAY_S = 0.06


class _Pausable(Progress):
    resume_at = 0.0

    def check(self) -> None:
        if (pause_s := self.resume_at - time.monotonic()) > 0:
            time.sleep(pause_s)
        super().check()


class TrainingThread(QThread):
    """A profile's newest job replaces its waiting one. A running one finishes, unless the method changed."""

    produced = Signal(object)
    """`NotEnoughLabels`, `Scores` or `Predictions`."""
    progressed = Signal(str, str)
    """A profile, and what is being done for it."""
    ended = Signal(object, str)
    """A job, and what went wrong with it, if anything."""

    def __init__(self, cache: FeatureCache, parent: QObject) -> None:
        super().__init__(parent)
        self._cache = cache
        self._wakeup = threading.Condition()
        self._waiting: dict[Profile, TrainingJob] = {}
        self._running: tuple[TrainingJob, _Pausable] | None = None
        self._stopping = False
        self._reported_at = 0.0

    def submit(self, job: TrainingJob) -> None:
        with self._wakeup:
            self._waiting[job.profile] = job
            if self._running and job.makes_useless(self._running[0]):
                self._running[1].cancel()
            self._wakeup.notify()
        if not self.isRunning() and not self._stopping:
            self.start(QThread.Priority.LowPriority)

    def give_way(self) -> None:
        """Leave the interpreter to the window for about as long as it takes to answer a key."""
        if running := self._running:
            running[1].resume_at = time.monotonic() + _GIVE_WAY_S

    def drop_all(self) -> None:
        with self._wakeup:
            self._waiting.clear()
            if self._running:
                self._running[1].cancel()

    def stop(self) -> None:
        """Return once the thread has ended, since destroying a running one aborts the process."""
        with self._wakeup:
            self._stopping = True
            self.drop_all()
            self._wakeup.notify()
        self.wait()

    def run(self) -> None:
        trainer, opened = Trainer(self._cache), cache(open_earlier)
        while taken := self._take():
            job, progress = taken
            problem = ""
            try:
                earlier, superseded = list(map(opened, job.earlier)), partial(self._has_successor, job)
                for result in trainer.run(job.snapshot, job.request, progress, earlier, superseded):
                    self.produced.emit(result)
            except Cancelled:
                pass
            except Exception as error:
                problem = message_for(error)
                trainer = Trainer(self._cache)
            self.ended.emit(job, problem)

    def _has_successor(self, job: TrainingJob) -> bool:
        return job.profile in self._waiting

    def _take(self) -> tuple[TrainingJob, Progress] | None:
        with self._wakeup:
            self._running = None
            self._wakeup.wait_for(lambda: self._waiting or self._stopping)
            if not self._stopping:
                job = self._waiting.pop(next(iter(self._waiting)))
                self._running = job, _Pausable(lambda *step: self._report(job.profile, *step))
            return self._running

    def _report(self, profile: Profile, done: int, total: int, text: str) -> None:
        if time.monotonic() - self._reported_at > _REPORT_INTERVAL_S:
            self._reported_at = time.monotonic()
            self.progressed.emit(profile, f"{text or 'Training'}: {done:,} of {total:,}")
