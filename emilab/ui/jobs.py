"""A cancellable pool for work that must not hold up the window."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any

from PySide6.QtCore import QObject, Qt, Signal

from emilab.core.errors import Cancelled, EmilabError
from emilab.core.progress import Progress

_REPORT_INTERVAL_S = 0.05


def message_for(error: BaseException) -> str:
    """Return what to tell the user. An error that is not meant for them goes to the log."""
    if isinstance(error, EmilabError):
        return str(error)
    logging.getLogger("emilab").error("Unexpected error", exc_info=error)
    return f"Something unexpected went wrong ({type(error).__name__}: {error}). Help ▸ Open log has more."


class Job:
    """One piece of work. It has a `title` if the status bar should show it."""

    future: Future[None]

    def __init__(self, title: str, on_change: Callable[[], None]) -> None:
        self.title = title
        self.done, self.total, self.text = 0, 0, ""
        self.progress = Progress(self._note)
        self._on_change = on_change
        self._reported_at = 0.0

    def _note(self, done: int, total: int, text: str) -> None:
        self.done, self.total, self.text = done, total, text
        if self.title and time.monotonic() - self._reported_at > _REPORT_INTERVAL_S:
            self._reported_at = time.monotonic()
            self._on_change()

    def cancel(self) -> None:
        self.progress.cancel()


class Jobs(QObject):
    """Runs work on threads, and calls back on the GUI thread. Work that raises `Cancelled` ends silently."""

    changed = Signal()
    failed = Signal(str)
    _ended = Signal(object)

    def __init__(self, parent: QObject | None = None, threads: int = 3) -> None:
        super().__init__(parent)
        self.running: list[Job] = []
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="emilab-job")
        self._closed = False
        self._ended.connect(self._finish, Qt.ConnectionType.QueuedConnection)

    def start[Result](
        self,
        work: Callable[[Progress], Result],
        on_done: Callable[[Result], None],
        *,
        title: str = "",
        on_error: Callable[[str], None] | None = None,
    ) -> Job:
        job = Job(title, self.changed.emit)
        if self._closed:
            return job

        def run() -> None:
            outcome: tuple[Callable[[Any], None] | None, object]
            try:
                job.progress.check()
                outcome = on_done, work(job.progress)
            except Cancelled:
                outcome = None, None
            except Exception as error:
                outcome = on_error or self.failed.emit, message_for(error)
            self._ended.emit((job, *outcome))

        self.running.append(job)
        job.future = self._pool.submit(run)
        self.changed.emit()
        return job

    def drain(self) -> None:
        """Cancel everything and wait for it to end. None of it calls back afterwards."""
        ending, self.running = self.running, []
        for job in ending:
            job.cancel()
        wait([job.future for job in ending])
        if ending and not self._closed:
            self.changed.emit()

    def close(self) -> None:
        self._closed = True
        self.drain()
        self._pool.shutdown()

    def _finish(self, ended: tuple[Job, Callable[[Any], None] | None, object]) -> None:
        job, callback, result = ended
        if job not in self.running:
            return
        self.running.remove(job)
        self.changed.emit()
        if callback:
            callback(result)
