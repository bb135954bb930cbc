from dataclasses import replace

import numpy as np
import pytest

import emilab
from emilab.core.recording import Details, Frames, Recording, Signal
from emilab.core.source import Source
from emilab.dsp.arrays import nearest
from emilab.dsp.pulses.detector import recording_pulses, signal_pulses
from emilab.dsp.pulses.sources import split_in_two, with_stored
from emilab.dsp.pulses.waveforms import pulse_waveforms, without_interference
from tests.dsp.pulses.signals import added, decaying, noise, on_a_line, rayleigh, sine, train
from tests.dsp.pulses.test_adaptive import radio


def sources_at(found, samples):
    return found.pulses.source[nearest(found.pulses.sample, np.asarray(samples))]


def envelope_with(regular, seed=0):
    """Three seconds of PD on both rising slopes, as high as the regular pulses. Also the samples of the PD."""
    random = np.random.default_rng(seed)
    discharges = np.unique(
        240 * random.integers(0, 299, 1500) + random.normal(60, 20, 1500).astype(int) % 240
    )
    if len(regular):
        discharges = discharges[np.abs(regular[nearest(regular, discharges)] - discharges) > 4]
    shapes = {sample: decaying(random.uniform(20, 60), 0.7) for sample in [*discharges, *regular]}
    return signal_pulses(added(rayleigh(72_000), shapes), 24e3), discharges


@pytest.mark.parametrize(("spacing", "kind"), [(80, "stripes"), (79.7, "train"), (55.3, "train")])
def test_pulses_that_keep_time_part_from_discharges_of_the_same_shape_and_height(spacing, kind):
    regular = np.rint(np.arange(33, 71_900, spacing)).astype(int)
    found, discharges = envelope_with(regular)
    assert sorted(found.source_kinds) == ["", kind]
    assert np.mean(sources_at(found, regular) == found.source_kinds.index(kind)) > 0.98
    assert np.mean(sources_at(found, discharges) == found.source_kinds.index("")) > 0.98


@pytest.mark.parametrize(
    "regular", [np.zeros(0, int), np.arange(33, 71_900, 240)], ids=["none", "two stripes"]
)
def test_discharges_stay_one_source_even_with_a_stripe_in_each_half_cycle(regular):
    assert envelope_with(regular)[0].source_kinds == ("",)


def test_two_shapes_part_beneath_radio():
    starts = np.arange(2000, 200_000, 3000) + np.random.default_rng(0).integers(0, 1000, 66)
    kinds = (np.arange(66) % 3 == 0).astype(int)
    shapes = {start: decaying(30, 12, (9, 4)[kind]) for start, kind in zip(starts, kinds, strict=True)}
    found = signal_pulses(added(radio(201_000, 40e6), shapes), 40e6)
    assert sources_at(found, starts).tolist() == kinds.tolist()
    first, second = split_in_two(found, np.arange(66))
    assert (len(first), second.tolist()) == (44, np.flatnonzero(kinds).tolist())


@pytest.mark.parametrize("gain", [1, 1000])
def test_like_pulses_part_by_their_ratios_between_phases(gain):
    random, kinds = np.random.default_rng(0), (np.arange(66) % 3 == 0).astype(int)
    starts, heights = (
        np.arange(2000, 200_000, 3000) + random.integers(0, 1000, 66),
        random.uniform(60, 150, 66),
    )
    ratios = np.array([[1, 0.4, 0.2], [0.4, 0.3, 1]])[kinds] * heights[:, None]
    phases = [
        added(noise(201_000, phase), dict(zip(starts, map(decaying, ratios[:, phase]), strict=True)))
        for phase in range(3)
    ]
    table = emilab.find_pulses(np.array(phases).T * [1, 1, gain], 40e6)
    assert table["channel"].tolist() == np.repeat([0, 1, 2], 66).tolist()
    assert table["source"].tolist() == kinds.tolist() * 3
    assert set(emilab.find_pulses(phases[0], 40e6)["source"]) == {0}


def stored(name, samples, when):
    return Source(name, "", 0, tuple(samples), "Ada", f"2025-01-0{when}")


@pytest.mark.parametrize(
    ("records", "numbers", "ids"),
    [
        ([stored("a", [1001, 1998], 1)], [0, 0, 1, 1], ("a", "")),
        ([stored("a", [2000, 3000], 1)], [0, 2, 2, 1], ("", "", "a")),
        ([stored("a", [1000, 2000, 3000, 4000], 1)], [0, 0, 0, 0], ("a",)),
        ([stored("b", [2000], 2), stored("a", [1000, 2000], 1)], [0, 2, 1, 1], ("a", "", "b")),
        ([stored("a", [2500], 1)], [0, 0, 1, 1], ("", "", "a")),
    ],
    ids=["labelled", "drawn", "joined", "the later holds", "no longer found"],
)
def test_stored_sources_take_their_pulses_from_those_found(records, numbers, ids):
    pulses = replace(train([1000, 2000, 3000, 4000]), source=np.array([0, 0, 1, 1], np.int32))
    found = with_stored(replace(on_a_line(pulses), source_ids=("", ""), source_kinds=("", "")), records)
    assert (found.pulses.source.tolist(), found.source_ids, len(found.source_kinds)) == (
        numbers,
        ids,
        len(ids),
    )


@pytest.mark.parametrize("given", ["both", "phase", "time"])
def test_a_pulse_set_has_a_pulse_in_each_frame_at_the_frames_phase(given):
    time_s = np.arange(300) / 120 + np.random.default_rng(0).normal(0, 3e-4, 300)
    time_s -= time_s[0]
    phase_deg, unknown = (360 * 60 * time_s + 40) % 360, np.full(300, np.nan)
    rows = np.array([added(noise(200, row), {50: decaying(80, 9, 7)}) for row in range(300)])
    frames = Frames(unknown if given == "phase" else time_s, unknown if given == "time" else phase_deg)
    recording = Recording(
        (Signal("", rows.ravel()),), 250e6, details=Details(layout="pulse set"), frames=frames
    )
    found = recording_pulses(recording)[0]
    assert found.pulses.sample.tolist() == list(range(50, 60_000, 200))
    assert found.pulses.kept.all()
    assert (found.source_ids, found.mains.relative) == (("",), given == "time")
    slip = (found.pulses.phase_deg - phase_deg + 180) % 360 - 180
    assert slip == pytest.approx(-40 if given == "time" else 0, abs=5 if given == "time" else 1e-6)
    assert found.duration_s() == pytest.approx(
        np.nan if given == "phase" else time_s[-1], nan_ok=True, abs=1e-5
    )


def test_every_pulse_of_a_monitor_is_found_at_its_phase_with_or_without_its_layout(shared):
    for file in sorted((shared / "data" / "gis" / "corona").iterdir())[::8]:
        matrix = np.load(file)
        for found in (
            signal_pulses(matrix.ravel(), 7680),
            recording_pulses(emilab.read(file, prps_hz=60)[0])[0],
        ):
            assert found.pulses.sample[found.pulses.kept].tolist() == np.flatnonzero(matrix).tolist()
            assert (found.pulses.phase_deg + 1) % 360 - 1 == pytest.approx(np.nonzero(matrix)[1] * 360 / 128)


def test_without_interference_only_the_pulses_stand_out_and_keep_their_heights():
    heights = {20_000: 20, 50_000: -40, 80_000: 2000}
    values = added(
        radio(100_000, 40e6) + 50 * sine(100_000, 40e6), {at: decaying(each) for at, each in heights.items()}
    )
    signal, found = Signal("", values), signal_pulses(values, 40e6)
    clean = without_interference(signal, found).values
    assert clean[list(heights)] == pytest.approx(list(heights.values()), rel=0.15)
    assert np.abs(np.delete(clean, np.add.outer(list(heights), np.arange(-20, 100)))).max() < 7
    waveforms, peak = pulse_waveforms(Recording((signal,), 40e6), 0, found, np.arange(2))
    assert waveforms[:, peak : peak + 30] == pytest.approx(np.outer([20, -40], decaying(1)), abs=4)
