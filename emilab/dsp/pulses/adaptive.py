"""The adaptive detector for a signal that swings both ways: whiten, filter, noise level, peaks, measures."""

import math
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.arrays import (
    Indices,
    Singles,
    any_between,
    highest_between,
    highest_in_groups,
    spread_indices,
    steady_level,
    windows,
)
from emilab.dsp.pulses.clipping import Rails, leaps, restore_crests, split_runs
from emilab.dsp.pulses.measures import measure
from emilab.dsp.pulses.peaks import Humps, find_humps
from emilab.dsp.pulses.settings import FAST_RATE_HZ, PulseSettings
from emilab.dsp.pulses.table import Pulses
from emilab.dsp.whitening import (
    FITTED_ROWS,
    ORDER,
    ROUNDING_NOISE,
    centred,
    continued,
    filtered,
    history_rows,
    whitening_filter,
)

_BLOCK = 8
_WINDOW = 2 * _BLOCK
_SUDDEN = np.exp(-np.arange(_WINDOW) / 2.5)
_STRETCH, _STRETCHES = 512, 9
_RECURRING_S = 12.5e-6
_QUARTILE, _HIGHEST = 11.9, 26.0  # Of a stretch's energies, in Gaussian noise of the power 1.
_CROWDED, _FORESEEN = 4.0, 3.0
_HALF_STEP = 0.5  # With little noise, a slow wave is a staircase that is off by as much.
_REST, _BURST_BLOCKS = 3.2, 12
_COARSER, _SLOWEST_RATE_HZ, _FEWEST_MEANS = 4, 2e6, 1024
_HIGHER, _AS_STRONG = 1.2, 0.9


def adaptive_pulses(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, rails: Rails) -> Pulses:
    """Return the pulses in the samples, and in a fast signal also those in means of 4, 16, … samples.

    A long, smooth pulse is foreseen as interference is, until averaging makes it sudden.
    """
    (values, step), clipped = centred(stored), rails.touched(stored)
    crests, long_runs = split_runs(clipped)
    cut = restore_crests(values, clipped)

    def found_in(means: Singles, factor: int, known: Pulses) -> Pulses:
        found = _at_one_rate(means, long_runs // factor, rate_hz, settings, factor, known)
        near = found.sample - factor * (ORDER + _WINDOW), found.sample + factor * _WINDOW
        # A restored crest is an estimate, so a smaller pulse near it may be its error.
        by_clipping = found.height < highest_between(crests, np.abs(cut), *near)
        is_near_run = any_between(long_runs, near[0], found.sample + factor * ORDER)
        by_clipping |= is_near_run & ~any_between(leaps(values, long_runs), found.sample - _WINDOW, near[1])
        return replace(found, by_clipping=by_clipping)

    pulses, means, factor = found_in(values, 1, Pulses.none()), values, _COARSER
    while rate_hz >= max(FAST_RATE_HZ, factor * _SLOWEST_RATE_HZ) and len(values) >= factor * _FEWEST_MEANS:
        means = _in_blocks(means, _COARSER) @ np.full(_COARSER, 1 / _COARSER, np.float32)
        pulses = _merged(pulses, found_in(means, factor, pulses), factor)
        factor *= _COARSER
    return replace(pulses, amp1=pulses.amp1 * step, amp2=pulses.amp2 * step)


def _merged(fine: Pulses, coarse: Pulses, factor: int) -> Pulses:
    """A coarse pulse takes the place of the fine ones near it if it is clearly higher, as averaging only lowers."""
    near = coarse.sample - factor * ORDER, coarse.sample + factor * _WINDOW
    is_better = coarse.height > _HIGHER * highest_between(fine.sample, fine.height, *near)
    coarse = coarse[is_better & ~coarse.by_clipping]
    is_replaced = any_between(coarse.sample, fine.sample - factor * _WINDOW, fine.sample + factor * _WINDOW)
    both = Pulses.joined([fine[~is_replaced], coarse])
    return both[np.argsort(both.sample, kind="stable")]


def _at_one_rate(
    means: Singles, avoided: Indices, rate_hz: float, settings: PulseSettings, factor: int, known: Pulses
) -> Pulses:
    """`means` are those of `factor` samples. The prediction does not learn from those at `avoided`.

    Peaks that are weaker than a pulse already `known` there are that pulse.
    """
    taps = whitening_filter(history_rows(means, avoided, FITTED_ROWS if factor == 1 else FITTED_ROWS // 4))
    values = continued(means, taps, ORDER)
    residual = filtered(values, taps)

    # Filter 1: the energy of each window, which assumes nothing of a pulse's shape.
    power = residual * residual
    energy = _window_sums(power)
    if rate_hz >= FAST_RATE_HZ and (factor > 1 or _is_mostly_foreseen(values, residual)):
        # Bursts that come back within microseconds, as a switched supply's do, are this signal's noise.
        noise = (
            _by_stretch(energy, max(max(round(_RECURRING_S * rate_hz), _STRETCH) // factor, 2 * _WINDOW), 1.0)
            / _HIGHEST
        )
    else:
        noise = _by_stretch(energy, _STRETCH, 0.25) / _QUARTILE
    np.maximum(noise, _HALF_STEP**2, out=noise)
    strength = np.sqrt(np.maximum(energy / noise - _WINDOW, 0))
    if factor == 1:
        # Filter 2: matched to a sudden step, which it finds even within such bursts.
        power = _matched(residual, taps)
        noise, highest = _mean_power(_window_sums(power)), reduce(np.maximum, _in_blocks(power, _BLOCK).T)
        # The match also rises just ahead of a strong pulse, in windows that hold none of its energy.
        highest = np.minimum(np.maximum(highest[:-1], highest[1:]), 2 * energy)
        np.maximum(strength, np.sqrt(highest / noise), out=strength)

    peak, first, last = find_humps(strength, settings.threshold, _REST, _BURST_BLOCKS)
    at = peak * _BLOCK + windows(power, peak * _BLOCK, _WINDOW).argmax(axis=1)
    rival = highest_between(
        known.sample, known.strength, (at - 2 * ORDER) * factor, (at - ORDER + _WINDOW) * factor
    )
    is_new = (strength[peak] > _AS_STRONG * rival) & (at >= ORDER) & (at < ORDER + len(means))
    peak, humps = peak[is_new], Humps(at[is_new], first[is_new] * _BLOCK, last[is_new] * _BLOCK + _WINDOW - 1)
    pulses = measure(values, taps, humps, np.sqrt(noise[peak]), math.ceil(settings.reach(rate_hz) / factor))
    pulses = replace(
        pulses,
        sample=np.clip(pulses.sample - ORDER, 0, len(means) - 1) * factor + factor // 2,
        width_s=pulses.width_s * (factor / rate_hz),
        strength=strength[peak].astype(np.float64),
        fitted_step=pulses.fitted_step * np.uint16(factor),
    )
    pulses = pulses[np.argsort(pulses.sample)]
    # Two peaks whose measures lead to the same place are one pulse.
    firsts = np.flatnonzero(np.diff(pulses.sample, prepend=-np.inf) > factor * _WINDOW)
    return pulses[highest_in_groups(pulses.strength, firsts)]


def _is_mostly_foreseen(values: Singles, residual: Singles) -> bool:
    """Return whether the signal's steepest parts are ringing that whitening removes, and not sudden pulses."""
    at = spread_indices(len(values) - 1, _STRETCH * _WINDOW)
    steps, left = np.quantile(np.abs([values[at + 1] - values[at], residual[at]]), 0.995, axis=1)
    return bool(steps > _FORESEEN * left)


def _matched(residual: Singles, taps: Floats) -> Singles:
    """Return the power of the filter that is matched to a sudden step, as whitening leaves it."""
    signature = np.convolve(taps, _SUDDEN)[: min(2 * _WINDOW, len(taps))]
    match = filtered(residual, signature[::-1] / np.linalg.norm(signature), len(signature) - 1)
    return np.square(match, out=match)


def _mean_power(energy: Singles) -> Singles:
    """Return the noise's power at each window. It allows for bursts, but a crowd of pulses raises it little."""
    mean = np.minimum(_by_stretch(energy, _STRETCH), _CROWDED * _by_stretch(energy, _STRETCH, 0.1))
    return np.asarray(np.maximum(mean / _WINDOW, ROUNDING_NOISE**2), np.float32)


def _by_stretch(energy: Singles, samples: int, share: float | None = None) -> Singles:
    """Return at each window the median, over the stretches of `samples` around it, of their quantile or mean."""
    size = min(samples // _BLOCK, len(energy))
    rows = _in_blocks(energy, size)
    levels = rows.mean(axis=1) if share is None else np.sort(rows, axis=1)[:, int(share * (size - 1))]
    repeats = np.diff(np.arange(len(levels)) * size, append=len(energy))
    return np.repeat(steady_level(levels, _STRETCHES), repeats)


def _window_sums(values: Singles) -> Singles:
    """Return the sum of 16 values from every eighth on."""
    blocks = _in_blocks(values, _BLOCK) @ np.ones(_BLOCK, np.float32)
    return np.asarray(blocks[:-1] + blocks[1:])


def _in_blocks(values: Singles, size: int) -> Singles:
    return values[: len(values) // size * size].reshape(-1, size)
