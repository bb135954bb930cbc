"""Phase-resolved sequences and pulse sets."""

import numpy as np
import pytest
import scipy.io

import emilab
from emilab.formats.reading import NeedsOption, ReadOptions, read_each

RNG = np.random.default_rng(0)
CYCLES = (RNG.integers(1, 200, (40, 128)) * (RNG.random((40, 128)) < 0.1)).astype(np.uint8)
PULSES = RNG.normal(size=(50, 100))
TIMES, PHASES = np.cumsum(RNG.exponential(1e-3, 50)), RNG.uniform(0, 360, 50)
DEGREES = [f"{360 * index / 128:.1f}" for index in range(128)]


def lines(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


SEQUENCES = {
    "a.npy": lambda path: np.save(path, CYCLES),
    "a.npz": lambda path: np.savez(path, prps=CYCLES, phase_deg=np.arange(128) * 360 / 128),
    "a.mat": lambda path: scipy.io.savemat(path, {"prps": CYCLES}),
    "bare.csv": lambda path: path.write_text(lines(CYCLES)),
    "degrees.csv": lambda path: path.write_text(lines([DEGREES, *CYCLES])),
    "named.csv": lambda path: path.write_text(lines([[f"bin{n}" for n in range(128)], *CYCLES])),
    "numbered.csv": lambda path: path.write_text(
        lines([["cycle", *DEGREES], *([n, *row] for n, row in enumerate(CYCLES, 1))])
    ),
    "timed.csv": lambda path: path.write_text(
        lines([f"10:00:{n // 30:02}", *row] for n, row in enumerate(CYCLES))
    ),
    "pandas.csv": lambda path: path.write_text(
        lines([["", *range(128)], *([n, *row] for n, row in enumerate(CYCLES))])
    ),
}


@pytest.mark.parametrize("name", SEQUENCES)
def test_a_sequence_is_its_cycles_end_to_end(tmp_path, name):
    SEQUENCES[name](tmp_path / name)
    (recording,) = emilab.read(tmp_path / name, prps_hz=60)
    assert (recording.rate_hz, recording.details.mains_hz, recording.details.layout) == (7680, 60, "prps")
    np.testing.assert_array_equal(recording.signals[0].values, CYCLES.ravel())


@pytest.mark.parametrize("name", ["a.npy", "bare.csv", "named.csv"])
def test_the_window_reaches_a_sequence_by_two_questions(tmp_path, name):
    SEQUENCES[name](tmp_path / name)
    with pytest.raises(NeedsOption, match=r"--layout .*prps"):
        emilab.read(tmp_path / name)
    with pytest.raises(NeedsOption, match="--prps HZ"):
        list(read_each(tmp_path / name, ReadOptions(layout="prps")))


@pytest.mark.parametrize("turned", [False, True])
def test_a_pulse_set_keeps_each_pulses_time_and_phase(tmp_path, turned):
    shuffled = RNG.permutation(50)
    pulses = PULSES[shuffled].T if turned else PULSES[shuffled]
    about = {"time_ms": TIMES[shuffled] * 1e3, "phase_rad": np.radians(PHASES[shuffled])}
    np.savez(tmp_path / "a.npz", waveforms=pulses, fs=1e8, mains_hz=50, **about)
    (recording,) = emilab.read(tmp_path / "a.npz")
    assert (recording.rate_hz, recording.details.mains_hz) == (1e8, 50)
    np.testing.assert_array_equal(recording.signals[0].values, PULSES.ravel())
    np.testing.assert_allclose(recording.frames.time_s, TIMES - TIMES[0], atol=1e-12)
    np.testing.assert_allclose(recording.frames.phase_deg, PHASES)


@pytest.mark.parametrize("turn", [360, 2 * np.pi, 1])
def test_phases_without_a_unit(tmp_path, turn):
    np.savez(tmp_path / "a.npz", pulses=PULSES, phase=PHASES / 360 * turn)
    np.testing.assert_allclose(emilab.read(tmp_path / "a.npz", 1e8)[0].frames.phase_deg, PHASES)


def test_the_numbers_of_conductors_make_no_pulse_set(tmp_path):
    np.savez(tmp_path / "a.npz", signals=PULSES, phase=np.arange(50) % 3)
    with pytest.raises(NeedsOption):
        emilab.read(tmp_path / "a.npz", 1e8)


def test_measured_pulse_sets(shared):
    for path in (shared / "data/pulse-sets").glob("*.npz"):
        (recording,), arrays = emilab.read(path, rate_hz=1e8), np.load(path)
        assert recording.rate_hz == arrays.get("rate_hz", 1e8)
        np.testing.assert_array_equal(recording.signals[0].stored, arrays["pulses"].ravel())
        np.testing.assert_allclose(recording.frames.phase_deg, arrays["phase_deg"] % 360)


def test_a_lecroy_sequence_is_a_pulse_set_of_its_triggers(shared):
    from RigolWFM.lecroy_2_3_le_trc import Lecroy23LeTrc

    path = shared / "formats/lecroy_trc/pulse_sequence.trc"
    (whole,), triggers = read_each(path, ReadOptions()), emilab.read(path)
    np.testing.assert_array_equal(
        whole.signals[0].values, np.ravel([one.signals[0].values for one in triggers])
    )
    content = path.read_bytes()
    listed = Lecroy23LeTrc.from_bytes(content[content.index(b"WAVEDESC") :]).trigtime_array
    assert whole.frames.time_s.tolist() == [entry.trigger_time for entry in listed]


def test_a_lecroy_sequence_saved_as_text(tmp_path):
    head = "LECROYWR640Zi,640,Waveform\nSegments,3,SegmentSize,100\nSegment,TrigTime,TimeSinceSegment1\n"
    head += "".join(f"#{n},08-Nov-2019 23:15:25,{time}\n" for n, time in ((1, 0), (2, 0.004), (3, 0.03)))
    rows = lines((f"{n * 1e-9:.3e}", value) for pulse in PULSES[:3] for n, value in enumerate(pulse))
    (tmp_path / "a.csv").write_text(f"{head}Time,Ampl\n{rows}")
    (whole,) = read_each(tmp_path / "a.csv", ReadOptions())
    assert (whole.rate_hz, whole.frames.time_s.tolist()) == (1e9, [0, 0.004, 0.03])
    np.testing.assert_array_equal(whole.signals[0].values, PULSES[:3].ravel())
    assert len(emilab.read(tmp_path / "a.csv")) == 3


def test_fastframe(shared, tmp_path):
    """A measured single frame, made three by the maker's reference manual."""
    single = shared / "formats/tek_wfm/data_test_waveform.wfm"
    content = bytearray(single.read_bytes())
    start = int.from_bytes(content[16:20], "little")
    curve = content[start : start + int.from_bytes(content[start - 4 : start], "little")]
    content[16:20], content[72:76] = (start + 108).to_bytes(4, "little"), (2).to_bytes(4, "little")
    timing = np.array([(0, 0, 0.75, 100), (0, 0, 0.875, 100), (0, 0, 0.25, 101)], "<u4,<f8,<f8,<i4").tobytes()
    shape = content[start - 30 : start]
    (tmp_path / "a.wfm").write_bytes(
        content[: start - 54] + timing[:24] + shape + timing[24:] + 2 * shape + 3 * curve
    )
    (whole,) = read_each(tmp_path / "a.wfm", ReadOptions())
    assert whole.frames.time_s.tolist() == [0, 0.125, 0.5]
    np.testing.assert_array_equal(
        whole.signals[0].values, np.tile(emilab.read(single)[0].signals[0].values, 3)
    )
    assert [one.part for one in emilab.read(tmp_path / "a.wfm")] == ["frame 1", "frame 2", "frame 3"]
