"""A fitted model with its calibration."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Floats
from emilab.learn.calibration import Calibration
from emilab.learn.method import Block, FitTask, Flags, Method, Model, Prediction


class OneClass(NamedTuple):
    """All that can be said after seeing one class."""

    class_index: int
    class_count: int

    def predict(self, block: Block, progress: Progress) -> Prediction:
        scores = np.full((len(block), self.class_count), -np.inf)
        scores[:, self.class_index] = 0
        return Prediction(scores)


def fit_model(method: Method, training: Sequence[Block], task: FitTask) -> Model | None:
    task.progress.check()
    if not training:
        return None
    classes = np.concatenate([block.classes for block in training])
    if classes.min() == classes.max():
        return OneClass(int(classes[0]), len(task.harmful))
    return method.fit(training, task)


class CalibratedModel(NamedTuple):
    model: Model
    calibration: Calibration
    homes: Mapping[int, str]
    """For each class that was never tested away from its one asset, that asset's group."""

    def verdicts(self, block: Block, progress: Progress) -> tuple[Floats, Flags]:
        """Probabilities, and which items are unlike anything labelled."""
        progress.check()
        return self.calibrated(block, self.model.predict(block, progress))

    def calibrated(self, block: Block, prediction: Prediction) -> tuple[Floats, Flags]:
        untested = None
        if self.homes:
            answers = zip(prediction.scores.argmax(axis=1).tolist(), block.items, strict=True)
            untested = np.array([self.homes.get(best, item.group) != item.group for best, item in answers])
        return self.calibration.apply(prediction, untested)
