"""The receiver's Gaussian filter: at one frequency, and at every step of a scan."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.dsp.arrays import Indices, Singles, spread_indices
from emilab.dsp.receiver.bands import FILLING_SIGMAS, Band, ReceiverInput

Phasors = NDArray[np.complex64]

_REACH_SIGMAS = 4.0  # The response is 70 dB down.
_WINDOW_SIGMAS = 5.0
_HOP_SIGMAS = 1.04
_BLOCK_FRAMES = (64, 80, 96, 112, 128)
_BATCH_SAMPLES = 1 << 22
_PIECE_SAMPLES = 1 << 20
_FRACTIONS = 16
_BETWEEN = np.array([[-0.45], [-0.25], [0.25], [0.45]])  # In hops.
_FINELY_BETWEEN = np.linspace(-0.875, 0.875, 8)[:, None]
_BEAT_SHARE = 0.05
_DECIMATION_TAPS = 12


def filtered_every(
    source: ReceiverInput, taps: NDArray[Any], start: int, stop: int, progress: Progress
) -> NDArray[Any]:
    """Return outputs `start` to `stop` of a filter that is centred on every hop-th sample.

    `taps` has the shape (rows, hop), with an even number of rows.
    """
    rows, hop = taps.shape
    is_split = np.iscomplexobj(taps) and not source.is_iq
    matrix = np.ascontiguousarray(taps.T, np.complex64 if np.iscomplexobj(taps) else np.float32)
    pieces = []
    for first in range(start, stop, _PIECE_SAMPLES // hop + 1):
        progress.check()
        count = min(_PIECE_SAMPLES // hop + 1, stop - first)
        samples = source.repeated((first - rows // 2) * hop, (first + count + rows // 2) * hop).reshape(
            -1, hop
        )
        parts = (samples @ matrix.view(np.float32)).view(np.complex64) if is_split else samples @ matrix
        pieces.append(sum(parts[row : row + count, row] for row in range(rows)))
    return np.concatenate(pieces)


def envelope_at(
    source: ReceiverInput, band: Band, tuned_hz: float, progress: Progress
) -> tuple[Singles, float]:
    """Return the envelope at one frequency, in RMS of a sine, and its sample rate."""
    sigma = band.sigma_s * source.rate_hz
    hop = max(int(sigma / 4), 1)
    half = math.ceil(_WINDOW_SIGMAS * sigma / hop) * hop
    times = np.arange(-half, half)
    window = np.exp(-0.5 * (times / sigma) ** 2)
    turns = (tuned_hz - source.centre_hz) / source.rate_hz * times
    taps = window * (source.rms_per_magnitude / window.sum()) * np.exp(-2j * np.pi * turns)
    baseband = filtered_every(source, taps.reshape(-1, hop), 0, source.length // hop, progress)
    return np.abs(baseband), source.rate_hz / hop


def click_limit(source: ReceiverInput, band: Band) -> float:
    """Return more than the click can reach that a carrier makes where the capture's end meets its start."""
    reach = math.ceil(FILLING_SIGMAS * band.sigma_s * source.rate_hz)
    ends = source.repeated(-reach, reach)[spread_indices(2 * reach, 512)]
    swing = np.abs(ends if source.is_iq else ends - np.median(ends))
    return 2 * source.rms_per_magnitude * float(np.quantile(swing, 0.9))


def decimated(source: ReceiverInput, top_hz: float, progress: Progress) -> ReceiverInput:
    """Return the input at no less than four times `top_hz`, where that saves much. Aliases are 90 dB down."""
    factor = int(source.rate_hz / (4 * top_hz)) if not source.is_iq else 1
    if factor < 4:
        return source
    times = np.arange(_DECIMATION_TAPS * factor) / factor - _DECIMATION_TAPS / 2
    low_pass = np.sinc(times) * np.kaiser(len(times), 9)
    taps = (low_pass / low_pass.sum()).reshape(-1, factor)
    return source._replace(
        read=lambda start, stop: filtered_every(source, taps, start, stop, progress),
        length=source.length // factor,
        rate_hz=source.rate_hz / factor,
    )


class Passband(NamedTuple):
    """Each step's filter covers `windows[start]`, shape (blocks, lines), and lies a fraction of a line above."""

    windows: Phasors
    starts: Indices
    fractions: Indices


class FilterBank:
    """Envelopes at many frequencies, with a frame about every σ.

    Each block of samples is transformed once. A frequency's envelope is the inverse transform of the few lines
    that its filter passes. Blocks overlap by `margin` frames on both sides. The first frame is the first that
    the filter fills, so the last `2 * margin` of the `frames` span the seam between the capture's end and start.
    """

    def __init__(self, source: ReceiverInput, band: Band, frequency_hz: Floats) -> None:
        sigma = band.sigma_s * source.rate_hz
        self._source = source
        self._hop = fft.prev_fast_len(max(int(_HOP_SIGMAS * sigma), 1), real=True)
        self.interval_s = self._hop / source.rate_hz
        self.hop_sigmas = self._hop / sigma
        self.margin = math.ceil(FILLING_SIGMAS / self.hop_sigmas - 0.01)
        self.frames = source.length // self._hop
        # The transforms take four blocks at once.
        self._size = next(
            (size for size in _BLOCK_FRAMES if 4 * (size - 2 * self.margin) >= self.frames), _BLOCK_FRAMES[-1]
        )
        self._kept = self._size - 2 * self.margin
        self._blocks = min(max(_BATCH_SAMPLES // (self._size * self._hop) // 4 * 4, 4), 16)

        line_hz = 1 / (self._size * self.interval_s)
        self._reach = max(math.ceil(_REACH_SIGMAS * band.sigma_hz / line_hz), self._size // 2)
        places = np.rint((frequency_hz - source.centre_hz) / line_hz * _FRACTIONS).astype(np.intp)
        self._lines, self._fractions = np.divmod(places, _FRACTIONS)
        offsets = np.arange(-self._reach, self._reach + 1) - np.arange(_FRACTIONS)[:, None] / _FRACTIONS
        gains = np.exp(-0.5 * (offsets * line_hz / band.sigma_hz) ** 2) * (
            source.rms_per_magnitude / (self._size * self._hop)
        )
        self._gains = np.repeat(gains, 2, axis=1).astype(np.float32)

        # The least-squares interpolator of filtered noise, and a last row that passes half the frames' rate.
        # Each baseband lies `_reach` lines up.
        taps = np.arange(-self.margin, self.margin + 1)
        known, sought = (
            np.exp(-((lag * self.hop_sigmas) ** 2) / 4) for lag in (taps[:, None] - taps, _BETWEEN - taps)
        )
        alternating = (-1.0) ** taps * np.hanning(len(taps) + 2)[1:-1] / (self.margin + 1)
        weights = np.vstack([sought @ np.linalg.inv(known + 1e-4 * np.eye(len(taps))), alternating])
        self._between = (weights * np.exp(-2j * np.pi * self._reach / self._size * taps)).astype(np.complex64)
        circle = np.exp(2j * np.pi / self._size * np.arange(self._size)).astype(np.complex64)
        lines = np.arange(2 * self._reach + 1)
        self._turns = circle[np.outer(np.arange(self.margin, self._size), lines) % self._size]
        self._exactly_between = np.exp(2j * np.pi / self._size * _FINELY_BETWEEN * lines).astype(np.complex64)

    def batches(self, workers: int) -> Iterator[tuple[int, int, Phasors]]:
        """Yield the first frame, the number of frames and the blocks' spectra, for one stretch after another."""
        for first in range(0, self.frames, self._blocks * self._kept):
            count = min(self._blocks * self._kept, self.frames - first)
            last = first + math.ceil(count / self._kept) * self._kept + 2 * self.margin
            samples = self._source.repeated(first * self._hop, last * self._hop)
            blocks = sliding_window_view(samples, self._size * self._hop)[:: self._kept * self._hop]
            yield first, count, (fft.fft if self._source.is_iq else fft.rfft)(blocks, workers=workers)

    def passband(self, spectra: Phasors, steps: slice) -> Passband:
        """Return the spectra's lines about some steps."""
        lines = self._lines[steps]
        start, stop = lines[0] - self._reach, lines[-1] + self._reach + 1
        if start >= 0 and stop <= spectra.shape[1]:
            near = spectra[:, start:stop]
        else:
            near = spectra.take(np.arange(start, stop), axis=1, mode="wrap" if self._source.is_iq else "clip")
        windows = sliding_window_view(near, 2 * self._reach + 1, axis=1).swapaxes(0, 1)
        return Passband(windows, lines - lines[0], self._fractions[steps])

    def basebands(self, near: Passband) -> Phasors:
        """Return the complex envelopes with their margins, shape (steps, blocks, frames)."""

        def passed(start: int) -> Phasors:
            lines = near.windows[near.starts, :, start : start + self._size]
            lines.view(np.float32)[...] *= self._gains[
                near.fractions, None, 2 * start : 2 * (start + self._size)
            ]
            return lines

        # The filter is wider than the frames' rate. Folding its lines samples the envelope exactly.
        folded = passed(0)
        for rest in map(passed, range(self._size, near.windows.shape[-1], self._size)):
            folded[..., : rest.shape[-1]] += rest
        return np.asarray(fft.ifft(folded, norm="forward", overwrite_x=True))

    def tops(self, near: Passband, basebands: Phasors, step: Indices, frame: Indices) -> Singles:
        """Return the highest magnitude near each frame, which is counted without margins."""
        block, place = np.divmod(frame, self._kept)
        first = (step * basebands.shape[1] + block) * self._size + place
        sizes = np.abs(self._between @ basebands.take(first + np.arange(2 * self.margin + 1)[:, None]))
        tops: Singles = sizes[:-1].max(axis=0)
        # A carrier on the filter's skirt beats faster than the frames show. There the lines are summed anew.
        if len(unsure := np.flatnonzero(sizes[-1] > _BEAT_SHARE * tops)):
            lines = near.windows[near.starts[step[unsure]], block[unsure]]
            lines.view(np.float32)[...] *= self._gains[near.fractions[step[unsure]]]
            lines *= self._turns[place[unsure]]
            tops[unsure] = np.abs(self._exactly_between @ lines.T).max(axis=0)
        return tops
