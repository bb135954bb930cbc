"""emilab pulses: the pulses in a signal file, with their verdicts."""

import json
import math
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from emilab.cli.console import progress_bar
from emilab.cli.read_options import with_read_options
from emilab.core.recording import Recording
from emilab.core.units import counted
from emilab.dsp.pulses.detector import Pulses, SignalPulses, recording_pulses
from emilab.dsp.pulses.settings import DETECTORS, PulseSettings
from emilab.formats.reading import ReadOptions, read_each

_ROWS_AT_ONCE = 10_000
_HEADINGS = f"{'sample':>12} {'phase':>7} {'AMP1':>11} {'AMP2':>11} {'ratio':>8}  rejected by"


@with_read_options
def pulses(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A signal file.")],
    options: ReadOptions,
    detector: Annotated[str, typer.Option(metavar="NAME", help=" or ".join(DETECTORS) + ".")] = DETECTORS[0],
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """List the pulses in a signal file, with AMP1, AMP2 and the rule that rejected each false hit."""
    settings = PulseSettings.of_detector(detector)
    # Nothing is printed until the whole file has been read, so that a damaged one gives no half answer.
    signals = []
    with progress_bar("Finding pulses") as progress:
        for number, recording in enumerate(read_each(file, options)):
            for channel, found in recording_pulses(recording, settings, progress=progress).items():
                signals.append((number, channel, _title(recording, channel), found))
    if as_json:
        rows = (
            json.dumps({"recording": number, "channel": channel, **row}, allow_nan=False)
            for number, channel, _, found in signals
            for row in _rows(found.pulses)
        )
        sys.stdout.write("[" + next(rows, ""))
        sys.stdout.writelines(", " + row for row in rows)
        print("]")
        return
    for _, _, title, found in signals:
        print(f"{title}: {_summary(found)}", *([_HEADINGS] if len(found.pulses) else []), sep="\n")
        sys.stdout.writelines(map(_line, _rows(found.pulses)))


def _rows(table: Pulses) -> Iterator[dict[str, Any]]:
    """JSON has no infinity, so the ratio is None where AMP2 is 0."""
    for start in range(0, len(table), _ROWS_AT_ONCE):
        columns = table[start : start + _ROWS_AT_ONCE].columns()
        lists = (column if isinstance(column, list) else column.tolist() for column in columns.values())
        for values in zip(*lists, strict=True):
            row = dict(zip(columns, values, strict=True))
            yield row | {"ratio": row["ratio"] if math.isfinite(row["ratio"]) else None}


def _line(row: dict[str, Any]) -> str:
    ratio = "inf" if row["ratio"] is None else f"{row['ratio']:.3g}"
    numbers = (
        f"{row['sample']:>12} {row['phase_deg']:>7.1f} {row['amp1']:>11.4g} {row['amp2']:>11.4g} {ratio:>8}"
    )
    return f"{numbers}  {row['rejected_by'] or '-'}\n"


def _title(recording: Recording, channel: int) -> str:
    signal, part = recording.signals[channel], f" [{recording.part}]" if recording.part else ""
    return f"{recording.name}{part}, channel {channel} ({signal.name}, {signal.unit or 'no unit'})"


def _summary(found: SignalPulses) -> str:
    verdicts = Counter(found.pulses.rejected_by)
    counts = "".join(f", {count:,} {rule or 'kept'}" for rule, count in verdicts.most_common())
    mains, agreement = found.mains, found.polarity_agreement
    origin = "assumed" if mains.source == "assumed" else f"from the {mains.source}"
    facts = [
        counted(len(found.pulses), "pulse") + counts,
        f"Mains {mains.hz:.2f} Hz, {origin}" + (", phase relative" if mains.relative else ""),
        "An envelope: heights are from its baseline and carry no polarity" if found.is_envelope else "",
        "" if agreement is None else f"{agreement:.0%} of the kept ones have the polarity of the slope",
        f"{counted(found.clipped_samples, 'sample')} clipped" if found.clipped_samples else "",
    ]
    return ". ".join(filter(None, facts)) + "."
