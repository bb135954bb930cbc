"""What several methods share: weighted rows to train on, and votes averaged over a signal."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.learn.method import Block, FitTask, Ints, Matrix, Prediction

# More rows of one signal add time and no weight.
_MOST_ROWS_OF_AN_ITEM = 256
_LEAST_SHARE = 1e-3


class TrainingRows(NamedTuple):
    rows: Matrix
    classes: Ints
    weights: Floats
    """Their mean is 1."""


def training_table(training: Sequence[Block], task: FitTask) -> TrainingRows:
    """Rows in the order of the blocks' items, weighted so that a long signal counts as a short one does."""
    items = [item for block in training for item in block.items]
    parts = [item.rows[:: -(-len(item.rows) // _MOST_ROWS_OF_AN_ITEM)] for item in items]
    counts = np.array([len(part) for part in parts])
    classes = np.repeat(np.concatenate([block.classes for block in training]), counts)
    weights = np.repeat(np.concatenate([block.weights for block in training]) / counts, counts)
    if task.class_weights:
        weights /= np.bincount(classes, weights)[classes]
    return TrainingRows(np.concatenate(parts), classes, weights / weights.mean())


def class_shares(estimator: Any, rows: NDArray[Any], class_count: int) -> Floats:
    """`predict_proba`, with a column for every class index."""
    shares = np.zeros((len(rows), class_count))
    shares[:, estimator.classes_] = estimator.predict_proba(rows)
    return shares


def scores_from_shares(shares: Floats, seen: Ints) -> Floats:
    """Votes as `Prediction.scores`. `seen` holds the class indices that were trained on."""
    scores = np.full(shares.shape, -np.inf)
    scores[:, seen] = np.log(shares[:, seen] + _LEAST_SHARE)
    return scores


class RowVote(NamedTuple):
    """The `Model` that averages a fitted estimator's `predict_proba` over each item's rows."""

    estimator: Any
    class_count: int

    def predict(self, block: Block, progress: Progress) -> Prediction:
        rows, step = block.rows(), 8192
        shares = []
        for start in range(0, len(rows), step):
            progress.check()
            shares.append(class_shares(self.estimator, rows[start : start + step], self.class_count))
        mean = block.mean_by_item(np.concatenate(shares))
        return Prediction(scores_from_shares(mean, self.estimator.classes_))
