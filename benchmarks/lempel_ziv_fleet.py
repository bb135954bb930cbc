"""A Lempel-Ziv method on a fleet of simulated three-phase captures: memory, resuming, and one more capture.

`python -m benchmarks.lempel_ziv_fleet [CAPTURES] [--method M]`. The targets are for 2,000 captures, which need
about 4 GB of free space in the temporary folder.
"""

import argparse
import resource
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

from benchmarks.timing import show
from emilab.core.errors import Cancelled
from emilab.core.label import Label, new_id, now
from emilab.core.profile import class_id
from emilab.core.progress import Progress
from emilab.learn.parallel import Cores
from emilab.learn.results import Request
from emilab.learn.trainer import Trainer
from emilab.project import edits
from emilab.project.project import Project
from emilab.simulate.line import LINE_CLASSES, simulate_line

LISTING, COMPARING = "Listing Lempel-Ziv phrases", "Comparing Lempel-Ziv phrases"
ONE_FAULT_IN = 8
STATIONS = 20


class Watch:
    """Counts the reports of each stage, and stops the work half way through one of them."""

    def __init__(self, stop_in: str = "") -> None:
        self.progress = Progress(self._note)
        self.reports: Counter[str] = Counter()
        self.totals: dict[str, int] = {}
        self.longest_silence_s = 0.0
        self._stop_in, self._last = stop_in, time.perf_counter()

    def _note(self, done: int, total: int, text: str) -> None:
        self.reports[text] += 1
        self.totals[text] = total
        self.longest_silence_s = max(self.longest_silence_s, time.perf_counter() - self._last)
        self._last = time.perf_counter()
        if text == self._stop_in and 2 * done > total:
            self.progress.cancel()


def add_capture(project: Project, seed: int, *, labelled: bool) -> None:
    name = "an0" if seed % ONE_FAULT_IN else LINE_CLASSES[1 + seed // ONE_FAULT_IN % 6]
    capture = simulate_line(name, seed, asset=f"station {seed // 3 % STATIONS}")
    (info,) = project.add([project.stage(capture.recording, capture.recording.name)])
    if labelled:
        labels = (
            Label(new_id(), info.id, channel, class_id("line", name), None, None, "simulator", now())
            for channel, name in enumerate(capture.classes)
        )
        project.commit("Label", map(edits.put_label, labels))


def peak_gigabytes(helpers: int) -> float:
    """Of this process, and of the largest helper for each that may run, as if all peaked together."""
    own, helper = (
        resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return (own + helpers * helper) * (1 if sys.platform == "darwin" else 1024) / 1e9


def measure(project: Project, captures: int, request: Request) -> None:
    cores = Cores.available(beside_window=False)
    for seed in range(captures):
        add_capture(project, seed, labelled=True)

    started, watches = time.perf_counter(), []
    for stop_in in (LISTING, COMPARING, ""):
        watches.append(watch := Watch(stop_in))
        trainer = Trainer(project.cache, cores)  # As after a restart.
        with suppress(Cancelled):
            list(trainer.run(project.snapshot, request, watch.progress))
    show(
        f"{request.method} on {captures:,} captures, stopped twice", f"{time.perf_counter() - started:.0f} s"
    )
    for stage in (LISTING, COMPARING):
        repeated = sum(watch.reports[stage] for watch in watches) - next(
            watch.totals[stage] for watch in watches if stage in watch.totals
        )
        show(f"{stage}: steps repeated after a stop", str(repeated), "at most 256", repeated <= 256)
    show("Longest wait for a progress report", f"{max(watch.longest_silence_s for watch in watches):.1f} s")

    for labelled, what in enumerate(
        ("unlabelled capture, to its suggestions", "labelled one, to new scores")
    ):
        add_capture(project, captures + labelled, labelled=bool(labelled))
        started = time.perf_counter()
        list(trainer.run(project.snapshot, request, Progress()))
        seconds = time.perf_counter() - started
        show(f"One more {what}", f"{seconds:.1f} s", "5 s", seconds <= 5)
    peak = peak_gigabytes(cores.helpers)
    show(f"Peak memory of {1 + cores.helpers} processes", f"{peak:.2f} GB", "4 GB", peak <= 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("captures", nargs="?", type=int, default=200)
    parser.add_argument("--method", choices=("lz-knn", "lz-forest", "lz-vote"), default="lz-forest")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Project.open(Path(folder, "fleet"), create=True) as project:
        measure(project, arguments.captures, Request(arguments.method))


if __name__ == "__main__":
    main()
