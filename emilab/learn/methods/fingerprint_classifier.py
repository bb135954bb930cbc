"""Kernel ridge regression on fingerprints, in a space where what varies within a class counts for little.

The space comes from sums that add up over blocks of examples. The regression takes a bounded number of
examples, so a fit costs about the same with 10,000 labels as with 1,000.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from emilab.core.recording import Floats
from emilab.dsp.fingerprint import LEVEL_FEATURES
from emilab.learn.method import Ints, Matrix, Prediction

_LANDMARKS = 320
_EXAMPLES = 1600
_SMALLEST_SPREAD = 0.4
_GAIN_SPREAD = 0.7
_PRIOR_EXAMPLES = 10
_BETWEEN = 1.0
_GAMMA = 1.0
_RIDGE = 0.05


class Examples(NamedTuple):
    """Labelled fingerprints. `lots` are random numbers that stay with each, and decide who is left out."""

    points: Matrix
    classes: Ints
    weights: Floats
    lots: Ints
    scatter: Matrix
    """The weighted sum of each point's outer product."""
    class_sums: Floats

    @classmethod
    def of(cls, points: Matrix, classes: Ints, weights: Floats, lots: Ints) -> "Examples":
        rooted = points * np.sqrt(weights, dtype=np.float32)[:, None]
        membership = np.equal.outer(np.arange(classes.max() + 1), classes) * weights
        return cls(points, classes, weights, lots, rooted.T @ rooted, membership @ points)


@dataclass(frozen=True, eq=False)
class Classifier:
    centre: Matrix
    projection: Matrix
    landmarks: Matrix
    coefficients: Matrix
    unseen: NDArray[np.bool_]
    kernel_scale: float

    def place(self, points: Matrix) -> Matrix:
        return (points - self.centre) @ self.projection

    def judge(self, points: Matrix) -> Prediction:
        squares = _squared_distances(self.place(points), self.landmarks)
        distance = np.sqrt(squares.min(axis=1), dtype=np.float64) + 1e-6
        scores = (_kernel(squares, self.kernel_scale) @ self.coefficients).astype(np.float64)
        scores[:, self.unseen] = -np.inf
        return Prediction(scores, distance)


def fit_classifier(blocks: Sequence[Examples], class_count: int, balanced: bool) -> Classifier:
    classes = np.concatenate([block.classes for block in blocks])
    weights = np.concatenate([block.weights for block in blocks])
    totals = np.bincount(classes, weights, class_count)
    centre, projection = _space(blocks, totals)
    chosen = _turns(classes, np.concatenate([block.lots for block in blocks]))[:_EXAMPLES]
    places = (np.concatenate([block.points for block in blocks])[chosen] - centre) @ projection
    classes, weights = classes[chosen], weights[chosen]
    shares = np.sign(totals) if balanced else np.sqrt(totals)
    weights = weights * shares[classes] / np.bincount(classes, weights)[classes]
    weights /= weights.mean()
    kernel_scale = _GAMMA / (2 * float(np.vecdot(places, places).mean()) + 1e-3)
    landmarks = places[:_LANDMARKS].copy()
    kernel = _kernel(_squared_distances(places, landmarks), kernel_scale)
    targets = (np.eye(class_count) - (totals > 0) / np.count_nonzero(totals))[classes]
    return Classifier(
        centre, projection, landmarks, _ridge(kernel, targets, weights), totals == 0, kernel_scale
    )


def _space(blocks: Sequence[Examples], totals: Floats) -> tuple[Matrix, Matrix]:
    """The middle of the classes, and a projection that whitens their shrunk common covariance."""
    sums = np.zeros((len(totals), len(blocks[0].scatter)))
    scatter = np.zeros_like(blocks[0].scatter)
    for block in blocks:
        sums[: len(block.class_sums)] += block.class_sums
        scatter += block.scatter
    sums, totals = sums[totals > 0], totals[totals > 0]
    means = sums / totals[:, None]
    within = (scatter - sums.T @ means) / (max(totals.sum() - len(totals), 0) + _PRIOR_EXAMPLES)
    overall = np.maximum(within.diagonal(), 0) + means.var(axis=0)
    doubt = 0.1 + 0.3 * _PRIOR_EXAMPLES / (totals.sum() + _PRIOR_EXAMPLES)
    within[np.diag_indices_from(within)] += within.diagonal() + doubt * overall + _SMALLEST_SPREAD**2
    within[:LEVEL_FEATURES, :LEVEL_FEATURES] += _GAIN_SPREAD**2
    whitening, _ = linalg.lapack.strtri(linalg.cholesky(within.astype(np.float32), check_finite=False))
    centre = means.mean(axis=0)
    # The directions in which the classes differ count twice.
    _, sizes, directions = np.linalg.svd((means - centre) @ whitening, full_matrices=False)
    between = directions[sizes > 1e-4].astype(np.float32)
    return centre.astype(np.float32), np.hstack([whitening, _BETWEEN * whitening @ between.T])


def _turns(classes: Ints, lots: Ints) -> Ints:
    """An order in which the classes take turns, so that any first part of it holds the rare ones."""
    by_class = np.argsort(classes << 32 | lots)
    ordered = classes[by_class]
    turn = np.arange(len(ordered)) - np.searchsorted(ordered, ordered)
    return by_class[np.argsort(turn, kind="stable")]


def _squared_distances(places: Matrix, landmarks: Matrix) -> Matrix:
    squares = places @ (-2 * landmarks.T)
    squares += np.vecdot(places, places)[:, None]
    squares += np.vecdot(landmarks, landmarks)
    return np.maximum(squares, 0, out=squares)


def _kernel(squares: Matrix, scale: float) -> Matrix:
    squares *= -scale
    return np.exp(squares, out=squares)


def _ridge(kernel: Matrix, targets: Floats, weights: Floats) -> Matrix:
    """Nyström's form, with the first examples as landmarks. It is exact while all of them are."""
    count = kernel.shape[1]
    roots = np.sqrt(weights)[:, None]
    weighted = kernel * roots
    normal = weighted.T @ weighted + _RIDGE * kernel[:count]
    normal[np.diag_indices(count)] += 1e-4
    factor = linalg.cho_factor(normal, overwrite_a=True, check_finite=False)
    return np.asarray(
        linalg.cho_solve(factor, weighted.T @ (targets * roots), check_finite=False), np.float32
    )
