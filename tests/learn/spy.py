"""A simple method that notes all it is given, and tones for it to tell apart."""

from typing import NamedTuple

import numpy as np

from emilab.core.recording import Details, Recording, Signal
from emilab.learn.dataset import PRESENT, Bag
from emilab.learn.methods.base import Method, Output

ROW = 400
RATE_HZ = 8000.0
PITCHES_HZ = {"low": 500, "mid": 1100, "high": 1700, "top": 3100}
extracted, fitted, judged = [], [], []


def tone(name, pitch, rows=4, rate_hz=RATE_HZ, gain=1.0, unit=None, **details):
    """`pitch` is in hertz or a key of PITCHES_HZ, or a list of those, each held for `rows`."""
    random = np.random.default_rng(list(name.encode()))
    length = round(rows * ROW * rate_hz / RATE_HZ)
    pitches = [PITCHES_HZ.get(one, one) for one in (pitch if isinstance(pitch, list) else [pitch])]
    phase = 2 * np.pi * np.repeat(pitches, length) * np.arange(length * len(pitches)) / rate_hz
    values = gain * (np.sin(phase) + random.normal(0, 0.1, len(phase)))
    return Recording((Signal("", values, unit),), rate_hz, name, Details(**details))


def tones(per_class=5, classes=("low", "mid", "high"), prefix="", **how):
    return [
        (tone(f"{prefix}{name} {number}", name, **how), name)
        for name in classes
        for number in range(per_class)
    ]


class Centroids(NamedTuple):
    centres: np.ndarray
    training: list

    def predict(self, bags):
        judged.append((self.training, bags))
        distances = np.linalg.norm(self.embed(bags)[:, None] - self.centres, axis=2)
        odds = np.nan_to_num(np.exp(-5 * distances))
        return Output(odds / odds.sum(axis=1, keepdims=True), np.nanmin(distances, axis=1) > 1)

    def embed(self, bags):
        return np.array([bag.mean for bag in bags])


class Spy(Method):
    """A row is the level, and the shares of 20 bands."""

    level_columns = (0,)

    def extract(self, recording, detector, progress):
        extracted.append(recording)
        return [_rows(recording.signals[channel].values) for channel in recording.channels]

    def fit(self, data, progress, seed=0):
        fitted.append(data)
        weights = (data.targets == PRESENT).T * data.weights
        with np.errstate(invalid="ignore"):
            centres = weights @ np.array([bag.mean for bag in data.bags]) / weights.sum(axis=1, keepdims=True)
        return Centroids(centres, list(data.bags))


def _rows(values):
    length = ROW if len(values) >= ROW else ROW // 2
    starts = np.arange(len(values) // length) * length
    if not len(starts) or not values.any():
        return Bag.empty("The spy needs 200 samples that are not all zero.")
    segments = values[: len(starts) * length].reshape(len(starts), length)
    bands = (np.abs(np.fft.rfft(segments)[:, : length // 2]) ** 2).reshape(len(starts), 20, -1).sum(axis=2)
    features = np.column_stack([np.log10(segments.std(axis=1)), bands / bands.sum(axis=1, keepdims=True)])
    return Bag(features, np.column_stack([starts, starts + length]))


def create(name, options):
    return Spy(options)
