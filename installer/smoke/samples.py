"""A small simulated file for each of emilab's readers."""

import struct
from pathlib import Path

import h5py
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.io
import soundfile
from nptdms import ChannelObject, TdmsWriter

RATE_HZ = 8000
LENGTH = 4000
# For the files that do not say these themselves.
READ_FLAGS = ("--rate", str(RATE_HZ), "--number-type", "int16")


def write_samples(folder: Path) -> list[Path]:
    """Each holds other samples, so that none counts as a copy."""
    folder.mkdir()
    random = np.random.default_rng(0)
    for name, write in _WRITERS.items():
        write(folder / name, random.normal(0, 2000, LENGTH).astype("<i2"))
    return [folder / name for name in _WRITERS]


def _sound(path, counts):
    soundfile.write(path, counts, RATE_HZ)


def _workbook(path, counts):
    book = openpyxl.Workbook()
    for row in [("Time (s)", "CH1"), *((index / RATE_HZ, int(count)) for index, count in enumerate(counts))]:
        book.active.append(row)
    book.save(path)


def _mat_7_3(path, counts):
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("signal", data=counts[None]).attrs["MATLAB_class"] = np.bytes_("int16")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def _tdms(path, counts):
    with TdmsWriter(path) as writer:
        writer.write_segment([ChannelObject("Survey", "CH1", counts, {"wf_increment": 1 / RATE_HZ})])


def _header(size, *fields):
    """Zeros, but for the fields: each an offset, a layout and a value."""
    header = bytearray(size)
    for offset, layout, value in fields:
        struct.pack_into(f"<{layout}", header, offset, value)
    return bytes(header)


def _lecroy(path, counts):
    kind = [(0, "16s", b"WAVEDESC"), (16, "16s", b"LECROY_2_3"), (32, "H", 1), (34, "H", 1), (36, "I", 346)]
    sizes = [(60, "I", counts.nbytes), (116, "I", LENGTH), (156, "f", 1e-3), (176, "f", 1 / RATE_HZ)]
    path.write_bytes(_header(346, *kind, *sizes) + counts.tobytes())


def _tektronix_wfm(path, counts):
    kind = [(0, "10s", b"\x0f\x0f:WFM#003"), (15, "B", 2), (16, "I", 838), (122, "I", 2)]
    ends = [(offset, "I", counts.nbytes) for offset in (826, 830, 834)]
    path.write_bytes(_header(838, *kind, (168, "d", 1e-3), (488, "d", 1 / RATE_HZ), *ends) + counts.tobytes())


def _tektronix_isf(path, counts):
    layout = f":WFMP:NR_P {LENGTH};BYT_N 2;BN_F RI;BYT_O LSB;PT_F Y;XIN {1 / RATE_HZ};YMU 1;YOF 0;YZE 0;"
    path.write_bytes(f"{layout}:CURV #6{counts.nbytes:06}".encode() + counts.tobytes())


def _keysight(path, counts):
    waveform = _header(
        140, (0, "I", 140), (4, "I", 1), (8, "I", 1), (12, "I", LENGTH), (32, "d", 1 / RATE_HZ)
    )
    body = waveform + struct.pack("<IHHI", 12, 1, 4, 4 * LENGTH) + counts.astype("<f4").tobytes()
    path.write_bytes(b"AG10" + struct.pack("<II", 12 + len(body), 1) + body)


_WRITERS = {
    **{f"sound.{suffix}": _sound for suffix in ("wav", "flac", "ogg", "aiff")},
    "array.npy": np.save,
    "arrays.npz": lambda path, counts: np.savez(path, signal=counts),
    "Prüfung Ω.csv": lambda path, counts: np.savetxt(path, counts, "%d"),
    "workbook.xlsx": _workbook,
    "version 5.mat": lambda path, counts: scipy.io.savemat(path, {"signal": counts}),
    "version 7.3.mat": _mat_7_3,
    "table.parquet": lambda path, counts: pq.write_table(pa.table({"signal": counts}), path),
    "labview.tdms": _tdms,
    "lecroy.trc": _lecroy,
    "tektronix.wfm": _tektronix_wfm,
    "tektronix.isf": _tektronix_isf,
    "keysight.bin": _keysight,
    "bare.bin": lambda path, counts: counts.tofile(path),
    "bare.raw": lambda path, counts: counts.tofile(path),
}
