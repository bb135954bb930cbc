"""`pulse-forest`: the line paper's pulse statistics in its forest."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from emilab.core.progress import InnerProgress, Progress
from emilab.core.recording import Floats, Recording
from emilab.dsp.denoise import area_of
from emilab.dsp.pulses.detector import recording_pulses
from emilab.dsp.pulses.settings import BY_ENERGY, PAPER
from emilab.dsp.pulses.table import SignalPulses
from emilab.learn.dataset import Bag, Dataset
from emilab.learn.methods.base import Method, Options
from emilab.learn.methods.papers.forest import LINE_FOREST, Forest, forest_vote
from emilab.learn.methods.votes import RowVote, training_rows

HEIGHT_COLUMNS = (4, 5, 6, 11, 12, 13)

_SHORTEST_S = 0.015


class PulseForest(Method):
    resampled = False
    fitted_type = RowVote | Forest
    level_columns = HEIGHT_COLUMNS

    def extract(self, recording: Recording, detector: Any, progress: Progress) -> Sequence[Bag]:
        return too_short(recording) or whole_bags(recording, pulse_rows(recording, self.options, progress))

    def feature_names(self, width: int) -> Sequence[str]:
        names = [
            "pulses",
            *(f"{how}_{what}" for what in ("width_us", "height") for how in ("mean", "max", "min")),
        ]
        return [f"area{area}_{name}" for area in (1, 2) for name in names]

    def fit(self, data: Dataset, progress: Progress, seed: int = 0) -> RowVote:
        table = training_rows(data, self.options.class_weights)
        return forest_vote(table, len(data.harmful), LINE_FOREST, progress, seed)


def create(name: str, options: Options) -> Method:
    return PulseForest(options)


def too_short(recording: Recording) -> list[Bag]:
    """Return a refusal for each signal if the recording cannot hold both areas, and otherwise nothing."""
    duration_s = recording.length / recording.rate_hz
    reason = f"It lasts {duration_s * 1e3:.3g} ms, and this method needs a mains cycle."
    return [Bag.empty(reason) for _ in recording.channels if duration_s < _SHORTEST_S]


def whole_bags(recording: Recording, features: Floats) -> list[Bag]:
    """Return a bag of one row for each signal."""
    return [Bag(row[np.newaxis].astype(np.float32), np.array([[0, recording.length]])) for row in features]


def pulse_rows(recording: Recording, options: Options, progress: Progress) -> Floats:
    """Return the statistics, shape (signals, 14), by the paper's detector whatever the project's settings are."""
    settings = replace(PAPER, wavelet=BY_ENERGY) if options.wavelet_by_energy else PAPER
    found = recording_pulses(recording, settings, "line", InnerProgress(progress))
    return np.array([area_statistics(found[channel]) for channel in recording.channels])


def area_statistics(signal: SignalPulses) -> Floats:
    """Return for each area the kept pulses a cycle, and the mean, max and min of width in µs and of height."""
    kept = signal.pulses[signal.pulses.kept]
    area = area_of(kept.phase_deg, signal.areas_deg)
    statistics = np.zeros((2, 7))
    for number, row in enumerate(statistics):
        if len(pulses := kept[area == number]):
            row[0] = len(pulses) / max(signal.mains.cycles, 1)
            measures = (pulses.width_s * 1e6, pulses.height)
            row[1:] = [summary(values) for values in measures for summary in (np.mean, np.max, np.min)]
    return statistics.ravel()
