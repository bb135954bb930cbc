"""The study of one scope's labels: its dataset, its tests and its classifiers."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.progress import Progress
from emilab.core.recording import Span
from emilab.learn.dataset import PRESENT, Bag, Dataset, Flags, Ints, Mixture
from emilab.learn.evaluation import Fitter, OutOfFold, cross_validate
from emilab.learn.examples import Example, Groups, IndexedRecording
from emilab.learn.features import Bags, FeatureStore, Parents, SpilledBag
from emilab.learn.methods.base import Fitted, Output
from emilab.learn.model import Classifier, DecisionRule, blank_output, predict_into
from emilab.learn.results import PAPER_SPLITS, SignalRef, Split
from emilab.learn.scores import HeldOut
from emilab.learn.splits import NO_FOLD, Fold, FoldPlan, group_counts, paper_folds, plan_folds, turns

Labelled = tuple[IndexedRecording, Example]


class StudySetup(NamedTuple):
    """What holds for all the studies of a scope in one run."""

    store: FeatureStore
    fitter: Fitter
    hidden: tuple[int, ...]
    """The feature columns that are zeroed."""
    columns: Ints
    """The index of each class in the examples' targets, or -1."""
    harmful: Flags
    progress: Progress
    threads: int
    given: Classifier | None = None
    """A model file's classifier, which is only tested."""
    learned_from: NDArray[np.uint32] = np.zeros(0, np.uint32)
    """That file's `Model.learned_from`."""


class Study:
    """Labelled examples that have features, in the order of their lots. `scored` flags those to report."""

    def __init__(
        self, setup: StudySetup, labelled: Sequence[Labelled], groups: Sequence[Groups], scored: Flags
    ) -> None:
        self.setup, self.labelled, self.groups, self.scored = setup, labelled, groups, scored
        self.codes = np.fromiter(chain.from_iterable(each[:3] for each in groups), np.int64).reshape(-1, 3)
        self.places = np.fromiter((example.place for _, example in labelled), object)
        self.assisted = np.array([not example.independent for _, example in labelled], bool)
        self.data = self._dataset(labelled, self.codes[:, 1])
        self.plan = self._plan("auto")
        self._planned = () if setup.given else setup.fitter.method.plan_mixtures(self.data)
        self._validated: OutOfFold | None = None
        self.missing_mixtures: list[tuple[Parents, str]] = []
        self._take_mixtures()

    def part(self, chosen: Ints) -> Study:
        """Return the study of some examples, which plans mixtures of its own."""
        labelled, groups = [self.labelled[i] for i in chosen], [self.groups[i] for i in chosen]
        return Study(self.setup, labelled, groups, self.scored[chosen])

    def make_mixtures(self) -> Iterator[None]:
        """Make those that are missing, and yield after each."""
        if self.missing_mixtures:
            yield from self.setup.store.make_mixtures(self.missing_mixtures, self.setup.progress)
            self._take_mixtures()

    def _take_mixtures(self) -> None:
        """Use those that are ready, and forget all that was learned without them."""
        ready: list[tuple[Mixture, Bag]] = []
        self.missing_mixtures = []
        for mixture in self._planned:
            parents = [(self.labelled[index][0], self.places[index]) for index in mixture.parents]
            if (bag := self.setup.store.mixture(parents, mixture.recipe)) is None:
                self.missing_mixtures.append((parents, mixture.recipe))
            elif not bag.reason:
                ready.append((mixture, Bags([bag], self.setup.hidden)[0]))
        self.data, self._validated = replace(self.data, mixtures=ready), None
        vars(self).pop("classifier", None)

    @cached_property
    def only_asset(self) -> Ints:
        """`DecisionRule.only_asset`."""
        present, assets = self.data.targets == PRESENT, self.codes[:, 1]
        return np.where(group_counts(present, assets) == 1, assets[present.argmax(axis=0)], 0)

    @cached_property
    def classifier(self) -> Classifier:
        """Of all the examples."""
        return self.setup.given or Classifier(self.fit(self.data), self.rule)

    @property
    def validated(self) -> OutOfFold:
        """By the default split, which suggestions always rest on."""
        if self._validated is None:
            *_, self._validated = self._blank(self.data), *self._cross_validate(self.data, self.plan.folds)
        return self._validated

    @property
    def rule(self) -> DecisionRule:
        """Calibrated on held-out labels, for a method that does not calibrate itself."""
        return self._rule(None if self.setup.fitter.method.multi_label else self.validated)

    def fit(self, data: Dataset) -> Fitted:
        return (
            self.setup.given.fitted if self.setup.given else self.setup.fitter.fit(data, self.setup.progress)
        )

    def held_out(self, state: OutOfFold, plan: FoldPlan, calibrated: bool = True) -> HeldOut:
        """Return all the examples with their answers so far."""
        answers = self._rule(state if calibrated else None).answers(state.output, self.codes[:, 1])
        votes = state.output.segment_votes
        if votes is None:
            votes = np.broadcast_to(0, self.data.targets.shape)
        folds = np.where(plan.single, NO_FOLD, state.folds)
        return HeldOut(
            answers, self.places, self.data.targets, folds, plan.groups, plan.rare, self.assisted, votes
        )

    def test(self, split: Split, count_segments: bool) -> StudyTest:
        """Return the test by a split, whose steps are yet to be taken."""
        if split in PAPER_SPLITS.values() and not self.setup.given:
            return self._papers_test(split, count_segments)
        plan = self.plan if split == "auto" else self._plan(split)
        halves = self._halves(plan)

        def steps() -> Iterator[HeldOut]:
            state = self._blank(self.data, count_segments)
            for state in self._cross_validate(self.data, plan.folds, count_segments):
                yield self.held_out(state, plan, len(state.fitted) == len(plan.folds)).select(self.scored)
            if split == "auto":
                self._validated = state
            if halves:
                yield self._with_later_halves(state, plan, halves).select(self.scored)

        return StudyTest(plan.split, len(plan.folds) + bool(halves), steps())

    def test_with(self, most: int) -> HeldOut:
        """Return the default split's test, where each fold learns from at most this many labels of a class."""
        random, state = np.random.default_rng(self.setup.fitter.seed), self._blank(self.data)
        for number, (train, test) in enumerate(self.plan.folds):
            drawn = random.permutation(train)
            part = self.part(np.sort(drawn[turns(self.data.classes[drawn]) < most]))
            for _ in part.make_mixtures():
                pass
            predict_into(state.output, test, part.fit(part.data), self.data.bags, self.setup.progress)
            state.folds[test] = number
        return self.held_out(state, self.plan).select(self.scored)

    def _plan(self, split: Split) -> FoldPlan:
        if not self.setup.given:
            return plan_folds(split, self.data.targets == PRESENT, self.codes, self.setup.fitter.seed)
        none, every = np.zeros(len(self.data), bool), np.arange(len(self.data))
        assets, recordings = np.isin(self.codes[:, 1:].astype(np.uint32), self.setup.learned_from).T
        return FoldPlan(
            "asset", self.codes[:, 1], 0 * every, [Fold(every[:0], every)], assets | recordings, none
        )

    def _dataset(self, labelled: Sequence[Labelled], groups: Ints) -> Dataset:
        setup, examples = self.setup, [example for _, example in labelled]
        whole = setup.fitter.method.multi_label
        rows = [example.targets if whole else example.only_class for example in examples]
        table = np.frombuffer(b"".join(rows), np.int8).reshape(
            len(rows), -1 if rows else setup.columns.max() + 1
        )
        # Fits are remembered by their lots, so those must change when the features do.
        lots = [zlib.crc32(setup.store.detector_key(entry).encode(), one.lot) for entry, one in labelled]
        return Dataset(
            Bags([bag_of(setup.store, entry, example.place) for entry, example in labelled], setup.hidden),
            table[:, setup.columns] * (setup.columns >= 0),
            np.array([example.weight for example in examples]),
            groups,
            np.array(lots, np.int64),
            setup.harmful,
        )

    def _blank(self, data: Dataset, count_segments: bool = False) -> OutOfFold:
        output = blank_output(*data.targets.shape, count_segments=count_segments)
        return OutOfFold(output, np.full(len(data), NO_FOLD), ())

    def _cross_validate(
        self, data: Dataset, folds: Sequence[Fold], count: bool = False
    ) -> Iterator[OutOfFold]:
        return cross_validate(
            data, self.fit, folds, self.setup.progress, count_segments=count, threads=self.setup.threads
        )

    def _rule(self, state: OutOfFold | None) -> DecisionRule:
        if self.setup.given:
            return self.setup.given.rule
        method = self.setup.fitter.method
        rule = DecisionRule(
            self.setup.harmful,
            self.only_asset,
            not method.multi_label,
            fault_stands_alone=method.fault_stands_alone,
        )
        if state is None or not rule.exclusive:
            return rule
        honest = ~self.plan.single & (self.plan.rare.all() | ~self.plan.rare)
        return rule.calibrated(
            state.output.probabilities[honest], self.data.classes[honest], self.plan.groups[honest]
        )

    def _halves(self, plan: FoldPlan) -> dict[int, list[Labelled]]:
        """Return the earlier and the later half of each example that no fold can test, where both have features."""
        halves = {}
        for index in np.flatnonzero(plan.single & self.scored).tolist():
            entry, example = self.labelled[index]
            start, stop = example.place.span or (0, entry.info.length)
            spans = Span(start, (start + stop) // 2), Span((start + stop) // 2, stop)
            for _ in self.setup.store.fetch(
                [(entry, span) for span in spans], self.setup.progress, "Testing"
            ):
                pass
            places = [example.place._replace(span=span) for span in spans]
            if not any(bag_of(self.setup.store, entry, place).reason for place in places):
                halves[index] = [(entry, example._replace(place=one, lot=example.lot ^ 1)) for one in places]
        return halves

    def _with_later_halves(
        self, state: OutOfFold, plan: FoldPlan, halves: dict[int, list[Labelled]]
    ) -> HeldOut:
        cut = np.array(list(halves))
        early, late = (
            self._dataset(
                [halves[i][side] if i in halves else each for i, each in enumerate(self.labelled)],
                self.data.groups,
            )
            for side in (0, 1)
        )
        output = Output._make(None if array is None else array.copy() for array in state.output)
        predict_into(output, cut, self.fit(early), late.bags, self.setup.progress)
        tested = self.held_out(state._replace(output=output), plan)
        tested.folds[cut] = len(plan.folds)
        return tested

    def _papers_test(self, split: Split, count_segments: bool) -> StudyTest:
        """Return 10 folds of shuffled segments, which are then what is counted, or a quarter of the signals."""
        data, places, owners = self.data, self.places, np.arange(len(self.data))
        if split == "segment":
            by_example = [bag.segments() for bag in data.bags]
            counts, bags = np.array([len(each) for each in by_example]), list(chain.from_iterable(by_example))
            owners = np.repeat(owners, counts)
            spans = (Span(*bag.spans[0].tolist()) for bag in bags)
            places = np.fromiter(
                (one._replace(span=span) for one, span in zip(places[owners], spans, strict=True)), object
            )
            lots = data.lots[owners] ^ np.arange(len(owners)) - np.searchsorted(owners, owners)
            data = Dataset(
                bags,
                data.targets[owners],
                (data.weights / counts)[owners],
                data.groups[owners],
                lots,
                data.harmful,
            )
        scored, rule = self.scored[owners], self._rule(None)
        folds = paper_folds(split, data.classes, scored, self.setup.fitter.seed)

        def steps() -> Iterator[HeldOut]:
            for output, numbers, _ in self._cross_validate(
                data, folds, count_segments and split != "segment"
            ):
                answers = rule.answers(output)
                votes = answers.found * 1 if output.segment_votes is None else output.segment_votes
                rest = (data.groups, np.zeros(len(data), bool), self.assisted[owners], votes)
                yield HeldOut(answers, places, data.targets, numbers, *rest).select(scored)

        return StudyTest(split, len(folds), steps())


class StudyTest(NamedTuple):
    """`steps` yields the scored examples after each fold."""

    split: Split
    fold_count: int
    steps: Iterator[HeldOut]


def bag_of(store: FeatureStore, entry: IndexedRecording, place: SignalRef) -> Bag | SpilledBag:
    return store.get(entry, place.span)[place.channel]
