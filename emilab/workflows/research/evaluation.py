"""Scores as tables and figures, and a researcher's own classifier as a method."""

from collections.abc import Iterable, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Recording
from emilab.core.snapshot import Snapshot
from emilab.learn.dataset import PRESENT, Bag, Dataset, Matrix, leading_class
from emilab.learn.methods.base import Method, Output
from emilab.learn.results import NotEnoughLabels, SignalRef
from emilab.learn.scores import Scores
from emilab.learn.training.study import Study
from emilab.workflows.training.score_table import score_notes

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def feature_table(bags: Sequence[Bag], method: Method) -> pd.DataFrame:
    """Return each bag's mean row, under the features' names."""
    means = np.array([bag.mean for bag in bags])
    return pd.DataFrame(means, columns=list(method.feature_names(means.shape[1])))


def place_table(snapshot: Snapshot, places: Iterable[SignalRef]) -> pd.DataFrame:
    columns = ["recording_id", "file", "site", "asset", "channel", "start_sample", "stop_sample"]
    infos = ((snapshot.recordings[key], channel, span) for key, channel, span in places)
    rows = [
        (one.id, one.title, *one.details[:2], channel, *(span or (0, one.length)))
        for one, channel, span in infos
    ]
    return pd.DataFrame(rows, columns=columns)


class OwnClassifier(Method):
    """A scikit-learn classifier that gets the rows and class names of `ReadOnlyProject.dataset`."""

    def __init__(self, estimator: Any, features: Method, names: Sequence[str]) -> None:
        super().__init__(features.options)
        self._estimator, self._features, self._names = estimator, features, np.array(names)
        self.level_columns = features.level_columns

    def extract(self, recording: Recording, detector: Any, progress: Progress) -> Sequence[Bag]:
        return self._features.extract(recording, detector, progress)

    def fit(self, data: Dataset, progress: Progress, seed: int = 0) -> OwnClassifier:
        from sklearn.base import clone

        estimator = clone(self._estimator)
        unseeded = [
            name
            for name, value in estimator.get_params().items()
            if name.endswith("random_state") and value is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        estimator.fit(feature_table(data.bags, self._features), self._names[data.classes])
        return OwnClassifier(estimator, self._features, list(self._names))

    def predict(self, bags: Sequence[Bag]) -> Output:
        table = feature_table(bags, self._features)
        answers = shares = 1.0 * (np.asarray(self._estimator.predict(table))[:, None] == self._names)
        if hasattr(self._estimator, "predict_proba"):
            shares = self._estimator.predict_proba(table) @ (self._estimator.classes_[:, None] == self._names)
        agrees = shares.argmax(axis=1) == answers.argmax(axis=1)
        return Output(np.where(agrees[:, None], shares, answers))

    def embed(self, bags: Sequence[Bag]) -> Matrix:
        return np.array([bag.mean for bag in bags])


class Evaluation(NamedTuple):
    """One cross-validation for each repeat. The shares are means over the repeats."""

    repeats: Sequence[Scores]
    predictions: pd.DataFrame
    """Each labelled signal's held-out answer and probabilities, in each repeat."""

    @classmethod
    def of(cls, snapshot: Snapshot, results: Sequence[Scores | NotEnoughLabels], seed: int) -> Evaluation:
        if isinstance(results[0], NotEnoughLabels):
            raise EmilabError(f"There is nothing to score yet. {results[0].text}")
        repeats = [scores for scores in results if isinstance(scores, Scores)]
        tables = (_predictions(snapshot, scores).assign(seed=seed + n) for n, scores in enumerate(repeats))
        return cls(repeats, pd.concat(tables, ignore_index=True))

    @property
    def accuracy(self) -> float:
        return self.figures()["accuracy"]

    @property
    def baseline(self) -> float:
        return self.figures()["baseline"]

    @property
    def optimistic(self) -> bool:
        """Whether the model was tested on assets that it may have known, or on one class. `notes` say why."""
        return any(scores.may_flatter for scores in self.repeats)

    @property
    def notes(self) -> list[str]:
        return score_notes(self.repeats[0])

    @property
    def confusion(self) -> pd.DataFrame:
        """Rows are labelled classes and columns the answers, summed over the repeats."""
        names = [item.name for item in self.repeats[0].classes]
        return pd.DataFrame(np.sum([scores.confusion for scores in self.repeats], axis=0), names, names)

    def figures(self) -> dict[str, float]:
        """Return the headline's figures by name. One that nothing defines is NaN."""
        table = pd.DataFrame(
            {"accuracy": one.accuracy, "baseline": one.baseline}
            | dict(zip(("interval_low", "interval_high"), one.interval or (None, None), strict=True))
            | {name: one.mean_over_classes(name) for name in ("precision", "recall", "f_score")}
            | {
                "faults_found": one.detection.recall,
                "false_alarms_per_1000": one.detection.false_alarms_per_1000,
            }
            for one in self.repeats
        ).astype(float)
        return {**table.mean().to_dict(), "accuracy_std": float(table["accuracy"].std())}

    def plot(self, path: str | PathLike[str] | None = None) -> Figure:
        """Return the confusion matrix as a figure, saved as SVG, PDF or PNG if given a path."""
        counts, size = self.confusion, 2.5 + 0.35 * len(self.confusion)
        shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0).to_numpy()
        figure, axes = _axes("Model's answer", "Label", (size, size))
        axes.pcolormesh(*[np.arange(len(counts))] * 2, shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(counts)), counts.columns, rotation=45, ha="right", parse_math=False)
        axes.set_yticks(range(len(counts)), counts.index, parse_math=False)
        axes.set(aspect="equal", ylim=(len(counts) - 0.5, -0.5))
        for (row, column), count in np.ndenumerate(counts.to_numpy()):
            axes.text(
                column,
                row,
                count or "",
                ha="center",
                va="center",
                color="w" if shares[row, column] > 0.6 else "k",
            )
        return _saved(figure, path)


class LearningCurve(NamedTuple):
    table: pd.DataFrame
    """`labels_per_class`, `accuracy` and `baseline`, for each size and repeat."""

    @classmethod
    def of(cls, studies: Iterable[Study], sizes: Sequence[int]) -> LearningCurve:
        rows = []
        for study in studies:
            for size in sorted({min(size, int(np.bincount(study.data.classes).max())) for size in sizes}):
                _, truth, answers = study.test_with(size).headline().entries(study.data.harmful)
                rows.append(
                    (
                        size,
                        study.setup.fitter.seed,
                        np.mean(truth == answers),
                        np.bincount(truth).max() / len(truth),
                    )
                )
        return cls(pd.DataFrame(rows, columns=["labels_per_class", "seed", "accuracy", "baseline"]))

    def plot(self, path: str | PathLike[str] | None = None) -> Figure:
        """Return the mean and the range of the repeats as a figure, saved as SVG, PDF or PNG if given a path."""
        figure, axes = _axes("Labels of each class, at most", "Held-out accuracy (%)", (4.5, 3.2))
        by_size = (100 * self.table["accuracy"]).groupby(self.table["labels_per_class"])
        axes.plot(by_size.mean(), marker="o", label="Model")
        axes.fill_between(by_size.mean().index, by_size.min(), by_size.max(), alpha=0.2)
        axes.axhline(
            100 * self.table["baseline"].mean(), color="grey", linestyle="--", label="Commonest class"
        )
        axes.set_ylim(0, 102)
        axes.legend(frameon=False)
        return _saved(figure, path)


def _predictions(snapshot: Snapshot, scores: Scores) -> pd.DataFrame:
    tests, names = (
        scores.held_out.select(scores.held_out.folds >= 0),
        np.array([one.name for one in scores.classes]),
    )
    shares, found, unlike, harm, _ = tests.answers
    return place_table(snapshot, tests.places).assign(
        fold=tests.folds,
        label=[" + ".join(names[row]) for row in tests.targets == PRESENT],
        independent=~tests.assisted,
        predicted=names[leading_class(found, scores.harmful, shares)],
        found=[" + ".join(names[row]) for row in found],
        harmful_probability=harm,
        unlike=unlike,
        **{f"p({name})": column for name, column in zip(names, shares.T, strict=True)},
    )


def _axes(across: str, up: str, size_inches: tuple[float, float]) -> tuple[Figure, Any]:
    from matplotlib.figure import Figure

    figure = Figure(size_inches, layout="constrained")
    return figure, figure.add_subplot(xlabel=across, ylabel=up)


def _saved(figure: Figure, path: str | PathLike[str] | None) -> Figure:
    from matplotlib import rc_context

    if path:
        # Text stays text, so that it can be searched and edited.
        with rc_context({"svg.fonttype": "none", "pdf.fonttype": 42}):
            figure.savefig(path, dpi=300)
    return figure
