import multiprocessing
import os
import time
from itertools import count

import pytest

from emilab.core.errors import Cancelled, EmilabError
from emilab.core.progress import Progress
from emilab.learn.parallel import Cores


def wait_for_no_workers():
    """They have been killed, and take a moment to go."""
    deadline = time.monotonic() + 10
    while multiprocessing.active_children():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def slow(job, progress):
    """In a worker it does what the job says."""
    number, in_worker = job
    time.sleep(0.02)
    if multiprocessing.parent_process():
        {"work": int, "hang": lambda: time.sleep(600), "die": lambda: os._exit(1), "fail": lambda: 1 / 0}[
            in_worker
        ]()
    return number, os.getpid()


def endless(in_worker, progress):
    return Cores(2).map(slow, ((number, in_worker) for number in count()), progress, about=10_000)


def test_both_cores_work_in_order_and_the_worker_ends_with_the_work():
    results, pids = endless("work", Progress()), []
    while len(set(pids) - {os.getpid()}) < 2:
        number, pid = next(results)
        assert number == len(pids)
        pids.append(pid)
    results.close()
    wait_for_no_workers()


def test_little_work_starts_no_worker():
    jobs = [(number, "die") for number in range(5)]
    assert list(Cores(4).map(slow, jobs, Progress())) == [(number, os.getpid()) for number in range(5)]


def test_cancelling_does_not_wait_for_a_worker():
    class Impatient(Progress):
        checks = 0

        def check(self):
            self.checks += 1
            if self.checks > 5:
                raise Cancelled

    progress = Impatient()
    with pytest.raises(Cancelled):
        for _ in endless("hang", progress):
            progress.checks = 0
    wait_for_no_workers()


@pytest.mark.parametrize(("in_worker", "error"), [("die", EmilabError), ("fail", ZeroDivisionError)])
def test_a_workers_trouble_reaches_the_caller(in_worker, error):
    with pytest.raises(error):
        list(endless(in_worker, Progress()))
