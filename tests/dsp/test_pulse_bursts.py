import numpy as np
import pytest

import emilab
from emilab.dsp.pulses import recording_pulses, signal_pulses
from tests.dsp.pulse_signals import added, decaying, noise, sine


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
        assert len(found.pulses) == pytest.approx(2 * found.mains.cycles, abs=4)
