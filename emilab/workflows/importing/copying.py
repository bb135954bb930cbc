"""Reading files and copying their samples into a project, two at a time, in their order."""

import math
import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from itertools import accumulate, zip_longest
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Recording, RecordingInfo
from emilab.core.units import with_prefix
from emilab.formats.assembly import check_size
from emilab.formats.reading import UnreadableFile, read_each, stated_classes
from emilab.project.project import Project
from emilab.workflows.importing.matching import KnownAs, channel_named
from emilab.workflows.importing.plan import ImportSettings, PlannedRecording

_THREADS = 2
_ENTRIES_AHEAD = 4
_WAKE_INTERVAL_S = 0.1


class Copied(NamedTuple):
    """A recording whose samples are in the project's folder, with the classes that its file states."""

    info: RecordingInfo
    phase_files: list[KnownAs]
    classes: tuple[str, ...]


class Ended(NamedTuple):
    error: EmilabError | None = None


Event = Copied | Ended | None
"""None only says that time has passed."""


def copy_all(
    project: Project, entries: Iterable[PlannedRecording], settings: ImportSettings, progress: Progress
) -> Generator[tuple[PlannedRecording, Event], None, None]:
    """Once `progress` is cancelled it starts nothing more, but still gives all that was copied."""
    abandoned, large = threading.Event(), threading.Lock()

    def stopped() -> bool:
        return progress.cancelled or abandoned.is_set()

    def work(entry: PlannedRecording, events: queue.SimpleQueue[Event]) -> None:
        ending = Ended()
        try:
            with large if entry.is_large else nullcontext():
                _copy(project, entry, settings, events.put, stopped)
        except EmilabError as error:
            # A traceback would keep the file's samples in memory.
            error.__traceback__ = error.__cause__ = error.__context__ = None
            ending = Ended(error)
        except MemoryError:
            ending = Ended(UnreadableFile("There is not enough memory to import it."))
        finally:
            events.put(ending)

    waiting = iter(entries)
    started: deque[tuple[PlannedRecording, queue.SimpleQueue[Event], Future[None]]] = deque()
    with ThreadPoolExecutor(_THREADS, thread_name_prefix="emilab-import") as pool:
        try:
            while True:
                while len(started) < _ENTRIES_AHEAD and not stopped() and (entry := next(waiting, None)):
                    events: queue.SimpleQueue[Event] = queue.SimpleQueue()
                    started.append((entry, events, pool.submit(work, entry, events)))
                if not started:
                    return
                entry, events, future = started[0]
                try:
                    event = events.get(timeout=_WAKE_INTERVAL_S)
                except queue.Empty:
                    event = None
                if isinstance(event, Ended):
                    started.popleft()
                    future.result()
                yield entry, event
        finally:
            abandoned.set()


def _copy(
    project: Project,
    entry: PlannedRecording,
    settings: ImportSettings,
    give: Callable[[Copied], None],
    stopped: Callable[[], bool],
) -> None:
    if stopped():
        return
    stated = {} if entry.phases else stated_classes(entry.source, settings.read)
    for recording, phase_files in _recordings(entry, settings):
        details = recording.details._replace(**entry.details)
        if settings.reference:
            details = details._replace(reference_channel=_reference(recording, settings.reference))
        profile = settings.profile or ("line" if stated else None)
        info = project.stage(replace(recording, name=entry.name, details=details), entry.source, profile)
        give(Copied(info, phase_files, stated.get(recording.part, ())))
        if stopped():
            return


def _recordings(
    entry: PlannedRecording, settings: ImportSettings
) -> Iterator[tuple[Recording, list[KnownAs]]]:
    if not entry.phases:
        yield from ((recording, []) for recording in read_each(entry.source, settings.read))
        return
    for together in zip_longest(*(read_each(file.path, settings.read) for file in entry.files)):
        _check_phases(entry, together)
        signals = tuple(
            replace(signal, name=phase if len(recording.signals) == 1 else f"{phase} {signal.name}")
            for phase, recording in zip(entry.phases, together, strict=True)
            for signal in recording.signals
        )
        check_size(together[0].length, len(signals))
        starts = [0, *accumulate(len(recording.signals) for recording in together)]
        phase_files = [
            KnownAs(file.path.as_posix(), file.name, together[0].part, tuple(range(start, stop)))
            for file, start, stop in zip(entry.files, starts, starts[1:], strict=False)
        ]
        yield replace(together[0], signals=signals), phase_files


def _check_phases(entry: PlannedRecording, together: tuple[Recording | None, ...]) -> None:
    present = [recording for recording in together if recording]
    if len(present) < len(together):
        raise UnreadableFile("The files of its phases hold different numbers of recordings.")
    first = present[0]
    if any(
        other.length != first.length or not math.isclose(other.rate_hz, first.rate_hz, rel_tol=1e-6)
        for other in present
    ):
        sizes = ", ".join(
            f"{phase} has {recording.length:,} samples at {with_prefix(recording.rate_hz, 'Hz')}"
            for phase, recording in zip(entry.phases, present, strict=True)
        )
        raise UnreadableFile(f"Its phases do not belong together: {sizes}.")


def _reference(recording: Recording, text: str) -> int:
    if len(recording.signals) == 1:
        raise UnreadableFile("It has one channel, so none can be the voltage reference.")
    try:
        return channel_named([signal.name for signal in recording.signals], text.strip())
    except EmilabError as error:
        raise UnreadableFile(f"For the voltage reference, {error}.") from error
