"""The exports that hold no samples: the label table, the pulses and Audacity's label tracks."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from emilab.core.errors import EmilabError
from emilab.core.label import Stretch
from emilab.core.progress import InnerProgress, Progress
from emilab.core.recording import RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.core.units import counted
from emilab.dsp.pulses.table import VERDICTS, SignalPulses
from emilab.formats.labels.audacity import track_name, write_track
from emilab.formats.labels.headings import COLUMNS
from emilab.formats.labels.table import label_rows
from emilab.formats.long_table import write_long_table
from emilab.formats.safe_names import safe_name
from emilab.formats.spreadsheet import write_table
from emilab.workflows.analysis.detection import PulseSearch
from emilab.workflows.export.dataset import ExportSelection, label_text, nothing_labelled
from emilab.workflows.export.waveforms import pulse_classes
from emilab.workflows.scans.catalog import stored_scans
from emilab.workflows.scans.records import write_scans


def write_labels(choice: ExportSelection, draft: Path, progress: Progress) -> str:
    rows = list(label_rows(choice.snapshot, progress.each(choice.recordings, "Collecting labels")))
    write_table(draft, COLUMNS, rows)
    return counted(len(rows), "label")


def write_pulses(choice: ExportSelection, draft: Path, progress: Progress) -> str:
    """Write those of labelled and unlabelled recordings alike, false hits included."""
    counts = []

    def blocks() -> Iterator[dict[str, Any]]:
        searches = [PulseSearch.of(choice.snapshot, info, choice.project.cache) for info in choice.recordings]
        results = choice.cores.map(PulseSearch.run, searches, InnerProgress(progress))
        for info, by_channel in zip(progress.each(choice.recordings, "Finding pulses"), results, strict=True):
            for channel, found in by_channel.items():
                counts.append(len(found.pulses))
                yield _pulse_columns(choice.snapshot, info, channel, found)

    write_long_table(draft, blocks())
    return f"{counted(sum(counts), 'pulse')} of {counted(len(counts), 'signal')}"


def write_scan_table(choice: ExportSelection, draft: Path, progress: Progress) -> str:
    if not (scans := stored_scans(choice.snapshot)):
        raise EmilabError("There is nothing to export: the project has no scans.")
    write_scans(draft, choice.snapshot, scans, progress)
    return counted(len(scans), "scan")


def write_tracks(choice: ExportSelection, draft: Path, progress: Progress) -> str:
    """Write a track for each labelled signal, under its recording's own folders and name."""
    taken: set[str] = set()
    for info in progress.each(choice.recordings, "Writing label tracks"):
        for channel in info.channels:
            if stretches := choice.snapshot.stretches(info, channel):
                name = _track_name(info, channel, info.part)
                if name.casefold() in taken:
                    name = _track_name(info, channel, info.id[:12])
                taken.add(name.casefold())
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                regions = (region for stretch in stretches for region in _regions(choice.snapshot, stretch))
                write_track(draft / name, regions, info.rate_hz)
    if not taken:
        raise nothing_labelled(choice)
    return counted(len(taken), "label track")


def _pulse_columns(
    snapshot: Snapshot, info: RecordingInfo, channel: int, found: SignalPulses
) -> dict[str, Any]:
    samples = found.pulses.sample
    labels, states = np.full((2, len(samples)), "", object)
    for stretch in snapshot.stretches(info, channel):
        within = slice(*np.searchsorted(samples, stretch.span))
        labels[within], states[within] = label_text(snapshot, stretch), stretch.state
    return {
        "file": info.title,
        "channel": channel,
        "time_s": samples / info.rate_hz,
        **found.pulses.columns(),
        "rejected_by": np.array(VERDICTS, object)[found.pulses.verdict],
        "unit": info.unit(channel) or "",
        "relative_phase": found.mains.relative,
        "label": labels,
        "state": states,
        "source_label": pulse_classes(snapshot, info, channel, found),
        "site": info.details.site,
        "asset": info.details.asset,
        "simulated": info.details.simulated,
        "recording_id": info.id,
    }


def _track_name(info: RecordingInfo, channel: int, addition: str) -> str:
    file = PurePosixPath(info.name)
    stem = safe_name(file.stem) + (f" [{safe_name(addition)}]" if addition else "")
    name = "/".join([*map(safe_name, file.parts[:-1]), f"{stem}.{safe_name(file.suffix)}"])
    return track_name(name, channel if len(info.signals) > 1 else None)


def _regions(snapshot: Snapshot, stretch: Stretch) -> list[tuple[Span, str]]:
    """Mixed sources are regions that overlap. A doubt is written out, so that it never passes for a class."""
    if stretch.state in ("agreed", "mixed"):
        return [(stretch.span, snapshot.classes[class_id].name) for class_id in stretch.class_ids]
    return [(stretch.span, f"{label_text(snapshot, stretch)} ({stretch.state})")]
