"""The line paper's detector: peaks of the filtered and denoised signal."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.dsp.arrays import (
    MEDIAN_PER_SIGMA,
    Indices,
    any_between,
    highest_in_groups,
    spread_sample,
    windows,
)
from emilab.dsp.denoise import stages
from emilab.dsp.pulses.clipping import Rails
from emilab.dsp.pulses.measures import excursions
from emilab.dsp.pulses.settings import PulseSettings
from emilab.dsp.pulses.table import Pulses
from emilab.dsp.whitening import ROUNDING_NOISE, converter_step

_LOWEST_NOISE = 1e-3  # Of the highest pulse, around which the filters leave ripples.


def wavelet_pulses(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, rails: Rails) -> Pulses:
    """A pulse is a sample above the threshold that is the largest in magnitude within `max_distance_s`."""
    denoised = stages(stored, rate_hz, settings).denoised
    magnitude, reach = np.abs(denoised), settings.reach(rate_hz)
    typical = float(np.median(spread_sample(magnitude, 1 << 16))) / MEDIAN_PER_SIGMA
    noise = max(typical, ROUNDING_NOISE * converter_step(stored), _LOWEST_NOISE * float(magnitude.max()))
    above = _summits(magnitude, np.flatnonzero(magnitude > settings.threshold * noise), reach)
    _, amp1, amp2, width = excursions(windows(denoised, above - reach, 2 * reach + 1), reach)
    pulses = Pulses.unjudged(above, amp1, amp2, width / rate_hz, magnitude[above] / noise)
    return replace(pulses, by_clipping=any_between(rails.touched(stored), above - reach, above + reach))


def _summits(values: NDArray[Any], among: Indices, apart: int) -> Indices:
    """Return those of the rising indices `among` whose value is the largest within `apart` samples either way."""
    among = among[highest_in_groups(values[among], np.flatnonzero(np.diff(among // apart, prepend=-1)))]
    return np.asarray(among[windows(values, among - apart, 2 * apart + 1).argmax(axis=1) == apart])
