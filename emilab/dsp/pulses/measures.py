"""AMP1, AMP2 and width, read from the waveforms of pulses."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.arrays import Indices, Singles, highest_in_groups, spread_indices, windows
from emilab.dsp.pulses.fitting import fitted_waveforms
from emilab.dsp.pulses.peaks import Humps
from emilab.dsp.pulses.table import FITTED_LENGTH, FITTED_PEAK, Pulses
from emilab.dsp.whitening import notched, without_lift

_BASELINE = 16
_DWARFING = 10.0  # Times the usual swing of what a pulse lies on.
_LONGEST_FIT = 64
_BURST_REACH = 32


def excursions(rows: NDArray[Any], reach: int) -> tuple[Indices, NDArray[Any], NDArray[Any], Indices]:
    """Return each row's peak, AMP1 and AMP2 within `reach` of it, and its width at half the height in samples."""
    magnitude = np.abs(rows)
    peak = magnitude.argmax(axis=1)
    near = np.where(np.abs(np.arange(rows.shape[1]) - peak[:, None]) <= reach, rows, 0)
    amp1, amp2 = near.max(axis=1, initial=0), np.abs(near.min(axis=1, initial=0))
    high = magnitude >= np.maximum(amp1, amp2)[:, None] / 2
    return peak, amp1, amp2, rows.shape[1] - high[:, ::-1].argmax(axis=1) - high.argmax(axis=1)


def measure(values: Singles, taps: Floats, humps: Humps, noise: Singles, reach: int) -> Pulses:
    """Return a pulse for each hump of the whitened `values`, with its width in samples and no strength.

    A pulse that dwarfs all else is read from the signal itself, and a smaller one from a fitted waveform. A
    burst that is too long for either is read from the signal less its tones.
    """
    at, first, last = humps
    rows = windows(values, at - reach, 3 * reach + 1)
    rows -= np.median(windows(values, at - reach - _BASELINE, _BASELINE), axis=1, keepdims=True)
    peak, amp1, amp2, width = excursions(rows, reach)
    peak += at - reach
    fitted, step = np.zeros((len(at), FITTED_LENGTH), np.float16), np.zeros(len(at), np.uint16)

    is_burst, fit_reach = last - first > _LONGEST_FIT, min(reach, _LONGEST_FIT)
    background = np.median(np.ptp(windows(values, spread_indices(len(values), 128), 2 * fit_reach), axis=1))
    buried = np.flatnonzero(~is_burst & (np.maximum(amp1, amp2) < _DWARFING * background))
    if len(buried):
        gentle, growth = without_lift(taps)
        starts, rows = fitted_waveforms(values, gentle, at[buried], growth * noise[buried], fit_reach)
        within, amp1[buried], amp2[buried], width[buried] = excursions(rows, reach)
        peak[buried], step[buried] = starts + within, 1
        rows = np.pad(rows / np.maximum(amp1, amp2)[buried, None], ((0, 0), (FITTED_PEAK, FITTED_LENGTH)))
        fitted[buried] = np.take_along_axis(rows, within[:, None] + np.arange(FITTED_LENGTH), axis=1)

    if is_burst.any():
        far = max(reach, _BURST_REACH)
        peak[is_burst], rows = _loudest_of_bursts(values, taps, first[is_burst], last[is_burst], far)
        _, amp1[is_burst], amp2[is_burst], _ = excursions(rows, far)
        width[is_burst] = (last - first)[is_burst] - _BASELINE
    return replace(
        Pulses.unjudged(peak, amp1, amp2, width, np.zeros(len(at))), fitted=fitted, fitted_step=step
    )


def _loudest_of_bursts(
    values: Singles, taps: Floats, first: Indices, last: Indices, reach: int
) -> tuple[Indices, Singles]:
    """Return the sample at which each burst peaks once the tones are gone, and the values within `reach` of it."""
    # Only the bursts are filtered: end to end, with room for the filter around each.
    room = reach + len(taps)
    sizes = last - first + 2 * room
    starts, burst = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    sample = np.arange(len(burst)) + (first - room - starts)[burst]
    clean = notched(values.take(sample, mode="clip"), taps)
    top = highest_in_groups(
        np.where((sample >= first[burst]) & (sample < last[burst]), np.abs(clean), -1), starts
    )
    return sample[top], windows(clean, top - reach, 2 * reach + 1)
