"""emilab's methods and MiniRocket behind one call: train on some signals of a set, and name others."""

import subprocess
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from benchmarks.fingerprint_sets import LabelledSet
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.learn.catalog import create_method
from emilab.learn.extraction import ExtractionPlan, extract
from emilab.learn.method import Block, FitTask, Item, Options, Prediction

Classify = Callable[[np.ndarray, np.ndarray], np.ndarray]


class Ours:
    """A method of the catalog, with the features of a set."""

    def __init__(self, name: str, data: LabelledSet, working_hz: float | None = None) -> None:
        self._method, self._data = create_method(name, Options()), data
        self._recipe = ExtractionPlan(name, Options(), working_hz or data.rate_hz, None)
        self.items = self.items_of(data.signals, data.rate_hz)

    def items_of(self, signals: Sequence[np.ndarray], rate_hz: float) -> list[Item]:
        items = []
        for index, (values, class_index) in enumerate(zip(signals, self._data.classes, strict=True)):
            (rows,) = extract(Recording((Signal("", values),), rate_hz), self._recipe, None, Progress())
            items.append(Item(str(index), str(index), 0, rows.values, None, str(index), int(class_index)))
        return items

    def predict(self, training: np.ndarray, judged: Sequence[Item]) -> Prediction:
        progress = Progress()

        def one_by_one(work, jobs):
            return (work(job, progress) for job in jobs)

        task = FitTask(np.zeros(self._data.classes.max() + 1, bool), False, None, one_by_one, progress)
        model = self._method.fit([Block([self.items[index] for index in training])], task)
        return model.predict(Block(judged), progress)

    def __call__(self, training: np.ndarray, test: np.ndarray) -> np.ndarray:
        return self.predict(training, [self.items[index] for index in test]).scores.argmax(axis=1)


def minirocket(data: LabelledSet, aeon_python: Path) -> Classify:
    """aeon's transform of each second, and the scaling and ridge of its MiniRocketClassifier.

    The transform's biases come from the whole set, without its classes, so that it runs only once.
    """
    from sklearn.linear_model import RidgeClassifierCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    shortest = min(map(len, data.signals))
    count = max(int(shortest / max(data.rate_hz, 8192)), 1)
    length = shortest // count
    segments = np.concatenate([signal[: count * length].reshape(count, -1) for signal in data.signals])
    features = minirocket_transform(segments, aeon_python)[0].reshape(len(data.signals), count, -1)

    def classify(training: np.ndarray, test: np.ndarray) -> np.ndarray:
        ridge = make_pipeline(StandardScaler(with_mean=False), RidgeClassifierCV(np.logspace(-3, 3, 10)))
        ridge.fit(np.concatenate(features[training]), np.repeat(data.classes[training], count))
        return ridge.predict(features[test].mean(axis=1))

    return classify


def minirocket_transform(
    segments: np.ndarray, aeon_python: Path, repeats: int = 1
) -> tuple[np.ndarray, float]:
    """The features, and the processor seconds that they took."""
    with tempfile.TemporaryDirectory() as folder:
        given, taken = Path(folder, "segments.npy"), Path(folder, "features.npy")
        np.save(given, segments)
        command = [
            aeon_python,
            Path(__file__).with_name("minirocket_features.py"),
            given,
            taken,
            str(repeats),
        ]
        seconds = float(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
        return np.load(taken), seconds
