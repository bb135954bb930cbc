"""Tables that other makers and people write, whose headings could be misread."""

import numpy as np
import pytest

from emilab.formats.options import NeedsOption
from emilab.formats.reading import read

SAMPLES = np.random.default_rng(0).normal(size=200).round(3)
BINS = np.abs(np.random.default_rng(1).normal(size=(20, 72))).round(3)


def table(tmp_path, head, *columns):
    path = tmp_path / "table.csv"
    np.savetxt(path, np.column_stack(columns), "%.9g", ",", header=head, comments="", encoding="utf-8")
    return path


def timed(tmp_path, head, *further):
    return table(tmp_path, head, np.arange(len(SAMPLES)) / 1e4, SAMPLES, *further)


@pytest.mark.parametrize("head", ["CH1 Scale,500 mV", "Scale (mV),auto", "Ripple,20 mV", "Time,10 kV"])
def test_a_settings_unit_is_not_the_samples(tmp_path, head):
    (recording,) = read(timed(tmp_path, head))
    assert ([signal.unit for signal in recording.signals], recording.rate_hz) == ([None], 1e4)


def test_a_unit_with_a_factor_is_asked_about(tmp_path):
    with pytest.raises(NeedsOption, match="x10 mV"):
        read(timed(tmp_path, "Time (s),CH1 [x10 mV]"))


def test_an_event_column_in_another_language_is_no_signal(tmp_path):
    (recording,) = read(timed(tmp_path, "Time,CH1,イベント", SAMPLES > 2))
    assert [signal.name for signal in recording.signals] == ["CH1"]


def test_samples_that_are_said_to_be_interleaved_become_i_and_q(tmp_path):
    (recording,) = read(table(tmp_path, "Sample rate,1000\nData format: interleaved I/Q", SAMPLES))
    assert np.array_equal([signal.values for signal in recording.signals], [SAMPLES[::2], SAMPLES[1::2]])
    assert recording.rate_hz == 1000


@pytest.mark.parametrize(
    ("head", "columns"),
    [
        (",".join(["cycle", *(f"bin{n}" for n in range(72)), "max"]), (range(20), BINS, BINS.max(axis=1))),
        (",".join(["phase_deg", *(f"cycle{n}" for n in range(20))]), (5 * np.arange(72), BINS.T)),
        ("", (5 * np.arange(72) + 2.5, BINS.T)),
    ],
    ids=["a summary column", "bins in named rows", "bins in bare rows"],
)
def test_phase_bins_keep_their_phase(tmp_path, head, columns):
    (recording,) = read(table(tmp_path, head, *columns), prps_hz=50)
    assert recording.rate_hz == 50 * 72
    assert np.array_equal(recording.signals[0].values, BINS.ravel())
