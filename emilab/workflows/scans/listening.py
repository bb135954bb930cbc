"""A wideband recording, tuned to one frequency."""

from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np

from emilab.core.asset import Asset
from emilab.core.progress import Progress
from emilab.core.recording import Recording, RecordingInfo, Signal, SignalInfo
from emilab.core.snapshot import Snapshot
from emilab.core.units import with_prefix
from emilab.dsp.mains import find_mains
from emilab.dsp.receiver.bands import ReceiverInput
from emilab.learn.results import Suggestion
from emilab.project.project import Project
from emilab.workflows.analysis.cache import AnalysisCache, Task
from emilab.workflows.analysis.detection import PulseSearch, detector_settings
from emilab.workflows.analysis.tasks import Subject, Traces, traces_of
from emilab.workflows.review.rows import joined
from emilab.workflows.review.visible import VisibleState

_SHORTEST_JUDGED_S = 0.1


class Tuned(NamedTuple):
    """An envelope that is in no project, as a `subject` that the views' tasks can work on."""

    parent: RecordingInfo
    subject: Subject
    traces: Traces


def tuned_task(snapshot: Snapshot, parent: Subject, channel: int, hz: float) -> Task[Tuned]:
    def work(_: AnalysisCache, progress: Progress) -> Tuned:
        envelope = tuned_envelope(snapshot.load(parent.info), parent.info, channel, hz, progress)
        info = parent.info._replace(
            id=repr(key),
            rate_hz=envelope.rate_hz,
            length=envelope.length,
            profile="emi",
            signals=tuple(SignalInfo(each.name, each.unit, 1.0, 0.0, False) for each in envelope.signals),
            details=envelope.details,
        )
        search = PulseSearch(
            lambda _: envelope, info, detector_settings(snapshot, "emi", Asset.of(info.details))
        )
        return Tuned(parent.info, Subject(search), traces_of(envelope, progress))

    key = parent.key("tuned", channel, hz, parent.info.details)
    return Task(key, work)


def keep(project: Project, tuned: Tuned) -> RecordingInfo:
    """Add the envelope as an EMI recording, which shares its parent's fold."""
    envelope = tuned.traces.recording
    info = project.stage(envelope, f"/{envelope.name}", "emi")
    project.add([info])
    return info


def tuned_envelope(
    parent: Recording, info: RecordingInfo, channel: int, hz: float, progress: Progress
) -> Recording:
    """Return the envelope as a recording with its parent's details, and with its mains as a voltage reference."""
    from emilab.dsp.receiver.tuning import tuned

    envelope = tuned(ReceiverInput.of(parent, channel), hz, progress)
    signals, mains = envelope.signals, find_mains(parent)[channel]
    if not mains.relative:
        turns = mains.turns_at(np.arange(envelope.length) * (parent.rate_hz / envelope.rate_hz))
        signals += (Signal("Mains", np.sin(2 * np.pi * turns).astype(np.float32)),)
    details = info.details._replace(
        tuned_hz=hz,
        parent=info.id,
        note="",
        microvolts_per_unit=None,
        reference_channel=None if mains.relative else 1,
    )
    signal = f"{info.signals[channel].name} " * (len(info.channels) > 1)
    name = f"{PurePosixPath(info.name).with_suffix('')} {info.part} {signal}at {envelope.name}"
    return replace(envelope, signals=signals, name=" ".join(name.split()), details=details)


def verdict(visible: VisibleState, tuned: Tuned, progress: Progress) -> tuple[str, bool]:
    """Return what the EMI model says of an envelope, and whether that is a suggestion."""
    parent, envelope = tuned.parent, tuned.traces.recording
    if (duration_s := envelope.length / envelope.rate_hz) < _SHORTEST_JUDGED_S:
        lasts, needs = with_prefix(duration_s, "s"), with_prefix(_SHORTEST_JUDGED_S, "s")
        return f"The capture is too short for a suggestion: it lasts {lasts}, and {needs} are needed.", False
    if visible.blind or visible.hides(parent):
        return "The suggestion is hidden.", False
    predictions = visible.suggestions.get("emi")
    model = predictions.model_for(parent.id) if predictions else None
    found = model.judge(envelope, progress)[0] if model else "Label some EMI recordings first."
    if not (isinstance(found, Suggestion) and visible.usable(found)):
        return f"No suggestion. {found if isinstance(found, str) else 'The classes have changed.'}", False
    names = joined(visible.snapshot.classes[each] for each in found.class_ids)
    chance = "but unlike anything labelled" if found.unlike else f"{min(found.probability, 0.99):.0%}"
    return f"The EMI model suggests {names}, {chance}.", True
