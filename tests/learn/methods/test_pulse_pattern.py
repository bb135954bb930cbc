from dataclasses import replace

import numpy as np
import pytest

from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.dsp.pulses.settings import DEFAULT
from emilab.learn.catalog import create_method
from emilab.learn.method import Block, FitTask, Item, Options, SampleSource
from emilab.simulate.line import LINE_CLASSES, simulate_line
from tests.dsp.pulses.signals import noise

METHOD = create_method("pulse-pattern", Options())
TASK = FitTask(np.arange(len(LINE_CLASSES)) > 0, False, None, None, Progress())


def features(recording, detector=None):
    return np.concatenate(
        [rows.values for rows in METHOD.extract(SampleSource(recording, detector, Progress()))]
    )


def item(row, class_index):
    return Item("", "", 0, row[None].astype(np.float32), None, "", class_index)


@pytest.fixture(scope="module")
def assets():
    """For each of six assets, the phases of one capture of each class."""
    lines = [
        [simulate_line(name, 0, asset=asset, rate_hz=10e6) for name in LINE_CLASSES] for asset in "ABCDEF"
    ]
    return [
        [
            item(row, LINE_CLASSES.index(name))
            for line in captures
            for row, name in zip(features(line.recording), line.classes, strict=True)
        ]
        for captures in lines
    ]


def answers(training, tested):
    return METHOD.fit([Block(training)], TASK).predict(Block(tested), Progress()).scores.argmax(axis=1)


@pytest.mark.parametrize(("taught", "least"), [(1, 0.8), (4, 0.9)])
def test_classes_are_told_on_other_assets(assets, taught, least):
    training, tested = (
        [each for asset in side for each in asset] for side in (assets[:taught], assets[taught:])
    )
    truth, answered = Block(tested).classes, answers(training, tested)
    assert np.mean(answered == truth) >= least
    assert np.mean((answered > 0) == (truth > 0)) >= 0.9


def test_one_label_of_each_of_two_classes_is_enough_and_other_classes_are_never_answered(assets):
    training = [next(each for each in assets[0] if each.class_index == index) for index in (0, 5)]
    tested = [each for asset in assets[1:] for each in asset if each.class_index in (0, 5)]
    assert np.mean(answers(training, tested) == Block(tested).classes) >= 0.9
    prediction = METHOD.fit([Block(training)], TASK).predict(Block(assets[1]), Progress())
    assert np.isfinite(prediction.scores).all(axis=0).tolist() == [index in (0, 5) for index in range(7)]


def test_a_rare_class_is_learned_among_thousands_of_labels(assets):
    random, everything = np.random.default_rng(0), [each for asset in assets for each in asset]
    healthy, rare = ([each.rows[0] for each in everything if each.class_index == index] for index in (0, 3))
    training = [item(healthy[number % 50] + random.normal(0, 0.1, len(rare[0])), 0) for number in range(2000)]
    training += [item(row, 3) for row in rare[:4]]
    assert answers(training, [item(row, -1) for row in (*rare[4:], *healthy[50:])]).tolist() == [3, 3] + [
        0
    ] * (len(healthy) - 50)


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
    (refusal,) = METHOD.extract(SampleSource(Recording((Signal("", noise(1000)),), 5e6), None, Progress()))
    assert "mains cycle" in refusal.reason
