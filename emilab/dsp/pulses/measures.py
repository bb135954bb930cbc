"""AMP1, AMP2 and width, read from the waveforms of pulses."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.arrays import Flags, Indices, Singles, highest_in_groups, spread_indices, windows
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


def measure(
    values: Singles, taps: Floats, humps: Humps, noise: Singles, reach: int, is_sound: Flags
) -> Pulses:
    """Return a pulse for each hump of the whitened `values`, with its width in samples and no strength.

    A burst that is long or `is_sound` is read from the signal less its tones. A short pulse is read from the
    signal itself if it dwarfs all else, and otherwise from a fitted waveform.
    """
    at, first, last = humps
    rows = windows(values, at - reach, 3 * reach + 1)
    rows -= np.median(windows(values, at - reach - _BASELINE, _BASELINE), axis=1, keepdims=True)
    peak, amp1, amp2, width = excursions(rows, reach)
    peak += at - reach
    fitted, step = np.zeros((len(at), FITTED_LENGTH), np.float16), np.zeros(len(at), np.uint16)

    is_long = is_sound | (last - first > _LONGEST_FIT)
    if is_long.any():
        clean, lengths = notched(values, taps), (last - first)[is_long]
        firsts = np.cumsum(lengths) - lengths
        inside = np.arange(lengths.sum()) + np.repeat(first[is_long] - firsts, lengths)
        peak[is_long], width[is_long] = (
            inside[highest_in_groups(np.abs(clean[inside]), firsts)],
            np.maximum(lengths - _BASELINE, 1),
        )
        far = max(reach, _BURST_REACH)
        _, amp1[is_long], amp2[is_long], _ = excursions(windows(clean, peak[is_long] - far, 2 * far + 1), far)

    stretches = windows(values, spread_indices(len(values), 128), 2 * min(reach, _LONGEST_FIT))
    is_buried = ~is_long & (np.maximum(amp1, amp2) < _DWARFING * np.median(np.ptp(stretches, axis=1)))
    if is_buried.any():
        gentle, growth = without_lift(taps)
        starts, rows = fitted_waveforms(
            values, gentle, at[is_buried], growth * noise[is_buried], min(reach, _LONGEST_FIT)
        )
        within, amp1[is_buried], amp2[is_buried], width[is_buried] = excursions(rows, reach)
        peak[is_buried], step[is_buried] = starts + within, 1
        rows = np.pad(rows / np.maximum(amp1, amp2)[is_buried, None], ((0, 0), (FITTED_PEAK, FITTED_LENGTH)))
        fitted[is_buried] = np.take_along_axis(rows, within[:, None] + np.arange(FITTED_LENGTH), axis=1)
    return replace(
        Pulses.unjudged(peak, amp1, amp2, width, np.zeros(len(at))), fitted=fitted, fitted_step=step
    )
