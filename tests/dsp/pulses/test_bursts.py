import numpy as np
import pytest

import emilab
from emilab.dsp.pulses.detector import recording_pulses, signal_pulses
from tests.dsp.pulses.signals import added, decaying, noise, sine


def test_one_pulse_for_each_burst_of_sound_under_stronger_hum():
    starts = np.arange(500, 47_000, 1600)
    bursts = {start: 12 * np.hanning(400) * noise(400, start) for start in starts}
    pulses = signal_pulses(added(noise(48_000) + 200 * sine(48_000, 96e3, 83), bursts), 96e3).pulses
    assert pulses.sample == pytest.approx(starts + 200, abs=130)
    assert pulses.height == pytest.approx([np.abs(burst).max() for burst in bursts.values()], rel=0.3)


def test_impulses_ringing_and_slow_pulses_each_count_once_with_their_height():
    shapes = {3000: decaying(-40), 3200: decaying(-40), 9000: decaying(80, 150, 9), 15_000: decaying(60, 100)}
    pulses = signal_pulses(added(noise(20_000), shapes), 1e6).pulses
    assert pulses.sample == pytest.approx(list(shapes), abs=10)
    assert pulses.height == pytest.approx([40, 40, 80, 60], rel=0.1)


def test_measured_surface_discharges_sound_once_each_half_cycle_of_60_hz(shared):
    files = sorted((shared / "data" / "acoustic" / "surface").iterdir())[:6]
    for found in (recording_pulses(emilab.read(file)[0])[0] for file in files):
        assert found.mains.hz == pytest.approx(60, abs=0.2)
        # The recorder's dropped samples add some clicks.
        assert -2 < len(found.pulses) - 2 * found.mains.cycles < 8


def test_measured_corona_sounds_once_a_cycle_and_swings_both_ways(shared):
    (recording,) = emilab.read(shared / "data" / "acoustic" / "corona" / "Litter20241219113535.wav")
    pulses = recording_pulses(recording)[0].pulses
    loud = pulses[pulses.height > pulses.height.max() / 3]  # Among the others are the recorder's clicks.
    assert np.diff(loud.sample) == pytest.approx([3200, 1600, 1600, 1600, 1600], rel=0.1)
    assert loud.swings_both_ways().all()


def test_an_impulse_just_before_a_burst_is_a_pulse_of_its_own():
    burst = 15 * np.hanning(300) * noise(300, 1)
    pulses = signal_pulses(added(noise(20_000), {9000: decaying(50, 1), 9060: burst}), 1e6).pulses
    assert {9000, 9060 + np.abs(burst).argmax()} <= set(pulses.sample.tolist())


@pytest.mark.parametrize(("rate_hz", "hz", "decay"), [(1e6, 33e3, 8), (1e6, 50, 2.5), (10e3, 50, 2.5)])
def test_amps_of_impulses_leave_out_the_tone_beneath(rate_hz, hz, decay):
    starts = np.arange(1000, 40_000, 4030)
    values = added(
        noise(40_000) + 100 * sine(40_000, rate_hz, hz), dict.fromkeys(starts, decaying(-40, decay))
    )
    pulses = signal_pulses(values, rate_hz).pulses
    assert pulses.sample == pytest.approx(starts, abs=1)
    assert pulses.amp2 == pytest.approx(40, rel=0.15)
    assert not pulses.swings_both_ways().any()


def test_a_slow_tone_that_clips_is_named():
    values = (2 * sine(50_000, 1e6, 1600) + noise(50_000, level=0.01)).clip(-1, 1)
    assert signal_pulses(values, 1e6).pulses.kept.sum() <= 1
