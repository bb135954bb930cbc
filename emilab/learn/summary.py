"""The tests of all scopes as one set of scores, and their verdicts as one set of suggestions."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.profile import LabelClass
from emilab.core.units import counted
from emilab.learn.experiment import Judged, Reasons
from emilab.learn.likeness import Likeness
from emilab.learn.method import UNLABELLED, Flags, Ints
from emilab.learn.protocols import PaperProtocol
from emilab.learn.results import HeldOut, Result, Scores, Strip, Suggestions
from emilab.learn.validation import Validation


class Scoreboard:
    """The first test is that of the working rate."""

    def __init__(
        self,
        base: Result,
        classes: Sequence[LabelClass],
        tests: Sequence[Validation | PaperProtocol],
        rate_hz: float,
        simulated: bool,
        notes: Sequence[str],
    ) -> None:
        self._base, self._tests, self._rate_hz, self._simulated = base, tests, rate_hz, simulated
        self._notes = tuple(notes)
        self._cases = [
            case
            for test in tests
            for case, shown in zip(test.study.cases, test.study.shown.tolist(), strict=True)
            if shown
        ]
        self._places = [case.place for case in self._cases]
        # A class that only an earlier project has labelled can still be an answer.
        self._indices = np.unique(np.concatenate([test.study.classes for test in tests]))
        self._classes = [classes[index] for index in self._indices]
        self._truth = np.searchsorted(self._indices, self._shown([test.study.classes for test in tests]))
        reasons: dict[int, str] = {}
        for test in tests:
            here = set(test.study.classes[test.study.shown].tolist())
            reasons |= {index: why for index, why in test.outcome.optimistic.items() if index in here}
        self._optimistic = tuple(reasons.get(index, "") for index in self._indices.tolist())

    def scores(self, count_segments: bool) -> Scores:
        outcomes = [test.outcome for test in self._tests]
        answers = self._shown([outcome.answers for outcome in outcomes])
        tallies = np.sum([outcome.tallies for outcome in outcomes], axis=0)
        done, total = sum(o.folds_done for o in outcomes), sum(o.fold_count for o in outcomes)
        make = partial(
            Scores,
            **vars(self._base),
            split=outcomes[0].split,
            class_ids=tuple(item.id for item in self._classes),
            harmful=np.array([item.harmful for item in self._classes]),
            optimistic=self._optimistic,
            places=self._places,
            truth=self._truth,
            answers=np.where(answers < 0, -1, np.searchsorted(self._indices, answers)),
            folds_done=done,
            fold_count=total,
            fold_accuracies=tuple(right / tested for right, tested in tallies.tolist() if tested),
            rate_hz=self._rate_hz,
            simulated=self._simulated,
        )
        scores = make(segment_accuracy=None, notes=self._notes)
        if done < total:
            return scores
        return make(
            segment_accuracy=self._segment_accuracy(scores.in_headline) if count_segments else None,
            notes=(*self._untested_notes(scores), *self._notes),
        )

    def _shown(self, arrays: Sequence[Ints]) -> Ints:
        return np.concatenate(
            [array[test.study.shown] for array, test in zip(arrays, self._tests, strict=True)]
        )

    def _segment_accuracy(self, chosen: Flags) -> float | None:
        rows = np.array([case.row_count for case in self._cases])[chosen].sum()
        right = self._shown([test.outcome.right_rows for test in self._tests])[chosen].sum()
        return float(right / rows) if rows else None

    def _untested_notes(self, scores: Scores) -> list[str]:
        notes = []
        untested = np.setdiff1d(scores.truth, scores.truth[scores.answers >= 0])
        if len(untested):
            names = ", ".join(self._classes[index].name for index in untested)
            notes.append(f"Not tested yet: {names}. Label another recording of each.")
        headline = np.unique(scores.truth[scores.in_headline])
        if len(headline) == 1:
            notes.append(f"The headline rests on {self._classes[headline[0]].name} alone, so it says little.")
        return notes


def left_out_notes(kinds: Counter[str], reasons: Counter[str]) -> list[str]:
    """`kinds` counts labels that are never trained on, and `reasons` those that have no features."""
    notes = []
    if kinds:
        listed = ", ".join(f"{count:,} {kind}" for kind, count in kinds.most_common())
        notes.append(f"Labels left out: {listed}.")
    if reasons:
        notes.append(f"{counted(reasons.total(), 'label')} could not be used. {reasons.most_common(1)[0][0]}")
    return notes


def gather_suggestions(
    base: Result,
    classes: Sequence[LabelClass],
    parts: Sequence[Judged],
    reasons: Reasons,
    pending: int,
) -> Suggestions:
    verdicts = [each for part in parts for each in part.verdicts]
    known = np.unique(_joined([part.validation.study.classes for part in parts], int))
    signals = [(item.recording_id, item.channel) for each in verdicts for item in each.block.items]
    rows = {signal: row for row, signal in enumerate(signals)}
    likeness = Likeness(parts)
    labelled = (
        item.class_index != UNLABELLED or any(label.channel == item.channel for label in entry.labels or ())
        for each in verdicts
        for item, entry in zip(each.block.items, each.entries, strict=True)
    )

    def strip(recording_id: str, channel: int) -> Strip | None:
        row = rows.get((recording_id, channel))
        if row is None:
            return None
        scope, its, index = likeness.locate(row)
        found = its.strip(index, parts[scope].validation.study.maker)
        return found._replace(probabilities=found.probabilities[:, known])

    return Suggestions(
        **vars(base),
        class_ids=tuple(classes[index].id for index in known),
        harmful=np.array([classes[index].harmful for index in known], bool),
        signals=signals,
        rows=rows,
        probabilities=_stacked([each.probabilities[:, known] for each in verdicts], len(known)),
        unlike=_joined([each.unlike for each in verdicts], bool),
        labelled=np.fromiter(labelled, bool),
        points=likeness.points,
        distances=likeness.distances,
        held_out=_held_out(parts, known),
        reasons=reasons,
        general_reason="It was added after the last training.",
        pending=pending,
        strip=strip,
    )


def _joined(arrays: Sequence[NDArray[Any]], kind: type) -> NDArray[Any]:
    joined: NDArray[Any] = np.concatenate([np.zeros(0, kind), *arrays])
    return joined


def _stacked(parts: Sequence[NDArray[Any]], width: int) -> NDArray[Any]:
    return np.vstack([np.zeros((0, width)), *parts])


def _held_out(parts: Sequence[Judged], known: Ints) -> HeldOut:
    places = [case.place for part in parts for case in part.validation.study.cases]
    shown = _joined([part.validation.study.shown for part in parts], bool)

    def of_shown(arrays: Sequence[NDArray[Any]], kind: type) -> NDArray[Any]:
        return _joined(arrays, kind).compress(shown)

    probabilities = _stacked([part.held_out[:, known] for part in parts], len(known))[shown]
    rare = of_shown([part.validation.plan.rare for part in parts], bool)
    judged = probabilities.any(axis=1) & ~of_shown([part.validation.plan.single for part in parts], bool)
    optimistic = bool(len(rare) and rare.all())
    return HeldOut(
        places=list(compress(places, shown.tolist())),
        truth=np.searchsorted(known, of_shown([part.validation.study.classes for part in parts], int)),
        probabilities=probabilities,
        unlike=of_shown([part.unlike for part in parts], bool),
        judged=judged,
        in_headline=judged & (optimistic | ~rare),
        optimistic=optimistic,
    )
