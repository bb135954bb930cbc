"""Cross-validation that keeps groups together, and the calibrated models that it leaves behind."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats
from emilab.learn.calibration import UNTESTED_CEILING, Calibration, Evidence, calibrate
from emilab.learn.items import BlockCache, Case, ItemMaker, row_by_row
from emilab.learn.judge import CalibratedModel, OneClass, fit_model
from emilab.learn.method import Block, FitTask, Flags, Ints, Method, Model, Prediction
from emilab.learn.results import Split
from emilab.learn.splits import MOST_FOLDS, NO_FOLD, plan_folds

_ENOUGH_OF_AN_INNER_FOLD = 400
_UNCUT = "found in one recording only, which is too short to test on a part of it"
MOST_TALLIES = 10
FINAL = 2 * MOST_FOLDS
"""The round that holds nothing out. The headline's rounds come first, then those of the rare classes."""


@dataclass
class Outcome:
    """A test in progress. The arrays have one value for each case."""

    split: Split
    fold_count: int
    answers: Ints
    right_rows: Ints
    optimistic: dict[int, str] = field(default_factory=dict)
    tallies: Ints = field(default_factory=lambda: np.zeros((MOST_TALLIES, 2), np.int64))
    """Right and tested, in each of the headline's folds."""
    folds_done: int = 0

    @classmethod
    def blank(cls, split: Split, fold_count: int, size: int) -> "Outcome":
        return cls(split, fold_count, np.full(size, -1), np.zeros(size, np.int64))


class Study(NamedTuple):
    """The labelled cases of one scope in one run. `shown` marks those that enter the scores."""

    method: Method
    task: FitTask
    maker: ItemMaker
    cases: Sequence[Case]
    classes: Ints
    codes: Ints
    """(cases, 3): the site, the asset and the recording."""
    shown: Flags
    copies: int
    """How many recordings share samples with another, and so its codes."""


class Validation:
    def __init__(self, study: Study, split: Split, shelf: BlockCache) -> None:
        self.study = study
        self.plan = plan = plan_folds(split, study.classes, study.codes)
        rare_rounds = np.where(plan.rare_folds == NO_FOLD, NO_FOLD, plan.rare_folds + MOST_FOLDS)
        self._rounds = np.column_stack((plan.folds, rare_rounds))
        self.round_of = np.where(plan.rare & ~plan.single, rare_rounds, plan.folds)
        """The round that judges each case without having seen its recording, or NO_FOLD."""
        cells = ((plan.folds + 1) * (MOST_FOLDS + 1) + plan.rare_folds + 1) * 2 + plan.single
        self.blocks = shelf.arrange([case.item for case in study.cases], cells, study.codes[:, 2])
        self._held_in = [set(self._rounds[members[0]].tolist()) for _, members in self.blocks]
        self._numbers: list[int] = np.unique(self._rounds[self._rounds != NO_FOLD]).tolist()
        self._halves = {
            index: halves
            for index in np.flatnonzero(plan.single & study.shown).tolist()
            if (halves := study.maker.halves(study.cases[index], study.task.progress))
        }
        self.outcome = Outcome.blank(plan.split, len(self._numbers) + bool(self._halves), len(study.cases))
        uncut = set(study.classes[plan.single].tolist()) - set(study.classes[list(self._halves)].tolist())
        self.outcome.optimistic = plan.optimistic | dict.fromkeys(uncut, _UNCUT)
        self.held = self._blank_evidence()
        self._models: dict[frozenset[int], Model | None] = {}
        self._judges: dict[int, CalibratedModel | None] = {}
        # Calibration follows the headline, unless that lacks two classes to tell apart.
        self._calibrating = ~plan.rare if len(np.unique(study.classes[~plan.rare])) > 1 else ~plan.single

    def run(self, count_segments: bool) -> Iterator[None]:
        """Yields after each fold."""
        study, plan, outcome = self.study, self.plan, self.outcome
        study.method.prepare([block for block, _ in self.blocks], [], study.task)
        for number in self._numbers:
            if model := self._model(number):
                self._predict_round(model, number, self.held)
                scored = (self.round_of == number) & ~plan.single
                outcome.answers[scored] = self.held.scores[scored].argmax(axis=1)
                if number < MOST_FOLDS or plan.rare.all():
                    right = (outcome.answers == study.classes)[scored & study.shown]
                    outcome.tallies[number % MOST_FOLDS] = right.sum(), len(right)
                for _, members in self._held_out(number) if count_segments else ():
                    self._count_rows(model, members[scored[members]], None)
            outcome.folds_done += 1
            yield
        if self._halves:
            self._test_later_halves(count_segments)
            outcome.folds_done += 1
            yield

    def judge(self, number: int) -> CalibratedModel | None:
        """The model of a finished round, calibrated on its own training set."""
        if number not in self._judges:
            model = self._model(number)
            usable = model is not None and not isinstance(model, OneClass)
            self._judges[number] = (
                CalibratedModel(model, self._calibration(model, number), self._homes())
                if model and usable
                else None
            )
        return self._judges[number]

    def held_out_verdicts(self) -> tuple[Floats, Flags]:
        """Probabilities, all zero where no round could judge, and which cases are unlike the rest."""
        probabilities, unlike = np.zeros(self.held.scores.shape), np.zeros(len(self.round_of), bool)
        for number in self._numbers:
            members = np.flatnonzero(self.round_of == number)
            if len(members) and (judge := self.judge(number)):
                block = Block([self.study.cases[index].item for index in members.tolist()])
                prediction = Prediction(self.held.scores[members], self.held.distances[members])
                probabilities[members], unlike[members] = judge.calibrated(block, prediction)
        return probabilities, unlike

    def _blank_evidence(self) -> Evidence:
        size = len(self.study.cases)
        scores = np.full((size, len(self.study.task.harmful)), -np.inf)
        return Evidence(scores, np.full(size, np.nan), self.study.classes, self.plan.groups)

    def _held_out(self, number: int) -> list[tuple[Block, Ints]]:
        return [pair for pair, rounds in zip(self.blocks, self._held_in, strict=True) if number in rounds]

    def training(self, *without: int) -> list[tuple[Block, Ints]]:
        return [
            pair
            for pair, rounds in zip(self.blocks, self._held_in, strict=True)
            if rounds.isdisjoint(without)
        ]

    def _model(self, *without: int) -> Model | None:
        key = frozenset(without)
        if key not in self._models:
            training = [block for block, _ in self.training(*without)]
            self._models[key] = fit_model(self.study.method, training, self.study.task)
        return self._models[key]

    def _predict_round(self, model: Model, number: int, into: Evidence, enough: float = np.inf) -> None:
        for block, members in self._held_out(number):
            wanted = self.round_of[members] == number
            if enough > 0:
                self._predict(model, block, members, wanted, into)
                enough -= wanted.sum()

    def _predict(self, model: Model, block: Block, members: Ints, wanted: Flags, into: Evidence) -> None:
        if wanted.any():
            self.study.task.progress.check()
            prediction = model.predict(block, self.study.task.progress)
            into.scores[members[wanted]] = prediction.scores[wanted]
            if prediction.distance is not None:
                into.distances[members[wanted]] = prediction.distance[wanted]

    def _count_rows(self, model: Model, members: Ints, block: Block | None) -> None:
        study = self.study
        block = block or Block([study.maker.in_full(study.cases[i], study.task.progress) for i in members])
        if not len(block):
            return
        answers = self.outcome.answers[members]
        if block.counts.max() > 1:
            answers = model.predict(row_by_row(block.items), self.study.task.progress).scores.argmax(axis=1)
        right = answers == np.repeat(block.classes, block.counts)
        self.outcome.right_rows[members] = np.add.reduceat(
            right, np.cumsum(block.counts) - block.counts, dtype=int
        )

    def _test_later_halves(self, count_segments: bool) -> None:
        study, members = self.study, np.array(list(self._halves))
        early, late = (Block(items) for items in zip(*self._halves.values(), strict=True))
        singles = np.flatnonzero(self.plan.single).tolist()
        uncut = Block([study.cases[index].item for index in singles if index not in self._halves])
        others = [block for block, inside in self.blocks if not self.plan.single[inside[0]]]
        model = fit_model(
            study.method, [block for block in (*others, uncut, early) if len(block)], study.task
        )
        if model:
            self.outcome.answers[members] = model.predict(late, study.task.progress).scores.argmax(axis=1)
            if count_segments:
                self._count_rows(model, members, late)
                # As a share of all its rows, like the others.
                counts = np.array([study.cases[index].row_count for index in self._halves])
                self.outcome.right_rows[members] = self.outcome.right_rows[members] * counts // late.counts

    def _homes(self) -> dict[int, str]:
        """No other recording has the group of a class's only recording, unless it shares the asset."""
        classes, first = np.unique(self.study.classes[self.plan.rare], return_index=True)
        indices = np.flatnonzero(self.plan.rare)[first].tolist()
        return {
            int(class_index): "" if self.plan.single[index] else self.study.cases[index].item.group
            for class_index, index in zip(classes, indices, strict=True)
        }

    def _calibration(self, model: Model, number: int) -> Calibration:
        evidence = self.held
        if number != FINAL and self.study.method.quick:
            evidence = self._blank_evidence()
            for inner in np.unique(self.round_of[self._calibrating]).tolist():
                if inner != number and (inner_model := self._model(number, inner)):
                    self._predict_round(inner_model, inner, evidence, _ENOUGH_OF_AN_INNER_FOLD)
        chosen = self._calibrating & (self._rounds != number).all(axis=1)
        by_recording = np.where(self.plan.rare, self.study.codes[:, 2], self.plan.groups)
        usable = evidence._replace(groups=by_recording).select(chosen).usable()
        if len(usable.truth) > 1:
            return calibrate(usable)
        # Nothing could be held out. The training set's own margins are too wide, which errs towards doubt.
        evidence = self._blank_evidence()
        for block, members in self.training(number):
            self._predict(model, block, members, np.ones(len(members), bool), evidence)
        return calibrate(evidence.usable())._replace(ceiling=UNTESTED_CEILING, limits=None)
