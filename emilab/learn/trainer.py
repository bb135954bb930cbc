"""Training: a generator over a snapshot, from an object that remembers all that a new label leaves alone."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache as once
from functools import partial

import numpy as np

from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.snapshot import FeatureCache, Snapshot
from emilab.core.units import counted, with_prefix
from emilab.learn.catalog import find_method
from emilab.learn.experiment import TOO_FEW, Experiment, Reasons, same_reason
from emilab.learn.exploring import least_familiar
from emilab.learn.extraction import ExtractionPlan, extractor
from emilab.learn.features import FeatureStore
from emilab.learn.items import Outside
from emilab.learn.ledger import Earlier, IndexedRecording, LabelIndex
from emilab.learn.method import Block, FitTask
from emilab.learn.model import Model
from emilab.learn.parallel import Cores
from emilab.learn.results import (
    NotEnoughLabels,
    Request,
    Result,
    Scores,
    Suggestion,
    Suggestions,
    suggestion_from,
)
from emilab.learn.scopes import Condition, Scope, Scopes
from emilab.learn.summary import Scoreboard, gather_suggestions, left_out_notes
from emilab.learn.validation import FINAL, Study, Validation

_SECONDS_BETWEEN_SUGGESTIONS = 3.0


class Trainer:
    """Keep one for as long as a project is open, and use it from one thread at a time."""

    def __init__(self, cache: FeatureCache, cores: Cores | None = None) -> None:
        """By default it leaves the window a core."""
        self.cache = cache
        self.cores = Cores.available(beside_window=True) if cores is None else cores
        self._benches: dict[Profile, _Bench] = {}

    def run(
        self, snapshot: Snapshot, request: Request, progress: Progress, earlier: Sequence[Earlier] = ()
    ) -> Iterator[NotEnoughLabels | Scores | Suggestions]:
        """`Scores` after each fold, or else `NotEnoughLabels`; then `Suggestions`.

        While many recordings are analysed for the first time, suggestions come every few seconds, with
        `pending` above 0. The caller may stop at any yield, or cancel: no analysis is lost.
        """
        run = self.start(snapshot, request, progress, earlier)
        yield from run.test(count_segments=False)
        yield from run.suggest()

    def start(
        self, snapshot: Snapshot, request: Request, progress: Progress, earlier: Sequence[Earlier] = ()
    ) -> "Run":
        profile = find_method(request.method).profile
        if profile not in self._benches:
            self._benches[profile] = _Bench(LabelIndex(profile, self.cache), self.cache, self.cores)
        bench = self._benches[profile]
        bench.ledger.update(snapshot, earlier)
        return Run(
            bench, Result(snapshot.revision, profile, request), recipe_for(snapshot, request), progress
        )


def recipe_for(snapshot: Snapshot, request: Request) -> ExtractionPlan:
    """With no rate yet."""
    entry = find_method(request.method)
    options = entry.heeded(request.options)._replace(class_weights=False)
    detector = snapshot.settings.get(f"detector/{entry.profile}")
    return ExtractionPlan(
        entry.name, options, None, detector if extractor(entry.name, options).uses_detector else None
    )


@once
def _use_one_core_for_algebra() -> None:
    """Its matrices are small, and spinning threads would take the cores of the window and the helpers."""
    from threadpoolctl import threadpool_limits

    threadpool_limits(1, user_api="blas")


class _Bench:
    """What one profile keeps between runs: the experiments of its latest recipe."""

    def __init__(self, ledger: LabelIndex, cache: FeatureCache, cores: Cores) -> None:
        self.ledger, self.cache, self.cores = ledger, cache, cores
        self._recipe: ExtractionPlan | None = None
        self._experiments: dict[Scope, Experiment] = {}

    def keep_only(self, recipe: ExtractionPlan, scopes: set[Scope | str | None]) -> None:
        rates = (
            {scope.rate_hz for scope in scopes if isinstance(scope, Scope)} if recipe == self._recipe else ()
        )
        self._recipe = recipe
        self._experiments = {
            scope: kept for scope, kept in self._experiments.items() if scope.rate_hz in rates
        }
        entries = {*self.ledger.own, *self.ledger.labelled}
        for experiment in self._experiments.values():
            experiment.maker.keep_only(entries)

    def experiment(self, recipe: ExtractionPlan, scope: Scope) -> Experiment:
        if scope not in self._experiments:
            recipe = scope.applied_to(recipe)
            stores = (kept.maker.store for kept in self._experiments.values())
            store = next((one for one in stores if one.recipe == recipe), None) or FeatureStore(
                recipe, self.cache, self.cores
            )
            self._experiments[scope] = Experiment(store, scope.uses_level, self.cache)
        return self._experiments[scope]


class Run:
    """One request on one snapshot. It is valid until its trainer starts the next."""

    def __init__(self, bench: _Bench, base: Result, recipe: ExtractionPlan, progress: Progress) -> None:
        self._bench, self._base, self.recipe = bench, base, recipe
        self.ledger = ledger = bench.ledger
        method = extractor(recipe.method, recipe.options)
        _use_one_core_for_algebra()
        classes: dict[Condition, set[int]] = defaultdict(set)
        for entry in ledger.labelled:
            for example in entry.examples:
                classes[entry.condition].add(example.class_index)
        recordings = Counter(entry.condition for entry in ledger.labelled)
        self.scopes = Scopes(
            recordings,
            dict(classes),
            method.resampled,
            bool(method.level_columns),
            find_method(recipe.method).compares_phases,
        )
        self._homes = {
            condition: self.scopes.of(condition) for condition in {e.condition for e in ledger.own}
        }
        # Scores are of measured recordings as soon as those can be scored.
        own_labelled = {entry.condition.simulated for entry in ledger.labelled if entry.own}
        self._simulated = True in own_labelled and (
            False not in own_labelled or len(self.scopes.classes(False)) < 2
        )
        self._exploring = self.scopes.of_only_class(self._simulated)
        bench.keep_only(recipe, {*self._homes.values(), self._exploring})
        self.task = FitTask(
            np.array([item.harmful for item in ledger.classes], bool),
            find_method(recipe.method).heeded(base.request.options).class_weights,
            bench.cache,
            partial(bench.cores.map, progress=progress),
            progress,
        )
        self._studies: dict[Scope, Study | None] = {}
        self._validations: dict[Scope, Validation] = {}

    def test(self, count_segments: bool) -> Iterator[NotEnoughLabels | Scores]:
        split = self._base.request.split
        homes = {self._homes[entry.condition] for entry in self.ledger.labelled if entry.own}
        scopes = [scope for scope in homes if isinstance(scope, Scope) and scope.simulated == self._simulated]
        scopes.sort(key=lambda scope: (-(scope.rate_hz or 0), not scope.uses_level, scope.unit or ""))
        tests = {
            scope: self._experiment(scope).test(study, split)
            for scope in scopes
            if (study := self._study(scope)) and study.shown.any()
        }
        total = sum(test.outcome.fold_count for test in tests.values())
        if not total:
            yield NotEnoughLabels(**vars(self._base), text=self._needs(scopes, bool(tests)))
            return
        rate_hz = self.scopes.working_rates_hz[self._simulated]
        notes = self._notes(scopes, rate_hz)
        board = Scoreboard(
            self._base, self.ledger.classes, list(tests.values()), rate_hz, self._simulated, notes
        )
        for scope, test in tests.items():
            for _ in test.run(count_segments):
                scores = board.scores(count_segments)
                self.task.progress.report(scores.folds_done, total, "Testing")
                yield scores
            if split == "auto" and isinstance(test, Validation):
                self._validations[scope] = test

    def suggest(self) -> Iterator[Suggestions]:
        members: dict[Scope | str, list[IndexedRecording]] = defaultdict(list)
        for entry in self.ledger.own:
            members[self._homes[entry.condition]].append(entry)
        due = time.monotonic() + _SECONDS_BETWEEN_SUGGESTIONS
        for scope, entries in members.items():
            if isinstance(scope, Scope) and self._validation(scope):
                maker = self._experiment(scope).maker
                for _ in maker.prepare(entries, self.task.progress, "Analysing recordings"):
                    if (started := time.monotonic()) > due:
                        yield self._suggestions(members)
                        # Judging all so far must stay a small part of the time.
                        pause_s = max(_SECONDS_BETWEEN_SUGGESTIONS, 10 * (time.monotonic() - started))
                        due = time.monotonic() + pause_s
        yield self._suggestions(members)

    def suggest_outside(self, scope: Scope, signals: Sequence[Outside]) -> list[Suggestion]:
        """By the model of all labels. Empty if there is none."""
        validation = self._validation(scope) if signals else None
        if validation is None:
            return []
        block = Block([validation.study.maker.outside(signal) for signal in signals])
        judge = validation.judge(FINAL)
        assert judge
        validation.study.method.prepare([labelled for labelled, _ in validation.blocks], [block], self.task)
        known = np.unique(validation.study.classes)
        class_ids = [self.ledger.classes[index].id for index in known]
        probabilities, unlike = judge.verdicts(block, self.task.progress)
        return [
            suggestion_from(shares, class_ids, self.task.harmful[known], is_unlike)
            for shares, is_unlike in zip(probabilities[:, known], unlike.tolist(), strict=True)
        ]

    def _experiment(self, scope: Scope) -> Experiment:
        return self._bench.experiment(self.recipe, scope)

    def _study(self, scope: Scope) -> Study | None:
        if scope not in self._studies:
            teaching = set(filter(scope.learns_from, {entry.condition for entry in self.ledger.labelled}))
            teachers = [entry for entry in self.ledger.labelled if entry.condition in teaching]
            scored = scope.simulated == self._simulated
            shown = {condition for condition, home in self._homes.items() if scored and home == scope}
            self._studies[scope] = self._experiment(scope).study(
                teachers, lambda entry: entry.own and entry.condition in shown, self.task
            )
        return self._studies[scope]

    def _validation(self, scope: Scope) -> Validation | None:
        if scope not in self._validations and (study := self._study(scope)):
            validation = self._experiment(scope).validation(study)
            for _ in validation.run(count_segments=False):
                self.task.progress.report(
                    validation.outcome.folds_done, validation.outcome.fold_count, "Training"
                )
            self._validations[scope] = validation
        return self._validations.get(scope)

    def _suggestions(self, members: dict[Scope | str, list[IndexedRecording]]) -> Suggestions:
        reasons: Reasons = {}
        parts, pending = [], 0
        for scope, entries in members.items():
            if isinstance(scope, Scope) and (validation := self._validation(scope)):
                part, why_not = self._experiment(scope).judged(validation, entries)
                parts.append(part)
                reasons |= why_not
                pending += sum(entry not in validation.study.maker.prepared for entry in entries)
            else:
                reasons |= same_reason(entries, scope if isinstance(scope, str) else TOO_FEW)
        suggestions = gather_suggestions(self._base, self.ledger.classes, parts, reasons, pending)
        suggestions = replace(suggestions, model=Model(self) if parts else None)
        if only := self._exploring:
            entries = [entry for entry in self.ledger.own if only.learns_from(entry.condition)]
            unfamiliar = least_familiar(self._experiment(only).maker, entries, self.task.progress)
            return replace(suggestions, unfamiliar=unfamiliar)
        return suggestions

    def _left_out(self, scopes: Sequence[Scope]) -> list[str]:
        kinds = Counter(kind for entry in self.ledger.own for kind in entry.left_out)
        reasons: Counter[str] = Counter()
        for scope in scopes:
            for entry, prepared in self._experiment(scope).maker.prepared.items():
                if prepared.unusable and entry.own and self._homes[entry.condition] == scope:
                    reasons.update(prepared.unusable)
        return left_out_notes(kinds, reasons)

    def _needs(self, scopes: Sequence[Scope], has_model: bool) -> str:
        own = [
            entry
            for entry in self.ledger.labelled
            if entry.own and entry.condition.simulated == self._simulated
        ]
        indices = sorted({example.class_index for entry in own for example in entry.examples})
        names = ", ".join(self.ledger.classes[index].name for index in indices)
        if has_model:
            text = f"To test the model, label a second recording of each class: {names}."
        elif len(indices) == 1:
            text = f"Only {names} has labels so far. Label a recording of another class."
        elif indices:
            text = "Label more recordings, of two classes or more."
        else:
            text = "Label recordings of two classes or more, and the scores appear here."
        return " ".join([text, *self._left_out(scopes)])

    def _notes(self, scopes: Sequence[Scope], rate_hz: float) -> list[str]:
        notes = self._left_out(scopes)
        own = [entry.condition for entry in self.ledger.labelled if entry.own]
        if apart := sum(condition.simulated != self._simulated for condition in own):
            kind = "measured" if self._simulated else "simulated"
            notes.append(
                f"Left out: {counted(apart, f'{kind} recording')}. The two kinds never share a model."
            )
        if slower := [
            with_prefix(scope.rate_hz, "Hz") for scope in scopes if scope.rate_hz and scope.rate_hz < rate_hz
        ]:
            notes.append(
                f"Slower recordings were judged on the band they share with the rest, at {', '.join(slower)}."
            )
        if not all(scope.uses_level for scope in scopes):
            notes.append("Levels were ignored for recordings whose units cannot be compared with the rest.")
        if any(scope.apart for scope in scopes):
            notes.append("Each phase was judged by itself, because some captures have only one.")
        studies = [study for scope in scopes if (study := self._study(scope))]
        if copies := max(study.copies for study in studies):
            notes.append(
                f"Copies or overlapping cuts of one capture were kept together: {counted(copies, 'recording')}."
            )
        if scopes[0].rate_hz and (
            unheard := self.scopes.classes(self._simulated) - self.scopes.classes_in(scopes[0])
        ):
            names = ", ".join(self.ledger.classes[index].name for index in sorted(unheard))
            notes.append(
                f"Never suggested at {with_prefix(rate_hz, 'Hz')}, being labelled only in slower recordings: {names}."
            )
        if borrowed := len(self.ledger.labelled) - len(own):
            notes.append(
                f"Trained with {counted(borrowed, 'recording')} of earlier projects. They are not scored."
            )
        if self._base.request.split == "recording" and any(
            entry.info.details.asset for entry in self.ledger.labelled
        ):
            notes.append("Recordings of one asset are on both sides of this split, which flatters the score.")
        return notes
