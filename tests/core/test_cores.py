import os
import subprocess
import sys

import pytest

THREADS = "print({each['num_threads'] for each in threadpoolctl.threadpool_info()})"


def printed(*lines):
    """In a new process, whose BLAS starts with two threads."""
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    command = [sys.executable, "-c", "\n".join(["import threadpoolctl", *lines])]
    return subprocess.run(command, env=environment, check=True, capture_output=True, text=True).stdout.split(
        "\n"
    )


@pytest.mark.parametrize("loaded", ["sys", "numpy", "scipy.linalg"])
def test_every_blas_has_one_thread_whenever_it_is_loaded(loaded):
    limit = "from emilab.core.cores import limit_algebra_threads; limit_algebra_threads()"
    assert printed(f"import {loaded}", limit, "import scipy.linalg", THREADS)[0] == "{1}"


def test_taking_features_leaves_a_python_caller_its_threads():
    before, after, _ = printed(
        "import emilab, numpy; fingerprint = emilab.Fingerprint(24e3)",
        THREADS,
        "fingerprint.fit_transform(numpy.random.default_rng(0).normal(size=(1, 2000)))",
        THREADS,
    )
    assert after == before
