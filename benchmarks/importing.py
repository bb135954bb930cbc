"""Importing.

Random samples are read, hashed, copied and committed into a new project; the best of three runs counts. Beside them
stands the least that any program must do: parse the text with pandas, or read, hash and copy the bytes.
"""

import hashlib
import os
import tempfile
import time
import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import scipy.io
import soundfile

from benchmarks.timing import Figure, best_seconds
from emilab.core.progress import Progress
from emilab.formats.options import ReadOptions
from emilab.project.project import Project
from emilab.workflows.importing.batch import Import
from emilab.workflows.importing.labels import import_tables, read_labels
from emilab.workflows.importing.plan import look_through, plan_entries
from emilab.workflows.importing.settings import ImportSettings

_ROWS = 800_000
_RATE_HZ = 40_000_000
_CAPTURES = 100
_LABELS = 30_000


def figures() -> Iterator[Figure]:
    counts = np.random.default_rng(0).normal(0, 300, (3 * _ROWS, 4)).astype(np.int16)
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        text = folder / "scope.csv"
        columns = [np.arange(_ROWS) / _RATE_HZ, *(counts[:_ROWS, :3] / 8000).T]
        pyarrow.csv.write_csv(pa.table(columns, names=["TIME", "CH1", "CH2", "CH3"]), text)
        peer_s = best_seconds(partial(pd.read_csv, text, dtype=np.float64, na_filter=False), 3)
        yield Figure(
            "Text, 800,000 rows of 4 columns", _import_time(text), f"pandas.read_csv: {peer_s:.2f} s"
        )

        soundfile.write(folder / "a.wav", counts, _RATE_HZ)
        np.save(folder / "a.npy", counts)
        scipy.io.savemat(folder / "a.mat", {"samples": counts / 7000})
        for name in ("a.wav", "a.npy", "a.mat"):
            title = f"{name[2:].upper()}, 2,400,000 samples of 4 channels"
            yield Figure(title, _import_time(folder / name), _copy_time(folder / name))

        line = (counts[:_ROWS, :3] // 64).astype(np.int8)
        survey = folder / "survey"
        survey.mkdir()
        for number in range(_CAPTURES):
            np.save(survey / f"{number}.npy", np.roll(line, number, axis=0))
        yield Figure(f"{_CAPTURES} three-phase captures", _import_time(survey), _copy_time(*survey.iterdir()))
        tracemalloc.start()
        _import_anew(survey)
        peak_bytes = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        yield Figure(
            "Peak memory for them",
            f"{peak_bytes / 1e6:.0f} MB",
            f"the files: {_CAPTURES * line.nbytes / 1e6:.0f} MB",
        )

        vsb = folder / "train.parquet"
        pyarrow.parquet.write_table(pa.table({str(n): np.roll(line[:, 0], n) for n in range(60)}), vsb)
        rows = "".join(f"{n},{n // 3},{n % 3},0\n" for n in range(60))
        (folder / "metadata_train.csv").write_text(f"signal_id,id_measurement,phase,target\n{rows}")
        peer_s = best_seconds(partial(pyarrow.parquet.read_table, vsb), 3)
        yield Figure("60 signals in the VSB layout", _import_time(vsb), f"decoding alone: {peer_s:.2f} s")

        table = folder / "labels.csv"
        rows = "".join(
            f"{n % _CAPTURES}.npy,an{n % 7},{n % 3},{n * 20},{n * 20 + 9}\n" for n in range(_LABELS)
        )
        table.write_text(f"file,label,channel,start_sample,stop_sample\n{rows}")
        with Project.open(folder / "project", create=True) as project:
            _import(survey, project)
            start = time.perf_counter()
            import_tables(project, read_labels(table))
            yield Figure(f"A table of {_LABELS:,} labels", f"{time.perf_counter() - start:.1f} s")


def _import(path: Path, project: Project) -> None:
    settings = ImportSettings(ReadOptions(_RATE_HZ))
    work = Import(project, plan_entries(look_through([path], Progress()), settings), settings)
    work.copy(Progress())
    if work.outcome.failures:
        raise work.outcome.failures[0][1]


def _import_anew(path: Path) -> float:
    """Return the seconds that it took, less those of making and closing the project."""
    with tempfile.TemporaryDirectory() as folder, Project.open(folder, create=True) as project:
        return best_seconds(partial(_import, path, project), 1)


def _import_time(path: Path) -> str:
    return f"{min(_import_anew(path) for _ in range(3)):.2f} s"


def _copy_time(*paths: Path) -> str:
    def copy() -> None:
        with tempfile.TemporaryDirectory() as folder:
            for path in paths:
                content = path.read_bytes()
                with Path(folder, hashlib.sha256(content).hexdigest()).open("wb") as file:
                    file.write(content)
                    os.fsync(file.fileno())

    return f"read, hash and copy: {best_seconds(copy, 3):.2f} s"
