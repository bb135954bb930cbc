"""Learning: speed.

Ten-second simulated recordings. The large projects repeat the features of 90 of them, each time with noise of its
own. A key's time runs from one changed label to the finished matrix, while new mixtures are made behind it.
"""

import multiprocessing
import resource
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from benchmarks.timing import Figure
from emilab.core.progress import Progress
from emilab.core.recording import Details
from emilab.learn.results import Predictions, Request
from emilab.simulate.survey import simulate_survey
from tests.learn.surveys import MemoryCache, new_trainer, relabelled, snapshot_of, train


class JitteredCache(MemoryCache):
    def __init__(self, tables: dict[str, np.ndarray]) -> None:
        self._tables, self._random = tables, np.random.default_rng(0)

    def get(self, key: str) -> np.ndarray | None:
        if "mixture" in key or not key.startswith('["features"'):
            return super().get(key)
        table = next(self._tables[word] for word in key.split() if word in self._tables).copy()
        table["values"] += self._random.normal(0, 0.05, table["values"].shape[1:])
        return table


def survey(count: int) -> list:
    return [(recording, names[0]) for recording, names in simulate_survey("emi", count, 1)]


def large_project(count: int, labelled: int) -> tuple:
    """Return a snapshot, a trainer whose cache has its features, and the class of each recording."""
    few, cache = survey(90), MemoryCache()
    new_trainer(cache).start(snapshot_of(few), Request("fingerprint"), Progress(), wait=False).scores()
    tables = [
        next(table for key, table in cache.items() if one in key) for one in snapshot_of(few).recordings
    ]
    rows = [
        (replace(one, name=str(n), details=Details(asset=f"T{n // 20}")), name if n < labelled else None)
        for n in range(count)
        for one, name in [few[n % len(few)]]
    ]
    snapshot = replace(
        snapshot_of(rows), files=SimpleNamespace(load=lambda info: few[int(info.name) % 90][0])
    )
    cache = JitteredCache({key: tables[n % len(few)] for n, key in enumerate(snapshot.recordings)})
    return snapshot, new_trainer(cache), [few[n % len(few)][1] for n in range(count)]


def key_seconds(count: int, clock=time.perf_counter) -> np.ndarray:
    """Return the median times to the matrix and to the suggestions."""
    snapshot, trainer, names = large_project(count + count // 5, count)
    ids, seconds = list(snapshot.recordings), []
    train(snapshot, trainer=trainer)
    for index in (*range(2), *range(count, count + 3)):
        snapshot, started = relabelled(snapshot, {ids[index]: names[index + 1]}), clock()
        for result in trainer.run(snapshot, Request("fingerprint"), Progress()):
            if isinstance(result, Predictions):
                break
            to_matrix = clock() - started
        seconds.append((to_matrix, clock() - started))
    return np.median(seconds, axis=0)


def added_megabytes(count: int) -> float:
    snapshot, trainer, names = large_project(count, count)
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    shown = train(snapshot, trainer=trainer)
    shown = train(relabelled(snapshot, {shown[1].signals[0][0]: names[1]}), trainer=trainer)
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before) / 1e6


def figures() -> Iterator[Figure]:
    # A child's peak memory starts from its parent's, so this goes first.
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        yield Figure(
            "Memory that learning adds, 100,000 labels", f"{pool.apply(added_megabytes, [100_000]):.0f} MB"
        )
    for count in (1000, 10_000):
        to_matrix, to_suggestions = key_seconds(count)
        yield Figure(
            f"Key to new matrix, {count:,} labels",
            f"{to_matrix:.2f} s",
            f"{to_suggestions:.2f} s to new suggestions",
        )
