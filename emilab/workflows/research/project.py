"""A project and a model file, as Python sees them."""

from collections.abc import Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from emilab.core.errors import EmilabError
from emilab.core.profile import Profile
from emilab.core.progress import Progress
from emilab.formats.labels.headings import COLUMNS
from emilab.formats.labels.table import label_rows
from emilab.formats.reading import ReadOptions
from emilab.learn.catalog import methods_of
from emilab.learn.dataset import UNKNOWN
from emilab.learn.evaluation import Fitter
from emilab.learn.methods.base import Method
from emilab.learn.model import Model
from emilab.learn.parallel import Cores
from emilab.learn.results import SPLITS, Split
from emilab.learn.training import notes
from emilab.learn.training.run import TrainingRun
from emilab.learn.training.study import Study
from emilab.learn.training.trainer import Trainer
from emilab.project.project import Project
from emilab.workflows.importing.plan import look_through, plan_entries
from emilab.workflows.importing.settings import ImportSettings
from emilab.workflows.research.evaluation import (
    Evaluation,
    LearningCurve,
    OwnClassifier,
    feature_table,
    place_table,
)
from emilab.workflows.training.classifying import Failed, classify_files
from emilab.workflows.training.model_files import read_model
from emilab.workflows.training.runs import requests_for


class LabelledFeatures(NamedTuple):
    """A row for each labelled signal or span."""

    X: pd.DataFrame
    """The mean features of its segments."""
    y: np.ndarray[Any, Any]
    """Its class. Of several, the first harmful one."""
    Y: pd.DataFrame
    """1 or 0 for each class, and NaN where that is unknown."""
    groups: np.ndarray[Any, Any]
    folds: np.ndarray[Any, Any]
    signals: pd.DataFrame
    """Where it comes from, and whether its label is `independent`. The others flatter a score."""


class ReadOnlyProject:
    """A project as it was when it was opened. An `estimator` is a scikit-learn classifier, or a method's name."""

    def __init__(self, path: str | PathLike[str]) -> None:
        with Project.open(Path(path), read_only=True) as project:
            # Worker processes would run a script that has no main guard again.
            self.snapshot, self._trainer = project.snapshot, Trainer(project.cache, Cores())

    def recordings(self) -> pd.DataFrame:
        """Return a row for each recording, with its details."""
        return pd.DataFrame(
            {"recording_id": info.id, "file": info.name, "part": info.part, "profile": info.profile}
            | {"rate_hz": info.rate_hz, "length": info.length, "signals": len(info.signals)}
            | info.details._asdict()
            for info in self.snapshot.recordings.values()
        )

    def labels(self) -> pd.DataFrame:
        """Return a row for each label, with the columns of the exported label table."""
        return pd.DataFrame(
            label_rows(self.snapshot, self.snapshot.recordings.values()), columns=list(COLUMNS)
        )

    def dataset(self, method: str | None = None, *, profile: Profile | None = None) -> LabelledFeatures:
        """Return a method's features of the labelled signals at its working rate, in the order of import."""
        run = self._run(None, method, profile, 0, wait=False)
        study, position = (
            _main_study(run, False),
            {key: index for index, key in enumerate(self.snapshot.recordings)},
        )
        keys = [(position[place.recording_id], place.channel, place.span or (0, 0)) for place in study.places]
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__))
        data, names = study.data.subset(order), [item.name for item in run.classes]
        targets = pd.DataFrame(data.targets.astype(int), columns=names)
        return LabelledFeatures(
            feature_table(data.bags, study.setup.fitter.method),
            np.array(names)[data.classes],
            targets.mask(targets == UNKNOWN),
            np.array([study.groups[index].name for index in order.tolist()]),
            study.plan.numbers[order],
            place_table(self.snapshot, study.places[order]).assign(independent=~study.assisted[order]),
        )

    def evaluate(
        self,
        estimator: Any = None,
        *,
        method: str | None = None,
        profile: Profile | None = None,
        split: Split = "auto",
        seed: int = 0,
        repeats: int = 1,
    ) -> Evaluation:
        """Return the cross-validation of an estimator on `method`'s features. Seed 0 gives the window's folds."""
        if split not in SPLITS:
            raise EmilabError(f"There is no split called {split!r}. Choose one of {', '.join(SPLITS)}.")
        runs = (self._run(estimator, method, profile, seed + number) for number in range(max(repeats, 1)))
        return Evaluation.of(
            self.snapshot, [run.scores(split, count_segments=split == "segment") for run in runs], seed
        )

    def compare(
        self,
        estimators: Mapping[str, Any] | None = None,
        methods: Sequence[str] | None = None,
        **options: Any,
    ) -> pd.DataFrame:
        """Return a row of figures for each of the profile's `methods` and of your `estimators`, on the same folds."""
        profile = self._run(None, options.get("method"), options.get("profile"), 0).base.profile
        names = [entry.name for entry in methods_of(profile)] if methods is None else methods
        rivals = {name: name for name in names} | dict(estimators or {})
        results = [self.evaluate(one, **options) for one in rivals.values()]
        return pd.DataFrame([one.figures() | {"optimistic": one.optimistic} for one in results], list(rivals))

    def learning_curve(
        self,
        estimator: Any = None,
        sizes: Sequence[int] = (2, 5, 10, 20, 50),
        *,
        method: str | None = None,
        profile: Profile | None = None,
        seed: int = 0,
        repeats: int = 1,
    ) -> LearningCurve:
        """Return the held-out accuracy with at most each of `sizes` labels a class to learn from."""
        runs = (self._run(estimator, method, profile, seed + number, wait=False) for number in range(repeats))
        return LearningCurve.of((_main_study(run, True) for run in runs), sizes)

    def _run(
        self, estimator: Any, method: str | None, profile: Profile | None, seed: int, wait: bool = True
    ) -> TrainingRun:
        named = isinstance(estimator, str)
        request = requests_for(self.snapshot, estimator if named else method, profile)[0]

        def fitter(own: Method) -> Fitter:
            names = [item.name for item in run.classes]
            return Fitter(own if named or estimator is None else OwnClassifier(estimator, own, names), seed)

        run = self._trainer.start(self.snapshot, request, Progress(), wait=wait, fitter=fitter)
        return run


def _main_study(run: TrainingRun, independent: bool) -> Study:
    studies = filter(None, map(partial(run.study, independent=independent), run.scored_scopes))
    if (study := max(studies, key=lambda one: one.scored.sum(), default=None)) is None:
        raise EmilabError(notes.what_is_needed(run, False))
    return study


def open_project(path: str | PathLike[str]) -> ReadOnlyProject:
    """Return the project in a folder. Nothing there is written, and it may be open in the window meanwhile."""
    return ReadOnlyProject(path)


def evaluate(
    project: ReadOnlyProject | str | PathLike[str], estimator: Any = None, **options: Any
) -> Evaluation:
    """Return the scores of a scikit-learn classifier or a method on emilab's folds: `ReadOnlyProject.evaluate`."""
    return (project if isinstance(project, ReadOnlyProject) else open_project(project)).evaluate(
        estimator, **options
    )


class LoadedModel(NamedTuple):
    model: Model

    @property
    def classes(self) -> list[str]:
        return [item.name for item in self.model.classes]

    def classify(
        self,
        path: str | PathLike[str],
        rate_hz: float | None = None,
        *,
        pattern: str = "",
        reference: str = "",
        **options: Any,
    ) -> pd.DataFrame:
        """Return a row for each signal of a file or folder, as `classify --json` has them.

        `pattern` and `reference` are that command's, and the other options are `read`'s.
        """
        batch = look_through([Path(path)], Progress())
        if not batch.files:
            raise EmilabError(f"There is no signal file in {path}.")
        read = ReadOptions(rate_hz=rate_hz, **options)
        settings = batch.completed(ImportSettings(read, pattern=pattern, reference=str(reference)))
        rows = list(
            classify_files([self.model], plan_entries(batch, settings), settings, Cores(), Progress())
        )
        if failed := next((row for row in rows if isinstance(row, Failed)), None):
            raise EmilabError(f"{failed.path}: {failed.cause}")
        return pd.DataFrame(rows)


def load_model(path: str | PathLike[str]) -> LoadedModel:
    """Return the model in an .emimodel file."""
    return LoadedModel(read_model(Path(path))[0])
