from dataclasses import replace

import numpy as np
import pytest

from benchmarks import fingerprint_sets
from benchmarks.fingerprint_accuracy import error
from benchmarks.fingerprint_peers import Ours
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.learn.method import Block, FitTask, Item, SampleSource
from emilab.learn.methods.fingerprint import Fingerprint
from emilab.simulate.emi import EMI_CLASSES, simulate_emi

RATE_HZ = 24_000


def rows_of(values):
    return Fingerprint().extract(SampleSource(Recording((Signal("", values),), RATE_HZ), None, Progress()))[0]


def item(rows, class_index=-1, name=None):
    name = name or str(float(rows.sum()))
    return Item(name, name, 0, rows, None, name, class_index)


def heard(values, class_index=-1):
    return item(rows_of(values).values, class_index)


def points(values, classes):
    """Items of one row each, with made-up features."""
    rows = np.column_stack([values, np.ones(len(values)), np.zeros(len(values))]).astype(np.float32)
    return [
        item(row[None], int(one), str(index))
        for index, (row, one) in enumerate(zip(rows, classes, strict=True))
    ]


def predict(training, judged, blocks=1, class_count=9, balanced=False):
    task = FitTask(np.zeros(class_count, bool), balanced, None, None, Progress())
    model = Fingerprint().fit([Block(training[start::blocks]) for start in range(blocks)], task)
    return model.predict(Block(judged), Progress())


def accuracy(training, judged, **options):
    return np.mean(predict(training, judged, **options).scores.argmax(axis=1) == Block(judged).classes)


def ringing(seed, tone_hz=3000, per_s=None, backwards=False, gain=1.0, tied=False):
    """Ringing pulses in noise, at a gain, rate and mains frequency of their own."""
    random, steps = np.random.default_rng(seed), np.arange(120)
    time_s = np.arange(0, 0.5, 1 / per_s) if per_s else random.uniform(0, 0.5, random.integers(70, 130))
    if tied:
        mains_hz = random.choice([50, 60])
        time_s = (np.floor(time_s * mains_hz) + random.uniform(0, 0.2, len(time_s))) / mains_hz
    train = np.bincount((time_s * RATE_HZ).astype(int), random.lognormal(0, 0.3, len(time_s)), 12_000)
    shape = np.exp(-steps / 12) * np.sin(2 * np.pi * tone_hz * random.uniform(0.97, 1.03) * steps / RATE_HZ)
    values = np.convolve(train, shape[::-1] if backwards else shape) + random.normal(0, 0.05, 12_119)
    return gain * random.lognormal(0, 0.2) * values


@pytest.fixture(scope="module")
def simulated():
    def made(seeds):
        return [
            heard(simulate_emi(name, seed, duration_s=1).signals[0].values, index)
            for index, name in enumerate(EMI_CLASSES)
            for seed in seeds
        ]

    return made(range(8)), made(range(50, 55))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ({}, {"tone_hz": 4000}),
        ({"per_s": 140}, {"per_s": 190}),
        ({}, {"backwards": True}),
        ({}, {"gain": 8}),
        ({}, {"tied": True}),
    ],
    ids=["spectrum", "rhythm", "pulse shape", "level", "mains pattern"],
)
def test_three_labels_a_class_teach_any_one_difference(one, other):
    items = [heard(ringing(seed, **(one, other)[seed % 2]), seed % 2) for seed in range(26)]
    assert accuracy(items[:6], items[6:]) >= 0.95


def test_the_nine_classes_are_told_apart_on_other_assets(simulated):
    assert accuracy(*simulated) >= 0.85


def test_a_class_with_one_label_is_still_suggested_beside_larger_ones(simulated):
    training, judged = simulated
    recalls = [
        accuracy(
            [one for one in training if one.class_index != index] + [training[8 * index]],
            [one for one in judged if one.class_index == index],
        )
        for index in range(len(EMI_CLASSES))
    ]
    assert np.mean(recalls) >= 0.45


def test_short_captures_are_judged_by_a_model_of_longer_ones(simulated):
    short = [
        heard(simulate_emi(name, seed, duration_s=0.17).signals[0].values, index)
        for index, name in enumerate(EMI_CLASSES)
        for seed in range(60, 64)
    ]
    assert accuracy(simulated[0], short) >= 0.8


def test_a_long_recording_does_not_outweigh_a_short_one(simulated):
    training, judged = simulated
    longer = [replace(training[0], rows=np.repeat(training[0].rows, 3600, axis=0)), *training[1:]]
    assert predict(longer, judged).scores == pytest.approx(predict(training, judged).scores, abs=1e-3)


def test_a_source_that_comes_and_goes_is_known_by_when_it_is_there(simulated):
    values = simulate_emi("Exciter", 70, duration_s=2).signals[0].values
    background = np.random.default_rng(0).rayleigh(np.median(values), 7 * RATE_HZ)
    scores = predict(simulated[0], [heard(np.concatenate([background, values]))]).scores
    assert EMI_CLASSES[scores.argmax()] == "Exciter"


def test_a_class_left_out_or_a_stranger_lies_further_than_known_ones(simulated):
    training, judged = ([one for one in items if one.class_index != 6] for items in simulated)
    strangers = [heard(ringing(0)), heard(np.sin(np.arange(24_000) ** 2 / 2e4))]
    known, unknown = (
        predict(training, judged),
        predict(training, [one for one in simulated[1] if one.class_index == 6]),
    )
    assert unknown.distance.min() > 2 * np.median(known.distance)
    assert predict(training, strangers).distance.min() > np.quantile(known.distance, 0.97)
    assert np.isneginf(unknown.scores[:, 6]).all() and np.isfinite(np.delete(unknown.scores, 6, 1)).all()


def test_a_stranger_lies_far_though_it_differs_in_nothing_that_tells_the_classes_apart():
    random, classes = np.random.default_rng(0), np.arange(100) % 2
    values = random.normal(0, 0.1, (100, 300))
    values[:, :200] += classes[:, None]
    values[90:, -5:] += 2
    items = points(values, classes)
    distance = predict(items[:60], items[60:]).distance
    assert distance[30:].min() > 2 * distance[:30].max()


def test_blocks_and_order_play_no_part(simulated):
    training, judged = simulated
    split = predict(training[::-1], judged, blocks=5).scores
    assert split == pytest.approx(predict(training, judged).scores, abs=1e-3)


def test_a_rare_class_and_one_of_two_kinds_survive_thousands_of_labels():
    random = np.random.default_rng(0)

    def made(counts):
        kinds = np.repeat(np.arange(4), counts)
        centres = np.array([[0, 0], [6, 0], [-6, 0], [0, 6]])[kinds]
        return points(
            np.pad(centres, ((0, 0), (0, 18))) + random.normal(size=(len(kinds), 20)),
            np.array([0, 1, 1, 2])[kinds],
        )

    training = made([2400, 300, 300, 5])
    assert accuracy(training, made([100, 100, 100, 0]), blocks=7) >= 0.97
    assert accuracy(training, made([0, 0, 0, 100]), blocks=7) >= 0.9


@pytest.mark.parametrize("count", [2, 600])
def test_equal_signals_of_two_classes_give_no_preference(count):
    items = points(np.full((count, 20), 3.0), np.arange(count) % 2)
    prediction = predict(items, items[:1], class_count=2)
    assert prediction.scores == pytest.approx(0, abs=0.05)
    assert 0 < prediction.distance[0] < np.inf


def test_a_signal_without_features_says_why():
    assert "599 samples" in rows_of(np.arange(599.0)).reason
    assert "silent" in rows_of(np.ones(5000)).reason


@pytest.mark.parametrize("name", ["acoustic", "defects"])
def test_three_recordings_a_class_reach_95_percent_on_measured_sets(shared, name):
    data = fingerprint_sets.measured(name)
    assert error(data, Ours("fingerprint", data), 3) <= 0.05
