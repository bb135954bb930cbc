"""Work on several cores, in processes that start only when they pay and stop at once when cancelled."""

import multiprocessing
import os
import queue
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import suppress
from multiprocessing.connection import wait
from typing import Any, NamedTuple, TypeVar

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress

_T = TypeVar("_T")
_Outcome = tuple[Any, Exception | None]

# A helper spends about this long on imports.
_WORTH_A_HELPER_S = 1.5
_JOBS_AHEAD = 4
_POLL_S = 0.05
_MOST_HELPERS = 15


class Cores(NamedTuple):
    """`helpers` processes. If the caller `rests`, it leaves the work to them, and its GIL to the window."""

    helpers: int = 0
    rests: bool = False

    @classmethod
    def available(cls, *, beside_window: bool) -> "Cores":
        count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return cls(min(count - 1, _MOST_HELPERS), beside_window)

    def map(
        self, work: Callable[[Any, Progress], _T], jobs: Iterable[Any], progress: Progress, about: int = 0
    ) -> Iterator[_T]:
        """`work(job, progress)` for each job, in order, and never far ahead of the consumer.

        `about` estimates the number of jobs, where they are made as needed.
        """
        run = _Run(self, work, iter(jobs), len(jobs) if isinstance(jobs, Sized) else about, progress)
        try:
            while outcome := run.next_outcome():
                value, error = outcome
                if error:
                    raise error
                yield value
        finally:
            run.stop()


class _Helper:
    def __init__(self) -> None:
        # Forking a process that has threads can deadlock; spawning also works in a frozen app.
        context = multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(theirs,), daemon=True)
        self.process.start()
        theirs.close()
        self.ready = False
        self.waiting: deque[int] = deque()


class _Run:
    def __init__(
        self, cores: Cores, work: Callable[..., Any], jobs: Iterator[Any], about: int, progress: Progress
    ) -> None:
        self._cores, self._work, self._jobs, self._about, self._progress = cores, work, jobs, about, progress
        self._helpers: list[_Helper] = []
        self._unstarted = cores.helpers
        self._done: dict[int, _Outcome] = {}
        self._taken = self._given = 0
        self._exhausted = False
        self._busy_s = 0.0

    def next_outcome(self) -> _Outcome | None:
        while not (self._exhausted and self._given == self._taken):
            self._progress.check()
            self._collect(0)
            self._hand_out()
            if self._given in self._done:
                self._given += 1
                return self._done.pop(self._given - 1)
            resting = self._cores.rests and any(helper.ready for helper in self._helpers)
            if not resting and (job := self._take()):
                self._work_here(*job)
            elif self._given < self._taken:
                self._collect(_POLL_S)
        return None

    def stop(self) -> None:
        for helper in self._helpers:
            helper.process.kill()
        for helper in self._helpers:
            helper.process.join()
            helper.pipe.close()

    @property
    def _left(self) -> int:
        """Once the estimate is used up, probably as many again."""
        return self._about - self._taken if self._taken <= self._about else self._taken

    def _take(self) -> tuple[int, Any] | None:
        if self._taken - self._given >= 8 * _JOBS_AHEAD * (self._cores.helpers + 1):
            return None
        for job in self._jobs:
            self._taken += 1
            return self._taken - 1, job
        self._exhausted = True
        return None

    def _work_here(self, index: int, job: Any) -> None:
        started = time.perf_counter()
        self._done[index] = (self._work(job, self._progress), None)
        # The first job also pays for imports.
        if index and self._unstarted:
            self._busy_s += time.perf_counter() - started
            worth = (
                int(self._busy_s / index * self._left / _WORTH_A_HELPER_S) if self._busy_s > _POLL_S else 0
            )
            for _ in range(min(self._unstarted, self._left, worth - len(self._helpers))):
                self._unstarted -= 1
                self._helpers.append(_Helper())

    def _hand_out(self) -> None:
        # Towards the end a queue would leave the other cores idle.
        depth = min(_JOBS_AHEAD, 1 + self._left // (2 * len(self._helpers) + 2))
        for helper in self._helpers:
            while helper.ready and len(helper.waiting) < depth and (job := self._take()):
                helper.waiting.append(job[0])
                # A helper that has died is reported when it is next read from.
                with suppress(OSError):
                    helper.pipe.send((self._work, job[1]))

    def _collect(self, timeout_s: float) -> None:
        if not self._helpers:
            return
        wait([helper.pipe for helper in self._helpers], timeout_s)
        for helper in list(self._helpers):
            try:
                while helper.pipe.poll():
                    message = helper.pipe.recv()
                    if helper.ready:
                        self._done[helper.waiting.popleft()] = message
                    helper.ready = True
            except (EOFError, OSError) as error:
                if helper.ready:
                    raise EmilabError(
                        "A background process stopped, perhaps for lack of memory. Please try again."
                    ) from error
                self._helpers.remove(helper)


def _serve(pipe: Any) -> None:
    from threadpoolctl import threadpool_limits

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # For the libraries that are loaded already, and for those that the work will load.
    threadpool_limits(1)
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    jobs: queue.SimpleQueue[Any] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(pipe, jobs), daemon=True).start()
    pipe.send("ready")
    while True:
        work, job = jobs.get()
        try:
            outcome: _Outcome = (work(job, Progress()), None)
        except Exception as error:
            outcome = (None, error)
        pipe.send(outcome)


def _listen(pipe: Any, jobs: "queue.SimpleQueue[Any]") -> None:
    """Keeps the pipe empty, so that neither side waits to send, and ends the helper with its parent."""
    try:
        while True:
            jobs.put(pipe.recv())
    finally:
        os._exit(0)
