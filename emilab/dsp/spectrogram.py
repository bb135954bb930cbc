"""Power by time and frequency, at the size of a picture, with no sample left out."""

import math
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from emilab.core.progress import Progress
from emilab.core.recording import Signal, Span

_WINDOW = 256
_FRAMES_AT_ONCE = 2048
_SILENCE = 1e-30


class Spectrogram(NamedTuple):
    """Rows run evenly from 0 Hz to half the rate, and columns over `span`. 0 dB is a sine of amplitude 1."""

    span: Span
    decibels: NDArray[np.float32]


def spectrogram(
    signal: Signal, span: Span, columns: int = 600, progress: Progress | None = None
) -> Spectrogram:
    """Each column is the mean power of Hann windows that overlap by half or more, less their mean value."""
    window = min(_WINDOW, len(signal))
    length = span.stop - span.start
    columns = min(columns, length)
    per_column = math.ceil(length / columns / (window / 2))
    count = columns * per_column
    taper = np.hanning(window + 2)[1:-1].astype(np.float32)
    taper *= 2 / taper.sum()
    windows = sliding_window_view(np.asarray(signal.stored), window)
    power = np.zeros((columns, window // 2 + 1))
    for first in range(0, count, _FRAMES_AT_ONCE):
        if progress:
            progress.check()
        numbers = np.arange(first, min(first + _FRAMES_AT_ONCE, count))
        starts = (span.start + (numbers + 0.5) * (length / count) - window / 2).astype(np.intp)
        frames = windows[np.clip(starts, 0, len(windows) - 1)].astype(np.float32)
        frames -= frames.mean(axis=1, keepdims=True)
        frames *= taper
        column, edges = np.unique(numbers // per_column, return_index=True)
        power[column] += np.add.reduceat(np.abs(np.fft.rfft(frames)) ** 2, edges)
    decibels = 10 * np.log10(np.maximum(power.T * (signal.scale**2 / per_column), _SILENCE))
    return Spectrogram(span, np.ascontiguousarray(decibels, np.float32))
