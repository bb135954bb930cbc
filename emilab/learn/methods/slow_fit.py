"""Methods whose fits are worth keeping between runs."""

from abc import abstractmethod
from collections.abc import Sequence

from emilab.learn.method import Block, FitTask, Method, Model

_MODELS_KEPT = 12


class SlowFit(Method):
    """Refits nothing for an unlabelled recording, nor the fold that holds a changed label out."""

    def __init__(self) -> None:
        self._models: dict[object, Model] = {}

    @abstractmethod
    def fit_anew(self, training: Sequence[Block], task: FitTask) -> Model: ...

    def fit(self, training: Sequence[Block], task: FitTask) -> Model:
        key = (tuple(training), task.harmful.tobytes(), task.class_weights)
        self._models[key] = self._models.pop(key) if key in self._models else self.fit_anew(training, task)
        if len(self._models) > _MODELS_KEPT:
            del self._models[next(iter(self._models))]
        return self._models[key]
