"""`pulse-pattern`, the default for lines: the kinds, phases and shapes of pulses, beside the other phases'."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Recording
from emilab.dsp.features.line_pulses import pattern_features
from emilab.dsp.pulses.detector import detect, synchronise
from emilab.dsp.pulses.rules import judge
from emilab.dsp.pulses.settings import PulseSettings
from emilab.learn.dataset import Bag, Dataset
from emilab.learn.methods.base import Method, Options
from emilab.learn.methods.default.classifier import DefaultClassifier, fit_classifier

_SHORTEST_S = 0.015


class PulsePattern(Method):
    version = 9
    fitted_type = DefaultClassifier
    multi_label = True
    fault_stands_alone = True
    resampled = False
    uses_detector = True
    compares_phases = True

    def extract(self, recording: Recording, detector: Any, progress: Progress) -> Sequence[Bag]:
        if (duration_s := recording.length / recording.rate_hz) < _SHORTEST_S:
            reason = f"It lasts {duration_s * 1e3:.3g} ms, and this method needs a mains cycle."
            return [Bag.empty(reason) for _ in recording.channels]
        settings = PulseSettings.from_json(detector)
        detected = detect(recording, settings, Progress(lambda *_: progress.check()))
        found = judge(synchronise(recording, detected), settings, "line")
        rows = pattern_features(found, settings).astype(np.float32)
        return [Bag(row[np.newaxis], np.array([[0, recording.length]])) for row in rows]

    def fit(self, data: Dataset, progress: Progress, seed: int = 0) -> DefaultClassifier:
        return fit_classifier(data, self.options.class_weights, progress)


def create(name: str, options: Options) -> Method:
    return PulsePattern(options)
