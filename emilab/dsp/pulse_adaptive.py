"""The adaptive detector for fast signals: what linear prediction cannot foresee, over the local noise."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.pulse_clipping import Rails, any_between
from emilab.dsp.pulse_measures import Indices, excursions, running_quantile, summits, windows
from emilab.dsp.pulse_settings import PulseSettings
from emilab.dsp.pulse_shape import pulse_waveforms
from emilab.dsp.pulse_table import Pulses
from emilab.dsp.pulse_whitening import (
    ROUNDING_NOISE,
    Singles,
    centred,
    convolution_matrix,
    filtered,
    history_rows,
    whitening_filter,
)

_TEMPLATE = np.exp(-np.arange(16) / 2.5)
_PULSE_LENGTH = 32  # Samples that hold most of a whitened pulse.
_NOISE_BLOCK, _NOISE_BLOCKS = 256, 17
_SIGMA_PER_MEAN = math.sqrt(math.pi / 2)
_CANDIDATE = 4.5
_LONGEST_FITTED_REACH = 64

_BLUNT = 8.0  # A swing this many times the sudden step that it starts with is a burst of interference...
_CROWD = 1 / 4000  # ...if there are this many a sample.
_CROWD_MARGIN = 1.5

_ECHO_SHARE, _UNSETTLED = 0.6, 1.2
_TAIL_LENGTHS = 25  # For how many times the least distance between pulses one may ring on.
_BEFORE, _GUARD = 64, 8
_CLIPPING_LEAD, _CLIPPING_LAG = 8, 16


def adaptive_pulses(stored: NDArray[Any], rate_hz: float, settings: PulseSettings, rails: Rails) -> Pulses:
    """Whitens, filters for a sudden pulse as whitening leaves it, and takes the peaks above the threshold."""
    (values, step), clipped = centred(stored), rails.touched(stored)
    taps, reach = whitening_filter(history_rows(values, clipped)), settings.reach(rate_hz)
    signature = np.convolve(taps, _TEMPLATE)[: min(_PULSE_LENGTH, len(taps))]
    gain = float(np.linalg.norm(signature))
    match = filtered(values, np.convolve(taps, signature[::-1] / gain), len(signature) - 1)
    np.abs(match, out=match)
    apart = max(_PULSE_LENGTH, 2 * reach)
    at, noise = _candidates(match, min(_CANDIDATE, settings.threshold), apart)

    in_crowd = _in_crowd(values, at, match[at] / gain)
    strength = match[at] / (noise * np.where(in_crowd, _CROWD_MARGIN, 1))
    above = strength > settings.threshold
    at, noise, strength = at[above], noise[above], strength[above]
    by_clipping = _by_clipping(values, taps, at, settings.threshold * noise, clipped)
    new, free = by_clipping.copy(), at[~by_clipping]
    new[~by_clipping] = ~_in_tail(values, taps, free, match[free], noise[~by_clipping], settings.threshold, apart)
    at, noise, strength, by_clipping = at[new], noise[new], strength[new], by_clipping[new]

    if reach <= _LONGEST_FITTED_REACH:
        starts, rows = pulse_waveforms(values, taps, at, noise, reach)
    else:
        starts, rows = at - reach, windows(values, at - reach, 3 * reach)
    peak, amp1, amp2, width = excursions(rows, reach)
    sample = np.clip(starts + peak, 0, len(stored) - 1)
    pulses = Pulses.unjudged(sample, amp1 * step, amp2 * step, width / rate_hz, strength)
    return replace(pulses, by_clipping=by_clipping)[np.argsort(sample, kind="stable")]


def _candidates(match: Singles, least: float, apart: int) -> tuple[Indices, Floats]:
    """The peaks of `least` noise levels or more, and the noise level at each."""
    size = min(_NOISE_BLOCK, len(match))
    blocks = match[: len(match) // size * size].reshape(-1, size)
    means = blocks @ np.full(size, _SIGMA_PER_MEAN / size, np.float32)
    noise = np.maximum(running_quantile(means, _NOISE_BLOCKS, 0.5), ROUNDING_NOISE)
    in_blocks = np.flatnonzero(blocks > least * noise[:, None])
    in_rest = blocks.size + np.flatnonzero(match[blocks.size :] > least * noise[-1])
    at = summits(match, np.concatenate([in_blocks, in_rest]), apart)
    return at, noise.take(at // size, mode="clip").astype(np.float64)


def _in_crowd(values: Singles, at: Indices, sudden: Singles) -> NDArray[np.bool_]:
    """Interference that comes in bursts is foreseen but for each burst's onset, which is blunt."""
    swing = np.ptp(windows(values, at, _PULSE_LENGTH), axis=1) / 2
    blunt = swing > _BLUNT * sudden
    return np.asarray(blunt & (np.count_nonzero(blunt) > max(_CROWD * len(values), 10)))


def _errors(values: Singles, taps: Floats, starts: Indices, size: int) -> Singles:
    history = len(taps) - 1
    return np.asarray(windows(values, starts - history, history + size) @ convolution_matrix(taps, size))


def _in_tail(
    values: Singles, taps: Floats, at: Indices, height: Singles, noise: Floats, threshold: float, apart: int
) -> NDArray[np.bool_]:
    """Until a pulse has died away, a peak that is weak beside its ringing, or beside the pulse, is part of it."""
    earlier = np.zeros(len(at), np.float32)
    for back in range(1, min(_TAIL_LENGTHS, len(at))):
        is_near = at[back:] - at[:-back] < _TAIL_LENGTHS * apart
        earlier[back:] = np.maximum(earlier[back:], height[:-back] * is_near)
    follows = np.flatnonzero(earlier)
    errors = _errors(values, taps, at[follows] - _GUARD - _BEFORE, _BEFORE)
    ringing = np.zeros(len(at))
    ringing[follows] = np.abs(errors).mean(axis=1) * _SIGMA_PER_MEAN
    is_echo = (height < _ECHO_SHARE * earlier) & (ringing > _UNSETTLED * noise)
    return np.asarray(is_echo | (height < threshold * ringing))


def _by_clipping(values: Singles, taps: Floats, at: Indices, least: Floats, clipped: Indices) -> NDArray[np.bool_]:
    """Which are beside clipped samples, unless they drove the signal to the rail themselves.

    Clipping falls short of the prediction, whereas a pulse jumps beyond it, at or before the first clipped sample.
    """
    beside = any_between(clipped, at - _CLIPPING_LAG, at + _CLIPPING_LEAD)
    near = np.flatnonzero(beside)
    first = clipped[np.searchsorted(clipped, at[near] - _CLIPPING_LAG)]
    errors = _errors(values, taps, first - _CLIPPING_LEAD, _CLIPPING_LEAD + 1)
    jumped = (errors * np.sign(values[first])[:, None]).max(axis=1, initial=0) > least[near]
    beside[near] = ~jumped | any_between(clipped, first - len(taps) - _CLIPPING_LEAD, first - 1)
    return beside
