"""Features that there is no room for in memory."""

import gc
import tracemalloc

import numpy as np
import pytest

from emilab.core.progress import Progress
from emilab.learn import features, ranking
from emilab.learn.results import Request
from tests.learn.spy import tone, tones
from tests.learn.surveys import MemoryCache, describe, new_trainer, snapshot_of, train


class Forgetful(MemoryCache):
    def put(self, key, array):
        pass


@pytest.mark.parametrize(
    ("method", "cache"), [("spy", Forgetful), ("spy", MemoryCache), ("fingerprint", MemoryCache)]
)
def test_without_room_all_answers_are_the_same(spy, monkeypatch, method, cache):
    fresh = [tone(f"new {pitch}", [pitch, "mid"], rows=40) for pitch in ("low", "high")]
    snapshot, key = snapshot_of([*tones(3, rows=40), *((one, None) for one in fresh)]), describe(fresh[0]).id

    def answers():
        trainer = new_trainer(cache())
        _, found = train(snapshot, method, trainer=trainer)
        *_, scores = trainer.start(snapshot, Request(method, "segment"), Progress()).test(count_segments=True)
        assert scores.fold_count > 5
        return (
            found.answers.probabilities.tolist(),
            ranking.most_similar(found, key, 0),
            found.most_useful,
            scores.segment_accuracy,
        )

    roomy = answers()
    monkeypatch.setattr(features, "_MOST_BYTES_HELD", 0)
    assert answers() == roomy


def test_unlabelled_features_leave_memory(spy, monkeypatch):
    monkeypatch.setattr(features, "_MOST_BYTES_HELD", 0)
    snapshot = snapshot_of([*tones(), *((tone(str(n), "low", rows=500), None) for n in range(20))])
    cache = MemoryCache()
    train(snapshot, "spy", trainer=new_trainer(cache))
    trainer = new_trainer(cache)
    spy.judged.clear()
    tracemalloc.start()
    _, found = train(snapshot, "spy", trainer=trainer)
    spy.judged.clear()
    spy.fitted.clear()
    gc.collect()
    held_bytes, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(found.signals) == 35
    assert held_bytes < np.sum([table.nbytes for table in cache.values()]) / 4
