"""The adaptive detector for a signal that swings both ways: whiten, filter, noise level, peaks, measures."""

import math
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.arrays import Indices, Singles, any_between, highest_between, running_quantile, windows
from emilab.dsp.pulses.clipping import Rails, caused_by_long_runs, restore_crests, split_runs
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
_SUDDEN = np.exp(-np.arange(16) / 2.5)
_STRETCH, _STRETCHES = 512, 9
_RECURRING_S = 12.5e-6
# Gaussian noise: the lower quartile and the usual highest of a stretch's energies, and its mean magnitude.
_QUARTILE, _HIGHEST, _MAGNITUDE = 11.9, 31.0, math.sqrt(2 / math.pi)
_REST, _BURST_BLOCKS = 3.2, 12
_COARSER, _SLOWEST_RATE_HZ, _FEWEST_MEANS = 4, 2e6, 1024
_CLEARER, _CROWDED = 1.5, 3.0


def adaptive_pulses(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, rails: Rails) -> Pulses:
    """Return the pulses in the samples, and in a fast signal also those in means of 4, 16, … samples.

    A long, smooth pulse is foreseen as interference is, until averaging makes it sudden.
    """
    values, step = centred(stored)
    clipped, factor = rails.touched(stored), 1
    pulses = _at_one_rate(values, clipped, rate_hz, settings, 1)
    while (
        rate_hz >= FAST_RATE_HZ
        and rate_hz / (factor := factor * _COARSER) >= _SLOWEST_RATE_HZ
        and len(values) >= _COARSER * _FEWEST_MEANS
    ):
        values = _in_blocks(values, _COARSER) @ np.full(_COARSER, 1 / _COARSER, np.float32)
        means_clipped = np.unique(np.minimum(split_runs(clipped)[1] // factor, len(values) - 1))
        pulses = _clearer_of(pulses, _at_one_rate(values, means_clipped, rate_hz, settings, factor), factor)
    return replace(pulses, amp1=pulses.amp1 * step, amp2=pulses.amp2 * step)


def _clearer_of(fine: Pulses, coarse: Pulses, factor: int) -> Pulses:
    """A coarse pulse takes the place of the fine ones near it, if it stands out much more than they do together."""
    first, stop = np.searchsorted(
        fine.sample, [coarse.sample - factor * ORDER, coarse.sample + factor * _WINDOW]
    )
    energy = np.concatenate([[0], np.cumsum(fine.strength**2)])
    coarse = coarse[(coarse.strength**2 > _CLEARER**2 * (energy[stop] - energy[first])) & ~coarse.by_clipping]
    is_replaced = any_between(coarse.sample, fine.sample - factor * _WINDOW, fine.sample + factor * _WINDOW)
    both = Pulses.joined([fine[~is_replaced], coarse])
    return both[np.argsort(both.sample, kind="stable")]


def _at_one_rate(
    means: Singles, clipped: Indices, rate_hz: float, settings: PulseSettings, factor: int
) -> Pulses:
    """`means` are those of `factor` samples, and `clipped` are indices into them."""
    rows = FITTED_ROWS if factor == 1 else FITTED_ROWS // 4
    taps = whitening_filter(history_rows(means, clipped, rows))
    values, (crests, long_runs) = continued(means, taps, ORDER), split_runs(clipped + ORDER)
    cut = restore_crests(values, taps, crests)
    if len(crests):
        # The highest swings were left out of the first fit, and would not be foreseen.
        taps = whitening_filter(history_rows(values, long_runs, rows))
    residual = filtered(values, taps)

    energy = _window_sums(residual * residual)
    noise_power = usual_power = _by_stretch(energy, _STRETCH // _BLOCK, 0.25) / _QUARTILE
    if rate_hz >= FAST_RATE_HZ:
        # Bursts that come back within microseconds, as a switched supply's do, are this signal's noise.
        noise_power = (
            _by_stretch(energy, max(round(_RECURRING_S * rate_hz), _STRETCH) // factor // _BLOCK, 1.0)
            / _HIGHEST
        )
    strength = np.sqrt(np.maximum(energy / np.maximum(noise_power, ROUNDING_NOISE**2) - _WINDOW, 0))
    if factor == 1:
        np.maximum(strength, _sudden_strength(residual, taps), out=strength)

    peak, first, last = find_humps(strength, settings.threshold, _REST, _BURST_BLOCKS)
    at = peak * _BLOCK + np.abs(windows(residual, peak * _BLOCK, _WINDOW)).argmax(axis=1)
    by_clipping = caused_by_long_runs(values, at, long_runs, ORDER)
    # A restored crest is an estimate, so a smaller step near it may be its error.
    by_clipping |= np.abs(residual[at]) < highest_between(crests, np.abs(cut), at - ORDER, at + _WINDOW)

    humps, reach = (
        Humps(at, first * _BLOCK, last * _BLOCK + _WINDOW - 1),
        math.ceil(settings.reach(rate_hz) / factor),
    )
    noise = np.sqrt(np.maximum(usual_power[peak], ROUNDING_NOISE**2))
    pulses = measure(values, taps, humps, noise, reach, by_clipping)
    pulses = replace(
        pulses,
        sample=np.clip(pulses.sample - ORDER, 0, len(means) - 1) * factor + factor // 2,
        width_s=pulses.width_s * (factor / rate_hz),
        strength=strength[peak].astype(np.float64),
        by_clipping=by_clipping,
        fitted_step=pulses.fitted_step * np.uint16(factor),
    )
    return pulses[np.unique(pulses.sample, return_index=True)[1]]


def _in_blocks(values: Singles, size: int) -> Singles:
    return values[: len(values) // size * size].reshape(-1, size)


def _window_sums(values: Singles) -> Singles:
    """Return the sum of 16 values from every eighth on."""
    blocks = _in_blocks(values, _BLOCK) @ np.ones(_BLOCK, np.float32)
    return np.asarray(blocks[:-1] + blocks[1:])


def _by_stretch(values: Singles, size: int, share: float | None = None) -> Singles:
    """Return at each value the median, over the stretches of `size` around it, of their quantile or mean."""
    size = min(size, len(values))
    stretches = _in_blocks(values, size)
    quantiles = (
        stretches.mean(axis=1) if share is None else np.sort(stretches, axis=1)[:, int(share * (size - 1))]
    )
    repeats = np.diff(np.arange(len(quantiles)) * size, append=len(values))
    return np.repeat(running_quantile(quantiles, _STRETCHES, 0.5), repeats)


def _sudden_strength(residual: Singles, taps: Floats) -> Singles:
    """Return each window's highest match with a sudden step as whitening leaves it, in noise levels."""
    signature = np.convolve(taps, _SUDDEN)[: min(2 * _WINDOW, len(taps))]
    match = filtered(residual, signature[::-1] / np.linalg.norm(signature), len(signature) - 1)
    np.abs(match, out=match)
    sums, size = _window_sums(match) / (_WINDOW * _MAGNITUDE), _STRETCH // _BLOCK
    # The mean allows for bursts of interference, but a crowd of pulses must not raise it far.
    noise = _by_stretch(np.minimum(sums, _CROWDED * _by_stretch(sums, size, 0.25)), size)
    highest = reduce(np.maximum, _in_blocks(match, _BLOCK).T)
    return np.asarray(np.maximum(highest[:-1], highest[1:]) / np.maximum(noise, ROUNDING_NOISE))
