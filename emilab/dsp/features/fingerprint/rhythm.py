"""The rhythm's part of a fingerprint: how envelopes repeat, and their pattern over the mains cycle."""

from functools import lru_cache

import numpy as np
from scipy import fft

from emilab.dsp.features.fingerprint.tools import (
    Indices,
    Singles,
    amplitude_log,
    average,
    band_means,
    octaves,
    quantiles,
)

_MODULATION_EDGES = octaves(-9, 0, 0.75)
_PITCH_EDGES = octaves(-6.5, -1, 0.25)
_LINE_EDGES = octaves(-7.5, 0, 1.5)
_LAG_EDGES = 2 ** np.arange(1, 9)
_LONGEST_LAG = 512
_PADDING = 2048
_MAINS_HZ = np.add.outer([50, 60], np.linspace(-0.5, 0.5, 33)).ravel()
_HARMONICS = np.arange(1, 13)
_PHASE_BINS = 32
_TO_HARMONICS = np.exp(-2j * np.pi * np.outer(np.arange(_PHASE_BINS), _HARMONICS) / _PHASE_BINS) / _PHASE_BINS
_SHORTEST_PATTERN_S = 0.04
_PATTERN_FEATURES = 23


def rhythm(envelopes: Singles, rate_hz: float) -> dict[str, Singles]:
    """Of two envelopes with a mean of 1. A square root keeps a few tall pulses from deciding."""
    swing = np.sqrt(envelopes)
    swing -= average(swing)[:, None]
    length = swing.shape[1]
    variance = np.vecdot(swing, swing) / length + 1e-4
    swing /= np.sqrt(variance)[:, None]
    size = 2 * fft.next_fast_len((length + _PADDING) // 2, real=True)
    power = np.abs(fft.rfft(swing, size)) ** 2 / length
    lines = (band_means(power * power, _LINE_EDGES) + 1e-4) / (band_means(power, _LINE_EDGES) ** 2 + 1e-4)
    modulation = amplitude_log(band_means(power, _MODULATION_EDGES), 0.01)
    joint_power = (power[0] + power[1]) / 2
    pattern = np.zeros(len(swing) * _PATTERN_FEATURES, np.float32)
    if length >= _SHORTEST_PATTERN_S * rate_hz and rate_hz > 4 * _MAINS_HZ[-1]:
        mains_hz = _MAINS_HZ[joint_power.take(_comb(size / rate_hz), mode="clip").sum(axis=1).argmax()]
        pattern = _mains_pattern(swing, mains_hz / rate_hz)
    return {
        "modulation": np.concatenate([modulation.ravel(), amplitude_log(variance)]),
        "pitch": amplitude_log(band_means(joint_power, _PITCH_EDGES), 0.01),
        "lines": amplitude_log(lines).ravel(),
        "repeats": _repeats(fft.irfft(power), length),
        "mains pattern": pattern,
    }


@lru_cache(maxsize=64)
def _comb(bins_per_hz: float) -> Indices:
    return np.asarray(np.rint(np.outer(_MAINS_HZ, _HARMONICS) * bins_per_hz), np.intp)


def _repeats(correlation: Singles, length: int) -> Singles:
    """The highest and lowest autocorrelation in each octave of lag."""
    lags = min(_LONGEST_LAG, length // 2)
    unbiased = correlation[:, :lags] * (length / np.arange(length, length - lags, -1, dtype=np.float32))
    starts = np.minimum(_LAG_EDGES, lags - 1)
    extremes = [extreme.reduceat(unbiased, starts, axis=1) for extreme in (np.maximum, np.minimum)]
    return np.asarray(0.7 * np.arcsinh(3 * np.concatenate(extremes).ravel()))


def _mains_pattern(swing: Singles, cycles_per_sample: float) -> Singles:
    """The same at 50 and 60 Hz, and wherever the cycle starts.

    Odd and even cycles are folded apart. What they share is the pattern, less the noise that would make a
    short capture look tied to the mains.
    """
    bins = (np.arange(swing.shape[1]) * (cycles_per_sample * _PHASE_BINS)).astype(np.intp)
    bins &= 2 * _PHASE_BINS - 1
    counts = np.maximum(np.bincount(bins, minlength=2 * _PHASE_BINS), 1)
    folds = (np.array([np.bincount(bins, row, 2 * _PHASE_BINS) for row in swing]) / counts).reshape(
        len(swing), 2, _PHASE_BINS
    )
    odd, even = (folds @ _TO_HARMONICS).swapaxes(0, 1)
    shared = 2 * (odd * even.conj()).real
    locked = np.maximum(np.concatenate([shared, shared.sum(axis=1, keepdims=True)], axis=1), 0)
    harmonics = (odd + even) / 2
    # The phase of a harmonic against that of its double says which way the humps lean.
    lean = harmonics[:, [0, 1, 5]] ** 2 * harmonics[:, [1, 3, 11]].conj()
    lean *= 4 / (np.abs(lean) ** (2 / 3) + 0.003)
    profile = quantiles((folds[:, 0] + folds[:, 1]).astype(np.float32), (0.1, 0.4, 0.7, 0.97))
    parts = [0.6 * np.log1p(locked / 0.004), lean.real, lean.imag, np.arcsinh(profile)]
    return np.concatenate(parts, axis=1, dtype=np.float32).ravel()
