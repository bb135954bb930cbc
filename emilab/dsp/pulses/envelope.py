"""The adaptive detector for a demodulated envelope: one pulse for each impulse or burst above the baseline."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Signal
from emilab.dsp.arrays import (
    Indices,
    Singles,
    highest_in_groups,
    moving_mean,
    running_quantile,
    spread_sample,
    windows,
)
from emilab.dsp.mains import find_sine
from emilab.dsp.pulses.clipping import Rails
from emilab.dsp.pulses.crowd import Crowd, find_crowd
from emilab.dsp.pulses.settings import FAST_RATE_HZ, PulseSettings
from emilab.dsp.pulses.table import Pulses
from emilab.dsp.whitening import ROUNDING_NOISE, converter_step

_AUDIO_RATE_HZ = 200e3
_LEAN, _ONE_SIDED = 1.2, 2.0
_NOISE_BLOCK, _NOISE_BLOCKS = 4096, 5
# Pulses may fill most of the time, so the noise is read from its 5% and 25% points. These factors give the
# median of a Rayleigh envelope, and a noise level that it exceeds eightfold about once a minute at 9 kHz.
_NOISE_PER_SPREAD, _BASELINE_IN_NOISE = 1.22, 0.8
_RECTIFIED_SHARE, _RECTIFIED_PER_SPREAD = 0.28, 2.3
# A lull lasts while the envelope crosses its median so often. Steady noise never sinks as deep for as long.
_LULL_CROSSINGS, _LULL_SHARE, _LULL_DEPTH = 8, 0.02, 0.4
_NOISE_PER_LULL, _BASELINE_PER_LULL = 0.65, 1.4
_HIGH_SHARE, _BUSY_SHARE_OF_HIGH, _BUSY_THRESHOLD = 0.995, 0.3, 0.5
_VALLEY = 0.6
_TAIL_SAMPLES, _TAIL_LEVEL, _TAIL_SHARE = 16, 0.3, 0.15
_OVERSHOOT_S, _OVERSHOOT_SHARE = 0.4e-3, 0.15
_SWELL_S, _SWELL_NOISES = 1.5e-3, 1.2
_RESTING_NOISES, _MOST_RESTS = 2.0, 0.22
_FEWEST_FLICKERS, _FLICKERS_COMPARED = 8, 101
_FLICKER_SCATTER, _VALLEY_PER_SCATTER, _PLATEAU_VALLEY = 0.15, 0.12, 0.4


class Humps(NamedTuple):
    """Peaks of an envelope. Each is at half its height or more from `first` to `last`."""

    peak: Indices
    first: Indices
    last: Indices


def is_envelope(signal: Signal, rate_hz: float) -> bool:
    """A slow signal that leans upward from a floor: at zero, or anywhere if a sound card took the mean away."""
    if rate_hz >= FAST_RATE_HZ:
        return False
    values = spread_sample(signal.stored, 1 << 15) * signal.scale + signal.offset
    lowest, highest = sorted(
        float(end) * signal.scale + signal.offset for end in (signal.stored.min(), signal.stored.max())
    )
    low, middle, high = np.quantile(values, [0.1, 0.5, 0.9])
    is_one_sided = highest - middle > _ONE_SIDED * (middle - lowest)
    if lowest < 0:  # An audio filter, too, takes an envelope below zero, but seldom.
        leans = high - middle > _LEAN * (middle - low)
        return bool((is_one_sided or low > 0) and leans and rate_hz <= _AUDIO_RATE_HZ)
    # Unsigned counts of a signal that swings both ways lie around the middle of their range, not at its floor.
    return bool(is_one_sided or (lowest < middle / 4 and find_sine(signal, rate_hz) is None))


def envelope_pulses(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, rails: Rails) -> Pulses:
    """`stored` rises with the envelope. A pulse that clips is still a pulse, so `rails` are not needed."""
    step = converter_step(stored)
    envelope = (np.subtract(stored, stored.min(), dtype=np.float64) / step).astype(np.float32)
    baseline, noise = _baseline_and_noise(envelope)
    least = settings.threshold * noise
    if crowd := find_crowd(envelope, rate_hz):
        baseline, noise, least = _levels_in_crowd(envelope, baseline, noise, crowd, settings.threshold)
    excess = envelope - baseline
    peaks = distinct_peaks(excess, least, _VALLEY)
    peaks = _without_overshoots(excess, peaks, max(_OVERSHOOT_S * rate_hz, 8))
    peaks = _without_tails(excess, peaks)
    if not (crowd and crowd.is_train):
        peaks = _without_flicker(excess, peaks, noise, int(np.clip(_SWELL_S * rate_hz, 8, 128)))
    peak, first, last = humps(excess, peaks)
    height = excess[peak]
    return Pulses.unjudged(
        peak, height * step, np.zeros(len(peak)), (last - first + 1) / rate_hz, height / noise[peak]
    )


def _baseline_and_noise(envelope: Singles) -> tuple[Singles, Singles]:
    """At each sample. Where pulses fill nearly all the time, only the lulls between their trains show these."""
    low, quarter, median = local_quantiles(envelope, 0.05, 0.25, 0.5)
    crossings = np.count_nonzero(np.diff(envelope > median))
    size = min(round(_LULL_CROSSINGS * len(envelope) / (crossings + 1)), _NOISE_BLOCK // 8, len(envelope))
    (lull,) = local_quantiles(moving_mean(envelope, size), _LULL_SHARE)
    # Rectified noise crowds nearer to zero than a Rayleigh envelope does, and reaches further.
    noise = (quarter - low) * np.where(
        low < _RECTIFIED_SHARE * quarter, _RECTIFIED_PER_SPREAD, _NOISE_PER_SPREAD
    )
    baseline = np.minimum(quarter + _BASELINE_IN_NOISE * noise, median)
    is_crowded = lull < _LULL_DEPTH * median
    noise = np.where(is_crowded, np.minimum(noise, _NOISE_PER_LULL * lull), noise)
    baseline = np.where(is_crowded, np.minimum(baseline, _BASELINE_PER_LULL * lull), baseline)
    return baseline, np.maximum(noise, ROUNDING_NOISE, dtype=np.float32)


def _levels_in_crowd(
    envelope: Singles, baseline: Singles, noise: Singles, crowd: Crowd, threshold: float
) -> tuple[Singles, Singles, Singles]:
    """The baseline, the noise and the least height of a pulse.

    Within a train a peak is far likelier to be a pulse, so a lower one counts unless the others dwarf it.
    """
    quiet_noise = np.maximum(crowd.noise, ROUNDING_NOISE, dtype=np.float32)
    is_lower = crowd.baseline + threshold * quiet_noise < baseline + threshold * noise
    baseline, noise = np.where(is_lower, crowd.baseline, baseline), np.where(is_lower, quiet_noise, noise)
    (highest,) = local_quantiles(envelope, _HIGH_SHARE)
    least = threshold * noise
    lowered = np.clip(_BUSY_SHARE_OF_HIGH * (highest - baseline), _BUSY_THRESHOLD * least, least)
    return baseline, noise, np.where(crowd.is_busy & crowd.is_train, lowered, least)


def local_quantiles(envelope: Singles, *shares: float) -> list[Singles]:
    """For each share, that quantile of the samples around each sample."""
    count = max(len(envelope) // _NOISE_BLOCK, 1)
    size = len(envelope) // count
    ranked = np.sort(envelope[: count * size].reshape(count, size), axis=1)
    repeats = np.diff(np.arange(count) * size, append=len(envelope))
    steady = (running_quantile(ranked[:, int(share * size)], _NOISE_BLOCKS, 0.5) for share in shares)
    # Where the level steps up within a block, as after a silent stretch, the higher one holds.
    return [np.repeat(running_quantile(by_block, 3, 1.0), repeats) for by_block in steady]


def distinct_peaks(excess: Singles, threshold: Singles, valley: float) -> Indices:
    """Peaks above the threshold, from which the way to any higher one falls below `valley` of their height."""
    inner = excess[1:-1]
    peaks = 1 + np.flatnonzero((inner > threshold[1:-1]) & (inner > excess[:-2]) & (inner >= excess[2:]))
    if not len(peaks):
        return peaks
    lowest_after = np.minimum.reduceat(excess, peaks)
    while True:
        height, between = excess[peaks], lowest_after[:-1]
        is_joined = between > valley * np.minimum(height[:-1], height[1:])
        if not is_joined.any():
            return peaks
        stays = np.ones(len(peaks), np.bool_)
        stays[np.flatnonzero(is_joined) + (height[:-1] >= height[1:])[is_joined]] = False
        peaks, lowest_after = peaks[stays], np.minimum.reduceat(lowest_after, np.flatnonzero(stays))


def humps(excess: Singles, peaks: Indices) -> Humps:
    """Each peak's extent, within the samples that lie nearer to it than to another."""
    if not len(peaks):
        return Humps(peaks, peaks, peaks)
    borders = np.concatenate([[0], (peaks[:-1] + peaks[1:] + 1) // 2, [len(excess)]])
    low = np.flatnonzero(excess < np.repeat(excess[peaks] / 2, np.diff(borders)))
    fences = np.concatenate([[-1], low, [len(excess)]])
    after = np.searchsorted(fences, peaks)
    return Humps(
        peaks, np.maximum(fences[after - 1] + 1, borders[:-1]), np.minimum(fences[after], borders[1:]) - 1
    )


def _without_overshoots(excess: Singles, peaks: Indices, within: float) -> Indices:
    """A receiver's filter follows each impulse with one or two small lobes."""
    stays = np.ones(len(peaks), np.bool_)
    for back in (1, 2):
        later, earlier = peaks[back:], peaks[:-back]
        stays[back:] &= (later - earlier > within) | (excess[later] > _OVERSHOOT_SHARE * excess[earlier])
    return peaks[stays]


def _without_tails(excess: Singles, peaks: Indices) -> Indices:
    """As a high pulse sinks slowly through the threshold, noise on its tail crosses it again and again."""
    if len(peaks) < 2:
        return peaks
    height = excess[peaks]
    is_raised = (
        np.median(windows(excess, peaks - _TAIL_SAMPLES, _TAIL_SAMPLES), axis=1) > _TAIL_LEVEL * height
    )
    is_raised[0] = False
    leader = np.flatnonzero(~is_raised)[np.cumsum(~is_raised) - 1]
    return np.asarray(peaks[height > _TAIL_SHARE * height[leader]])


def _without_flicker(excess: Singles, peaks: Indices, noise: Singles, swell: int) -> Indices:
    """Leaves the highest peak of each arc or packet.

    Between impulses, however dense, an envelope falls back to its baseline. An arc is noise that swells: it
    stays up between peaks of scattered height, and seldom rests. That shows only over many peaks.
    """
    if len(peaks) < 2:
        return peaks
    height = excess[peaks]
    in_one_swell = np.logical_and.reduceat(moving_mean(excess, swell) > _SWELL_NOISES * noise, peaks)[:-1]
    gaps = np.flatnonzero(in_one_swell)
    if len(gaps) < _FEWEST_FLICKERS:
        return peaks
    pair = (height[gaps] + height[gaps + 1]) / 2
    valley, scatter = (
        np.interp(
            np.arange(len(peaks) - 1), gaps, running_quantile(each[gaps] / pair, _FLICKERS_COMPARED, 0.5)
        )
        for each in (np.minimum.reduceat(excess, peaks), np.abs(np.diff(height)))
    )
    flickers = (scatter > _FLICKER_SCATTER) & (valley > _VALLEY_PER_SCATTER * scatter) | (
        valley > _PLATEAU_VALLEY
    )
    is_joined = flickers & (in_one_swell | (np.diff(peaks) <= swell))
    resting = np.add.reduceat(excess < _RESTING_NOISES * noise, peaks, dtype=np.intp)[:-1]
    rests = (resting >= np.maximum(np.diff(peaks) / 3, 2))[is_joined]
    if rests.sum() > _MOST_RESTS * len(rests) + len(rests) ** 0.5:
        return peaks
    return peaks[highest_in_groups(height, np.flatnonzero(np.concatenate([[True], ~is_joined])))]
