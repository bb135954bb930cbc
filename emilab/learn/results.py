"""What is asked of training, and what a model says of a signal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, get_args

import numpy as np

from emilab.core.profile import LabelClass, Profile
from emilab.core.recording import Floats, Span
from emilab.learn.dataset import Bag, Flags, Ints
from emilab.learn.methods.base import Options

if TYPE_CHECKING:
    from emilab.learn.model import Model
    from emilab.learn.scopes import Scope
    from emilab.learn.scores import HeldOut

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

PAPER_SPLITS: dict[Profile, Split] = {"emi": "segment", "line": "holdout"}
FOUND_FROM = 0.5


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
    """That anything harmful is present. It is above one half if `unlike`."""
    unlike: bool
    """Unlike anything labelled: say so wherever its classes are shown."""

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
    def is_cleared(self) -> bool:
        """It names no harmful class, and harm is less likely than not. An unlike signal is never cleared."""
        return not (self.is_harmful or self.unlike or self.harmful_probability >= FOUND_FROM)

    @property
    def concern(self) -> tuple[bool, bool, float]:
        """Sorts signals from the most harmless to the worst: a fault, then an unlike one, then the rest."""
        return self.is_harmful, self.unlike, self.harmful_probability


class Answers(NamedTuple):
    """A model's answers on many signals: arrays of shape (signals, classes), unless they say otherwise."""

    probabilities: Floats
    found: Flags
    unlike: Flags
    """(signals,)."""
    harm: Floats
    """(signals,): the probability of anything harmful."""
    spans: Ints
    """(signals, classes, 2): start and stop, or -1 for all of the signal."""

    @classmethod
    def joined(cls, parts: Sequence[Answers], class_count: int) -> Answers:
        if len(parts) == 1:
            return parts[0]
        table, none = np.zeros((0, class_count)), np.zeros(0)
        blank = (table, table > 0, none > 0, none, np.zeros((0, class_count, 2), np.int64))
        return cls(*map(np.concatenate, zip(blank, *parts, strict=True)))

    def select(self, chosen: Flags | Ints) -> Answers:
        return Answers._make(array[chosen] for array in self)

    def suggestion(self, row: int, classes: Sequence[LabelClass]) -> Suggestion:
        shares = self.probabilities[row].tolist()
        found = [
            FoundClass(item.id, shares[index], item.harmful, Span(start, stop) if start >= 0 else None)
            for index in np.flatnonzero(self.found[row]).tolist()
            for item, (start, stop) in [(classes[index], self.spans[row, index].tolist())]
        ]
        return Suggestion(
            {item.id: share for item, share in zip(classes, shares, strict=True)},
            tuple(sorted(found, key=lambda each: (not each.harmful, -each.probability))),
            float(self.harm[row]),
            bool(self.unlike[row]),
        )


class ScopeFeatures(NamedTuple):
    """The features that one classifier judged, and the labelled signals and spans among them."""

    scope: Scope
    rows: range
    bags: Sequence[Bag]
    """For each of `rows`."""
    places: Sequence[SignalRef]
    classes: Ints
    labelled_bags: Sequence[Bag]


@dataclass(frozen=True, eq=False)
class Predictions(Result):
    """A row for each signal of the profile that has a suggestion, and a column for each of `classes`.

    The suggestion for a labelled signal comes from a model that did not see its recording.
    """

    classes: tuple[LabelClass, ...]
    signals: Sequence[tuple[str, int]]
    """The recording id and channel of each row."""
    rows: Mapping[tuple[str, int], int]
    answers: Answers
    labelled: Flags
    """The signal has a label of any kind."""
    reasons: Mapping[tuple[str, int], str]
    pending: int
    """How many recordings are still being analysed. More suggestions follow."""
    most_useful: Sequence[str]
    """The ids of the recordings that lack a label, in the order in which labels would teach most."""
    held_out: HeldOut
    """Every labelled signal and span."""
    independent: HeldOut
    """Those that the headline scores rest on."""
    optimistic: bool
    model: Model | None
    """That of all labels."""
    judges: Mapping[str, Model | None]
    """For each labelled recording, the model that never saw it."""
    features: Sequence[ScopeFeatures]

    @property
    def class_ids(self) -> tuple[str, ...]:
        return tuple(item.id for item in self.classes)

    @property
    def harmful(self) -> Flags:
        return np.array([item.harmful for item in self.classes], bool)

    def of(self, recording_id: str, channel: int) -> Suggestion | None:
        row = self.rows.get((recording_id, channel))
        return None if row is None else self.answers.suggestion(row, self.classes)

    def why_none(self, recording_id: str, channel: int) -> str:
        return self.reasons.get((recording_id, channel), "It was added after the last training.")

    def model_for(self, recording_id: str) -> Model | None:
        """Return the model that judges a recording, and so never saw its labels. For other ids, that of all."""
        return self.judges.get(recording_id, self.model)

    def features_of(self, recording_id: str, channel: int) -> tuple[ScopeFeatures, Bag] | None:
        """Return a signal's features, with those that they compare with. They may have to be read from disk."""
        row = self.rows.get((recording_id, channel), -1)
        return next(((one, one.bags[row - one.rows.start]) for one in self.features if row in one.rows), None)
