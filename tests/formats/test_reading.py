"""The door: which reader a file gets, which files a folder holds, and the options."""

import json

import numpy as np
import pytest
import soundfile

import emilab
from emilab.formats.finding import find_signal_files
from emilab.formats.options import parse_rate
from emilab.formats.reading import READERS, ReadOptions, UnreadableFile

SUFFIXES = [suffix for reader in READERS for suffix in reader.suffixes]
NOISE = np.random.default_rng(6).bytes(5000)


@pytest.mark.parametrize(
    "content", [b"", b"This is a note.\n", NOISE, bytes(5000)], ids=["empty", "words", "noise", "zeros"]
)
def test_junk_under_any_name_gets_one_line_that_names_the_file(tmp_path, capfd, content):
    for suffix in SUFFIXES:
        (tmp_path / f"a{suffix}").write_bytes(content)
        with pytest.raises(UnreadableFile, match=rf"^a\{suffix}: [^\n]+\.$"):
            emilab.read(tmp_path / f"a{suffix}", rate_hz=1)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\x89PNG\r\n", "picture"),
        (b"<!DOCTYPE html>", "web page"),
        (b"version https://git-lfs.", "LFS"),
        (NOISE, "wrongly named"),
    ],
    ids=range(4),
)
def test_what_a_file_really_is_is_said(tmp_path, content, cause):
    (tmp_path / "a.wav").write_bytes(content)
    with pytest.raises(UnreadableFile, match=cause):
        emilab.read(tmp_path / "a.wav")


@pytest.mark.parametrize("name", ["b.csv", "b.raw", "b.npy", "b"])
def test_a_sound_file_is_read_under_any_name(tmp_path, name):
    soundfile.write(tmp_path / "a.wav", np.zeros(10), 8000)
    assert emilab.read((tmp_path / "a.wav").rename(tmp_path / name))[0].rate_hz == 8000


def test_a_missing_file_or_a_folder(tmp_path):
    for path in (tmp_path / "absent.wav", tmp_path):
        with pytest.raises(UnreadableFile, match="Could not open it"):
            emilab.read(str(path))


@pytest.mark.parametrize(
    ("text", "rate_hz"), [("24000", 24e3), ("44.1 kHz", 44100), ("40 MS/s", 40e6), ("1e6", 1e6), ("2G", 2e9)]
)
def test_rates_as_engineers_write_them(text, rate_hz):
    assert parse_rate(text) == rate_hz


@pytest.mark.parametrize(
    ("option", "answer"),
    [
        *(("rate_hz", text) for text in ("0", "-5", "nan", "1e30", "44,1", "fast")),
        ("layout", "x"),
        ("channel_count", "0"),
    ],
)
def test_an_impossible_answer_is_refused(option, answer):
    with pytest.raises(emilab.EmilabError):
        ReadOptions().answered(option, answer)


def test_a_folder_gives_its_signal_files_in_natural_order(tmp_path):
    signals = ["bay 2/run 9.WAV", "bay 2/run 10.wav", "Bay 10/a.csv", "notes_on_pd.wav"]
    others = ["labels.csv", "photo.jpg", "README.txt"]
    for name in [
        *signals,
        *others,
        ".git/a.wav",
        "._a.wav",
        "Thumbs.db",
        "old/project.sqlite",
        "old/signals/a.npy",
    ]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = find_signal_files([tmp_path, tmp_path / signals[0]])
    assert [file.name for file in found.files] == signals
    assert {skipped.name for skipped in found.skipped} == {*others, "old"}
    assert [file.name for file in find_signal_files([tmp_path / "photo.jpg"]).files] == ["photo.jpg"]


def test_info(tmp_path, cli):
    path = tmp_path / "[b].csv"
    path.write_text("U (mV)\n1.5\n-2.5\ninf\n")
    assert cli("info", path) == (1, "", "emilab: [b].csv: It holds no sample rate. Give --rate HZ.\n")
    code, text, _ = cli("info", path, "--rate", "2kHz")
    assert code == 0
    assert "3 samples at 2 kHz, 1.5 ms" in text
    assert "U: -2.5 to 1.5 mV, clipped" in text
    (recording,) = json.loads(cli("info", path, "--rate", "2000", "--json")[1])["recordings"]
    assert (recording["rate_hz"], recording["signals"][0]["first"]) == (2000, [1.5, -2.5, 1.5])
