"""Progress for one step of longer work."""

from collections.abc import Callable

from emilab.core.progress import Progress


class InnerProgress(Progress):
    """Cancelled whenever `outer` is. Its own count goes to `on_report`, if anywhere, and not to `outer`."""

    def __init__(self, outer: Progress, on_report: Callable[[int, int, str], None] | None = None) -> None:
        super().__init__(on_report)
        self._outer = outer

    @property
    def cancelled(self) -> bool:
        return self._outer.cancelled
