"""Importing a whole survey and its label table: time against reading, hashing and copying, and memory."""

import hashlib
import os
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path

import numpy as np

from benchmarks.timing import best_seconds, show
from emilab.core.progress import Progress
from emilab.formats.options import ReadOptions
from emilab.project.project import Project
from emilab.workflows.importing.batch import Import
from emilab.workflows.importing.labels import import_tables, read_labels
from emilab.workflows.importing.plan import look_through, plan_entries
from emilab.workflows.importing.settings import ImportSettings

_FILES = 300
_ROWS = 30_000
_SHAPE = (800_000, 3)


def write_survey(folder: Path, files: int) -> Path:
    folder.mkdir()
    samples = np.random.default_rng(0).integers(-100, 100, _SHAPE, dtype=np.int8)
    for number in range(files):
        np.save(folder / f"{number}.npy", np.roll(samples, number, axis=0))
    return folder


def add(survey: Path, project: Project) -> None:
    settings = ImportSettings(ReadOptions(40e6, layout="columns"))
    work = Import(project, plan_entries(look_through([survey], Progress()), settings), settings)
    work.copy(Progress())
    if work.outcome.failures:
        raise work.outcome.failures[0][1]


def add_to_new_project(survey: Path) -> None:
    with tempfile.TemporaryDirectory() as folder, Project.open(folder, create=True) as project:
        add(survey, project)


def read_hash_copy(survey: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for path in survey.iterdir():
            content = path.read_bytes()
            with Path(folder, hashlib.sha256(content).hexdigest()).open("wb") as copy:
                copy.write(content)
                os.fsync(copy.fileno())


def peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def time_labels(survey: Path, folder: Path) -> None:
    table = folder / "labels.csv"
    rows = (f"{row % _FILES}.npy,an{row % 7},{row % 3},{row * 20},{row * 20 + 9}\n" for row in range(_ROWS))
    table.write_text("file,label,channel,start_sample,stop_sample\n" + "".join(rows))
    with Project.open(folder / "project", create=True) as project:
        add(survey, project)
        for occasion in ("", ", again"):
            start = time.perf_counter()
            import_tables(project, read_labels(table))
            show(f"Import a table of {_ROWS:,} labels{occasion}", f"{time.perf_counter() - start:.1f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small, large = write_survey(folder / "small", _FILES // 10), write_survey(folder / "large", _FILES)
        small_s = best_seconds(lambda: add_to_new_project(small), 3)
        large_s = best_seconds(lambda: add_to_new_project(large), 2)
        ratio = large_s / best_seconds(lambda: read_hash_copy(large), 2)
        figure = f"{large_s:.1f} s, {ratio:.2f}× reading, hashing and copying"
        show(f"Import {_FILES} three-phase captures", figure, "at most 2×", ratio <= 2)
        show("Time for ten times the files", f"{large_s / small_s:.1f}×", "linear", large_s / small_s <= 12)
        few, many = (
            peak_megabytes(lambda survey=survey: add_to_new_project(survey)) for survey in (small, large)
        )
        show(
            "Peak memory for ten times the files",
            f"{few:.0f} MB, then {many:.0f} MB",
            "flat",
            many <= 1.5 * few,
        )
        time_labels(large, folder)


if __name__ == "__main__":
    main()
