"""The waveform of a pulse that lies on stronger interference.

Whitening rings, and the signal itself shows mostly interference, so neither gives AMP1 and AMP2. Damped
cosines are whitened in the same way, and the one that explains the whitened pulse best is its waveform.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.arrays import Indices, Singles, windows
from emilab.dsp.whitening import convolution_matrix

_EARLIEST, _LATEST = 7, 4  # Samples by which a pulse may start before or after its detection.
_ONE_SIDED_DECAYS = 0.5 * 1.3 ** np.arange(15)
_RINGING_DECAYS = 1.5 * 1.7 ** np.arange(7)
_RINGING_TURNS = np.concatenate([0.02 * 1.3 ** np.arange(8), np.arange(0.16, 0.5, 0.04)])  # A sample.
_BELL_SPREADS = 0.7 * 1.25 ** np.arange(7)
_RISES = (0.6, 2.0)
# Differences in χ²: what a rise time and what ringing must explain beyond a sudden one-sided pulse.
_RISE_COST, _RINGING_COST = 3.0, 4.0
_HEIGHT_SIGMAS = 10.0  # How high pulses are expected to be. It steadies shapes that whitening hides.
_MISFIT = 3.0
_SMOOTHNESS = 0.7
_AT_ONCE = 32


def fitted_waveforms(
    values: Singles, taps: Floats, at: Indices, noise: Singles, reach: int
) -> tuple[Indices, Singles]:
    """Return the sample at which each waveform starts, and the waveforms, shape (pulses, samples).

    `noise` is the usual size of the AR residual at each pulse.
    """
    lead, history = _EARLIEST + 3, len(taps) - 1
    size = lead + max(reach + 12, 32)
    whiten = convolution_matrix(taps, size)
    shapes, cost = _shapes(lead, size)
    fit = _Fit(shapes, cost, whiten[history:])
    whitened = windows(values, at - lead - history, history + size) @ whiten / noise[:, None]
    rows = np.concatenate([fit.waveforms(part) for part in np.array_split(whitened, len(at) // _AT_ONCE + 1)])
    return at - lead, (rows + fit.remainder(whitened - rows @ whiten[history:])) * noise[:, None]


class _Fit:
    """Each shape is a pair of waves, any mix of which may be the pulse. All is in units of the noise."""

    def __init__(self, shapes: Singles, cost: Singles, whiten: Singles) -> None:
        self._whiten = whiten
        first, second = shapes @ whiten
        ridge = np.float32(_HEIGHT_SIGMAS**-2)
        first_energy = np.vecdot(first, first) + ridge
        overlap = np.vecdot(first, second) / first_energy
        second_energy = np.vecdot(second, second) + ridge - overlap**2 * first_energy
        self._cost = cost + np.log(first_energy * second_energy / ridge**2)
        # Gram-Schmidt: once whitened, the two waves of a pair are orthogonal and of length 1.
        scales = np.stack([first_energy, second_energy])[:, :, None] ** -0.5
        self._shapes = np.stack([shapes[0], shapes[1] - overlap[:, None] * shapes[0]]) * scales
        self._whitened = np.stack([first, second - overlap[:, None] * first]) * scales

    def waveforms(self, whitened: Singles) -> Singles:
        explained, second = (np.square(along, out=along) for along in whitened @ self._whitened.mT)
        explained += second
        explained -= self._cost
        best = explained.argmax(axis=1)
        weights = np.vecdot(self._whitened[:, best], whitened)[:, :, None]
        fitted: Singles = np.sum(weights * self._shapes[:, best], axis=0)
        return fitted

    def remainder(self, left: Singles) -> Singles:
        """What no damped cosine explains, as far as it stands above the noise: a Wiener estimate of any shape."""
        excess = np.maximum(np.mean(left**2, axis=1, keepdims=True) - _MISFIT, 0)
        if not excess.any():
            return np.zeros_like(left)
        steps = np.arange(left.shape[1])
        prior = _SMOOTHNESS ** np.abs(steps - steps[:, None])
        gains, axes = np.linalg.eigh(self._whiten.T @ prior @ self._whiten)
        power = excess / gains.mean()
        return np.asarray(
            (left @ axes * power / (power * gains + 1)) @ (prior @ self._whiten @ axes).T, np.float32
        )


@lru_cache(maxsize=4)
def _shapes(lead: int, size: int) -> tuple[Singles, NDArray[np.float32]]:
    """(2, shapes, size), and each shape's cost."""
    pairs, costs = [], []
    for onset in range(lead - _EARLIEST, lead + _LATEST + 1):
        age = np.maximum(np.arange(size) - onset, 0)
        started = np.arange(size) >= onset
        for decay in _ONE_SIDED_DECAYS:
            fall = started * np.exp(-age / decay)
            pairs.append((fall, 0 * fall))
            costs.append(0.0)
            for rise in _RISES:
                pairs.append((fall * -np.expm1(-(age + 0.5) / rise), 0 * fall))
                costs.append(_RISE_COST)
        for spread in _BELL_SPREADS:
            bell = np.exp(-0.5 * ((np.arange(size) - onset) / spread) ** 2)
            pairs.append((bell, np.gradient(bell)))
            costs.append(_RISE_COST)
        for decay in _RINGING_DECAYS:
            fall = started * np.exp(-age / decay)
            for turns in _RINGING_TURNS[_RINGING_TURNS * decay > 0.12]:
                pairs.append((fall * np.cos(2 * np.pi * turns * age), fall * np.sin(2 * np.pi * turns * age)))
                costs.append(_RINGING_COST)
    shapes = np.array(pairs).swapaxes(0, 1)
    # Far smaller tails would be subnormal numbers, which are slow.
    return np.ascontiguousarray(np.where(np.abs(shapes) > 1e-6, shapes, 0), np.float32), np.array(
        costs, np.float32
    )
