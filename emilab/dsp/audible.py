"""A signal as a sound: at a loudspeaker's rate, at a comfortable level, and as its envelope if need be."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction

import numpy as np
from numpy.typing import NDArray

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Floats, Signal, Span
from emilab.dsp.arrays import spread_indices
from emilab.dsp.pulses.envelope import is_envelope
from emilab.dsp.spectrogram import spectrogram

Samples = NDArray[np.float32]
SOUND_RATE_HZ = 48_000
LONGEST_S = 600

_LOWEST_RATE_HZ = 100
_ULTRASOUND_FROM_HZ = 16_000
_ULTRASONIC_SHARE = 0.02
_ALWAYS_ULTRASONIC_RATE_HZ = 200_000
_CARRIER_FROM_HZ = 10_000
_RMS, _PEAK = 0.1, 0.7
_MOST_CREST = 15
_FADE_IN_S, _FADE_OUT_S = 0.08, 0.005
_REPEATED_FOR_S = 1.5
_TOO_SHORT_S, _PADDED_S = 0.015, 0.25
_SMOOTHING = np.hanning(9) / 4
_FINEST_STEP = 1000  # So the pitch is right within 0.1%.
_PIECE = 240_000


@dataclass(frozen=True, eq=False)
class Sound:
    """`span` of a signal, between -1 and 1. It lasts `repeats` times `samples`, which may end in silence."""

    samples: Samples
    rate_hz: int
    span: Span
    signal_rate_hz: float
    repeats: int
    is_envelope: bool

    def __len__(self) -> int:
        return len(self.samples) * self.repeats

    def frames(self, start: int, stop: int, end: float) -> Samples:
        """Return these frames of the sound played over and over: it fades in at 0, and out at the frame `end`."""
        numbers = np.arange(start, stop)
        rising = numbers / min(_FADE_IN_S * self.rate_hz, self._sounding() * self.repeats / 4)
        falling = (end - numbers) / (_FADE_OUT_S * self.rate_hz)
        gain = np.clip(np.minimum(rising, falling), 0, 1) ** 2
        return np.asarray(self.samples[numbers % len(self.samples)] * gain, np.float32)

    def sample_at(self, frame: int) -> float:
        """Return the sample of the signal that is heard at this frame."""
        return (
            self.span.start
            + min(frame % len(self.samples), self._sounding()) * self.signal_rate_hz / self.rate_hz
        )

    def _sounding(self) -> float:
        return (self.span.stop - self.span.start) * self.rate_hz / self.signal_rate_hz


def audible(
    signal: Signal,
    rate_hz: float,
    span: Span,
    *,
    is_line: bool = False,
    sound_rate_hz: int = SOUND_RATE_HZ,
    progress: Progress | None = None,
) -> Sound:
    """Return at most `LONGEST_S` of the span as a sound. A whole line capture repeats, as the mains does."""
    if rate_hz < _LOWEST_RATE_HZ:
        raise EmilabError(f"A signal of fewer than {_LOWEST_RATE_HZ} samples a second holds nothing to hear.")
    span = Span(span.start, min(span.stop, span.start + math.ceil(LONGEST_S * rate_hz)))
    duration_s = (span.stop - span.start) / rate_hz
    as_envelope = rate_hz > sound_rate_hz and (is_line or is_ultrasonic(signal, rate_hz))
    convert = _envelope if as_envelope else _resampled
    samples = _in_pieces(signal, rate_hz, span, sound_rate_hz, convert, progress or Progress())
    _normalise(samples)
    repeats = math.ceil(_REPEATED_FOR_S / duration_s) if is_line and span == (0, len(signal)) else 1
    if duration_s < _TOO_SHORT_S:
        # Looped without a pause, it would make a tone that is not in the signal.
        samples, repeats = np.pad(samples, (0, round(_PADDED_S * sound_rate_hz))), 1
    return Sound(samples, sound_rate_hz, span, rate_hz, repeats, as_envelope)


def is_ultrasonic(signal: Signal, rate_hz: float) -> bool:
    """Return whether playing it as it is would lose much of it. Rumble below 1 kHz does not count."""
    if rate_hz <= SOUND_RATE_HZ or is_envelope(signal, rate_hz):
        return False
    if rate_hz > _ALWAYS_ULTRASONIC_RATE_HZ:
        return True
    power = 10 ** (spectrogram(signal, Span(0, min(len(signal), _PIECE)), 1).decibels[:, 0] / 10)
    hz = np.linspace(0, rate_hz / 2, len(power))
    return bool(power[hz > _ULTRASOUND_FROM_HZ].sum() > _ULTRASONIC_SHARE * power[hz > 1000].sum())


def _in_pieces(
    signal: Signal,
    rate_hz: float,
    span: Span,
    sound_rate_hz: int,
    convert: Callable[[Floats, Fraction, float], Floats],
    progress: Progress,
) -> Samples:
    """Pieces overlap, and begin on whole frames, so that their joints cannot be heard."""
    ratio = rate_hz / sound_rate_hz
    step = Fraction(ratio).limit_denominator(math.ceil(_FINEST_STEP / ratio))
    margin = step.numerator * math.ceil(64 * max(float(step), 1) / step.numerator)
    stride = step.numerator * math.ceil(max(_PIECE * min(float(step), 1), 4 * margin) / step.numerator)
    samples = np.zeros(math.ceil((span.stop - span.start) / step), np.float32)
    for start in range(span.start, span.stop, stride):
        progress.check()
        first, last = start - margin, min(start + stride, span.stop) + margin
        values = signal.between(max(first, 0), last)
        values = np.pad(values, (max(-first, 0), max(last - len(signal), 0)), "reflect")
        frames = convert(values, step, rate_hz)[int(margin / step) :]
        part = samples[int((start - span.start) / step) :][: int(stride / step)]
        part[:] = frames[: len(part)]
    return samples


def _resampled(values: Floats, step: Fraction, rate_hz: float) -> Floats:
    top_hz = rate_hz / 2 / max(float(step), 1)
    return _filtered(values, step, rate_hz, top_hz, 0.85 * top_hz)


def _envelope(values: Floats, step: Fraction, rate_hz: float) -> Floats:
    """Return the peaks of the high band, smoothed to the range of hearing, as an ultrasound detector does."""
    high = _filtered(values, Fraction(1), rate_hz, _CARRIER_FROM_HZ / 2, _CARRIER_FROM_HZ)[: len(values)]
    edges = np.arange(math.ceil(len(values) / step)) * step.numerator // step.denominator
    return np.convolve(np.maximum.reduceat(np.abs(high), edges), _SMOOTHING, "same")


def _filtered(values: Floats, step: Fraction, rate_hz: float, stopped_hz: float, passed_hz: float) -> Floats:
    """Return every `step`th value after a raised-cosine filter. By FFT: scipy.signal is slow to import."""
    size = step.numerator << (math.ceil(len(values) / step.numerator) - 1).bit_length()
    way_back = np.linspace(values[-1], values[0], size - len(values))
    share = np.clip((np.fft.rfftfreq(size, 1 / rate_hz) - stopped_hz) / (passed_hz - stopped_hz), 0, 1)
    spectrum = np.fft.rfft(np.concatenate([values, way_back])) * np.sin(share * np.pi / 2) ** 2
    return np.fft.irfft(spectrum, int(size / step)) / float(step)


def _normalise(samples: Samples) -> None:
    """One stray spike is softened, so that it does not make the rest too quiet."""
    offset = float(samples.mean(dtype=np.float64))
    samples -= offset
    sizes = np.abs(samples[spread_indices(len(samples), 1 << 18)])
    usual, rare = np.quantile(sizes, [0.99, 0.9995]).tolist()
    peak = min(rare, _MOST_CREST * usual) or float(np.abs(samples).max())
    if peak <= 1e-6 * abs(offset):
        samples[:] = 0
        return
    rms = peak * math.sqrt(float(np.mean(np.minimum(sizes / peak, 1) ** 2)))
    samples /= max(rms / _RMS, peak / _PEAK) * _PEAK
    np.tanh(samples, out=samples)
    samples *= _PEAK
