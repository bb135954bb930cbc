"""What makes pulses on a covered overhead line. Heights are in counts of an 8-bit converter.

The line paper names its classes but gives no patterns. These are general knowledge, not checked by an expert.
"""

from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats
from emilab.dsp.pulses.settings import DEFAULT, Rule

_PHASES = 3
_RISE_S = 20e-9
_APART_S = 8e-6
_SMALLEST = 7.0


class Fault(NamedTuple):
    """Discharges on `phases` conductors. `height` is a share of the sine, which `sag` scales."""

    phases: int
    per_half_cycle: tuple[float, float]
    height: tuple[float, float]
    within_deg: tuple[float, float]
    sag: float = 1.0


FAULTS = {
    "an1": Fault(1, (3, 12), (0.2, 0.35), (10, 80)),
    "an2": Fault(2, (3, 12), (0.2, 0.35), (0, 65)),
    "an3": Fault(1, (6, 25), (0.5, 0.8), (20, 88), sag=0.7),
    "an4": Fault(1, (20, 60), (0.17, 0.25), (0, 45)),
    "an5": Fault(1, (25, 80), (0.35, 0.6), (5, 85)),
    "an6": Fault(2, (25, 80), (0.35, 0.6), (0, 70)),
}


class Station(NamedTuple):
    """What stays the same from one capture of an asset to the next."""

    sine_counts: float
    third: float
    decay_s: float
    ringing_hz: float
    coupling: float
    radio_hz: Floats
    radio_counts: Floats


class Event(NamedTuple):
    """A pulse that starts at `turn` of its own phase's cycle, and the rule that should reject it."""

    turn: float
    height: float
    decay_s: float
    ringing_hz: float = 0.0
    rejected_by: Rule | None = None

    def wave(self, time_s: Floats) -> Floats:
        def shape(at_s: Floats) -> Floats:
            swing = (
                np.sin(2 * np.pi * self.ringing_hz * at_s) if self.ringing_hz else -np.expm1(-at_s / _RISE_S)
            )
            return np.asarray(swing * np.exp(-at_s / self.decay_s))

        return np.asarray(self.height * shape(time_s) / shape(np.linspace(0, self.decay_s, 50)).max())


def new_station(random: np.random.Generator) -> Station:
    stations = int(random.integers(2, 6))
    return Station(
        sine_counts=random.uniform(42, 54),
        third=random.uniform(-0.02, 0.02),
        decay_s=random.uniform(110e-9, 180e-9),
        ringing_hz=random.uniform(2.2e6, 3.8e6),
        coupling=random.uniform(0.3, 0.5),
        radio_hz=random.uniform(0.15e6, 1.6e6, stations),
        radio_counts=random.uniform(0.4, 1.2, stations) * random.uniform(0.5, 2),
    )


def line_events(
    random: np.random.Generator, station: Station, class_name: str, mains_hz: float
) -> tuple[tuple[str, ...], list[float], list[list[Event]]]:
    """For each phase: its class, its sine's amplitude and its pulses in one cycle."""
    fault = FAULTS.get(class_name)
    faulted = random.permutation(_PHASES)[: fault.phases if fault else 0].tolist()
    sines = (station.sine_counts * random.uniform(0.95, 1.05, _PHASES)).tolist()
    cycle = _Cycle(random, station, mains_hz)
    cycle.add_switching(min(sines))
    for phase in range(_PHASES):
        if fault and phase in faulted:
            sines[phase] *= fault.sag
            cycle.add_discharges(phase, fault, sines[phase])
        cycle.add_corona(phase, sines[phase])
        cycle.add_strays(phase, sines[phase])
    classes = tuple(class_name if phase in faulted else "an0" for phase in range(_PHASES))
    return classes, sines, [cycle.judged(phase) for phase in range(_PHASES)]


class _Cycle:
    """Collects the pulses of one cycle, and keeps those of different sources from overlapping."""

    def __init__(self, random: np.random.Generator, station: Station, mains_hz: float) -> None:
        self._random, self._station, self._mains_hz = random, station, mains_hz
        self._events: list[list[Event]] = [[] for _ in range(_PHASES)]
        self._taken = np.zeros(0)

    def add_discharges(self, phase: int, fault: Fault, sine: float) -> None:
        """Positive on the rising slope and negative on the falling one. The other phases ring with each."""
        random, (low, high) = self._random, fault.within_deg
        count, typical = random.uniform(*fault.per_half_cycle), random.uniform(*fault.height)
        for half, sign in enumerate((1, -1)):
            for share in random.beta(2, 2, max(random.poisson(count), 2)):
                turn = half / 2 + (low + share * (high - low)) / 360
                height = float(np.clip(typical * random.lognormal(0, 0.25) * sine, _SMALLEST, 0.85 * sine))
                if self._place(phase, self._one_sided(turn, sign * height)):
                    self._couple(phase, turn, height)

    def add_corona(self, phase: int, sine: float) -> None:
        """Around the negative peak, and at a higher stress around the positive one too."""
        random = self._random
        stress, typical = random.uniform(-10, 25), random.uniform(0.2, 0.4) * sine
        for peak_deg, sign, count in ((270, -1, stress), (90, 1, stress - 15)):
            for phase_deg in random.normal(peak_deg, 5, random.poisson(max(count, 0))):
                height = max(typical * random.lognormal(0, 0.1), _SMALLEST)
                self._place(phase, self._one_sided(phase_deg / 360, sign * height))

    def add_strays(self, phase: int, sine: float) -> None:
        """At any phase: ringing pulses, some with an echo; one-sided ones; and surges above the sine."""
        random = self._random
        for turn in random.random(random.poisson(random.uniform(1, 10))):
            self._place(phase, self._ringing(turn, random.uniform(0.25, 0.8) * sine))
            if random.random() < 0.3:
                echo = turn + random.uniform(10e-6, 22e-6) * self._mains_hz
                self._place(phase, self._one_sided(echo, self._any_sign() * random.uniform(0.2, 0.4) * sine))
        for turn in random.random(random.poisson(random.uniform(0, 4))):
            self._place(phase, self._one_sided(turn, self._any_sign() * random.uniform(0.2, 0.7) * sine))
        for turn in random.random(random.poisson(0.7)):
            height = (1 if turn > 0.5 else -1) * random.uniform(1.4, 1.8) * sine
            self._place(phase, self._one_sided(turn, height)._replace(rejected_by="too_high"))

    def add_switching(self, sine: float) -> None:
        """In some captures, a converter's even train on one phase."""
        random = self._random
        if random.random() < 0.35:
            phase, first, count = int(random.integers(_PHASES)), random.random(), random.integers(12, 25)
            spacing = random.uniform(40e-6, 120e-6) * self._mains_hz
            height = self._any_sign() * random.uniform(0.25, 0.6) * sine
            for step in range(count):
                self._place(
                    phase, self._one_sided(first + step * spacing, height)._replace(rejected_by="regular")
                )

    def judged(self, phase: int) -> list[Event]:
        """Adds the verdicts that follow from where a pulse lies."""
        false_hits = np.array([event.turn for event in self._events[phase] if event.rejected_by])

        def verdict(event: Event) -> Rule | None:
            if not any(low <= event.turn * 360 < high for low, high in DEFAULT.areas_deg):
                return "outside_areas"
            since_s = (event.turn - false_hits) % 1 / self._mains_hz
            return "after_false_hit" if np.any(since_s <= DEFAULT.dead_time_s) else None

        return [
            event._replace(rejected_by=event.rejected_by or verdict(event)) for event in self._events[phase]
        ]

    def _place(self, phase: int, event: Event) -> bool:
        when = (event.turn + phase / _PHASES) % 1
        is_free = not np.any(np.abs((self._taken - when + 0.5) % 1 - 0.5) < _APART_S * self._mains_hz)
        if is_free:
            self._taken = np.append(self._taken, when)
            self._events[phase].append(event._replace(turn=event.turn % 1))
        return is_free

    def _couple(self, source: int, turn: float, height: float) -> None:
        for phase in range(_PHASES):
            if phase != source:
                coupled = height * self._station.coupling * self._random.uniform(0.8, 1.2)
                self._events[phase].append(self._ringing((turn + (source - phase) / _PHASES) % 1, coupled))

    def _one_sided(self, turn: float, height: float) -> Event:
        return Event(float(turn), height, self._station.decay_s * self._random.uniform(0.85, 1.15))

    def _ringing(self, turn: float, height: float) -> Event:
        hz = self._station.ringing_hz * self._random.uniform(0.9, 1.1)
        return Event(
            float(turn), self._any_sign() * height, self._random.uniform(1.0, 1.6) / hz, hz, "symmetric"
        )

    def _any_sign(self) -> int:
        return 1 if self._random.random() < 0.5 else -1
