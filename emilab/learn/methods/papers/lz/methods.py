"""`lz-knn`, `lz-forest` and `lz-vote`: the line paper's three uses of Lempel-Ziv similarity."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import differential_evolution

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.learn.estimators import RowVote, scores_from_shares, training_table
from emilab.learn.method import (
    Block,
    FitTask,
    Flags,
    Ints,
    Item,
    Matrix,
    Method,
    Model,
    Options,
    Prediction,
    Rows,
    SampleSource,
)
from emilab.learn.methods.papers.lz.encoding import FIRST_OTHER_COLUMN, LEVEL_COLUMN, describe, step_for
from emilab.learn.methods.papers.lz.library import Library
from emilab.learn.methods.papers.lz.neighbours import Neighbours
from emilab.learn.methods.papers.pulse_forest import (
    HEIGHT_COLUMNS,
    fit_line_forest,
    pulse_rows,
    too_short,
    whole_rows,
)
from emilab.learn.methods.slow_fit import SlowFit

_INDIVIDUALS = 20
_ROUNDS = 100
_INNER_FOLDS = 3
_TIE_BREAK = 1e-4


class LempelZiv(SlowFit):
    """A row describes the two areas, and then holds the pulse statistics if the method has a forest."""

    level_columns = (LEVEL_COLUMN, *(FIRST_OTHER_COLUMN + column for column in HEIGHT_COLUMNS))

    def __init__(self, options: Options) -> None:
        super().__init__()
        self._options = options
        self._library = Library(0.0)

    def extract(self, source: SampleSource) -> Sequence[Rows]:
        return too_short(source.recording) or whole_rows(source.recording, self._features(source))

    def _features(self, source: SampleSource) -> Floats:
        return np.hstack([_descriptions(source), pulse_rows(source, self._options)])

    def prepare(self, labelled: Sequence[Block], others: Sequence[Block], task: FitTask) -> None:
        items = _items(labelled)
        levels = [level for item in items if (level := float(item.rows[0, LEVEL_COLUMN]))]
        step = step_for(float(np.median(levels))) if levels else 0.0
        if step != self._library.step:
            self._library = Library(step)
            self._models.clear()
        self._library.add(items, _items(others), task)

    def embed(self, model: Model, block: Block) -> Matrix:
        assert isinstance(model, KnnModel | ForestModel | VoteModel)
        return model.neighbours.landmarks(block.items)

    def _neighbours(self, training: Sequence[Block], task: FitTask) -> Neighbours:
        return Neighbours(self._library, _items(training), len(task.harmful))


class LzKnn(LempelZiv):
    level_columns = (LEVEL_COLUMN,)

    def _features(self, source: SampleSource) -> Floats:
        return _descriptions(source)

    def fit_anew(self, training: Sequence[Block], task: FitTask) -> Model:
        return KnnModel(self._neighbours(training, task))


class KnnModel(NamedTuple):
    neighbours: Neighbours

    def predict(self, block: Block, progress: Progress) -> Prediction:
        nearest = self.neighbours.in_each_area(block.items, progress)
        # Of two classes with equal votes, the one whose neighbours are nearer wins.
        nearness = np.einsum("aikc,aik->ic", nearest.votes, nearest.similarity)
        shares = nearest.class_shares().mean(axis=0) + _TIE_BREAK * nearness
        return Prediction(scores_from_shares(shares, self.neighbours.seen))


class LzForest(LempelZiv):
    def fit_anew(self, training: Sequence[Block], task: FitTask) -> Model:
        neighbours = self._neighbours(training, task)
        block = with_faulty_shares(_items(training), neighbours, task.harmful, task.progress)
        return ForestModel(neighbours, task.harmful, fit_line_forest([block], task))


class ForestModel(NamedTuple):
    neighbours: Neighbours
    harmful: Flags
    forest: RowVote

    def predict(self, block: Block, progress: Progress) -> Prediction:
        return self.forest.predict(
            with_faulty_shares(block.items, self.neighbours, self.harmful, progress), progress
        )


def with_faulty_shares(
    items: Sequence[Item], neighbours: Neighbours, harmful: Flags, progress: Progress
) -> Block:
    """Rows of the pulse statistics, and the share of faulty neighbours in each area."""
    shares = neighbours.in_each_area(items, progress).faulty_shares(harmful).astype(np.float32)
    return Block(
        [
            replace(item, rows=np.hstack([item.rows, share[np.newaxis].repeat(len(item.rows), axis=0)]))
            for item, share in zip(_pulse_block(items).items, shares, strict=True)
        ]
    )


class LzVote(LempelZiv):
    def fit_anew(self, training: Sequence[Block], task: FitTask) -> Model:
        neighbours, block = self._neighbours(training, task), _pulse_block(_items(training))
        ballots = _ballots(_items(training), neighbours, _held_out_answers(block, task), task.progress)
        # One row for each item gives the items' weights.
        table = training_table([Block([replace(item, rows=item.rows[:1]) for item in block.items])], task)
        weights = evolved_weights(ballots, table.classes, table.weights, task.progress)
        return VoteModel(neighbours, fit_line_forest([block], task), weights)


class VoteModel(NamedTuple):
    neighbours: Neighbours
    forest: RowVote
    weights: Floats
    """Of the six neighbours, the nearest first, and of the forest."""

    def predict(self, block: Block, progress: Progress) -> Prediction:
        answers = _answers(self.forest, _pulse_block(block.items), progress)
        shares = _ballots(block.items, self.neighbours, answers, progress) @ self.weights
        return Prediction(scores_from_shares(shares, self.neighbours.seen))


def evolved_weights(ballots: Floats, classes: Ints, item_weights: Floats, progress: Progress) -> Floats:
    """The weights, summing to 1, that get the most right. `ballots` is (items, classes, voters)."""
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

    voters, random = ballots.shape[2], np.random.default_rng(0)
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


def _ballots(items: Sequence[Item], neighbours: Neighbours, answers: Floats, progress: Progress) -> Floats:
    (votes,) = neighbours.over_both_areas(items, progress).votes
    return np.concatenate([votes, answers[:, np.newaxis]], axis=1).swapaxes(1, 2)


def _answers(forest: RowVote, block: Block, progress: Progress) -> Floats:
    """(items, classes): 1 at the forest's answer."""
    answers: Floats = np.eye(forest.class_count)[forest.predict(block, progress).scores.argmax(axis=1)]
    return answers


def _held_out_answers(block: Block, task: FitTask) -> Floats:
    """From forests that did not see the item's recording. A forest is right on all that it has seen."""
    _, recording = np.unique([item.recording_id for item in block.items], return_inverse=True)
    # Dealt out in order of class, so that each fold has its share of a rare one.
    worst = np.zeros(recording.max() + 1, np.int64)
    np.maximum.at(worst, recording, block.classes)
    fold = np.argsort(np.argsort(worst, kind="stable"))[recording] % _INNER_FOLDS
    answers = np.zeros((len(block), len(task.harmful)))
    for held_out in (fold == number for number in range(_INNER_FOLDS)):
        if held_out.any() and not held_out.all():
            seen, unseen = (
                Block([block.items[i] for i in np.flatnonzero(side)]) for side in (~held_out, held_out)
            )
            answers[held_out] = _answers(fit_line_forest([seen], task), unseen, task.progress)
    return answers


def _descriptions(source: SampleSource) -> Floats:
    recording = source.recording
    return np.array([describe(recording, channel) for channel in recording.channels])


def _items(blocks: Sequence[Block]) -> list[Item]:
    return [item for block in blocks for item in block.items]


def _pulse_block(items: Sequence[Item]) -> Block:
    return Block([replace(item, rows=item.rows[:, FIRST_OTHER_COLUMN:]) for item in items])


_METHODS: dict[str, type[LzKnn | LzForest | LzVote]] = {
    "lz-knn": LzKnn,
    "lz-forest": LzForest,
    "lz-vote": LzVote,
}


def create(name: str, options: Options) -> Method:
    return _METHODS[name](options)
