"""Importing signal files into a project, against the least that any program would have to do."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path

import nptdms
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import scipy.io
import soundfile

from benchmarks.timing import best_seconds, show
from emilab.formats.reading import ReadOptions, read_each
from emilab.project.project import Project

ROWS = 800_000
RATE_HZ = 40_000_000
OPTIONS = ReadOptions(rate_hz=RATE_HZ, number_type="int16", channel_count=4)
VSB_SIGNALS = (60, 600)
_PEAK_MEMORY = """
import re, sys
from pathlib import Path
from benchmarks.reading import import_seconds
import_seconds(Path(sys.argv[1]), repeats=1)
print(1024 * int(re.search("VmHWM:[^0-9]*([0-9]+)", Path("/proc/self/status").read_text())[1]))
"""


def counts(rows: int) -> np.ndarray:
    return np.random.default_rng(0).normal(0, 300, (rows, 4)).astype(np.int16)


def import_seconds(path: Path, repeats: int = 5) -> float:
    """Reading, hashing, copying and committing, each time into a new project."""
    times = []
    for _ in range(repeats):
        with Project.open(path.parent / "project", create=True) as project:
            start = time.perf_counter()
            project.add([project.stage(recording, path) for recording in read_each(path, OPTIONS)])
            times.append(time.perf_counter() - start)
        shutil.rmtree(path.parent / "project")
    return min(times)


def read_hash_and_copy(path: Path) -> None:
    data = path.read_bytes()
    hashlib.sha256(data).digest()
    with path.with_name("copy").open("wb") as copy:
        copy.write(data)
        copy.flush()
        os.fsync(copy.fileno())
    path.with_name("copy").unlink()


def write_text(path: Path, rows: int) -> Path:
    """Time and three channels, as an oscilloscope exports them."""
    volts = counts(rows)[:, :3] / 8000
    table = pa.table([np.arange(rows) / RATE_HZ, *volts.T], names=["TIME", "CH1", "CH2", "CH3"])
    with path.open("wb") as file:
        file.write(b"Model,Scope\nSample Interval,2.5e-08\n\n")
        pyarrow.csv.write_csv(table, file)
    return path


def write_tdms(path: Path, samples: np.ndarray) -> None:
    with nptdms.TdmsWriter(path) as writer:
        lines = enumerate(np.ascontiguousarray(samples.T))
        about = {"wf_increment": 1 / RATE_HZ}
        writer.write_segment(
            [nptdms.ChannelObject("capture", str(index), line, about) for index, line in lines]
        )


BINARY_WRITERS: dict[str, Callable[[Path, np.ndarray], object]] = {
    "int16.wav": lambda path, samples: soundfile.write(path, samples, RATE_HZ),
    "float32.wav": lambda path, samples: soundfile.write(path, samples / 7000, RATE_HZ, "FLOAT"),
    "int16.npy": np.save,
    "float64.npy": lambda path, samples: np.save(path, np.ascontiguousarray(samples.T) / 7000),
    "int16.npz": lambda path, samples: np.savez(path, samples=samples),
    "int16.raw": lambda path, samples: samples.tofile(path),
    "int16.tdms": write_tdms,
    "int16.flac": lambda path, samples: soundfile.write(path, samples, 96_000),
    "int16.parquet": lambda path, samples: pd.DataFrame(samples, columns=list("abcd")).to_parquet(path),
    "float64.mat": lambda path, samples: scipy.io.savemat(path, {"samples": samples / 7000}),
}


DECODERS: dict[str, Callable[[Path], object]] = {
    "int16.flac": partial(soundfile.read, dtype="int16"),
    "int16.parquet": pyarrow.parquet.read_table,
}


def show_against_decoding(path: Path, import_s: float, samples: np.ndarray) -> None:
    """A packed file has to be decoded, and what is then hashed and copied is larger than the file."""
    decode_s = best_seconds(partial(DECODERS[path.name], path))
    samples.tofile(path)
    ratio = import_s / (decode_s + best_seconds(partial(read_hash_and_copy, path)))
    figure = f"{ratio:.2f}× that (decoding alone takes {decode_s * 1e3:.0f} ms)"
    show(f"{path.name}, against its library's decoding and then hashing and copying", figure)


def peak_bytes(path: Path) -> int:
    tracemalloc.start()
    import_seconds(path, repeats=1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def show_growth(title: str, small: Path, large: Path) -> None:
    times = import_seconds(large, repeats=2) / import_seconds(small)
    memory = peak_bytes(large) / peak_bytes(small)
    figure = f"{times:.1f}× the time, {memory:.1f}× the memory"
    show(f"{title}, ten times the size", figure, "linear (under 15×)", max(times, memory) < 15)


def show_vsb(folder: Path) -> None:
    line = (counts(ROWS)[:, 0] // 64).astype(np.int8)
    for signals in VSB_SIGNALS:
        path = folder / "train.parquet"
        pyarrow.parquet.write_table(
            pa.table({str(index): np.roll(line, index) for index in range(signals)}), path
        )
        rows = "".join(f"{index},{index // 3},{index % 3},0\n" for index in range(signals))
        (folder / "metadata_train.csv").write_text("signal_id,id_measurement,phase,target\n" + rows)
        child = subprocess.run([sys.executable, "-c", _PEAK_MEMORY, path], capture_output=True, check=True)
        peak = int(child.stdout)
        show(f"VSB layout, {signals} signals", f"{peak / 1e6:.0f} MB peak, whole process", "1 GB", peak < 1e9)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if sys.platform == "linux":
            show_vsb(folder)
        text = write_text(folder / "small.csv", ROWS)
        (folder / "windows.csv").write_bytes(text.read_bytes().replace(b"\n", b"\r\n"))
        for title, path in (("Text", text), ("Text with Windows line ends", folder / "windows.csv")):
            peer_s = best_seconds(partial(pd.read_csv, path, skiprows=3, dtype=np.float64, na_filter=False))
            ratio = import_seconds(path) / peer_s
            figure = f"{ratio:.2f}× pandas.read_csv ({peer_s * 1e3:.0f} ms)"
            show(f"{title}, 800,000 × 4", figure, "1.5×", ratio <= 1.5)
        samples = counts(10 * ROWS)
        for file_name, write in BINARY_WRITERS.items():
            path = folder / file_name
            write(path, samples[: 3 * ROWS])
            peer_s = best_seconds(partial(read_hash_and_copy, path))
            import_s = import_seconds(path)
            ratio = import_s / peer_s
            figure = f"{ratio:.2f}× reading, hashing and copying ({peer_s * 1e3:.0f} ms)"
            show(f"{file_name}, 2,400,000 × 4", figure, "2×", ratio <= 2)
            if file_name in DECODERS:
                show_against_decoding(path, import_s, samples[: 3 * ROWS])
            path.unlink()
        show_growth("Text", text, write_text(folder / "large.csv", 10 * ROWS))
        for file_name, rows in (("small.wav", ROWS), ("large.wav", 10 * ROWS)):
            soundfile.write(folder / file_name, samples[:rows], RATE_HZ)
        show_growth("WAV", folder / "small.wav", folder / "large.wav")


if __name__ == "__main__":
    main()
