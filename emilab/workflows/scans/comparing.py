"""Traces on one scale, and how two of them differ."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from emilab.core.scan import Trace, detector_kind
from emilab.core.units import microvolts_per, with_prefix

DBUV = "dBµV"

_DBUV_AT_1_MW = 90 + 10 * math.log10(50)
_OFFSETS_DB = {"dBuV": 0.0, "dBmV": 60.0, "dBV": 120.0, "dBm": _DBUV_AT_1_MW, "dBW": _DBUV_AT_1_MW + 30}
_MILLIWATTS = {"W": 1e3, "mW": 1.0, "uW": 1e-3}
_BAND_EDGES_HZ = (1e3, 9e3, 50e3, 150e3, 500e3, 1.5e6, 5e6, 15e6, 30e6, 100e6, 300e6, 1e9, 3e9, 1e11)
_PREFERRED = ("quasi-peak", "peak")


class BandChange(NamedTuple):
    """`decibels` is typical of the band, and `most_db` of the tenth of it that has risen most."""

    low_hz: float
    high_hz: float
    decibels: float
    most_db: float


def in_decibels(trace: Trace) -> Trace:
    """Return the trace above 0 Hz in dBµV, with power taken at 50 Ω. What is no voltage or power keeps its unit."""
    unit, level = trace.unit or "dB", trace.level[trace.frequency_hz > 0]
    if microvolts := microvolts_per(unit):
        unit, level = "dBuV", 20 * np.log10(np.maximum(level * microvolts, 1e-6))
    elif unit in _MILLIWATTS:
        unit, level = "dBm", 10 * np.log10(np.maximum(level * _MILLIWATTS[unit], 1e-23))
    return replace(
        trace,
        unit=DBUV if unit in _OFFSETS_DB else unit.replace("u", "µ"),
        frequency_hz=trace.frequency_hz[trace.frequency_hz > 0],
        level=level + _OFFSETS_DB.get(unit, 0.0),
    )


def leading_trace(traces: Sequence[Trace], like: Trace | None = None) -> Trace:
    """Return the trace that was measured most as `like` was, or else the quasi-peak, the peak or the first."""
    kinds = ([detector_kind(like.detector)] if like else []) + list(_PREFERRED)

    def distance(trace: Trace) -> tuple[int, bool, bool]:
        kind = detector_kind(trace.detector)
        rank = kinds.index(kind) if kind in kinds else len(kinds)
        return (
            rank,
            bool(like and like.bandwidth_hz != trace.bandwidth_hz),
            bool(like and like.name != trace.name),
        )

    return min(traces, key=distance)


def how_measured(trace: Trace) -> str:
    """Return such as "quasi-peak, 9 kHz"."""
    return ", ".join(_settings(trace))


def trace_title(trace: Trace) -> str:
    """Return its name, with its detector unless that is its name."""
    kind = detector_kind(trace.detector)
    return trace.name if detector_kind(trace.name) == kind else f"{trace.name}, {kind}".strip(", ")


def mismatch(trace: Trace, other: Trace) -> str:
    """Return why the difference of two traces may not be one of the asset, or nothing if they are alike."""
    if trace.unit != other.unit:
        return f"It is in {other.unit}, not {trace.unit}, and cannot be compared."
    pairs = [
        f"{theirs} against {ours}"
        for ours, theirs in zip(_settings(trace), _settings(other), strict=True)
        if ours != theirs
    ]
    if pairs:
        return f"Not measured alike: {', '.join(pairs)}."
    unknown = [
        name for name, value in (("detector", trace.detector), ("bandwidth", trace.bandwidth_hz)) if not value
    ]
    return f"Neither states its {' or '.join(unknown)}, so they may not be alike." if unknown else ""


def changes_by_band(trace: Trace, other: Trace) -> list[BandChange]:
    """Return how far `trace` lies above `other` where both were measured: the median, which no carrier moves."""
    low = max(trace.frequency_hz[0], other.frequency_hz[0])
    high = min(trace.frequency_hz[-1], other.frequency_hz[-1])
    edges = [low, *(edge for edge in _BAND_EDGES_HZ if 1.05 * low < edge < high / 1.05), high]
    changes = []
    for start, stop in pairwise(edges if low < high and trace.unit == other.unit else ()):
        ours, theirs = (
            np.interp(np.geomspace(start, stop, 500), each.frequency_hz, each.level)
            for each in (trace, other)
        )
        typical, most = np.median(ours - theirs), np.median((ours - theirs).reshape(10, -1), axis=1).max()
        changes.append(BandChange(float(start), float(stop), float(typical), float(most)))
    return changes


def _settings(trace: Trace) -> tuple[str, str]:
    return (
        detector_kind(trace.detector) or trace.detector or "unknown detector",
        with_prefix(trace.bandwidth_hz, "Hz", 3) if trace.bandwidth_hz else "unknown bandwidth",
    )
