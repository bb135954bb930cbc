"""Taking features, and keeping them."""

import gc
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal, Span
from emilab.learn import extraction, features, ranking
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


@pytest.mark.parametrize("error", [MemoryError, ValueError, EmilabError])
def test_a_passing_failure_is_not_remembered(spy, monkeypatch, error):
    def fail_once(self, recording, *rest):
        if recording.name == "low 0" and not failed:
            failed.append(recording)
            raise error("for a moment")
        return extract(self, recording, *rest)

    failed, extract, cache, snapshot = [], spy.Spy.extract, MemoryCache(), snapshot_of(tones())
    monkeypatch.setattr(spy.Spy, "extract", fail_once)
    trainer = new_trainer(cache)
    assert [train(snapshot, "spy", trainer=trainer)[0].tested for _ in range(2)] == [14, 15]
    assert train(snapshot, "spy", trainer=new_trainer(cache))[0].tested == 15


@pytest.mark.parametrize(("rate_hz", "length"), [(20e9, 10_000), (24_008_881.0, 4_000_000), (1e9, 4_000_000)])
def test_resampling_from_any_rate_takes_little_memory_and_keeps_a_tone(rate_hz, length):
    values = np.sin(2 * np.pi * 3000 * np.arange(length) / rate_hz)
    extraction.prepared(tone("imports", "low"), Span(0, 99), 4000)
    tracemalloc.start()
    (signal,) = extraction.prepared(Recording((Signal("", values),), rate_hz), Span(0, length), 24e3).signals
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 20e6 + 3 * values.nbytes and abs(len(signal) - length * 24e3 / rate_hz) <= 1
    expected = np.sin(2 * np.pi * np.arange(len(signal)) / 8)
    assert signal.values[20:70] == pytest.approx(expected[20:70], abs=0.02)


def test_one_wrong_rate_costs_only_its_recording(spy):
    wrong = replace(tone("wrong", "low"), rate_hz=8.0)
    scores, found = train(snapshot_of([*tones(), (wrong, "low")]), "spy")
    assert (scores.tested, "Check its rate" in found.why_none(describe(wrong).id, 0)) == (15, True)
    assert any(note.startswith("1 label could not be used. It was sampled at 8 Hz") for note in scores.notes)
