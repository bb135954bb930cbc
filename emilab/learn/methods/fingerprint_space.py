"""The space in which fingerprints are compared: what varies within a class counts for little there.

It comes from sums that add up over blocks of examples, so a fold or a new label costs almost nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from emilab.core.recording import Floats
from emilab.dsp.features.fingerprint.segment import LEVEL_FEATURES as RECORDER_FEATURES
from emilab.learn.method import Ints, Matrix
from emilab.learn.methods.ranges import class_extremes

# Features are in nepers or like units. Each is taken to vary this much until examples show that it does not.
_PRIOR_SPREAD = 0.4
_PRIOR_EXAMPLES = 10
_FAINT_VARIANCE = 3e-4
_RELEVANCE_POWER = 1.2
_KEPT_FEATURES = 192
_BETWEEN_CLASSES = 1.5
_EXAMPLES_FOR_HALF_A_SAY = 4


class Examples(NamedTuple):
    """Labelled fingerprints, with their sums. `lots` and `groups` are hashes of each and of its asset."""

    points: Matrix
    classes: Ints
    weights: Floats
    lots: Ints
    groups: Ints
    class_sums: Floats
    """(2, classes, features): weighted sums of the points, and of their squares."""
    scatter: Floats
    """The weighted sum of each point's outer product."""
    extremes: Matrix
    """Those of each class, without the recorder's features."""

    @classmethod
    def of(cls, points: Matrix, classes: Ints, weights: Floats, lots: Ints, groups: Ints) -> "Examples":
        exact = points.astype(np.float64)
        rooted = exact * np.sqrt(weights)[:, None]
        membership = np.equal.outer(np.arange(classes.max() + 1), classes) * weights
        sums = np.stack([membership @ exact, membership @ exact**2])
        extremes = class_extremes(points[:, RECORDER_FEATURES:], classes)
        return cls(points, classes, weights, lots, groups, sums, rooted.T @ rooted, extremes)


class Space(NamedTuple):
    kept: Ints
    centre: Matrix
    projection: Matrix
    class_centres: Matrix
    """Placed, for the classes that have examples."""

    def place(self, points: Matrix) -> Matrix:
        offsets = points.take(self.kept, axis=1)
        offsets -= self.centre
        return offsets @ self.projection

    def linear_scores(self, points: Sequence[Matrix]) -> Matrix:
        """Those of linear discriminant analysis, for each of `class_centres`, without placing the points."""
        directions = np.zeros((points[0].shape[1], len(self.class_centres)), np.float32)
        directions[self.kept] = self.projection @ self.class_centres.T
        scores = np.concatenate([part @ directions for part in points])
        scores -= self.centre @ directions[self.kept] + np.vecdot(self.class_centres, self.class_centres) / 2
        return scores


class _Moments(NamedTuple):
    """Of the classes that have examples. `scatter` is about their own means."""

    sizes: Floats
    means: Floats
    variances: Floats
    scatter: Floats
    freedom: float
    independent: float
    """`freedom`, less a share for recordings of one asset and class, which say much the same."""


def fit_space(blocks: Sequence[Examples], totals: Floats) -> Space:
    """Whitens the classes' common covariance, after shrinking it. `totals` holds each class's weight."""
    moments = _moments(blocks, totals)
    ridge = _ridge(moments)
    heard = (_between_classes(moments) + moments.variances.mean(axis=0) + _FAINT_VARIANCE) / ridge
    kept = np.sort(np.argsort(-heard)[:_KEPT_FEATURES])
    covariance = moments.scatter[kept][:, kept] * (2 / (moments.freedom + _PRIOR_EXAMPLES))
    covariance[np.diag_indices_from(covariance)] += ridge[kept]
    whitening, _ = linalg.lapack.strtri(linalg.cholesky(covariance.astype(np.float32), check_finite=False))
    means = moments.means[:, kept].astype(np.float32)
    centre = means.mean(axis=0)
    # The directions in which the classes' means differ are stretched.
    _, sizes, directions = np.linalg.svd((means - centre) @ whitening, full_matrices=False)
    apart = directions[sizes > 1e-3 * (1 + sizes[0])]
    projection = whitening + (whitening @ apart.T) @ (_BETWEEN_CLASSES * apart)
    return Space(kept, centre, projection, (means - centre) @ projection)


def _moments(blocks: Sequence[Examples], totals: Floats) -> _Moments:
    scatter = np.zeros_like(blocks[0].scatter)
    sums = np.zeros((2, len(totals), len(scatter)))
    for block in blocks:
        sums[:, : block.class_sums.shape[1]] += block.class_sums
        scatter += block.scatter
    sizes = totals[totals > 0]
    means, squares = sums[:, totals > 0] / sizes[:, None]
    scatter -= (means.T * sizes) @ means
    freedom = max(float(sizes.sum()) - len(sizes), 0)
    cells = len(np.unique(np.concatenate([block.groups + (block.classes << 32) for block in blocks])))
    independent = (freedom * min(freedom, cells - len(sizes) + 1)) ** 0.5
    return _Moments(sizes, means, np.maximum(squares - means**2, 0), scatter, freedom, independent)


def _ridge(moments: _Moments) -> Floats:
    """Each feature's addition to the covariance: large where it says little about the class.

    That is judged by Fisher's ratio, which is pulled toward 1 where a feature hardly varies, and while few
    examples stand behind it.
    """
    sizes, _, variances, _, freedom, independent = moments
    scatter, between = sizes @ variances, _between_classes(moments)
    inside = scatter / (freedom + _PRIOR_EXAMPLES)
    overall = inside + between
    doubt = 0.1 + 0.3 * _PRIOR_EXAMPLES / (freedom + _PRIOR_EXAMPLES)
    variance = inside + doubt * overall + _PRIOR_SPREAD**2 / (1 + independent / 3)
    trust = independent / (independent + 1)
    within = trust * scatter / max(freedom, 1) + (1 - trust) * overall
    ratio = (between + 0.3 * _FAINT_VARIANCE) / (within + _FAINT_VARIANCE)
    relevance = (ratio + 0.3 * _unevenness(moments) + 0.03) ** _RELEVANCE_POWER
    shares = overall / variance + 1e-9
    return np.asarray(variance / relevance * (shares @ relevance / shares.sum()))


def _between_classes(moments: _Moments) -> Floats:
    """The variance of the classes' means. One stray label cannot decide which features count for the rest."""
    weights = moments.sizes / (moments.sizes + _EXAMPLES_FOR_HALF_A_SAY)
    weights /= weights.sum()
    return np.asarray(weights @ (moments.means - weights @ moments.means) ** 2)


def _unevenness(moments: _Moments) -> Floats:
    """How far the classes differ in a feature's spread, beyond chance.

    A class of two kinds that lie on either side of another class shows only so: their means are the same.
    """
    freedoms = np.maximum(moments.sizes - 1, 1e-6)
    weights = np.minimum(freedoms, 30) / np.minimum(freedoms, 30).sum()
    logs = np.log(moments.variances + _FAINT_VARIANCE)
    by_chance = weights @ (6 / freedoms)
    return np.asarray(np.clip(weights @ (logs - weights @ logs) ** 2 - by_chance, 0, 3))
