from dataclasses import replace

import numpy as np
import pytest
from scipy.ndimage import uniform_filter1d

from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.dsp.pulses.detector import signal_pulses
from emilab.dsp.pulses.settings import DEFAULT
from emilab.learn.catalog import create_method
from emilab.learn.dataset import Dataset
from emilab.learn.methods.base import Options
from emilab.simulate.line import LINE_CLASSES, simulate_line
from tests.dsp.pulses.signals import noise

METHOD = create_method("pulse-pattern", Options())


def features(recording, detector=None):
    return np.concatenate([bag.rows for bag in METHOD.extract(recording, detector, Progress())])


@pytest.fixture(scope="module")
def phases():
    """For each of six assets, the phases of one capture of each class."""
    lines = [simulate_line(name, 0, asset=asset, rate_hz=10e6) for asset in "ABCDEF" for name in LINE_CLASSES]
    bags = [bag for line in lines for bag in METHOD.extract(line.recording, None, Progress())]
    targets = np.equal.outer([name for line in lines for name in line.classes], LINE_CLASSES).astype(np.int8)
    numbers = np.arange(len(bags))
    return Dataset(bags, targets, np.ones(len(bags)), numbers // 21, numbers, np.arange(7) > 0)


@pytest.mark.parametrize(("taught", "least"), [(1, 0.8), (4, 0.9)])
def test_classes_are_told_on_other_assets(phases, taught, least):
    training, tested = (
        phases.subset(np.flatnonzero((phases.groups < taught) == side)) for side in (True, False)
    )
    probabilities = METHOD.fit(training, Progress()).predict(list(tested.bags)).probabilities
    truth, answered = tested.targets.argmax(axis=1), probabilities.argmax(axis=1)
    assert np.mean(answered == truth) >= least
    assert np.mean((answered > 0) == (truth > 0)) >= 0.9
    assert (probabilities[:, 0] + probabilities[:, 1:].max(axis=1) <= 1 + 1e-9).all()


def test_features_ignore_gain_and_hardly_notice_rate_or_starting_phase():
    line = simulate_line("an5", 1, start_deg=0)
    faulted, rows = line.classes.index("an5"), features(line.recording)
    louder = tuple(replace(signal, scale=1000 * signal.scale) for signal in line.recording.signals)
    assert features(replace(line.recording, signals=louder)) == pytest.approx(rows, abs=1e-4)
    faster = features(simulate_line("an5", 1, rate_hz=40e6, start_deg=100).recording)
    assert np.abs(faster - rows)[faulted].mean() < 0.1


def test_rejected_pulses_count_too():
    recording = simulate_line("an5", 1, rate_hz=10e6).recording
    rejecting_all = features(recording, replace(DEFAULT, max_height=0.01).to_json())
    silent = features(recording, replace(DEFAULT, threshold=1000).to_json())
    assert np.abs(rejecting_all - silent).max(axis=1).min() > 2


def test_any_number_of_phases_with_or_without_pulses_gives_like_rows():
    three = features(simulate_line("an0", rate_hz=5e6).recording)
    for values in (noise(100_000), np.zeros(100_000)):
        row = features(Recording((Signal("", values),), 5e6))
        assert row.shape == (1, three.shape[1])
        assert not row.any()
    (refusal,) = METHOD.extract(Recording((Signal("", noise(1000)),), 5e6), None, Progress())
    assert "mains cycle" in refusal.reason


@pytest.mark.parametrize("name", ["an1", "an3", "an5"])
def test_a_fault_is_not_cleared_once_its_pulses_outgrow_the_sine(phases, name):
    model = METHOD.fit(phases, Progress())
    for seed in range(3):
        line = simulate_line(name, seed, asset="G", rate_hz=10e6, radio=0)
        sines = [uniform_filter1d(signal.values, 2000) for signal in line.recording.signals]
        grown = tuple(
            Signal("", sine + 8 * (one.values - sine))
            for one, sine in zip(line.recording.signals, sines, strict=True)
        )
        output = model.predict(METHOD.extract(replace(line.recording, signals=grown), None, Progress()))
        assert output.probabilities[line.classes.index(name), 1:].sum() > 0.5


def test_a_pulse_that_barely_passes_the_threshold_barely_counts():
    values = noise(100_000)
    values[50_000] += 40 * values.std()
    (strength,) = signal_pulses(values, 5e6).pulses.strength
    clear, barely = (
        features(
            Recording((Signal("", values),), 5e6), replace(DEFAULT, threshold=share * strength).to_json()
        )
        for share in (0.5, 0.99)
    )
    own_rate = 2
    assert barely[0, own_rate] < 0.05 and clear[0, own_rate] == pytest.approx(np.log(2), abs=0.1)
