"""From one changed label to new scores and suggestions, and features and `classify` on all cores."""

import resource
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.timing import show
from emilab.core.progress import Progress
from emilab.core.recording import Details
from emilab.learn.extraction import ExtractionPlan
from emilab.learn.features import FeatureStore, Origin
from emilab.learn.method import Options
from emilab.learn.parallel import Cores
from emilab.simulate.line import simulate_line
from emilab.simulate.survey import simulate_survey
from tests.learn.surveys import MemoryCache, new_trainer, relabelled, snapshot_of, train
from tests.projects import make_project


class JitteredCache(MemoryCache):
    """Stands in for the features of thousands of recordings: those of a few, each with noise of its own."""

    def __init__(self, tables: dict[str, np.ndarray]) -> None:
        self._tables, self._random = tables, np.random.default_rng(0)

    def get(self, key: str) -> np.ndarray:
        table = next(self._tables[word] for word in key.split() if word in self._tables).copy()
        table["values"] += self._random.normal(0, 0.2, table["values"].shape[1:])
        return table


def large_project(count: int, labelled: int) -> tuple:
    """A snapshot, a trainer whose cache has its features, and the class of each recording."""
    few = [(recording, name) for recording, (name,) in simulate_survey("emi", 45, 1)]
    cache = MemoryCache()
    train(snapshot_of(few), trainer=new_trainer(cache))
    tables = [
        next(table for key, table in cache.items() if info in key) for info in snapshot_of(few).recordings
    ]
    rows = [
        (
            replace(recording, name=str(index), details=Details(asset=f"asset {index // 20}")),
            name if index < labelled else None,
        )
        for index in range(count)
        for recording, name in [few[index % len(few)]]
    ]
    snapshot = snapshot_of(rows)
    cache = JitteredCache({key: tables[index % len(few)] for index, key in enumerate(snapshot.recordings)})
    return snapshot, new_trainer(cache), [few[index % len(few)][1] for index in range(count)]


def relabelling(count: int, target_s: float) -> None:
    snapshot, trainer, names = large_project(count + count // 5, count)
    ids = list(snapshot.recordings)
    train(snapshot, trainer=trainer)
    seconds = []
    for index in (*range(3), *range(count, count + 4)):
        snapshot = relabelled(snapshot, {ids[index]: names[index + 1]})
        started = time.perf_counter()
        train(snapshot, trainer=trainer)
        seconds.append(time.perf_counter() - started)
    middle = float(np.median(seconds))
    work = f"One label to scores and suggestions, {count:,} of {len(ids):,} ten-second recordings labelled"
    show(work, f"{middle:.2f} s (slowest {max(seconds):.2f} s)", f"{target_s} s", middle <= target_s)


def two_cores(folder: Path) -> None:
    base = next(simulate_survey("emi", 1, 1)).recording
    rolled = (replace(base.signals[0], stored=np.roll(base.signals[0].stored, shift)) for shift in range(200))
    with make_project(folder, [(replace(base, signals=(signal,)), None) for signal in rolled]) as project:
        snapshot = project.snapshot

    def seconds(cores: Cores, count: int) -> float:
        cache, started = MemoryCache(), time.perf_counter()
        store = FeatureStore(ExtractionPlan("gaf-lbp", Options(), base.rate_hz, None), cache, cores)
        wanted = [(info, Origin(snapshot.load, cache)) for info in snapshot.recordings.values()]
        list(store.fetch(wanted[:count], Progress(), ""))
        return time.perf_counter() - started

    seconds(Cores(), 1)
    one, two = seconds(Cores(), 200), seconds(Cores(1), 200)
    figure = f"{one / two:.2f}× ({one:.1f} s against {two:.1f} s)"
    show("gaf-lbp features of 200 ten-second files, two cores against one", figure, "1.7×", one / two >= 1.7)


def classifying(folder: Path) -> None:
    """Three phases of 800,000 samples, as in the VSB set. The time to start and train is taken off."""
    captures = [simulate_line(f"an{seed % 7}", seed, rate_hz=40e6) for seed in range(14)]
    make_project(
        folder / "project", [(replace(one, details=Details()), names) for one, names, _ in captures]
    ).close()
    for index in range(200):
        (into := folder / ("few" if index < 2 else "many")).mkdir(exist_ok=True)
        samples = np.column_stack([signal.stored for signal in captures[index % 14][0].signals])
        np.save(into / f"{index}.npy", np.roll(samples, index, axis=0))

    def run(name: str) -> tuple[float, float]:
        command = [
            sys.executable,
            "-m",
            "emilab",
            "classify",
            folder / "project",
            folder / name,
            "--rate",
            "40e6",
        ]
        started, busy = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        printed = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
        assert b"no suggestion" not in printed
        return time.perf_counter() - started, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - busy

    run("few")
    start_s, start_busy_s = run("few")
    few_peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
    all_s, busy_s = run("many")
    growth = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / few_peak
    show(
        "classify, peak memory of a process with 198 files against 2", f"{growth:.2f}×", "flat", growth < 1.2
    )
    cores = Cores.available(beside_window=False).helpers + 1
    speed = 3 * 196 / (all_s - start_s) / cores
    busy = (busy_s - start_busy_s) / (all_s - start_s)
    figure = f"{speed:.0f} signals a second a core, {busy:.1f} of {cores} cores busy"
    show(
        "classify, 198 line captures of 3 × 800,000 samples",
        f"{figure}, {start_s:.1f} s to start",
        "25",
        speed >= 25,
    )


def main() -> None:
    # A child's peak memory starts from its parent's, so this goes first.
    for measure in (classifying, two_cores):
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder))
    relabelling(1000, 0.3)
    relabelling(10_000, 1.0)


if __name__ == "__main__":
    main()
