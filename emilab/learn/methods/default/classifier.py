"""The defaults' classifier: one kernel ridge, one temperature and a conformal limit of novelty.

The last two come from how examples fare without their own group.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.learn.dataset import ABSENT, PRESENT, UNKNOWN, Bag, Dataset, Flags, Ints, Matrix, Targets
from emilab.learn.methods.base import Output
from emilab.learn.methods.default.kernel_ridge import KernelRidge, Rows, fit_kernel_ridge
from emilab.learn.results import FOUND_FROM

_MOST_EXAMPLES = 700
_EXAMPLES_WEIGHT = 0.3  # The least that labelled examples weigh in all, against the mixtures.
_THRESHOLD, _CAUTION = 0.45, 0.4
_ALLOWANCE = 0.13
_FOLDS, _MOST_ROWS_IN_FOLDS, _ENOUGH_HELD_OUT = 3, 1000, 100
_TEMPERATURES = np.geomspace(0.04, 0.6, 40, dtype=np.float32)
_NOVEL_SHARE, _FEW_EXAMPLES = 0.04, 30


class DefaultClassifier(NamedTuple):
    """`ridge` and `thresholds` have a column for each class, and a last one for "any harmful class".

    A class is `clearing` if no example has shown it beside a fault, as with a line's "no fault".
    """

    ridge: KernelRidge
    thresholds: Floats
    known: Flags
    harmful: Flags
    clearing: Flags
    temperature: float
    novelty_limit: float

    def predict(self, bags: Sequence[Bag]) -> Output:
        """Return the answers. A class scores by the whole signal, or by its best stretch less an allowance.

        The best of many stretches is high by chance, and an hour of noise must raise no alarm.
        """
        counts = np.array([len(bag.rows) for bag in bags])
        firsts, owner = np.cumsum(counts) - counts, np.repeat(np.arange(len(bags)), counts)
        spans = np.concatenate([bag.spans for bag in bags])
        scores, distances = self.ridge.predict(np.concatenate([bag.rows for bag in bags]))
        margins, lengths = scores - self.thresholds, np.diff(spans)
        throughout = np.add.reduceat(margins * lengths, firsts) / np.add.reduceat(lengths, firsts)
        highest = np.maximum.reduceat(margins, firsts)
        by_chance = _ALLOWANCE * np.sqrt(np.log(np.maximum(counts - 1, 1)))[:, None]
        probabilities = self._probabilities(np.maximum(throughout, highest - by_chance))

        extents = np.maximum.reduceat(spans[:, 1:], firsts) - np.minimum.reduceat(spans[:, :1], firsts)
        is_place = (margins == highest[owner]) & (throughout < 0)[owner] & (lengths < extents[owner])
        row, column = np.nonzero(is_place[:, :-1])
        places = np.full((*probabilities.shape, 2), -1)
        places[owner[row], column] = spans[row]
        unlike = np.maximum.reduceat(distances, firsts) > self.novelty_limit * (1 + 2 * by_chance[:, 0])
        # No signal is cleared by a class that is merely the least unlikely.
        surest = np.maximum(probabilities.max(axis=1), probabilities @ self.harmful)
        unlike |= (surest < FOUND_FROM) & ~self.harmful[probabilities.argmax(axis=1)]
        return Output(probabilities, unlike, places)

    def embed(self, bags: Sequence[Bag]) -> Matrix:
        return self.ridge.place(np.array([bag.rows[0] for bag in bags]))

    def _probabilities(self, margins: Floats) -> Floats:
        """Return each class's. A harmful one's is that of any fault, times its own given that there is one.

        So a fault that is clear, though its class is not, keeps its probability of harm.
        """
        chances = 1 / (1 + np.exp(-margins / self.temperature))
        classes: Floats = chances[:, :-1] * self.known
        if (self.known & ~self.harmful).any():
            faults = classes[:, self.harmful].sum(axis=1, keepdims=True)
            classes[:, self.harmful] *= chances[:, -1:] / np.clip(faults, 1e-300, 1)
        rest = np.maximum(1 - classes @ self.harmful, 0)[:, None]
        return np.where(self.clearing, np.minimum(classes, rest), classes)


def fit_classifier(data: Dataset, balanced: bool, progress: Progress) -> DefaultClassifier:
    """Return the classifier of a bounded choice of examples, and all mixtures.

    A class weighs as the square root of its size, or if `balanced` as any other.
    """
    known = (data.targets == PRESENT).any(axis=0)
    # With a label or two a class, every new signal scores about the harmful classes' share, which says nothing.
    thresholds = np.full(len(known) + 1, _THRESHOLD)
    thresholds[-1] += _CAUTION * min(known.sum() / len(data), 1)
    rows, parents = _training_rows(data, balanced)
    # A lone group can only be split by example.
    units = data.groups[parents] if np.ptp(data.groups) else parents
    # Rows of one asset say much the same, so n examples count as √n, together with their mixtures.
    _, own, sizes = np.unique(rows.groups, return_inverse=True, return_counts=True)
    evidence = (np.sqrt(np.bincount(own, ~rows.synthetic)) / sizes)[own]
    temperature = _temperature(*_held_out_margins(rows, units, evidence, thresholds, progress))
    ridge = fit_kernel_ridge(rows)
    clearing = ~data.harmful & ~(rows.targets[rows.targets[:, -1] == PRESENT, :-1] == PRESENT).any(axis=0)
    return DefaultClassifier(
        ridge, thresholds, known, data.harmful, clearing, temperature, _novelty_limit(ridge, rows, units)
    )


def _training_rows(data: Dataset, balanced: bool) -> tuple[Rows, Ints]:
    """Return the rows, classes and mixtures in turn, and the examples that each is made of, shape (n, 2)."""
    present = data.targets == PRESENT
    sizes = data.weights @ present
    rarest = np.where(present, sizes, np.inf).argmin(axis=1)
    order = np.argsort(rarest << 32 | data.lots)
    turns = np.arange(len(order)) - np.searchsorted(rarest[order], rarest[order])
    chosen = order[np.argsort(turns, kind="stable")[:_MOST_EXAMPLES]]
    weights, classes = data.weights[chosen], rarest[chosen]
    weights = weights * (sizes ** (0 if balanced else 0.5))[classes] / np.bincount(classes, weights)[classes]

    pairs = [(mixture.parents[0], mixture.parents[-1]) for mixture, _ in data.mixtures]
    weights *= max(len(chosen), _EXAMPLES_WEIGHT * len(pairs)) / weights.sum()
    bags = [data.bags[index] for index in chosen.tolist()] + [bag for _, bag in data.mixtures]
    order = np.argsort(np.concatenate([np.arange(len(chosen)), np.arange(len(pairs))]), kind="stable")
    parents = np.concatenate([np.column_stack([chosen, chosen]), np.array(pairs, int).reshape(-1, 2)])[order]
    targets = _any(data.targets[parents])
    rows = Rows(
        np.array([bags[index].rows[0] for index in order.tolist()], np.float32),
        np.column_stack([targets, _any(targets[:, data.harmful])]),
        np.concatenate([weights, np.ones(len(pairs))])[order],
        order >= len(chosen),
        data.groups[parents[:, 0]],
    )
    return rows, parents


def _any(targets: Targets) -> Targets:
    """Return, along axis 1, present where any is, else unknown where any is, else absent."""
    unsure = np.where((targets == UNKNOWN).any(axis=1), UNKNOWN, ABSENT)
    return np.where((targets == PRESENT).any(axis=1), PRESENT, unsure).astype(np.int8)


def _held_out_margins(
    rows: Rows, units: Ints, evidence: Floats, thresholds: Floats, progress: Progress
) -> tuple[Floats, Floats]:
    """Return by how much scores were on the right side in fits without their `units`, and the weight of each."""
    _, first_rows, numbers = np.unique(units, return_index=True, return_inverse=True)
    # Units are dealt out class by class, so that no fold takes all of one.
    order = np.lexsort((first_rows, rows.targets[first_rows // 2].argmax(axis=1)))
    folds = (np.argsort(order) % _FOLDS)[numbers]
    is_used = np.arange(len(units)) < _MOST_ROWS_IN_FOLDS
    margins, weights, count = np.zeros(0), np.zeros(0), 0
    for fold in range(_FOLDS):
        progress.check()
        training = rows.select((folds != fold).all(axis=1) & is_used)
        seen = (training.targets == PRESENT).any(axis=0)
        tested = (folds == fold).all(axis=1) & is_used & ~(rows.targets[:, ~seen] == PRESENT).any(axis=1)
        if seen[:-1].sum() < 2 or training.synthetic.all():
            continue
        above = fit_kernel_ridge(training).predict(rows.features[tested])[0] - thresholds
        targets = rows.targets[tested]
        row, column = np.nonzero((targets != UNKNOWN) & seen & (training.targets == ABSENT).any(axis=0))
        margins = np.append(margins, np.where(targets == PRESENT, above, -above)[row, column])
        weights = np.append(weights, evidence[tested][row])
        if (count := count + len(targets)) >= _ENOUGH_HELD_OUT:
            break
    return margins, weights


def _temperature(margins: Floats, weights: Floats) -> float:
    """Return that of least cross-entropy. Before any evidence, a full score was right three times in four."""
    margins, weights = np.append(margins.clip(-2, 2), [0.5, -0.5]), np.append(weights, [3, 1])
    losses = np.log1p(np.exp(np.outer(-1 / _TEMPERATURES, margins.astype(np.float32)))) @ weights
    return float(_TEMPERATURES[losses.argmin()])


def _novelty_limit(ridge: KernelRidge, rows: Rows, units: Ints) -> float:
    """Return the conformal quantile of the landmarks' distances to those of other units.

    The examples' own are widened while they are few, as the metric then fits them closely. It never fits mixtures.
    """
    count = len(ridge.landmarks)
    related = np.any([one[:, None] == other for one in units[:count].T for other in units[:count].T], axis=0)
    widening = np.where(
        rows.synthetic[:count], 1, 1 + (_FEW_EXAMPLES / np.count_nonzero(~rows.synthetic)) ** 2
    )
    distances = np.sort(ridge.predict(rows.features[:count], related)[1] * widening)
    rank = min(int(np.ceil((1 - _NOVEL_SHARE) * (count + 1))), count)
    return float(distances[rank - 1] + 0.01)
