"""The receiver at one frequency: its envelope, and what its meter makes of an envelope."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Signal, Span
from emilab.core.units import with_prefix
from emilab.dsp.arrays import Singles, spread_sample
from emilab.dsp.levels import Level, level_of, rms_level
from emilab.dsp.receiver import detectors
from emilab.dsp.receiver.bands import BANDS, FILLING_SIGMAS, ReceiverInput
from emilab.dsp.receiver.filters import click_limit, envelope_at

ENVELOPE_RATE_HZ = 24_000.0
LISTENING = BANDS["B"]
"""At any frequency: a wider filter's envelope would not fit that rate, and a narrower one smears the pulses."""

_PIECE_SAMPLES = 1 << 18
_MOST_WINDOWS = 600
_QUARTILE_OF_ENVELOPE = math.sqrt(math.log(4 / 3))  # Of noise with an RMS of 1.
_QUARTILE_OF_WAVE = 0.3186


class MeterReadings(NamedTuple):
    """`is_estimate`: the stretch is too short for the meter, so the quasi-peak is that of the stretch repeated."""

    quasi_peak: Level
    peak: Level
    rms: Level
    noise_floor: Level
    is_estimate: bool


def tune(volts: ArrayLike, rate_hz: float, tuned_hz: float, *, centre_hz: float = 0.0) -> Recording:
    """Return the envelope of the 9 kHz about `tuned_hz`, in µV at 24 kHz. A sine gives its RMS.

    Complex `volts` are IQ about `centre_hz`.
    """
    return tuned(ReceiverInput.of_volts(volts, rate_hz, centre_hz), tuned_hz, Progress())


def tuned(source: ReceiverInput, tuned_hz: float, progress: Progress) -> Recording:
    low_hz, high_hz = source.reach_hz(LISTENING)
    if not low_hz <= tuned_hz <= high_hz:
        reach = f"from {with_prefix(low_hz, 'Hz')} to {with_prefix(high_hz, 'Hz')}"
        reach = f"can be tuned {reach}" if low_hz <= high_hz else "has too low a sample rate to be tuned"
        raise EmilabError(f"This capture {reach}, not to {with_prefix(tuned_hz, 'Hz')}.")
    if reason := source.why_too_short(LISTENING):
        raise EmilabError(reason)
    envelope, rate_hz = envelope_at(source, LISTENING, tuned_hz, progress)
    if not np.isfinite(envelope).all():
        raise EmilabError("The samples hold NaN or infinity.")
    edge, limit = math.ceil(FILLING_SIGMAS * LISTENING.sigma_s * rate_hz), click_limit(source, LISTENING)
    for end in (envelope[edge::-1], envelope[-edge - 1 :]):
        end[end <= limit] = end[0]
    places = np.arange(round(source.duration_s * ENVELOPE_RATE_HZ)) * (rate_hz / ENVELOPE_RATE_HZ)
    values = np.interp(places, np.arange(len(envelope)), envelope).astype(np.float32)
    signal = Signal("Envelope", values, "µV" if source.microvolts else None)
    return Recording((signal,), ENVELOPE_RATE_HZ, with_prefix(tuned_hz, "Hz", 6), Details(tuned_hz=tuned_hz))


def meter_readings(
    signal: Signal, rate_hz: float, span: Span | None = None, progress: Progress | None = None
) -> MeterReadings:
    """Return band B's readings of a signal whose magnitude is a receiver's envelope.

    The noise floor is the RMS of the noise that would have the signal's lower quartile.
    """
    return next(each_meter_readings([signal], rate_hz, span, progress))


def each_meter_readings(
    signals: Sequence[Signal], rate_hz: float, span: Span | None = None, progress: Progress | None = None
) -> Iterator[MeterReadings]:
    """Yield the `meter_readings` of signals of one length, which side by side take little longer than one."""
    start, stop = span = span or Span(0, len(signals[0]))
    progress = progress or Progress()
    length = min(detectors.segment_length(LISTENING, 1 / rate_hz), stop - start)
    levels = np.dstack([_levels(signal, span, length, progress) for signal in signals])
    peaks, quasi_peaks = (
        levels[:, -1].max(axis=0),
        _quasi_peaks(levels, stop - start, length, rate_hz, progress),
    )
    is_estimate = (stop - start) / rate_hz < LISTENING.settling_s
    for signal, peak, quasi_peak in zip(signals, peaks.tolist(), quasi_peaks.tolist(), strict=True):
        some = spread_sample(signal.stored[start:stop]) * signal.scale + signal.offset
        quartile = _QUARTILE_OF_WAVE if np.mean(some < 0) > 0.1 else _QUARTILE_OF_ENVELOPE
        rms = rms_level(signal, progress, span)
        floor = min(level_of(float(np.quantile(np.abs(some), 0.25)) / quartile, signal.unit), rms)
        yield MeterReadings(
            level_of(quasi_peak, signal.unit), level_of(peak, signal.unit), rms, floor, is_estimate
        )


def _levels(signal: Signal, span: Span, length: int, progress: Progress) -> Singles:
    """Return the levels of the magnitude's segments of `length` samples, shape (segments, groups)."""
    step, pieces = (_PIECE_SAMPLES // length + 1) * length, []
    for first in range(span.start, span.stop, step):
        progress.check()
        magnitudes = np.abs(signal.between(first, min(first + step, span.stop)), dtype=np.float32)
        pieces.append(detectors.grouped(detectors.ranked(LISTENING, magnitudes[None], length))[..., 0])
    return np.concatenate(pieces)


def _quasi_peaks(levels: Singles, count: int, length: int, rate_hz: float, progress: Progress) -> Singles:
    """Return the reading of each signal of `count` samples, from its `levels`: shape (segments, groups, signals).

    Overlapping windows, each long enough for the meter to settle, are read side by side.
    """
    hop = math.ceil(LISTENING.settling_s * rate_hz / length)
    size = min(2 * hop, len(levels))
    firsts = np.append(np.arange(0, len(levels) - size, hop), len(levels) - size)
    count, readings = min(count, size * length), []
    for some in np.array_split(firsts, math.ceil(len(firsts) / _MOST_WINDOWS)):
        progress.check()
        windows = levels[np.arange(size)[:, None] + some].swapaxes(1, 2).reshape(size, levels.shape[1], -1)
        segments = detectors.timed(np.ascontiguousarray(windows), count, length, 1 / rate_hz)
        readings.append(detectors.quasi_peak(LISTENING, segments, count / rate_hz).reshape(len(some), -1))
    return np.asarray(np.concatenate(readings).max(axis=0))
