"""Small surveys for tests: pulse trains of known height, visit by visit."""

from itertools import count
from unittest.mock import Mock

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Signal
from emilab.workflows.assets.ranking import rank_assets

RATE_HZ, LENGTH = 24000.0, 12000
FAULT_SAMPLES = np.sort(np.r_[np.arange(60, LENGTH, 480), np.arange(300, LENGTH, 480)])
MARCH, JUNE, SEPTEMBER = "2026-03-02", "2026-06-01", "2026-09-07"
_seeds = count()


def envelope(level_db, other_db=None):
    """Noise of 1 µV, 100 pulses a second of `level_db` dBµV, and as many between them of `other_db`."""
    values = np.abs(np.random.default_rng(next(_seeds)).normal(0, 0.7, (LENGTH, 2)) @ [1, 1j])
    for decibels, shift in ((level_db, 0), (other_db, 120)):
        if decibels is not None:
            for offset, share in ((-1, 0.5), (0, 1), (1, 0.5)):
                values[FAULT_SAMPLES + shift + offset] += share * 10 ** (decibels / 20)
    return values


def taken(asset, day, *levels_db, other_db=None, unit="µV", **details):
    """A recording with one signal for each level. `asset` is "site/name"."""
    site, name = asset.split("/")
    signals = tuple(
        Signal(f"L{number}" if len(levels_db) > 1 else "", envelope(level, other_db), unit)
        for number, level in enumerate(levels_db, 1)
    )
    details = {"point": "Neutral", "tuned_hz": 8e6, "time": day} | details
    return Recording(signals, RATE_HZ, f"{name} {day} {next(_seeds)}", Details(site, name, **details))


def suggesting(project, answers):
    """Stands for a model's `Predictions`. `answers` has for each (info, channel) a class name or "unlike"."""
    classes = project.snapshot.active_classes(next(iter(answers))[0].profile)
    found = np.array([[item.name == name for item in classes] for name in answers.values()])
    return Mock(
        class_ids=tuple(item.id for item in classes),
        harmful=np.array([item.harmful for item in classes]),
        signals=[(info.id, channel) for info, channel in answers],
        answers=Mock(found=found, unlike=np.array([name == "unlike" for name in answers.values()])),
    )


def ranked(project, *predictions, day=""):
    return rank_assets(project, predictions, Progress(), day)
