"""The papers' random forests, with all nodes of one depth of many trees split at once.

The trees are CART's: each node tries every threshold of its features and takes the largest information gain
(the EMI paper's equation 13). Growing them in whole arrays is several times faster than one scikit-learn tree
after another, and leaves the interpreter to the window.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.learn.dataset import Flags, Ints, Matrix
from emilab.learn.methods.votes import RowVote, Scaling, TrainingRows

_CANDIDATES_AT_ONCE = 100_000
_VOTES_AT_ONCE = 60_000
_STEPS_BETWEEN_SWEEPS = 5
# |ΔF| < 16 for F(n) = n ln n up to three million rows, so a change and its sign take 5 bits.
_WHOLE_BITS = 5
_NEVER = -(1 << 61)
_ROUNDING = 1 << 10


class ForestSettings(NamedTuple):
    trees: int
    depth: float
    all_features: bool
    """Otherwise each node draws the square root of their number."""
    most_draws: float
    """A tree draws as many rows as there are, with replacement and by weight, up to this number."""


EMI_FOREST = ForestSettings(trees=500, depth=5, all_features=False, most_draws=1000)
LINE_FOREST = ForestSettings(trees=200, depth=math.inf, all_features=True, most_draws=math.inf)


class Nodes(NamedTuple):
    """A row goes to `left`, or above the threshold to `left` + 1. A leaf leads to itself."""

    feature: Ints
    threshold: Floats
    left: Ints
    vote: Ints


class Forest(NamedTuple):
    """Predicts as a fitted scikit-learn classifier does, by the share of the trees' votes."""

    classes_: Ints
    roots: Ints
    nodes: Nodes

    def predict_proba(self, rows: Matrix) -> Floats:
        step, count = max(_VOTES_AT_ONCE // len(self.roots), 1), len(self.classes_)
        shares = np.empty((len(rows), count))
        for start in range(0, len(rows), step):
            votes = self.nodes.vote[self.leaves(rows[start : start + step])]
            votes += count * np.arange(len(votes))[:, np.newaxis]
            tally = np.bincount(votes.ravel(), minlength=len(votes) * count)
            shares[start : start + step] = tally.reshape(-1, count) / len(self.roots)
        return shares

    def leaves(self, rows: Matrix) -> Ints:
        """(rows, trees): the node at which each row ends."""
        feature, threshold, left, _ = self.nodes
        values = np.asarray(rows, np.float64).ravel()
        ends = np.tile(self.roots, len(rows))
        moving, at = np.arange(len(ends)), ends
        row_start = np.repeat(np.arange(len(rows)) * rows.shape[1], len(self.roots))
        while len(at):
            for _ in range(_STEPS_BETWEEN_SWEEPS):
                at = left.take(at) + (values.take(row_start + feature.take(at)) > threshold.take(at))
            ends[moving] = at
            on = np.flatnonzero(left.take(at) != at)
            moving, at, row_start = moving[on], at[on], row_start[on]
        return ends.reshape(len(rows), -1)


def fit_forest(
    rows: Matrix, classes: Ints, weights: Floats, settings: ForestSettings, progress: Progress, seed: int = 0
) -> Forest:
    """Return a forest. Equal rows and seeds give equal forests."""
    random = np.random.default_rng(seed)
    grower = Grower(rows, classes, settings, random, progress)
    draws, chances = int(min(len(rows), settings.most_draws)), np.cumsum(weights)
    step = max(_CANDIDATES_AT_ONCE // (draws * grower.tried), 1)
    for grown in range(0, settings.trees, step):
        lots = np.sort(random.random((min(step, settings.trees - grown), draws)))
        grower.grow(np.searchsorted(chances[:-1], lots * chances[-1], "right"))
    return grower.forest()


def forest_vote(
    table: TrainingRows, class_count: int, settings: ForestSettings, progress: Progress, seed: int
) -> RowVote:
    """Return the forest of these rows, which judges a signal by the mean vote on its rows."""
    return RowVote(fit_forest(*table, settings, progress, seed), class_count, Scaling.of(table.rows))


class Grower:
    """Adds trees to a forest. An entry is one draw of a row, and entries are kept by node and then class."""

    def __init__(
        self,
        rows: Matrix,
        classes: Ints,
        settings: ForestSettings,
        random: np.random.Generator,
        progress: Progress,
    ) -> None:
        count, width = rows.shape
        self._depth, self._random, self._progress = settings.depth, random, progress
        by_class = np.argsort(classes, kind="stable")
        self._place = np.argsort(by_class)
        self._seen, self._class = np.unique(classes[by_class], return_inverse=True)
        self._ranks = np.empty((width, count), np.min_scalar_type(count))
        self._value_of_rank = np.zeros((width, count), np.float32)
        for feature, values in enumerate(np.ascontiguousarray(rows[by_class].T)):
            progress.check()
            distinct, self._ranks[feature] = np.unique(values, return_inverse=True)
            self._value_of_rank[feature, : len(distinct)] = distinct
        varying = self._ranks.any(axis=1)
        self._features = np.flatnonzero(varying) if varying.any() else np.arange(1)
        self.tried = min(width if settings.all_features else math.isqrt(width), len(self._features))
        # A node, a rank and a change of F share one sorted integer. Integers also make equal gains equal.
        self._rank_bits = count.bit_length()
        node_bits = max(count, _CANDIDATES_AT_ONCE).bit_length() - 1
        self._change_bits = min(63 - node_bits - self._rank_bits, 32)
        n = np.arange(count + 1)
        f = np.ldexp(n * np.log(np.maximum(n, 1)), self._change_bits - _WHOLE_BITS)
        self._f = np.rint(f).astype(np.int64)
        self._levels: list[Nodes] = []
        self._roots: list[Ints] = []
        self._size = 0

    def forest(self) -> Forest:
        nodes = Nodes(*map(np.concatenate, zip(*self._levels, strict=True)))
        return Forest(self._seen, np.concatenate(self._roots), nodes)

    def grow(self, drawn: Ints) -> None:
        """One tree for each row of row numbers, which is no longer than the table."""
        width, kinds, depth = len(drawn), len(self._seen), 0
        self._roots.append(self._size + np.arange(width))
        node, row = np.repeat(np.arange(width), drawn.shape[1]), self._place[drawn.ravel()]
        while width:
            self._progress.check()
            counts = np.bincount(node * kinds + self._class[row], minlength=width * kinds).reshape(-1, kinds)
            vote = (counts + self._random.random(counts.shape)).argmax(axis=1)  # A tie is drawn by lot.
            level = Nodes(
                np.zeros(width, np.int64), np.full(width, np.inf), self._size + np.arange(width), vote
            )
            self._levels.append(level)
            self._size += width
            mixed = (np.count_nonzero(counts, axis=1) > 1) & (depth < self._depth)
            if not mixed.any():
                return
            row = np.sort((node << 32 | row)[mixed[node]]) & 0xFFFFFFFF
            sizes = counts[mixed].sum(axis=1)
            splits, feature, below, above = self._best_splits(row, counts[mixed])
            parents, feature_split = np.flatnonzero(mixed)[splits], feature[splits]
            neighbours = self._value_of_rank[feature_split, np.stack([below, above])[:, splits]]
            level.feature[parents] = feature_split
            level.threshold[parents] = neighbours.mean(axis=0, dtype=np.float64)
            level.left[parents] = self._size + 2 * np.arange(len(parents))
            goes_right = self._rank(feature, sizes, row) > np.repeat(below, sizes)
            stays = np.repeat(splits, sizes)
            node = (np.repeat(2 * np.cumsum(splits) - 2, sizes) + goes_right)[stays]
            row, width, depth = row[stays], 2 * len(parents), depth + 1

    def _rank(self, features: Ints, sizes: Ints, row: Ints) -> NDArray[np.unsignedinteger]:
        """Of each entry, in the feature or features of its node."""
        places = np.repeat(features * self._ranks.shape[1], sizes, axis=-1)
        places += row
        return np.asarray(self._ranks.take(places))

    def _best_splits(self, row: Ints, counts: Ints) -> tuple[Flags, Ints, Ints, Ints]:
        """For each node: whether it can be split, the best feature, and the ranks on either side of the cut.

        With F(n) = n ln n, n times the gain is F(n) − F(left) − F(right) plus the change in Σ F over the
        classes of both sides. Moving an entry to the left changes only its own class's two terms, by an
        amount that depends on its place in that class. One sort finds the amounts, and a second adds them up.
        """
        f, sizes, cells = self._f, counts.sum(axis=1), counts[counts > 0]
        starts, entries, nodes = np.cumsum(sizes) - sizes, np.arange(len(row)), np.arange(len(sizes))
        lots = self._random.random((len(sizes), len(self._features)), np.float32)
        features = self._features[lots.argpartition(self.tried - 1)[:, : self.tried].T]

        kind = np.uint32 if len(cells).bit_length() + self._rank_bits <= 32 else np.uint64
        cell = np.repeat(np.arange(len(cells)) << self._rank_bits, cells)
        by_class: NDArray[Any] = self._rank(features, sizes, row) | cell.astype(kind)
        by_class.sort()
        moved, unmoved = _sides(cells)
        change = f[moved] - f[moved - 1] + f[unmoved] - f[unmoved + 1]

        bias = 1 << (self._change_bits - 1)
        by_rank = np.left_shift(by_class, self._change_bits, dtype=np.int64, casting="unsafe")
        by_rank += ((np.repeat(nodes << self._rank_bits, sizes) - cell) << self._change_bits) + change + bias
        by_rank.sort()
        gain = by_rank & (2 * bias - 1)
        np.cumsum(gain, axis=1, out=gain)  # The changes of a whole node add up to 0.
        left, right = _sides(sizes)
        rest = f[left + right] - f[left] - f[right] - bias * (entries + 1) + _ROUNDING
        rest[starts + sizes - 1] = _NEVER
        gain += rest
        by_rank >>= self._change_bits
        gain[:, :-1] *= by_rank[:, :-1] != by_rank[:, 1:]

        best_of_feature = np.maximum.reduceat(gain, starts, axis=1)
        chosen = best_of_feature.argmax(axis=0)
        best = best_of_feature[chosen, nodes]
        at_best = np.flatnonzero(gain[np.repeat(chosen, sizes), entries] == np.repeat(best, sizes))
        cut = at_best[np.searchsorted(at_best, starts)]
        below, above = by_rank[chosen, np.stack([cut, cut + 1])] & ((1 << self._rank_bits) - 1)
        return best > 0, features[chosen, nodes], below, above


def _sides(sizes: Ints) -> tuple[Ints, Ints]:
    """For each entry of consecutive groups: how many of its group it completes, and how many follow."""
    after = np.repeat(np.cumsum(sizes) - 1, sizes) - np.arange(sizes.sum())
    return np.repeat(sizes, sizes) - after, after
