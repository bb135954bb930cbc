"""Training: from a snapshot to scores, a model and predictions, keeping all that a new label leaves alone."""

import time
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

import numpy as np

from emilab.core.cores import limit_algebra_threads
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.core.snapshot import FeatureCache, Snapshot
from emilab.learn.catalog import create_method, find_method
from emilab.learn.evaluation import Fitter
from emilab.learn.examples import Earlier, LabelIndex
from emilab.learn.extraction import ExtractionPlan
from emilab.learn.features import FeatureStore
from emilab.learn.methods.base import Method
from emilab.learn.model_file import stored_model
from emilab.learn.parallel import Cores
from emilab.learn.results import NotEnoughLabels, Predictions, Request, Result
from emilab.learn.scopes import Scope
from emilab.learn.scores import Scores
from emilab.learn.training.predicting import analyse_unlabelled, predictions_of
from emilab.learn.training.run import TrainingRun

_SECONDS_BETWEEN_PREDICTIONS = 3.0


class Trainer:
    """Keep one for as long as a project is open, and use it from one thread at a time. It only saves time."""

    def __init__(self, cache: FeatureCache, cores: Cores | None = None) -> None:
        """By default it leaves the window a core."""
        self.cache = cache
        self.cores = Cores.available(beside_window=True) if cores is None else cores
        self._indices: dict[Profile, LabelIndex] = {}
        self._stores: dict[str, FeatureStore] = {}
        self._fitters: dict[tuple[str, Scope, Request], Fitter] = {}

    def run(
        self,
        snapshot: Snapshot,
        request: Request,
        progress: Progress,
        earlier: Sequence[Earlier] = (),
        superseded: Callable[[], bool] = lambda: False,
    ) -> Iterator[NotEnoughLabels | Scores | Predictions]:
        """Yield `Scores` after each fold, or else `NotEnoughLabels`, and then `Predictions`.

        Both come again once new mixtures are made, and predictions every few seconds while many recordings are
        analysed. That work is left to the next run if this one is `superseded`. None of it is lost.
        """
        run = self.best(snapshot, request, progress, earlier, wait=False)
        yield from run.test()
        analysis, pause_s = analyse_unlabelled(run), _SECONDS_BETWEEN_PREDICTIONS
        while True:
            due = time.monotonic() + pause_s
            unfinished = any(superseded() or time.monotonic() > due for _ in analysis)
            started = time.monotonic()
            predictions = predictions_of(run)
            # Judging all so far must stay a small part of the time.
            pause_s = max(pause_s, 10 * (time.monotonic() - started))
            yield predictions
            if superseded() or not (unfinished or run.lacks_mixtures):
                return
            if run.lacks_mixtures:
                for step in chain(run.make_mixtures(), run.test()):
                    if superseded():
                        return
                    if isinstance(step, Scores) and step.finished:
                        yield step

    def best(
        self,
        snapshot: Snapshot,
        request: Request,
        progress: Progress,
        earlier: Sequence[Earlier] = (),
        *,
        wait: bool = True,
    ) -> TrainingRun:
        """Return the run that suggests: a model file's if there is one, until the own model is clearly better.

        The own one also suggests where the project has all that the file learned from.
        """
        own = self.start(snapshot, request, progress, earlier, wait=wait)
        if (model := stored_model(snapshot, own.base.profile)) is None:
            return own
        if model.learned_from.size and np.isin(model.learned_from, own.index.digests()).all() and own.model():
            return own
        given = TrainingRun(self, own.index, own.base, model.scopes.plan, progress, given=model)
        ours, theirs = own.scores("auto"), given.scores()
        if not any(home in model.classifiers for home in given.homes.values()) and own.model():
            return own
        at_least = ours.interval[0] if isinstance(ours, Scores) and ours.interval else 0.0
        return own if isinstance(theirs, Scores) and at_least > (theirs.accuracy or 0.0) else given

    def start(
        self,
        snapshot: Snapshot,
        request: Request,
        progress: Progress,
        earlier: Sequence[Earlier] = (),
        *,
        wait: bool = True,
        fitter: Callable[[Method], Fitter] | None = None,
    ) -> TrainingRun:
        """Return the run of the project's own labels. Unless it is to `wait`, it uses only mixtures that are ready."""
        limit_algebra_threads()
        profile, plan = find_method(request.method).profile, plan_for(request)
        index = self._indices.setdefault(profile, LabelIndex(profile, self.cache))
        index.update(snapshot, earlier)
        given = stored_model(snapshot, profile)
        plans = [plan, *([given.scopes.plan] if given else [])]
        for key, store in list(self._stores.items()):
            store.forget_failures()
            if (
                find_method(store.plan.method).profile == profile
                and store.plan._replace(rate_hz=None, apart=False) not in plans
            ):
                del self._stores[key]
        self._fitters = {key: kept for key, kept in self._fitters.items() if key[0] in self._stores}
        return TrainingRun(
            self, index, Result(snapshot.revision, profile, request), plan, progress, wait, fitter
        )

    def store(self, plan: ExtractionPlan) -> FeatureStore:
        if repr(plan) not in self._stores:
            self._stores[repr(plan)] = FeatureStore(plan, self.cache, self.cores)
        return self._stores[repr(plan)]

    def fitter(self, plan: ExtractionPlan, scope: Scope, request: Request) -> Fitter:
        key = repr(plan), scope, request._replace(split="auto")
        if key not in self._fitters:
            self._fitters[key] = Fitter(create_method(request.method, request.options))
        return self._fitters[key]


def plan_for(request: Request) -> ExtractionPlan:
    """Return how the request's features are taken, with no rate or detector yet."""
    entry = find_method(request.method)
    return ExtractionPlan(entry.name, entry.heeded(request.options)._replace(class_weights=False), None, None)
