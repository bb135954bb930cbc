import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from emilab.core.recording import Details, Recording, Signal
from emilab.dsp.mains import assumed_mains, find_mains, find_sine, mains_from_envelope
from tests.dsp.pulses.signals import degrees_apart, noise, rayleigh, sine


@given(
    rate_hz=st.sampled_from([8e3, 44.1e3, 1e6, 5e6]),
    hz=st.sampled_from([50.0, 60.0]),
    start_deg=st.floats(0, 360),
    cycles=st.floats(0.85, 6),
    kind=st.sampled_from([np.int8, np.uint8, np.float32]),
)
def test_phase_counts_from_the_rising_zero(rate_hz, hz, start_deg, cycles, kind):
    length = int(cycles / hz * rate_hz)
    counts = np.rint(
        90 * sine(length, rate_hz, hz, start_deg) + noise(length) + (128 if kind is np.uint8 else -33)
    )
    found = find_sine(Signal("", counts.astype(kind), scale=0.5), rate_hz)
    samples = np.linspace(0, length - 1, 7)
    assert degrees_apart(found.phase_deg(samples), start_deg + 360 * hz * samples / rate_hz).max() < 1
    assert found.sine_amplitude == pytest.approx(45, rel=0.02)
    assert not found.relative


def test_a_negative_scale_turns_the_sine_over():
    found = find_sine(Signal("", sine(4000, 1e5), scale=-2), 1e5)
    assert found.phase_deg([0]) == pytest.approx(180, abs=0.1)


def test_a_drifting_sine_is_followed():
    time_s = np.arange(240_000) / 8e3
    turns = 50.1 * time_s + 0.4 * np.sin(time_s / 4)
    mains = find_sine(Signal("", np.sin(2 * np.pi * turns) + noise(len(turns), level=0.05)), 8e3)
    assert degrees_apart(mains.phase_deg(np.arange(len(turns))), 360 * turns).max() < 2
    assert mains.samples_at(mains.turns_at([0, 777, 200_000])) == pytest.approx([0, 777, 200_000])


def test_a_square_wave_serves_as_a_reference():
    found = find_sine(Signal("", np.sign(sine(24_000, 24e3, 60, 40))), 24e3, is_reference=True)
    assert degrees_apart(found.phase_deg([0, 12_000]), 40).max() < 1
    assert found.source == "reference"


@pytest.mark.parametrize(
    ("values", "rate_hz"),
    [
        (noise(100_000), 5e6),
        (np.zeros(100_000), 5e6),
        (rayleigh(24_000), 24e3),
        (noise(24_000) + sine(24_000, 24e3), 24e3),
        (sine(20_000, 5e6), 5e6),
        (sine(24_000, 24e3, 400), 24e3),
    ],
    ids=["noise", "constant", "envelope", "hum", "a fifth of a cycle", "another tone"],
)
def test_no_sine_is_invented(values, rate_hz):
    assert find_sine(Signal("", values), rate_hz) is None


def test_without_a_sine_the_length_of_a_capture_hints_at_the_frequency():
    assert [assumed_mains(20e6, length).hz for length in (400_000, 333_333, 500_000)] == pytest.approx(
        [50, 60, 50]
    )
    assert assumed_mains(20e6, 400_000, 60).hz == pytest.approx(60)
    assert assumed_mains(20e6, 400_000).shifted(-90).phase_deg([0, 200_000]) == pytest.approx([270, 90])


def three_phases(names, values, reference):
    signals = tuple(Signal(name, each) for name, each in zip(names, [*values, reference], strict=True))
    return Recording(signals, 5e6, details=Details(reference_channel=3))


@pytest.mark.parametrize(("on_phase", "sensor_deg"), [(0, 0), (1, 0), (2, 4), (0, 90)])
def test_each_phase_has_its_own_angle_beside_a_reference(on_phase, sensor_deg):
    angles = np.array([30, -90, 150])
    sines = [sine(100_000, 5e6, 50, angle + sensor_deg) + noise(100_000, level=0.1) for angle in angles]
    found = find_mains(three_phases("ABCU", sines, sine(100_000, 5e6, 50, angles[on_phase])))
    assert degrees_apart([found[channel].phase_deg(0) for channel in range(3)], angles).max() < 1


@pytest.mark.parametrize(
    ("names", "angles"),
    [
        (["L1", "L2", "L3", "Voltage"], [0, 240, 120]),
        (["HFCT L3", "Phase A", "phase_b", "UL2"], [240, 120, 0]),
        (["CH1", "CH2", "CH3", "CH4"], [0, 0, 0]),
    ],
)
def test_signals_without_a_sine_take_their_angle_from_their_names(names, angles):
    found = find_mains(three_phases(names, [noise(100_000)] * 3, sine(100_000, 5e6)))
    assert degrees_apart([found[channel].phase_deg(0) for channel in range(3)], angles).max() < 1


@pytest.mark.parametrize("hz", [16.7, 25, 50, 60, 400])
@pytest.mark.parametrize(("rate_hz", "duration_s"), [(24e3, 5), (1e6, 0.3)])
def test_a_reference_may_have_any_mains_frequency(hz, rate_hz, duration_s):
    length = round(rate_hz * duration_s)
    voltage = Signal("", sine(length, rate_hz, hz, 70) + 0.1 * sine(length, rate_hz, 3 * hz))
    mains = find_mains(
        Recording((voltage, Signal("", noise(length))), rate_hz, details=Details(reference_channel=0))
    )[1]
    samples = np.linspace(0, length - 1, 9)
    assert mains.source == "reference"
    assert degrees_apart(mains.phase_deg(samples), 70 + 360 * hz * samples / rate_hz).max() < 2


@pytest.mark.parametrize(("hz", "given"), [(60.05, None), (16.7, 16.7), (400, 400)])
def test_an_envelope_that_swells_below_any_threshold_shows_its_mains(hz, given):
    envelope = rayleigh(120_000) * (1 + 0.1 * sine(120_000, 24e3, hz))
    mains = mains_from_envelope(envelope, 24e3, given)
    assert (mains.source, mains.hz) == ("pulses", pytest.approx(hz, abs=0.02))
    assert mains_from_envelope(rayleigh(120_000), 24e3, given).source == "assumed"
