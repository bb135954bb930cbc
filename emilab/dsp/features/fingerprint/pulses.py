"""The pulses' part of a fingerprint: their heights, shape and spacing, without deciding what is a pulse.

Envelopes have the shape (segments, 2, n), and features (segments, features).
"""

import numpy as np
from numpy.typing import NDArray

from emilab.dsp.arrays import Singles
from emilab.dsp.features.fingerprint.tools import TINY, average, joined, quantiles

SHARES = (0.0, 0.001, 0.01, 0.1, 0.25, 0.5, 0.75, 0.9, 0.99, 0.999, 1.0)
_OUTER = np.array([0, 1, 2, 3, 7, 8, 9, 10])
_PEAK_WINDOW = 256
_AFTER = np.array([1, 2, 4, 8, 16, 32, 64, 128])
_LAGS = np.concatenate([-_AFTER, _AFTER])


def amplitude_spread(amplitudes: Singles) -> Singles:
    """Return how far the tails reach beyond the steady floor, and that floor, from quantiles at `SHARES`."""
    floor = (amplitudes[..., 6:7] - amplitudes[..., 4:5]) / 1.35 + 0.01
    tails = np.arcsinh((amplitudes.take(_OUTER, axis=-1) - amplitudes[..., 5:6]) / floor)
    return joined(np.concatenate([tails, np.log(floor)], axis=-1))


def halved(envelopes: Singles, combine: np.ufunc, times: int) -> Singles:
    """Return each two neighbours combined into one, `times` over."""
    for _ in range(times):
        envelopes = combine(envelopes[..., :-1:2], envelopes[..., 1::2])
    return envelopes


def heights_by_scale(envelopes: Singles) -> Singles:
    """Return the spread of the peaks within 4, 16, 64 and 256 samples: dense pulses fill short windows too."""
    parts = []
    for _ in range(4):
        envelopes = halved(envelopes, np.maximum, 2)
        parts.append(quantiles(envelopes, (0.25, 0.7, 0.95)))
    return np.asarray(np.log(joined(np.concatenate(parts, axis=-1)) + 0.05))


def slopes_by_scale(smooth: Singles) -> Singles:
    """Return how rough the envelopes are at three scales, and whether they rise faster than they fall."""
    roughness, skew = [], []
    for scale in range(3):
        smooth = halved(smooth, np.add, 2 if scale else 0)
        steps = smooth[..., 1:] - smooth[..., :-1]
        sizes = np.abs(steps)
        roughness.append(average(sizes) / 4**scale)
        skew.append(np.vecdot(steps, sizes) / (np.vecdot(steps, steps) + TINY))
    return joined(np.log(joined(*roughness) + 0.01), 2 * joined(*skew))


def pulse_shape_and_spacing(envelope: Singles) -> Singles:
    """Return the mean of one envelope, shape (segments, n), around its peaks, and their spacing at two heights."""
    count, length = envelope.shape
    windows, segment = length // _PEAK_WINDOW, np.arange(count)[:, None]
    peaks = envelope[:, : windows * _PEAK_WINDOW].reshape(count, windows, -1).argmax(axis=-1)
    peaks += np.arange(0, windows * _PEAK_WINDOW, _PEAK_WINDOW)
    heights = envelope[segment, peaks]
    weights = heights * heights
    around = np.array(
        [row.take(at[:, None] + _LAGS, mode="wrap") for row, at in zip(envelope, peaks, strict=True)]
    )
    shape = np.vecmat(weights, around) / (np.vecdot(weights, heights)[:, None] + TINY)
    tall = quantiles(heights, (0.75,))
    spacing = [np.array([_spacing(above) for above in envelope > share * tall]) for share in (0.35, 0.7)]
    return np.asarray(np.log(joined(shape + 0.05, *spacing)))


def _spacing(above: NDArray[np.bool_]) -> list[float]:
    """Return the rate and width of the excursions, and quantiles of their gaps against the mean gap."""
    (starts,) = (above[1:] > above[:-1]).nonzero()
    count = len(starts) + 1
    rate = count / len(above)
    gaps = [1.0] * 4
    if count > 2:
        gaps = (
            rate * quantiles((starts[1:] - starts[:-1]).astype(np.float32), (0.2, 0.5, 0.8, 0.95))
        ).tolist()
    return [rate, (np.count_nonzero(above) + 1) / count, *gaps]
