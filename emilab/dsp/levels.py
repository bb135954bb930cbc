"""The figures that sum a signal up: its level, its pulse rate and its phase-resolved pattern."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Signal
from emilab.core.units import microvolts_per

REPEATING_PER_S = 10
_CHUNK = 1 << 18


class Level(NamedTuple):
    """In dBµV if `absolute`. Otherwise against 1 of the signal's own unit, and comparable with no voltage."""

    decibels: float
    absolute: bool

    def __str__(self) -> str:
        if self.decibels == -math.inf:
            return "silent"
        return f"{self.decibels:.1f} {'dBµV' if self.absolute else 'dB (relative)'}".replace("-", "−")


class PhaseDensity(NamedTuple):
    """Pulses counted by height (rows, lowest first) and by phase (columns, 0° to 360°)."""

    counts: NDArray[np.int64]
    height_edges: Floats


def level_of(amplitude: float, unit: str | None) -> Level:
    microvolts = microvolts_per(unit)
    decibels = 20 * math.log10(amplitude * (microvolts or 1.0)) if amplitude > 0 else -math.inf
    return Level(decibels, microvolts is not None)


def rms_level(signal: Signal, progress: Progress | None = None) -> Level:
    """The mean is included: on a receiver's envelope it is the carrier."""
    energy = 0.0
    for start in range(0, len(signal), _CHUNK):
        if progress:
            progress.check()
        values = signal.between(start, start + _CHUNK)
        energy += float(np.einsum("i,i", values, values))
    return level_of(math.sqrt(energy / len(signal)), signal.unit)


def pulses_per_cycle(count: int, duration_s: float, mains_hz: float) -> float:
    return count / (duration_s * mains_hz)


def repeating_height(heights: NDArray[Any], duration_s: float) -> float | None:
    """The height that ten pulses a second reach. None with fewer, or in under the 0.1 s needed to tell."""
    expected = round(REPEATING_PER_S * duration_s, 6)
    rank = math.ceil(expected)
    if expected < 1 or len(heights) < rank:
        return None
    return float(np.partition(np.abs(heights), -rank)[-rank])


def height_range(heights: NDArray[Any], *, log: bool) -> tuple[float, float]:
    """Limits of a height axis that holds every pulse, with a margin."""
    sizes = np.abs(heights[heights != 0])
    if not len(sizes):
        return (0.1 if log else 0.0), 1.0
    top = float(sizes.max())
    return (min(float(sizes.min()) / 1.2, top / 8), top * 1.25) if log else (0.0, top * 1.08)


def phase_density(
    phase_deg: NDArray[Any],
    heights: NDArray[Any],
    *,
    log: bool = False,
    shape: tuple[int, int] = (64, 120),
    limits: tuple[float, float] | None = None,
) -> PhaseDensity:
    """Heights count by their size. Any beyond `limits` fall in the first or last row."""
    rows, columns = shape
    low, high = limits or height_range(heights, log=log)
    sizes = np.clip(np.abs(heights), low, high)
    share = np.log(sizes / low) / math.log(high / low) if log else (sizes - low) / (high - low)
    row = np.minimum((share * rows).astype(np.intp), rows - 1)
    column = np.floor(phase_deg * (columns / 360)).astype(np.intp) % columns
    counts = np.bincount(row * columns + column, minlength=rows * columns).reshape(shape)
    edges = np.geomspace(low, high, rows + 1) if log else np.linspace(low, high, rows + 1)
    return PhaseDensity(counts, np.asarray(edges, np.float64))
