import shutil

import numpy as np

from emilab.project.cache import DiskCache
from emilab.project.project import Project


def test_an_array_comes_back_as_it_was(tmp_path):
    array = np.arange(12, dtype=np.float32).reshape(3, 4)
    DiskCache(tmp_path).put("../key", array)
    cache = DiskCache(tmp_path)
    assert cache.get("../key").dtype == np.float32
    assert np.array_equal(cache.get("../key"), array)
    assert cache.get("other") is None and not cache.trouble


def test_one_flipped_bit_is_a_miss_and_not_a_wrong_value(tmp_path):
    cache = DiskCache(tmp_path)
    cache.put("key", np.zeros(100))
    (path,) = tmp_path.rglob("*.array")
    path.write_bytes(path.read_bytes()[:-1] + b"\x01")
    assert cache.get("key") is None
    assert "damaged" in cache.trouble


def test_the_cap_holds_and_the_newest_stay(tmp_path):
    cache = DiskCache(tmp_path, cap_bytes=100_000)
    for number in range(60):
        cache.put(str(number), np.full(1000, float(number)))
    assert sum(path.stat().st_size for path in tmp_path.rglob("*.array")) <= 100_000
    assert cache.get("59") is not None and cache.get("0") is None


def test_a_deleted_cache_is_mentioned_once_and_fills_again(project):
    shutil.rmtree(project.folder / "cache")
    with Project.open(project.folder) as again:
        assert "deleted" in again.cache.trouble
        again.cache.put("key", np.ones(2))
        assert again.cache.get("key").tolist() == [1, 1]
    with Project.open(project.folder) as again:
        assert not again.cache.trouble
