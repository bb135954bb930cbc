"""A simulated survey: recordings as an expert would bring them back, with the true class of each signal."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np

from emilab.core.profile import Profile
from emilab.core.recording import Details, Recording
from emilab.simulate.emi import EMI_CLASSES, simulate_emi
from emilab.simulate.line import LINE_CLASSES, simulate_line

CLASSES: dict[Profile, tuple[str, ...]] = {"emi": EMI_CLASSES, "line": LINE_CLASSES}

_SITES = ("Simulated site North", "Simulated site South")
_MACHINES = (
    ("Generator", ("Neutral lead", "Frame earth")),
    ("Transformer", ("Neutral bushing", "Tank earth")),
    ("Motor", ("Supply conduit", "Frame earth")),
    ("Bus duct", ("Enclosure earth", "Cable screen")),
)
_TUNED_HZ = (150e3, 400e3, 1.2e6, 3.5e6, 8e6, 22e6, 45e6, 80e6)
_FEWEST_ASSETS = 6
_START = datetime(2024, 5, 13, 8, 30)


class Surveyed(NamedTuple):
    """`classes` names the true class of each signal. Nothing in the recording's name or details tells it."""

    recording: Recording
    classes: tuple[str, ...]


def simulate_survey(
    profile: Profile, count: int, seed: int = 0, *, duration_s: float = 10.0
) -> Iterator[Surveyed]:
    """`count` recordings, asset by asset, each made when it is asked for. Equal arguments give equal ones.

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
        details = details._replace(
            site=_SITES[asset_index % len(_SITES)],
            time=(_START + timedelta(days=asset_index, minutes=4 * number)).isoformat(),
            simulated=True,
        )
        recording = replace(recording, name=f"{profile}-{number:0{max(len(str(count)), 3)}}", details=details)
        yield Surveyed(recording, classes)


def _visits(random: np.random.Generator, classes: tuple[str, ...], count: int) -> list[tuple[int, str]]:
    """Each recording's asset and class. A class comes back to an asset only after it has been on all."""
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
