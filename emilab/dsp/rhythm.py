"""The mains frequency and its drift, followed from the times at which a signal is active.

The pattern of each few cycles is reduced to its harmonics. In each window of about two seconds, the right
frequency is the one at which they add up. The windows' patterns are then turned until they match.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats

Harmonics = NDArray[np.complex128]

_FEWEST_CYCLES, _FEWEST_PULSES = 4, 6
_WINDOW_S, _LONG_WINDOW_S = 2.0, 10.0
_BLOCKS_IN_WINDOW = 40
_BINS = 64
_ORDERS = np.arange(1, 13)
_TO_HARMONICS = np.exp(-2j * np.pi * np.outer(np.arange(_BINS), _ORDERS) / _BINS).view(np.float64)
# Mains patterns repeat 1, 2, 3 or 6 times a cycle. This tells six a cycle at 50 Hz from five at 60 Hz.
_WEIGHTS = np.array([1.5, 2, 0.8, 1, 0.3, 1, 0.2, 0.4, 0.4, 0.2, 0.2, 0.6])
_OFFSETS_HZ = np.linspace(-0.4, 0.4, 161)
_USUAL_OFFSET_HZ, _USUAL_CHANGE_HZ = 0.08, 0.015
_OFFSET_COST = 0.5 * (_OFFSETS_HZ / _USUAL_OFFSET_HZ) ** 2
_CHANGE_COST = 0.5 * ((_OFFSETS_HZ[:, None] - _OFFSETS_HZ) / _USUAL_CHANGE_HZ) ** 2
_SLIPS = np.linspace(-0.07, 0.07, 141)  # Turns, from one window to the next.
_USUAL_SLIP = 0.01
_SLIP_COST = 0.5 * (_SLIPS / _USUAL_SLIP) ** 2
_SLIPPED = np.exp(-2j * np.pi * np.outer(_SLIPS, _ORDERS))
_CHANCE_SIGMAS, _LONG_CHANCE_SIGMAS, _PATH_SIGMAS = 4.0, 5.5, 0.8
_HINT_SIGMAS = 1.0  # Too little to follow a drift, but better than a blind choice of 50 or 60 Hz.


class _Track(NamedTuple):
    """`harmonics` has the shape (windows, blocks, orders), and `weights` are how many pulses each window holds."""

    nominal_hz: float
    score: float
    window_s: float
    offsets_hz: Floats
    harmonics: Harmonics
    weights: Floats


class Rhythm(NamedTuple):
    """`turns` of the mains have passed at `times_s`, which run from 0 to the end. None if only hinted at."""

    nominal_hz: float
    times_s: Floats | None = None
    turns: Floats | None = None


def find_rhythm(
    time_s: Floats, weight: Floats, duration_s: float, nominals: Sequence[float]
) -> Rhythm | None:
    """Return the rhythm of weighted events near the best of these frequencies, or None if chance explains it."""
    if duration_s * min(nominals) < _FEWEST_CYCLES or len(time_s) < _FEWEST_PULSES:
        return None
    track, certainty = _best_track(time_s, weight, duration_s, nominals, _WINDOW_S)
    if certainty > _CHANCE_SIGMAS:
        return _followed(track, duration_s)
    if duration_s > 2 * _WINDOW_S and weight.min() > 0:
        # Sparse pulses show their rhythm only in a long window. Each cycle has one vote, or a few bursts decide.
        _, cycle, crowd = np.unique(np.floor(time_s * nominals[0]), return_inverse=True, return_counts=True)
        steady, steadiness = _best_track(time_s, 1 / crowd[cycle], duration_s, nominals, _LONG_WINDOW_S)
        if steadiness > _LONG_CHANCE_SIGMAS:
            return _followed(steady, duration_s)
    return Rhythm(track.nominal_hz) if certainty > _HINT_SIGMAS else None


def _best_track(
    time_s: Floats, weight: Floats, duration_s: float, nominals: Sequence[float], window_s: float
) -> tuple[_Track, float]:
    """Return the track with the highest score, and how many standard deviations that is above chance."""
    track = max(
        (_track(time_s, weight, hz, duration_s, window_s) for hz in nominals), key=lambda each: each.score
    )
    sigmas = (track.score - _WEIGHTS.sum()) / float(np.linalg.norm(_WEIGHTS)) - _PATH_SIGMAS
    return track, sigmas * math.sqrt(len(track.offsets_hz))


def _track(time_s: Floats, weight: Floats, nominal_hz: float, duration_s: float, window_s: float) -> _Track:
    count, cycles = max(int(duration_s / window_s), 1), duration_s * nominal_hz
    block_cycles = max(int(cycles / count / _BLOCKS_IN_WINDOW), 1)
    blocks = math.ceil(cycles / count / block_cycles)
    count = math.ceil(cycles / block_cycles / blocks - 1e-9)
    turns = time_s * nominal_hz
    cell = (turns / block_cycles).astype(np.intp) * _BINS + ((turns * _BINS).astype(np.intp) & (_BINS - 1))
    size = count * blocks * _BINS
    tally = np.bincount(cell, weight, size)[:size].reshape(count, blocks, _BINS)
    harmonics = (tally @ _TO_HARMONICS).view(np.complex128)

    by_order = harmonics.transpose(2, 0, 1)
    # Divided so, a sum is 1 on average without a rhythm, however the pulses cluster.
    scale = 1 / (np.sqrt(np.vecdot(by_order, by_order).real) + 1e-30)
    by_order = (by_order * scale[:, :, None]).astype(np.complex64, order="C")
    sizes = np.abs(by_order @ _steering(blocks, block_cycles / nominal_hz))
    scores = (_WEIGHTS @ (sizes * sizes).reshape(len(_ORDERS), -1)).reshape(count, -1)
    path, weights = _likeliest_path(scores), np.abs(tally).sum(axis=(1, 2))
    score = float(scores[np.arange(count), path] @ (weights != 0) / np.count_nonzero(weights))
    return _Track(
        nominal_hz, score, blocks * block_cycles / nominal_hz, _OFFSETS_HZ[path], harmonics, weights
    )


@lru_cache(maxsize=16)
def _steering(blocks: int, block_s: float) -> NDArray[np.complex64]:
    """Return what undoes each offset's drift, shape (orders, blocks, offsets)."""
    from_middle_s = (np.arange(blocks) - (blocks - 1) / 2) * block_s
    return _turned(np.multiply.outer(_ORDERS, np.outer(from_middle_s, _OFFSETS_HZ))).astype(np.complex64)


def _turned(turns: Floats) -> Harmonics:
    return np.asarray(np.exp(-2j * np.pi * turns))


def _likeliest_path(scores: Floats) -> NDArray[np.intp]:
    """Viterbi's algorithm, for a frequency that stays near its nominal one and changes slowly."""
    total = scores[0] - _OFFSET_COST
    origins = []
    for window in scores[1:]:
        arriving = total - _CHANGE_COST
        origins.append(arriving.argmax(axis=1))
        total = window + arriving[np.arange(len(total)), origins[-1]]
    path = [total.argmax()]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return np.array(path[::-1])


def _followed(track: _Track, duration_s: float) -> Rhythm:
    """Sums the frequency to a phase, and corrects each window's against the pattern of those before it."""
    lead = (np.cumsum(track.offsets_hz) - track.offsets_hz / 2) * track.window_s
    blocks = track.harmonics.shape[1]
    from_middle_s = (np.arange(blocks) - (blocks - 1) / 2) * (track.window_s / blocks)
    drift = np.outer(track.offsets_hz, from_middle_s)[:, :, None] * _ORDERS
    at_middles = np.sum(track.harmonics * _turned(drift), axis=1)
    pattern, seen, correction = np.zeros(len(_ORDERS), np.complex128), 1.0, 0.0
    for window, (harmonics, weight) in enumerate(zip(at_middles, track.weights, strict=True)):
        expected = harmonics * _turned((lead[window] + correction) * _ORDERS)
        slip = int(np.argmax(2 * (_SLIPPED @ (expected * pattern.conj())).real / seen - _SLIP_COST))
        correction += _SLIPS[slip]
        lead[window] += correction
        pattern, seen = pattern + expected * _SLIPPED[slip], seen + weight
    # One more point at each end carries that window's own frequency to the end of the signal.
    middles = (np.arange(len(lead)) + 0.5) * track.window_s
    inside = middles < duration_s
    outer = [0, int(np.flatnonzero(inside)[-1])]
    ends = lead[outer] + track.offsets_hz[outer] * (np.array([0, duration_s]) - middles[outer])
    times_s = np.concatenate([[0], middles[inside], [duration_s]])
    turns = times_s * track.nominal_hz + np.concatenate([ends[:1], lead[inside], ends[1:]])
    return Rhythm(track.nominal_hz, times_s, turns - turns[0])
