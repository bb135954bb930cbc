"""emilab pulses: the pulses in a signal file, with their verdicts."""

import math
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated, Any

import typer

from emilab.cli.console import print_json_list, progress_bar
from emilab.cli.read_options import with_read_options
from emilab.core.asset import Asset
from emilab.core.errors import EmilabError
from emilab.core.identity import compacted, recording_id
from emilab.core.profile import guess_profile
from emilab.core.progress import Progress
from emilab.core.recording import Recording
from emilab.core.units import counted
from emilab.dsp.pulses.detector import Pulses, SignalPulses, recording_pulses
from emilab.dsp.pulses.settings import DETECTORS, PulseSettings
from emilab.formats.reading import ReadOptions, read_each
from emilab.project.project import Project
from emilab.workflows.analysis.detection import PulseSearch, detector_settings

_ROWS_AT_ONCE = 10_000
_HEADINGS = f"{'sample':>12} {'phase':>7} {'AMP1':>11} {'AMP2':>11} {'ratio':>8} {'source':>6}  rejected by"


@with_read_options
def pulses(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A signal file.")],
    options: ReadOptions,
    detector: Annotated[str, typer.Option(metavar="NAME", help=" or ".join(DETECTORS) + ".")] = "",
    project: Annotated[
        Path | None, typer.Option("--project", metavar="PROJECT", help="Use its detector settings.")
    ] = None,
    asset: Annotated[
        str, typer.Option(metavar="SITE/NAME", help="Use those of this asset of the project.")
    ] = "",
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """List the pulses in a signal file, with AMP1, AMP2, their source and the rule that rejected each false hit."""
    if (project and detector) or (asset and not project):
        raise EmilabError("Give either --detector, or --project with or without --asset.")
    settings = PulseSettings.of_detector(detector or DETECTORS[0])
    # Nothing is printed until the whole file has been read, so that a damaged one gives no half answer.
    signals = []
    with (
        Project.open(project, read_only=True) if project else nullcontext() as opened,
        progress_bar("Finding pulses") as progress,
    ):
        for number, recording in enumerate(read_each(file, options)):
            by_channel = (
                _as_in_project(opened, recording, asset, progress)
                if opened
                else recording_pulses(recording, settings, progress=progress)
            )
            signals += [
                (number, channel, _title(recording, channel, found), found)
                for channel, found in by_channel.items()
            ]
    if as_json:
        print_json_list(
            {"recording": number, "channel": channel, **row}
            for number, channel, _, found in signals
            for row in _rows(found.pulses)
        )
        return
    for _, _, title, found in signals:
        print(f"{title}: {_summary(found)}", *([_HEADINGS] if len(found.pulses) else []), sep="\n")
        sys.stdout.writelines(map(_line, _rows(found.pulses)))


def _as_in_project(
    project: Project, recording: Recording, asset: str, progress: Progress
) -> dict[int, SignalPulses]:
    """A recording that the project holds has its details there, its asset's settings and the experts' sources."""
    snapshot = project.snapshot
    if not asset and (info := snapshot.recordings.get(recording_id(compacted(recording)))):
        return PulseSearch.of(snapshot, info, project.cache).run(progress)
    known = {Asset.of(info.details) for info in snapshot.recordings.values()}
    named = (
        [each for each in known if asset in (each.name, "/".join(each))]
        if asset
        else [Asset.of(recording.details)]
    )
    if len(named) != 1:
        raise EmilabError(
            f"The project has {counted(len(named), 'asset')} called “{asset}”. Give one as SITE/NAME."
        )
    profile = guess_profile(recording.rate_hz, recording.length)
    return recording_pulses(recording, detector_settings(snapshot, profile, named[0]), profile, progress)


def _rows(table: Pulses) -> Iterator[dict[str, Any]]:
    """JSON has no infinity, so the ratio is None where AMP2 is 0. The source is None for a pulse of none."""
    for start in range(0, len(table), _ROWS_AT_ONCE):
        columns = table[start : start + _ROWS_AT_ONCE].columns()
        lists = (column if isinstance(column, list) else column.tolist() for column in columns.values())
        for values in zip(*lists, strict=True):
            row = dict(zip(columns, values, strict=True))
            ratio, source = row["ratio"], row["source"]
            yield row | {
                "ratio": ratio if math.isfinite(ratio) else None,
                "source": None if source < 0 else source,
            }


def _line(row: dict[str, Any]) -> str:
    ratio = "inf" if row["ratio"] is None else f"{row['ratio']:.3g}"
    numbers = (
        f"{row['sample']:>12} {row['phase_deg']:>7.1f} {row['amp1']:>11.4g} {row['amp2']:>11.4g} {ratio:>8}"
    )
    return f"{numbers} {'-' if row['source'] is None else row['source']:>6}  {row['rejected_by'] or '-'}\n"


def _title(recording: Recording, channel: int, found: SignalPulses) -> str:
    signal, part = recording.signals[channel], f" [{recording.part}]" if recording.part else ""
    return f"{recording.name}{part}, channel {channel} ({signal.name}, {found.unit or 'no unit'})"


def _summary(found: SignalPulses) -> str:
    verdicts = Counter(found.pulses.rejected_by)
    counts = "".join(f", {count:,} {rule or 'kept'}" for rule, count in verdicts.most_common())
    mains, agreement = found.mains, found.polarity_agreement
    origin = "assumed" if mains.source == "assumed" else f"from the {mains.source}"
    facts = [
        counted(len(found.pulses), "pulse") + counts,
        counted(len(found.source_ids), "source") if found.source_ids else "",
        f"Mains {mains.hz:.2f} Hz, {origin}" + (", phase relative" if mains.relative else ""),
        "An envelope: heights are from its baseline and carry no polarity" if found.is_envelope else "",
        "" if agreement is None else f"{agreement:.0%} of the kept ones have the polarity of the slope",
        f"{counted(found.clipped_samples, 'sample')} clipped" if found.clipped_samples else "",
    ]
    return ". ".join(filter(None, facts)) + "."
