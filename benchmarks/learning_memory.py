"""What training and suggestions add to the memory of a very large project. Linux only."""

import resource
import sys
import time
from pathlib import Path

from benchmarks.learning_speed import large_project
from benchmarks.timing import show
from emilab.learn import advice
from tests.learn.surveys import relabelled, train

_RECORDINGS = 100_000
# Of the window's 1 GB, the rest is for the project and the views.
_TARGET_MB = 650


def main(labelled: int) -> None:
    snapshot, trainer, names = large_project(_RECORDINGS, labelled)
    ids = list(snapshot.recordings)
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    _, shown = train(snapshot, trainer=trainer)
    for index in (-1, -2):
        snapshot, started = relabelled(snapshot, {ids[index]: names[0]}), time.process_time()
        _, shown = train(snapshot, trainer=trainer)
        seconds = time.process_time() - started
        advice.most_useful_first(shown)
        advice.most_similar(shown, ids[0], 0)
    added_mb = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 - before) / 1e6
    work = f"Learning on {len(shown.signals):,} ten-second recordings, {labelled:,} labelled"
    figure = f"{added_mb:.0f} MB at the peak; {seconds:.1f} s for a new label"
    show(work, figure, f"{_TARGET_MB} MB", added_mb <= _TARGET_MB)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
