"""`lz-knn`, `lz-forest` and `lz-vote`: the line paper's three uses of Lempel-Ziv similarity."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import differential_evolution

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Recording
from emilab.core.snapshot import FeatureCache
from emilab.learn.dataset import Bag, Dataset, Flags, Ints, Matrix
from emilab.learn.methods.base import Fitted, Method, Options, Output
from emilab.learn.methods.papers.lz.encoding import FIRST_OTHER_COLUMN, LEVEL_COLUMN, describe, step_for
from emilab.learn.methods.papers.lz.library import Library
from emilab.learn.methods.papers.lz.neighbours import Neighbours
from emilab.learn.methods.papers.pulse_forest import (
    HEIGHT_COLUMNS,
    PulseForest,
    pulse_rows,
    too_short,
    whole_bags,
)
from emilab.learn.methods.votes import RowVote, training_rows
from emilab.learn.parallel import Cores

_INDIVIDUALS = 20
_ROUNDS = 100
_INNER_FOLDS = 3
_TIE_BREAK = 1e-4


class LempelZiv(Method):
    """A row describes the two areas, and then holds the pulse statistics if the method has a forest."""

    reads_samples = True

    def __init__(self, name: str, options: Options) -> None:
        super().__init__(options)
        self._name, self._forest = name, PulseForest(options)
        self._library: Library | None = None
        heights = () if name == "lz-knn" else HEIGHT_COLUMNS
        self.level_columns = (LEVEL_COLUMN, *(FIRST_OTHER_COLUMN + column for column in heights))

    def extract(self, recording: Recording, detector: Any, progress: Progress) -> Sequence[Bag]:
        if refusals := too_short(recording):
            return refusals
        areas = np.array([describe(recording, channel) for channel in recording.channels])
        pulses = [] if self._name == "lz-knn" else [pulse_rows(recording, self.options, progress)]
        return whole_bags(recording, np.hstack([areas, *pulses]))

    def feature_names(self, width: int) -> Sequence[str]:
        return ["area_level", "area_checksum", *self._forest.feature_names(width)][:width]

    def prepare(
        self,
        labelled: Sequence[Bag],
        others: Sequence[Bag],
        cache: FeatureCache,
        cores: Cores,
        progress: Progress,
    ) -> None:
        levels = [level for bag in labelled if (level := float(bag.rows[0, LEVEL_COLUMN]))]
        step = step_for(float(np.median(levels))) if levels else 0.0
        if self._library is None or step != self._library.step:
            self._library = Library(step, cache, cores)
        with self._library.lock:
            self._library.add(labelled, others, progress)

    def fit(self, data: Dataset, progress: Progress, seed: int = 0) -> Fitted:
        assert self._library, "prepare comes first"
        neighbours, bags = Neighbours(self._library, data), list(data.bags)
        if self._name == "lz-knn":
            return KnnModel(neighbours)
        if self._name == "lz-forest":
            extended = replace(data, bags=with_faulty_shares(bags, neighbours, data.harmful))
            return ForestModel(neighbours, data.harmful, self._forest.fit(extended, progress, seed))
        pulses = replace(data, bags=_pulse_bags(bags))
        ballots = _ballots(bags, neighbours, _held_out_answers(self._forest, pulses, progress, seed))
        _, classes, weights = training_rows(pulses, self.options.class_weights)
        evolved = evolved_weights(ballots, classes, weights, progress, seed)
        return VoteModel(neighbours, self._forest.fit(pulses, progress, seed), evolved)


def create(name: str, options: Options) -> Method:
    return LempelZiv(name, options)


class KnnModel(NamedTuple):
    neighbours: Neighbours

    def predict(self, bags: Sequence[Bag]) -> Output:
        nearest = self.neighbours.in_each_area(bags)
        # Of two classes with equal votes, the one whose neighbours are nearer wins.
        nearness = np.einsum("aikc,aik->ic", nearest.votes, nearest.similarity)
        return Output(nearest.class_shares().mean(axis=0) + _TIE_BREAK * (nearness + self.neighbours.seen))

    def embed(self, bags: Sequence[Bag]) -> Matrix:
        return self.neighbours.landmarks(bags)


class ForestModel(NamedTuple):
    neighbours: Neighbours
    harmful: Flags
    forest: RowVote

    def predict(self, bags: Sequence[Bag]) -> Output:
        return self.forest.predict(with_faulty_shares(bags, self.neighbours, self.harmful))

    def embed(self, bags: Sequence[Bag]) -> Matrix:
        return self.neighbours.landmarks(bags)


class VoteModel(NamedTuple):
    neighbours: Neighbours
    forest: RowVote
    weights: Floats
    """Of the six neighbours, the nearest first, and of the forest."""

    def predict(self, bags: Sequence[Bag]) -> Output:
        ballots = _ballots(bags, self.neighbours, _answers(self.forest, _pulse_bags(bags)))
        return Output(ballots @ self.weights + _TIE_BREAK * self.neighbours.seen)

    def embed(self, bags: Sequence[Bag]) -> Matrix:
        return self.neighbours.landmarks(bags)


def with_faulty_shares(bags: Sequence[Bag], neighbours: Neighbours, harmful: Flags) -> list[Bag]:
    """Return the pulse statistics, followed by the share of faulty neighbours in each area."""
    shares = neighbours.in_each_area(bags).faulty_shares(harmful).astype(np.float32)
    return [
        bag._replace(rows=np.hstack([bag.rows, share[np.newaxis]]))
        for bag, share in zip(_pulse_bags(bags), shares, strict=True)
    ]


def evolved_weights(
    ballots: Floats, classes: Ints, item_weights: Floats, progress: Progress, seed: int = 0
) -> Floats:
    """Return the weights, summing to 1, that get the most right. `ballots` is (items, classes, voters)."""
    truth = np.eye(ballots.shape[1])[classes, :, np.newaxis]
    # Items with the same class and the same ballots count as one, with their weights added.
    cases, case_of_item = np.unique(np.concatenate([ballots, truth], axis=2), axis=0, return_inverse=True)
    votes, is_true = cases[..., :-1], cases[..., -1:] > 0
    case_weights = np.bincount(case_of_item.ravel(), item_weights) / item_weights.sum()

    def errors(population: Floats) -> Floats:
        progress.check()
        shares = votes @ (population / population.sum(axis=0))
        margins = (shares * is_true).sum(axis=1) - (shares * ~is_true).max(axis=1)
        # The count of errors is flat almost everywhere, so the margin decides between equals.
        return np.asarray(case_weights @ ((margins <= 0) - _TIE_BREAK * margins))

    voters, random = ballots.shape[2], np.random.default_rng(seed)
    best: Floats = differential_evolution(
        errors,
        [(_TIE_BREAK, 1)] * voters,
        strategy="best1bin",
        init=random.random((_INDIVIDUALS, voters)),
        maxiter=_ROUNDS,
        tol=0,
        polish=False,
        updating="deferred",
        vectorized=True,
        seed=random,
    ).x
    weights: Floats = best / best.sum()
    return weights


def _ballots(bags: Sequence[Bag], neighbours: Neighbours, answers: Floats) -> Floats:
    (votes,) = neighbours.over_both_areas(bags).votes
    return np.concatenate([votes, answers[:, np.newaxis]], axis=1).swapaxes(1, 2)


def _answers(forest: RowVote, bags: Sequence[Bag]) -> Floats:
    """Return 1 at the forest's answer, shape (bags, classes)."""
    answers: Floats = np.eye(forest.class_count)[forest.predict(bags).probabilities.argmax(axis=1)]
    return answers


def _held_out_answers(method: PulseForest, data: Dataset, progress: Progress, seed: int) -> Floats:
    """Return the answers of forests that did not see the recording. A forest is right on all that it has seen."""
    _, recording = np.unique([bag.recording_id for bag in data.bags], return_inverse=True)
    # Dealt out in order of class, so that each fold has its share of a rare one.
    worst = np.zeros(recording.max() + 1, np.int64)
    np.maximum.at(worst, recording, data.classes)
    fold = np.argsort(np.argsort(worst, kind="stable"))[recording] % _INNER_FOLDS
    answers = np.zeros(data.targets.shape)
    for held_out in (fold == number for number in range(_INNER_FOLDS)):
        if held_out.any() and not held_out.all():
            seen, unseen = (data.subset(np.flatnonzero(side)) for side in (~held_out, held_out))
            answers[held_out] = _answers(method.fit(seen, progress, seed), list(unseen.bags))
    return answers


def _pulse_bags(bags: Sequence[Bag]) -> list[Bag]:
    return [bag._replace(rows=bag.rows[:, FIRST_OTHER_COLUMN:]) for bag in bags]
