"""Writes in order on a thread of its own, so that no key waits behind a large commit."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, NamedTuple

from emilab.core.errors import EmilabError
from emilab.project.database import DamagedProject

_PATIENCE_S = 0.03


class _Write(NamedTuple):
    text: str
    recording_id: str
    future: Future[Any]
    on_saved: Callable[[Any], str]
    on_failure: Callable[[], None]


class SaveQueue:
    """Until `start`, and for any write that is quick, `save` returns only once the change is on disk."""

    def __init__(self) -> None:
        self.waiting: deque[_Write] = deque()
        self._pool: ThreadPoolExecutor | None = None

    def start(self, on_ended: Callable[[], None]) -> None:
        """From now on, slow writes end later. Each then calls `on_ended` on the writer's thread."""
        self._pool, self._on_ended = ThreadPoolExecutor(1, thread_name_prefix="emilab-save"), on_ended

    def holds(self, recording_id: str) -> bool:
        return any(write.recording_id == recording_id for write in self.waiting)

    def save[Result](
        self,
        text: str,
        write: Callable[[], Result],
        on_saved: Callable[[Result], str],
        *,
        recording_id: str = "",
        on_failure: Callable[[], None] = lambda: None,
    ) -> str:
        """Return what `on_saved` says, or that the change is still being saved. `on_failure` is for a late one."""
        if self._pool is None:
            return on_saved(write())
        future = self._pool.submit(write)
        if not self.waiting and wait([future], _PATIENCE_S).done:
            return on_saved(future.result())
        self.waiting.append(_Write(text, recording_id, future, on_saved, on_failure))
        future.add_done_callback(lambda _: self._on_ended())
        return f"Saving: {text}…"

    def collect(self) -> str:
        """Finish the oldest write if it has ended, and return what it says. Its failure is raised here."""
        if not (self.waiting and self.waiting[0].future.done()):
            return ""
        write = self.waiting.popleft()
        try:
            result = write.future.result()
        except DamagedProject:
            raise
        except EmilabError as error:
            write.on_failure()
            raise EmilabError(f"“{write.text}” was not saved. {error}") from error
        return write.on_saved(result)

    def wait(self) -> None:
        wait([write.future for write in self.waiting])

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown()
            self._pool = None
