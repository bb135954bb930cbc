import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from emilab.core.recording import Span
from emilab.formats.labels.audacity import is_track, read_track, track_name, write_track
from emilab.workflows.importing.matching import span_meant


def test_real_tracks(shared):
    folder = shared / "formats"
    expected = json.loads((folder / "expected.json").read_text())
    tracks = [path for path in folder.rglob("*.*") if is_track(path) and "made" not in path.parts]
    assert {path.parent.name for path in tracks} == {"labels_audacity"} and len(tracks) == 2
    for path in tracks:
        answer, rows = expected[f"labels_audacity/{path.name}"], read_track(path).rows
        first = answer["first_region"]
        assert len(rows) == answer["regions"]
        assert (rows[0].start_s, rows[0].stop_s, rows[0].label) == (
            first["start_s"],
            first["end_s"],
            first["label"],
        )


@given(st.integers(1, 400_000_000), st.sampled_from([44100.0, 40e6, 2.5e9]))
def test_three_samples_come_back_exactly(tmp_path, start, rate_hz):
    write_track(tmp_path / "a.txt", [(Span(start, start + 3), "an1")], rate_hz)
    assert span_meant(read_track(tmp_path / "a.txt").rows[0], 500_000_000, rate_hz) == (start, start + 3)


@pytest.mark.parametrize(
    ("file", "channel", "expected"), [("a.b.wav", None, ("a.b", "")), ("a.txt", 2, ("a", "2"))]
)
def test_a_track_s_name_leads_back(tmp_path, file, channel, expected):
    path = tmp_path / track_name(file, channel)
    write_track(path, [(Span(0, 1), "PD")], 1000)
    row = read_track(path).rows[0]
    assert path.name != file and (row.file, row.channel) == expected


def test_lines_that_are_no_regions_are_named(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"0,5\t1,5\tPD\r\n2\t2\tPD\r\n3\t4\t\r\nwhat\r\n")
    track = read_track(tmp_path / "a.txt")
    assert [(row.start_s, row.stop_s) for row in track.rows] == [(0.5, 1.5)]
    assert [problem[:7] for problem in track.problems] == ["Line 2:", "Line 3:", "Line 4:"]


@pytest.mark.parametrize(
    "text",
    [
        "0\t1\t2e-3\n1\t2\tNaN\n",
        "0\t1\n1\t2\n",
        "0\t1\t2\tOK\n1\t2\t3\tOK\n",
        "0.0\t5\tV\n0.1\t-3\tV\n0.2\t-1\tV\n",
        "",
    ],
)
def test_columns_of_numbers_are_no_track(tmp_path, text):
    (tmp_path / "a.txt").write_text(text)
    assert not is_track(tmp_path / "a.txt")


def test_doubts_in_an_exported_track_are_no_classes(tmp_path):
    (tmp_path / "a.txt").write_text("0\t1\tPD (unsure)\n1\t2\tPD or Corona (disputed)\n")
    track = read_track(tmp_path / "a.txt")
    assert [(row.label, row.certainty) for row in track.rows] == [("PD", "unsure")]
    assert "disagreement" in track.problems[0]
