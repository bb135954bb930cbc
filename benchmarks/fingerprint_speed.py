"""`fingerprint`'s features against MiniRocket's, in processor time on one core.

python -m benchmarks.fingerprint_speed AEON_PYTHON

benchmarks.learning_speed has the time from a key press to new scores.
"""

import sys
import time
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import fingerprint_sets as sets
from benchmarks.fingerprint_peers import minirocket_transform
from benchmarks.timing import show
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.learn.method import SampleSource
from emilab.learn.methods.fingerprint import Fingerprint
from emilab.simulate.emi import EMI_CLASSES, RATE_HZ, simulate_emi


def compare(name: str, signals: list[np.ndarray], rate_hz: float, aeon_python: Path) -> None:
    """MiniRocket gets a long signal a second at a time, which suits it best."""
    sources = [SampleSource(Recording((Signal("", one),), rate_hz), None, Progress()) for one in signals]
    method, times = Fingerprint(), []
    for _ in range(15):
        start = time.process_time()
        for source in sources:
            method.extract(source)
        times.append(time.process_time() - start)
    segments = np.concatenate(signals).reshape(-1, min(len(signals[0]), int(rate_hz)))
    ours, theirs = min(times), minirocket_transform(segments, aeon_python, 2)[1]
    each = f"{1e3 * ours / len(signals):.2f} ms against {1e3 * theirs / len(signals):.1f} ms"
    show(
        f"Features of {name}, against MiniRocket",
        f"{theirs / ours:.1f}× ({each})",
        "10×",
        theirs >= 10 * ours,
    )


def main() -> None:
    python = Path(sys.argv[1])
    threadpool_limits(1)
    compare(
        "ten seconds at 24 kHz",
        [simulate_emi(name).signals[0].values for name in EMI_CLASSES],
        RATE_HZ,
        python,
    )
    for name in ("acoustic", "defects"):
        data = sets.measured(name)
        compare(f"a signal of {name}", data.signals[:100], data.rate_hz, python)


if __name__ == "__main__":
    main()
