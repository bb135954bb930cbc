"""The rhythm's part of a fingerprint: how envelopes repeat."""

import numpy as np
from scipy import fft

from emilab.dsp.arrays import Singles
from emilab.dsp.features.fingerprint.tools import amplitude_log, average, band_means, joined, octaves

_MODULATION_EDGES = octaves(-9, 0, 0.75)
_PITCH_EDGES = octaves(-6.5, -1, 0.25)
_LINE_EDGES = octaves(-7.5, 0, 1.5)
_LAG_EDGES = 2 ** np.arange(1, 9)
_LONGEST_LAG = 512
_PADDING = 2048


def rhythm(envelopes: Singles) -> dict[str, Singles]:
    """Return named features of envelopes with a mean of 1, shape (segments, 2, n)."""
    # A square root keeps a few tall pulses from deciding.
    swing = np.sqrt(envelopes)
    swing -= average(swing)[..., None]
    length = swing.shape[-1]
    variance = np.vecdot(swing, swing) / length + 1e-4
    swing /= np.sqrt(variance)[..., None]
    size = 2 * fft.next_fast_len((length + _PADDING) // 2, real=True)
    power = np.abs(fft.rfft(swing, size)) ** 2 / length
    lines = (band_means(power * power, _LINE_EDGES) + 1e-4) / (band_means(power, _LINE_EDGES) ** 2 + 1e-4)
    modulation = amplitude_log(band_means(power, _MODULATION_EDGES), 0.01)
    joint_power = (power[:, 0] + power[:, 1]) / 2
    return {
        "modulation": joined(modulation, amplitude_log(variance)),
        "pitch": amplitude_log(band_means(joint_power, _PITCH_EDGES), 0.01),
        "lines": amplitude_log(lines),
        "repeats": _repeats(fft.irfft(power), length),
    }


def _repeats(correlation: Singles, length: int) -> Singles:
    """Return the highest and lowest autocorrelation in each octave of lag."""
    lags = min(_LONGEST_LAG, length // 2)
    unbiased = correlation[..., :lags] * (length / np.arange(length, length - lags, -1, dtype=np.float32))
    starts = np.minimum(_LAG_EDGES, lags - 1)
    extremes = [extreme.reduceat(unbiased, starts, axis=-1) for extreme in (np.maximum, np.minimum)]
    return np.asarray(0.7 * np.arcsinh(3 * joined(*extremes)))
