import numpy as np
import pytest

from emilab.core.recording import Signal
from emilab.dsp.arrays import nearest
from emilab.dsp.pulses.detector import recording_pulses, signal_pulses
from emilab.dsp.pulses.envelope import is_envelope
from emilab.simulate.emi import simulate_emi_with_bursts
from tests.dsp.pulses.signals import added, decaying, noise, rayleigh, sine


@pytest.mark.parametrize(
    ("values", "rate_hz", "expected"),
    [
        (rayleigh(24_000), 24e3, True),
        (rayleigh(24_000) - 1.25, 24e3, True),
        (added(20 + noise(24_000), {900: decaying(50)}), 24e3, True),
        (added(noise(24_000), {900: decaying(50)}), 24e3, False),
        (2048 + noise(24_000), 24e3, False),
        (128 + 120 * sine(24_000, 24e3), 24e3, False),
        (rayleigh(24_000), 20e6, False),
    ],
    ids=[
        "magnitude",
        "less its mean",
        "with a carrier",
        "one pulse",
        "unsigned noise",
        "unsigned sine",
        "fast",
    ],
)
def test_an_envelope_is_told_from_a_signal_that_swings_both_ways(values, rate_hz, expected):
    assert is_envelope(Signal("", values), rate_hz) is expected


@pytest.mark.parametrize(
    "values",
    [rayleigh(100_000), np.abs(noise(100_000)), rayleigh(100_000) * (np.arange(100_000) // 30_000 % 2)],
    ids=["Rayleigh", "rectified", "with silences"],
)
def test_noise_has_no_pulses(values):
    assert len(signal_pulses(values, 24e3).pulses) <= 1


def test_heights_are_from_the_baseline_and_have_no_polarity():
    found = signal_pulses(added(100 + noise(24_000), {900: decaying(50), 5000: decaying(80, 30)}), 24e3)
    assert found.pulses.sample == pytest.approx([900, 5000], abs=1)
    assert found.pulses.amp1 == pytest.approx([50, 80], abs=3)
    assert found.pulses.width_s * 24e3 == pytest.approx([2, 21], abs=2)
    assert found.pulses.ratio.tolist() == [np.inf, np.inf]
    assert found.polarity_agreement is None


@pytest.mark.parametrize("name", ["PD", "Exciter", "Minor PD"])
def test_one_pulse_for_each_simulated_impulse(name):
    recording, bursts = simulate_emi_with_bursts(name, 2, duration_s=3)
    pulses = recording_pulses(recording)[0].pulses
    samples = pulses.sample[pulses.kept]
    gaps = np.diff(bursts.sample, prepend=-9, append=10**9)
    clear = bursts.sample[(bursts.height_uv > 6 * bursts.noise_uv) & (gaps[:-1] > 5) & (gaps[1:] > 5)]
    assert np.mean(np.abs(samples[nearest(samples, clear)] - clear) <= 2) > 0.98
    assert np.mean(np.abs(bursts.sample[nearest(bursts.sample, samples)] - samples) <= 2) > 0.98


def test_an_arc_is_one_pulse_although_it_flickers():
    middles = np.arange(1000, 48_000, 2000)
    power = added(np.ones(48_000), {middle - 100: 400 * np.hanning(200) ** 2 for middle in middles})
    assert signal_pulses(np.sqrt(power) * rayleigh(48_000), 24e3).pulses.sample == pytest.approx(
        middles, abs=60
    )


def test_noise_on_a_long_tail_makes_no_more_pulses():
    starts = np.arange(1000, 99_000, 2000)
    values = np.hypot(added(noise(100_000), dict.fromkeys(starts, decaying(300, 40))), noise(100_000, 1))
    assert len(signal_pulses(values, 192e3).pulses) == pytest.approx(len(starts), abs=2)
