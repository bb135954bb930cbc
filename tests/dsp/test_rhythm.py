import numpy as np
import pytest

from emilab.dsp.mains import mains_from_events
from emilab.dsp.pulses.detector import signal_pulses
from tests.dsp.pulses.signals import added, decaying, rayleigh

RATE_HZ = 24e3


def samples_at(phases_deg, turns_at, duration_s, spread_deg=3.0, share=1.0):
    """Of pulses near these phases in every cycle, where `turns_at(time_s)` cycles have passed."""
    random, time_s = np.random.default_rng(0), np.arange(0, duration_s, 0.01)
    turns = turns_at(time_s)
    wanted = np.add.outer(np.arange(1, int(turns[-1]) - 1), np.array(phases_deg) / 360).ravel()
    wanted = (wanted + random.normal(0, spread_deg / 360, len(wanted)))[random.random(len(wanted)) < share]
    return np.sort(np.interp(wanted, turns, time_s) * RATE_HZ).astype(np.int64)


def smear_deg(mains, samples, turns_at):
    slip = np.exp(2j * np.pi * (mains.turns_at(samples) - turns_at(samples / RATE_HZ)))
    return np.degrees(np.abs(np.angle(slip / slip.mean())).max())


@pytest.mark.parametrize("hz", [49.9, 50.1, 59.9, 60.1])
@pytest.mark.parametrize("phases_deg", [[270], [40, 220], [10, 70, 130, 190, 250, 310]])
def test_the_pattern_stays_sharp_for_ten_seconds_off_the_nominal_frequency(hz, phases_deg):
    samples = samples_at(phases_deg, lambda time_s: hz * time_s, 10)
    values = added(rayleigh(240_000), dict.fromkeys(samples.tolist(), decaying(30, 1)))
    mains = signal_pulses(values, RATE_HZ).mains
    assert (mains.source, mains.relative) == ("pulses", True)
    assert mains.hz == pytest.approx(hz, abs=0.002)
    assert smear_deg(mains, samples, lambda time_s: hz * time_s) < 2.5


def test_a_wandering_frequency_is_followed_for_minutes_and_across_a_pause():
    def turns_at(time_s):
        return 50.03 * time_s + 0.8 * np.sin(time_s / 15)

    samples = samples_at([40, 60, 230], turns_at, 300, spread_deg=10, share=0.2)
    samples = samples[np.abs(samples / RATE_HZ - 150) > 2]
    assert (
        smear_deg(
            mains_from_events(samples, np.ones(len(samples)), RATE_HZ, 7_200_000, None), samples, turns_at
        )
        < 12
    )


@pytest.mark.parametrize(("count", "length"), [(0, 240_000), (30, 24_000), (3000, 240_000), (50, 1000)])
def test_pulses_without_a_rhythm_leave_the_frequency_assumed(count, length):
    samples = np.sort(np.random.default_rng(1).integers(0, length, count))
    assert mains_from_events(samples, np.ones(len(samples)), RATE_HZ, length, None).source == "assumed"


def test_the_users_frequency_overrides_the_detected_one():
    samples = samples_at([40, 220], lambda time_s: 50.05 * time_s, 5)
    assert mains_from_events(samples, np.ones(len(samples)), RATE_HZ, 120_000, 60).hz == pytest.approx(
        60, abs=0.4
    )
    assert mains_from_events(samples, np.ones(len(samples)), RATE_HZ, 120_000, 50).hz == pytest.approx(
        50.05, abs=0.005
    )
