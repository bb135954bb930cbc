"""Captures of kinds that no file at hand has, laid out as the makers' manuals say."""

import struct

import numpy as np
import pytest

import emilab
from emilab.formats.reading import UnreadableFile


def keysight(*waveforms, kind=1, claimed_points=None):
    data = b""
    for label, values in waveforms:
        points = claimed_points or len(values)
        data += struct.pack("<5If3d2I56x16sdI", 140, kind, 1, points, 1, 0, 0, 1e-6, 0, 2, 1, label, 0, 0)
        data += struct.pack("<IHHI", 12, 1, 4, 4 * points) + np.float32(values).tobytes()
    return b"AG10" + struct.pack("<II", 12 + len(data), len(waveforms)) + data


def test_keysight_segments_are_recordings(tmp_path):
    path = tmp_path / "scope.bin"
    path.write_bytes(keysight((b"1", [1, 2]), (b"1", [3, 4]), (b"3", [5, 6]), (b"3", [7, 8])))
    first, second = emilab.read(path)
    assert (first.part, first.rate_hz) == ("capture 1", 1e6)
    assert {signal.name: signal.values.tolist() for signal in second.signals} == {
        "CH1": [3, 4],
        "CH3": [7, 8],
    }


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ({"kind": 2}, "peak-detect"),
        ({"claimed_points": 10**9}, "cut off"),
        ({"claimed_points": 2}, "does not match"),
    ],
)
def test_keysight_files_that_would_be_misread(tmp_path, how, cause):
    (tmp_path / "scope.bin").write_bytes(keysight((b"1", np.ones(100)), **how))
    with pytest.raises(UnreadableFile, match=cause):
        emilab.read(tmp_path / "scope.bin")


def test_isf_with_short_keywords_and_a_last_sample_that_looks_like_a_line_end(tmp_path):
    header = b':WFMP:NR_P 3;:WFMP:BYT_N 1;BN_F RP;BYT_O MSB;WFI "Ch2, DC; 1V";PT_F Y;XUN "s";XIN 4.0E-9;'
    (tmp_path / "a.isf").write_bytes(header + b'YUN "V";YMU 0.5;YOF 128;YZE 1;:CURV #13\xff\x80\n')
    (recording,) = emilab.read(tmp_path / "a.isf")
    (signal,) = recording.signals
    assert (recording.rate_hz, signal.name, signal.unit) == (250e6, "Ch2", "V")
    assert signal.values.tolist() == [64.5, 1, -58]
