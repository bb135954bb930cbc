"""How many cores this process may use, and how it uses them."""

import os
import sys
from functools import cache


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def limit_algebra_threads() -> None:
    """Give BLAS one thread for good. Our matrices are small, and its idle threads spin on the workers' cores."""
    # NumPy and SciPy each bring a BLAS, and one that is not loaded yet reads these.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    if "numpy" in sys.modules:
        from threadpoolctl import threadpool_limits

        threadpool_limits(1, user_api="blas")


@cache
def keep_freed_memory() -> None:
    """Stop glibc from handing back each recording's arrays, whose pages then fault anew for the next.

    It keeps twice the largest block that has been freed: see M_MMAP_THRESHOLD in mallopt(3).
    """
    bytes(16 << 20)
