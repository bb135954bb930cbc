"""How held-out answers compare with the labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.profile import LabelClass
from emilab.learn.dataset import ABSENT, PRESENT, UNKNOWN, Flags, Ints, Targets, leading_class
from emilab.learn.results import SPLIT_TEXTS, Answers, Result, SignalRef, Split


class Detection(NamedTuple):
    """Harmful against harmless. A figure is None where nothing defines it."""

    found: int
    missed: int
    false_alarms: int
    cleared: int

    @classmethod
    def of(cls, harmful: Flags, flagged: Flags) -> Detection:
        cleared, false_alarms, missed, found = np.bincount(2 * harmful + flagged, minlength=4).tolist()
        return cls(found, missed, false_alarms, cleared)

    @property
    def accuracy(self) -> float | None:
        return _share(self.found + self.cleared, sum(self))

    @property
    def recall(self) -> float | None:
        return _share(self.found, self.found + self.missed)

    @property
    def precision(self) -> float | None:
        return _share(self.found, self.found + self.false_alarms)

    @property
    def f_score(self) -> float | None:
        return _share(2 * self.found, 2 * self.found + self.missed + self.false_alarms)

    @property
    def matthews(self) -> float | None:
        found, missed, alarms, cleared = self
        spread = (found + missed) * (found + alarms) * (cleared + missed) * (cleared + alarms)
        return _share(found * cleared - alarms * missed, spread**0.5)

    @property
    def false_alarms_per_1000(self) -> float | None:
        """Of 1,000 harmless signals."""
        return _share(1000 * self.false_alarms, self.false_alarms + self.cleared)


class ClassScore(NamedTuple):
    class_id: str
    tested: int
    precision: float | None
    recall: float | None
    f_score: float | None
    optimistic: str
    """Why this row is optimistic, or empty."""


class HeldOut(NamedTuple):
    """Labelled signals and spans, each with the answers of a model that never saw its group."""

    answers: Answers
    places: NDArray[Any]
    """Of `SignalRef`s."""
    targets: Targets
    folds: Ints
    """The fold that tested it, or -1."""
    groups: Ints
    rare: Flags
    """Its class is found in one group only, so it was tested on a model that saw that group."""
    assisted: Flags
    """It was labelled with a suggestion in view."""
    segment_votes: Ints

    @classmethod
    def joined(cls, parts: Sequence[HeldOut], class_count: int) -> HeldOut:
        if len(parts) == 1:
            return parts[0]
        table, none = np.zeros((0, class_count), np.int8), np.zeros(0, bool)
        blank = (np.zeros(0, object), table, none * 0, none * 0, none, none, table)
        arrays = map(np.concatenate, zip(blank, *(part[1:] for part in parts), strict=True))
        return cls(Answers.joined([part.answers for part in parts], class_count), *arrays)

    def select(self, chosen: Flags) -> HeldOut:
        if chosen.all():
            return self
        return HeldOut._make([self.answers.select(chosen), *(array[chosen] for array in self[1:])])

    def headline(self) -> HeldOut:
        """Return those that were tested, less the rare classes unless all are rare."""
        return self.select((self.folds >= 0) & (self.rare.all() | ~self.rare))

    def entries(self, harmful: Flags) -> tuple[Ints, Ints, Ints]:
        """Return the example, the class and the answer, for each labelled class of each tested example.

        The answer is the class itself if it was found, and no class that the label rules out leads it.
        """
        rows, truth = np.nonzero((self.targets == PRESENT) & (self.folds >= 0)[:, None])
        if not len(rows):
            return rows, truth, truth
        found, own = self.answers.found[rows], np.arange(len(harmful)) == truth[:, None]
        rivals = found & (own | (self.targets[rows] == ABSENT) | ~(found & own).any(axis=1)[:, None])
        return rows, truth, leading_class(rivals, harmful, self.answers.probabilities[rows])

    def detection(self, harmful: Flags, threshold: float | None = None) -> Detection:
        """Return the faults found and the false alarms: by the classes found, or by the probability of harm."""
        is_fault = (self.targets == PRESENT) @ harmful
        known = (self.folds >= 0) & (is_fault | ~((self.targets == UNKNOWN) @ harmful))
        flagged = self.answers.found @ harmful if threshold is None else self.answers.harm >= threshold
        return Detection.of(is_fault[known], flagged[known])


@dataclass(frozen=True, eq=False)
class Scores(Result):
    """The matrix and the rows of classes count every label. The other figures are the headline's."""

    split: Split
    """The one used: never `auto`."""
    classes: tuple[LabelClass, ...]
    """Those that have labels, in the project's order."""
    optimistic: tuple[str, ...]
    """For each class, why its row is optimistic, or empty."""
    held_out: HeldOut
    headline: HeldOut
    """The tested independent labels, judged by models that learned from no others. Rare classes are left out."""
    headline_optimistic: bool
    interval: tuple[float, float] | None
    """Of the accuracy, at 95%. Only once it is finished, and not under a paper's protocol."""
    folds_done: int
    fold_count: int
    rate_hz: float
    simulated: bool
    notes: tuple[str, ...]
    """Sentences on what was left out or treated differently."""
    model_name: str = ""
    """Of the model file that was tested, in place of the project's own model."""

    @property
    def class_ids(self) -> tuple[str, ...]:
        return tuple(item.id for item in self.classes)

    @property
    def harmful(self) -> Flags:
        return np.array([item.harmful for item in self.classes], bool)

    @property
    def finished(self) -> bool:
        return self.folds_done == self.fold_count

    @property
    def split_text(self) -> str:
        return SPLIT_TEXTS[self.split] + (" (optimistic)" if self.headline_optimistic else "")

    @cached_property
    def confusion(self) -> Ints:
        """Rows are labelled classes, and columns the answers. A mixed label counts in each of its rows."""
        return self._confusion(self.held_out)

    @property
    def unlike_counts(self) -> Ints:
        """How many of each row are unlike anything else that is labelled."""
        return np.asarray((self.held_out.targets[self.held_out.answers.unlike] == PRESENT).sum(axis=0))

    @property
    def tested(self) -> int:
        """How many labels the headline counts."""
        return int(self._headline_matrix.sum())

    @property
    def tests_one_class(self) -> bool:
        """Always answering that class would then score 100%."""
        return self.finished and int(np.count_nonzero(self._headline_matrix.sum(axis=1))) == 1

    @property
    def may_flatter(self) -> bool:
        return self.headline_optimistic or self.tests_one_class

    @property
    def accuracy(self) -> float | None:
        return _share(self._headline_matrix.trace(), self.tested)

    @property
    def commonest(self) -> LabelClass:
        return self.classes[int(self._headline_matrix.sum(axis=1).argmax())]

    @property
    def baseline(self) -> float | None:
        """The accuracy of always answering the commonest class."""
        return _share(self._headline_matrix.sum(axis=1).max(), self.tested)

    @property
    def segment_accuracy(self) -> float | None:
        """None while the window retrains, which saves the time."""
        votes = self.headline.segment_votes
        return _share(votes[self.headline.targets == PRESENT].sum(), votes.sum())

    @cached_property
    def fold_accuracies(self) -> tuple[float, ...]:
        rows, truth, answers = self.headline.entries(self.harmful)
        folds = self.headline.folds[rows]
        return tuple(float(np.mean((truth == answers)[folds == one])) for one in np.unique(folds))

    @property
    def variance(self) -> float | None:
        """Of the folds' accuracies as fractions, which is the EMI paper's unit."""
        return float(np.var(self.fold_accuracies, ddof=1)) if len(self.fold_accuracies) > 1 else None

    @property
    def margin(self) -> float | None:
        """The ± that holds the interval. Under `segment` it is the EMI paper's 1.96 std / √folds (equation 18)."""
        if self.split == "segment" and self.variance is not None:
            return float(1.96 * (self.variance / len(self.fold_accuracies)) ** 0.5)
        return max(abs(end - (self.accuracy or 0)) for end in self.interval) if self.interval else None

    @cached_property
    def detection(self) -> Detection:
        return self.headline.detection(self.harmful)

    @property
    def by_class(self) -> list[ClassScore]:
        return self._rows(self.confusion)

    def mean_over_classes(self, figure: Literal["precision", "recall", "f_score"]) -> float | None:
        """Return the mean over the headline's classes. One that is never answered has a precision of 0."""
        rows = [row for row in self._rows(self._headline_matrix) if row.tested]
        return _share(sum(getattr(row, figure) or 0.0 for row in rows), len(rows))

    def cell(self, row: int, column: int) -> list[SignalRef]:
        rows, truth, answers = self.held_out.entries(self.harmful)
        return list(self.held_out.places[rows[(truth == row) & (answers == column)]])

    @cached_property
    def _headline_matrix(self) -> Ints:
        return self._confusion(self.headline)

    def _confusion(self, tests: HeldOut) -> Ints:
        size, (_, truth, answers) = len(self.classes), tests.entries(self.harmful)
        return np.bincount(truth * size + answers, minlength=size * size).reshape(size, size)

    def _rows(self, matrix: Ints) -> list[ClassScore]:
        columns = (self.class_ids, matrix.diagonal(), matrix.sum(1), matrix.sum(0), self.optimistic)
        return [
            ClassScore(
                name, int(true), _share(hit, said), _share(hit, true), _share(2 * hit, true + said), why
            )
            for name, hit, true, said, why in zip(*columns, strict=True)
        ]


def accuracy_interval(right: Flags, groups: Ints) -> tuple[float, float] | None:
    """Return the 95% interval of the share that is right, for answers that go together within a group.

    It is Clopper and Pearson's, for as many trials as the spread between the groups bears out (Korn and Graubard,
    Survey Methodology 24, 1998). A few groups may agree by chance, so half a group that is all right and half a
    one that is all wrong are added to that spread.
    """
    from scipy.special import betaincinv

    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return None
    share, usual = float(right.mean()), sizes.mean()
    middle = (right.sum() + usual / 2) / (len(right) + usual)
    squares = np.sum((np.bincount(members, right) - middle * sizes) ** 2) + usual**2 * (
        0.5 - middle * (1 - middle)
    )
    trials = min(middle * (1 - middle) * len(right) ** 2 / squares, len(right))
    hits, misses = share * trials, (1 - share) * trials
    low = betaincinv(hits, misses + 1, 0.025) if share > 0 else 0.0
    return float(low), float(betaincinv(hits + 1, misses, 0.975) if share < 1 else 1.0)


def _share(part: Any, whole: Any) -> float | None:
    return float(part / whole) if whole else None
