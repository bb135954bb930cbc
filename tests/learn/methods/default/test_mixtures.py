import numpy as np
import pytest

from emilab.core.recording import Details, Recording, Signal
from emilab.learn.dataset import Dataset
from emilab.learn.methods.default.mixtures import mix, plan_mixtures


def planned(count, class_count=3):
    targets = np.eye(class_count, dtype=np.int8)[np.arange(count) % class_count]
    lots = np.random.default_rng(0).integers(2**32, size=1000)[:count]
    return plan_mixtures(
        Dataset([], targets, np.ones(count), np.arange(count), lots, np.ones(class_count, bool))
    )


def recording(values, **details):
    return Recording((Signal("", values),), 7680, details=Details(**details))


def test_every_pair_of_classes_is_mixed_and_a_new_label_changes_few_mixtures():
    before, after = planned(90), planned(91)
    kinds = {tuple(parent % 3 for parent in each.parents) for each in before}
    assert kinds == {(0,), (1,), (2,), (0, 1), (0, 2), (1, 2)}
    assert len(set(after) - set(before)) < len(before) / 20
    assert not planned(9) and len(planned(1000, 50)) <= 1500


def test_waveforms_add_within_hearing_of_each_other():
    tones = [gain * np.sin(2 * np.pi * hz * np.arange(7680) / 7680) for gain, hz in [(1, 500), (1000, 900)]]
    for recipe in "012":
        (signal,) = mix([recording(one) for one in tones], recipe).signals
        assert np.array_equal(signal.values, mix([recording(one) for one in tones], recipe).signals[0].values)
        spectrum = np.abs(np.fft.rfft(signal.values))
        assert abs(20 * np.log10(spectrum[500] / spectrum[900])) < 9


def test_envelopes_add_in_power_and_a_brief_source_is_not_missed():
    random = np.random.default_rng(0)
    steady, brief = random.rayleigh(1, (2, 81_920))
    brief[40_960:49_152] *= 10
    for recipe in "0123":
        (signal,) = mix([recording(steady), recording(brief)], recipe).signals
        assert signal.values.min() >= 0
        assert 0.2 < np.mean(signal.values**2) / (2 * (1 + 100)) < 2.2


def test_sequences_take_the_higher_pulse_and_keep_their_phases_within_15_degrees():
    stripes = [np.tile(50.0 * (np.arange(128) == place), 600) for place in (20, 90)]
    (signal,) = mix([recording(one, layout="prps", mains_hz=60) for one in stripes], "0").signals
    assert np.flatnonzero(signal.values.reshape(-1, 128).any(axis=0)) == pytest.approx([20, 90], abs=5)
