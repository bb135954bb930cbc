"""What one-class-an-example methods share: weighted rows to train on, and votes averaged over a signal."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from emilab.core.recording import Floats
from emilab.learn.dataset import Bag, Dataset, Ints, Matrix
from emilab.learn.methods.base import Output

# More rows of one signal add time and no weight.
_MOST_ROWS_OF_A_BAG = 256
_LEAST_SHARE = 1e-9


class TrainingRows(NamedTuple):
    rows: Matrix
    classes: Ints
    weights: Floats
    """Their mean is 1."""


def training_rows(data: Dataset, class_weights: bool) -> TrainingRows:
    """Return the rows of all bags, weighted so that a long signal counts as a short one does."""
    parts = [bag.rows[:: -(-len(bag.rows) // _MOST_ROWS_OF_A_BAG)] for bag in data.bags]
    counts = np.array([len(part) for part in parts])
    classes, weights = np.repeat(data.classes, counts), np.repeat(data.weights / counts, counts)
    if class_weights:
        weights /= np.bincount(classes, weights)[classes]
    return TrainingRows(np.concatenate(parts), classes, weights / weights.mean())


class Scaling(NamedTuple):
    """Puts each feature in units of its spread, so that no single one can outweigh the rest."""

    centre: Matrix
    scale: Matrix

    @classmethod
    def of(cls, rows: Matrix) -> Scaling:
        sample = rows[:: len(rows) // 4096 + 1]
        centre, spread = sample.mean(axis=0), sample.std(axis=0)
        return cls(
            centre, np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-6 * np.abs(centre))
        )

    def apply(self, rows: Matrix) -> Matrix:
        return np.asarray(np.clip((rows - self.centre) * self.scale, -5, 5))


class RowVote(NamedTuple):
    """Averages a fitted classifier's `predict_proba` over each bag's rows."""

    classifier: Any
    class_count: int
    scaling: Scaling

    def predict(self, bags: Sequence[Bag]) -> Output:
        counts, seen = np.array([len(bag.rows) for bag in bags]), self.classifier.classes_
        shares = np.zeros((counts.sum(), self.class_count))
        shares[:, seen] = (
            self.classifier.predict_proba(np.concatenate([bag.rows for bag in bags])) + _LEAST_SHARE
        )
        starts, best = (
            np.cumsum(counts) - counts,
            np.eye(self.class_count, dtype=np.int64)[shares.argmax(axis=1)],
        )
        return Output(
            np.add.reduceat(shares, starts) / counts[:, None], segment_votes=np.add.reduceat(best, starts)
        )

    def embed(self, bags: Sequence[Bag]) -> Matrix:
        return self.scaling.apply(np.array([bag.mean for bag in bags]))
