"""A run's suggestions for all the recordings of a project, each by a model that never saw its labels."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from emilab.learn import ranking
from emilab.learn.dataset import Bag
from emilab.learn.evaluation import OneClass
from emilab.learn.examples import IndexedRecording
from emilab.learn.features import Bags, SpilledBag
from emilab.learn.model import Classifier, Model, blank_output, in_scope, predict_into
from emilab.learn.results import Answers, Predictions, ScopeFeatures
from emilab.learn.scopes import Scope
from emilab.learn.scores import HeldOut
from emilab.learn.splits import NO_FOLD
from emilab.learn.training.run import TrainingRun
from emilab.learn.training.study import Study

TOO_FEW = "Too few of the labelled signals could be analysed. Label more, of two classes or more."
_ONLY_RECORDING = "No model could learn its class without it. Label another recording of that class."
_WAITING = "It has not been analysed yet."
_MOST_EXPLORED = 1000
_ALL_LABELS = -2

_Signal = tuple[IndexedRecording, int]


class _Judged(NamedTuple):
    signals: list[_Signal]
    bags: Bags
    answers: Answers


def analyse_unlabelled(run: TrainingRun) -> Iterator[None]:
    """Take the features that predictions need, and yield after each recording that had none."""
    for scope, entries in (_members(run) | _explored(run)).items():
        if isinstance(scope, Scope):
            wanted = ((entry, None) for entry in entries)
            yield from run.store(scope).fetch(wanted, run.progress, "Analysing recordings")


def predictions_of(run: TrainingRun) -> Predictions:
    """Return the suggestions for the recordings that have been analysed."""
    model, size = run.model(), len(run.classes)
    reasons: dict[tuple[str, int], str] = {}
    judges: dict[str, Model | None] = {}
    parts: list[_Judged] = []
    features: list[ScopeFeatures] = []
    for scope, entries in _members(run).items():
        if isinstance(scope, str) or model is None:
            reasons |= {(entry.info.id, one): str(scope) for entry in entries for one in entry.info.channels}
            continue
        start, study = sum(len(part.signals) for part in parts), run.study(scope)
        parts.append(_judged(run, model, scope, entries, reasons, judges))
        own = np.flatnonzero(study.scored) if study else np.zeros(0, np.int64)
        places, data = (study.places[own], study.data.subset(own)) if study else ((), None)
        known = (data.classes, data.bags) if data else (own, ())
        features.append(
            ScopeFeatures(
                scope, range(start, start + len(parts[-1].signals)), parts[-1].bags, list(places), *known
            )
        )
    held_out, independent = (
        HeldOut.joined(
            [
                study.held_out(study.validated, study.plan).select(study.scored)
                for scope in run.scored_scopes
                if (study := run.study(scope, independent=alone))
            ],
            size,
        )
        for alone in (False, True)
    )
    pairs = [pair for part in parts for pair in part.signals]
    signals = [(entry.info.id, channel) for entry, channel in pairs]
    labelled = (
        bool(entry.labels) and any(one.channel == channel for one in entry.labels or ())
        for entry, channel in pairs
    )
    predictions = Predictions(
        **vars(run.base),
        classes=run.classes,
        signals=signals,
        rows={signal: row for row, signal in enumerate(signals)},
        answers=Answers.joined([part.answers for part in parts], size),
        labelled=np.fromiter(labelled, bool),
        reasons=reasons,
        pending=len({key for (key, _), why in reasons.items() if why == _WAITING}),
        most_useful=(),
        held_out=held_out,
        independent=(headline := independent.headline()),
        optimistic=bool(headline.rare.any())
        or not all(one.groups.has_asset for one in run.index.labelled if one.own),
        model=model,
        judges=judges,
        features=features,
    )
    return replace(predictions, most_useful=ranking.most_useful_first(predictions) or _least_familiar(run))


def _members(run: TrainingRun) -> dict[Scope | str, list[IndexedRecording]]:
    """Return the project's recordings by the scope that judges them, or by the reason why none does."""
    lacking = "The model file was not trained for its sample rate or unit." if run.given else TOO_FEW
    homes = {
        condition: lacking
        if isinstance(home, Scope) and not (run.classifier(home) if run.given else run.study(home))
        else home
        for condition, home in run.homes.items()
    }
    members: dict[Scope | str, list[IndexedRecording]] = defaultdict(list)
    for entry in run.index.own:
        members[homes[entry.condition]].append(entry)
    return members


def _judged(
    run: TrainingRun,
    model: Model,
    scope: Scope,
    entries: Sequence[IndexedRecording],
    reasons: dict[tuple[str, int], str],
    judges: dict[str, Model | None],
) -> _Judged:
    """Return the answers on a scope's recordings, and add to `reasons` and `judges`."""
    final, store, study = model.classifiers[scope], run.store(scope), None if run.given else run.study(scope)
    fitted = {_ALL_LABELS: final.fitted}
    folds, whole = _folds(study) if study else ({}, {})
    if study:
        fitted |= {
            fold: one for fold, one in enumerate(study.validated.fitted) if not isinstance(one, OneClass)
        }
    models = {
        fold: replace(model, classifiers={scope: Classifier(one, final.rule)}) for fold, one in fitted.items()
    }
    signals: list[_Signal] = []
    stored: list[Bag | SpilledBag] = []
    judged_by, examples = [], []
    for entry in entries:
        found, fold = store.get(entry), folds.get(entry, _ALL_LABELS)
        if fold != _ALL_LABELS:
            judges[entry.info.id] = models.get(fold)
        for channel in entry.info.channels:
            example, own_fold = whole.get((entry, channel), (-1, fold))
            if why := (found[channel].reason if found else _WAITING) or (
                "" if own_fold in fitted else _ONLY_RECORDING
            ):
                reasons[entry.info.id, channel] = why
            else:
                signals.append((entry, channel))
                stored.append(found[channel])
                judged_by.append(own_fold)
                examples.append(example)
    bags, output = in_scope(stored, scope, run.scopes), blank_output(len(signals), len(run.classes))
    numbers, tested = np.array(judged_by, np.int64), np.array(examples, np.int64)
    if study:
        study.setup.fitter.method.prepare(study.data.bags, bags, store.cache, store.cores, run.progress)
        for into, held in zip(output[:3], study.validated.output[:3], strict=True):
            assert into is not None and held is not None
            into[tested >= 0] = held[tested[tested >= 0]]
    for fold, one in fitted.items():
        predict_into(output, np.flatnonzero((numbers == fold) & (tested < 0)), one, bags, run.progress)
    assets = np.array([entry.groups.asset for entry, _ in signals], np.int64)
    return _Judged(signals, bags, final.rule.answers(output, assets))


def _folds(study: Study) -> tuple[dict[IndexedRecording, int], dict[_Signal, tuple[int, int]]]:
    """Return the fold that judges each labelled recording, and the example and fold of each whole signal."""
    folds: dict[IndexedRecording, int] = {}
    whole = {}
    for index, ((entry, example), fold) in enumerate(
        zip(study.labelled, study.validated.folds.tolist(), strict=True)
    ):
        # Of a recording's folds, the later one knows more of its classes.
        folds[entry] = max(fold, folds.get(entry, NO_FOLD))
        if example.place.span is None and fold != NO_FOLD:
            whole[entry, example.place.channel] = index, fold
    return folds, whole


def _explored(run: TrainingRun) -> dict[Scope, list[IndexedRecording]]:
    """Return, while only one class has labels, some recordings among which to look for a second."""
    kinds = [kind for kind in run.scopes.working_rates_hz if kind.simulated == run.simulated]
    if not kinds or any(map(run.scopes.can_learn, kinds)):
        return {}
    scope = run.scopes.working(min(kinds))
    entries = [entry for entry in run.index.own if scope.learns_from(entry.condition)]
    return {
        scope: sorted(entries, key=lambda entry: (not entry.labels, entry.groups.recording))[:_MOST_EXPLORED]
    }


def _least_familiar(run: TrainingRun) -> list[str]:
    for scope, entries in _explored(run).items():
        found = [(entry, bag) for entry in entries for bag in run.store(scope).get(entry) if not bag.reason]
        is_open = np.array([not entry.labels for entry, _ in found], bool)
        if is_open.any():
            means = np.array([bag.mean for bag in Bags([bag for _, bag in found])])
            order = ranking.least_familiar(means, is_open)
            return list(dict.fromkeys(found[index][0].info.id for index in order))
    return []
