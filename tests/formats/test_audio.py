import os
import struct
import sys

import numpy as np
import pytest
import scipy.io.wavfile
import soundfile

import emilab
from emilab.core.recording import Details, Recording, Signal
from emilab.formats.audio import write_audio
from emilab.formats.reading import UnreadableFile

MICROVOLTS = np.random.default_rng(5).normal(0, 500, 3000)
COUNTS = (MICROVOLTS / 20).astype(np.int8)
RECORDING = Recording(
    (Signal("Fáze 1", MICROVOLTS, "µV"), Signal("counts", COUNTS, "V", 0.1, 2.0)),
    40e6 + 0.5,
    details=Details(simulated=True, mains_hz=50.0, reference_channel=0),
)


@pytest.mark.parametrize(
    ("name", "bits"), [("a.wav", None), ("a.wav", 8), ("a.wav", 24), ("a.flac", 8), ("a.flac", 16)]
)
def test_a_written_recording_comes_back(tmp_path, name, bits):
    write_audio(tmp_path / name, RECORDING, bits)
    (back,) = emilab.read(tmp_path / name)
    assert (back.rate_hz, back.details) == (RECORDING.rate_hz, RECORDING.details)
    assert [(signal.name, signal.unit) for signal in back.signals] == [("Fáze 1", "µV"), ("counts", "V")]
    half_step = np.abs(MICROVOLTS).max() / (2**bits - 2) if bits else 0
    assert np.abs(back.signals[0].values - MICROVOLTS).max() <= half_step
    np.testing.assert_array_equal(back.signals[1].values, RECORDING.signals[1].values)


@pytest.mark.filterwarnings("ignore::scipy.io.wavfile.WavFileWarning")
def test_another_library_reads_microvolts_unclipped(tmp_path):
    write_audio(tmp_path / "a.wav", RECORDING)
    np.testing.assert_array_equal(scipy.io.wavfile.read(tmp_path / "a.wav")[1][:, 0], MICROVOLTS)


def test_a_tag_that_an_editor_has_outdated_is_not_believed(tmp_path):
    write_audio(tmp_path / "a.wav", RECORDING, 16)
    with (
        soundfile.SoundFile(tmp_path / "a.wav") as old,
        soundfile.SoundFile(tmp_path / "b.wav", "w", 8000, 1) as new,
    ):
        new.comment = old.comment
        new.write(old.read()[:, 1])
    (edited,) = emilab.read(tmp_path / "b.wav")
    assert (edited.rate_hz, edited.signals[0].unit, edited.details.simulated) == (8000, None, True)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow no such name")
def test_a_name_that_is_not_utf8(tmp_path):
    path = tmp_path / os.fsdecode(b"Z\xe4hler.wav")
    write_audio(path, RECORDING)
    assert emilab.read(path)[0].length == RECORDING.length


def test_a_failed_write_says_so(tmp_path):
    with pytest.raises(emilab.EmilabError, match="Could not write"):
        write_audio(tmp_path / "absent" / "a.wav", RECORDING)


@pytest.mark.parametrize("suffix", ["wav", "rf64", "w64", "flac", "ogg", "aiff"])
def test_each_container_is_read_whole_or_refused(tmp_path, suffix):
    path = tmp_path / f"a.{suffix}"
    tone = 0.5 * np.sin(np.arange(200_000) / 9)
    soundfile.write(path, tone, 24000)
    (recording,) = emilab.read(path)
    assert recording.rate_hz == 24000
    np.testing.assert_allclose(recording.signals[0].values, tone, atol=0.05 if suffix == "ogg" else 2**-15)
    path.write_bytes(path.read_bytes()[:-3000])
    with pytest.raises(UnreadableFile, match="cut off"):
        emilab.read(path)


def test_a_streamed_wav_has_no_length_in_its_header(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros(100), 8000)
    data = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "a.wav").write_bytes(data[:40] + b"\xff" * 4 + data[44:])
    assert emilab.read(tmp_path / "a.wav")[0].length == 100


def test_too_many_channels(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.zeros((10, 65)), 8000)
    with pytest.raises(UnreadableFile, match=r"65 channels.*limit"):
        emilab.read(tmp_path / "a.wav")


def wav(tmp_path, size=None, after=b""):
    counts = np.random.default_rng(0).integers(-30_000, 30_000, 2000).astype("<i2")
    form = struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 1, 48_000, 96_000, 2, 16)
    data = struct.pack("<4sI", b"data", 4000 if size is None else size) + counts.tobytes()
    (tmp_path / "a.wav").write_bytes(b"RIFF" + struct.pack("<I", 36) + b"WAVE" + form + data + after)
    return tmp_path / "a.wav", counts


@pytest.mark.parametrize(
    ("size", "after"),
    [
        *((size, b"") for size in (0, 1024, 4036, 4044, 0x7FFFFFDB, 0xFFFFFFFF)),
        (None, b"TAG" + 125 * b"x"),
        (None, bytes(512)),
    ],
    ids=range(8),
)
def test_a_wrong_size_field_loses_and_adds_no_sample(tmp_path, size, after):
    path, counts = wav(tmp_path, size, after)
    (recording,) = emilab.read(path)
    np.testing.assert_array_equal(recording.signals[0].stored, counts)
    assert bool(recording.details.note) == (size is not None)


@pytest.mark.parametrize(
    ("notes", "rate_hz"), [("TE: 10", 480e3), ("TE: 1\nSamplerate: 48000", 48e3), ("Samplerate: 384000", 5)]
)
def test_the_rate_of_a_slowed_recording(tmp_path, notes, rate_hz):
    chunk = f"GUANO|Version: 1.0\n{notes}\n".encode().ljust(60)
    path, _ = wav(tmp_path, after=b"guan" + struct.pack("<I", 60) + chunk)
    assert emilab.read(path, rate_hz=5)[0].rate_hz == rate_hz


@pytest.mark.parametrize("stated_size", [0, 10, 0xFFFFFFFF])
def test_notes_after_samples_of_a_wrong_stated_size_are_no_samples(tmp_path, stated_size):
    notes = ((b"guan", b"GUANO|Version: 1.0\nTE: 10"), (b"LIST", b"INFO"))
    after = b"".join(
        name + struct.pack("<I", len(text)) + text + bytes(len(text) % 2) for name, text in notes
    )
    path, counts = wav(tmp_path, stated_size, after)
    (recording,) = emilab.read(path)
    assert recording.rate_hz == 480_000
    assert np.array_equal(recording.signals[0].values * 2**15, counts)
