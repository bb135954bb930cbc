"""A trained model: arrays and settings that judge any recording, on any thread."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.asset import Asset
from emilab.core.identity import compacted, recording_id
from emilab.core.profile import LabelClass, Profile
from emilab.core.progress import Progress
from emilab.core.recording import Floats, Recording, Span
from emilab.learn.catalog import find_method
from emilab.learn.dataset import Bag, Flags, Ints, Matrix
from emilab.learn.examples import Groups
from emilab.learn.extraction import extract, first_piece, or_reason
from emilab.learn.features import Bags, SpilledBag
from emilab.learn.methods.base import Fitted, Output
from emilab.learn.results import FOUND_FROM, Answers, Request, Suggestion
from emilab.learn.scopes import Condition, Scope, Scopes

UNTESTED_CEILING = 0.75
"""The most that is claimed where no honest test stands behind it."""
_UNLIKE_HARM = 0.51
"""The least probability of harm of an unlike signal: above one half, however a script rounds or compares."""
_BAGS_AT_ONCE = 512
_LEAST_SHARE = 1e-3
_POWERS = np.geomspace(0.25, 16, 25)


class DecisionRule(NamedTuple):
    """Turns a method's output into answers. The arrays have a value for each class."""

    harmful: Flags
    only_asset: Ints
    """The code of the asset that has all its labels, or 0. Nothing then shows that it is recognised on another."""
    exclusive: bool
    """The method picks one class, by votes that are raised to `power` and kept below `ceiling`."""
    power: float = 1.0
    ceiling: float = UNTESTED_CEILING
    fault_stands_alone: bool = False

    def answers(self, output: Output, assets: Ints | int = 0) -> Answers:
        """Return the answers. `assets` holds the `Groups.asset` of each signal, or of all.

        A class is found from one half on, or else the likeliest is. Harmful classes that reach one half only
        together still name the likeliest of them, so that doubt between two faults clears neither.
        """
        shares, unlike, spans, _ = output
        assert unlike is not None and spans is not None
        rows, best = np.arange(len(shares)), shares.argmax(axis=1)
        if self.exclusive:
            shares = np.minimum(_tempered(shares, self.power), self.ceiling)
            found = np.zeros(shares.shape, bool)
        else:
            found = shares >= FOUND_FROM
            found[rows, (shares * self.harmful).argmax(axis=1)] |= shares @ self.harmful >= FOUND_FROM
        if self.fault_stands_alone:
            found[found @ self.harmful] &= self.harmful
        found[rows, best] |= ~found.any(axis=1)
        untested = (self.only_asset != 0) & (self.only_asset != np.reshape(assets, (-1, 1)))
        shares = np.where(untested, np.minimum(shares, UNTESTED_CEILING), shares)
        # An unlike signal may be the worst fault yet, so half of the belief goes to that.
        trust = np.where(unlike, 0.5, 1)
        harm = (1 - trust) + trust * np.minimum(shares @ self.harmful, 1)
        return Answers(shares * trust[:, None], found, unlike, harm.clip(_UNLIKE_HARM * unlike), spans)

    def calibrated(self, votes: Floats, truth: Ints, groups: Ints) -> DecisionRule:
        """Return the rule whose power fits these held-out votes best. n signals of one group count as √n."""
        usable = np.flatnonzero(np.count_nonzero(votes, axis=1) > 1)[:: len(votes) // 2000 + 1]
        if not self.exclusive or len(usable) < 2:
            return self
        _, members, sizes = np.unique(groups[usable], return_inverse=True, return_counts=True)
        weights, own = sizes[members] ** -0.5, (np.arange(len(usable)), truth[usable])
        # As in Platt's scaling, n right answers in a row earn (n + 1) / (n + 2), not certainty.
        ceiling = max(1 - 1 / (weights.sum() + 2), UNTESTED_CEILING)
        right = np.array([_tempered(votes[usable], power)[own] for power in _POWERS]).clip(1e-9, 1 - 1e-9)
        likelihood = (ceiling * np.log(right) + (1 - ceiling) * np.log1p(-right)) @ weights
        return self._replace(power=float(_POWERS[likelihood.argmax()]), ceiling=float(ceiling))


def _tempered(votes: Floats, power: float) -> Floats:
    odds = (votes + _LEAST_SHARE * (votes > 0)) ** power
    return np.asarray(odds / np.maximum(odds.sum(axis=1, keepdims=True), 1e-300))


def blank_output(count: int, class_count: int, *, count_segments: bool = False) -> Output:
    shape = (count, class_count)
    votes = np.zeros(shape, np.int64) if count_segments else None
    return Output(np.zeros(shape), np.zeros(count, bool), np.full((*shape, 2), -1), votes)


def predict_into(into: Output, rows: Ints, fitted: Fitted, bags: Sequence[Bag], progress: Progress) -> None:
    """Fill in these rows of a `blank_output`, from the bags with the same indices, a batch at a time."""
    for start in range(0, len(rows), _BAGS_AT_ONCE):
        progress.check()
        part = rows[start : start + _BAGS_AT_ONCE]
        batch = [bags[row] for row in part.tolist()]
        output = fitted.predict(batch)
        # A model file may know fewer classes than the project has labelled since.
        width = output.probabilities.shape[1]
        if into.segment_votes is not None and output.segment_votes is None:
            best = (fitted.predict(bag.segments()).probabilities.argmax(axis=1) for bag in batch)
            output = output._replace(segment_votes=np.array([np.bincount(one, None, width) for one in best]))
        for whole, found in zip(into, output, strict=True):
            if whole is not None and found is not None:
                whole[(part, slice(width))[: whole.ndim]] = found


class Classifier(NamedTuple):
    fitted: Fitted
    rule: DecisionRule

    def answers(self, bags: Sequence[Bag], progress: Progress, asset: int) -> Answers:
        output = blank_output(len(bags), len(self.rule.harmful))
        predict_into(output, np.arange(len(bags)), self.fitted, bags, progress)
        return self.rule.answers(output, asset)


class Specimen(NamedTuple):
    """A confirmed example in a model file: its features, and the outline of its waveform, shape (2, columns)."""

    scope: Scope
    class_index: int
    rows: Matrix
    spans: Ints
    outline: Matrix


class Features(NamedTuple):
    """A recording's bags by channel, and the scope that judges them, if there is one."""

    scope: Scope | None
    bags: dict[int, Bag]
    asset: int = 0
    """Its `Groups.asset`."""


@dataclass(frozen=True, eq=False)
class Model:
    """A classifier for each scope that it was trained for. Their columns follow `classes`."""

    request: Request
    classes: tuple[LabelClass, ...]
    scopes: Scopes
    classifiers: Mapping[Scope, Classifier]
    specimens: Sequence[Specimen] = ()
    learned_from: NDArray[np.uint32] = field(default_factory=lambda: np.zeros(0, np.uint32))
    """In a model file, the `LabelIndex.digests` of its labels. A test on those assets is no fair one."""
    name: str = ""
    """Of the file that it came from, if it did."""

    @property
    def profile(self) -> Profile:
        return find_method(self.request.method).profile

    def judge(
        self, recording: Recording, progress: Progress | None = None, span: Span | None = None
    ) -> dict[int, Suggestion | str]:
        """Return, for each of `recording.channels`, its suggestion or the reason why it has none."""
        progress = progress or Progress()
        return self.suggest(features_of(recording, self.scopes, progress, span), progress)

    def suggest(self, features: Features, progress: Progress) -> dict[int, Suggestion | str]:
        """Return what `judge` does, from the recording's features."""
        classifier = self.classifiers.get(features.scope) if features.scope else None
        found: dict[int, Suggestion | str] = {
            channel: bag.reason or "The model was not trained for its sample rate or unit."
            for channel, bag in features.bags.items()
        }
        usable = {channel: bag for channel, bag in features.bags.items() if not bag.reason}
        if features.scope and classifier and usable:
            answers = classifier.answers(
                in_scope(list(usable.values()), features.scope, self.scopes), progress, features.asset
            )
            found |= {channel: answers.suggestion(row, self.classes) for row, channel in enumerate(usable)}
        return found


def in_scope(bags: Sequence[Bag | SpilledBag], scope: Scope, scopes: Scopes) -> Bags:
    """Return the bags as the scope's classifier gets them: without their levels, if it cannot compare those."""
    return Bags(bags, () if scope.uses_level else scopes.plan.extractor.level_columns)


def features_of(
    recording: Recording, scopes: Scopes, progress: Progress, span: Span | None = None
) -> Features:
    """Return the features of a recording that need be in no project."""
    condition = Condition.of(recording)
    scope = scopes.of(condition)
    if condition.looks not in {other.looks for other in scopes.recordings}:
        scope = f"Its rate and length are those of the {condition.looks} profile, and no labelled recording's are."
    if isinstance(scope, str):
        return Features(None, dict.fromkeys(recording.channels, Bag.empty(scope)))
    plan = scope.applied_to(scopes.plan)._replace(detector=scopes.detectors.at(Asset.of(recording.details)))
    found = or_reason(partial(extract, recording, plan, span, progress))
    bags = [Bag.empty(found)] * len(recording.channels) if isinstance(found, str) else found
    if plan.extractor.reads_samples:
        key, load = recording_id(compacted(recording)), partial(first_piece, recording, plan, span)
        bags = [
            bag._replace(recording_id=key, channel=channel, load=load)
            for channel, bag in zip(recording.channels, bags, strict=True)
        ]
    return Features(
        scope, dict(zip(recording.channels, bags, strict=True)), Groups.of(recording.details).asset
    )
