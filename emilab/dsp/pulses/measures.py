"""AMP1, AMP2 and width, read from the waveforms of pulses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.dsp.arrays import Indices, highest_in_groups, windows


def excursions(rows: NDArray[Any], reach: int) -> tuple[Indices, NDArray[Any], NDArray[Any], Indices]:
    """Of each row: where it peaks, AMP1 and AMP2 within `reach` of there, and its width at half the height."""
    magnitude = np.abs(rows)
    peak = magnitude.argmax(axis=1)
    near = np.where(np.abs(np.arange(rows.shape[1]) - peak[:, None]) <= reach, rows, 0)
    amp1, amp2 = near.max(axis=1, initial=0), np.abs(near.min(axis=1, initial=0))
    high = magnitude >= np.maximum(amp1, amp2)[:, None] / 2
    return peak, amp1, amp2, rows.shape[1] - high[:, ::-1].argmax(axis=1) - high.argmax(axis=1)


def summits(values: NDArray[Any], among: Indices, apart: int) -> Indices:
    """Those of the ordered indices `among` whose value is the largest within `apart` samples either way."""
    if len(among):
        among = among[highest_in_groups(values[among], np.flatnonzero(np.diff(among // apart, prepend=-1)))]
    return np.asarray(among[windows(values, among - apart, 2 * apart + 1).argmax(axis=1) == apart])
