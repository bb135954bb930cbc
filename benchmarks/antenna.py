"""The measured antenna captures, and known pulses to add to them."""

import csv
from typing import NamedTuple

import numpy as np

from benchmarks.timing import SHARED
from emilab.dsp.arrays import nearest

RATE_HZ = 40e6
FOUND_WITHIN = 20  # Samples: the paper's maxDistance.
AGE = np.arange(80.0)


class Capture(NamedTuple):
    name: str
    station: str
    faulty: bool
    counts: np.ndarray


def captures(shared=SHARED):
    folder = shared / "data" / "antenna"
    with (folder / "labels.csv").open(newline="") as table:
        rows = list(csv.DictReader(table))
    return [
        Capture(row["file"], row["asset"], row["label"] == "fault", np.load(folder / row["file"]).ravel())
        for row in rows
    ]


def one_sided(decay=2.5):
    return np.exp(-AGE / decay)


def ringing(period=8.0, decay=8.0, wave=np.cos):
    shape = np.exp(-AGE / decay) * wave(2 * np.pi * AGE / period)
    return shape / np.abs(shape).max()


def with_pulses(counts, shapes, height, seed, count=50):
    """The capture with pulses of either sign added, as its converter would give it, and where they peak."""
    random = np.random.default_rng(seed)
    room = len(counts) // count
    starts = np.arange(count) * room + random.integers(200, room - 200, count)
    values, peaks = counts.astype(float), []
    for start in starts:
        shape = shapes[random.integers(len(shapes))]
        values[start : start + len(shape)] += random.choice([-height, height]) * shape
        peaks.append(start + np.abs(shape).argmax())
    return np.rint(values).clip(-128, 127).astype(np.int8), np.array(peaks)


def found_among(pulses, peaks):
    """The kept pulses that are the added ones."""
    kept = pulses[pulses.kept]
    if not len(kept):
        return kept
    partner = nearest(kept.sample, peaks)
    return kept[partner[np.abs(kept.sample[partner] - peaks) <= FOUND_WITHIN]]


def is_symmetric(pulses):
    return np.minimum(pulses.amp1, pulses.amp2) > 0.25 * pulses.height
