"""What the views show of a recording, as tasks for an `AnalysisCache`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from emilab.core.progress import Progress
from emilab.core.recording import Recording, RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.dsp.pyramid import Pyramid
from emilab.workflows.analysis_cache import AnalysisCache, Task


@dataclass(frozen=True)
class Source:
    """A recording with all that its analysis depends on."""

    info: RecordingInfo
    load: Callable[[RecordingInfo], Recording] = field(compare=False)


class Traces(NamedTuple):
    """A recording ready to draw, with a pyramid for each signal."""

    recording: Recording
    pyramids: tuple[Pyramid, ...]


def source_of(snapshot: Snapshot, info: RecordingInfo) -> Source:
    return Source(info, snapshot.load)


def traces_of(recording: Recording, progress: Progress | None = None) -> Traces:
    return Traces(recording, tuple(Pyramid(signal, progress) for signal in recording.signals))


def traces_task(source: Source) -> Task[Traces]:
    def work(cache: AnalysisCache, progress: Progress) -> Traces:
        return traces_of(source.load(source.info), progress)

    info = source.info
    return Task((info.id, "traces", info.rate_hz, info.signals, info.details.microvolts_per_unit), work)
