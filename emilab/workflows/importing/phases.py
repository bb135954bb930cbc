"""One recording from a file for each phase, also where some phases came in an earlier import."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import takewhile, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np

from emilab.core.errors import EmilabError
from emilab.core.label import derived_id
from emilab.core.recording import Details, Recording, RecordingInfo, Signal
from emilab.core.snapshot import Snapshot
from emilab.core.units import with_prefix
from emilab.formats.assembly import check_size
from emilab.formats.finding import SignalFile
from emilab.formats.reading import ReadOptions, UnreadableFile, read_each
from emilab.project import edits
from emilab.workflows.importing.matching import KnownAs, names_of
from emilab.workflows.importing.pattern import NamePattern
from emilab.workflows.importing.plan import PlannedRecording, with_phases


class Joined(NamedTuple):
    """`replaced` has, by the id of each recording that held some of its phases, where each channel now is."""

    recording: Recording
    source: Path
    files: Sequence[KnownAs] = ()
    replaced: Mapping[str, Mapping[int, int]] = {}


class _Phase(NamedTuple):
    file: SignalFile
    recording: Recording
    channels: tuple[int, ...] = ()


class EarlierPhases:
    """Finds the recordings of a project that hold phases of a capture."""

    def __init__(self, snapshot: Snapshot, pattern: str) -> None:
        self._snapshot, self._pattern = snapshot, pattern

    def of(self, entry: PlannedRecording, part: str) -> Iterator[tuple[RecordingInfo, dict[str, _Phase]]]:
        start, end = entry.around_phase
        following = (
            self._sources[at] for at in range(bisect_left(self._sources, (start,)), len(self._sources))
        )
        for source, recording_id in takewhile(lambda item: item[0].startswith(start), following):
            if source.endswith(end) and (info := self._snapshot.recordings[recording_id]).part == part:
                # One whose samples are damaged, or whose files do not fit the pattern, stays as it is.
                with suppress(EmilabError):
                    if phases := dict(self._phases(info, entry)):
                        yield info, phases

    @cached_property
    def _sources(self) -> list[tuple[str, str]]:
        return sorted((info.source, info.id) for info in self._snapshot.recordings.values())

    def _phases(self, info: RecordingInfo, entry: PlannedRecording) -> Iterator[tuple[str, _Phase]]:
        own, *others = names_of(self._snapshot, info)
        for known in [known for known in others if known.channels] or [own]:
            named = NamePattern(self._pattern).read(Path(known.source))
            if named.around_phase == entry.around_phase:
                whole = self._snapshot.load(
                    info._replace(details=info.details._replace(microvolts_per_unit=None))
                )
                channels = known.channels or tuple(range(len(whole.signals)))
                signals = tuple(whole.signals[channel] for channel in channels)
                recording = replace(whole, signals=signals, details=info.details)
                yield named.phase, _Phase(SignalFile(Path(known.source), known.name), recording, channels)


def joined(entry: PlannedRecording, options: ReadOptions, earlier: EarlierPhases | None) -> Iterator[Joined]:
    """Yield each recording of the entry's files, with the earlier phases that fit it."""
    for together in zip_longest(*(read_each(file.path, options) for file in entry.files)):
        _check_together(entry, together)
        first = together[0]
        phases = dict(zip(entry.phases, map(_Phase, entry.files, together, strict=False), strict=True))
        details = first.details._replace(**entry.details)
        taken = {}
        for info, held in earlier.of(entry, first.part) if earlier else ():
            if all(_fits(phase.recording, first, phases.get(name)) for name, phase in held.items()):
                taken[info.id] = held
                phases = held | phases
        whole = with_phases(entry, {name: phase.file for name, phase in phases.items()})
        signals: list[Signal] = []
        files, moves = [], {old_id: dict[int, int]() for old_id in taken}
        for name in whole.phases:
            file, recording, _ = phases[name]
            channels = tuple(range(len(signals), len(signals) + len(recording.signals)))
            for signal in recording.signals:
                own_name = signal.name.removeprefix(f"{name} ")
                signals.append(replace(signal, name=f"{name} {own_name}" if channels[1:] else name))
            files.append(KnownAs(file.path.as_posix(), file.name, first.part, channels))
            for old_id, held in taken.items():
                if name in held:
                    moves[old_id].update(zip(held[name].channels, channels, strict=True))
        for old_id, held in taken.items():
            details = _kept(details, next(iter(held.values())).recording.details, moves[old_id], entry)
        check_size(first.length, len(signals))
        recording = replace(first, signals=tuple(signals), name=whole.name, details=details)
        yield Joined(recording, whole.source, files, moves)


def replacing(
    snapshot: Snapshot, old_id: str, new_id: str, channels: Mapping[int, int]
) -> Iterator[edits.Edit]:
    """Yield the edits that remove a recording, and give its labels and sources to the one with more phases."""

    def moved(record_id: str) -> str:
        return record_id and derived_id(record_id, new_id)

    for source in snapshot.sources.values():
        if source.recording_id == old_id:
            yield from edits.put_record(
                source._replace(id=moved(source.id), recording_id=new_id, channel=channels[source.channel])
            )
    for label in snapshot.labels.get(old_id, ()):
        label = label._replace(settles=tuple(map(moved, label.settles)), source_id=moved(label.source_id))
        yield edits.put_label(
            label._replace(id=moved(label.id), recording_id=new_id, channel=channels[label.channel])
        )
    yield edits.set_detail(old_id, "removed", True)


def _kept(new: Details, old: Details, channels: Mapping[int, int], entry: PlannedRecording) -> Details:
    """Return the new details with those that an expert has given since, unless the names say otherwise."""
    if old.reference_channel is not None:
        old = old._replace(reference_channel=channels.get(old.reference_channel))
    given = {name: value for name, value in old._asdict().items() if value != Details._field_defaults[name]}
    return new._replace(**given | entry.details)


def _alike(one: Recording, other: Recording) -> bool:
    return one.length == other.length and math.isclose(one.rate_hz, other.rate_hz, rel_tol=1e-6)


def _fits(earlier: Recording, first: Recording, same_phase: _Phase | None) -> bool:
    """Return whether an earlier phase is of this capture. A file written anew under an old name is not."""
    if same_phase is None:
        return _alike(earlier, first)
    old, new = ([signal.values for signal in one.signals] for one in (earlier, same_phase.recording))
    return np.array_equal(old, new)


def _check_together(entry: PlannedRecording, together: tuple[Recording | None, ...]) -> None:
    present = [recording for recording in together if recording]
    if len(present) < len(together):
        raise UnreadableFile("The files of its phases hold different numbers of recordings.")
    if not all(_alike(other, present[0]) for other in present):
        sizes = ", ".join(
            f"{phase} has {recording.length:,} samples at {with_prefix(recording.rate_hz, 'Hz')}"
            for phase, recording in zip(entry.phases, present, strict=True)
        )
        raise UnreadableFile(f"Its phases do not belong together: {sizes}.")
