"""The export of labelled pulse waveforms."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError
from emilab.core.label import resolve
from emilab.core.progress import InnerProgress, Progress
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted, microvolts_per
from emilab.dsp.pulses.table import SignalPulses
from emilab.dsp.pulses.waveforms import pulse_waveforms
from emilab.workflows.analysis.detection import PulseSearch
from emilab.workflows.export.dataset import ExportSelection

_MOST_VALUES = 250_000_000


def pulse_classes(snapshot: Snapshot, info: RecordingInfo, channel: int, found: SignalPulses) -> NDArray[Any]:
    """Return the name of each kept pulse's class, or "" where none is agreed.

    It is that of its source. The one class of a signal or span counts only where the pulses have no rival source.
    """
    pulses, labels = found.pulses, snapshot.labels_of(info, channel)
    names = np.full(len(pulses), "", object)
    if len(np.unique(pulses.source[pulses.kept & (pulses.source >= 0)])) <= 1:
        for stretch in snapshot.stretches(info, channel):
            if stretch.state == "agreed" and not stretch.is_bulk:
                within = slice(*np.searchsorted(pulses.sample, stretch.span))
                names[within] = snapshot.classes[stretch.class_ids[0]].name
    for number, source_id in enumerate(found.source_ids):
        for stretch in resolve([each for each in labels if source_id and each.source_id == source_id], 1):
            agreed = (snapshot.classes[class_id].name for class_id in stretch.agreed_ids)
            names[pulses.source == number] = " + ".join(agreed)
    return np.where(pulses.kept, names, "")


def write_waveforms(choice: ExportSelection, draft: Path, progress: Progress) -> str:
    """Write a NumPy file of `waveforms`, shape (pulses, samples) and padded with NaN, and their columns."""
    snapshot, waveforms, blocks = choice.snapshot, [], []
    infos = [info for info in choice.recordings if info.id in snapshot.labels]
    searches = [PulseSearch.of(snapshot, info, choice.project.cache) for info in infos]
    results = choice.cores.map(PulseSearch.run, searches, InnerProgress(progress))
    for info, by_channel in zip(progress.each(infos, "Cutting out pulses"), results, strict=True):
        for channel, found in by_channel.items():
            names = pulse_classes(snapshot, info, channel, found)
            if not len(rows := np.flatnonzero(names)):
                continue
            values, peak = pulse_waveforms(snapshot.load(info), channel, found, rows)
            pulses, microvolts = found.pulses[rows], microvolts_per(found.unit)
            waveforms.append(values * np.float32(microvolts or 1))
            if sum(map(len, waveforms)) * max(each.shape[1] for each in waveforms) > _MOST_VALUES:
                raise EmilabError(
                    "These pulses would take more than 1 GB. Export fewer recordings at a time."
                )
            facts: dict[str, Any] = {
                "label": names[rows].astype(str),
                "source": pulses.source,
                "sample": pulses.sample,
                "phase_deg": pulses.phase_deg,
                "relative_phase": found.mains.relative,
                "peak": peak,
                "rate_hz": info.rate_hz,
                "unit": "µV" if microvolts else found.unit or "",
                "recording": info.title,
                "channel": channel,
                "recording_id": info.id,
                "site": info.details.site,
                "asset": info.details.asset,
                "simulated": info.details.simulated,
            }
            blocks.append({name: np.broadcast_to(value, len(rows)) for name, value in facts.items()})
    if not blocks:
        raise EmilabError("No pulses have a label. Label a source, or a signal that has only one.")
    longest = max(each.shape[1] for each in waveforms)
    padded = [
        np.pad(each, ((0, 0), (0, longest - each.shape[1])), constant_values=np.nan) for each in waveforms
    ]
    columns: dict[str, Any] = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
    with draft.open("wb") as file:
        np.savez(file, waveforms=np.concatenate(padded), **columns)
    return f"{counted(len(columns['label']), 'pulse')} of {counted(len(blocks), 'signal')}"
