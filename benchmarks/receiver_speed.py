"""The receiver's speed.

Noise is scanned in band B, and the best of several warm runs counts. The peer is `emi-receiver`, which runs on numba.
Memory is the most that NumPy holds beyond the samples.
"""

import contextlib
import io
import os
import tracemalloc
from collections.abc import Iterator

import numpy as np

import emilab
from benchmarks.timing import Figure, best_seconds


def figures() -> Iterator[Figure]:
    import emi_receiver
    import numba

    random = np.random.default_rng(0)
    volts, cores = random.normal(size=800_000), os.sched_getaffinity(0)
    numba.set_num_threads(1)
    os.sched_setaffinity(0, {min(cores)})
    ours = best_seconds(lambda: emilab.scan(volts, 40e6, step_hz=2500), 20)
    with contextlib.redirect_stdout(io.StringIO()):
        peer = best_seconds(lambda: emi_receiver.receiver(volts, 40e6, step=2500), 10)
    os.sched_setaffinity(0, cores)
    beside = f"emi-receiver: {peer * 1e3:.0f} ms, {peer / ours:.1f} times as long"
    yield Figure("20 ms at 40 MS/s in steps of 2.5 kHz, one core", f"{ours * 1e3:.1f} ms", beside)
    yield Figure(
        "Tuning those 800,000 samples", f"{best_seconds(lambda: emilab.tune(volts, 40e6, 5e6)) * 1e3:.1f} ms"
    )
    long = np.resize(random.standard_normal(1_000_003, np.float32), 100_000_000)
    yield Figure("1 s at 100 MS/s, all cores", f"{best_seconds(lambda: emilab.scan(long, 100e6), 1):.1f} s")
    tracemalloc.start()
    emilab.scan(long, 100e6)
    yield Figure("Its memory", f"{tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
    tracemalloc.stop()
