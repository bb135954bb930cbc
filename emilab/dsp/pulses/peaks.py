"""What counts as one pulse in a level that rises above its noise."""

from typing import NamedTuple

import numpy as np

from emilab.dsp.arrays import (
    Flags,
    Indices,
    Singles,
    highest_in_groups,
    moving_mean,
    running_quantile,
    windows,
)

_VALLEY, _FLICKER_VALLEY, _PLATEAU_VALLEY = 0.6, 0.05, 0.3  # Of the peaks' height.
_PEAKS_COMPARED = 101
_ALIKE, _TOWERING = 0.15, 4.0


class Humps(NamedTuple):
    """Indices into a level. Each `peak` is at half its height or more from `first` to `last`."""

    peak: Indices
    first: Indices
    last: Indices


def find_humps(level: Singles, least: Singles | float, rest: Singles | float, burst: int) -> Humps:
    """Return a hump for each impulse or burst of a level that is about 0 in noise, and rises above `least`.

    Two peaks are one unless the level between them falls to 60% of the lower. They may also be the flicker of
    one burst, such as an arc or a long ringing, if the mean of `burst` values stays above `rest` between them.
    """
    peaks = _distinct_peaks(level, least)
    if not len(peaks):
        return Humps(peaks, peaks, peaks)
    peaks = _one_for_each_burst(level, peaks, moving_mean(level, burst) > rest)
    borders = np.concatenate([[0], (peaks[:-1] + peaks[1:] + 1) // 2, [len(level)]])
    low = np.flatnonzero(level < np.repeat(level[peaks] / 2, np.diff(borders)))
    fences = np.concatenate([[-1], low, [len(level)]])
    after = np.searchsorted(fences, peaks)
    first, stop = np.maximum(fences[after - 1] + 1, borders[:-1]), np.minimum(fences[after], borders[1:])
    return Humps(peaks, first, stop - 1)


def _distinct_peaks(level: Singles, least: Singles | float) -> Indices:
    above = np.flatnonzero(level > least)
    before, here, after = windows(level, above - 1, 3).T
    peaks: Indices = above[(here > before) & (here >= after)]
    if not len(peaks):
        return np.zeros(0, np.intp)
    lowest_after = np.minimum.reduceat(level, peaks)
    while True:
        height = level[peaks]
        is_joined = lowest_after[:-1] > _VALLEY * np.minimum(height[:-1], height[1:])
        if not is_joined.any():
            return peaks
        stays = np.ones(len(peaks), np.bool_)
        stays[np.flatnonzero(is_joined) + (height[:-1] >= height[1:])[is_joined]] = False
        peaks, lowest_after = peaks[stays], np.minimum.reduceat(lowest_after, np.flatnonzero(stays))


def _one_for_each_burst(level: Singles, peaks: Indices, is_raised: Flags) -> Indices:
    """Between impulses, however dense, the level falls to rest, and a train of sparks has like heights.

    Only over many peaks does a burst show that it does neither. A peak that towers over it is a pulse of its own.
    """
    height = level[peaks]
    gaps = np.flatnonzero(np.logical_and.reduceat(is_raised, peaks)[:-1])
    if not len(gaps):
        return peaks
    pair = np.sqrt(height[gaps] * height[gaps + 1])
    valley, scatter, usual = (
        running_quantile(each, _PEAKS_COMPARED, 0.5)
        for each in (
            np.minimum.reduceat(level, peaks)[gaps] / pair,
            np.abs(np.diff(height))[gaps] / pair,
            pair,
        )
    )
    is_linked = np.zeros(len(peaks), np.bool_)
    is_linked[gaps + 1] = valley > np.where(scatter > _ALIKE, _FLICKER_VALLEY, _PLATEAU_VALLEY)
    is_linked[gaps + 1] &= height[gaps + 1] < _TOWERING * usual
    return peaks[highest_in_groups(height, np.flatnonzero(~is_linked))]
