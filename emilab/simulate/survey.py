"""A simulated survey: recordings as an expert would bring them back, with the true class of each signal."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple

import numpy as np

from emilab.core.profile import PAPER_CLASSES, Profile
from emilab.core.recording import Details, Recording, Span
from emilab.simulate.emi import EMI_CLASSES, Circumstances, simulate_emi
from emilab.simulate.line import LINE_CLASSES, simulate_line

CLASSES: dict[Profile, tuple[str, ...]] = {"emi": EMI_CLASSES, "line": LINE_CLASSES}

FAULTS = tuple(each.name for each in PAPER_CLASSES if each.profile == "emi" and each.harmful)
HARMLESS = tuple(name for name in EMI_CLASSES if name not in FAULTS)

_SITES = ("Simulated site North", "Simulated site South")
_MACHINES = (
    ("Generator", ("Neutral lead", "Frame earth")),
    ("Transformer", ("Neutral bushing", "Tank earth")),
    ("Motor", ("Supply conduit", "Frame earth")),
    ("Bus duct", ("Enclosure earth", "Cable screen")),
)
_TUNED_HZ = (150e3, 400e3, 1.2e6, 3.5e6, 8e6, 22e6, 45e6, 80e6)
_FEWEST_ASSETS, _VISITED_ASSETS = 6, 10
_DAYS_BETWEEN_VISITS, _GROWTH_DB = 182, 14.0
_START = datetime(2024, 5, 13, 8, 30)


class Surveyed(NamedTuple):
    """`classes` names the true class of each signal. Nothing in the recording's name or details tells it."""

    recording: Recording
    classes: tuple[str, ...]


class Truth(NamedTuple):
    """A class that is in a signal, as a label would give it: several classes are overlapping spans."""

    channel: int
    class_name: str
    span: Span | None = None


class Known(NamedTuple):
    recording: Recording
    truths: tuple[Truth, ...]

    @classmethod
    def of(cls, surveyed: Surveyed) -> Known:
        return cls(surveyed.recording, tuple(Truth(*each) for each in enumerate(surveyed.classes)))


def simulate_survey(
    profile: Profile, count: int, seed: int = 0, *, duration_s: float = 10.0
) -> Iterator[Surveyed]:
    """Yield `count` recordings, asset by asset, each made when it is asked for. Equal arguments give equal ones.

    The classes are equally common, and each is spread over the assets. `duration_s` is for EMI recordings:
    a line capture lasts one mains cycle.
    """
    random = np.random.default_rng([seed, len(CLASSES[profile])])
    for number, (asset_index, name) in enumerate(_visits(random, CLASSES[profile], count), 1):
        plant, own_seed = f"{seed}/{asset_index}", int(random.integers(2**31))
        if profile == "emi":
            recording = simulate_emi(name, own_seed, asset=plant, duration_s=duration_s)
            classes: tuple[str, ...] = (name,)
            details = _machine(random, asset_index)
        else:
            recording, classes, _ = simulate_line(name, own_seed, asset=plant)
            details = Details(asset=f"Line station {asset_index + 1}", point="Pole", sensor="Inductor")
        name = f"{profile}-{number:0{max(len(str(count)), 3)}}"
        yield Surveyed(replace(recording, name=name, details=_placed(details, asset_index, number)), classes)


def simulate_mixed(count: int, seed: int = 0, *, duration_s: float = 10.0) -> Iterator[Known]:
    """Yield EMI recordings of a fault under a harmless source. In every other one the fault is brief."""
    random = np.random.default_rng([seed, 0])
    for number in range(count):
        asset_index, under = int(random.integers(_FEWEST_ASSETS)), str(random.choice(HARMLESS))
        circumstances = Circumstances(under)
        if number % 2:
            circumstances = Circumstances(under, _a_tenth(random, duration_s))
        details = _placed(_machine(random, asset_index), asset_index, number % 100)
        fault, plant = FAULTS[number % len(FAULTS)], f"{seed}/{asset_index}"
        recording = simulate_emi(
            fault, number, asset=plant, duration_s=duration_s, circumstances=circumstances
        )
        yield _known(replace(recording, name=f"mixed-{number + 1:03}", details=details), fault, circumstances)


def simulate_visits(duration_s: float) -> Iterator[Known]:
    """Yield two visits, half a year apart, to the same points of ten assets. The first asset's PD grows.

    Each asset has harmless sources, and most have two faults, which are sometimes mixed or brief.
    """
    random = np.random.default_rng(0)
    visits: tuple[list[Known], list[Known]] = ([], [])
    for asset_index in range(_VISITED_ASSETS):
        for place, (name, circumstances) in enumerate(_sources_of(asset_index, random, duration_s)):
            machine = _machine(random, asset_index)._replace(tuned_hz=_TUNED_HZ[place])
            simulate = partial(_half, name, 2 * place, f"visits/{asset_index}", duration_s)
            before, after = simulate(0, circumstances), simulate(1, circumstances)
            # Bursts come by chance, so that two stretches of one source differ in their highest samples.
            gain = _high_level(before) / _high_level(after) * random.uniform(0.9, 1.1)
            if (asset_index, name) == (0, "PD"):
                after = simulate(1, circumstances._replace(stronger_db=_GROWTH_DB))
            after = replace(after, signals=(replace(after.signals[0], scale=after.signals[0].scale * gain),))
            for visit, recording in enumerate((before, after)):
                details = _placed(machine, asset_index, place, visit * _DAYS_BETWEEN_VISITS)
                visits[visit].append(_known(replace(recording, details=details), name, circumstances))
    for number, (recording, truths) in enumerate(visits[0] + visits[1], 1):
        yield Known(replace(recording, name=f"emi-{number:03}"), truths)


def _half(
    name: str, seed: int, asset: str, duration_s: float, half: int, circumstances: Circumstances
) -> Recording:
    """Return the first or second half of a longer recording, so that both visits meet the same sources."""
    start_s, stop_s = (time_s + half * duration_s for time_s in circumstances.during_s)
    shifted = circumstances._replace(during_s=(start_s, stop_s))
    whole = simulate_emi(name, seed, asset=asset, duration_s=2 * duration_s, circumstances=shifted)
    (signal,) = whole.signals
    return replace(whole, signals=(replace(signal, stored=np.array_split(signal.stored, 2)[half]),))


def _sources_of(
    asset_index: int, random: np.random.Generator, duration_s: float
) -> list[tuple[str, Circumstances]]:
    sources = [(HARMLESS[(asset_index + step) % len(HARMLESS)], Circumstances()) for step in range(3)]
    if asset_index < _VISITED_ASSETS - 2:
        one, other = (FAULTS[(asset_index + step) % len(FAULTS)] for step in (2, 4))
        brief = Circumstances("Exciter", _a_tenth(random, duration_s))
        sources += [(one, Circumstances()), (one, Circumstances("Exciter")), (other, Circumstances())]
        sources += [(other, brief if asset_index % 2 else Circumstances())]
    return [sources[index] for index in random.permutation(len(sources))]


def _a_tenth(random: np.random.Generator, duration_s: float) -> tuple[float, float]:
    """Return the start and stop of a tenth of the time, or of up to a second where that is more."""
    length_s = max(duration_s / 10, min(1, duration_s / 4))
    start_s = random.uniform(0, duration_s - length_s)
    return start_s, start_s + length_s


def _known(recording: Recording, name: str, circumstances: Circumstances) -> Known:
    start, stop = (
        round(min(time_s * recording.rate_hz, recording.length)) for time_s in circumstances.during_s
    )
    if not circumstances.under:
        return Known(recording, (Truth(0, name),))
    background = Truth(0, circumstances.under, Span(0, recording.length))
    return Known(recording, (Truth(0, name, Span(start, stop)), background))


def _high_level(recording: Recording) -> float:
    return float(np.quantile(recording.signals[0].values, 0.999))


def _placed(details: Details, asset_index: int, number: int, days_later: int = 0) -> Details:
    time = _START + timedelta(days=asset_index + days_later, minutes=4 * number)
    return details._replace(site=_SITES[asset_index % len(_SITES)], time=time.isoformat(), simulated=True)


def _visits(random: np.random.Generator, classes: tuple[str, ...], count: int) -> list[tuple[int, str]]:
    """Return each recording's asset and class. A class comes back to an asset only after it has been on all."""
    rounds = -(-count // len(classes))
    assets = max(_FEWEST_ASSETS, rounds * 2 // 3)
    routes = [random.permutation(assets) for _ in classes]
    turns = (divmod(int(index), len(classes)) for index in random.permutation(count))
    visits = [(int(routes[which][turn % assets]), classes[which]) for turn, which in turns]
    return sorted(visits, key=lambda visit: visit[0])


def _machine(random: np.random.Generator, asset_index: int) -> Details:
    number, kind = divmod(asset_index, len(_MACHINES))
    name, points = _MACHINES[kind]
    return Details(
        asset=f"{name} {number + 1}",
        point=str(random.choice(points)),
        sensor="HFCT",
        tuned_hz=float(random.choice(_TUNED_HZ)),
    )
