"""`pulse-pattern`: the kinds, phases and shapes of a capture's pulses, beside those of the other phases.

Two classifiers vote. Kernel ridge regression learns from a label or two of each class, and a forest finds
the sharp limits that many labels show.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import solve
from scipy.spatial.distance import cdist

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.dsp.features.line_pulses import TELLING_COLUMNS, pattern_features
from emilab.dsp.pulses.detector import recording_pulses
from emilab.dsp.pulses.settings import PulseSettings
from emilab.learn.estimators import TrainingRows, class_shares, training_table
from emilab.learn.method import Block, FitTask, Ints, Matrix, Method, Options, Prediction, Rows, SampleSource
from emilab.learn.methods.papers.forest import Forest, ForestSettings, fit_forest
from emilab.learn.methods.papers.pulse_forest import too_short, whole_rows
from emilab.learn.methods.ranges import Ranges, class_extremes, fit_ranges

_FOREST = ForestSettings(trees=64, depth=math.inf, all_features=False, most_draws=1500)
_FOREST_SHARE = 1 / 3
_MOST_EXAMPLES = 700
_RIDGE = 0.1
# Before any label, a feature is taken to vary this much within a class, on the evidence of this many signals.
_USUAL_VARIANCE, _USUAL_EVIDENCE = 0.09, 4
_LEAST_VARIANCE = 0.02
# The counts of discharges weigh this much more at first, and half as much more at this many labels.
_TELLING_WEIGHT, _TELLING_LABELS = 6.0, 15


class PulsePattern(Method):
    version = 4
    resampled = False
    uses_detector = True

    def extract(self, source: SampleSource) -> Sequence[Rows]:
        recording, settings = source.recording, PulseSettings.from_json(source.detector)
        if refusals := too_short(recording):
            return refusals
        found = recording_pulses(recording, settings, "line", Progress(lambda *_: source.progress.check()))
        return whole_rows(recording, pattern_features(found, settings))

    def fit(self, training: Sequence[Block], task: FitTask) -> "PatternModel":
        table, class_count = training_table(training, task), len(task.harmful)
        scale = _relevance(table)
        chosen, weights = _examples(table)
        examples = table.rows[chosen] * scale
        spread = 2 * float(examples.var(axis=0).sum()) + _LEAST_VARIANCE
        sizes = np.bincount(table.classes, minlength=class_count).astype(np.float64)
        seen = sizes > 0
        targets = np.eye(class_count)[table.classes[chosen]] - seen / seen.sum()
        kernel = np.exp(-cdist(examples, examples, "sqeuclidean") / spread)
        coefficients = solve(kernel + np.diag(_RIDGE / weights), targets, assume_a="pos")
        forest = fit_forest(table, _FOREST, task.progress)
        ranges = fit_ranges([class_extremes(table.rows, table.classes)], sizes)
        return PatternModel(forest, scale, examples, spread, coefficients, ranges)

    def embed(self, model: object, block: Block) -> Matrix | None:
        return (block.means * model.scale).astype(np.float32) if isinstance(model, PatternModel) else None


class PatternModel(NamedTuple):
    forest: Forest
    scale: Floats
    examples: Floats
    spread: float
    coefficients: Floats
    ranges: Ranges

    def predict(self, block: Block, progress: Progress) -> Prediction:
        progress.check()
        squares = cdist(block.means * self.scale, self.examples, "sqeuclidean")
        smooth = np.exp(-squares / self.spread) @ self.coefficients
        votes = (1 - _FOREST_SHARE) * smooth + _FOREST_SHARE * class_shares(
            self.forest, block.means, smooth.shape[1]
        )
        scores = np.full(votes.shape, -np.inf)
        scores[:, self.forest.classes_] = votes[:, self.forest.classes_]
        nearest = np.sqrt(squares.min(axis=1) / self.spread) + 1e-6
        return Prediction(scores, nearest * self.ranges.strangeness(block.means, scores.argmax(axis=1)))


def create(name: str, options: Options) -> Method:
    return PulsePattern()


def _relevance(table: TrainingRows) -> Floats:
    """A factor for each feature that is large where the classes differ by more than each varies."""
    kinds, kind = np.unique(table.classes, return_inverse=True)
    means = np.array(
        [table.rows[kind == number].mean(axis=0, dtype=np.float64) for number in range(len(kinds))]
    )
    scatter = np.sum((table.rows - means[kind]) ** 2, axis=0) + _USUAL_VARIANCE * _USUAL_EVIDENCE
    within, between = (
        scatter / (len(kind) - len(kinds) + _USUAL_EVIDENCE) + _LEAST_VARIANCE,
        means.var(axis=0),
    )
    scale: Floats = np.sqrt((between / within + _LEAST_VARIANCE) / (within + between))
    scale[TELLING_COLUMNS] *= 1 + _TELLING_WEIGHT * _TELLING_LABELS / (_TELLING_LABELS + len(kind))
    return scale


def _examples(table: TrainingRows) -> tuple[Ints, Floats]:
    """A bounded choice of rows that spares the rare classes, with weights that keep each class's share."""
    counts = np.bincount(table.classes)
    quotas = np.arange(1, counts.max() + 1)
    fitting = quotas[np.minimum(counts, quotas[:, None]).sum(axis=1) <= _MOST_EXAMPLES]
    random = np.random.default_rng(0)
    members = (np.flatnonzero(table.classes == number) for number in np.flatnonzero(counts))
    chosen = np.concatenate([random.permutation(rows)[: fitting.max(initial=1)] for rows in members])
    classes, weights = table.classes[chosen], table.weights[chosen]
    weights = (
        weights * np.bincount(table.classes, table.weights)[classes] / np.bincount(classes, weights)[classes]
    )
    return chosen, weights / weights.mean()
