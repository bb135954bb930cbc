"""A simple method that notes all it is given, and tones for it to tell apart."""

from typing import NamedTuple

import numpy as np

from emilab.core.recording import Details, Recording, Signal
from emilab.learn.estimators import training_table
from emilab.learn.method import Method, Prediction, Rows, no_rows

ROW = 400
RATE_HZ = 8000.0
PITCHES_HZ = {"low": 500, "mid": 1100, "high": 1700, "top": 3100}
extracted, judged = [], []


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

    def predict(self, block, progress):
        judged.append((self.training, block.items))
        distances = np.linalg.norm(block.means[:, None] - self.centres, axis=2)
        return Prediction(np.where(np.isnan(distances), -np.inf, -distances), np.nanmin(distances, axis=1))


class Spy(Method):
    """A row is the level, and the shares of 20 bands."""

    level_columns = (0,)
    quick = True

    def extract(self, source):
        recording = source.recording
        extracted.append(recording)
        return [_rows(recording.signals[channel].values) for channel in recording.channels]

    def fit(self, training, task):
        rows, classes, weights = training_table(training, task)
        centres = np.full((len(task.harmful), rows.shape[1]), np.nan)
        for index in set(classes):
            centres[index] = np.average(rows[classes == index], axis=0, weights=weights[classes == index])
        return Centroids(centres, [item for block in training for item in block.items])


def _rows(values):
    length = ROW if len(values) >= ROW else ROW // 2
    starts = np.arange(len(values) // length) * length
    if not len(starts) or not values.any():
        return no_rows("The spy needs 200 samples that are not all zero.")
    segments = values[: len(starts) * length].reshape(len(starts), length)
    bands = (np.abs(np.fft.rfft(segments)[:, : length // 2]) ** 2).reshape(len(starts), 20, -1).sum(axis=2)
    features = np.column_stack([np.log10(segments.std(axis=1)), bands / bands.sum(axis=1, keepdims=True)])
    return Rows(features, np.column_stack([starts, starts + length]))


def create(name, options):
    return Spy()
