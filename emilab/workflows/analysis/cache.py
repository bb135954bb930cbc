"""Pieces of analysis as tasks that name themselves, and a bounded store of their results."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from emilab.core.progress import Progress
from emilab.core.source import Source

_MOST_RESULTS = 60
_MOST_BYTES = 200 << 20
_BYTES_PER_INT = 40


@dataclass(frozen=True)
class Task[Result]:
    """Tasks with equal keys give equal results. A `slow` one must never hold up one that is not."""

    key: tuple[Hashable, ...]
    work: Callable[[AnalysisCache, Progress], Result] = field(compare=False)
    slow: bool = field(default=False, compare=False)

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        return hash(self.key)


class AnalysisCache:
    """Forgets the results that were used longest ago, but never a wanted one. Any thread may use it."""

    def __init__(self) -> None:
        self._results: OrderedDict[Task[Any], tuple[Any, int]] = OrderedDict()
        self._wanted: frozenset[Task[Any]] = frozenset()
        self._lock = threading.Lock()

    def get[Result](self, task: Task[Result]) -> Result | None:
        with self._lock:
            if task not in self._results:
                return None
            self._results.move_to_end(task)
            result: Result = self._results[task][0]
            return result

    def result[Result](self, task: Task[Result], progress: Progress) -> Result:
        """Return the result, computed on this thread if it is not known."""
        result = self.get(task)
        if result is None:
            result = task.work(self, progress)
            size = _size_bytes(result)
            with self._lock:
                self._results[task] = result, size
                self._trim()
        return result

    def want(self, tasks: Iterable[Task[Any]]) -> None:
        """Keep these whatever their size. Those wanted before go once a new result needs their room."""
        self._wanted = frozenset(tasks)

    def forget(self, unwanted: Callable[[Task[Any]], bool]) -> None:
        with self._lock:
            for task in [task for task in self._results if unwanted(task)]:
                del self._results[task]

    def _trim(self) -> None:
        spare = [(task, size) for task, (_, size) in self._results.items() if task not in self._wanted]
        count, total = len(spare), sum(size for _, size in spare)
        for task, size in spare:
            if count <= _MOST_RESULTS and total <= _MOST_BYTES:
                break
            del self._results[task]
            count, total = count - 1, total - size


def _size_bytes(result: object) -> int:
    """Return the size of the arrays within it, memory-mapped ones included."""
    arrays: dict[int, int] = {}
    waiting = [result]
    while waiting:
        item = waiting.pop()
        if isinstance(item, np.ndarray):
            arrays[id(item)] = item.nbytes
        elif isinstance(item, Source):
            arrays[id(item)] = _BYTES_PER_INT * len(item.samples)
        elif isinstance(item, tuple | list):
            waiting.extend(item)
        elif isinstance(item, dict):
            waiting.extend(item.values())
        elif hasattr(item, "__dict__") and not callable(item):
            waiting.extend(vars(item).values())
    return sum(arrays.values())
