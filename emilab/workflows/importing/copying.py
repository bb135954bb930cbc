"""Reading files and copying their samples into a project, two at a time, in their order."""

import queue
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext
from dataclasses import replace
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Recording, RecordingInfo
from emilab.core.scan import ScanInfo
from emilab.formats.options import HoldsScan
from emilab.formats.reading import UnreadableFile, read_each, stated_classes
from emilab.project.project import Project
from emilab.workflows.importing.matching import KnownAs, as_listed, channel_named
from emilab.workflows.importing.phases import EarlierPhases, Joined, joined
from emilab.workflows.importing.plan import PlannedRecording
from emilab.workflows.importing.settings import ImportSettings

_THREADS = 2
_ENTRIES_AHEAD = 4
_WAKE_INTERVAL_S = 0.1


class Copied(NamedTuple):
    """A recording or scan whose samples are in the project's folder, with the classes that its file states."""

    info: RecordingInfo
    phase_files: Sequence[KnownAs]
    classes: tuple[str, ...]
    replaced: Mapping[str, Mapping[int, int]]
    scan: ScanInfo | None = None


class Ended(NamedTuple):
    error: EmilabError | None = None


Event = Copied | Ended | None
"""None only says that time has passed."""


def copy_all(
    project: Project, entries: Iterable[PlannedRecording], settings: ImportSettings, progress: Progress
) -> Generator[tuple[PlannedRecording, Event]]:
    """Yield each entry's events in order. Once cancelled it starts nothing more, but yields what was copied."""
    abandoned, large = threading.Event(), threading.Lock()
    earlier = EarlierPhases(project.snapshot, settings.pattern)

    def stopped() -> bool:
        return progress.cancelled or abandoned.is_set()

    def work(entry: PlannedRecording, events: queue.SimpleQueue[Event]) -> None:
        ending = Ended()
        try:
            with large if entry.is_large else nullcontext():
                _copy(project, entry, settings, earlier, events.put, stopped)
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
    earlier: EarlierPhases,
    give: Callable[[Copied], None],
    stopped: Callable[[], bool],
) -> None:
    if stopped():
        return
    stated = {} if entry.phases else stated_classes(entry.source, settings.read)
    profile = settings.profile or ("line" if stated else None)
    try:
        for recording, source, phase_files, replaced in recordings_of(entry, settings, earlier):
            info = project.stage(recording, source, profile or ("emi" if recording.frames else None))
            give(Copied(info, phase_files, stated.get(recording.part, ()), replaced))
            if stopped():
                return
    except HoldsScan as found:
        if entry.phases:
            # Scans are not joined: each phase's stays one of its own.
            for file in entry.files:
                _copy(
                    project,
                    entry._replace(name=file.name, source=file.path, phases=()),
                    settings,
                    earlier,
                    give,
                    stopped,
                )
            return
        scan = replace(found.scan, name=entry.name, details=found.scan.details._replace(**entry.details))
        staged = project.stage_scan(scan, entry.source)
        give(Copied(as_listed(staged), (), (), {}, staged))


def recordings_of(
    entry: PlannedRecording, settings: ImportSettings, earlier: EarlierPhases | None = None
) -> Iterator[Joined]:
    """Yield the entry's recordings, with their phases joined and the details that the settings give."""
    found = (
        joined(entry, settings.read, earlier)
        if entry.phases
        else (
            Joined(replace(one, name=entry.name, details=one.details._replace(**entry.details)), entry.source)
            for one in read_each(entry.source, settings.read)
        )
    )
    for item in found:
        if settings.reference:
            details = item.recording.details._replace(
                reference_channel=_reference(item.recording, settings.reference)
            )
            item = item._replace(recording=replace(item.recording, details=details))
        yield item


def _reference(recording: Recording, text: str) -> int:
    if len(recording.signals) == 1:
        raise UnreadableFile("It has one channel, so none can be the voltage reference.")
    try:
        return channel_named([signal.name for signal in recording.signals], text.strip())
    except EmilabError as error:
        raise UnreadableFile(f"For the voltage reference, {error}.") from error
