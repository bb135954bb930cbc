import numpy as np
import pytest

from emilab.core.errors import EmilabError
from emilab.core.profile import PAPER_CLASSES
from emilab.simulate.emi import EMI_CLASSES, Circumstances, simulate_emi, simulate_emi_with_bursts


def bursts_of(name, seeds=range(8)):
    return [simulate_emi_with_bursts(name, seed, duration_s=1)[1] for seed in seeds]


def tie_to_mains(bursts, harmonic):
    return abs(np.exp(1j * harmonic * np.radians(bursts.phase_deg)).mean())


def test_the_classes_are_the_papers():
    assert list(EMI_CLASSES) == [item.name for item in PAPER_CLASSES if item.profile == "emi"]


@pytest.mark.parametrize("name", EMI_CLASSES)
def test_a_recording_is_a_seeded_magnitude_in_microvolts_and_marked(name):
    first, again, other = (simulate_emi(name, seed, asset="T1", duration_s=0.1) for seed in (1, 1, 2))
    (signal,) = first.signals
    assert (first.rate_hz, first.length, signal.unit) == (24_000, 2400, "µV")
    assert first.details.simulated and first.details.asset == "T1"
    assert signal.values.min() >= 0 and signal.values.std() > 0
    assert np.array_equal(signal.values, again.signals[0].values)
    assert not np.array_equal(signal.values, other.signals[0].values)


def test_a_class_may_be_abbreviated_and_an_unknown_one_is_refused():
    short, full = (simulate_emi(name, duration_s=0.05).signals[0].values for name in ("mpd", "Minor PD"))
    assert np.array_equal(short, full)
    with pytest.raises(EmilabError, match="Micro sparking"):
        simulate_emi("an1")


@pytest.mark.parametrize("rate_hz", [24_000, 96_000])
def test_true_pulses_are_where_the_signal_peaks_and_as_high(rate_hz):
    recording, bursts = simulate_emi_with_bursts("Exciter", 3, duration_s=0.5, rate_hz=rate_hz)
    around = recording.signals[0].values[bursts.sample[1:-1, None] + np.arange(-8, 9)]
    assert abs(np.median(around.argmax(axis=1)) - 8) <= 1
    assert np.median(around.max(axis=1) / bursts.height_uv[1:-1]) == pytest.approx(1, abs=0.12)


def test_the_exciter_fires_six_times_a_cycle():
    for bursts in bursts_of("Exciter"):
        assert len(bursts.sample) == pytest.approx(6 * bursts.mains_hz, abs=2)
        assert tie_to_mains(bursts, 6) > 0.95


def test_discharges_of_one_phase_lie_on_the_slopes_and_corona_at_the_negative_peak():
    assert any((bursts.phase_deg % 180 <= 90).all() for bursts in bursts_of("PD"))
    assert any(np.mean(abs(bursts.phase_deg - 270) < 60) > 0.95 for bursts in bursts_of("Corona", range(20)))
    assert np.mean([tie_to_mains(bursts, 2) for bursts in bursts_of("Arcing")]) < 0.3


def test_minor_pd_is_lower_and_rarer_than_pd_but_they_overlap():
    minor, full = (bursts_of(name, range(30)) for name in ("Minor PD", "PD"))
    for measure in (lambda bursts: np.median(bursts.height_uv), lambda bursts: len(bursts.sample)):
        low, high = list(map(measure, minor)), list(map(measure, full))
        assert np.median(low) < np.median(high) / 2
        assert max(low) > min(high)


def test_random_noise_is_a_rayleigh_envelope():
    ratios = [
        one.std() / one.mean()
        for seed in range(9)
        for one in [simulate_emi("RN", seed, duration_s=0.5).signals[0].values]
    ]
    assert np.median(ratios) == pytest.approx(np.sqrt(4 / np.pi - 1), abs=0.02)


def test_an_asset_keeps_its_mains_and_assets_differ():
    def mains(asset, seed):
        return round(simulate_emi_with_bursts("PD", seed, asset=asset, duration_s=0.05)[1].mains_hz)

    assert len({mains("G1", seed) for seed in range(8)}) == 1
    assert {mains(f"G{number}", 0) for number in range(12)} == {50, 60}


@pytest.mark.parametrize("name", ["PD", "Arcing"])
def test_a_brief_source_changes_its_own_time_only_and_leaves_the_background(name):
    def values(during_s):
        circumstances = Circumstances("Exciter", during_s)
        return simulate_emi(name, 3, duration_s=2, circumstances=circumstances).signals[0].values

    absent = values((0, 0))
    (changed,) = np.nonzero(np.abs(values((0.5, 1)) - absent) > 5)
    assert changed[[0, -1]] / 24_000 == pytest.approx([0.5, 1], abs=0.1)
    assert absent.max() > 5 * np.median(absent)


@pytest.mark.parametrize("seed", range(4))
def test_textbook_corona_gathers_at_the_negative_peak_of_its_voltage(seed):
    emi, voltage = simulate_emi(
        "Corona", seed, duration_s=1, circumstances=Circumstances(textbook=True)
    ).signals
    assert np.median(voltage.values[emi.values > np.quantile(emi.values, 0.99)]) < -0.8
