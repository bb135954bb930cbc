"""The spectrum's part of a fingerprint, and the whitening that follows from it."""

import numpy as np
from scipy import fft

from emilab.dsp.arrays import Singles, frames
from emilab.dsp.features.fingerprint.tools import (
    TINY,
    amplitude_log,
    average,
    band_means,
    joined,
    octaves,
    quantiles,
)
from emilab.dsp.whitening import filtered, taps_from_autocorrelation

_HOP = 128
_ORDER = 32
_WINDOW = np.hanning(2 * _HOP + 2)[1:-1].astype(np.float32)
_WINDOW /= np.linalg.norm(_WINDOW)
_FADE = _WINDOW[:_HOP] / _WINDOW.max()
_LOW_EDGES = octaves(-10, -4, 0.5)
_TONE_EDGES = octaves(-7, 0, 1)
_TO_AUTOCORRELATION = fft.irfft(np.eye(_HOP + 1))[:, : _ORDER + 1]


def _triangular_bands(count: int, knee_bins: float) -> Singles:
    """Return weights, shape (bins, count), evenly spaced below the knee and by ratio above it."""
    centres = knee_bins * ((1 + _HOP / knee_bins) ** np.linspace(0, 1, count) - 1)
    weights = np.stack([np.interp(np.arange(_HOP + 1), centres, peak) for peak in np.eye(count)], axis=1)
    return np.asarray(weights / weights.sum(axis=0), np.float32)


_FINE_BANDS = _triangular_bands(40, 32)
_COARSE_BANDS = _triangular_bands(8, 12)


def frame_powers(samples: Singles) -> Singles:
    """Return periodograms of half-overlapping Hann frames, shape (..., frames, 129). White noise of RMS 1 gives 1."""
    powers: Singles = np.abs(fft.rfft(frames(samples, 2 * _HOP, _HOP) * _WINDOW, overwrite_x=True))
    powers *= powers
    return powers


def spectrum_shape(mean_power: Singles) -> Singles:
    return amplitude_log(np.vecmat(mean_power, _FINE_BANDS))


def band_dynamics(powers: Singles) -> Singles:
    """Return how each of eight bands swells and fades, and how far it does so with its neighbour."""
    bands = _COARSE_BANDS.T @ powers.mT + TINY
    bands /= average(bands)[..., None]
    levels = amplitude_log(bands, 1e-4)
    burstiness = amplitude_log(average(bands * bands))
    centred = levels - average(levels)[..., None]
    spread = np.sqrt(average(centred * centred) + 1e-4)
    together = (average(centred[:, 1:] * centred[:, :-1]) + 1e-4) / (spread[:, 1:] * spread[:, :-1])
    flux = np.log(average(np.abs(levels[..., 1:] - levels[..., :-1])) + 0.01)
    return joined(quantiles(levels, (0.2, 0.6, 0.97)), burstiness, flux, together)


def fine_spectrum(samples: Singles) -> Singles:
    """Return what frames are too short for: half octaves at the low end, and how tonal each octave is."""
    count, length = samples.shape
    faded = np.zeros((count, fft.next_fast_len(length, real=True)), np.float32)
    faded[:, :length] = samples
    faded[:, :_HOP] *= _FADE
    faded[:, length - _HOP : length] *= _FADE[::-1]
    amplitude = np.abs(fft.rfft(faded, overwrite_x=True))
    power = amplitude * amplitude
    tonality = (band_means(power, _TONE_EDGES) + TINY) / (band_means(amplitude, _TONE_EDGES) ** 2 + TINY)
    return joined(amplitude_log(band_means(power, _LOW_EDGES) / np.float32(length)), np.log(tonality))


def residual(samples: Singles, mean_power: Singles) -> Singles:
    """Return one segment's AR residual at an RMS of 1. It starts late.

    Pulses stand clear of hum and resonances in it.
    """
    correlation = (mean_power + (1e-5 * mean_power.max() + TINY)) @ _TO_AUTOCORRELATION
    error = filtered(samples, taps_from_autocorrelation(correlation))[_ORDER:]
    error *= 1 / np.sqrt(error @ error / len(error) + TINY)
    return error
