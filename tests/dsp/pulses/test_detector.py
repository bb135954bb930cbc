from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import emilab
from emilab.core.errors import Cancelled
from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Signal
from emilab.dsp.arrays import nearest
from emilab.dsp.pulses import detector as detection
from emilab.dsp.pulses.detector import recording_pulses, signal_pulses
from emilab.dsp.pulses.settings import DEFAULT, DETECTORS, PAPER, PulseSettings
from emilab.simulate.line import simulate_line
from tests.dsp.pulses.signals import added, decaying, degrees_apart, noise, rayleigh, sine

COUNT = 2.0**-8


@pytest.mark.parametrize(
    ("settings", "radio", "rate_hz", "start_deg"),
    [
        (DEFAULT, 1, 20e6, 0),
        (DEFAULT, 1, 40e6, 0),
        (DEFAULT, 1, 20e6, 217),
        (PAPER, 0, 20e6, 0),
        (PAPER, 0, 40e6, 133),
    ],
)
def test_pulses_amps_and_verdicts_are_the_simulators_at_any_rate_and_starting_phase(
    settings, radio, rate_hz, start_deg
):
    seen = set()
    for name, seed in (("an5", 1), ("an2", 4), ("an0", 2)):
        line = simulate_line(name, seed, rate_hz=rate_hz, start_deg=start_deg, radio=radio)
        for found, truth in zip(
            recording_pulses(line.recording, settings).values(), line.pulses, strict=True
        ):
            clear, reach = truth[truth.height > 14 * COUNT], settings.reach(rate_hz)
            partner = found.pulses[nearest(found.pulses.sample, clear.sample)]
            assert np.abs(partner.sample - clear.sample).max() <= reach
            assert partner.rejected_by == clear.rejected_by
            assert degrees_apart(partner.phase_deg, clear.phase_deg).max() < 0.2
            assert partner.amp1 == pytest.approx(clear.amp1, abs=5 * COUNT, rel=0.2)
            assert partner.amp2 == pytest.approx(clear.amp2, abs=5 * COUNT, rel=0.2)
            kept = found.pulses.sample[found.pulses.kept]
            assert np.all(np.abs(truth.sample[nearest(truth.sample, kept)] - kept) <= reach)
            seen |= set(clear.rejected_by)
    assert seen == {None, "symmetric", "too_high", "regular", "outside_areas", "after_false_hit"}


@pytest.mark.parametrize("detector", DETECTORS)
@pytest.mark.parametrize("rate_hz", [96e3, 20e6])
def test_the_lowest_byte_does_not_overflow(detector, rate_hz):
    counts = np.rint(noise(20_000)).astype(np.int8)
    counts[5000] = -128
    (row,) = emilab.find_pulses(counts, rate_hz, detector).itertuples()
    assert (row.sample, row.amp2) == (5000, pytest.approx(128, abs=4))


def test_the_table_has_the_public_columns():
    values = added(
        10 * sine(100_000, 5e6) + noise(100_000, level=0.02), {5000: decaying(3), 9000: decaying(3, 8, 6)}
    )
    table = emilab.find_pulses(values.tolist(), 5e6)
    assert list(table.columns[:6]) == ["sample", "phase_deg", "amp1", "amp2", "ratio", "rejected_by"]
    assert table["sample"].tolist() == [5000, 9000]
    assert table["phase_deg"].tolist() == pytest.approx([18, 32.4], abs=0.1)
    assert table["rejected_by"].tolist() == [None, "symmetric"]
    assert table["ratio"][0] > 20
    assert table["ratio"][1] == pytest.approx(np.exp(3 / 8), rel=0.05)
    assert list(emilab.find_pulses(np.zeros(1000), 5e6).columns) == list(table.columns)


@pytest.mark.parametrize(
    ("values", "rate_hz"),
    [
        ([], 1e6),
        ([[1, 2], [3, 4]], 1e6),
        ([1, np.nan], 1e6),
        (["a"], 1e6),
        ([1j], 1e6),
        ([1, 2], 0),
        ([1, 2], np.nan),
    ],
)
def test_what_is_no_signal_is_refused(values, rate_hz):
    with pytest.raises(emilab.EmilabError):
        emilab.find_pulses(values, rate_hz)


@given(
    length=st.integers(1, 3000),
    rate_hz=st.sampled_from([100.0, 24e3, 1e6, 20e6, 1e9]),
    kind=st.sampled_from([np.int8, np.uint8, np.int32, np.float32, np.float64]),
    flat=st.integers(0, 3000),
    level=st.sampled_from([0.2, 5, 200]),
    detector=st.sampled_from(DETECTORS),
)
@pytest.mark.filterwarnings("error")
def test_any_signal_gives_a_well_formed_table(length, rate_hz, kind, flat, level, detector):
    values = added(noise(length, length, level), {length // 2: decaying(90)})
    values[:flat] = 0
    stored = (np.abs(values) if kind is np.uint8 else values).clip(-128, 127).astype(kind)
    pulses = signal_pulses(stored, rate_hz, replace(PAPER, detector=detector)).pulses
    assert np.all(np.diff(pulses.sample, prepend=0, append=length - 1) >= 0)
    assert np.all((pulses.height > 0) & (pulses.height < 400) & (pulses.width_s > 0))
    assert np.all((pulses.phase_deg >= 0) & (pulses.phase_deg < 360))


@pytest.mark.parametrize("scale", [1e-12, -1.0, 3e4])
def test_heights_follow_the_scale(scale):
    stored = added(noise(20_000), {5000: decaying(200)})
    (found,) = recording_pulses(Recording((Signal("", stored, "V", scale, 7.0),), 20e6)).values()
    assert found.pulses.height * found.pulses.polarity == pytest.approx([200 * scale], rel=0.03)


@pytest.mark.parametrize(
    ("background", "rate_hz", "detector"),
    [
        (noise, 20e6, "adaptive"),
        (noise, 96e3, "adaptive"),
        (rayleigh, 24e3, "adaptive"),
        (noise, 20e6, "wavelet"),
    ],
)
def test_a_long_signal_is_read_in_pieces_without_losing_or_doubling_a_pulse(
    monkeypatch, background, rate_hz, detector
):
    monkeypatch.setattr(detection, "_PIECE", 30_000)
    starts = [3, 29_999, 45_000, 60_000, 89_990]
    values = added(background(90_000), dict.fromkeys(starts, decaying(60, 1)))
    assert signal_pulses(values, rate_hz, PulseSettings(detector)).pulses.sample.tolist() == starts


def test_detection_can_be_cancelled():
    progress = Progress()
    progress.cancel()
    with pytest.raises(Cancelled):
        recording_pulses(Recording((Signal("", noise(1000)),), 1e6), progress=progress)


def test_a_voltage_reference_gives_the_phase_and_has_no_pulses_of_its_own():
    signals = (
        Signal("U", sine(24_000, 24e3, 60, 90)),
        Signal("EMI", added(rayleigh(24_000), {1000: decaying(50, 1)})),
    )
    found = recording_pulses(
        Recording(signals, 24e3, details=Details(reference_channel=0, phase_shift_deg=15))
    )
    assert list(found) == [1]
    assert (found[1].mains.source, found[1].is_envelope) == ("reference", True)
    assert found[1].pulses.phase_deg == pytest.approx([(90 + 900 + 15) % 360], abs=0.1)


@pytest.mark.parametrize(("rate_hz", "background"), [(48e3, noise), (24e3, rayleigh), (40e6, noise)])
def test_one_full_scale_click_hides_no_pulse_of_a_quiet_24_bit_recording(rate_hz, background):
    starts = np.arange(3000, 100_000, 5000)
    values = added(background(100_000), dict.fromkeys(starts, decaying(20)))
    counts = np.rint(8 * values).astype(np.int32)
    before = set(emilab.find_pulses(counts, rate_hz)["sample"])
    counts[50_500] = 2**23 - 1
    assert set(emilab.find_pulses(counts, rate_hz)["sample"]) == before | {50_500} >= set(starts)


@pytest.mark.parametrize("rate_hz", [24e3, 1e6, 20e6])
@pytest.mark.parametrize("level", [0, 1e-3, 1e-2])
@pytest.mark.parametrize("shape", [decaying(15), 15 * np.exp(-((np.arange(40) - 20) ** 2) / 18)])
def test_a_pulse_far_above_the_noise_is_found_once(rate_hz, level, shape):
    for seed in range(3):
        starts = np.arange(40) * 2500 + np.random.default_rng(seed).integers(300, 2000, 40)
        values = added(noise(100_000, seed, level), {s: (-1) ** s * shape for s in starts.tolist()})
        found = emilab.find_pulses(values, rate_hz).query("rejected_by.isna()")["sample"].to_numpy()
        assert found == pytest.approx(starts + shape.argmax(), abs=10)


def test_interference_that_is_very_loud_for_a_while_hides_no_pulse():
    starts, steps = np.arange(2500, 200_000, 5000), np.arange(200_000)
    values = noise(200_000) + 1000 * np.sin(steps / 2) * (steps < 40_000)
    found = emilab.find_pulses(added(values, dict.fromkeys(starts, decaying(15))), 20e6)["sample"]
    assert found.to_numpy()[nearest(found.to_numpy(), starts)] == pytest.approx(starts, abs=20)


@pytest.mark.parametrize(("rate_hz", "background"), [(40e6, noise), (96e3, noise), (24e3, rayleigh)])
def test_pulses_50_to_110_samples_apart_are_all_found(rate_hz, background):
    random = np.random.default_rng(0)
    starts = np.cumsum(random.integers(50, 111, 1500))
    values = added(background(starts[-1] + 99), {start: decaying(random.uniform(20, 60)) for start in starts})
    pulses = signal_pulses(values, rate_hz).pulses
    assert pulses.sample[pulses.kept] == pytest.approx(starts, abs=1)


def test_the_table_takes_the_detectors_settings_and_names_a_wrong_one():
    values = added(noise(50_000), {5000: decaying(20), 9000: decaying(200, 8, 6)})
    assert emilab.find_pulses(values, 5e6, threshold=100)["sample"].tolist() == [9000]
    assert emilab.find_pulses(values, 5e6, symmetric=True)["rejected_by"].tolist() == [None, "symmetric"]
    with pytest.raises(emilab.EmilabError, match="treshold"):
        emilab.find_pulses(values, 5e6, treshold=100)
