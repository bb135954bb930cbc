"""The space in which fingerprints are compared: what varies within a class counts for little there.

It comes from sums that add up over blocks of examples, so a fold or a new label costs almost nothing.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from emilab.core.recording import Floats
from emilab.learn.method import Ints, Matrix

# Features are in nepers or like units. A difference well below this many is taken for chance.
_SMALLEST_SPREAD = 0.3
_KEPT_FEATURES = 192
_PRIOR_EXAMPLES = 10
_RELEVANCE_POWER = 1.1
_BETWEEN_CLASSES = 1.5


class Examples(NamedTuple):
    """Labelled fingerprints, with their sums. `lots` and `groups` are hashes of each and of its asset."""

    points: Matrix
    classes: Ints
    weights: Floats
    lots: Ints
    groups: Ints
    class_sums: Floats
    scatter: Floats
    """The weighted sum of each point's outer product."""

    @classmethod
    def of(cls, points: Matrix, classes: Ints, weights: Floats, lots: Ints, groups: Ints) -> "Examples":
        rooted = points * np.sqrt(weights)[:, None]
        membership = np.equal.outer(np.arange(classes.max() + 1), classes) * weights
        return cls(points, classes, weights, lots, groups, membership @ points, rooted.T @ rooted)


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


def fit_space(blocks: Sequence[Examples], totals: Floats) -> Space:
    """Whitens the classes' common covariance, after shrinking it. `totals` holds each class's weight."""
    means, scatter = _means_and_scatter(blocks, totals)
    count = float(totals.sum())
    cells = len(np.unique(np.concatenate([block.groups + (block.classes << 32) for block in blocks])))
    freedom = max(count - len(means), 0)
    independent = np.sqrt(freedom * min(freedom, cells - len(means) + 1))
    ridge = _ridge(np.maximum(scatter.diagonal(), 0), means.var(axis=0), freedom, independent)
    kept = np.sort(
        np.argsort(ridge / (means.var(axis=0) + scatter.diagonal() / count + 0.01))[:_KEPT_FEATURES]
    )
    means = means[:, kept]
    covariance = (scatter[kept][:, kept] * (2 / (freedom + _PRIOR_EXAMPLES))).astype(np.float32)
    covariance[np.diag_indices_from(covariance)] += ridge[kept]
    whitening, _ = linalg.lapack.strtri(linalg.cholesky(covariance, overwrite_a=True, check_finite=False))
    centre = means.mean(axis=0)
    offsets = (means - centre).astype(np.float32)
    _, sizes, directions = np.linalg.svd(offsets @ whitening, full_matrices=False)
    apart = directions[: len(means) - 1][sizes[:-1] > 1e-3]
    stretched = whitening + (whitening @ apart.T) @ (_BETWEEN_CLASSES * apart)
    return Space(kept, centre.astype(np.float32), stretched, offsets @ stretched)


def _means_and_scatter(blocks: Sequence[Examples], totals: Floats) -> tuple[Floats, Floats]:
    """Of the classes that have examples, and about their own means."""
    sums = np.zeros((len(totals), len(blocks[0].scatter)))
    scatter = np.zeros_like(blocks[0].scatter)
    for block in blocks:
        sums[: len(block.class_sums)] += block.class_sums
        scatter += block.scatter
    means = sums[totals > 0] / totals[totals > 0, None]
    scatter -= sums[totals > 0].T @ means
    return means, scatter


def _ridge(scatter: Floats, between: Floats, freedom: float, independent: float) -> Floats:
    """Each feature's addition to the covariance: large where it says little about the class.

    That is judged by Fisher's ratio, which is pulled toward 1 where a feature hardly varies, and while few
    `independent` examples stand behind it. Recordings of one asset are not quite independent.
    """
    inside = scatter / (freedom + _PRIOR_EXAMPLES)
    overall = inside + between
    doubt = 0.1 + 0.3 * _PRIOR_EXAMPLES / (freedom + _PRIOR_EXAMPLES)
    variance = inside + doubt * overall + _SMALLEST_SPREAD**2
    trust = independent / (independent + 1)
    ratio = (between + 0.003) / (trust * scatter / max(freedom, 1) + (1 - trust) * overall + 0.01)
    relevance = (ratio + 0.03) ** _RELEVANCE_POWER
    shares = overall / variance + 1e-9
    return np.asarray(variance / relevance * (shares @ relevance / shares.sum()))
