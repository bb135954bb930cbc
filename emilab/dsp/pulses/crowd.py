"""An envelope so full of pulses that it looks like noise, but for its pattern over the mains cycle.

Its noise is read at the quiet phases. Sparks from one gap also keep their distance, which noise never does.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.arrays import Singles
from emilab.dsp.mains import NOMINAL_HZ

_FEWEST_CYCLES, _CYCLES_IN_BLOCK = 6, 20  # A block is short enough for the mains not to drift.
_SECTORS, _SMOOTHED_SECTORS = 72, 3
_CAP_SHARE = 0.85  # Values are capped at this quantile, so that sparse pulses make no pattern.
_AGREEMENT, _AGREEMENT_SIGMAS, _FREEDOM = 0.5, 3.5, 24
_CONTRAST = 0.07
_QUIET, _BUSY = 0.12, 0.35  # Of the way from the pattern's lowest level to its highest.
_OUTLIER_SIGMAS = 5.0
_NOISE_PER_SIGMA = 0.9
_LONGEST_LAG_S = 0.7e-3
_SPACED, _CHANCE_SIGMAS, _TRAIN_SHARE = 0.07, 5.0, 0.25
_ABOVE_HUM = 4.0  # Hum moves the level of noise, but adds little to the power of its fluctuation.
# Without a lull: the correlation at the quiet phases, their scatter over their mean, their share of the mean.
_FULL_SPACED, _FULL_SCATTER, _FULL_LEVEL = 0.12, 0.45, 0.4
_FLOOR_SHARE, _NOISE_PER_FLOOR = 0.05, 0.3


class Crowd(NamedTuple):
    """`baseline`, `noise` and `is_busy` are for each sample."""

    baseline: Singles
    noise: Singles
    is_busy: NDArray[np.bool_]
    is_train: bool
    """The pulses keep their distance, so they are no flicker of an arc."""


class _Fluctuation(NamedTuple):
    power: float
    correlation: float
    """The lowest with what comes soon after. The envelope of noise has none below 0, except `by_chance`."""
    by_chance: float


def find_crowd(envelope: Singles, rate_hz: float) -> Crowd | None:
    """None unless the envelope, which rises from 0, swells with the mains for much of each cycle."""
    periods = [
        rate_hz / hz for hz in NOMINAL_HZ if _SECTORS <= rate_hz / hz <= len(envelope) / _FEWEST_CYCLES
    ]
    if not periods:
        return None
    capped = np.minimum(envelope, np.quantile(envelope[:: len(envelope) // 20_000 + 1], _CAP_SHARE))
    sums = np.concatenate([[0], np.cumsum(capped, dtype=np.float64)])
    fold = max((_Fold(sums, period) for period in periods), key=lambda each: each.agreement)
    if not fold.is_patterned:
        return None
    quiet, busy = fold.at_samples(fold.rise <= _QUIET), fold.at_samples(fold.rise >= _BUSY)
    blocks = list(zip(np.split(envelope, fold.starts), np.split(quiet, fold.starts), strict=True))
    mean, sigma = np.array([_mean_and_sigma(values[chosen]) for values, chosen in blocks]).T
    when_quiet, when_busy = (
        _fluctuation(envelope, each, round(fold.period), rate_hz) for each in (quiet, busy)
    )
    is_full = (
        when_quiet.correlation < -max(_FULL_SPACED, when_quiet.by_chance)
        and sigma.sum() > _FULL_SCATTER * mean.sum()
        and mean.mean() > _FULL_LEVEL * envelope.mean()
    )
    # A receiver's filters correlate its noise too, but alike at all phases.
    spaced = when_quiet.correlation - when_busy.correlation
    is_train = is_full or (spaced > max(_SPACED, when_quiet.by_chance) and busy.mean() > _TRAIN_SHARE)
    if not is_train and when_busy.power < _ABOVE_HUM * when_quiet.power:
        return None
    baseline, noise = mean, _NOISE_PER_SIGMA * sigma
    if is_full:
        baseline = np.array([np.quantile(values[chosen], _FLOOR_SHARE) for values, chosen in blocks])
        noise = _NOISE_PER_FLOOR * baseline
    lengths = [len(values) for values, _ in blocks]
    baseline, noise = (np.repeat(each.astype(np.float32), lengths) for each in (baseline, noise))
    return Crowd(baseline, noise, busy, bool(is_train))


class _Fold:
    """The mean level in each sector of the cycle, for each block of cycles. `sums` is the running sum."""

    def __init__(self, sums: Floats, period: float) -> None:
        self.period, self._length = period, len(sums) - 1
        cycles = int(self._length / period)
        self._edges = (np.arange((cycles + 1) * _SECTORS + 1) * (period / _SECTORS)).astype(np.intp)
        inside = self._edges[: cycles * _SECTORS + 1]
        levels = (np.diff(sums[inside]) / np.diff(inside)).reshape(cycles, _SECTORS)
        shifts = np.arange(_SMOOTHED_SECTORS) - _SMOOTHED_SECTORS // 2
        levels = np.mean([np.roll(levels, shift, axis=1) for shift in shifts], axis=0)
        blocks = np.array_split(levels, max(cycles // _CYCLES_IN_BLOCK, 1))
        self._cycles = np.array([len(block) for block in blocks])
        self._cycles[-1] += 1
        self.starts = self._edges[np.cumsum(self._cycles[:-1]) * _SECTORS]

        halves = np.array([[block[first::2].mean(axis=0) for block in blocks] for first in (0, 1)])
        pattern = halves.mean(axis=0)
        odd, even = halves - halves.mean(axis=2, keepdims=True)
        shared = np.mean(odd * even, axis=1)
        self.agreement = float(np.median(shared / (np.mean(odd**2 + even**2, axis=1) / 2 + 1e-12)))
        self.is_patterned = bool(
            self.agreement > max(_AGREEMENT, math.tanh(_AGREEMENT_SIGMAS / math.sqrt(_FREEDOM * len(blocks))))
            and np.median(shared - (_CONTRAST * pattern.mean(axis=1)) ** 2) > 0
        )
        self.rise = (pattern - pattern.min(axis=1, keepdims=True)) / (
            np.ptp(pattern, axis=1)[:, None] + 1e-12
        )

    def at_samples(self, by_sector: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.repeat(np.repeat(by_sector, self._cycles, axis=0), np.diff(self._edges))[: self._length]


def _mean_and_sigma(values: Singles) -> tuple[float, float]:
    """Without the odd pulse that strays among them."""
    lower, middle, upper = np.quantile(values, [0.16, 0.5, 0.84])
    usual = values[values <= middle + _OUTLIER_SIGMAS * (upper - lower) / 2]
    return float(usual.mean()), float(usual.std())


def _fluctuation(envelope: Singles, chosen: NDArray[np.bool_], period: int, rate_hz: float) -> _Fluctuation:
    """Of the chosen samples. Their change from one cycle to the next is free of the pattern itself."""
    change, count = (envelope[period:] - envelope[:-period]) * chosen[period:], int(np.count_nonzero(chosen))
    lags = np.unique(np.geomspace(1, max(_LONGEST_LAG_S * rate_hz, 4), 24).astype(np.intp))
    energy = float(change @ change)
    lowest = min(float(change[lag:] @ change[:-lag]) for lag in lags) / energy if energy else 0.0
    return _Fluctuation(energy / max(count, 1), lowest, _CHANCE_SIGMAS / math.sqrt(max(count, 1)))
