"""What pulses look like: the waveform of each, and a whole capture without its interference."""

from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Recording, Signal
from emilab.dsp.arrays import Indices, Singles, spread_sample
from emilab.dsp.pulses.clipping import find_rails, restore_crests
from emilab.dsp.pulses.table import FITTED_LENGTH, FITTED_PEAK, Pulses, SignalPulses
from emilab.dsp.whitening import centred, whitened

_LENGTHS = (64, 1024)
_WIDTHS = 4
_PIECE = 1 << 20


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
        peak = int(np.median(spread_sample(found.pulses.sample) % size))
        return Waveforms(frame_rows(recording, channel, pulses.sample // size), peak)
    usual_width = np.median(spread_sample(found.pulses.width_s)) * found.rate_hz if len(found.pulses) else 0
    size = int(np.clip(_WIDTHS * usual_width, *_LENGTHS))
    peak = size // 4
    offsets = np.arange(-peak, size - peak)
    values = signal.stored.take(pulses.sample[:, None] + offsets, mode="clip") * np.float64(signal.scale)
    if found.is_envelope:
        values += (pulses.amp1 - values[:, peak])[:, None]
    else:
        values -= np.median(values, axis=1, keepdims=True)
    for step in np.setdiff1d(pulses.fitted_step, 0).tolist():
        values[pulses.fitted_step == step] = _fitted_at(pulses[pulses.fitted_step == step], offsets / step)
    return Waveforms(values.astype(np.float32), peak)


def without_interference(signal: Signal, found: SignalPulses, progress: Progress | None = None) -> Signal:
    """Return the signal less all that can be foreseen: its sine, radio and ringing interference.

    Each pulse stands in it at its measured height. An envelope or a pulse set stays as it is.
    """
    if found.is_envelope or found.frames or len(signal) < _LENGTHS[1]:
        return signal
    clean, rails = np.zeros(len(signal), np.float32), find_rails(signal.stored)
    for start in range(0, len(signal), _PIECE):
        if progress:
            progress.check()
        first = max(start - _LENGTHS[1], 0)
        piece = signal.stored[first : start + _PIECE]
        if piece.min() < piece.max():
            values, step = centred(piece)
            restore_crests(values, rails.touched(piece))
            clean[start : start + _PIECE] = whitened(values)[start - first :] * (step * signal.scale)
    # Whitening distorts a pulse, so its own waveform takes its place.
    recording, real = Recording((signal,), found.rate_hz), np.flatnonzero(~found.pulses.by_clipping)
    for rows in np.array_split(real, len(real) // _LENGTHS[1] + 1):
        pulses, (values, peak) = found.pulses[rows], pulse_waveforms(recording, 0, found, rows)
        values = values.clip(-pulses.amp2[:, None], pulses.amp1[:, None])
        clean.put(pulses.sample[:, None] + np.arange(values.shape[1]) - peak, values, mode="clip")
    clean[found.pulses.sample[real]] = (found.pulses.height * found.pulses.polarity)[real]
    return Signal(signal.name, clean, signal.unit)


def _fitted_at(pulses: Pulses, offsets: Floats) -> Floats:
    """Return the fitted waveforms at so many of their own steps from the peak, shape (pulses, offsets)."""
    weights = np.maximum(1 - np.abs(np.arange(FITTED_LENGTH)[:, None] - FITTED_PEAK - offsets), 0)
    return np.asarray(pulses.fitted * pulses.height[:, None] @ weights)
