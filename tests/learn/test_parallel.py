import multiprocessing
import os
import time
from itertools import count

import pytest

from emilab.core.errors import Cancelled, EmilabError
from emilab.core.progress import Progress
from emilab.learn.parallel import Cores


def slow(job, progress):
    """In a helper it does what the job says."""
    number, in_helper = job
    time.sleep(0.02)
    if multiprocessing.parent_process():
        {"work": int, "hang": lambda: time.sleep(600), "die": lambda: os._exit(1), "fail": lambda: 1 / 0}[
            in_helper
        ]()
    return number, os.getpid()


def endless(in_helper, progress, rests=True):
    return Cores(1, rests).map(slow, ((number, in_helper) for number in count()), progress, about=10_000)


def test_both_cores_work_in_order_and_the_helper_ends_with_the_work():
    results, pids = endless("work", Progress(), rests=False), []
    while len(set(pids[-20:])) < 2:
        number, pid = next(results)
        assert number == len(pids)
        pids.append(pid)
    results.close()
    assert not multiprocessing.active_children()


def test_little_work_starts_no_helper():
    jobs = [(number, "die") for number in range(5)]
    assert list(Cores(4).map(slow, jobs, Progress())) == [(number, os.getpid()) for number in range(5)]


def test_cancelling_does_not_wait_for_a_helper():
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
    assert not multiprocessing.active_children()


@pytest.mark.parametrize(("in_helper", "error"), [("die", EmilabError), ("fail", ZeroDivisionError)])
def test_a_helpers_trouble_reaches_the_caller(in_helper, error):
    with pytest.raises(error):
        list(endless(in_helper, Progress()))
