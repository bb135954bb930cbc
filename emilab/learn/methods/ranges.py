"""The range that each class has shown in each feature.

A classifier heeds only what tells the labelled classes apart. A new kind of signal may differ from them all
in something else, such as a tone where none had one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats
from emilab.learn.method import Ints, Matrix

# A few labels show little of a range, so that of a class with n is widened by this many usual ones over n.
_WIDENING = 3.0
# An excess is counted in thirds of the range, plus a little. Members of the class have about this mean square.
_LEAST_UNIT, _USUAL_EXCESS = 0.05, 0.02


class Ranges(NamedTuple):
    """Both are (classes, features)."""

    middles: Matrix
    half_widths: Matrix

    def strangeness(self, points: Matrix, classes: Ints) -> Floats:
        """1 for a point within the ranges of its class, and more the further it leaves them."""
        excess = points - self.middles[classes]
        np.abs(excess, out=excess)
        excess -= self.half_widths[classes]
        np.maximum(excess, 0, out=excess)
        excess /= (self.half_widths * (2 / 3) + _LEAST_UNIT)[classes]
        mean_square = np.vecdot(excess, excess) / excess.shape[1]
        return np.asarray(np.sqrt(1 + mean_square / _USUAL_EXCESS))


def class_extremes(points: Matrix, classes: Ints) -> Matrix:
    """(2, classes, features): the highest of the points, and of their negatives. -inf where there are none."""
    extremes = np.full((2, classes.max() + 1, points.shape[1]), -np.inf, np.float32)
    for index in np.unique(classes):
        members = points[classes == index]
        extremes[:, index] = members.max(axis=0), -members.min(axis=0)
    return extremes


def fit_ranges(parts: Sequence[Matrix], sizes: Floats) -> Ranges:
    """From the `class_extremes` of each part of the examples, and how many each class has."""
    extremes = np.full((2, len(sizes), parts[0].shape[2]), -np.inf, np.float32)
    for part in parts:
        shared = extremes[:, : part.shape[1]]
        np.maximum(shared, part, out=shared)
    highest, negated_lowest = np.where(sizes[:, None] > 0, extremes, 0)
    half_widths, sizes = (highest + negated_lowest) / 2, np.maximum(sizes, 1)
    usual = (sizes - 1) @ half_widths / max((sizes - 1).sum(), 1)
    half_widths += np.outer(_WIDENING / sizes, usual)
    return Ranges((highest - negated_lowest) / 2, half_widths)
