"""The adaptive detector for fast signals: what linear prediction cannot foresee, over the local noise."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.pulse_clipping import Rails, any_between
from emilab.dsp.pulse_measures import Indices, running_quantile, summits, windows
from emilab.dsp.pulse_repair import beside_long_runs, left_by_restoring, restore_crests, split_runs
from emilab.dsp.pulse_rules import height_elsewhere
from emilab.dsp.pulse_settings import PulseSettings
from emilab.dsp.pulse_shape import measure
from emilab.dsp.pulse_table import Pulses
from emilab.dsp.pulse_whitening import (
    ROUNDING_NOISE,
    WHOLE_BAND,
    Band,
    Singles,
    centred,
    continued,
    filtered,
    history_rows,
    prediction_errors,
    receiver_band,
    whitening_filter,
)

_TEMPLATE = np.exp(-np.arange(16) / 2.5)
_PULSE_LENGTH = 32  # Samples that hold most of a whitened pulse.
_NOISE_BLOCK, _NOISE_BLOCKS = 256, 17
_SIGMA_PER_MEAN = math.sqrt(math.pi / 2)
_MARGIN = 96  # Samples that the whitening and the matched filter span together.
_CANDIDATE = 4.5

_IN_BAND_SHARE = 0.85  # Of the summed heights that the whole band gives.
_USUAL_RATE_HZ = 40e6
_FEWEST_COARSE_SAMPLES = 1024
_RESOLVED_SHARE = 0.7  # A pulse that averaging lowers more than this is measured at the full rate.

_BLUNT = 8.0  # A swing this many times the sudden step that it starts with is a burst of interference...
_CROWD = 1 / 4000  # ...if there are this many a sample.
_CROWD_MARGIN = 1.5

_REFLECTED_SHARE, _MARGINAL = 0.65, 1.3
_UNSETTLED = 3.0  # Over √n: four standard errors of a level taken from n samples.
_TAIL_LENGTHS = 32  # For how many times the least distance between pulses one may ring on.
_LULL, _GUARD = 256, 8


def adaptive_pulses(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, rails: Rails) -> Pulses:
    """A very fast signal is searched at about 40 MS/s as well, where a pulse of usual length is sudden."""
    clipped, factor = rails.touched(stored), round(rate_hz / _USUAL_RATE_HZ - 0.25)
    fine = _at_one_rate(stored, rate_hz, settings, clipped)
    if factor < 2 or len(stored) < factor * _FEWEST_COARSE_SAMPLES:
        return fine
    means = stored[: len(stored) // factor * factor].reshape(-1, factor).mean(axis=1, dtype=np.float64)
    if means.min() == means.max():
        return fine
    coarse = _at_one_rate(means, rate_hz / factor, settings, np.unique(clipped // factor))
    coarse = replace(coarse, sample=coarse.sample * factor + factor // 2)
    within = factor * _PULSE_LENGTH
    coarse = coarse[coarse.height >= _RESOLVED_SHARE * height_elsewhere(coarse, fine, within)]
    both = Pulses.joined(
        [coarse, fine[~any_between(coarse.sample, fine.sample - within, fine.sample + within)]]
    )
    return both[np.argsort(both.sample, kind="stable")]


def _at_one_rate(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, clipped: Indices) -> Pulses:
    """Whitening lifts a quiet band. Beyond a receiver's own band that lifts no pulse, and drowns them all.

    The spectrum cannot tell whether the pulses share the noise's band, so both are tried where it has one.
    """
    values, step = centred(stored)
    rows = history_rows(values, clipped)
    pulses = _sudden_pulses(values, rows, WHOLE_BAND, rate_hz, settings, clipped)
    if band := receiver_band(values):
        in_band = _sudden_pulses(values, rows, band, rate_hz, settings, clipped)
        if in_band.height @ ~in_band.by_clipping >= _IN_BAND_SHARE * (pulses.height @ ~pulses.by_clipping):
            pulses = in_band
    return replace(pulses, amp1=pulses.amp1 * step, amp2=pulses.amp2 * step)


def _sudden_pulses(
    values: Singles, rows: Floats, band: Band, rate_hz: float, settings: PulseSettings, clipped: Indices
) -> Pulses:
    """Whitens, filters for a sudden pulse as whitening leaves it, and takes the peaks above the threshold."""
    length, reach, threshold = len(values), settings.reach(rate_hz), settings.threshold
    apart, taps = max(_PULSE_LENGTH, 2 * reach), whitening_filter(rows, band.floor)
    values, (short_runs, long_runs) = continued(values, taps, _MARGIN), split_runs(clipped + _MARGIN)
    crests = restore_crests(values, taps, short_runs).deepest(apart)
    if len(short_runs):
        # The highest swings were left out of the first fit, and would not be foreseen.
        taps = whitening_filter(history_rows(values, long_runs), band.floor)
    match = _Match(values, taps)

    at = summits(match.height, match.above(min(_CANDIDATE, threshold)), apart)
    in_crowd = _in_crowd(values, at, match.height[at] / match.gain)
    strength = match.height[at] / match.noise(at) / np.where(in_crowd, _CROWD_MARGIN, 1)
    above = (strength > threshold) & (at >= _MARGIN) & (at < _MARGIN + length)
    at, strength, noise = at[above], strength[above], match.noise(at[above])

    notches = crests.as_pulses(match.of_one_step / match.noise(crests.at), rate_hz)
    by_clipping = beside_long_runs(values, taps, at, threshold * noise, long_runs, _MARGIN)
    by_clipping |= left_by_restoring(at, strength, notches, _MARGINAL * threshold, _MARGIN)
    new, free = by_clipping.copy(), ~by_clipping
    new[free] = ~_in_tail(values, taps, at[free], match.height[at[free]], noise[free], threshold, apart)
    at, strength, noise, by_clipping = at[new], strength[new], noise[new], by_clipping[new]

    sample, amp1, amp2, width = measure(values, taps, band, at, noise, reach, roughly=by_clipping)
    found = replace(Pulses.unjudged(sample, amp1, amp2, width / rate_hz, strength), by_clipping=by_clipping)
    is_alone = ~any_between(at, crests.at - apart, crests.at + apart)
    pulses = Pulses.joined([found, notches[is_alone & (notches.strength > threshold)]])
    pulses = replace(pulses, sample=np.clip(pulses.sample - _MARGIN, 0, length - 1))
    return pulses[np.argsort(pulses.sample, kind="stable")]


class _Match:
    """The magnitude of the matched filter's output, and its noise level by blocks."""

    def __init__(self, values: Singles, taps: Floats) -> None:
        signature = np.convolve(taps, _TEMPLATE)[: min(_PULSE_LENGTH, len(taps))]
        self.gain = float(np.linalg.norm(signature))
        kernel = np.convolve(taps, signature[::-1] / self.gain)
        self.of_one_step = float(np.abs(kernel).max())
        self.height = filtered(values, kernel, len(signature) - 1)
        np.abs(self.height, out=self.height)
        size = min(_NOISE_BLOCK, len(values))
        self._blocks = self.height[: len(values) // size * size].reshape(-1, size)
        means = self._blocks @ np.full(size, _SIGMA_PER_MEAN / size, np.float32)
        self._levels: Singles = np.maximum(running_quantile(means, _NOISE_BLOCKS, 0.5), ROUNDING_NOISE)

    def noise(self, at: Indices) -> Floats:
        return np.asarray(self._levels.take(at // _NOISE_BLOCK, mode="clip"), np.float64)

    def above(self, strength: float) -> Indices:
        least, rest = strength * self._levels, self._blocks.size
        in_blocks = np.flatnonzero(self._blocks > least[:, None])
        return np.concatenate([in_blocks, rest + np.flatnonzero(self.height[rest:] > least[-1])])


def _in_crowd(values: Singles, at: Indices, sudden: Singles) -> NDArray[np.bool_]:
    """Interference that comes in bursts is foreseen but for each burst's onset, which is blunt."""
    swing = np.ptp(windows(values, at, _PULSE_LENGTH), axis=1) / 2
    blunt = swing > _BLUNT * sudden
    return np.asarray(blunt & (np.count_nonzero(blunt) > max(_CROWD * len(values), 10)))


def _in_tail(
    values: Singles, taps: Floats, at: Indices, height: Singles, noise: Floats, threshold: float, apart: int
) -> NDArray[np.bool_]:
    """Which peaks belong to the pulse before them.

    One must stand out from that pulse's ringing. A line also returns a large pulse many times, so a much
    weaker one counts only if the noise has settled in between, and it is well above the threshold.
    """
    earlier = np.zeros(len(at), np.float32)
    for back in range(1, min(_TAIL_LENGTHS, len(at))):
        is_near = at[back:] - at[:-back] < _TAIL_LENGTHS * apart
        earlier[back:] = np.maximum(earlier[back:], height[:-back] * is_near)
    follows = np.flatnonzero(earlier)
    before = np.abs(prediction_errors(values, taps, at[follows] - _GUARD - _LULL, _LULL))[:, ::-1]
    level = np.cumsum(before, axis=1) / np.arange(1, _LULL + 1) * _SIGMA_PER_MEAN
    # Whitening itself spreads a pulse over its taps, and that is no sign of an unsettled line.
    lull = np.clip(at[follows] - at[follows - 1] - len(taps) - _GUARD, 0, _LULL)
    by_chance = 1 + _UNSETTLED / np.sqrt(np.maximum(lull, 1))
    is_unsettled = (lull > _GUARD) & (level[np.arange(len(lull)), lull - 1] > by_chance * noise[follows])
    is_marginal = height[follows] < _MARGINAL * threshold * noise[follows]
    is_reflection = (is_unsettled | is_marginal) & (height[follows] < _REFLECTED_SHARE * earlier[follows])
    in_tail = np.zeros(len(at), np.bool_)
    in_tail[follows] = is_reflection | (height[follows] < threshold * level[:, _PULSE_LENGTH])
    return in_tail
