"""A signal's fingerprints: one of its usual state, and one of each stretch that differs from that.

A steady signal gives one however long it is, and a brief source is not averaged away.
"""

import math
from collections.abc import Callable
from functools import partial
from itertools import batched, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.progress import Progress
from emilab.core.recording import Details, Floats, Span
from emilab.dsp.arrays import Singles
from emilab.dsp.features.fingerprint.segment import (
    SHORTEST_SEGMENT,
    Parts,
    continuous_parts,
    prps_parts,
    stacked,
)
from emilab.dsp.features.fingerprint.tools import joined, quantiles

_SEGMENT_LIMITS = (8192, 131_072)
_PRPS_CYCLES = 200
_QUIET_BLOCK = 64
_SAMPLES_AT_ONCE = 250_000
_LEAST_SCATTER = 0.02  # Of a feature, from segment to segment.
_UNUSUAL = 1.45  # Times the median segment's distance from the middle.


class Stretches(NamedTuple):
    """`rows` is (n, features) and `spans` (n, 2). The usual state spans them all.

    The first row is the one that a label most likely means: the most unusual stretch in which the level rises, or
    else the usual state.
    """

    rows: Singles
    spans: NDArray[np.int64]


def fingerprints(values: Floats, rate_hz: float, details: Details, progress: Progress) -> Stretches | None:
    """Return the signal's fingerprints, or None if it is silent or shorter than `SHORTEST_SEGMENT`."""

    spans = segment_spans(values, rate_hz, details)
    return _stretches(spans, partial(_rows, values, rate_hz, details, progress)) if spans else None


def segment_parts(values: Floats, span: Span, rate_hz: float, details: Details) -> Parts:
    """Return the named features of one segment."""
    return {name: part[0] for name, part in _parts(values, [span], rate_hz, details).items()}


def _parts(values: Floats, spans: list[Span], rate_hz: float, details: Details) -> Parts:
    """Return the named features of segments of one length, with a row for each."""
    if details.layout == "prps" and details.mains_hz:
        step = details.mains_hz / rate_hz
        return stacked([prps_parts(values[slice(*span)], (np.arange(*span) + 0.5) * step) for span in spans])
    return continuous_parts(np.array([values[slice(*span)] for span in spans]), rate_hz, details.mains_hz)


def _rows(values: Floats, rate_hz: float, details: Details, progress: Progress, spans: list[Span]) -> Singles:
    """Return each segment's fingerprint, shape (spans, features)."""
    rows: dict[Span, Singles] = {}
    for length in {stop - start for start, stop in spans}:
        alike = (span for span in spans if span.stop - span.start == length)
        for batch in batched(alike, max(_SAMPLES_AT_ONCE // length, 1), strict=False):
            progress.check()
            rows |= zip(batch, joined(*_parts(values, list(batch), rate_hz, details).values()), strict=True)
    return np.array([rows[span] for span in spans])


def segment_spans(values: Floats, rate_hz: float, details: Details) -> list[Span]:
    """Return segments of about a second that cover the signal, less its silences.

    Phase-resolved sequences are sparse: their segments are longer, and a pause in them is no silence.
    """
    if len(values) < SHORTEST_SEGMENT:
        return []
    if details.layout == "prps" and details.mains_hz:
        nominal = max(round(_PRPS_CYCLES * rate_hz / details.mains_hz), SHORTEST_SEGMENT)
        spans = _cut(Span(0, len(values)), nominal)
        return [span for span in spans if np.ptp(values[span.start : span.stop])]
    nominal = min(max(round(rate_hz), _SEGMENT_LIMITS[0]), _SEGMENT_LIMITS[1])
    return [span for live in _live_spans(values, nominal // 4) for span in _cut(live, nominal)]


def _cut(span: Span, nominal: int) -> list[Span]:
    length = span.stop - span.start
    count = max(round(length / nominal), 1)
    return [Span(*ends) for ends in pairwise(span.start + length * i // count for i in range(count + 1))]


def _stretches(spans: list[Span], rows_of: Callable[[list[Span]], Singles]) -> Stretches:
    segments = rows_of(spans)
    if len(spans) == 1:
        return Stretches(segments, np.array(spans, np.int64))
    distances = _distances_from_middle(segments)
    unusual = distances > _UNUSUAL * np.median(distances)
    lengths = np.diff(spans)[~unusual, 0]
    usual = (lengths / lengths.sum()).astype(np.float32) @ segments[~unusual]
    found = [(0.0, usual, (spans[0].start, spans[-1].stop))]
    for first, stop in np.flatnonzero(np.diff(unusual, prepend=False, append=False)).reshape(-1, 2).tolist():
        run = spans[first:stop]
        # A source seldom starts at a segment's edge, so those that overlap two of the run hold more of it.
        across = [
            Span(sum(one) // 2, sum(other) // 2) for one, other in pairwise(run) if one.stop == other.start
        ]
        row = np.mean(rows_of(across) if across else segments[first:stop], axis=0)
        rank = float(distances[first:stop].max()) if row[0] > usual[0] else -1.0
        found.append((rank, row, (run[0].start, run[-1].stop)))
    _, rows, ends = zip(*sorted(found, key=lambda stretch: -stretch[0]), strict=True)
    return Stretches(np.array(rows, np.float32), np.array(ends, np.int64))


def _distances_from_middle(segments: Singles) -> Singles:
    """Return each row's mean log(1 + z²), z being a robust z-score. No single feature can decide it."""
    if len(segments) < 3:
        return np.zeros(len(segments), np.float32)
    offsets = np.abs(segments - np.median(segments, axis=0))
    offsets /= np.median(offsets, axis=0) + _LEAST_SCATTER
    return np.asarray(np.log1p(offsets**2).mean(axis=1))


def _live_spans(values: Floats, shortest_silence: int) -> list[Span]:
    """Return the signal without silence at its ends, or long silences between: padding, muting and dropouts.

    A block is silent if it is constant, or 40 dB below what a fifth of all blocks reach.
    """
    steps = np.zeros((math.ceil((len(values) - 1) / _QUIET_BLOCK), _QUIET_BLOCK), values.dtype)
    np.subtract(values[1:], values[:-1], out=steps.ravel()[: len(values) - 1])
    motion = np.abs(steps, out=steps) @ np.ones(_QUIET_BLOCK, values.dtype)
    (live,) = (motion > quantiles(motion, (0.8,))[0] / 100).nonzero()
    if not len(live):
        return []
    (breaks,) = ((live[1:] - live[:-1]) * _QUIET_BLOCK > shortest_silence).nonzero()
    firsts, lasts = [live[0], *live[breaks + 1]], [*live[breaks], live[-1]]
    spans = []
    for first, last in zip(firsts, lasts, strict=True):
        start = min(int(first) * _QUIET_BLOCK, len(values) - SHORTEST_SEGMENT)
        stop = min((int(last) + 1) * _QUIET_BLOCK + 1, len(values))
        spans.append(Span(start, max(stop, start + SHORTEST_SEGMENT)))
    return spans
