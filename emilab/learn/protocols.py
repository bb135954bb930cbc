"""The papers' own tests. They let one recording, or one asset, fall on both sides."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from emilab.learn.items import row_by_row
from emilab.learn.judge import fit_model
from emilab.learn.method import Block, Ints
from emilab.learn.results import Split
from emilab.learn.splits import NO_FOLD, shuffled_folds
from emilab.learn.validation import MOST_TALLIES, Outcome, Study

PAPER_SPLITS: tuple[Split, ...] = ("segment", "holdout")
_HOLDOUT_PARTS = 4
_BLOCK_ITEMS = 256


class PaperProtocol:
    """`segment`: 10 folds of shuffled rows. `holdout`: a quarter of the signals, at random."""

    def __init__(self, study: Study, split: Split) -> None:
        self.study = study
        order = np.argsort(study.codes[:, 2], kind="stable")
        order = order[study.shown[order]]
        self._items = [study.maker.in_full(case, study.task.progress) for case in study.cases]
        counts = np.array([len(item.rows) for item in self._items])
        self._folds = [np.full(count, NO_FOLD) for count in counts]
        if split == "segment":
            by_row = shuffled_folds(np.repeat(study.classes[order], counts[order]), MOST_TALLIES)
        else:
            is_tested = shuffled_folds(study.classes[order], _HOLDOUT_PARTS) == 1
            by_row = np.repeat(np.where(is_tested, 0, NO_FOLD), counts[order])
        for index, folds in zip(order, np.split(by_row, np.cumsum(counts[order])), strict=False):
            self._folds[index] = folds
        self._numbers = np.unique(by_row[by_row != NO_FOLD]).tolist()
        self.outcome = Outcome.blank(split, len(self._numbers), len(study.cases))
        why = "segments of one recording" if split == "segment" else "signals of one recording or asset"
        self.outcome.optimistic = dict.fromkeys(
            study.classes.tolist(), f"{why} are on both sides of the split"
        )

    def run(self, count_segments: bool) -> Iterator[None]:
        """Yields after each fold. A signal's answer is the mean over those of its rows tested so far."""
        study, outcome = self.study, self.outcome
        parts = {number: self._blocks(number) for number in (NO_FOLD, *self._numbers)}
        study.method.prepare([block for part in parts.values() for block, _ in part], [], study.task)
        votes = np.zeros((len(study.cases), len(study.task.harmful)))
        for number in self._numbers:
            training = [block for other, part in parts.items() if other != number for block, _ in part]
            model = fit_model(study.method, training, study.task)
            for block, members in parts[number] if model else ():
                assert model
                scores = model.predict(row_by_row(block.items), study.task.progress).scores
                odds = np.exp(scores - scores.max(axis=1, keepdims=True))
                owners = np.repeat(members, block.counts)
                np.add.at(votes, owners, odds / odds.sum(axis=1, keepdims=True))
                right = scores.argmax(axis=1) == study.classes[owners]
                np.add.at(outcome.right_rows, owners, right)
                outcome.tallies[number] += (right.sum(), len(right))
                outcome.answers[members] = votes[members].argmax(axis=1)
            outcome.folds_done += 1
            yield

    def _blocks(self, number: int) -> list[tuple[Block, Ints]]:
        items, members = [], []
        for index in np.argsort(self.study.codes[:, 2], kind="stable").tolist():
            item, inside = self._items[index], self._folds[index] == number
            if inside.any():
                share = float(inside.mean())
                items.append(
                    item if share == 1 else replace(item, rows=item.rows[inside], weight=item.weight * share)
                )
                members.append(index)
        return [
            (Block(items[start : start + _BLOCK_ITEMS]), np.array(members[start : start + _BLOCK_ITEMS]))
            for start in range(0, len(items), _BLOCK_ITEMS)
        ]
