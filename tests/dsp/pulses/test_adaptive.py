from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import butter, resample_poly, sosfilt

from benchmarks import antenna
from emilab.dsp.pulses.detector import Pulses, signal_pulses
from emilab.dsp.pulses.settings import DEFAULT
from emilab.dsp.whitening import filtered
from tests.dsp.pulses.signals import added, decaying, noise, sine


@pytest.fixture(scope="module")
def captures(shared):
    return antenna.captures(shared)


def radio(length, rate_hz):
    return noise(length) + sum(30 * sine(length, rate_hz, hz) for hz in (0.2e6, 0.9e6, 1.3e6))


@given(length=st.integers(70, 400), taps=st.integers(2, 64), share=st.floats(0, 1))
def test_filtering_by_matrices_is_a_convolution(length, taps, share):
    values, weights, ahead = noise(length).astype(np.float32), noise(taps, 1), int(share * (taps - 1))
    expected = np.pad(np.convolve(values, weights, "valid"), (taps - 1 - ahead, ahead))
    assert filtered(values, weights, ahead) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("shape", "amp1", "amp2"),
    [
        (decaying(20), 20, 0),
        (decaying(-20, 6), 0, 20),
        (decaying(20, 8, 8), 20, 12.1),
        (40 * np.exp(-0.5 * np.arange(-5.0, 6) ** 2), 40, 0),
        (np.array([60, 60, 0, 0, 0, 0, 0, -30, -30]), 60, 30),
    ],
)
def test_amps_are_read_from_beneath_stronger_radio(shape, amp1, amp2):
    pulses = signal_pulses(added(radio(100_000, 40e6), {50_000: shape}), 40e6).pulses
    assert pulses.sample == pytest.approx([50_000 + np.abs(shape).argmax()], abs=1)
    assert [*pulses.amp1, *pulses.amp2] == pytest.approx([amp1, amp2], abs=0.17 * max(amp1, amp2))


@pytest.mark.parametrize("level", [0, 0.05, 0.1])
def test_the_stairs_of_a_quiet_converter_are_no_pulses(level):
    values = added(20 * sine(400_000, 20e6) + noise(400_000, level=level), {50_000: decaying(9)})
    assert signal_pulses(np.rint(values).astype(np.int8), 20e6).pulses.sample.tolist() == [50_000]


def test_at_a_high_rate_both_slow_and_narrow_pulses_are_found():
    slow = decaying(30, 150) - np.pad(decaying(30, 20), (0, 1560))
    pulses = signal_pulses(added(noise(200_000), {50_000: slow, 150_000: decaying(-30, 2)}), 1e9).pulses
    assert pulses.sample == pytest.approx([50_000 + slow.argmax(), 150_000], abs=30)
    assert pulses.height == pytest.approx([slow.max(), 30], rel=0.15)


@pytest.mark.parametrize(("up", "down"), [(2, 1), (3, 2), (5, 1)])
def test_pulses_are_found_where_the_band_ends_short_of_half_the_rate(up, down):
    starts = np.arange(2000, 50_000, 4000)
    shapes = {start: decaying(30, 8, 9) if start % 8000 == 2000 else decaying(30, 4) for start in starts}
    values = resample_poly(added(radio(50_000, 10e6), shapes), up, down)[100:-100]
    pulses = signal_pulses(values, 10e6 * up / down).pulses
    assert (pulses.sample + 100) * down / up == pytest.approx(starts, abs=2)
    assert pulses.height.mean() == pytest.approx(30, rel=0.15)
    # Resampling gives the one-sided ones an undershoot of up to 15%.
    assert pulses.swings_both_ways(0.35).tolist() == [True, False] * 6


def test_sharp_pulses_are_found_beneath_noise_of_a_lower_band():
    rumble = sosfilt(butter(8, 0.25, output="sos"), noise(100_000, 1, 22))
    values = added(rumble + noise(100_000, level=0.5), dict.fromkeys([20_000, 60_000], decaying(10)))
    assert signal_pulses(values, 40e6).pulses.sample == pytest.approx([20_000, 60_000], abs=2)


def test_long_ringing_is_one_pulse_and_a_weak_one_after_it_another():
    values = added(noise(100_000), {20_000: decaying(300, 40, 7), 20_700: decaying(25)})
    assert signal_pulses(values, 40e6).pulses.sample == pytest.approx([20_000, 20_700], abs=1)


def test_a_sine_whose_tops_are_cut_off_gives_no_kept_pulse_but_the_real_one():
    values = added(130 * sine(200_000, 10e6) + noise(200_000), {9000: decaying(30)}).clip(-100, 100)
    pulses = signal_pulses(values, 10e6, replace(DEFAULT, symmetric=False, outside_areas=False)).pulses
    assert pulses.sample[pulses.kept].tolist() == [9000]


@pytest.mark.parametrize("decay", [2.5, 30])
def test_clipped_interference_is_named_but_a_pulse_that_clips_is_kept(decay):
    swell = 1 + 0.8 * np.exp(-(((np.arange(200_000) % 20_000 - 9000) / 60) ** 2))
    values = added(noise(200_000) + 90 * swell * sine(200_000, 40e6, 3.1e6), {103_000: decaying(400, decay)})
    found = signal_pulses(np.rint(values).clip(-128, 127).astype(np.int8), 40e6)
    assert found.pulses.sample[found.pulses.kept] == pytest.approx([103_000], abs=20)
    assert found.pulses.rejected_by.count("clipped") >= 10


@pytest.mark.parametrize("station", ["52007", "DP19"])
@pytest.mark.parametrize(
    ("shape", "height", "symmetric"),
    [(antenna.one_sided(), 10, None), (antenna.one_sided(), 15, False), (antenna.ringing(), 15, True)],
)
def test_pulses_added_to_measured_captures(captures, station, shape, height, symmetric):
    healthy = [capture for capture in captures if capture.station == station and not capture.faulty][:3]
    parts = []
    for seed, capture in enumerate(healthy * 2):
        counts, peaks = antenna.with_pulses(capture.counts, [shape], height, seed, 100)
        parts.append(antenna.found_among(signal_pulses(counts, antenna.RATE_HZ).pulses, peaks))
    found = Pulses.joined(parts)
    assert len(found) >= 0.9 * 600
    if symmetric is not None:
        assert np.mean(antenna.is_symmetric(found) == symmetric) >= 0.9


def test_measured_captures_have_few_pulses_unless_they_have_a_fault(captures):
    kept = {
        capture.name: signal_pulses(capture.counts, antenna.RATE_HZ).pulses.kept.sum() for capture in captures
    }
    healthy = [kept[each.name] for each in captures if not each.faulty and each.station == "DP19"]
    assert np.median(healthy) <= 5
    assert max(healthy) <= 40
    assert min(kept[each.name] for each in captures if each.faulty) > max(healthy)


@pytest.mark.parametrize("spread", [4, 10, 25])
@pytest.mark.parametrize("height", [30, -200])
def test_smooth_pulses_are_not_taken_for_interference(spread, height):
    peaks, bell = np.arange(3000, 100_000, 3251), np.exp(-0.5 * (np.arange(-120, 121) / spread) ** 2)
    pulses = signal_pulses(added(noise(103_000), dict.fromkeys(peaks - 120, height * bell)), 40e6).pulses
    assert pulses.sample == pytest.approx(peaks, abs=spread)
    assert pulses.height * pulses.polarity == pytest.approx(height, rel=0.25)


def test_a_peak_is_placed_to_the_sample_at_a_high_rate():
    starts = np.arange(5000, 100_000, 10_001)
    pulses = signal_pulses(added(noise(100_000), dict.fromkeys(starts, decaying(40, 16))), 200e6).pulses
    assert pulses.sample == pytest.approx(starts, abs=1)
