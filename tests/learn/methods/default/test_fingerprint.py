from dataclasses import replace

import numpy as np
import pytest

from benchmarks.default_models import fitted, ids, judged, measured
from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Signal
from emilab.learn.catalog import create_method
from emilab.learn.methods.base import Options
from emilab.simulate.emi import EMI_CLASSES, Circumstances, simulate_emi
from tests.learn.surveys import new_trainer

RATE_HZ = 24_000
METHOD = create_method("fingerprint", Options())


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
def model():
    rows = [
        (simulate_emi(name, seed, asset=str(seed), duration_s=1), name)
        for name in EMI_CLASSES
        for seed in range(8)
    ]
    return fitted(rows, "fingerprint")


def accuracy(model, rows):
    return np.mean([{each.class_id} == ids(name) for one, name in rows for each in judged(model, [one])])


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
    rows = [
        (
            Recording((Signal("", ringing(seed, **(one, other)[seed % 2]), "µV"),), RATE_HZ, str(seed)),
            "ab"[seed % 2],
        )
        for seed in range(26)
    ]
    assert accuracy(fitted(rows[:6], "fingerprint"), rows[6:]) >= 0.95


@pytest.mark.parametrize(("duration_s", "least"), [(1, 0.85), (0.17, 0.7)])
def test_the_nine_classes_are_told_apart_on_other_assets(model, duration_s, least):
    rows = [
        (simulate_emi(name, seed, duration_s=duration_s), name)
        for name in EMI_CLASSES
        for seed in range(50, 55)
    ]
    assert accuracy(model, rows) >= least


def test_labels_of_one_class_each_teach_two_at_once(model):
    mixed = [
        simulate_emi("PD", seed, duration_s=1, circumstances=Circumstances("Exciter"))
        for seed in range(50, 60)
    ]
    answers = judged(model, mixed)
    assert all(each.is_harmful for each in answers)
    assert np.mean([ids("PD", "Exciter") <= set(each.class_ids) for each in answers]) >= 0.5


@pytest.mark.parametrize("name", ["PD", "Micro sparking", "Arcing"])
def test_a_fault_of_one_second_in_ten_is_found_where_it_is(model, name):
    (answer,) = judged(model, [simulate_emi(name, 51, circumstances=Circumstances("Exciter", (6.4, 7.4)))])
    assert answer.is_harmful and ids("Exciter") <= set(answer.class_ids)
    assert np.divide(answer.found[0].span, RATE_HZ) == pytest.approx([6.4, 7.4], abs=0.7)


def test_a_signal_without_features_says_why():
    for values, reason in [(np.arange(599.0), "599 samples"), (np.ones(5000), "silent")]:
        assert reason in METHOD.extract(Recording((Signal("", values),), RATE_HZ), None, Progress())[0].reason


@pytest.mark.parametrize("details", [Details(), Details(layout="prps", mains_hz=60)])
def test_every_feature_has_a_name_of_its_own(details):
    recording = replace(simulate_emi("PD", duration_s=0.5), details=details)
    width = METHOD.extract(recording, None, Progress())[0].rows.shape[1]
    names = METHOD.feature_names(width)
    assert len(set(names)) == width and names[0] == "level_0"


@pytest.mark.parametrize("name", ["acoustic", "defects"])
def test_three_recordings_a_class_reach_95_percent_on_measured_sets(shared, name):
    rows, trainer, right = measured(name, shared), new_trainer(), []
    for draw in range(4):
        order = [rows[index] for index in np.random.default_rng(draw).permutation(len(rows))]
        few = [row for kind in {kind for _, kind in rows} for row in [r for r in order if r[1] == kind][:3]]
        right.append(accuracy(fitted(few, "fingerprint", trainer), [row for row in rows if row not in few]))
    assert np.mean(right) >= 0.95
