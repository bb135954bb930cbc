"""What pulses look like: the waveform of each, and a whole capture without its interference."""

from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.dsp.arrays import Indices, Singles, windows
from emilab.dsp.pulses.table import SignalPulses
from emilab.dsp.whitening import whitened

_LENGTHS = (64, 1024)
_WIDTHS = 4
_PIECE, _OVERLAP = 1 << 20, 1 << 14


class Waveforms(NamedTuple):
    """`values` has the shape (pulses, samples), is in the signal's unit, and has its peaks at index `peak`.

    A pulse set's frames stay as they were triggered, and `peak` is where they usually peak.
    """

    values: Singles
    peak: int


def frame_rows(recording: Recording, channel: int, chosen: Indices | slice = slice(None)) -> Singles:
    """Return a pulse set's frames less their means, shape (frames, samples), in the signal's unit."""
    signal = recording.signals[channel]
    rows = signal.stored.reshape(len(recording.frames or "1"), -1)[chosen].astype(np.float32)
    rows -= rows.mean(axis=1, keepdims=True)
    rows *= signal.scale
    return rows


def pulse_waveforms(recording: Recording, channel: int, found: SignalPulses, rows: Indices) -> Waveforms:
    """Return the waveforms of these pulses from their baselines, free of interference where that was fitted.

    Their length is the same for any pulses of one signal.
    """
    pulses, signal = found.pulses[rows], recording.signals[channel]
    if recording.frames:
        size = recording.length // len(recording.frames)
        return Waveforms(
            frame_rows(recording, channel, pulses.sample // size), int(np.median(found.pulses.sample % size))
        )
    usual_width = np.median(found.pulses.width_s) * found.rate_hz if len(found.pulses) else 0
    size = int(np.clip(_WIDTHS * usual_width, *_LENGTHS))
    peak = size // 4
    places = pulses.sample[:, None] + np.arange(-peak, size - peak)
    values = signal.stored.take(places, mode="clip").astype(np.float32) * np.float32(signal.scale)
    if found.is_envelope:
        values += (pulses.amp1 - values[:, peak])[:, None]
    else:
        values -= np.median(values, axis=1, keepdims=True)
    for row, (fit, height) in enumerate(zip(pulses.fitted, pulses.height, strict=True)):
        if fit and fit.step_s * found.rate_hz < 1.5:
            values[row] = windows(fit.shares * height, np.abs(fit.shares).argmax()[None] - peak, size)
    return Waveforms(values, peak)


def without_interference(signal: Signal, found: SignalPulses, progress: Progress | None = None) -> Signal:
    """Return the signal less its sine and its steady interference. An envelope or a pulse set stays as it is."""
    if found.is_envelope or found.frames:
        return signal
    clean = np.zeros(len(signal), np.float32)
    for start in range(0, len(signal), _PIECE):
        if progress:
            progress.check()
        first = max(start - _OVERLAP, 0)
        piece = signal.between(first, start + _PIECE)
        clean[start : start + _PIECE] = whitened((piece - piece.mean()).astype(np.float32))[start - first :]
    return Signal(signal.name, clean, signal.unit)
