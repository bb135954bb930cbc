"""The one selection that all views follow, and the pulses and segment that it comes to."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Span
from emilab.core.source import Source
from emilab.dsp.pulses.sources import rows_of
from emilab.dsp.pulses.table import Pulses, SignalPulses
from emilab.dsp.pyramid import Pyramid

SEGMENT_LENGTHS = (1000, 2000, 4000)
NO_SOURCE, REJECTED = -1, -2
"""In place of a source's number."""
Rows = NDArray[np.intp]


class Region(NamedTuple):
    """A box or lasso, by its corners: phases and heights in the pattern, or places on the map of shapes."""

    corners: tuple[tuple[float, float], ...]
    on_map: bool = False
    within: Source | None = None
    """The source that was shown alone when it was drawn."""

    def holds(self, x: NDArray[Any], y: NDArray[Any]) -> NDArray[np.bool_]:
        """Return which points lie inside, by the even-odd rule."""
        inside = np.zeros(len(x), np.bool_)
        for (x0, y0), (x1, y1) in pairwise((*self.corners, self.corners[0])):
            level = np.flatnonzero((y0 <= y) != (y1 <= y))
            inside[level] ^= x[level] < x0 + (y[level] - y0) * (x1 - x0) / ((y1 - y0) or 1)
        return inside


class Selection(NamedTuple):
    """`Review.selection`. `sample` is where the user pointed: without it, the tallest pulse selected is in focus."""

    recording_id: str = ""
    channel: int = 0
    span: Span | None = None
    source: Source | None = None
    """The pulses that a class key labels. A boxed or automatic source is stored with its first label."""
    box: Region | None = None
    sample: int | None = None
    with_rejected: bool = True
    segment_length: int = 2000
    several: tuple[str, ...] = ()
    """The selected recordings' ids, when there is more than one."""

    def cleared(self) -> Selection:
        """Return what carries over to another signal."""
        return self._replace(span=None, source=None, box=None, sample=None)


class Listed(NamedTuple):
    """Rising indices of pulses."""

    chosen: Rows
    """Those of the selected source or box, all along the signal."""
    rows: Rows
    """Those of them that lie in the span."""
    around: Rows
    """Those in the span from which the box picks."""
    kept: int
    """How many of `rows` are kept."""


class Focus(NamedTuple):
    """The index of the pulse in the close-up, and the segment in the pictures."""

    pulse: int | None
    segment: Span


def listed_pulses(selection: Selection, found: SignalPulses | None) -> Listed:
    pulses, box = found.pulses if found else Pulses.none(), selection.box
    source = box.within if box else selection.source
    around = rows_of(found, source.samples) if found and source else np.arange(len(pulses))
    if not selection.with_rejected:
        around = around[pulses.kept[around]]
    chosen = around
    if box:
        x, y = pulses.shape_map.T if box.on_map else (pulses.phase_deg, pulses.height)
        chosen = around[box.holds(x[around], y[around])]
    ends = np.searchsorted(pulses.sample, selection.span) if selection.span else (0, len(pulses))
    rows, around = (each[slice(*np.searchsorted(each, ends))] for each in (chosen, around))
    return Listed(chosen, rows, around, int(np.count_nonzero(pulses.kept[rows])))


def source_numbers(pulses: Pulses, rows: Rows) -> NDArray[np.int32]:
    """Return each pulse's source, or `REJECTED`."""
    return np.where(pulses.verdict[rows], REJECTED, pulses.source[rows])


def focus_of(selection: Selection, pulses: Pulses, rows: Rows, pyramid: Pyramid) -> Focus:
    """Return the pulse that was pointed at, or else the tallest of `rows` in that segment."""
    length, sample = len(pyramid.signal), selection.sample
    if sample is None:
        pulse = _tallest(pulses, rows)
        sample = _widest_swing(pyramid, selection) if pulse is None else int(pulses.sample[pulse])
        return Focus(pulse, segment_at(sample, length, selection.segment_length))
    segment = segment_at(sample, length, selection.segment_length)
    in_segment = rows[slice(*np.searchsorted(rows, np.searchsorted(pulses.sample, segment)))]
    pointed = in_segment[pulses.sample[in_segment] == sample]
    return Focus(_tallest(pulses, pointed if len(pointed) else in_segment), segment)


def segment_at(sample: int, length: int, segment_length: int) -> Span:
    """Return the segment that holds a sample. The remainder at the end is shown with the samples before it."""
    start = max(min(sample // segment_length * segment_length, length - segment_length), 0)
    return Span(start, min(start + segment_length, length))


def segment_number(segment: Span, segment_length: int) -> int:
    """Return its number, from 0. The remainder counts as the last."""
    return (segment.stop - 1) // segment_length


def _tallest(pulses: Pulses, rows: Rows) -> int | None:
    """Return the index of the tallest of these pulses, a kept one if there is any."""
    kept = rows[pulses.verdict[rows] == 0]
    candidates = kept if len(kept) else rows
    return (
        int(candidates[np.maximum(pulses.amp1[candidates], pulses.amp2[candidates]).argmax()])
        if len(candidates)
        else None
    )


def _widest_swing(pyramid: Pyramid, selection: Selection) -> int:
    """Return a sample in the part of the span, or of the signal, that varies most."""
    span = selection.span or Span(0, len(pyramid.signal))
    length = span.stop - span.start
    count = min(max(4 * length // selection.segment_length, 1), 4096)
    low, high = pyramid.columns(*span, count)
    return span.start + int((np.argmax(high - low) + 0.5) * length / count)
