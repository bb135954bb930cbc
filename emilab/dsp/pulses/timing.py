"""Pulses that keep time: a thyristor bridge's narrow stripes of phase, and a converter's even train."""

import numpy as np

from emilab.core.recording import Floats
from emilab.dsp.arrays import Flags, Indices, highest_in_groups, running_quantile

_FEWEST_TURNS = 12
_BINS = 720
_HALF_WIDTH, _FLANK = 1.5 / 360, 3  # In turns, and in widths.
_LEAST_OCCUPIED, _CHANCE_SIGMAS = 0.12, 5.0
_SLACK = 4 / 360
_FOLLOWED = 31  # Pulses.
_TRAIN_HALF_WIDTH, _TRAIN_OCCUPIED = 0.03, 0.6
_MOST_TIME_BINS, _LINES_TRIED, _SLOWEST_TRAIN = 1 << 18, 3, 2.5


def in_stripes(turns: Floats, height: Floats, turns_per_sample: float) -> Flags:
    """Return which pulses lie in narrow stripes of mains phase, one in each cycle, as an exciter's do.

    A bridge fires alike in both half cycles, so a stripe must lie a multiple of 30° from two that are opposite.
    """
    chosen, cycles = np.zeros(len(turns), np.bool_), np.ptp(turns) if len(turns) else 0
    half_width = max(_HALF_WIDTH, turns_per_sample)
    if cycles < _FEWEST_TURNS or half_width > 3 * _HALF_WIDTH:
        return chosen
    stripes = _stripes(turns, half_width, _LEAST_OCCUPIED * cycles)
    paired = stripes[(np.abs(_wrapped(stripes[:, None] - stripes - 0.5)) < _SLACK).any(axis=1)]
    if not len(paired):
        return chosen
    # The mains that other pulses helped to follow may wander a little against the stripes.
    off = _wrapped(turns[:, None] - paired)
    off = off[np.arange(len(off)), np.abs(off).argmin(axis=1)]
    is_near = np.abs(off) < 2 * half_width
    turns = turns - np.interp(
        turns, turns[is_near], running_quantile(off[is_near], _FOLLOWED * len(paired), 0.5)
    )
    for stripe in _stripes(turns, half_width, _LEAST_OCCUPIED * cycles / 2):
        if np.abs(_wrapped(12 * (stripe - paired))).min() < 12 * _SLACK:
            chosen[_one_each_turn(turns - stripe, height, half_width)] = True
    return chosen


def in_train(sample: Indices, height: Floats, samples_per_cycle: float) -> Flags:
    """Return which pulses come at one steady rate, well above that of the mains, and seldom miss a beat."""
    chosen = np.zeros(len(sample), np.bool_)
    if len(sample) < _FEWEST_TURNS:
        return chosen
    time = (sample - sample[0]) / (sample[-1] - sample[0])
    bins = 1 << int(min(sample[-1] - sample[0], _MOST_TIME_BINS, 64 * len(sample))).bit_length() - 1
    power = np.abs(np.fft.rfft(np.bincount((time * (bins - 1) + 0.5).astype(np.intp)), 2 * bins)) ** 2 / len(
        time
    )
    beats = np.arange(len(power)) * (bins - 1) / (2 * bins)
    slowest = max(_FEWEST_TURNS, _SLOWEST_TRAIN * (sample[-1] - sample[0]) / samples_per_cycle)
    power[(beats < slowest) | (beats * _TRAIN_OCCUPIED > len(time))] = 0
    for _ in range(_LINES_TRIED):
        line = int(power.argmax())
        if power[line] < np.log(len(power)):
            break
        # A train's harmonics are as strong as its own rate.
        parts = (round(line / part) - 1 for part in range(16, 0, -1))
        line = next(
            at + int(power[at : at + 3].argmax())
            for at in parts
            if at >= 0 and power[at : at + 3].max() > power[line] / 2
        )
        half_width = max(_TRAIN_HALF_WIDTH, 1.5 * beats[line] / (sample[-1] - sample[0]))
        turns = _steadied(time * beats[line])
        members = _one_each_turn(turns, height, half_width)
        off = np.abs(_wrapped(turns))
        beside = np.count_nonzero((off > 2 * half_width) & (off < 4 * half_width)) / 2
        if half_width < 0.125 and len(members) > max(_TRAIN_OCCUPIED * beats[line], 3 * beside):
            chosen[members] = True
            break
        power[max(line - 8, 0) : line + 9] = 0
    return chosen


def _wrapped(turns: Floats) -> Floats:
    return np.asarray(turns - np.rint(turns))


def _steadied(turns: Floats) -> Floats:
    """Return the turns less the slow drift of the pulses' mean phase, so that a train lies at whole ones."""
    for order in (1, 4):
        parts = np.array_split(np.arange(len(turns)), max(min(len(turns) // _FOLLOWED, 16), 2))
        firsts = np.array([part[0] for part in parts])
        drift = np.angle(np.add.reduceat(np.exp(2j * np.pi * order * turns), firsts))
        middles = [turns[part].mean() for part in parts]
        drift = np.unwrap(drift) / (2 * np.pi * order)
        line = np.polynomial.Polynomial.fit(middles, drift, 1)
        turns = turns - line(turns) - np.interp(turns, middles, drift - line(np.array(middles)))
    return turns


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
    is_clear = (excess > np.maximum(fewest, _CHANCE_SIGMAS * np.sqrt(2 * beside))) & (excess > beside / 3)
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
        sigma = np.maximum(np.median(off[:, best], axis=1, keepdims=True) / 0.6745, [[half_width / 4], [0.1]])
        misfit = np.sum((off / sigma) ** 2, axis=0)
    best = highest_in_groups(-misfit, firsts)
    return np.asarray(near[best[misfit[best] < _CHANCE_SIGMAS**2]])
