"""`pulse-forest`: the line paper's pulse statistics in its forest."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Recording
from emilab.dsp.denoise import area_of
from emilab.dsp.pulses.detector import recording_pulses
from emilab.dsp.pulses.settings import BY_ENERGY, PAPER
from emilab.dsp.pulses.table import SignalPulses
from emilab.learn.estimators import RowVote, training_table
from emilab.learn.method import Block, FitTask, Method, Options, Rows, SampleSource, no_rows
from emilab.learn.methods.papers.forest import LINE_FOREST, fit_forest
from emilab.learn.methods.slow_fit import SlowFit

HEIGHT_COLUMNS = (4, 5, 6, 11, 12, 13)

_SHORTEST_S = 0.015


class PulseForest(SlowFit):
    resampled = False
    level_columns = HEIGHT_COLUMNS

    def __init__(self, options: Options) -> None:
        super().__init__()
        self._options = options

    def extract(self, source: SampleSource) -> Sequence[Rows]:
        return too_short(source.recording) or whole_rows(source.recording, pulse_rows(source, self._options))

    def fit_anew(self, training: Sequence[Block], task: FitTask) -> RowVote:
        return fit_line_forest(training, task)


def create(name: str, options: Options) -> Method:
    return PulseForest(options)


def fit_line_forest(training: Sequence[Block], task: FitTask) -> RowVote:
    return RowVote(fit_forest(training_table(training, task), LINE_FOREST, task.progress), len(task.harmful))


def too_short(recording: Recording) -> list[Rows]:
    """A refusal for each signal if the recording cannot hold both areas, and otherwise nothing."""
    duration_s = recording.length / recording.rate_hz
    reason = f"It lasts {duration_s * 1e3:.3g} ms, and this method needs a mains cycle."
    return [no_rows(reason) for _ in recording.channels if duration_s < _SHORTEST_S]


def whole_rows(recording: Recording, features: Floats) -> list[Rows]:
    """One row for each signal."""
    return [Rows(row[np.newaxis].astype(np.float32), np.array([[0, recording.length]])) for row in features]


def pulse_rows(source: SampleSource, options: Options) -> Floats:
    """(signals, 14), by the paper's detector and rules whatever the project's own settings are."""
    settings = replace(PAPER, wavelet=BY_ENERGY) if options.wavelet_by_energy else PAPER
    found = recording_pulses(source.recording, settings, "line", Progress(lambda *_: source.progress.check()))
    return np.array([area_statistics(found[channel]) for channel in source.recording.channels])


def area_statistics(signal: SignalPulses) -> Floats:
    """For each area: kept pulses a cycle, and the mean, max and min of width in µs and of height."""
    kept = signal.pulses[signal.pulses.kept]
    area = area_of(kept.phase_deg, signal.areas_deg)
    statistics = np.zeros((2, 7))
    for number, row in enumerate(statistics):
        if len(pulses := kept[area == number]):
            row[0] = len(pulses) / max(signal.mains.cycles, 1)
            measures = (pulses.width_s * 1e6, pulses.height)
            row[1:] = [summary(values) for values in measures for summary in (np.mean, np.max, np.min)]
    return statistics.ravel()
