"""`fingerprint`, the default for EMI recordings."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Span
from emilab.dsp.features.fingerprint.segment import LEVEL_FEATURES, SHORTEST_SEGMENT
from emilab.dsp.features.fingerprint.stretches import fingerprints, segment_parts
from emilab.learn.dataset import Bag, Dataset, Mixture
from emilab.learn.methods.base import SILENT, Method, Options
from emilab.learn.methods.default import mixtures
from emilab.learn.methods.default.classifier import DefaultClassifier, fit_classifier


class FingerprintMethod(Method):
    version = 7
    fitted_type = DefaultClassifier
    multi_label = True
    level_columns = tuple(range(LEVEL_FEATURES))

    def extract(self, recording: Recording, detector: Any, progress: Progress) -> Sequence[Bag]:
        if recording.length < SHORTEST_SEGMENT:
            reason = f"It has {recording.length} samples, and a fingerprint needs {SHORTEST_SEGMENT}."
            return [Bag.empty(reason) for _ in recording.channels]
        found = (
            fingerprints(recording.signals[channel].values, recording.rate_hz, recording.details, progress)
            for channel in recording.channels
        )
        return [Bag(each.rows, each.spans) if each else Bag.empty(SILENT) for each in found]

    def feature_names(self, width: int) -> Sequence[str]:
        values, span = np.arange(float(SHORTEST_SEGMENT)), Span(0, SHORTEST_SEGMENT)
        for details in (Details(), Details(layout="prps", mains_hz=50)):
            parts = segment_parts(values, span, SHORTEST_SEGMENT, details).items()
            names = [
                f"{name.replace(' ', '_')}_{index}" for name, part in parts for index in range(part.size)
            ]
            if len(names) == width:
                return names
        return super().feature_names(width)

    def fit(self, data: Dataset, progress: Progress, seed: int = 0) -> DefaultClassifier:
        return fit_classifier(data, self.options.class_weights, progress)

    def plan_mixtures(self, data: Dataset) -> Sequence[Mixture]:
        return mixtures.plan_mixtures(data)

    def mix(self, parents: Sequence[Recording], recipe: str) -> Recording:
        return mixtures.mix(parents, recipe)


def create(name: str, options: Options) -> Method:
    return FingerprintMethod(options)
