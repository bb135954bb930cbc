"""MAT and NPZ files as simulators, loggers and oscilloscopes lay them out."""

import numpy as np
import pytest
import scipy.io

from emilab.formats.reading import NeedsOption
from tests.formats.test_arrays import TIMES, VALUES, assert_holds, read

U, V, _ = VALUES


@pytest.fixture
def mat(tmp_path):
    def save(**variables):
        scipy.io.savemat(tmp_path / "a.mat", variables)
        return tmp_path / "a.mat"

    return save


@pytest.mark.parametrize(
    "variables",
    [
        {"tout": TIMES, "yout": U},
        {"t": TIMES * 1e3, "t_unit": "ms", "u": U},
        {"fs": 8, "fs_unit": "kHz", "u": U},
        {"data": np.column_stack([TIMES * 1e6, U]), "fs": 8000},
        {"Data1_AI_1": U, "Data1_time_AI_1": TIMES},
        {"u": U, "fs": np.full(40, 8000)},
        {"u": U, "Ts": 1 / 8000},
        {"u": U, "analog_sample_rate_hz": 8000},
        {"u": U, "t": TIMES, "fs": 8000, "dt": 0.5},
        {"capture": {"u": U, "fs": 8000}, "generator": {"fs": 50}},
    ],
    ids=lambda variables: " ".join(variables),
)
def test_where_the_rate_stands(mat, variables):
    assert_holds(read(mat(**variables)), U)


def test_variables_that_contradict_each_other_state_no_rate(mat):
    path = mat(u=U, dt=0.5, fs=8000)
    with pytest.raises(NeedsOption, match=r"dt, fs give different sample rates.*--rate"):
        read(path)
    assert_holds(read(path, rate_hz=8000), U)


def test_channels_at_two_rates_are_not_one_recording(mat):
    path = mat(ch1={"data": U, "fs": 8000}, ch2={"data": V, "fs": 4000})
    with pytest.raises(NeedsOption, match=r"different sample rates.*--array"):
        read(path, rate_hz=8000)
    assert_holds(read(path, array="ch2.data"), V, 4000)


def test_counts_do_not_pass_for_volts(mat):
    path = mat(Channel_1={"Data": (U * 99).astype(np.int16), "XInc": 1e-6, "YInc": 1e-4, "YUnits": "Volt"})
    assert read(path)[0].signals[0].unit is None


@pytest.mark.parametrize(
    "variables",
    [
        {"time": np.datetime64("2026-05-01") + (125 * np.arange(400)).astype("m8[us]"), "u": U},
        {"table": np.rec.fromarrays([TIMES, U], names="t,u")},
        {"both": np.asfortranarray(np.column_stack([TIMES, U]).astype(">f8"))},
    ],
    ids=lambda variables: " ".join(variables),
)
def test_other_arrays_in_an_npz(tmp_path, variables):
    np.savez_compressed(tmp_path / "a.npz", **variables)
    assert_holds(read(tmp_path / "a.npz"), U)


def test_counts_beside_a_scale_are_not_in_volts(mat):
    (recording,) = read(mat(u=(U * 100).astype(np.int16), scale=0.01, unit="V", fs=8000))
    assert recording.signals[0].unit is None
