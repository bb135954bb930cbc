"""The adaptive detector for slow signals that swing both ways, such as sound: one pulse for each burst."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.arrays import Indices, Singles, any_between, moving_mean, spread_indices, windows
from emilab.dsp.pulses.adaptive import adaptive_pulses, in_place_of
from emilab.dsp.pulses.clipping import Rails
from emilab.dsp.pulses.envelope import Humps, distinct_peaks, humps, local_quantiles
from emilab.dsp.pulses.measures import excursions
from emilab.dsp.pulses.rules import height_elsewhere
from emilab.dsp.pulses.settings import DEFAULT, PulseSettings
from emilab.dsp.pulses.table import Pulses
from emilab.dsp.whitening import (
    ORDER,
    ROUNDING_NOISE,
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
_AROUND, _ECHO_SHARE = 16, 0.25  # Half lengths of the smoothing either way, and of a louder burst's level.
_LEAD, _CORE, _FLANK = 8, 24, 48  # Samples.
_TOWERING, _EXPLAINED = 4.0, 0.6  # Ratios of power.
_SPREAD_SHARE = 0.08  # Of an impulse's energy, which whitening spreads over its taps.
_SAME_HEIGHT, _PLAIN = 0.6, 2.0
_PLATEAU, _LASTING, _STEP_IN_RUMBLE, _USUAL_SHARE = 16, 0.5, 30.0, 0.75
_NOISY_CREST = 4.5  # Peak over RMS. Above it a hump is made of impulses.
_IMPULSE_CREST = 0.6  # A lone sample among n has a crest of √n, which matters where n is small.


def burst_pulses(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, rails: Rails) -> Pulses:
    """Bursts are humps in the level of the whitened signal. Impulses are found as in a fast one."""
    values, step = centred(stored)
    size = int(np.clip(_SMOOTHING_S * rate_hz, _SHORTEST_SMOOTHING, _LONGEST_SMOOTHING))
    clipped, mean = rails.touched(stored), moving_mean(values, size)
    taps = whitening_filter(_quieter_half(history_rows(values, clipped)))
    error = filtered(continued(values, taps, ORDER), taps)[ORDER:-ORDER]
    impulses = adaptive_pulses(stored, rate_hz, settings, rails)
    is_lone, energy = _lone(error, impulses.sample)
    (peak, first, last), strength = _swells(
        error, size, settings.threshold, impulses.sample, energy * is_lone
    )

    within, amp1, amp2 = _swings(_waveforms(values, mean, peak, first, size), settings.reach(rate_hz), size)
    sample, width_s = (
        (peak - size + within).clip(0, len(values) - 1),
        np.maximum(last - first + 1 - size, 1) / rate_hz,
    )
    bursts = Pulses.unjudged(sample, amp1 * step, amp2 * step, width_s, strength)
    # A burst that leaps to the rail is real. A small or foreseen one beside clipped samples is their doing.
    unforeseen = np.minimum(
        np.maximum(amp1, amp2), np.abs(windows(error, first - size, 3 * size)).max(axis=1)
    )
    is_small = unforeseen < _SHARE_OF_RAIL * np.abs(values[clipped]).min(initial=np.inf)
    bursts = replace(bursts, by_clipping=is_small & any_between(clipped, first - size, last + size))
    bursts = bursts[np.unique(bursts.sample, return_index=True)[1]]

    is_outside = np.searchsorted(first - size, impulses.sample) == np.searchsorted(
        last + size, impulses.sample
    )
    is_real = ~_is_step(values, mean, impulses, step, size)
    bursts = bursts[_SAME_HEIGHT * bursts.height > height_elsewhere(bursts, impulses[~is_real], size)]
    rival = height_elsewhere(impulses, bursts, _CORE)
    # Where both found the same pulse, the impulse's fitted shape is free of what it lies on.
    is_plain = ~impulses.swings_both_ways() & (impulses.strength > _PLAIN * settings.threshold)
    is_better = (is_lone | is_plain) & (impulses.height > _SAME_HEIGHT * rival)
    beside = np.abs(windows(values - mean, impulses.sample - _FLANK, 2 * _FLANK)).max(axis=1) * step
    shows = is_lone & (impulses.height > _SAME_HEIGHT * beside)
    impulses = impulses[is_real & np.where(rival > 0, is_better, shows | is_outside)]
    return in_place_of(bursts, impulses, _CORE)


def _swells(
    error: Singles, size: int, threshold: float, impulses: Indices, lone_energy: Floats
) -> tuple[Humps, Floats]:
    """The humps in the level of `error` that are neither echoes nor made of impulses, and their strengths."""
    level = np.sqrt(np.maximum(moving_mean(error * error, size), 0))
    (quiet,) = local_quantiles(level, _QUIET_SHARE)
    # The RMS of n Gaussian samples scatters by 1/√(2n), and its 5% point lies 1.64 times that below its mean.
    scatter = (2 * size) ** -0.5
    baseline = np.maximum(quiet / (1 - 1.64 * scatter), ROUNDING_NOISE)
    excess, noise = level - baseline, _UNSTEADINESS * scatter * baseline
    peak, first, last = humps(excess, distinct_peaks(excess, threshold * noise, _VALLEY))

    crest = np.abs(windows(error, peak - size // 2, size)).max(axis=1, initial=0) / level[peak]
    is_spiky = crest >= min(_NOISY_CREST, _IMPULSE_CREST * size**0.5)
    until = np.concatenate([[0], np.cumsum(lone_energy)])
    earlier, before, after = until[np.searchsorted(impulses, [peak - size - ORDER, peak - size, peak + size])]
    of_lone = after - before + _SPREAD_SHARE * (before - earlier)
    is_burst = (
        ~(is_spiky & any_between(impulses, first - size, last + size))
        & (of_lone < _EXPLAINED * size * (level[peak] ** 2 - baseline[peak] ** 2))
        & ~_is_echo(level, peak, size, 1 + threshold * _UNSTEADINESS * scatter)
    )
    peak = peak[is_burst]
    return Humps(peak, first[is_burst], last[is_burst]), np.asarray(excess[peak] / noise[peak], np.float64)


def _is_echo(level: Singles, peak: Indices, size: int, contrast: float) -> NDArray[np.bool_]:
    """A room rings on between loud bursts, so a much weaker one must stand out from that ringing."""
    steps = np.arange(-2 * _AROUND, 2 * _AROUND + 1) * (size // 2)
    around = level.take(peak[:, None] + steps, mode="clip")
    ringing = np.sort(around[:, _AROUND:-_AROUND], axis=1)[:, 2 * _AROUND // 3]
    return np.asarray((level[peak] < _ECHO_SHARE * around.max(axis=1)) & (level[peak] < contrast * ringing))


def _lone(error: Singles, at: Indices) -> tuple[NDArray[np.bool_], Floats]:
    """Which impulses tower over what comes before and after them, even within a burst. And their energy."""
    power = windows(error, at - _LEAD - _FLANK, _CORE + 2 * _FLANK).astype(np.float64) ** 2
    before, core, after = (part.mean(axis=1) for part in np.split(power, [_FLANK, _FLANK + _CORE], axis=1))
    return core > _TOWERING * np.maximum(before, after), core * _CORE


def _is_step(values: Singles, mean: Singles, pulses: Pulses, step: float, size: int) -> NDArray[np.bool_]:
    """Where a recorder dropped samples, the rumble jumps to another level and stays there."""
    height, usual = pulses.height / step, spread_indices(len(values), 256)
    stays = (pulses.polarity * _changes(values, pulses.sample)).min(axis=0) > _LASTING * height
    is_rare = _LASTING * height > np.quantile(np.abs(_changes(values, usual)[1]), _USUAL_SHARE)
    rumble = np.median(np.abs(np.diff(windows(mean, usual, 2 * size + 1)[:, ::size], 2)))
    return np.asarray(stays & is_rare & (height < _STEP_IN_RUMBLE * rumble))


def _changes(values: Singles, at: Indices) -> Singles:
    """Of the level from before each sample to well after it: as it is, and beyond the slope on either side."""
    around = windows(values, at - 2 * _PLATEAU - 2, 5 * _PLATEAU).reshape(-1, 5, _PLATEAU)
    earlier, before, _, after, later = around.mean(axis=2).T
    return np.stack([after - before, after - before - (before - earlier) - (later - after)])


def _swings(rows: Singles, reach: int, size: int) -> tuple[Indices, Floats, Floats]:
    """The peak, AMP1 and AMP2. An oscillation may take longer than `reach` to swing the other way."""
    peak, *near, _ = excursions(rows, reach)
    _, *far, _ = excursions(rows, max(reach, size // 4))
    amp1, amp2 = np.where(np.minimum(*near) > DEFAULT.max_ratio * np.maximum(*near), far, near)
    return peak, amp1, amp2


def _waveforms(values: Singles, mean: Singles, peak: Indices, first: Indices, size: int) -> Singles:
    """Around each peak, less the rumble beneath. A pulse that moves the mean far more than rumble does keeps it."""
    rumble = np.median(np.ptp(windows(mean, spread_indices(len(mean), 256), 3 * size), axis=1))
    beneath, before = windows(mean, peak - size, 2 * size), mean.take(first - size, mode="clip")[:, None]
    is_slow = np.abs(beneath - before).max(axis=1, keepdims=True, initial=0) > _ABOVE_RUMBLE * rumble
    return np.asarray(windows(values, peak - size, 2 * size) - np.where(is_slow, before, beneath))


def _quieter_half(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """Bursts may fill half the time, and a prediction that learned from them would foresee them too."""
    unrest = np.sum(np.diff(rows[:, :-1]) ** 2, axis=1)
    return np.asarray(rows[unrest <= np.median(unrest)])
