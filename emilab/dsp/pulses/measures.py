"""AMP1, AMP2 and width, read from the waveforms of pulses."""

from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

Indices = NDArray[np.intp]


def windows(values: NDArray[Any], starts: Indices, size: int) -> NDArray[Any]:
    """A row of `size` values from each start, with zeros beyond the ends."""
    if len(starts) and starts.min() >= 0 and starts.max() + size <= len(values):
        return sliding_window_view(values, size)[starts]
    places = starts[:, None] + np.arange(size)
    return np.where((places >= 0) & (places < len(values)), values.take(places, mode="clip"), 0)


def excursions(rows: NDArray[Any], reach: int) -> tuple[Indices, NDArray[Any], NDArray[Any], Indices]:
    """Of each row: where it peaks, AMP1 and AMP2 within `reach` of there, and its width at half the height."""
    magnitude = np.abs(rows)
    peak = magnitude.argmax(axis=1)
    near = np.where(np.abs(np.arange(rows.shape[1]) - peak[:, None]) <= reach, rows, 0)
    amp1, amp2 = near.max(axis=1, initial=0), np.abs(near.min(axis=1, initial=0))
    high = magnitude >= np.maximum(amp1, amp2)[:, None] / 2
    return peak, amp1, amp2, rows.shape[1] - high[:, ::-1].argmax(axis=1) - high.argmax(axis=1)


def highest_in_groups(values: NDArray[Any], firsts: Indices) -> Indices:
    """The index of the largest value in each run of values that starts at one of `firsts`, the first being 0."""
    group = np.repeat(np.arange(len(firsts)), np.diff(firsts, append=len(values)))
    tops = np.flatnonzero(values == np.maximum.reduceat(values, firsts)[group])
    return np.asarray(tops[np.diff(group[tops], prepend=-1) > 0])


def summits(values: NDArray[Any], among: Indices, apart: int) -> Indices:
    """Those of the ordered indices `among` whose value is the largest within `apart` samples either way."""
    if len(among):
        among = among[highest_in_groups(values[among], np.flatnonzero(np.diff(among // apart, prepend=-1)))]
    return np.asarray(among[windows(values, among - apart, 2 * apart + 1).argmax(axis=1) == apart])


def running_quantile(values: NDArray[Any], size: int, share: float) -> NDArray[Any]:
    """Over the `size` values around each one, or the nearest `size` at the ends."""
    size = min(size, len(values))
    ranked = np.sort(sliding_window_view(values, size), axis=1)[:, int(share * (size - 1))]
    return np.pad(ranked, (size // 2, (size - 1) // 2), "edge")
