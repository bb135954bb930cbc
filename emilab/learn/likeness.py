"""How alike signals are. It is worked out when asked for, as a large project's points would fill memory."""

from collections.abc import Callable, Sequence

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.learn.experiment import Judged, Verdicts
from emilab.learn.items import in_units_of_spread
from emilab.learn.method import Block, Ints, Matrix
from emilab.learn.validation import FINAL, Validation


class Likeness:
    """Of one run's suggestions, by their rows, and of its held-out labels, by theirs."""

    def __init__(self, parts: Sequence[Judged]) -> None:
        self._parts = parts
        self._verdicts = [(scope, each) for scope, part in enumerate(parts) for each in part.verdicts]
        self._starts = np.cumsum([0, *(len(each.block) for _, each in self._verdicts)])

    def locate(self, row: int) -> tuple[int, Verdicts, int]:
        """A suggestion's scope, its block's verdicts, and its index in those."""
        at = int(np.searchsorted(self._starts, row, "right")) - 1
        return *self._verdicts[at], int(row - self._starts[at])

    def points(self, rows: Ints, labels: Ints) -> tuple[Matrix, Matrix]:
        """By the models of all labels. The points of different scopes do not compare."""
        located = [self.locate(row) for row in rows.tolist()]
        scopes = np.array([scope for scope, *_ in located])
        placed, start = [], 0
        for scope, part in enumerate(self._parts):
            study, embed = part.validation.study, _embedder(part.validation, FINAL)
            shown = np.flatnonzero(study.shown)
            if len(here := np.flatnonzero(scopes == scope)):
                placed.append((here, embed(self._signals([located[index] for index in here]))))
            if len(here := np.flatnonzero((start <= labels) & (labels < start + len(shown)))):
                block = Block([study.cases[index].item for index in shown[labels[here] - start]])
                placed.append((len(rows) + here, embed(block)))
            start += len(shown)
        points = np.zeros((len(rows) + len(labels), max(each.shape[1] for _, each in placed)), np.float32)
        for here, each in placed:
            points[here, : each.shape[1]] = each
        return points[: len(rows)], points[len(rows) :]

    def distances(self, row: int) -> Floats:
        """By the model that judged the signal. One that had seen its label would place it in that class."""
        scope, verdicts, _ = located = self.locate(row)
        validation = self._parts[scope].validation
        embed = _embedder(validation, verdicts.round)
        point = embed(self._signals([located]))
        by_scope = [np.full(len(part.held_out), np.inf) for part in self._parts]
        for block, members in validation.blocks:
            by_scope[scope][members] = np.linalg.norm(embed(block) - point, axis=1)
        return np.concatenate(
            [each[part.validation.study.shown] for each, part in zip(by_scope, self._parts, strict=True)]
        )

    def _signals(self, located: Sequence[tuple[int, Verdicts, int]]) -> Block:
        """Of one scope."""
        block = Block([each.block.items[index] for _, each, index in located])
        maker = self._parts[located[0][0]].validation.study.maker
        return maker.filled(block, [each.entries[index] for _, each, index in located], Progress())


def _embedder(validation: Validation, number: int) -> Callable[[Block], Matrix]:
    """The points of a round's model, or else mean rows, scaled by that round's training set."""
    method, judge = validation.study.method, validation.judge(number)
    assert judge
    model, labelled = judge.model, [block for block, _ in validation.training(number)]
    if method.embed(model, Block(labelled[0].items[:1])) is not None:
        return lambda block: np.asarray(method.embed(model, block), np.float32)
    means = np.concatenate([block.means for block in labelled])
    classes = np.concatenate([block.classes for block in labelled])
    scaled = in_units_of_spread(means)
    # A feature that varies little within the classes counts up to four times.
    within = sum(
        scaled(means[classes == index]).var(axis=0) * np.mean(classes == index) for index in set(classes)
    )
    stress = np.asarray(1 / np.sqrt(within + 1 / 16), np.float32)
    return lambda block: scaled(block.means) * stress
