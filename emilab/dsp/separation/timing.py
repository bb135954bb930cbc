"""Pulses that keep time: a thyristor bridge's narrow stripes of phase, and a converter's even train."""

from collections.abc import Iterator

import numpy as np

from emilab.core.recording import Floats
from emilab.dsp.arrays import MEDIAN_PER_SIGMA, Flags, Indices, highest_in_groups, running_quantile

_FEWEST_TURNS = 12
_BINS = 720
_HALF_WIDTH, _FLANK = 1.5 / 360, 3  # In turns, and in widths.
_LEAST_OCCUPIED, _ABOVE_FLANKS, _CHANCE_SIGMAS = 0.12, 1.33, 5.0
_FEWEST_STRIPES, _SLACK = 4, 4 / 360
_FOLLOWED, _BEATS_IN_PART = 101, 150  # Pulses.
_TRAIN_HALF_WIDTH = 0.03
_MOST_TIME_BINS, _LINES_TRIED = 1 << 18, 4


def in_stripes(turns: Floats, height: Floats, turns_per_sample: float) -> Flags:
    """Return which pulses lie in narrow stripes of mains phase, one in each cycle, as an exciter's do.

    Discharges can make a stripe or two as well, so four or more must lie multiples of 60° apart.
    """
    chosen, cycles = np.zeros(len(turns), np.bool_), np.ptp(turns) if len(turns) else 0
    half_width = max(_HALF_WIDTH, turns_per_sample)
    if cycles < _FEWEST_TURNS or half_width > 3 * _HALF_WIDTH:
        return chosen
    stripes = _stripes(turns, half_width, _LEAST_OCCUPIED * cycles)
    is_of_family = np.abs(_wrapped(6 * (stripes[:, None] - stripes))) < 6 * _SLACK
    bridge = stripes[is_of_family.sum(axis=1) >= _FEWEST_STRIPES]
    if not len(bridge):
        return chosen
    # The mains that other pulses helped to follow may wander a little against the stripes.
    turns = _followed(turns, bridge, half_width)
    for stripe in _stripes(turns, half_width, _LEAST_OCCUPIED * cycles / 2):
        if np.abs(_wrapped(12 * (stripe - bridge))).min() < 12 * _SLACK:
            chosen[_one_each_turn(turns - stripe, height, half_width)] = True
    return chosen


def in_train(sample: Indices, height: Floats, samples_per_cycle: float) -> Flags:
    """Return which pulses come at one steady rate, four times a mains cycle or more."""
    chosen = np.zeros(len(sample), np.bool_)
    if len(sample) < _FEWEST_TURNS:
        return chosen
    length = int(sample[-1] - sample[0])
    time, cycles = (sample - sample[0]) / length, length / samples_per_cycle
    for beats in _lines(time, length, max(_FEWEST_TURNS, (_FEWEST_STRIPES - 0.5) * cycles)):
        half_width = max(_TRAIN_HALF_WIDTH, 1.5 * beats / length)
        if half_width > 1 / 8:
            continue
        turns = _steadied(time * beats, half_width)
        members, off = _one_each_turn(turns, height, half_width), np.abs(_wrapped(turns)) / half_width
        at_beats, *flanks = np.bincount(off.astype(np.intp), minlength=4)[:4]
        beside = max(flanks[0], np.mean(flanks))
        # A stripe or two of discharges fall on some beats of any multiple of the mains frequency.
        per_cycle = round(beats / max(cycles, 1))
        places = np.bincount(np.rint(turns[members]).astype(np.intp) % per_cycle)
        if (
            at_beats - 2 * beside
            > max(_LEAST_OCCUPIED * beats, _CHANCE_SIGMAS * np.sqrt(beside), _FEWEST_TURNS - 1)
            and np.count_nonzero(places > _LEAST_OCCUPIED * beats / per_cycle) >= _FEWEST_STRIPES
        ):
            chosen[members] = True
            break
    return chosen


def _lines(time: Floats, length: int, slowest: float) -> Iterator[float]:
    """Yield the rates behind the strongest lines in the spectrum of times from 0 to 1, in beats per whole."""
    bins = 1 << min(length, _MOST_TIME_BINS, 64 * len(time)).bit_length() - 1
    counts = np.bincount(np.rint(time * (bins - 1)).astype(np.intp))
    power = np.abs(np.fft.rfft(counts, 2 * bins)) ** 2 / len(time)
    beats = np.arange(len(power)) * (bins - 1) / (2 * bins)
    power[(beats < slowest) | (beats * _LEAST_OCCUPIED > len(time))] = 0
    for _ in range(_LINES_TRIED):
        top = int(power.argmax())
        if power[top] < np.log(len(power)):  # The highest that chance gives.
            return
        # A train's harmonics are as strong as its own rate.
        lower = np.rint(top / np.arange(16, 0, -1)).astype(np.intp).clip(1, bins - 1)[:, None] + [-1, 0, 1]
        near = lower[np.argmax(power[lower].max(axis=1) > power[top] / 2)]
        line = near[power[near].argmax()]
        yield float(beats[line])
        power[max(line - 8, 0) : line + 9] = 0


def _wrapped(turns: Floats) -> Floats:
    return np.asarray(turns - np.rint(turns))


def _steadied(turns: Floats, half_width: float) -> Floats:
    """Return the turns less the slow drift of the sharpest stripe in them, so that a train lies at whole ones."""
    parts = int(np.clip(turns[-1] / _BEATS_IN_PART, 4, 64))
    part, bins = np.minimum(turns * (parts / turns[-1]), parts - 1).astype(np.intp), round(2 / half_width)
    counts = np.bincount(part * bins + (turns * bins).astype(np.intp) % bins, minlength=parts * bins).reshape(
        parts, bins
    )
    inside = sum(np.roll(counts, shift, axis=1) for shift in range(-2, 3))
    excess = inside - (np.roll(inside, 6, axis=1) + np.roll(inside, -6, axis=1)) / 2 + counts / 2
    drift = np.unwrap((excess.argmax(axis=1) + 0.5) / bins, period=1)
    middles = (np.arange(parts) + 0.5) * (turns[-1] / parts)
    slope = np.median(np.diff(drift)) / (middles[1] - middles[0])
    rest = running_quantile(np.unwrap(drift - slope * middles, period=1), 3, 0.5)
    return _followed(turns - slope * turns - np.interp(turns, middles, rest), np.zeros(1), half_width)


def _followed(turns: Floats, stripes: Floats, half_width: float) -> Floats:
    """Return the turns less what the pulses near these stripes wander off them."""
    off = _wrapped(turns[:, None] - stripes)
    off = off[np.arange(len(off)), np.abs(off).argmin(axis=1)]
    is_near = np.abs(off) < 2 * half_width
    if not is_near.any():
        return turns
    wander: Floats = np.interp(turns, turns[is_near], running_quantile(off[is_near], _FOLLOWED, 0.5))
    return turns - wander


def _stripes(turns: Floats, half_width: float, fewest: float) -> Floats:
    """Return the phases, in turns, at which so many more pulses gather than on either side."""
    counts = np.bincount((turns % 1 * _BINS).astype(np.intp) % _BINS, minlength=_BINS)
    half = round(half_width * _BINS)
    inside = sum(np.roll(counts, shift) for shift in range(-half, half + 1))
    beside = np.maximum(np.roll(inside, _FLANK * half), np.roll(inside, -_FLANK * half))
    excess = inside - beside + 1e-3 * counts
    is_top = excess >= np.max(
        [np.roll(excess, shift) for shift in range(-_FLANK * half, _FLANK * half + 1)], axis=0
    )
    is_clear = (excess > np.maximum(fewest, _CHANCE_SIGMAS * np.sqrt(2 * beside))) & (
        inside > _ABOVE_FLANKS * beside
    )
    return np.asarray((np.flatnonzero(is_top & is_clear) + 0.5) / _BINS)


def _one_each_turn(turns: Floats, height: Floats, half_width: float) -> Indices:
    """Return in each turn the pulse near its start that is most like the others there, in time and height."""
    near = np.flatnonzero(np.abs(_wrapped(turns)) < 3 * half_width)
    if not len(near):
        return near
    traits = np.stack([_wrapped(turns[near]), np.log(height[near])])
    firsts = np.flatnonzero(np.diff(np.rint(turns[near]), prepend=-np.inf))
    misfit = np.abs(traits[0])
    for _ in range(2):
        best = highest_in_groups(-misfit, firsts)
        off = np.abs(traits - np.median(traits[:, best], axis=1, keepdims=True))
        sigma = np.maximum(
            np.median(off[:, best], axis=1, keepdims=True) / MEDIAN_PER_SIGMA, [[half_width / 4], [0.1]]
        )
        misfit = np.sum((off / sigma) ** 2, axis=0)
    best = highest_in_groups(-misfit, firsts)
    return np.asarray(near[best[misfit[best] < _CHANCE_SIGMAS**2]])
