"""Kernel ridge regression from fingerprints to classes, so that one class may hold several kinds of signal.

It takes a bounded number of examples, half by lot and half from the borders between classes. So a fit costs
about the same with 10,000 labels as with 1,000.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from emilab.core.recording import Floats
from emilab.dsp.features.fingerprint.segment import LEVEL_FEATURES as RECORDER_FEATURES
from emilab.learn.method import Flags, Ints, Matrix, Prediction
from emilab.learn.methods.fingerprint_space import Examples, Space, fit_space
from emilab.learn.methods.ranges import Ranges, fit_ranges
from emilab.learn.splits import classes_in_turn

_LANDMARKS = 256
_EXAMPLES = 1280
_RIDGE = 0.05
_DOUBT_STRETCH = 3.0
# A class with few examples covers little of its ground, so its scores fall short.
_HEAD_START = 0.2


class Classifier(NamedTuple):
    """`landmarks` are examples in `space`, and `reach` is the RMS distance of all from its centre."""

    space: Space
    landmarks: Matrix
    reach: float
    coefficients: Matrix
    known: Flags
    head_starts: Floats
    ranges: Ranges

    def judge(self, points: Matrix) -> Prediction:
        """The distance is that to the nearest landmark, stretched where the point is unclaimed or strange."""
        distances = _distances(self.space.place(points), self.landmarks, self.reach)
        nearest = distances.min(axis=1) + 1e-6
        scores = np.where(self.known, _kernel(distances) @ self.coefficients, np.float64(-np.inf))
        claim = np.minimum(scores.max(axis=1) / (1 - 1 / np.count_nonzero(self.known)), 1)
        scores += self.head_starts
        strangeness = self.ranges.strangeness(points[:, RECORDER_FEATURES:], scores.argmax(axis=1))
        return Prediction(scores, nearest * np.exp(_DOUBT_STRETCH * (1 - claim)) * strangeness)


def fit_classifier(blocks: Sequence[Examples], class_count: int, balanced: bool) -> Classifier:
    """A class weighs as the square root of its size, or if `balanced` as any other. Needs two classes."""
    classes = np.concatenate([block.classes for block in blocks])
    weights = np.concatenate([block.weights for block in blocks])
    totals = np.bincount(classes, weights, class_count).astype(np.float64)
    known = totals > 0
    space = fit_space(blocks, totals)
    chosen = classes_in_turn(classes, np.concatenate([block.lots for block in blocks]))
    if len(chosen) > _LANDMARKS:
        chosen = _in_turn(chosen, np.argsort(_margins(blocks, space, known)))[:_EXAMPLES]
    places = space.place(_points_of(blocks, chosen))
    classes, weights = classes[chosen], weights[chosen]
    weights *= (known if balanced else np.sqrt(totals))[classes] / np.bincount(classes, weights)[classes]
    reach = float(np.sqrt(np.vecdot(places, places).mean())) + 0.03
    landmarks = places[:_LANDMARKS].copy()
    targets = (np.eye(class_count) - known / np.count_nonzero(known))[classes]
    kernel = _kernel(_distances(places, landmarks, reach))
    coefficients = _ridge(kernel, targets, weights / weights.mean())
    head_starts = _HEAD_START / np.sqrt(np.maximum(totals, 1))
    head_starts -= head_starts[known].min()
    ranges = fit_ranges([block.extremes for block in blocks], totals)
    return Classifier(space, landmarks, reach, coefficients, known, head_starts, ranges)


def _margins(blocks: Sequence[Examples], space: Space, known: Flags) -> Floats:
    """How far each example lies from a linear border of its class, on either side. Near ones teach most."""
    scores = space.linear_scores([block.points for block in blocks])
    own = np.arange(len(scores)), (np.cumsum(known) - 1)[np.concatenate([block.classes for block in blocks])]
    own_scores = scores[own]
    scores[own] = -np.inf
    return np.asarray(np.abs(own_scores - scores.max(axis=1)), np.float64)


def _in_turn(one: Ints, other: Ints) -> Ints:
    """Two orders of the same examples merged, each example at its first mention."""
    turns = np.empty((2, len(one)), np.int64)
    turns[0, one], turns[1, other] = 2 * np.arange(len(one)), 2 * np.arange(len(one)) + 1
    return np.argsort(turns.min(axis=0))


def _points_of(blocks: Sequence[Examples], chosen: Ints) -> Matrix:
    """As indexing the joined blocks, without copying them all."""
    points, start = np.empty((len(chosen), blocks[0].points.shape[1]), np.float32), 0
    for block in blocks:
        (inside,) = ((start <= chosen) & (chosen < start + len(block.points))).nonzero()
        points[inside] = block.points[chosen[inside] - start]
        start += len(block.points)
    return points


def _distances(places: Matrix, landmarks: Matrix, reach: float) -> Matrix:
    squares = places @ landmarks.T
    squares *= -2
    squares += np.vecdot(places, places)[:, None]
    squares += np.vecdot(landmarks, landmarks)
    squares *= reach**-2
    return np.asarray(np.sqrt(np.abs(squares, out=squares), out=squares))


def _kernel(distances: Matrix) -> Matrix:
    """exp(-distance), in place."""
    return np.exp(np.negative(distances, out=distances), out=distances)


def _ridge(kernel: Matrix, targets: Floats, weights: Floats) -> Matrix:
    """Nyström's form, with the first examples as landmarks. It is exact while all of them are."""
    count = kernel.shape[1]
    roots = np.sqrt(weights)[:, None]
    weighted = kernel * roots
    normal = weighted.T @ weighted
    normal += _RIDGE * kernel[:count]
    normal[np.diag_indices(count)] += 1e-3
    factor = linalg.cho_factor(normal, overwrite_a=True, check_finite=False)
    return np.asarray(
        linalg.cho_solve(factor, weighted.T @ (targets * roots), check_finite=False), np.float32
    )
