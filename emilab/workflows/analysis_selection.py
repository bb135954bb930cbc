"""The one selection that all views follow, and the pulses and segment that it comes to."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Span
from emilab.dsp.pulse_table import Pulses
from emilab.dsp.pyramid import Pyramid

SEGMENT_LENGTHS = (1000, 2000, 4000)
Rows = NDArray[np.intp]


class PatternBox(NamedTuple):
    """A part of the phase-resolved pattern."""

    from_deg: float
    to_deg: float
    lowest: float
    highest: float

    def holds(self, phase_deg: NDArray[Any], height: NDArray[Any]) -> NDArray[np.bool_]:
        in_phase = (self.from_deg <= phase_deg) & (phase_deg <= self.to_deg)
        return np.asarray(in_phase & (self.lowest <= height) & (height <= self.highest))


class Selection(NamedTuple):
    """`sample` is where the user pointed. Without it, the focus goes to the tallest pulse selected."""

    span: Span | None = None
    box: PatternBox | None = None
    sample: int | None = None
    with_rejected: bool = True
    segment_length: int = 2000

    def cleared(self) -> "Selection":
        """What carries over to another signal."""
        return self._replace(span=None, box=None, sample=None)


class Focus(NamedTuple):
    """Indices of pulses: those in the span, those of them in the box too, and the one in the close-up."""

    in_span: Rows
    rows: Rows
    pulse: int | None
    segment: Span


def focus_of(selection: Selection, pulses: Pulses, pyramid: Pyramid) -> Focus:
    length = len(pyramid.signal)
    span = selection.span or Span(0, length)
    in_span = np.arange(*np.searchsorted(pulses.sample, span))
    if not selection.with_rejected:
        in_span = in_span[pulses.kept[in_span]]
    box = selection.box
    rows = in_span[box.holds(pulses.phase_deg, pulses.height)[in_span]] if box else in_span
    samples = pulses.sample[rows]
    if selection.sample is None:
        pulse = _tallest(pulses, rows)
        sample = _widest_swing(pyramid, span, selection) if pulse is None else int(pulses.sample[pulse])
        return Focus(in_span, rows, pulse, segment_at(sample, length, selection.segment_length))
    segment = segment_at(selection.sample, length, selection.segment_length)
    pointed = rows[samples == selection.sample]
    candidates = pointed if len(pointed) else rows[slice(*np.searchsorted(samples, segment))]
    return Focus(in_span, rows, _tallest(pulses, candidates), segment)


def segment_at(sample: int, length: int, segment_length: int) -> Span:
    """The remainder at the end, which no method uses, is shown with the samples before it."""
    start = max(min(sample // segment_length * segment_length, length - segment_length), 0)
    return Span(start, min(start + segment_length, length))


def segment_number(segment: Span, segment_length: int) -> int:
    """From 0. The remainder counts as the last."""
    return (segment.stop - 1) // segment_length


def _tallest(pulses: Pulses, rows: Rows) -> int | None:
    """Of the kept ones, if there are any."""
    kept = rows[pulses.kept[rows]]
    candidates = kept if len(kept) else rows
    return int(candidates[pulses.height[candidates].argmax()]) if len(candidates) else None


def _widest_swing(pyramid: Pyramid, span: Span, selection: Selection) -> int:
    """A sample in the part of `span` that varies most."""
    length = span.stop - span.start
    count = min(max(4 * length // selection.segment_length, 1), 4096)
    low, high = pyramid.columns(*span, count)
    return span.start + int((np.argmax(high - low) + 0.5) * length / count)
