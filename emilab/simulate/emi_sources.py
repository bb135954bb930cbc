"""What each of the nine EMI sources emits. Heights are in units of a typical asset's noise.

The patterns are general knowledge, and have not been checked by an EMI expert.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats

Complexes = NDArray[np.complex64]
_NOTHING = np.zeros(0)


class EmissionContext(NamedTuple):
    """One recording's clock and mains: `cycles` have passed at the times `knots_s`."""

    random: np.random.Generator
    length: int
    rate_hz: float
    knots_s: Floats
    cycles: Floats
    phases: int

    @property
    def duration_s(self) -> float:
        return self.length / self.rate_hz

    def holds(self, time_s: Floats) -> NDArray[np.bool_]:
        return (time_s >= 0) & (time_s * self.rate_hz <= self.length - 1)

    def whole_cycles(self) -> Floats:
        first, last = np.interp([0, self.duration_s], self.knots_s, self.cycles)
        return np.arange(np.floor(first) - 2, last + 1, dtype=np.float64)

    def time_of(self, cycle: Floats, phase_deg: Floats) -> Floats:
        return np.asarray(np.interp(cycle + phase_deg / 360, self.cycles, self.knots_s))

    def noise(self, length: int) -> Complexes:
        """Complex, white, of RMS 1."""
        parts = self.random.standard_normal(2 * length, np.float32) * np.float32(0.5**0.5)
        return np.asarray(parts.view(np.complex64))

    def level(self, low_db: float, high_db: float) -> float:
        return decibels(self.random.uniform(low_db, high_db))

    def between(self, low: float, high: float) -> float:
        """Evenly on a log scale."""
        return float(low * (high / low) ** self.random.random())


class Emission(NamedTuple):
    """Impulses, or else a `wave` at complex baseband and the bursts that it is made of."""

    time_s: Floats = _NOTHING
    height: Floats = _NOTHING
    length_s: Floats | float = 0.0
    wave: Complexes | None = None


def decibels(level_db: float) -> float:
    return float(10 ** (level_db / 20))


def arcing(scene: EmissionContext) -> Emission:
    random, per_s, typical_s = scene.random, scene.between(8, 70), scene.between(1.5e-3, 12e-3)
    count = max(random.poisson(per_s * scene.duration_s), 1)
    time_s = random.uniform(0, scene.duration_s, count)
    length_s = typical_s * random.lognormal(0, 0.6, count)
    mains_pull = 1 - random.uniform(0, 0.2) * np.cos(
        4 * np.pi * np.interp(time_s, scene.knots_s, scene.cycles)
    )
    height = scene.level(10, 30) * random.lognormal(0, 0.5, count) * mains_pull
    skew = random.uniform(0.5, 1)
    power = _swells(scene, time_s, length_s, height**2, lambda along: np.sin(np.pi * along**skew) ** 4)
    return Emission(time_s, height, length_s, np.sqrt(power) * scene.noise(scene.length))


def corona(scene: EmissionContext) -> Emission:
    """The positive peak joins in only at a higher stress."""
    random = scene.random
    negative, spread_deg, scatter = scene.between(8, 45), random.uniform(10, 24), random.uniform(0.15, 0.45)
    positive = negative * max(random.uniform(-0.5, 0.6), 0)

    def pattern(cycles: int) -> tuple[NDArray[np.intp], Floats, Floats]:
        half = np.repeat(np.arange(2 * cycles), random.poisson([positive, negative], (cycles, 2)).ravel())
        return half, random.normal(90, spread_deg, len(half)), random.lognormal(0, scatter, len(half))

    return _on_each_phase(scene, pattern, scene.level(6, 20))


def data_modulation(scene: EmissionContext) -> Emission:
    """A carrier keyed in amplitude or frequency, without a break or in packets."""
    random, baud, level = scene.random, scene.between(50, 2400), scene.level(8, 28)
    bits = random.integers(0, 2, int(baud * scene.duration_s) + 2).astype(np.float32)
    keyed = bits[(np.arange(scene.length) * (baud / scene.rate_hz)).astype(np.intp)]
    if random.random() < 0.65:
        wave = (1 - np.float32(random.uniform(0.5, 1)) * keyed) * _tone(scene, random.uniform(-2000, 2000))
    else:
        wave = _tone(scene, random.uniform(-1500, 1500) + random.uniform(1000, 3000) * keyed)
    if random.random() < 0.5:
        return Emission(wave=level * wave)
    period_s = scene.between(0.03, 0.4)
    time_s = np.arange(-random.random() * period_s, scene.duration_s + period_s, period_s)
    time_s = time_s + random.uniform(-0.1, 0.1, len(time_s)) * period_s
    length_s = np.full(len(time_s), random.uniform(0.25, 0.75) * period_s)
    height = np.full(len(time_s), level)
    return Emission(time_s, height, length_s, _swells(scene, time_s, length_s, height, np.ones_like) * wave)


def partial_discharge(scene: EmissionContext) -> Emission:
    return _void_discharges(scene, scene.between(2, 12), scene.level(19, 36))


def process_noise(scene: EmissionContext) -> Emission:
    """A converter's switching train, or a few tones that drift and beat."""
    random = scene.random
    if random.random() < 0.5:
        per_s = scene.between(150, 3000)
        steps = np.arange(int(1.1 * per_s * scene.duration_s) + 2)
        pace = 1 + random.uniform(0, 0.03) * np.sin(2 * np.pi * steps / per_s * scene.between(0.1, 2))
        turn_on_s = (np.cumsum(pace) - 1 - random.random()) / per_s
        edges_s = np.concatenate([turn_on_s, turn_on_s + random.uniform(0.15, 0.5) / per_s])
        edges = np.repeat([1, random.uniform(0.1, 1)], len(steps))
        return Emission(edges_s, scene.level(10, 28) * edges * random.lognormal(0, 0.08, len(edges_s)))
    time_s = np.arange(scene.length, dtype=np.float32) / np.float32(scene.rate_hz)
    wave = np.zeros(scene.length, np.complex64)
    for _ in range(random.integers(2, 5)):
        drift_hz = scene.between(5, 300) * np.sin(
            2 * np.pi * (scene.between(0.05, 1) * time_s + random.random())
        )
        wave += scene.level(-8, 0) * _tone(scene, random.uniform(-2500, 2500) + drift_hz)
    return Emission(wave=scene.level(6, 22) * wave)


def random_noise(scene: EmissionContext) -> Emission:
    return Emission(wave=scene.level(-6, 20) * scene.noise(scene.length))


def exciter(scene: EmissionContext) -> Emission:
    """The six commutations of a thyristor bridge, each with a height of its own."""
    random, cycles = scene.random, scene.whole_cycles()
    count = 6 * len(cycles)
    firing_deg = random.uniform(0, 60) + np.arange(6) * 60 + random.normal(0, 0.7, 6)
    phase_deg = np.tile(firing_deg, len(cycles)) + random.normal(0, random.uniform(0.1, 0.8), count)
    heights = np.tile(random.lognormal(0, random.uniform(0.05, 0.35), 6), len(cycles))
    height = scene.level(14, 32) * heights * random.lognormal(0, random.uniform(0.03, 0.2), count)
    return Emission(scene.time_of(np.repeat(cycles, 6), phase_deg), height)


def minor_discharge(scene: EmissionContext) -> Emission:
    return _void_discharges(scene, scene.between(0.4, 3), scene.level(9, 21))


def micro_sparking(scene: EmissionContext) -> Emission:
    """A small gap that charges and breaks down again and again while the voltage is high enough."""
    random = scene.random
    typical, width_deg, middle_deg = random.uniform(16, 29), random.uniform(60, 130), random.uniform(55, 90)
    scatter, jitter = random.uniform(0.04, 0.25), random.uniform(0.05, 0.4)

    def pattern(cycles: int) -> tuple[NDArray[np.intp], Floats, Floats]:
        counts = np.clip(np.rint(random.normal(typical, 2, 2 * cycles)), 15, 30).astype(np.intp)
        half = np.repeat(np.arange(2 * cycles), counts)
        place = (
            np.arange(len(half)) - (np.cumsum(counts) - counts)[half] + random.normal(0.5, jitter, len(half))
        )
        return (
            half,
            middle_deg + width_deg * (place / counts[half] - 0.5),
            random.lognormal(0, scatter, len(half)),
        )

    return _on_each_phase(scene, pattern, scene.level(9, 25))


def _void_discharges(scene: EmissionContext, per_half_cycle: float, level: float) -> Emission:
    random = scene.random
    lean, scatter, balance = (
        random.uniform(1.5, 3.5, 2),
        random.uniform(0.35, 0.8),
        random.lognormal(0, 0.25, 2),
    )

    def pattern(cycles: int) -> tuple[NDArray[np.intp], Floats, Floats]:
        counts = np.clip(random.poisson(per_half_cycle * balance, (cycles, 2)), int(per_half_cycle >= 2), 15)
        half = np.repeat(np.arange(2 * cycles), counts.ravel())
        height = random.lognormal(0, scatter, len(half)) * balance[half % 2]
        return half, 90 * random.beta(lean[0], lean[1], len(half)), height

    return _on_each_phase(scene, pattern, level)


def _on_each_phase(
    scene: EmissionContext, pattern: Callable[[int], tuple[NDArray[np.intp], Floats, Floats]], level: float
) -> Emission:
    """`pattern` gives each pulse's half cycle, its phase within that half and its height."""
    cycles = scene.whole_cycles()
    times, heights = [], []
    for phase in range(scene.phases):
        half, phase_deg, height = pattern(len(cycles))
        times.append(scene.time_of(cycles[0] + half / 2, phase_deg + 120 * phase))
        heights.append(level * height * (scene.level(-10, 0) if phase else 1))
    return Emission(np.concatenate(times), np.concatenate(heights))


def _swells(
    scene: EmissionContext,
    middle_s: Floats,
    length_s: Floats,
    height: Floats,
    shape: Callable[[Floats], Floats],
) -> NDArray[np.float32]:
    """The sum of bursts of one `shape`, which runs from 0 to 1 along each."""
    lengths = np.maximum(length_s * scene.rate_hz, 1).astype(np.intp)
    burst = np.repeat(np.arange(len(lengths)), lengths)
    step = np.arange(len(burst)) - (np.cumsum(lengths) - lengths)[burst]
    sample = ((middle_s - length_s / 2) * scene.rate_hz).astype(np.intp)[burst] + step
    values = height[burst] * shape(step / lengths[burst])
    inside = (sample >= 0) & (sample < scene.length)
    return np.bincount(sample[inside], values[inside], scene.length).astype(np.float32)


def _tone(scene: EmissionContext, offset_hz: NDArray[np.floating] | float) -> Complexes:
    turns = np.cumsum(np.broadcast_to(offset_hz, scene.length), dtype=np.float64) / scene.rate_hz
    angle = (2 * np.pi * (turns - np.floor(turns) + scene.random.random())).astype(np.float32)
    return np.stack([np.cos(angle), np.sin(angle)], axis=1).view(np.complex64).ravel()


SOURCES: dict[str, Callable[[EmissionContext], Emission]] = {
    "Arcing": arcing,
    "Corona": corona,
    "Data modulation": data_modulation,
    "PD": partial_discharge,
    "Process noise": process_noise,
    "Random noise": random_noise,
    "Exciter": exciter,
    "Minor PD": minor_discharge,
    "Micro sparking": micro_sparking,
}
