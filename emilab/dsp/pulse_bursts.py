"""The adaptive detector for slow signals that swing both ways, such as sound: one pulse for each burst."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.dsp.pulse_adaptive import adaptive_pulses
from emilab.dsp.pulse_clipping import Rails, any_between
from emilab.dsp.pulse_envelope import distinct_peaks, humps, local_quantiles, moving_mean
from emilab.dsp.pulse_measures import excursions, windows
from emilab.dsp.pulse_settings import PulseSettings
from emilab.dsp.pulse_table import Pulses
from emilab.dsp.pulse_whitening import ROUNDING_NOISE, centred, filtered, history_rows, whitening_filter

_SMOOTHING_S = 1e-3
_SHORTEST_SMOOTHING, _LONGEST_SMOOTHING = 16, 128
_QUIET_SHARE = 0.05
_UNSTEADINESS = 1.5  # Real noise wanders more than Gaussian noise does.
_VALLEY = 0.4
_NOISY_CREST = 4.5  # Peak over RMS. Above it a hump is made of impulses.
_IMPULSE_CREST = 0.6  # A lone sample among n has a crest of √n, which matters where n is small.


def burst_pulses(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, rails: Rails) -> Pulses:
    """Bursts are humps in the level of the whitened signal. Impulses outside them are found as in a fast one."""
    values, step = centred(stored)
    size = int(np.clip(_SMOOTHING_S * rate_hz, _SHORTEST_SMOOTHING, _LONGEST_SMOOTHING))
    taps = whitening_filter(_quieter_half(history_rows(values, rails.touched(stored))))
    error = filtered(values, taps)
    error[: len(taps) - 1] = error[len(taps) - 1 : 2 * len(taps) - 2][::-1]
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

    swing = values - moving_mean(values, size)
    within, amp1, amp2, _ = excursions(windows(swing, peak - size, 2 * size), settings.reach(rate_hz))
    width_s = np.maximum(last - first + 1 - size, 1) / rate_hz
    bursts = Pulses.unjudged(
        peak - size + within, amp1 * step, amp2 * step, width_s, excess[peak] / noise[peak]
    )
    both = Pulses.joined([bursts, impulses[opened == closed]])
    return both[np.unique(both.sample, return_index=True)[1]]


def _quieter_half(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Bursts may fill half the time, and a prediction that learned from them would foresee them too."""
    unrest = np.sum(np.diff(rows[:, :-1]) ** 2, axis=1)
    return np.asarray(rows[unrest <= np.median(unrest)])
