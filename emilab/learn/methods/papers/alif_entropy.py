"""`alif-entropy`: entropies of a segment's ALIF modes, in a multi-class support vector machine."""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.dsp.features.alif import TIE, alif_modes
from emilab.dsp.features.entropy import dispersion_entropy, permutation_entropy
from emilab.learn.dataset import Dataset, Ints, Matrix
from emilab.learn.methods.base import Method, Options
from emilab.learn.methods.papers.segments import SegmentMethod
from emilab.learn.methods.votes import RowVote, Scaling, TrainingRows, training_rows

_COST = 10.0
# A fit's time grows with the square of its rows and cannot be interrupted.
_MOST_ROWS_OF_A_CLASS = 1500
_ROWS_AT_ONCE = 256
_SHARPNESS = 3.0


class Machines(NamedTuple):
    """One for each pair of classes, with the kernel exp(−|x − y|²) on scaled rows."""

    classes_: Ints
    centre: Floats
    scale: Floats
    support: Floats
    coefficients: Floats
    """(support vectors, pairs)."""
    intercepts: Floats
    sides: Floats
    """(pairs, classes): 1 for the class that a positive margin favours, and −1 for the other."""

    def predict_proba(self, rows: Matrix) -> Floats:
        """Shares in the order of the pairs that each class wins, and then of its summed margins."""
        scaled = (rows - self.centre) * self.scale
        parts = (scaled[start : start + _ROWS_AT_ONCE] for start in range(0, len(rows), _ROWS_AT_ONCE))
        margins = np.concatenate([self._kernel(part) @ self.coefficients for part in parts]) + self.intercepts
        summed = margins @ self.sides
        merit = np.sign(margins) @ self.sides / 2 + summed / (3 * (np.abs(summed) + 1))
        return np.asarray(softmax(_SHARPNESS * merit, axis=1))

    def _kernel(self, rows: Floats) -> Floats:
        exponents = 2 * rows @ self.support.T
        exponents -= (rows**2).sum(axis=1, keepdims=True)
        exponents -= (self.support**2).sum(axis=1)
        return np.asarray(np.exp(exponents, out=exponents))


def fit_machines(table: TrainingRows, progress: Progress) -> Machines:
    """scikit-learn's multi-class SVC, pair by pair so that it can be cancelled."""
    from sklearn.svm import SVC

    rows, classes, weights = _thinned(table)
    centre, spread = rows.mean(axis=0, dtype=np.float64), rows.std(axis=0, dtype=np.float64)
    scale = np.divide(1, spread * np.sqrt(len(spread)), out=np.zeros(len(spread)), where=spread > 1e-6)
    scaled, seen = (rows - centre) * scale, np.unique(classes)
    pairs = list(combinations(range(len(seen)), 2))
    coefficients, intercepts = np.zeros((len(rows), len(pairs))), np.zeros(len(pairs))
    sides = np.zeros((len(pairs), len(seen)))
    for number, pair in enumerate(pairs):
        progress.check()
        used = np.flatnonzero(np.isin(classes, seen[list(pair)]))
        machine = SVC(C=_COST, gamma=1.0).fit(scaled[used], classes[used], weights[used])
        coefficients[used[machine.support_], number] = machine.dual_coef_[0]
        intercepts[number], sides[number, pair] = machine.intercept_[0], (-1, 1)
    supports = coefficients.any(axis=1)
    return Machines(seen, centre, scale, scaled[supports], coefficients[supports], intercepts, sides)


def _thinned(table: TrainingRows) -> TrainingRows:
    """Evenly spaced rows of each class that has too many, which together keep the class's weight."""
    kept, weights = [], []
    for class_index in np.unique(table.classes):
        rows = np.flatnonzero(table.classes == class_index)
        count = min(len(rows), _MOST_ROWS_OF_A_CLASS)
        kept.append(rows[np.arange(count) * len(rows) // count])
        weights.append(table.weights[kept[-1]] * (table.weights[rows].sum() / table.weights[kept[-1]].sum()))
    chosen, weight = np.concatenate(kept), np.concatenate(weights)
    return TrainingRows(table.rows[chosen], table.classes[chosen], weight / weight.mean())


class AlifEntropy(SegmentMethod):
    fitted_type = RowVote | Machines

    def features(self, segments: Floats) -> Floats:
        """Return the permutation entropies of six modes and the remainder, and then their dispersion entropies."""
        modes = np.array([alif_modes(segment / (np.ptp(segment) or 1.0)) for segment in segments])
        return np.hstack([permutation_entropy(modes, TIE), dispersion_entropy(modes, TIE)])

    def feature_names(self, width: int) -> Sequence[str]:
        return [
            f"{kind}_entropy_{mode}" for kind in ("permutation", "dispersion") for mode in range(width // 2)
        ]

    def fit(self, data: Dataset, progress: Progress, seed: int = 0) -> RowVote:
        table = training_rows(data, self.options.class_weights)
        return RowVote(fit_machines(table, progress), len(data.harmful), Scaling.of(table.rows))


def create(name: str, options: Options) -> Method:
    return AlifEntropy(options)
