"""Progress out of long work, and cancelling into it."""

import threading
from collections.abc import Callable, Collection, Iterator

from emilab.core.errors import Cancelled


class Progress:
    """Long work calls `report` or `check` often; both raise `Cancelled` once any thread calls `cancel`."""

    def __init__(self, on_report: Callable[[int, int, str], None] | None = None) -> None:
        self._on_report = on_report
        self._cancelled = threading.Event()

    @property
    def cancelled(self) -> bool:
        return self._cancelled.is_set()

    def cancel(self) -> None:
        self._cancelled.set()

    def check(self) -> None:
        if self.cancelled:
            raise Cancelled

    def report(self, done: int, total: int, text: str = "") -> None:
        self.check()
        if self._on_report:
            self._on_report(done, total, text)

    def each[T](self, items: Collection[T], text: str) -> Iterator[T]:
        """Yield the items, and report before each."""
        for done, item in enumerate(items):
            self.report(done, len(items), text)
            yield item


class InnerProgress(Progress):
    """Cancelled whenever `outer` is. Its own count goes to `on_report`, if anywhere, and not to `outer`."""

    def __init__(self, outer: Progress, on_report: Callable[[int, int, str], None] | None = None) -> None:
        super().__init__(on_report)
        self._outer = outer

    @property
    def cancelled(self) -> bool:
        return self._outer.cancelled
