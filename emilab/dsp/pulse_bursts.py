"""The adaptive detector for slow signals that swing both ways, such as sound: one pulse for each burst."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.dsp.mains import spread_indices
from emilab.dsp.pulse_adaptive import adaptive_pulses
from emilab.dsp.pulse_clipping import Rails, any_between
from emilab.dsp.pulse_envelope import distinct_peaks, humps, local_quantiles, moving_mean
from emilab.dsp.pulse_measures import Indices, excursions, windows
from emilab.dsp.pulse_settings import PulseSettings
from emilab.dsp.pulse_table import Pulses
from emilab.dsp.pulse_whitening import (
    ORDER,
    ROUNDING_NOISE,
    Singles,
    centred,
    continued,
    filtered,
    history_rows,
    whitening_filter,
)

_SMOOTHING_S = 1e-3
_SHORTEST_SMOOTHING, _LONGEST_SMOOTHING = 16, 128
_QUIET_SHARE = 0.05
_UNSTEADINESS = 1.5  # Real noise wanders more than Gaussian noise does.
_VALLEY = 0.4
_ABOVE_RUMBLE = 5.0
_SHARE_OF_RAIL = 0.25
_NOISY_CREST = 4.5  # Peak over RMS. Above it a hump is made of impulses.
_IMPULSE_CREST = 0.6  # A lone sample among n has a crest of √n, which matters where n is small.


def burst_pulses(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, rails: Rails) -> Pulses:
    """Bursts are humps in the level of the whitened signal. Impulses outside them are found as in a fast one."""
    values, step = centred(stored)
    size = int(np.clip(_SMOOTHING_S * rate_hz, _SHORTEST_SMOOTHING, _LONGEST_SMOOTHING))
    clipped = rails.touched(stored)
    taps = whitening_filter(_quieter_half(history_rows(values, clipped)))
    error = filtered(continued(values, taps, ORDER), taps)[ORDER:-ORDER]
    level = np.sqrt(np.maximum(moving_mean(error * error, size), 0))
    (quiet,) = local_quantiles(level, _QUIET_SHARE)
    # The RMS of n Gaussian samples scatters by 1/√(2n), and its 5% point lies 1.64 times that below its mean.
    scatter = (2 * size) ** -0.5
    baseline = np.maximum(quiet / (1 - 1.64 * scatter), ROUNDING_NOISE)
    excess, noise = level - baseline, _UNSTEADINESS * scatter * baseline
    peak, first, last = humps(excess, distinct_peaks(excess, settings.threshold * noise, _VALLEY))

    impulses = adaptive_pulses(stored, rate_hz, settings, rails)
    crest = np.abs(windows(error, peak - size // 2, size)).max(axis=1, initial=0) / level[peak]
    is_burst = (crest < min(_NOISY_CREST, _IMPULSE_CREST * size**0.5)) | ~any_between(
        impulses.sample, first - size, last + size
    )
    peak, first, last = peak[is_burst], first[is_burst], last[is_burst]
    opened, closed = (
        np.searchsorted(first - size, impulses.sample),
        np.searchsorted(last + size, impulses.sample),
    )

    within, amp1, amp2, _ = excursions(_waveforms(values, peak, first, size), settings.reach(rate_hz))
    width_s = np.maximum(last - first + 1 - size, 1) / rate_hz
    bursts = Pulses.unjudged(
        peak - size + within, amp1 * step, amp2 * step, width_s, excess[peak] / noise[peak]
    )
    # A burst that reaches the rail by itself is real. A small one beside clipped samples is their doing.
    is_small = np.maximum(amp1, amp2) < _SHARE_OF_RAIL * np.abs(values[clipped]).min(initial=np.inf)
    bursts = replace(bursts, by_clipping=is_small & any_between(clipped, first - size, last + size))
    both = Pulses.joined([bursts, impulses[opened == closed]])
    return both[np.unique(both.sample, return_index=True)[1]]


def _waveforms(values: Singles, peak: Indices, first: Indices, size: int) -> Singles:
    """Around each peak, less the rumble beneath. A pulse that moves the mean far more than rumble does keeps it."""
    mean = moving_mean(values, size)
    rumble = np.median(np.ptp(windows(mean, spread_indices(len(mean), 256), 3 * size), axis=1))
    beneath, before = windows(mean, peak - size, 2 * size), mean.take(first - size, mode="clip")[:, None]
    is_slow = np.abs(beneath - before).max(axis=1, keepdims=True, initial=0) > _ABOVE_RUMBLE * rumble
    return np.asarray(windows(values, peak - size, 2 * size) - np.where(is_slow, before, beneath))


def _quieter_half(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Bursts may fill half the time, and a prediction that learned from them would foresee them too."""
    unrest = np.sum(np.diff(rows[:, :-1]) ** 2, axis=1)
    return np.asarray(rows[unrest <= np.median(unrest)])
