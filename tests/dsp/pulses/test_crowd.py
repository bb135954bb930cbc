import numpy as np
import pytest
from scipy.signal import filtfilt, firwin

from emilab.dsp.arrays import nearest
from emilab.dsp.pulses.detector import recording_pulses, signal_pulses
from emilab.simulate.emi import simulate_emi_with_bursts
from tests.dsp.pulses.signals import added, decaying, noise, rayleigh, sine


def as_it_is(values):
    return values


def through_an_audio_filter(values):
    return filtfilt(firwin(61, 0.35), 1, values)


def shares_matched(found, true):
    return [np.mean(np.abs(b[nearest(b, a)] - a) <= 2) for a, b in ((true, found), (found, true))]


@pytest.mark.parametrize("receiver", [as_it_is, through_an_audio_filter])
@pytest.mark.parametrize(("hz", "height"), [(50, 6), (60.1, 6), (50, 17)])
def test_each_spark_of_a_train_that_fills_most_of_the_cycle(receiver, hz, height):
    turns = (np.arange(95)[:, None] / 2 + 0.05 + np.arange(20) * 0.018).ravel()
    starts = (turns / hz * 24e3 + noise(len(turns), 1, 0.7)).astype(int)
    heights = height * (1 + noise(len(starts), 2, 0.15))
    sparks = {start: decaying(each, 1.4) for start, each in zip(starts, heights, strict=True)}
    found = signal_pulses(receiver(added(rayleigh(starts[-1] + 60), sparks)), 24e3)
    assert min(shares_matched(found.pulses.sample, starts)) > 0.93
    assert found.mains.hz == pytest.approx(hz, abs=0.03)


def test_sparks_on_three_phases_that_leave_no_lull():
    recording, bursts = simulate_emi_with_bursts("Micro sparking", 3, duration_s=2)
    shown, true = shares_matched(recording_pulses(recording)[0].pulses.sample, bursts.sample)
    assert shown > 0.75  # Sparks of different phases often overlap.
    assert true > 0.98


@pytest.mark.parametrize("receiver", [as_it_is, through_an_audio_filter])
@pytest.mark.parametrize("length", [4800, 48_000])
def test_noise_with_hum_has_no_pulses(receiver, length):
    hum = sine(length, 24e3, 100)
    for values in (rayleigh(length) * (1 + 0.2 * hum), rayleigh(length) + 1 + hum):
        assert len(signal_pulses(receiver(values), 24e3).pulses) <= 2


def test_an_arc_in_each_half_cycle_is_no_train():
    middles = np.arange(120, 24_000, 240)
    power = added(np.ones(24_000), {middle - 50: 150 * np.hanning(100) ** 2 for middle in middles})
    found = signal_pulses(np.sqrt(power) * rayleigh(24_000), 24e3)
    assert found.pulses.sample == pytest.approx(middles, abs=35)
