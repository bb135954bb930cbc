"""The quasi-peak detector and its meter, for many frequencies at once.

With the envelope A, the detector's voltage U and cos θ = U/A, a diode charges it while A > U:

    dU/dt = A (sin θ − θ cos θ) k / (π T_charge) − U / T_discharge

Within a segment much shorter than the discharge, the order of the envelope's samples hardly matters. So each
segment is reduced to a few levels, finest at the top, and the equation takes whole segments as its steps.
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import numpy as np

from emilab.dsp.arrays import Singles
from emilab.dsp.receiver.bands import Band

STEADY_S = 0.025
"""Repeated, a capture this short leaves the detector's voltage nearly constant."""

_SEGMENTS_PER_DISCHARGE = 32
_GROUP_RATIO = 1.6
_MOST_ITERATIONS = 6
_TOLERANCE = 0.03
_ONSET = math.sqrt(8) / 3
_TOP_SHARE = 1 / 16
_TINY = np.float32(1e-30)


class Segment(NamedTuple):
    """An envelope that stays at each of `levels`, shape (groups, frequencies), for the time in `dwell_s`."""

    levels: Singles
    dwell_s: Singles
    duration_s: float


def segment_length(band: Band, interval_s: float) -> int:
    """Return the number of an envelope's samples that make a segment."""
    return max(round(band.discharge_s / _SEGMENTS_PER_DISCHARGE / interval_s), 1)


@lru_cache(maxsize=16)
def group_sizes(length: int) -> Singles:
    """Return how many of a segment's samples make each level: three quarters, then ever fewer up to the top one."""
    quarter, ranks = length // 4, [0]
    while ranks[-1] < length - 3 * quarter:
        ranks.append(min(max(int(ranks[-1] * _GROUP_RATIO), ranks[-1] + 1), length - 3 * quarter))
    return np.array([quarter] * 3 + list(np.diff(ranks)[::-1]), np.float32)


@lru_cache(maxsize=16)
def _averaging(length: int) -> Singles:
    sizes = group_sizes(length)[3:]
    return np.repeat(np.diag(1 / sizes), sizes.astype(int), axis=0)


def ranked(band: Band, envelopes: Singles, length: int) -> Singles:
    """Return the envelopes cut into segments that are each sorted, shape (frequencies, segments, length).

    The lower three quarters stay unsorted where the top alone holds the detector above them, as in noise.
    Zeros fill the last segment. `envelopes` is overwritten.
    """
    if rest := -envelopes.shape[1] % length:
        envelopes = np.pad(envelopes, ((0, 0), (0, rest)))
    segments = envelopes.reshape(len(envelopes), -1, length)
    # Floats of one sign sort as their bits do, and integers sort faster.
    bits, lower = segments.view(np.int32), length // 4 * 3
    bits.partition(lower)
    bits[..., lower:].sort()
    held = segments[..., -math.ceil(_TOP_SHARE * length)] * _steady_share(band, _TOP_SHARE)
    charging = segments[..., lower] > held
    bits[charging] = np.sort(bits[charging])
    return segments


def grouped(segments: Singles) -> Singles:
    """Return the levels of `ranked` segments, shape (segments, groups, frequencies)."""
    rows = segments.reshape(-1, segments.shape[2])
    quarter = rows.shape[1] // 4
    lower = np.einsum("ijk->ij", rows[:, : 3 * quarter].reshape(len(rows), 3, quarter)) / max(quarter, 1)
    levels = np.hstack([lower, rows[:, 3 * quarter :] @ _averaging(rows.shape[1])])
    return levels.reshape(len(segments), -1, levels.shape[1]).transpose(1, 2, 0)


def timed(levels: Singles, count: int, length: int, interval_s: float) -> Iterator[Segment]:
    """Yield the segments that have these `grouped` levels, and together last `count` samples."""
    dwell_s = group_sizes(length) * np.float32(interval_s)
    for place, own in enumerate(levels):
        yield Segment(own, dwell_s, min(max(count - place * length, 1), length) * interval_s)


def quasi_peak(band: Band, segments: Iterable[Segment], duration_s: float) -> Singles:
    """Return the meter's highest reading, shape (frequencies,). A constant envelope reads its own level."""
    sine = _steady_share(band, 1.0)
    if duration_s <= STEADY_S:
        return _steady(band, list(segments)) / sine
    if duration_s >= band.settling_s:
        return _metered(band, segments, duration_s) / sine
    repeats = math.ceil(band.settling_s / duration_s) + 1
    # A float's upper half is true to 0.03 dB, and halves the memory.
    kept = [(((each.levels.view(np.uint32) + 0x8000) >> 16).astype(np.uint16), each[1:]) for each in segments]
    again = (Segment((half.astype(np.uint32) << 16).view(np.float32), *rest) for half, rest in kept * repeats)
    return _metered(band, again, duration_s * repeats) / sine


def _rates(band: Band, segment: Segment, voltage: Singles) -> tuple[Singles, Singles]:
    """Return dU/dt, and how fast it falls as U rises."""
    excess = segment.levels - voltage
    np.maximum(excess, 0, out=excess)
    # With d = 1 − cos θ, sin θ − θ cos θ is d^1.5 (onset + (1 − onset) d) to 0.3%, and θ is its derivative.
    versine = excess / (segment.levels + _TINY)
    first = np.sqrt(versine)
    second = first * versine
    share = segment.dwell_s * np.float32(band.k / (math.pi * band.charge_s * segment.duration_s))
    first_share, second_share = _ONSET * share, (1 - _ONSET) * share
    charging = first_share @ (excess * first) + second_share @ (excess * second)
    slope = 1.5 * first_share @ first + 2.5 * second_share @ second
    return charging - voltage / band.discharge_s, slope + 1 / band.discharge_s


def _has_settled(old: Singles, new: Singles) -> bool:
    return not (np.abs(new - old) > _TOLERANCE * new + _TINY).any()


def _steady(band: Band, segments: list[Segment]) -> Singles:
    """Return the voltage at which charge and discharge balance, by Newton's method."""
    levels, dwells_s, durations_s = zip(*segments, strict=True)
    whole = Segment(np.concatenate(levels), np.concatenate(dwells_s), sum(durations_s))
    # Above the top level the diode is shut, and the tangent there leads back to 0.
    voltage: Singles = 0.9 * whole.levels.mean(axis=0)
    while True:
        rate, damping = _rates(band, whole, voltage)
        guess, voltage = voltage, voltage + rate / damping
        if _has_settled(guess, voltage):
            return voltage


@lru_cache
def _steady_share(band: Band, duty: float) -> float:
    """Return the steady voltage under an envelope that is 1 for this share of the time, and otherwise 0."""
    one = np.ones((1, 1), np.float32)
    return _steady(band, [Segment(one, one[0], 1 / duty)]).item()


def _step(band: Band, segment: Segment, start: Singles, halvings: int = 4) -> tuple[Singles, Singles]:
    """Return the voltage's mean over a segment and its value at the end.

    The equation is solved as its tangent at that mean, which is found by iteration. Where the voltage leaps,
    the segment is taken in halves.
    """
    mean = start
    for _ in range(_MOST_ITERATIONS):
        rate, damping = _rates(band, segment, mean)
        target, decay = mean + rate / damping, damping * segment.duration_s
        change = (start - target) * np.expm1(-decay)
        guess, mean = mean, target - change / decay
        if _has_settled(guess, mean):
            break
    end = start + change
    if halvings and (leaps := change * decay > _TOLERANCE * 4 * mean + _TINY).any():
        half = Segment(segment.levels[:, leaps], segment.dwell_s * np.float32(0.5), segment.duration_s / 2)
        first, middle = _step(band, half, np.broadcast_to(start, end.shape)[leaps], halvings - 1)
        second, end[leaps] = _step(band, half, middle, halvings - 1)
        mean[leaps] = (first + second) / 2
    return mean, end


def _metered(band: Band, segments: Iterable[Segment], duration_s: float) -> Singles:
    """Return the needle's highest place, from rest. The critically damped meter is two equal lags."""
    voltage = lag = needle = highest = np.zeros(1, np.float32)
    lowest = voltage + np.float32(np.inf)
    elapsed_s = 0.0
    # A last pulse moves the needle after the capture has ended.
    silence = Segment(np.zeros((1, 1), np.float32), np.zeros(1, np.float32), band.meter_s / 8)
    for segment in chain(segments, [silence] * 32):
        mean, voltage = _step(band, segment, voltage)
        step = segment.duration_s / band.meter_s
        needle = mean + (needle - mean + (lag - mean) * step) * math.exp(-step)
        lag = mean + (lag - mean) * math.exp(-step)
        highest = np.maximum(highest, needle)
        elapsed_s += segment.duration_s
        if elapsed_s > duration_s / 2 and segment is not silence:
            lowest = np.minimum(lowest, mean)
    # A needle that is still rising would settle no lower than the voltage has stayed.
    return np.asarray(np.maximum(highest, lowest))
