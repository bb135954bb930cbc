"""What training gives back. Frozen, and light enough for the window to import at start."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import numpy as np

from emilab.core.profile import Profile
from emilab.core.recording import Floats, Span
from emilab.learn.method import Flags, Ints, Matrix, Options

if TYPE_CHECKING:
    from emilab.learn.model import Model

Split = Literal["auto", "site", "asset", "recording", "segment", "holdout"]
SPLITS: tuple[Split, ...] = get_args(Split)
SPLIT_TEXTS: dict[Split, str] = {
    "auto": "by asset where known, else by recording",
    "site": "by site",
    "asset": "by asset",
    "recording": "by recording",
    "segment": "shuffled segments, as in the EMI paper",
    "holdout": "75/25 at random, as in the line paper",
}

FOUND_FROM = 0.5
UNLIKE_KEEPS = 0.3
"""The share of its lead over chance that a probability keeps, for a signal unlike anything labelled."""


class Request(NamedTuple):
    """What to train. The method implies the profile."""

    method: str
    split: Split = "auto"
    options: Options = Options()


class SignalRef(NamedTuple):
    """A signal, or the span of it that a label covers."""

    recording_id: str
    channel: int
    span: Span | None = None


@dataclass(frozen=True, eq=False)
class Result:
    """Out of date once the project's revision has passed `revision`."""

    revision: int
    profile: Profile
    request: Request


@dataclass(frozen=True, eq=False)
class NotEnoughLabels(Result):
    """Stands in for `Scores` while nothing can be tested. `text` says what is still needed."""

    text: str


class Detection(NamedTuple):
    """Harmful against harmless. A figure is None where nothing defines it."""

    found: int
    missed: int
    false_alarms: int
    cleared: int

    @classmethod
    def of(cls, harmful: Flags, flagged: Flags) -> "Detection":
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


@dataclass(frozen=True, eq=False)
class Scores(Result):
    """The labelled signals and spans tested so far. `truth` and `answers` index `class_ids`."""

    split: Split
    """The one used: never `auto`."""
    class_ids: tuple[str, ...]
    """The classes that have labels, in the project's order."""
    harmful: Flags
    optimistic: tuple[str, ...]
    """For each class, why its row is optimistic, or empty."""
    places: Sequence[SignalRef]
    truth: Ints
    answers: Ints
    """-1 until tested."""
    folds_done: int
    fold_count: int
    fold_accuracies: tuple[float, ...]
    """Of the headline's folds. Under the `segment` split they count segments, as its paper does."""
    segment_accuracy: float | None
    """Left out while the window retrains, to save time."""
    rate_hz: float
    simulated: bool
    notes: tuple[str, ...]
    """Sentences on what was left out or treated differently."""

    @property
    def finished(self) -> bool:
        return self.folds_done == self.fold_count

    @property
    def headline_optimistic(self) -> bool:
        return all(self.optimistic[index] for index in np.flatnonzero(np.bincount(self.truth)))

    @property
    def split_text(self) -> str:
        return SPLIT_TEXTS[self.split] + (" (optimistic)" if self.headline_optimistic else "")

    @property
    def confusion(self) -> Ints:
        """Rows are true classes. It includes the optimistic rows."""
        return self._confusion(self.answers >= 0)

    @property
    def in_headline(self) -> Flags:
        """For each place: tested, and not in an optimistic row unless all rows are."""
        counts = np.array([not why for why in self.optimistic]) | self.headline_optimistic
        chosen: Flags = (self.answers >= 0) & counts[self.truth]
        return chosen

    @property
    def tests_one_class(self) -> bool:
        """Always answering that class would then score 100%."""
        return self.finished and len(np.unique(self.truth[self.in_headline])) < 2

    @property
    def accuracy(self) -> float | None:
        matrix = self._confusion(self.in_headline)
        return _share(matrix.trace(), matrix.sum())

    @property
    def variance(self) -> float | None:
        """Of the folds' accuracies, as fractions."""
        return float(np.var(self.fold_accuracies, ddof=1)) if len(self.fold_accuracies) > 1 else None

    @property
    def interval(self) -> float | None:
        """Half the 95% interval: 1.96 std / √folds (the EMI paper's equation 18)."""
        return None if self.variance is None else 1.96 * (self.variance / len(self.fold_accuracies)) ** 0.5

    @property
    def detection(self) -> Detection:
        chosen = self.in_headline
        return Detection.of(self.harmful[self.truth[chosen]], self.harmful[self.answers[chosen]])

    @property
    def by_class(self) -> list[ClassScore]:
        matrix = self.confusion
        columns = (self.class_ids, matrix.diagonal(), matrix.sum(1), matrix.sum(0), self.optimistic)
        return [
            ClassScore(
                name, int(true), _share(hit, said), _share(hit, true), _share(2 * hit, true + said), why
            )
            for name, hit, true, said, why in zip(*columns, strict=True)
        ]

    def mean_over_classes(self, figure: Literal["precision", "recall", "f_score"]) -> float | None:
        """Over the headline's classes. One that is never answered has a precision of 0."""
        rows = [
            row for row in self.by_class if row.tested and (self.headline_optimistic or not row.optimistic)
        ]
        return _share(sum(getattr(row, figure) or 0.0 for row in rows), len(rows))

    def cell(self, row: int, column: int) -> list[SignalRef]:
        return [self.places[int(i)] for i in np.flatnonzero((self.truth == row) & (self.answers == column))]

    def _confusion(self, chosen: Flags) -> Ints:
        size = len(self.class_ids)
        cells = np.bincount(self.truth[chosen] * size + self.answers[chosen], minlength=size * size)
        return cells.reshape(size, size)


class FoundClass(NamedTuple):
    """A class that a model finds in a signal. `span` is in stored samples, and None for all of the signal."""

    class_id: str
    probability: float
    harmful: bool
    span: Span | None = None


class Suggestion(NamedTuple):
    """What a model says of one signal. Every face shows this record, and decides nothing of its own."""

    probabilities: Mapping[str, float]
    """By class id, that the class is present. They need not sum to 1."""
    found: tuple[FoundClass, ...]
    """Never empty. Harmful classes come first, and the likelier first: the first is the leading label."""
    harmful_probability: float
    """That anything harmful is present. It is at least one half if `unlike`."""
    unlike: bool
    """Unlike anything labelled: show that, rather than the classes."""

    @property
    def class_id(self) -> str:
        return self.found[0].class_id

    @property
    def probability(self) -> float:
        return self.found[0].probability

    @property
    def class_ids(self) -> tuple[str, ...]:
        return tuple(each.class_id for each in self.found)

    @property
    def is_harmful(self) -> bool:
        return self.found[0].harmful

    @property
    def concern(self) -> tuple[bool, bool, float]:
        """Sorts signals from the most harmless to the worst: a fault, then an unlike one, then the rest."""
        return self.is_harmful, self.unlike, self.harmful_probability


class Strip(NamedTuple):
    """Suggestions along a signal: (n, 2) spans of stored samples, and (n, classes) probabilities."""

    spans: Ints
    probabilities: Floats
    unlike: Flags


class HeldOut(NamedTuple):
    """The labelled signals and spans, each judged by a model that saw nothing of its recording."""

    places: Sequence[SignalRef]
    truth: Ints
    probabilities: Floats
    unlike: Flags
    judged: Flags
    """False for the only recording of a class."""
    in_headline: Flags
    optimistic: bool
    """Even the headline's were judged by models that knew their assets."""


@dataclass(frozen=True, eq=False)
class Predictions(Result):
    """One row for each signal of the profile that has a suggestion; columns follow `class_ids`.

    That of a labelled signal comes from a model that did not see its recording.
    """

    class_ids: tuple[str, ...]
    harmful: Flags
    signals: Sequence[tuple[str, int]]
    """The recording id and channel of each row."""
    rows: Mapping[tuple[str, int], int]
    probabilities: Floats
    unlike: Flags
    labelled: Flags
    """The signal has a label of any kind."""
    points: Callable[[Ints, Ints], tuple[Matrix, Matrix]]
    """For some rows and some of `held_out`: near points are alike."""
    distances: Callable[[int], Floats]
    """From a row to each of `held_out`. Infinite where rates or units call for another model."""
    held_out: HeldOut
    reasons: Mapping[tuple[str, int], str]
    general_reason: str
    pending: int
    """How many recordings are still being analysed. More suggestions follow."""
    strip: Callable[[str, int], Strip | None]
    """Takes a recording id and a channel, and runs the model: call it from a background job."""
    model: Any = None
    unfamiliar: tuple[str, ...] = ()
    """While only one class has labels: the recordings least like those, which may well be of another."""

    def of(self, recording_id: str, channel: int) -> Suggestion | None:
        row = self.rows.get((recording_id, channel))
        if row is None:
            return None
        return suggestion_from(self.probabilities[row], self.class_ids, self.harmful, bool(self.unlike[row]))

    def why_none(self, recording_id: str, channel: int) -> str:
        return self.reasons.get((recording_id, channel), self.general_reason)

    def model_for(self, recording_id: str) -> "Model | None":
        """Return the model that judges a recording, and so never saw its labels. For other ids, that of all."""
        return self.model  # type: ignore[no-any-return]


Suggestions = Predictions


def found_classes(probabilities: Floats, harmful: Flags) -> Flags:
    """Return which classes are found, shape (signals, classes).

    They are those of at least one half, or else the likeliest. Harmful classes that reach one half only
    together still name the likeliest of them, so that doubt between two faults clears neither.
    """
    found: Flags = probabilities >= FOUND_FROM
    if found.size:
        rows = np.arange(len(found))
        found[rows, (probabilities * harmful).argmax(axis=1)] |= probabilities @ harmful >= FOUND_FROM
        found[rows, probabilities.argmax(axis=1)] |= ~found.any(axis=1)
    return found


def harm_of(probabilities: Floats, harmful: Flags, unlike: Flags) -> Floats:
    """Return the probability of anything harmful, shape (signals,). An unlike signal may be the worst yet."""
    harm: Floats = np.clip(probabilities @ harmful, FOUND_FROM * unlike, 1)
    return harm


def suggestion_from(
    shares: Floats, class_ids: Sequence[str], harmful: Flags, unlike: bool, spans: Ints | None = None
) -> Suggestion:
    """Return the record of one signal's probabilities. `spans` is (classes, 2), and -1 for all the signal."""
    found = [
        FoundClass(
            class_ids[index],
            float(shares[index]),
            bool(harmful[index]),
            None if spans is None or spans[index, 0] < 0 else Span(*spans[index].tolist()),
        )
        for index in np.flatnonzero(found_classes(shares[None], harmful)[0]).tolist()
    ]
    return Suggestion(
        dict(zip(class_ids, shares.tolist(), strict=True)),
        tuple(sorted(found, key=lambda each: (not each.harmful, -each.probability))),
        float(harm_of(shares[None], harmful, np.array([unlike]))[0]),
        unlike,
    )


def _share(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None
