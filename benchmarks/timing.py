"""Timing and printing, shared by the benchmarks. Run each as `python -m benchmarks.NAME`."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

SHARED = Path(__file__).resolve().parents[2] / "shared"


def best_seconds(work: Callable[[], object], repeats: int = 5) -> float:
    """The fastest of several runs, which is the one that other programs disturbed least."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def show(work: str, figure: str, target: str = "", met: bool | None = None) -> None:
    """One row of a Markdown table."""
    verdict = "" if met is None else "met" if met else "MISSED"
    print(f"| {work} | {figure} | {target} | {verdict} |", flush=True)


class Figure(NamedTuple):
    """A row of docs/figures.md. `beside` is the plainest baseline or the peer, on the same data in the same run."""

    what: str
    value: str
    beside: str = ""
