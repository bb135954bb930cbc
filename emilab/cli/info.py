"""emilab info: what a signal file holds, as emilab reads it."""

from pathlib import Path
from typing import Annotated, Any

import typer

from emilab.cli.console import console, print_json
from emilab.cli.read_options import with_read_options
from emilab.core.profile import guess_profile
from emilab.core.recording import Recording, Signal
from emilab.core.scan import Trace
from emilab.core.units import counted, with_prefix
from emilab.formats.options import HoldsScan
from emilab.formats.reading import ReadOptions, read_each, reader_for

_FIRST_VALUES = 3


@with_read_options
def info(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A signal file.")],
    options: ReadOptions,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Show the recordings in a signal file: rate, length, signals, units and range."""
    described: list[dict[str, Any]] = []
    traces = []
    try:
        described += map(_describe, read_each(file, options))
    except HoldsScan as found:
        traces = [_describe_trace(trace) for trace in found.scan.traces]
    title = reader_for(file).title
    if as_json:
        print_json({"file": str(file), "format": title, "recordings": described, "traces": traces})
        return
    lines = [f"{file.name}: {title}, {'a scan' if traces else counted(len(described), 'recording')}"]
    for trace in traces:
        span = " to ".join(with_prefix(trace[edge], "Hz") for edge in ("start_hz", "stop_hz"))
        facts = (trace["detector"], counted(trace["points"], "point"), span, trace["unit"])
        lines.append(f"  {trace['name']}: {', '.join(filter(None, facts))}")
    for recording in described:
        lines += _lines(recording)
    console().print("\n".join(lines))


def _describe(recording: Recording) -> dict[str, Any]:
    return {
        "part": recording.part,
        "rate_hz": recording.rate_hz,
        "channels": len(recording.signals),
        "samples": recording.length,
        "duration_s": recording.length / recording.rate_hz,
        "profile": "emi" if recording.frames else guess_profile(recording.rate_hz, recording.length),
        "layout": recording.details.layout,
        "frames": len(recording.frames) if recording.frames else None,
        "mains_hz": recording.details.mains_hz,
        "simulated": recording.details.simulated,
        "note": recording.details.note,
        "signals": [_describe_signal(signal) for signal in recording.signals],
    }


def _describe_trace(trace: Trace) -> dict[str, Any]:
    about = {name: getattr(trace, name) for name in ("name", "detector", "unit", "bandwidth_hz")}
    return about | {
        "points": len(trace.level),
        "start_hz": trace.frequency_hz[0],
        "stop_hz": trace.frequency_hz[-1],
    }


def _describe_signal(signal: Signal) -> dict[str, Any]:
    ends = (signal.stored.min(), signal.stored.max())
    low, high = sorted(float(end) * signal.scale + signal.offset for end in ends)
    return {
        "name": signal.name,
        "unit": signal.unit,
        "min": low,
        "max": high,
        "first": signal.between(0, _FIRST_VALUES).tolist(),
        "clipped": signal.clipped,
    }


def _lines(recording: dict[str, Any]) -> list[str]:
    facts = [
        f"{counted(recording['samples'], 'sample')} at {with_prefix(recording['rate_hz'], 'Hz')}",
        with_prefix(recording["duration_s"], "s"),
        f"profile {recording['profile']}",
        *([f"a pulse set of {counted(recording['frames'], 'frame')}"] if recording["frames"] else []),
        *([f"phase-resolved at {recording['mains_hz']:g} Hz"] if recording["layout"] == "prps" else []),
        *(["simulated"] if recording["simulated"] else []),
    ]
    lines = [(f"[{recording['part']}] " if recording["part"] else "") + ", ".join(facts)]
    for channel, signal in enumerate(recording["signals"]):
        level = f"{signal['min']:.6g} to {signal['max']:.6g} {signal['unit'] or '(no unit)'}"
        lines.append(f"  {channel}  {signal['name']}: {level}{', clipped' if signal['clipped'] else ''}")
    return lines + ([f"  {recording['note']}"] if recording["note"] else [])
