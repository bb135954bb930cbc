"""What discharge instruments save in place of a waveform: phase-resolved sequences and pulse sets."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emilab.core.recording import Details, Frames, Recording, Signal
from emilab.formats.assembly import assemble, channel_name
from emilab.formats.options import ReadOptions

MIN_PHASE_BINS = 8
# A frame as long as a mains cycle shows a whole pattern, and is a recording by itself.
_LONGEST_FRAME_S = 0.016


def phase_sequence(
    matrix: NDArray[Any], mains_hz: float, unit: str | None, options: ReadOptions, part: str = ""
) -> Recording:
    """Return a matrix of shape (cycles, phase bins) as one signal, less a row and a column that number them."""
    matrix = matrix[1:] if _counts_up(matrix[0]) or _counts_up(matrix[0, 1:]) else matrix
    if _counts_up(first := matrix[:, 0].astype(float)):
        # A first column that goes once round the circle, in other steps than a count's, shows that the rows are bins.
        step = np.ptp(first) / (len(first) - 1)
        if step != 1 and abs(step * len(first) - 360) < 1.5 * step and first[0] < 1.5 * step:
            matrix = matrix[:, 1:].T
    matrix = matrix[:, 1:] if _counts_up(matrix[:, 0]) else matrix
    signal = Signal(channel_name(0), matrix.reshape(-1), unit)
    details = Details(mains_hz=mains_hz, layout="prps")
    return assemble([signal], mains_hz * matrix.shape[1], options, part=part, details=details)


def pulse_set(
    signals: Sequence[Signal],
    rate_hz: float | None,
    options: ReadOptions,
    *,
    time_s: ArrayLike = np.nan,
    phase_deg: ArrayLike = np.nan,
    details: Details = Details(),  # noqa: B008 (immutable)
) -> Recording:
    """Return one recording of signals whose `stored` has the shape (frames, samples), with the frames in time order."""
    count = len(signals[0].stored)
    times, phases = (np.broadcast_to(np.asarray(known, float), count) for known in (time_s, phase_deg))
    order = np.argsort(times, kind="stable")
    joined = [replace(signal, stored=signal.stored[order].reshape(-1)) for signal in signals]
    recording = assemble(joined, rate_hz, options, details=details._replace(layout="pulse set"))
    return replace(recording, frames=Frames(times[order] - times[order[0]], phases[order] % 360))


def triggered(
    signals: Sequence[Signal], rate_hz: float | None, time_s: ArrayLike, noun: str, options: ReadOptions
) -> Iterator[Recording]:
    """Yield an oscilloscope's triggers, shape (triggers, samples) in each signal, as a pulse set or one by one."""
    count, length = signals[0].stored.shape
    apart = options.as_written or options.layout == "row-recordings"
    if count > 1 and not apart and length < _LONGEST_FRAME_S * (rate_hz or np.inf):
        # Times that were not recorded are written as zeros.
        yield pulse_set(signals, rate_hz, options, time_s=time_s if np.ptp(np.asarray(time_s)) else np.nan)
        return
    for index in range(count):
        own = [replace(signal, stored=signal.stored[index]) for signal in signals]
        yield assemble(own, rate_hz, options, part=f"{noun} {index + 1}" if count > 1 else "")


def _counts_up(line: NDArray[Any]) -> bool:
    steps = np.diff(line.astype(float))
    return len(steps) > 2 and bool(steps.min() > 0 and steps.max() <= 2 * steps.min())
