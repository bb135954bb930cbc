import numpy as np
import pytest

from emilab.core.recording import Details, Recording, Signal, Span
from emilab.dsp.levels import phase_density, pulse_readouts, pulses_per_cycle, repeating_height, rms_level
from emilab.dsp.pulses.detector import recording_pulses
from tests.dsp.pulses.signals import added, decaying, rayleigh


@pytest.mark.parametrize(
    ("unit", "text"),
    [
        ("µV", "0.0 dBµV"),
        ("mV", "60.0 dBµV"),
        ("V", "120.0 dBµV"),
        (None, "0.0 dB (relative)"),
        ("A", "0.0 dB (relative)"),
    ],
)
def test_level_is_in_dbuv_only_for_a_voltage(unit, text):
    sine = np.sqrt(2) * 1.0001 * np.sin(np.arange(600_000) * 2 * np.pi / 100)
    assert str(rms_level(Signal("", sine, unit))) == text


def test_level_of_the_lowest_int8_and_of_silence():
    assert rms_level(Signal("", np.full(9, -128, np.int8))).decibels == pytest.approx(42.144, abs=1e-3)
    assert str(rms_level(Signal("", np.zeros(9), "V"))) == "silent"


def test_pulse_rates():
    heights = np.random.default_rng(0).permutation(np.arange(1.0, 101))
    assert pulses_per_cycle(1000, 10, 50) == 2
    assert repeating_height(heights, 2.0) == 81
    assert repeating_height(heights, 0.3) == 98
    assert repeating_height(heights, 10.0) == 1
    assert repeating_height(heights, 10.1) is None
    assert repeating_height(heights, 0.02) is None


@pytest.mark.parametrize("log", [False, True])
def test_density_is_the_two_dimensional_histogram(log):
    random = np.random.default_rng(0)
    phase_deg, heights = random.uniform(0, 360, 5000), random.lognormal(size=5000)
    density = phase_density(phase_deg, heights, log=log)
    expected = np.histogram2d(heights, phase_deg, [density.height_edges, np.linspace(0, 360, 121)])[0]
    assert np.array_equal(density.counts, expected)
    assert density.counts.sum() == 5000
    assert not phase_density(np.zeros(0), np.zeros(0), log=log).counts.any()


def test_the_rate_above_a_stated_level_does_not_follow_the_noise_floor():
    shapes = {240 * number + 50: decaying((8, 30, 300, 8)[number % 4], 0.7) for number in range(200)}
    readouts = []
    for floor in (0.3, 3):
        signal = Signal("", added(floor * rayleigh(48_000), shapes), "mV")
        found = recording_pulses(Recording((signal,), 24e3, details=Details(mains_hz=50)))[0]
        readouts.append(pulse_readouts(found))
        assert pulse_readouts(found, stated_level=20_000).per_cycle_above == pytest.approx(1, rel=0.01)
        in_span = pulse_readouts(found, Span(480, 720))
        assert (in_span.pulse_count, in_span.stated_level) == (1, 100)
        assert in_span.per_cycle == pytest.approx(2, rel=0.01)
    assert [each.per_cycle for each in readouts] == pytest.approx([2, 1], abs=0.1)
    assert [each.per_cycle_above for each in readouts] == pytest.approx([0.5, 0.5], rel=0.01)
