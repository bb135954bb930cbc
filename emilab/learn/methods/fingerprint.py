"""`fingerprint`, the default for EMI recordings: one pooled fingerprint for each signal or span."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Details, Floats
from emilab.dsp.features.fingerprint.segment import (
    LEVEL_FEATURES,
    SHORTEST_SEGMENT,
)
from emilab.dsp.features.fingerprint.stretches import fingerprints
from emilab.learn.method import (
    SILENT,
    Block,
    FitTask,
    Ints,
    Matrix,
    Method,
    Model,
    Options,
    Prediction,
    Rows,
    SampleSource,
    no_rows,
)
from emilab.learn.methods.fingerprint_classifier import Classifier, fit_classifier
from emilab.learn.methods.fingerprint_space import Examples

# A row is a fingerprint, then its segment's length and loudness. Those two only weigh it against the other
# rows of its item, so they are no features, and stay when levels cannot be compared.
_LENGTH, _LOUDNESS = -2, -1
_RANGE = LEVEL_FEATURES - 1
_LOUD_SHARE = 0.85


class _Fitted(NamedTuple):
    classifier: Classifier

    def predict(self, block: Block, progress: Progress) -> Prediction:
        return self.classifier.judge(_points(block))


class Fingerprint(Method):
    level_columns = tuple(range(LEVEL_FEATURES))
    quick = True
    version = 6

    def extract(self, source: SampleSource) -> Sequence[Rows]:
        recording = source.recording
        return [
            _rows(recording.signals[channel].values, recording.rate_hz, source.progress)
            for channel in recording.channels
        ]

    def condensed(self, rows: Matrix) -> Matrix:
        return _pooled(rows.copy(), np.array([len(rows)]))

    def fit(self, training: Sequence[Block], task: FitTask) -> Model:
        blocks = [block.memo(_examples) for block in training if len(block)]
        return _Fitted(fit_classifier(blocks, len(task.harmful), task.class_weights))

    def embed(self, model: Model, block: Block) -> Matrix:
        assert isinstance(model, _Fitted)
        return model.classifier.space.place(_points(block))


def create(name: str, options: Options) -> Method:
    return Fingerprint()


def _rows(values: Floats, rate_hz: float, progress: Progress) -> Rows:
    if len(values) < SHORTEST_SEGMENT:
        return no_rows(f"It has {len(values)} samples, and a fingerprint needs {SHORTEST_SEGMENT}.")
    found = fingerprints(values, rate_hz, Details(), progress)
    if not found:
        return no_rows(SILENT)
    rows = np.column_stack([found.rows, np.diff(found.spans), found.rows[:, _RANGE]])
    return Rows(rows.astype(np.float32), found.spans)


def _points(block: Block) -> Matrix:
    rows = block.rows()
    return (rows if len(rows) == len(block) else _pooled(rows, block.counts))[:, :_LENGTH]


def _pooled(rows: Matrix, counts: Ints) -> Matrix:
    """Each item's mean row, in which quiet stretches count for little. It overwrites `rows`.

    A source that comes and goes is then known by the time when it is there. Rows within 3 dB of the loud
    ones count in full, and so one stray bang cannot take over.
    """
    item, loudness = np.repeat(np.arange(len(counts)), counts), rows[:, _LOUDNESS]
    firsts = np.cumsum(counts) - counts
    loud = loudness[np.lexsort((loudness, item))][firsts + np.rint(_LOUD_SHARE * (counts - 1)).astype(int)]
    weights = rows[:, _LENGTH] * np.minimum(2 * np.exp(2 * np.minimum(loudness - loud[item], 0)), 1)
    rows *= (weights / np.add.reduceat(weights, firsts)[item])[:, None]
    return np.add.reduceat(rows, firsts)


def _examples(block: Block) -> Examples:
    lots = np.array([zlib.crc32(item.key.encode()) for item in block.items], np.int64)
    groups = np.array([zlib.crc32(item.group.encode()) for item in block.items], np.int64)
    return Examples.of(_points(block), block.classes, block.weights, lots, groups)
