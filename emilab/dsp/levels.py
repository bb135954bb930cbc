"""The figures that sum a signal up: its level, its pulse rate and its phase-resolved pattern."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Signal, Span
from emilab.core.units import microvolts_per
from emilab.dsp.arrays import spread_indices
from emilab.dsp.mains import Mains
from emilab.dsp.pulses.table import SignalPulses

REPEATING_PER_S = 10
_CHUNK = 1 << 18
_MOST_FOLDED = 1 << 20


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


class PulseReadouts(NamedTuple):
    """Of kept pulses. Heights are in the signal's unit, and a figure that cannot be told is None."""

    pulse_count: int
    per_cycle: float | None
    stated_level: float
    per_cycle_above: float | None
    """Of the pulses that reach `stated_level`. Unlike `per_cycle`, it does not follow the noise floor."""
    repeating_height: float | None
    polarity_agreement: float | None


def pulse_readouts(
    found: SignalPulses, span: Span | None = None, source: int | None = None, stated_level: float = 0.0
) -> PulseReadouts:
    """Return the readouts of a span or the whole signal, for one source or all.

    `stated_level` is as in `PulseSettings`. With 0, it is the round number below half the whole signal's
    `pulse_level`, so it is the same for every span and source.
    """
    pulses, duration_s = found.pulses, found.duration_s(span)
    level = stated_level / (microvolts_per(found.unit) or 1.0)
    level = level or _round_below((pulse_level(pulses.height[pulses.kept], found.duration_s()) or 0.0) / 2)
    if span:
        pulses = pulses[slice(*np.searchsorted(pulses.sample, span))]
    if source is not None:
        pulses = pulses[pulses.source == source]
    heights = pulses.height[pulses.kept]
    every, above = (
        pulses_per_cycle(count, duration_s, found.mains.hz) if duration_s > 0 else None
        for count in (len(heights), int(np.count_nonzero(heights >= level)))
    )
    repeating = repeating_height(heights, duration_s)
    return PulseReadouts(len(heights), every, level, above, repeating, found.polarity_agreement_of(pulses))


def _round_below(value: float) -> float:
    """Return the highest of 1, 2, 5, 10, 20 and so on, or of their tenths, that is not above the value."""
    decade = 10.0 ** math.floor(math.log10(value)) if value > 0 else 0.0
    return max((step * decade for step in (2, 5) if step * decade <= value), default=decade)


def level_of(amplitude: float, unit: str | None) -> Level:
    microvolts = microvolts_per(unit)
    decibels = 20 * math.log10(amplitude * (microvolts or 1.0)) if amplitude > 0 else -math.inf
    return Level(decibels, microvolts is not None)


def rms_level(signal: Signal, progress: Progress | None = None, span: Span | None = None) -> Level:
    """Return the RMS of the span or the whole signal, with its mean: on an envelope that is the carrier."""
    energy, (first, stop) = 0.0, span or (0, len(signal))
    for start in range(first, stop, _CHUNK):
        if progress:
            progress.check()
        values = signal.between(start, min(start + _CHUNK, stop))
        energy += float(np.einsum("i,i", values, values))
    return level_of(math.sqrt(energy / max(stop - first, 1)), signal.unit)


def pulses_per_cycle(count: int, duration_s: float, mains_hz: float) -> float:
    return count / (duration_s * mains_hz)


def repeating_height(heights: NDArray[Any], duration_s: float) -> float | None:
    """Return the height that ten pulses a second reach, or None with fewer, or in under 0.1 s."""
    expected = round(REPEATING_PER_S * duration_s, 6)
    if not expected >= 1 or len(heights) < (rank := math.ceil(expected)):
        return None
    return float(np.partition(np.abs(heights), -rank)[-rank])


def pulse_level(heights: NDArray[Any], duration_s: float) -> float | None:
    """Return the height that stands for these pulses, or None without any.

    It is their repeating height, or the height that a tenth of them reach if that is more. The repeating
    height alone falls to the lowest pulse as their rate nears ten a second.
    """
    if not len(heights):
        return None
    return max(repeating_height(heights, duration_s) or 0.0, float(np.quantile(heights, 0.9)))


def folded_density(
    signal: Signal, mains: Mains, span: Span | None = None, *, log: bool = False
) -> PhaseDensity:
    """Return an envelope's samples counted by value and phase: a pattern that needs no threshold."""
    first, stop = span or (0, len(signal))
    samples = first + spread_indices(stop - first, _MOST_FOLDED)
    values = signal.stored[samples] * np.float64(signal.scale) + signal.offset
    values -= min(values.min(), 0)
    low, high = np.quantile(values, [0.002, 0.9995])
    high = 1.08 * high or 1.0
    limits = (max(low, high / 1000) if log else low, high)
    return phase_density(mains.phase_deg(samples), values, log=log, limits=limits)


def height_range(heights: NDArray[Any], *, log: bool) -> tuple[float, float]:
    """Return the limits of a height axis that holds every pulse, with a margin."""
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
    """Return counts by size and phase. Heights beyond `limits` fall in the first or last row."""
    rows, columns = shape
    low, high = limits or height_range(heights, log=log)
    sizes = np.clip(np.abs(heights), low, high)
    share = np.log(sizes / low) / math.log(high / low) if log else (sizes - low) / (high - low)
    row = np.minimum((share * rows).astype(np.intp), rows - 1)
    column = np.floor(phase_deg * (columns / 360)).astype(np.intp) % columns
    counts = np.bincount(row * columns + column, minlength=rows * columns).reshape(shape)
    edges = np.geomspace(low, high, rows + 1) if log else np.linspace(low, high, rows + 1)
    return PhaseDensity(counts, np.asarray(edges, np.float64))
