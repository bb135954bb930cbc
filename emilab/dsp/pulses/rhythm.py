"""The mains frequency and its drift, followed from a train of pulses.

The pattern of each few cycles is reduced to its harmonics. In each window of about two seconds, the right
frequency is the one at which they add up. The windows' patterns are then turned until they match.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.mains import NOMINAL_HZ, Mains, assumed_mains
from emilab.dsp.pulses.table import Pulses

Harmonics = NDArray[np.complex128]

_FEWEST_CYCLES, _FEWEST_PULSES = 4, 6
_WINDOW_S = 2.0
_BLOCKS_IN_WINDOW = 40
_BINS = 64
_ORDERS = np.arange(1, 13)
# Mains patterns repeat 1, 2, 3 or 6 times a cycle. This tells six a cycle at 50 Hz from five at 60 Hz.
_WEIGHTS = np.array([1.5, 2, 0.8, 1, 0.3, 1, 0.2, 0.4, 0.4, 0.2, 0.2, 0.6])
_OFFSETS_HZ = np.linspace(-0.4, 0.4, 161)
_USUAL_OFFSET_HZ, _USUAL_CHANGE_HZ = 0.08, 0.015
_SLIPS = np.linspace(-0.07, 0.07, 141)  # Turns, from one window to the next.
_USUAL_SLIP = 0.01
_CHANCE_SIGMAS, _PATH_SIGMAS = 4.0, 0.8
_HINT_SIGMAS = 1.0  # Too little to follow a drift, but better than a blind choice of 50 or 60 Hz.


class _Track(NamedTuple):
    """`patterns` are each window's harmonics at its middle, and `weights` how many pulses they hold."""

    nominal_hz: float
    score: float
    window_s: float
    offsets_hz: Floats
    patterns: Harmonics
    weights: Floats


def mains_from_pulses(trains: Sequence[Pulses], rate_hz: float, length: int, mains_hz: float | None) -> Mains:
    """Relative phase, 0° at the first sample. Where the pulses keep no mains rhythm, the frequency is assumed."""
    nominals = (mains_hz,) if mains_hz else NOMINAL_HZ
    duration_s = length / rate_hz
    if duration_s * min(nominals) >= _FEWEST_CYCLES and sum(map(len, trains)) >= _FEWEST_PULSES:
        time_s = np.concatenate([train.sample for train in trains]) / rate_hz
        weight = np.concatenate([_weights(train) for train in trains if len(train)])
        track = max((_track(time_s, weight, hz, duration_s) for hz in nominals), key=lambda each: each.score)
        sigmas = (track.score - _WEIGHTS.sum()) / np.linalg.norm(_WEIGHTS) - _PATH_SIGMAS
        certainty = sigmas * math.sqrt(len(track.offsets_hz))
        if certainty > _CHANCE_SIGMAS:
            return _mains(track, rate_hz, length)
        if certainty > _HINT_SIGMAS:
            mains_hz = track.nominal_hz
    return assumed_mains(rate_hz, length, mains_hz)


def _weights(train: Pulses) -> Floats:
    """High pulses count for more, since a pattern may lie in the heights alone."""
    return np.asarray(np.minimum(train.strength / np.median(train.strength), 3))


def _track(time_s: Floats, weight: Floats, nominal_hz: float, duration_s: float) -> _Track:
    count, cycles = max(int(duration_s / _WINDOW_S), 1), duration_s * nominal_hz
    block_cycles = max(int(cycles / count / _BLOCKS_IN_WINDOW), 1)
    blocks = math.ceil(cycles / count / block_cycles)
    count = math.ceil(cycles / block_cycles / blocks - 1e-9)
    turns = time_s * nominal_hz
    cell = (turns / block_cycles).astype(np.intp) * _BINS + (turns * _BINS).astype(np.intp) % _BINS
    size = count * blocks * _BINS
    tally = np.bincount(cell, weight, size)[:size].reshape(count, blocks, _BINS)
    harmonics = np.stack([np.fft.rfft(window)[:, _ORDERS] for window in tally])

    from_middle_s = (np.arange(blocks) - (blocks - 1) / 2) * block_cycles / nominal_hz
    scores = np.zeros((count, len(_OFFSETS_HZ)))
    for order, order_weight, blockwise in zip(_ORDERS, _WEIGHTS, harmonics.transpose(2, 0, 1), strict=True):
        sums = blockwise @ _turned(order * np.outer(from_middle_s, _OFFSETS_HZ))
        # Divided so, a sum is 1 on average without a rhythm, however the pulses cluster.
        scores += (
            order_weight * np.abs(sums) ** 2 / (np.sum(np.abs(blockwise) ** 2, axis=1, keepdims=True) + 1e-9)
        )
    path, weights = _likeliest_path(scores), tally.sum(axis=(1, 2))
    drift = np.outer(_OFFSETS_HZ[path], from_middle_s)[:, :, None] * _ORDERS
    patterns = np.sum(harmonics * _turned(drift), axis=1)
    score = float(scores[np.arange(count), path][weights > 0].mean())
    return _Track(nominal_hz, score, blocks * block_cycles / nominal_hz, _OFFSETS_HZ[path], patterns, weights)


def _turned(turns: Floats) -> Harmonics:
    return np.asarray(np.exp(-2j * np.pi * turns))


def _likeliest_path(scores: Floats) -> NDArray[np.intp]:
    """Viterbi's algorithm, for a frequency that stays near its nominal one and changes slowly."""
    change_cost = 0.5 * ((_OFFSETS_HZ[:, None] - _OFFSETS_HZ) / _USUAL_CHANGE_HZ) ** 2
    total = scores[0] - 0.5 * (_OFFSETS_HZ / _USUAL_OFFSET_HZ) ** 2
    origins = []
    for window in scores[1:]:
        arriving = total - change_cost
        origins.append(arriving.argmax(axis=1))
        total = window + arriving[np.arange(len(total)), origins[-1]]
    path = [total.argmax()]
    for origin in reversed(origins):
        path.append(origin[path[-1]])
    return np.array(path[::-1])


def _mains(track: _Track, rate_hz: float, length: int) -> Mains:
    """Sums the frequency to a phase, and corrects each window's against the pattern of those before it."""
    lead = (np.cumsum(track.offsets_hz) - track.offsets_hz / 2) * track.window_s
    slipped, slip_cost = _turned(np.outer(_SLIPS, _ORDERS)), 0.5 * (_SLIPS / _USUAL_SLIP) ** 2
    pattern, seen, correction = np.zeros(len(_ORDERS), np.complex128), 1.0, 0.0
    for window, (harmonics, weight) in enumerate(zip(track.patterns, track.weights, strict=True)):
        expected = harmonics * _turned((lead[window] + correction) * _ORDERS)
        slip = int(np.argmax(2 * (slipped @ (expected * pattern.conj())).real / seen - slip_cost))
        correction += _SLIPS[slip]
        lead[window] += correction
        pattern, seen = pattern + expected * slipped[slip], seen + weight
    # One more point at each end carries that window's own frequency to the end of the signal.
    middles = (np.arange(len(lead)) + 0.5) * track.window_s * rate_hz
    inside = middles < length - 1
    last = np.flatnonzero(inside)[-1]
    ends = (
        lead[[0, last]] + track.offsets_hz[[0, last]] * (np.array([0, length]) - middles[[0, last]]) / rate_hz
    )
    knots = np.concatenate([[0], middles[inside], [length]])
    turns = knots * (track.nominal_hz / rate_hz) + np.concatenate([ends[:1], lead[inside], ends[1:]])
    return Mains("pulses", rate_hz, knots, turns - turns[0])
