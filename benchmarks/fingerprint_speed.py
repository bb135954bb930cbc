"""The default EMI features: speed.

Processor time for one simulated recording of each class.
"""

import time
from collections.abc import Iterator

from benchmarks.timing import Figure
from emilab.core.progress import Progress
from emilab.learn.extraction import ExtractionPlan, extract
from emilab.learn.methods.base import Options
from emilab.simulate.emi import EMI_CLASSES, simulate_emi


def milliseconds(name: str, recordings: list) -> str:
    plan, times = ExtractionPlan(name, Options(), None, None), []
    for _ in range(3):
        start = time.process_time()
        for recording in recordings:
            extract(recording, plan, None, Progress())
        times.append(time.process_time() - start)
    return f"{1e3 * min(times) / len(recordings):.0f} ms"


def figures() -> Iterator[Figure]:
    recordings = [simulate_emi(name) for name in EMI_CLASSES]
    ours, theirs = (milliseconds(name, recordings) for name in ("fingerprint", "gaf-lbp"))
    yield Figure("Features of 10 s at 24 kHz", ours, f"`gaf-lbp`: {theirs}")
