"""One request on one snapshot: the studies of its scopes, and their scores and model."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from emilab.core.progress import Progress
from emilab.learn.dataset import PRESENT
from emilab.learn.detectors import Detectors
from emilab.learn.evaluation import Fitter
from emilab.learn.examples import LabelIndex
from emilab.learn.extraction import ExtractionPlan
from emilab.learn.features import FeatureStore
from emilab.learn.methods.base import Method
from emilab.learn.model import Classifier, Model
from emilab.learn.results import PAPER_SPLITS, NotEnoughLabels, Result, Split
from emilab.learn.scopes import Condition, Scope, Scopes
from emilab.learn.scores import HeldOut, Scores, accuracy_interval
from emilab.learn.training import notes
from emilab.learn.training.study import Study, StudySetup, bag_of

if TYPE_CHECKING:
    from emilab.learn.training.trainer import Trainer


class TrainingRun:
    """It is valid until its trainer starts the next. With a `given` model it tests that one, and fits nothing."""

    def __init__(
        self,
        trainer: Trainer,
        index: LabelIndex,
        base: Result,
        plan: ExtractionPlan,
        progress: Progress,
        wait: bool = True,
        fitter: Callable[[Method], Fitter] | None = None,
        given: Model | None = None,
    ) -> None:
        self.index, self.base, self.progress, self.given = index, base, progress, given
        self._trainer, self._wait, self._fitter = trainer, wait, fitter
        whole = plan.extractor.multi_label
        targets: dict[Condition, set[bytes]] = defaultdict(set)
        for entry in index.labelled:
            for example in entry.examples:
                targets[entry.condition].add(example.targets if whole else example.only_class)
        classes = {
            condition: frozenset(i for row in rows for i, target in enumerate(row) if target == PRESENT)
            for condition, rows in targets.items()
        }
        counts = Counter(entry.condition for entry in index.labelled)
        self.scopes = (
            given.scopes
            if given
            else Scopes(
                plan, counts, classes, index.detectors if plan.extractor.uses_detector else Detectors()
            )
        )
        first = given.classes if given else ()
        labelled = [index.classes[i] for i in sorted(set[int]().union(*classes.values()))]
        self.classes = (*first, *(item for item in labelled if item.id not in {one.id for one in first}))
        self.harmful = np.array([item.harmful for item in self.classes], bool)
        self.homes = {condition: self.scopes.of(condition) for condition in {e.condition for e in index.own}}
        # Scores are of measured recordings as soon as those can be scored.
        kinds = {entry.condition.kind for entry in index.labelled if entry.own}
        self.simulated = any(kind.simulated for kind in kinds) and not any(
            self.scopes.can_learn(kind) for kind in kinds if not kind.simulated
        )
        self.copies: dict[Scope, int] = {}
        self.unusable: dict[Scope, Counter[str]] = {}
        """For each scope, why labels that it would score are not."""
        self._studies: dict[tuple[Scope, bool], Study | None] = {}

    @cached_property
    def scored_scopes(self) -> list[Scope]:
        """The working rate's comes first."""
        homes = {self.homes[entry.condition] for entry in self.index.labelled if entry.own}
        scopes = [one for one in homes if isinstance(one, Scope) and one.kind.simulated == self.simulated]
        return sorted(scopes, key=lambda one: (-(one.rate_hz or 0), not one.uses_level, str(one)))

    @property
    def lacks_mixtures(self) -> bool:
        return any(study and study.missing_mixtures for study in self._studies.values())

    def store(self, scope: Scope) -> FeatureStore:
        return self._trainer.store(scope.applied_to(self.scopes.plan))

    def study(self, scope: Scope, *, independent: bool = False) -> Study | None:
        """Return the study of all a scope's labels or of its independent ones, if they hold two classes."""
        if (scope, independent) not in self._studies:
            study = self.study(scope) if independent else self._study(scope)
            # A label given beside a suggestion may repeat what the tested labels taught, so it must not train.
            if independent and study and study.assisted.any():
                study = None if study.assisted.all() else study.part(np.flatnonzero(~study.assisted))
            enough = study and (self.given or (study.data.targets == PRESENT).any(axis=0).sum() > 1)
            self._studies[scope, independent] = study if enough else None
            for _ in self.make_mixtures() if self._wait else ():
                pass
        return self._studies[scope, independent]

    def make_mixtures(self) -> Iterator[None]:
        """Make those that are missing, and yield after each."""
        for study in dict.fromkeys(self._studies.values()):
            yield from study.make_mixtures() if study else ()

    def classifier(self, scope: Scope) -> Classifier | None:
        if not self.given:
            return study.classifier if (study := self.study(scope)) else None
        if (found := self.given.classifiers.get(scope)) is None:
            return None
        only_asset = np.pad(found.rule.only_asset, (0, len(self.classes) - len(self.given.classes)))
        return found._replace(rule=found.rule._replace(harmful=self.harmful, only_asset=only_asset))

    def model(self, conditions: Iterable[Condition] = ()) -> Model | None:
        """Return the model of all labels, for the project's recordings and for others of these conditions."""
        scopes = [
            *self.homes.values(),
            *map(self.scopes.of, conditions),
            *(self.given.classifiers if self.given else ()),
        ]
        found = {
            one: classifier
            for one in scopes
            if isinstance(one, Scope) and (classifier := self.classifier(one))
        }
        model = self.given or Model(self.base.request, self.classes, self.scopes, {})
        return replace(model, classes=self.classes, classifiers=found) if found else None

    def scores(self, split: Split | None = None, *, count_segments: bool = False) -> Scores | NotEnoughLabels:
        *_, last = self.test(split, count_segments=count_segments)
        return last

    def test(
        self, split: Split | None = None, *, count_segments: bool = False
    ) -> Iterator[Scores | NotEnoughLabels]:
        """Yield the scores after each fold: first those of every label, then of the independent ones alone."""
        split, size = split or self.base.request.split, len(self.classes)
        every = [study for scope in self.scored_scopes if (study := self.study(scope)) and study.scored.any()]
        honest = [
            one
            for scope in self.scored_scopes
            if (one := self.study(scope, independent=True)) and one.scored.any()
        ]
        tests = {study: study.test(split, count_segments) for study in dict.fromkeys([*every, *honest])}
        total, tested = sum(test.fold_count for test in tests.values()), dict[Study, HeldOut]()
        if not total:
            yield NotEnoughLabels(**vars(self.base), text=notes.what_is_needed(self, bool(every)))
            return
        used, remarks = tests[every[0]].split, notes.remarks(self, every)
        optimistic = used in (*PAPER_SPLITS.values(), "recording") or notes.lacking_assets(every) > 0
        steps = ((study, step) for study, test in tests.items() for step in test.steps)
        for done, (study, step) in enumerate(steps, 1):
            tested[study] = step
            held_out, headline = (
                HeldOut.joined([tested[one] for one in side if one in tested], size)
                for side in (every, honest)
            )
            headline = headline.headline()
            rows, truth, answers = headline.entries(self.harmful)
            has_interval = done == total and used not in PAPER_SPLITS.values()
            scores = Scores(
                **vars(self.base),
                split=used,
                classes=self.classes,
                optimistic=notes.optimistic_rows(self, held_out, used),
                held_out=held_out,
                headline=headline,
                headline_optimistic=(optimistic and not self.given) or bool(headline.rare.any()),
                interval=accuracy_interval(truth == answers, headline.groups[rows]) if has_interval else None,
                folds_done=done,
                fold_count=total,
                rate_hz=self.scopes.working_rates_hz[self.scored_scopes[0].kind],
                simulated=self.simulated,
                notes=tuple(remarks),
                model_name=self.given.name if self.given else "",
            )
            self.progress.report(done, total, "Testing")
            yield replace(scores, notes=(*notes.of_scores(scores), *remarks)) if scores.finished else scores

    def _study(self, scope: Scope) -> Study | None:
        classifier = self.classifier(scope) if self.given else None
        if self.given and not classifier:
            return None
        store, request = self.store(scope), self.given.request if self.given else self.base.request
        fitter = self._trainer.fitter(store.plan, scope, request)
        fitter = self._fitter(fitter.method) if self._fitter else fitter
        teaching = set(filter(scope.learns_from, {entry.condition for entry in self.index.labelled}))
        scored = {condition for condition, home in self.homes.items() if home == scope}
        entries = [
            entry for entry in self.index.labelled if entry.condition in (scored if self.given else teaching)
        ]
        wanted = [(entry, example) for entry in entries for example in entry.examples]
        spans = ((entry, example.place.span) for entry, example in wanted)
        for _ in store.fetch(spans, self.progress, "Analysing labelled recordings"):
            pass
        labelled, unusable = [], self.unusable.setdefault(scope, Counter())
        for entry, example in wanted:
            reason = bag_of(store, entry, example.place).reason
            if not (reason or example.only_class or fitter.method.multi_label):
                reason = f"{request.method} learns only from signals that have exactly one class."
            if not reason:
                labelled.append((entry, example))
            elif entry.condition in scored or not entry.own:
                unusable[reason] += 1
        if not labelled:
            return None
        labelled.sort(key=lambda pair: pair[1].lot)
        copies = self.index.copies(entries, self.progress)
        self.copies[scope] = len(copies)
        position = {item.id: index for index, item in enumerate(self.index.classes)}
        columns = np.array([position.get(item.id, -1) for item in self.classes], np.int64)
        hidden = () if scope.uses_level else fitter.method.level_columns
        threads = max(store.cores.workers, 1) if self._wait else 1
        given = (classifier, self.given.learned_from) if self.given else ()
        study = Study(
            StudySetup(store, fitter, hidden, columns, self.harmful, self.progress, threads, *given),
            labelled,
            [copies.get(entry, entry.groups) for entry, _ in labelled],
            np.array([entry.own and entry.condition in scored for entry, _ in labelled]),
        )
        fitter.method.prepare(study.data.bags, (), store.cache, store.cores, self.progress)
        return study
