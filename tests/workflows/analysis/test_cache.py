import numpy as np

from emilab.core.progress import Progress
from emilab.workflows.analysis.cache import AnalysisCache, Task


def task(number, size=1):
    return Task((number,), lambda *_: {"nested": (np.empty(size, np.uint8),)})


def test_a_result_is_computed_once():
    cache = AnalysisCache()
    assert cache.result(task(0), Progress()) is cache.result(task(0), Progress())


def test_old_results_go_but_wanted_and_recently_used_ones_stay():
    cache = AnalysisCache()
    cache.want([task(0)])
    for number in range(500):
        cache.result(task(number), Progress())
        cache.get(task(1))
    known = [number for number in range(500) if cache.get(task(number))]
    assert known[:3] == [0, 1, 441]
    assert len(known) == 61


def test_large_results_go_sooner():
    cache = AnalysisCache()
    for number in range(10):
        cache.result(task(number, 90 << 20), Progress())
    assert [number for number in range(10) if cache.get(task(number))] == [8, 9]
