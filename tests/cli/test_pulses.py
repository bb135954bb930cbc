import json
from dataclasses import replace

import numpy as np
import pytest

import emilab
from emilab.core.asset import Asset
from emilab.core.recording import Details
from emilab.dsp.pulses.settings import DEFAULT
from emilab.workflows.analysis.detection import saving_settings
from tests.dsp.pulses.signals import added, decaying, noise, rayleigh, sine
from tests.projects import make_project


@pytest.fixture
def capture(tmp_path):
    shapes = {5000: decaying(3), 9000: decaying(3, 8, 6)}
    np.save(tmp_path / "line.npy", added(10 * sine(200_000, 10e6) + noise(200_000, level=0.02), shapes))
    return tmp_path / "line.npy"


@pytest.mark.parametrize("detector", ["adaptive", "wavelet"])
def test_json_has_a_row_for_each_pulse(cli, capture, detector):
    code, out, _ = cli("pulses", capture, "--rate", "10e6", "--detector", detector, "--json")
    rows = [row for row in json.loads(out) if row["height"] > 1]
    assert code == 0
    assert [(row["recording"], row["channel"], row["sample"], row["rejected_by"]) for row in rows][:2] == [
        (0, 0, 5000, None),
        (0, 0, 9000, "symmetric"),
    ]
    assert (rows[0]["phase_deg"], rows[0]["amp1"]) == pytest.approx((9, 3), abs=0.1)


def test_the_listing_sums_up_each_signal(cli, capture):
    code, out, _ = cli("pulses", capture, "--rate", "10e6")
    assert code == 0
    assert "2 pulses, 1 kept, 1 symmetric. 1 source. Mains 50.00 Hz, from the sine" in out
    assert [line.split()[-1] for line in out.splitlines()[2:]] == ["-", "symmetric"]


def test_an_infinite_ratio_is_null_and_no_pulses_are_an_empty_list(cli, tmp_path):
    np.save(tmp_path / "one.npy", added(rayleigh(5000), {900: decaying(50)}))
    np.save(tmp_path / "none.npy", rayleigh(5000))
    (row,) = json.loads(cli("pulses", tmp_path / "one.npy", "--rate", "24000", "--json")[1])
    assert (row["amp2"], row["ratio"]) == (0, None)
    assert json.loads(cli("pulses", tmp_path / "none.npy", "--rate", "24000", "--json")[1]) == []


@pytest.mark.parametrize(
    ("flags", "cause"), [((), "--rate"), (("--rate", "1e7", "--detector", "x"), "adaptive or wavelet")]
)
def test_an_error_is_one_message_and_no_output(cli, capture, flags, cause):
    code, out, err = cli("pulses", capture, "--json", *flags)
    assert (code, out) == (1, "")
    assert cause in err


def test_a_projects_settings_apply_and_an_assets_where_it_is_named_or_known(cli, capture, tmp_path):
    (recording,) = emilab.read(capture, 10e6)
    north = replace(recording, details=Details(site="North", asset="T1"))
    with make_project(tmp_path / "project", [(north, None)]) as project:
        for settings, for_asset in (
            (replace(DEFAULT, symmetric=False), False),
            (replace(DEFAULT, threshold=900), True),
        ):
            edits = saving_settings(
                project.snapshot, "line", Asset("North", "T1"), settings, for_asset=for_asset
            )
            project.commit("Tune", edits)
    np.save(tmp_path / "other.npy", np.load(capture)[:-1])

    def run(file, *flags):
        return cli("pulses", file, "--rate", "10e6", "--json", "--project", tmp_path / "project", *flags)

    rows = json.loads(run(tmp_path / "other.npy")[1])
    assert [(row["rejected_by"], row["source"]) for row in rows] == [(None, 0), (None, 0)]
    assert (
        json.loads(run(tmp_path / "other.npy", "--asset", "North/T1")[1]) == json.loads(run(capture)[1]) == []
    )
    assert "0 assets called “T2”" in run(capture, "--asset", "T2")[2]


def test_a_matrix_of_cycles_gives_a_pulse_for_each_filled_bin(cli, tmp_path):
    matrix = np.zeros((20, 360), np.uint8)
    matrix[3, 45:47] = 90, 3
    np.save(tmp_path / "monitor.npy", matrix)
    rows = json.loads(cli("pulses", tmp_path / "monitor.npy", "--prps", "50", "--json")[1])
    assert [(round(row["phase_deg"]), row["height"], row["rejected_by"]) for row in rows] == [
        (45, 90, None),
        (46, 3, None),
    ]
