"""Which signals of an asset were taken alike, and so can be compared from visit to visit."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from emilab.core.asset import Conditions
from emilab.core.recording import RecordingInfo, SignalInfo
from emilab.core.units import microvolts_per, with_prefix
from emilab.workflows.assets.names import spelling

TUNING_TOLERANCE = 0.1
_PHASE_NAME = re.compile(r"(?:phase\W*)?(L[123]|[ABCRSTUW])", re.IGNORECASE)


class Setup(NamedTuple):
    """Where and how a signal was taken. `unit` is "µV" for every voltage, and `kind` its profile and layout."""

    point: str
    phase: str
    sensor: str
    tuned_hz: float | None
    unit: str | None
    rate_hz: float
    kind: tuple[str, str, bool]

    @property
    def title(self) -> str:
        """Such as "Neutral · 8 MHz · L2"."""
        return " · ".join(filter(None, (self.point, _hz(self.tuned_hz), self.phase)))


def setups_of(info: RecordingInfo) -> tuple[tuple[int, Setup], ...]:
    """Return each measured channel with its setup."""
    at = info.details
    return _setups(
        (at.point, at.sensor, at.tuned_hz, at.microvolts_per_unit, at.reference_channel),
        (info.profile, at.layout, at.simulated),
        info.rate_hz,
        info.signals,
    )


@lru_cache(maxsize=4096)
def _setups(
    details: tuple[str, str, float | None, float | None, int | None],
    kind: tuple[str, str, bool],
    rate_hz: float,
    signals: tuple[SignalInfo, ...],
) -> tuple[tuple[int, Setup], ...]:
    point, sensor, tuned_hz, microvolts, reference = details
    measured = [(channel, signal) for channel, signal in enumerate(signals) if channel != reference]
    found = []
    for number, (channel, signal) in enumerate(measured, 1):
        named = _PHASE_NAME.fullmatch(signal.name.strip())
        by_place = f"L{number}" if kind[0] == "line" and len(measured) == 3 else f"signal {number}"
        phase = named[1].upper() if named else by_place if len(measured) > 1 else ""
        unit = "µV" if microvolts or microvolts_per(signal.unit) else signal.unit
        found.append((channel, Setup(point, phase, sensor, tuned_hz, unit, float(f"{rate_hz:.3g}"), kind)))
    return tuple(found)


def same_point(one: Setup, other: Setup) -> bool:
    return one.point == other.point or spelling(one.point) == spelling(other.point)


def mismatch(now: Setup, before: Setup) -> str:
    """Return why two setups at one point cannot be paired, or nothing if they can."""
    if now.phase != before.phase:
        return "the phases or channels differ"
    if now.kind != before.kind:
        return "they are different kinds of recording"
    if now.sensor and before.sensor and spelling(now.sensor) != spelling(before.sensor):
        return f"the sensor is {now.sensor}, and was {before.sensor}"
    if now.unit != before.unit:
        return f"the unit is {now.unit or 'not known'}, and was {before.unit or 'not known'}"
    if now.tuned_hz and before.tuned_hz and _detuning(now, before) > TUNING_TOLERANCE:
        return _differing("tuning", _hz(now.tuned_hz), _hz(before.tuned_hz))
    return ""


def counterpart(setup: Setup, others: Iterable[Setup]) -> Setup | None:
    """Return the one of `others` that pairs with the setup and is nearest in tuning."""
    pairs = (other for other in others if same_point(setup, other) and not mismatch(setup, other))
    return min(pairs, key=lambda other: (_detuning(setup, other), other != setup), default=None)


def obstacles(setup: Setup, now: Conditions, before: Conditions) -> list[str]:
    """Return the differences between two visits that change a level by an unknown amount."""
    # Two calibrated instruments agree on a voltage.
    names = ["bandwidth", "attenuation"] + ["instrument"] * (setup.unit != "µV")
    return _differences(now, before, names)


def cautions(setups: tuple[Setup, Setup], now: Conditions, before: Conditions) -> list[str]:
    """Return the differences that leave levels comparable, but that an expert should weigh."""
    new, old = setups
    found = [
        _differing("tuning", _hz(new.tuned_hz), _hz(old.tuned_hz)),
        "the tuning is known for only one of them" if bool(new.tuned_hz) != bool(old.tuned_hz) else "",
        "the sensor is known for only one of them" if bool(new.sensor) != bool(old.sensor) else "",
        _differing("sample rate", _hz(new.rate_hz), _hz(old.rate_hz)),
    ]
    return [
        *filter(None, found),
        *_differences(now, before, ("load", "voltage", "temperature", "instrument")),
    ]


def _detuning(one: Setup, other: Setup) -> float:
    """Return the difference as a share of the higher tuning. An unknown one is the farthest that still pairs."""
    if not (one.tuned_hz and other.tuned_hz):
        return TUNING_TOLERANCE * (one.tuned_hz != other.tuned_hz)
    return abs(one.tuned_hz - other.tuned_hz) / max(one.tuned_hz, other.tuned_hz)


def _differences(now: Conditions, before: Conditions, names: Iterable[str]) -> list[str]:
    new, old = now.texts, before.texts
    return list(filter(None, (_differing(name, new[name], old[name]) for name in names)))


def _differing(name: str, new: str, old: str) -> str:
    """Return a clause on the difference, or nothing if there is none or either text is empty."""
    same = new.replace(" ", "").casefold() == old.replace(" ", "").casefold()
    return f"the {name} is {new}, and was {old}" if new and old and not same else ""


def _hz(value: float | None) -> str:
    return with_prefix(value, "Hz") if value else ""
