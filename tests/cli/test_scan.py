import csv

import numpy as np
import pytest

import emilab
from emilab.dsp.receiver.tuning import meter_readings
from emilab.project.project import Project
from emilab.workflows.scans.catalog import tuned_recordings


@pytest.fixture
def capture(tmp_path):
    time_s = np.arange(20_000) / 1e6
    rows = np.column_stack([time_s, 2**0.5 * np.sin(2 * np.pi * 301e3 * time_s)])
    np.savetxt(tmp_path / "scope.csv", rows, "%.7f", ",", header="Time (s),CH1 (mV)", comments="")
    return tmp_path / "scope.csv"


@pytest.mark.parametrize("name", ["scan.csv", "scan.xlsx"])
def test_a_capture_is_scanned_to_a_table_that_reads_back(cli, capture, name):
    code, out, _ = cli("scan", capture, "--out", capture.with_name(name))
    assert code == 0 and "60.0 dBµV" in out and "estimate" in out
    traces = emilab.read_scan(capture.with_name(name))
    assert [(trace.detector, trace.unit) for trace in traces] == [
        (detector, "dBuV") for detector in ("peak", "quasi_peak", "average")
    ]
    assert traces[1].level.max() == pytest.approx(60, abs=0.1)


def test_a_band_out_of_reach_and_a_table_over_the_capture_are_refused(cli, capture):
    assert "does not reach band C/D" in cli("scan", capture, "--band", "CD")[2]
    assert "would replace" in cli("scan", capture, "--out", capture)[2]


def test_iq_is_scanned_once_about_its_centre(cli, tmp_path):
    np.save(tmp_path / "iq.npy", np.exp(2j * np.pi * 0.09 * np.arange(9000)))
    code, out, _ = cli(
        "scan", tmp_path / "iq.npy", "--rate", 1e6, "--centre", 50e6, "--out", tmp_path / "t.csv"
    )
    rows = list(csv.DictReader((tmp_path / "t.csv").read_text().splitlines()))
    assert code == 0 and "band C/D" in out and "relative" in out and "signal" not in rows[0]
    assert float(max(rows, key=lambda row: float(row["peak_dbuv"]))["frequency_hz"]) == 50.09e6


def test_simulated_scans_read_what_their_recordings_read(cli, tmp_path):
    made = tmp_path / "made"
    assert cli("simulate", made, "--emi", 1, "--line", 0, "--seconds", 0.5)[0] == 0
    assert cli("add", tmp_path / "project", made, "--labels", made / "labels.csv")[0] == 0
    with Project.open(tmp_path / "project") as project:
        snapshot = project.snapshot
    checked = 0
    for scan in map(snapshot.files.load_scan, snapshot.scans.values()):
        _, trace = scan.traces
        assert (scan.details.simulated, trace.detector, trace.bandwidth_hz) == (True, "Quasi-peak", 9e3)
        for info in tuned_recordings(snapshot.recordings.values(), scan.details):
            reading = meter_readings(snapshot.load(info).signals[0], info.rate_hz).quasi_peak.decibels
            assert np.interp(info.details.tuned_hz, trace.frequency_hz, trace.level) == pytest.approx(
                reading, abs=0.1
            )
            checked += 1
    assert checked == 9
