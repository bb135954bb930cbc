"""The adaptive detector for fast signals: what linear prediction cannot foresee, over the local noise."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.arrays import Indices, Singles, any_between, nearest, running_quantile, spread_sample, windows
from emilab.dsp.pulses.clipping import Rails
from emilab.dsp.pulses.measures import summits
from emilab.dsp.pulses.repair import beside_long_runs, left_by_restoring, restore_crests, split_runs
from emilab.dsp.pulses.rules import height_elsewhere
from emilab.dsp.pulses.settings import FAST_RATE_HZ, LIMITS, PulseSettings
from emilab.dsp.pulses.shape import measure
from emilab.dsp.pulses.table import Pulses
from emilab.dsp.whitening import (
    FITTED_ROWS,
    ROUNDING_NOISE,
    WHOLE_BAND,
    Band,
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
_RESOLVED_SHARE = 0.85  # A pulse that averaging lowers more than this is measured at the full rate.

_SMOOTH_FACTORS, _COARSE_ROWS = (6, 18), 2048
_SWINGING_MARGIN, _UNDERRATED = 6.0, 1.2
_STEEP = 8.0  # Times the median step.
_NONE = np.zeros(0, np.intp)

_BLUNT = 8.0  # A swing this many times the sudden step that it starts with is a burst of interference...
_CROWD = 1 / 4000  # ...if there are this many a sample.
_CROWD_MARGIN = 1.5

_REFLECTED_SHARE, _MARGINAL = 0.65, 1.3
_UNSETTLED = 3.0  # Over √n: four standard errors of a level taken from n samples.
_TAIL_LENGTHS = 32  # For how many times the least distance between pulses one may ring on.
_LULL, _GUARD = 256, 8


class _Learning(NamedTuple):
    """From how many runs of samples the prediction is learned, and which samples they avoid."""

    runs: int
    avoided: Indices

    def rows(self, values: Singles, clipped: Indices) -> Floats:
        return history_rows(values, np.sort(np.concatenate([self.avoided, clipped])), self.runs)


_FROM_ALL = _Learning(FITTED_ROWS, _NONE)


def adaptive_pulses(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, rails: Rails) -> Pulses:
    """A smooth pulse is foreseen as interference is, so a fast signal is also averaged until it is sudden.

    A very fast one is first searched at about 40 MS/s as well, where a pulse of usual length is sudden.
    """
    clipped, factor = rails.touched(stored), max(round(rate_hz / _USUAL_RATE_HZ - 0.25), 1)
    pulses = _at_one_rate(stored, rate_hz, settings, clipped)
    if factor > 1 and (averaged := _averaged(stored, clipped, factor)):
        coarse = _at_one_rate(averaged.means, rate_hz / factor, settings, averaged.clipped)
        pulses = _better_resolved(pulses, averaged.at_full_rate(coarse), factor)
    _, long_runs = split_runs(clipped)  # A brief clipped crest hardly moves a mean.
    for slower in _SMOOTH_FACTORS if rate_hz >= FAST_RATE_HZ else ():
        if averaged := _averaged(stored, long_runs, factor * slower):
            smooth = _smooth_pulses(averaged, pulses, rate_hz, settings)
            pulses = in_place_of(pulses, smooth, averaged.factor * _GUARD)
    return pulses


def _better_resolved(fine: Pulses, coarse: Pulses, factor: int) -> Pulses:
    """The coarse measures span a whole pulse, but the fine ones place its peak."""
    within = factor * _PULSE_LENGTH
    coarse = coarse[coarse.height >= _RESOLVED_SHARE * height_elsewhere(coarse, fine, within)]
    if len(fine):
        is_placed = height_elsewhere(coarse, fine, 2 * factor) > _RESOLVED_SHARE * coarse.height
        sample = np.where(is_placed, fine.sample[nearest(fine.sample, coarse.sample)], coarse.sample)
        coarse = replace(coarse, sample=sample)
    return in_place_of(fine, coarse, within)


def in_place_of(pulses: Pulses, better: Pulses, within: int) -> Pulses:
    """All of `better`, and those of `pulses` that are not within so many samples of one."""
    others = pulses[~any_between(better.sample, pulses.sample - within, pulses.sample + within)]
    both = Pulses.joined([better, others])
    return both[np.argsort(both.sample, kind="stable")]


class _Averaged(NamedTuple):
    """The means of `factor` samples, and those of them that hold a clipped one."""

    means: NDArray[Any]
    clipped: Indices
    factor: int

    def at_full_rate(self, pulses: Pulses) -> Pulses:
        return replace(pulses, sample=pulses.sample * self.factor + self.factor // 2)


def _averaged(stored: NDArray[Any], clipped: Indices, factor: int) -> _Averaged | None:
    """None if they are too few, or all alike."""
    count, kind = len(stored) // factor, np.result_type(stored, np.float32)
    means = stored[: count * factor].astype(kind, copy=False).reshape(-1, factor) @ np.full(
        factor, 1 / factor, kind
    )
    if count < _FEWEST_COARSE_SAMPLES or means.min() == means.max():
        return None
    return _Averaged(means, np.unique(clipped[clipped < count * factor] // factor), factor)


def _smooth_pulses(averaged: _Averaged, found: Pulses, rate_hz: float, settings: PulseSettings) -> Pulses:
    """Those that were not `found`, or were underrated.

    Averaging folds interference into its band, so they must be stronger, and far more if they swing both ways.
    """
    (values, step), factor = centred(averaged.means), averaged.factor
    strict = replace(settings, threshold=min(settings.threshold * _MARGINAL, LIMITS["threshold"][1]))
    narrow = found.sample[found.width_s * rate_hz < factor] // factor
    # A prediction that learned from high smooth pulses would foresee them.
    steps = np.abs(np.diff(values))
    steep = np.flatnonzero(steps > _STEEP * np.median(spread_sample(steps, _COARSE_ROWS)))
    learning = _Learning(_COARSE_ROWS, steep)
    coarse = _sudden_pulses(values, learning, WHOLE_BAND, rate_hz / factor, strict, averaged.clipped, narrow)
    coarse = averaged.at_full_rate(replace(coarse, amp1=coarse.amp1 * step, amp2=coarse.amp2 * step))
    # Whitening spreads a high pulse over all its taps.
    edges = np.searchsorted(
        found.sample, coarse.sample[:, None] + factor * np.array([-_MARGIN, _PULSE_LENGTH])
    )
    highest_near = np.maximum.reduceat(np.append(found.height, 0), edges.ravel())[::2] * (
        edges[:, 1] > edges[:, 0]
    )
    return coarse[
        (~coarse.swings_both_ways() | (coarse.strength > _SWINGING_MARGIN * settings.threshold))
        & (coarse.height > _UNDERRATED * highest_near)
        & (coarse.width_s * rate_hz > 1.5 * factor)
        & ~coarse.by_clipping
    ]


def _at_one_rate(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, clipped: Indices) -> Pulses:
    """Whitening lifts a quiet band. Beyond a receiver's own band that lifts no pulse, and drowns them all.

    The spectrum cannot tell whether the pulses share the noise's band, so both are tried where it has one.
    """
    values, step = centred(stored)
    pulses = _sudden_pulses(values, _FROM_ALL, WHOLE_BAND, rate_hz, settings, clipped)
    if band := receiver_band(values):
        in_band = _sudden_pulses(values, _FROM_ALL, band, rate_hz, settings, clipped)
        if in_band.height @ ~in_band.by_clipping >= _IN_BAND_SHARE * (pulses.height @ ~pulses.by_clipping):
            pulses = in_band
    return replace(pulses, amp1=pulses.amp1 * step, amp2=pulses.amp2 * step)


def _sudden_pulses(
    values: Singles,
    learning: _Learning,
    band: Band,
    rate_hz: float,
    settings: PulseSettings,
    clipped: Indices,
    known: Indices = _NONE,
) -> Pulses:
    """Whitens, filters for a sudden pulse as whitening leaves it, and takes the peaks above the threshold.

    Those at the `known` samples are left out, since measuring takes time.
    """
    length, reach, threshold = len(values), settings.reach(rate_hz), settings.threshold
    apart, taps = (
        max(_PULSE_LENGTH, 2 * reach),
        whitening_filter(learning.rows(values, clipped), band.floor),
    )
    values, (short_runs, long_runs) = continued(values, taps, _MARGIN), split_runs(clipped + _MARGIN)
    crests = restore_crests(values, taps, short_runs).deepest(apart)
    if len(short_runs):
        # The highest swings were left out of the first fit, and would not be foreseen.
        taps = whitening_filter(learning.rows(values, long_runs), band.floor)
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
    new &= ~any_between(known + _MARGIN, at - _GUARD, at + _GUARD)
    at, strength, noise, by_clipping = at[new], strength[new], noise[new], by_clipping[new]

    found = measure(values, taps, band, at, noise, reach, rate_hz, strength=strength, roughly=by_clipping)
    found = replace(found, by_clipping=by_clipping)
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
