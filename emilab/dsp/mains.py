"""The mains phase of any sample, and how it is found from a sine."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from emilab.core.recording import Floats, Signal
from emilab.dsp.pulses.settings import FAST_RATE_HZ

Source = Literal["sine", "reference", "pulses", "assumed"]
NOMINAL_HZ = (50.0, 60.0)

_POINTS_PER_S = 2_000
_MIN_POINTS_PER_CYCLE = 4
_MIN_CYCLES = 0.75
_MOST_CYCLES_CUT = 12.5
_CYCLES_PER_FIT = 4
_READ_AT_ONCE = 1 << 20
# The share of the power below 1 kHz, and of all power, that a sine must have. In a slow signal it must
# dominate, since hum in a microphone or a receiver says nothing of the voltage's phase.
_MIN_SLOW_SHARE = 0.8
_MIN_SHARE_FAST = 0.02
_MIN_SHARE_SLOW = 0.7


@dataclass(frozen=True, eq=False)
class Mains:
    """`turns` of the mains have passed at the samples `knots`, which run from the first sample to the end."""

    source: Source
    """`pulses`: the frequency follows the pulse train. `assumed`: nothing in the signal shows it."""
    rate_hz: float
    knots: Floats
    turns: Floats

    @classmethod
    def steady(
        cls, source: Source, hz: float, rate_hz: float, length: int, first_turn: float = 0.0
    ) -> "Mains":
        knots = np.array([0.0, max(length, 1)])
        return cls(source, rate_hz, knots, first_turn + knots * (hz / rate_hz))

    @property
    def relative(self) -> bool:
        """Whether 0° is an arbitrary point of the cycle, and not the voltage's rising zero."""
        return self.source in ("pulses", "assumed")

    @property
    def hz(self) -> float:
        """The mean frequency."""
        return float(self.cycles * self.rate_hz / self.knots[-1])

    @property
    def cycles(self) -> float:
        return float(self.turns[-1] - self.turns[0])

    def turns_at(self, samples: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(samples, np.float64), self.knots, self.turns))

    def samples_at(self, turns: ArrayLike) -> Floats:
        """The inverse of `turns_at`, held within the signal."""
        return np.asarray(np.interp(np.asarray(turns, np.float64), self.turns, self.knots))

    def phase_deg(self, samples: ArrayLike) -> Floats:
        """From 0 up to 360, counted from the rising zero unless `relative`."""
        return np.asarray(self.turns_at(samples) % 1 * 360 % 360)

    def shifted(self, by_deg: float) -> "Mains":
        return replace(self, turns=self.turns + by_deg / 360)


class Sine(NamedTuple):
    mains: Mains
    amplitude: float


def assumed_mains(rate_hz: float, length: int, mains_hz: float | None = None) -> Mains:
    """50 Hz from the first sample, or 60 Hz if the capture is cut to whole cycles of that alone."""
    cycles = length / rate_hz * np.array(NOMINAL_HZ)
    is_whole = (np.abs(cycles - np.rint(cycles)) < 0.01) & (cycles > 0.5) & (cycles < _MOST_CYCLES_CUT)
    guess_hz = NOMINAL_HZ[1] if is_whole[1] and not is_whole[0] else NOMINAL_HZ[0]
    return Mains.steady("assumed", mains_hz or guess_hz, rate_hz, length)


def find_sine(
    signal: Signal, rate_hz: float, mains_hz: float | None = None, *, is_reference: bool = False
) -> Sine | None:
    """The mains sine by least squares, followed through its drift. None if the signal has none.

    A voltage reference may be distorted or a square wave: only its fundamental counts.
    """
    step = max(int(rate_hz / _POINTS_PER_S), 1)
    points_per_s, count = rate_hz / step, len(signal) // step
    candidates = [
        hz
        for hz in ((mains_hz,) if mains_hz else NOMINAL_HZ)
        if count / points_per_s * hz >= _MIN_CYCLES and points_per_s / hz >= _MIN_POINTS_PER_CYCLE
    ]
    if not candidates:
        return None
    means = _block_means(signal.stored, step) * signal.scale
    fits = [(hz, *_fit_pieces(means, hz / points_per_s)) for hz in candidates]
    hz, middles, phasors, slow_share = max(fits, key=lambda fit: fit[3])
    amplitude = float(np.median(np.abs(phasors)))
    power = float(np.var(spread_sample(signal.stored), dtype=np.float64)) * signal.scale**2
    least_share = _MIN_SHARE_FAST if rate_hz >= FAST_RATE_HZ or is_reference else _MIN_SHARE_SLOW
    if slow_share < (0.3 if is_reference else _MIN_SLOW_SHARE) or amplitude**2 / 2 <= least_share * power:
        return None
    lead = np.unwrap(np.angle(phasors)) / (2 * np.pi) - hz * (step - 1) / 2 / rate_hz
    source: Source = "reference" if is_reference else "sine"
    return Sine(_drifting(source, hz, rate_hz, len(signal), middles * step + (step - 1) / 2, lead), amplitude)


def _drifting(source: Source, hz: float, rate_hz: float, length: int, at: Floats, lead: Floats) -> Mains:
    """Mains that are `lead` turns ahead of a steady `hz` at the samples `at`, and keep their pace outside."""
    if len(at) == 1:
        return Mains.steady(source, hz, rate_hz, length, float(lead[0]))
    first = lead[0] - at[0] * (lead[1] - lead[0]) / (at[1] - at[0])
    last = lead[-1] + (length - at[-1]) * (lead[-1] - lead[-2]) / (at[-1] - at[-2])
    knots = np.concatenate([[0], at, [length]])
    return Mains(source, rate_hz, knots, knots * (hz / rate_hz) + np.concatenate([[first], lead, [last]]))


def spread_sample(stored: NDArray[Any], count: int = 8192) -> Floats:
    """Samples from all over the signal, in order, at steps that no periodic interference falls in with."""
    return np.asarray(stored[spread_indices(len(stored), count)], np.float64)


@lru_cache(maxsize=32)
def spread_indices(length: int, count: int) -> NDArray[np.intp]:
    if length <= count:
        return np.arange(length)
    steps = np.arange(count)
    jitter = steps * steps * ((math.sqrt(5) - 1) / 2)
    return ((steps + jitter - np.floor(jitter)) * (length / count)).astype(np.intp)


def _block_means(stored: NDArray[Any], step: int) -> Floats:
    stop, stride = len(stored) // step * step, max(_READ_AT_ONCE // step, 1) * step
    kind = np.int32 if stored.dtype.itemsize == 1 else np.float64
    parts = (stored[start : min(start + stride, stop)] for start in range(0, stop, stride))
    sums = np.concatenate([part.reshape(-1, step).sum(axis=1, dtype=kind) for part in parts])
    return np.asarray(sums / step)


def _fit_pieces(means: Floats, turns_per_point: float) -> tuple[Floats, NDArray[np.complex128], float]:
    """Fits A sin(ωt + φ) + c to each piece of a few cycles: its middle, Ae^(iφ), and the share explained."""
    cycles = len(means) * turns_per_point
    pieces = max(int(cycles / _CYCLES_PER_FIT), 2 if cycles > 1.99 else 1)
    size = len(means) // pieces
    starts = np.linspace(0, len(means) - size, pieces).astype(np.intp)
    rows = np.lib.stride_tricks.sliding_window_view(means, size)[starts]
    rows -= rows.mean(axis=1, keepdims=True)
    angle = 2 * np.pi * turns_per_point * np.arange(size)
    basis = np.stack([np.sin(angle), np.cos(angle)])
    basis -= basis.mean(axis=1, keepdims=True)
    projections = rows @ basis.T
    weights = projections @ np.linalg.inv(basis @ basis.T)
    phasors = (weights[:, 0] + 1j * weights[:, 1]) * np.exp(-2j * np.pi * turns_per_point * starts)
    power = float(np.einsum("ij,ij->", rows, rows))
    middles = np.asarray(starts + (size - 1) / 2, np.float64)
    return middles, phasors, float(np.sum(weights * projections)) / power if power else 0.0
