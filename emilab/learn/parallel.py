"""Work on several cores, in a process pool that starts only when it pays and stops at once when cancelled."""

import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from itertools import batched, islice
from typing import Any, NamedTuple

from emilab.core.cores import limit_algebra_threads, usable_cores
from emilab.core.errors import EmilabError
from emilab.core.progress import Progress

# A worker spends about half of this on imports.
_WORTH_A_POOL_S = 2.0
_BATCHES_AHEAD = 4
# Passing a job on takes about a millisecond, so short ones go together.
_BATCH_S, _MOST_IN_BATCH = 0.1, 16
_POLL_S = 0.05
_MOST_WORKERS = 16


class Cores(NamedTuple):
    """How many worker processes there may be. With none, all work is done in the caller's thread."""

    workers: int = 0

    @classmethod
    def available(cls, *, beside_window: bool) -> Cores:
        """Return all the cores, or all but one for the window."""
        count = usable_cores()
        return cls(min(count - beside_window, _MOST_WORKERS) if count > 1 else 0)

    def map[T](
        self, work: Callable[[Any, Progress], T], jobs: Iterable[Any], progress: Progress, about: int = 0
    ) -> Iterator[T]:
        """Yield `work(job, progress)` for each job, in order, and never far ahead of the consumer.

        All must be picklable. `about` estimates the number of jobs, where they are made as needed.
        """
        total, jobs = len(jobs) if isinstance(jobs, Sized) else about, iter(jobs)
        pool, started, busy_s = None, [], 0.0
        try:
            for done, job in enumerate(jobs):
                progress.check()
                before = time.perf_counter()
                result = work(job, progress)
                # The first job also pays for imports. Past the estimate, as many again are likely.
                busy_s += time.perf_counter() - before if done else 0
                left = total - done - 1 if done < total else done
                yield result
                if self.workers and not pool and busy_s > _POLL_S and busy_s / done * left > _WORTH_A_POOL_S:
                    # Forking a process that has threads can deadlock; spawning also works in a frozen app.
                    pool = ProcessPoolExecutor(self.workers, multiprocessing.get_context("spawn"), _serve)
                    started = [pool.submit(callable, work) for _ in range(min(self.workers, left))]
                if pool and any(future.done() for future in started):
                    size = min(int(_BATCH_S * done / busy_s) + 1, _MOST_IN_BATCH)
                    batches = batched(jobs, size, strict=False)
                    yield from _in_pool(pool, work, batches, _BATCHES_AHEAD * self.workers, progress)
        except BrokenProcessPool as error:
            raise EmilabError(
                "A background process stopped, perhaps for lack of memory. Please try again."
            ) from error
        finally:
            if pool:
                pool.kill_workers()


def _in_pool[T](
    pool: ProcessPoolExecutor, work: Callable[..., T], batches: Iterator[Any], ahead: int, progress: Progress
) -> Iterator[T]:
    running: deque[Future[list[T]]] = deque()
    while True:
        running.extend(pool.submit(_run, work, jobs) for jobs in islice(batches, ahead - len(running)))
        if not running:
            return
        progress.check()
        if wait([running[0]], _POLL_S).done:
            yield from running.popleft().result()


def _run[T](work: Callable[[Any, Progress], T], jobs: Iterable[Any]) -> list[T]:
    return [work(job, Progress()) for job in jobs]


def _serve() -> None:
    """Set a worker up to use one core, to leave Ctrl+C to its parent, and to end with that."""

    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    limit_algebra_threads()
    threading.Thread(target=follow_parent, daemon=True).start()
