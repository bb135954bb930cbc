"""NPY, NPZ, MAT, Parquet, Excel, TDMS and raw files, written by the libraries that users write them with."""

import pickle
import tracemalloc
from datetime import datetime, timedelta

import h5py
import nptdms
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io

from emilab.formats.reading import NeedsOption, ReadOptions, UnreadableFile, read_each, stored_bytes

VALUES = np.random.default_rng(3).normal(size=(3, 400))
TIMES = np.arange(400) / 8000


def read(path, **answers):
    return list(read_each(path, ReadOptions(**answers)))


def values_of(recording):
    return np.array([signal.values for signal in recording.signals])


def assert_holds(recordings, values, rate_hz=8000):
    (recording,) = recordings
    assert recording.rate_hz == rate_hz
    np.testing.assert_array_equal(values_of(recording), np.atleast_2d(values))


@pytest.fixture
def npy(tmp_path):
    def save(array):
        np.save(tmp_path / "a.npy", array)
        return tmp_path / "a.npy"

    return save


@pytest.fixture(params=["npz", "mat"])
def variables(request, tmp_path):
    def save(**named):
        path = tmp_path / f"a.{request.param}"
        np.savez_compressed(path, **named) if request.param == "npz" else scipy.io.savemat(path, named)
        return path

    return save


@pytest.mark.parametrize("array", [VALUES, VALUES.T, VALUES.T.copy(), VALUES.astype(">f8"), VALUES[None]])
def test_the_long_side_of_a_narrow_array_is_time(npy, array):
    assert_holds(read(npy(array), rate_hz=8000), VALUES)


def test_the_number_type_is_kept(npy):
    (recording,) = read(npy(np.int8([1, -128, 127])), rate_hz=1)
    assert recording.signals[0].stored.dtype == np.int8


def test_a_time_column_in_an_array_gives_the_rate(npy):
    assert_holds(read(npy(np.column_stack([TIMES, *VALUES]))), VALUES)


def test_a_counting_channel_in_an_array_is_kept(npy):
    ramps = np.arange(800.0).reshape(400, 2)
    assert_holds(read(npy(ramps), rate_hz=8000), ramps.T)


def test_rows_or_columns_are_asked_about(npy):
    matrix = VALUES.reshape(30, 40)
    with pytest.raises(NeedsOption, match="--layout with one of: columns, rows, column-rec") as raised:
        read(npy(matrix), rate_hz=8000)
    assert f"{matrix[0, 1]:.6g}" in raised.value.preview.splitlines()[0]
    assert_holds(read(npy(matrix), rate_hz=8000, layout="rows"), matrix)
    assert_holds(read(npy(matrix), rate_hz=8000, layout="columns"), matrix.T)
    recordings = read(npy(matrix), rate_hz=8000, layout="row-recordings")
    assert [recording.part for recording in recordings[:2]] == ["row 1", "row 2"]
    assert_holds(recordings[-1:], matrix[-1])


def test_more_channels_than_the_limit_can_only_be_recordings(npy):
    with pytest.raises(NeedsOption, match="limit for one recording is 64 channels") as raised:
        read(npy(np.ones((70, 100))), rate_hz=1, layout="rows")
    assert [choice.value for choice in raised.value.choices] == [
        "column-recordings",
        "row-recordings",
        "pulses",
        "prps",
    ]


def test_three_dimensions_are_recordings(npy):
    recordings = read(npy(np.stack([VALUES, -VALUES])), rate_hz=8000)
    assert [recording.part for recording in recordings] == ["1", "2"]
    assert_holds(recordings[1:], -VALUES)


def test_complex_samples_become_i_and_q(npy):
    assert_holds(read(npy(VALUES[0] + 1j * VALUES[1]), rate_hz=8000), VALUES[:2])


def test_named_fields_are_columns(npy):
    assert_holds(read(npy(np.rec.fromarrays([TIMES, VALUES[0]], names="time,u"))), VALUES[0])


@pytest.mark.parametrize(
    ("array", "cause"),
    [
        (np.empty(0), "no samples"),
        (np.full(9, np.nan), "no numbers"),
        (np.array(["a", "b"]), "not numbers"),
        (np.ones((2, 2, 2, 2)), "4 dimensions"),
        (np.array([1, np.nan, 2]), "lacks 1 sample .* at sample 1.*--gaps fill"),
    ],
)
def test_an_array_that_is_no_signal_is_refused(npy, array, cause):
    with pytest.raises(UnreadableFile, match=cause):
        read(npy(array), rate_hz=1)


class LeavesAMark:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_nothing_is_unpickled(tmp_path, npy):
    objects = np.array([LeavesAMark(tmp_path / "mark")])
    np.savez(tmp_path / "a.npz", signal=objects)
    (tmp_path / "b.npy").write_bytes(pickle.dumps(objects))
    for path in (npy(objects), tmp_path / "a.npz", tmp_path / "b.npy"):
        with pytest.raises(UnreadableFile, match="never loads"):
            read(path, rate_hz=1)
    np.savez(tmp_path / "a.npz", notes=objects, signal=VALUES[0])
    assert_holds(read(tmp_path / "a.npz", rate_hz=8000), VALUES[0])
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(("length", "cause"), [(10**12, "limit"), (10**8, "cut off")])
def test_what_a_header_claims_is_not_allocated(tmp_path, length, cause):
    with (tmp_path / "a.npy").open("wb") as file:
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f8", "fortran_order": False, "shape": (length,)}
        )
    tracemalloc.start()
    with pytest.raises(UnreadableFile, match=cause):
        read(tmp_path / "a.npy", rate_hz=1)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 50e6


@pytest.mark.parametrize(
    "beside",
    [{"fs": 8000}, {"Tinterval": 1 / 8000}, {"sample_rate_khz": 8}, {"t": TIMES}, {"time_ms": TIMES * 1e3}],
)
def test_a_variable_states_the_rate(variables, beside):
    assert_holds(read(variables(x=VALUES[0], limits=[-1, 1], rate=25, **beside)), VALUES[0])


def test_a_variable_that_is_only_called_rate_is_not_believed(variables):
    with pytest.raises(NeedsOption, match="--rate") as raised:
        read(variables(x=VALUES[0], rate=25))
    assert "rate = 25" in raised.value.preview


def test_several_arrays_are_asked_about(variables):
    path = variables(X105_DE=VALUES[0], X105_FE=VALUES[1], fs=8000)
    with pytest.raises(NeedsOption, match="--array with one of: X105_DE, X105_FE, all"):
        read(path)
    for answer in ("X105_FE", "*fe", "X097_FE"):
        assert_holds(read(path, array=answer), VALUES[1])
    assert_holds(read(path, array="all"), VALUES[:2])
    assert_holds(read(path, array="X105_FE,X105_DE"), VALUES[[1, 0]])
    with pytest.raises(NeedsOption, match="'BA' is not one of them"):
        read(path, array="BA")


def test_arrays_named_as_channels_are_one_recording(variables):
    assert_holds(read(variables(A=VALUES[0], B=VALUES[1], Tinterval=1 / 8000)), VALUES[:2])


def test_a_matrix_lies_along_its_time_vector(variables):
    assert_holds(read(variables(data=VALUES[:, :20], time=TIMES[:20])), VALUES[:, :20])


def write_mat_73(path, **datasets):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, arguments in datasets.items():
            file.create_dataset(name, **arguments).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\x02IM")
    return path


def test_mat_of_every_version(tmp_path):
    scipy.io.savemat(tmp_path / "4.mat", {"u": VALUES[0], "Fs": 8000.0}, format="4")
    scipy.io.savemat(
        tmp_path / "5.mat", {"run": {"u": VALUES[0], "Fs": 8000.0, "unit": "mV"}}, do_compression=True
    )
    write_mat_73(tmp_path / "7.mat", u={"data": VALUES[:1]}, Fs={"data": [[8000.0]]})
    for version in "457":
        assert_holds(read(tmp_path / f"{version}.mat"), VALUES[0])
    assert read(tmp_path / "5.mat")[0].signals[0].unit == "mV"


def test_a_mat_file_beyond_the_limit_is_refused_unread(tmp_path):
    path = write_mat_73(tmp_path / "a.mat", u={"shape": (1, 10**11), "dtype": "f8", "chunks": (1, 100)})
    with pytest.raises(UnreadableFile, match="limit"):
        read(path)


def test_parquet_tables(tmp_path):
    path = tmp_path / "a.parquet"
    moments = pd.Timestamp("2026-05-01", tz="Europe/Prague") + pd.to_timedelta(np.arange(400) * 125, "us")
    frame = pd.DataFrame({"U (mV)": VALUES[0], "site": "north", "I": VALUES[1]})
    frame.set_index(moments).to_parquet(path)
    assert_holds(read(path), VALUES[:2])
    assert read(path)[0].signals[0].unit == "mV"
    assert_holds(read(path, array="I"), VALUES[1])
    frame.attrs["sample_rate"] = 8000
    frame.to_parquet(path)
    assert_holds(read(path), VALUES[:2])
    pd.DataFrame({"signal": list(VALUES), "sampling_rate": 8000}).to_parquet(path)
    assert_holds(read(path)[2:], VALUES[2])


def test_a_null_in_parquet_is_a_gap(tmp_path):
    pd.DataFrame({"u": pd.array([1, None, 3], "Int16")}).to_parquet(tmp_path / "a.parquet")
    assert_holds(read(tmp_path / "a.parquet", rate_hz=8000, gaps="fill"), [1, 2, 3])


def test_workbooks(tmp_path):
    values = VALUES.round(6)
    book = openpyxl.Workbook()
    book.active.append(["Operator", "J. Novák", 2026])
    start = datetime(2026, 5, 1, 12)
    for name, line in zip(("Bay 1", "Bay 2"), values, strict=False):
        sheet = book.create_sheet(name)
        for row in (["Survey"], [], [None, "Time", "U [mV]", "Note"]):
            sheet.append(row)
        for index, value in enumerate(line):
            sheet.append(
                [None, start + timedelta(milliseconds=2 * index), value, 'a\t"b' if index == 5 else None]
            )
        book.save(tmp_path / f"{name}.xlsx")
    assert_holds(read(tmp_path / "Bay 1.xlsx"), values[0], 500)
    assert read(tmp_path / "Bay 1.xlsx")[0].signals[0].unit == "mV"
    with pytest.raises(NeedsOption, match="--array with one of: Bay 1, Bay 2, all"):
        read(tmp_path / "Bay 2.xlsx")
    assert_holds(read(tmp_path / "Bay 2.xlsx", array="bay 2"), values[1], 500)
    assert [recording.part for recording in read(tmp_path / "Bay 2.xlsx", array="all")] == ["Bay 1", "Bay 2"]


def test_tdms_groups_keep_their_own_rates(tmp_path):
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
        writer.write_segment(
            [
                nptdms.ChannelObject("fast", "a", VALUES[0], {"wf_increment": 1 / 8000}),
                nptdms.ChannelObject("fast", "b", VALUES[1], {"wf_increment": 1 / 8000}),
                nptdms.ChannelObject("timed", "Time", TIMES * 2),
                nptdms.ChannelObject("timed", "c", VALUES[2]),
                nptdms.ChannelObject("unset", "d", VALUES[2], {"wf_increment": 1.0}),
            ]
        )
    fast, timed, unset = read(tmp_path / "a.tdms", rate_hz=7)
    assert_holds([fast], VALUES[:2])
    assert_holds([timed], VALUES[2], 4000)
    assert (unset.part, unset.rate_hz) == ("unset", 7)


@pytest.mark.parametrize("suffix", [".bin", ".raw", ".dat", ""])
def test_raw_samples_need_their_type(tmp_path, suffix):
    counts = (VALUES * 1000).astype(">i2")
    path = tmp_path / f"a{suffix}"
    counts.T.tofile(path)
    with pytest.raises(NeedsOption, match="--number-type with one of: int8") as raised:
        read(path, rate_hz=8000)
    assert f"int16be {counts[0, 0]} {counts[1, 0]}" in " ".join(raised.value.preview.split())
    assert_holds(read(path, rate_hz=8000, number_type="int16be", channel_count=3), counts)
    with pytest.raises(UnreadableFile, match="no whole number"):
        read(path, rate_hz=8000, number_type="int16be", channel_count=7)


def test_the_stored_size_of_a_packed_file_is_that_of_its_samples(tmp_path):
    np.savez_compressed(tmp_path / "a.npz", u=np.ones(100_000, np.int16))
    pd.DataFrame({"u": np.ones(100_000, np.int16)}).to_parquet(tmp_path / "a.parquet")
    for name in ("a.npz", "a.parquet"):
        assert stored_bytes(tmp_path / name) == pytest.approx(200_000, rel=0.01)
    assert stored_bytes(tmp_path / "absent.wav") == 0


STAMPS = pd.Timestamp("2026-05-01 12:00", tz="Europe/Prague") + pd.to_timedelta(125 * np.arange(400), "us")


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame({"u": VALUES[0]}, index=TIMES),
        pd.DataFrame({"time": STAMPS.astype(str), "u": VALUES[0], "site": "North"}),
        pd.DataFrame({"time": TIMES, "u": VALUES[0].astype(str)}),
    ],
    ids=["time as index", "time as text", "samples as text"],
)
def test_parquet_as_pandas_saves_it(tmp_path, frame):
    frame.to_parquet(tmp_path / "a.parquet")
    assert_holds(read(tmp_path / "a.parquet"), VALUES[0])


def test_shuffled_rows_are_refused(tmp_path):
    pd.DataFrame({"u": VALUES[0]}).sample(frac=1, random_state=0).to_parquet(tmp_path / "a.parquet")
    with pytest.raises(UnreadableFile, match="index column jumps back"):
        read(tmp_path / "a.parquet", rate_hz=8000.0)


def test_timestamps_in_a_structured_array_give_the_rate(npy):
    stamps = STAMPS.tz_localize(None).to_numpy()
    assert_holds(read(npy(np.rec.fromarrays([stamps, VALUES[0]], names="when,u"))), VALUES[0])


def test_a_tdms_increment_is_in_its_own_unit(tmp_path):
    with nptdms.TdmsWriter(tmp_path / "a.tdms") as writer:
        about = {"wf_increment": 0.125, "wf_xunit_string": "ms"}
        writer.write_segment([nptdms.ChannelObject("capture", "u", VALUES[0], about)])
    assert_holds(read(tmp_path / "a.tdms"), VALUES[0])
