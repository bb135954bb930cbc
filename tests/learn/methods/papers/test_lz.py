from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from emilab.core.errors import Cancelled
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.learn.catalog import create_method
from emilab.learn.methods.base import Options
from emilab.learn.methods.papers.lz import library as lz_library
from emilab.learn.methods.papers.lz import methods as lz
from emilab.learn.methods.papers.lz.encoding import area_bytes, filtered_areas, step_for
from emilab.learn.methods.papers.lz.library import Library
from emilab.learn.methods.papers.lz.neighbours import Neighbours
from emilab.learn.parallel import Cores
from tests.dsp import literal
from tests.learn.methods.plugging import answers, dataset, examples_of
from tests.learn.surveys import MemoryCache as Cache

NAMES = ["lz-knn", "lz-forest", "lz-vote"]
# A slow rate keeps the literal parse quick.
LENGTH, RATE_HZ, STEP = 2000, 100e3, 1.0
LOADS = []


def capture(seed, start=0, gain=1.0):
    """Two signals with noise and pulses by the class, which is the seed modulo 3."""
    random, kind = np.random.default_rng(seed), seed % 3
    noise = random.normal(0, (1, 3, 9)[kind], (2, LENGTH))
    noise[:, [100, 230, 1150][:kind]] += 120
    values = np.roll(300 * np.sin(2 * np.pi * (np.arange(LENGTH) + 0.5) / LENGTH) + noise, -start, axis=1)
    return Recording(tuple(Signal("", row, None, gain) for row in values), RATE_HZ, f"capture {seed}")


@cache
def examples(seeds, name="lz-knn"):
    method = create_method(name, Options())
    return [one for seed in seeds for one in examples_of(method, capture(seed), [seed % 3] * 2, LOADS)]


def items(seeds, name="lz-knn"):
    return [bag for bag, _ in examples(seeds, name)]


@cache
def literal_similarity(count):
    areas = [filtered_areas(capture(seed), channel) for seed in range(count) for channel in (0, 1)]
    sets = [[set(literal.lz_parse(area_bytes(pair[area], STEP))) for pair in areas] for area in (0, 1)]
    return np.array(
        [[[literal.set_similarity(a, b) for b in each] for a in each] for each in sets], np.float32
    )


def similarity(library, chosen):
    return library.similarity(chosen, library.among(chosen))


def filled(labelled, others=(), cache=None, progress=None):
    library = Library(STEP, Cache() if cache is None else cache, Cores())
    library.add(labelled, others, progress or Progress())
    return library


@pytest.fixture(autouse=True)
def small_shelves(monkeypatch):
    monkeypatch.setattr(lz_library, "_SHELF_SIZE", 8)
    monkeypatch.setattr(lz_library, "_SIGNALS_IN_A_JOB", 2)
    LOADS.clear()


def test_areas_are_the_same_wherever_the_capture_starts():
    for first, second in zip(
        filtered_areas(capture(1), 0), filtered_areas(capture(1, start=700), 0), strict=True
    ):
        assert abs(len(first) - LENGTH * 75 / 360) <= 1
        np.testing.assert_allclose(first[150:400], second[150:400], atol=0.5)


def test_bytes_clip_and_the_usual_level_takes_3_to_12_steps():
    assert np.frombuffer(area_bytes(np.array([-900, -3.2, 900]), 2), np.int8).tolist() == [-128, -2, 127]
    assert all(3 <= level / step_for(level) <= 12 for level in np.geomspace(1e-7, 1e7, 99))


def test_similarities_across_shelves_are_the_literal_ones():
    chosen = items(range(9))
    library = filled(chosen[5:], chosen[:5])
    found = library.similarity(chosen[::-1], library.among(chosen[5:]))
    np.testing.assert_array_equal(found, literal_similarity(9)[:, ::-1, 5:])


@pytest.mark.parametrize(("stage", "parsed_again"), [("Listing", 10), ("Comparing", 0)])
def test_stopped_work_resumes(stage, parsed_again):
    def stop_half_way(done, total, text):
        if text.startswith(stage) and 2 * done > total:
            progress.cancel()

    progress, disk, reports = Progress(stop_half_way), Cache(), []
    with pytest.raises(Cancelled):
        filled(items(range(9)), cache=disk, progress=progress)
    LOADS.clear()
    library = filled(
        items(range(9)), cache=disk, progress=Progress(lambda *report: reports.append(report[2]))
    )
    assert len(LOADS) == parsed_again
    assert reports.count("Comparing Lempel-Ziv phrases") == (6 if parsed_again else 2)
    np.testing.assert_array_equal(similarity(library, items(range(9))), literal_similarity(9))


def test_one_more_capture_parses_only_itself_whichever_method_came_first():
    disk = Cache()
    filled(items(range(8), "lz-forest"), cache=disk)
    LOADS.clear()
    library = filled(items(range(9)), cache=disk)
    assert LOADS == ["capture 8"] * 2
    np.testing.assert_array_equal(similarity(library, items(range(9))), literal_similarity(9))


def test_many_small_shelves_are_merged(monkeypatch):
    monkeypatch.setattr(lz_library, "_MOST_SMALL_SHELVES", 3)
    library = Library(STEP, Cache(), Cores())
    for count in range(2, 20, 2):
        library.add(items(range(9))[:count], [], Progress())
    assert len(library.among(items(range(9))).shelves) <= 5
    np.testing.assert_array_equal(similarity(library, items(range(9))), literal_similarity(9))


@pytest.mark.parametrize("capacity", [0, 3, 8])
def test_a_cache_that_forgets_changes_no_similarity(capacity):
    class Small(Cache):
        def put(self, key, array):
            super().put(key, array)
            if len(self) > capacity:
                del self[next(iter(self))]

    library = Library(STEP, Small(), Cores())
    for count in (10, 18):
        library.add(items(range(9))[:count], [], Progress())
    np.testing.assert_array_equal(similarity(library, items(range(9))), literal_similarity(9))


def test_without_a_comparable_level_each_signal_takes_its_own_scale():
    method = create_method("lz-knn", Options())
    pair = [
        examples_of(method, replace(capture(1, gain=gain), name=str(gain)), [0, 0])[0][0]
        for gain in (1, 4096)
    ]
    assert similarity(filled(pair), pair)[0, 0, 1] < 0.5
    hidden = [item._replace(rows=item.rows * np.float32([0, 1])) for item in pair]
    assert similarity(filled(hidden), hidden)[0, 0, 1] == 1


@pytest.mark.parametrize("count", [3, 18])
def test_neighbours_are_the_six_nearest_of_other_recordings(count):
    chosen = items(range(9))[:count]
    neighbours = Neighbours(filled(chosen), dataset(examples(range(9))[:count]))
    each, both = neighbours.in_each_area(chosen), neighbours.over_both_areas(chosen)
    matrices = [*literal_similarity(9), literal_similarity(9).mean(axis=0)]
    for matrix, shares in zip(matrices, [*each.class_shares(), *both.class_shares()], strict=True):
        for row, found in enumerate(shares):
            others = [other for other in range(count) if other // 2 != row // 2]
            nearest = sorted(others, key=lambda other: -matrix[row, other])[:6]
            np.testing.assert_allclose(found, np.eye(3)[[n // 2 % 3 for n in nearest]].mean(axis=0))
    np.testing.assert_allclose(
        each.faulty_shares(np.array([False, True, True])).T, 1 - each.class_shares()[..., 0]
    )


def fitted(name, training, held_out):
    method = create_method(name, Options())
    method.prepare([*training.bags, *held_out.bags], [], Cache(), Cores(), Progress())
    return method.fit(training, Progress())


@pytest.mark.parametrize("name", NAMES)
def test_it_recognises_new_captures(name):
    training, unseen = dataset(examples(range(12), name)), dataset(examples(range(12, 15), name))
    model = fitted(name, training, training)
    assert answers(model, unseen).tolist() == unseen.classes.tolist()
    points = model.embed(unseen.bags)
    assert np.linalg.norm(points[0] - points[1]) < np.linalg.norm(points[0] - points[4])


@pytest.mark.parametrize("name", NAMES)
def test_no_fold_sees_its_test_recordings(name):
    """Held-out twins of the training signals, with wrong classes, would be everyone's nearest neighbours."""
    training, probes = examples(range(9), name), examples(range(12, 15), name)
    twins = [(bag._replace(recording_id=f"twin of {bag.recording_id}"), (n + 1) % 3) for bag, n in training]
    plain, tempted = (fitted(name, dataset(training), dataset(held)) for held in (probes, probes + twins))
    for data in map(dataset, (training, probes)):
        np.testing.assert_array_equal(*(model.predict(data.bags).probabilities for model in (plain, tempted)))
    if name == "lz-vote":
        np.testing.assert_array_equal(plain.weights, tempted.weights)
    if name == "lz-forest":
        np.testing.assert_equal(plain.forest.classifier.nodes, tempted.forest.classifier.nodes)


def test_weights_evolve_on_answers_that_the_forest_could_not_memorise(monkeypatch):
    random, seen = np.random.default_rng(0), []
    classes = random.integers(0, 2, 12).repeat(2)
    # Both signals of a recording have the same meaningless row.
    noise = random.random((12, 1, 14), np.float32).repeat(2, axis=0)
    bags = [
        bag._replace(rows=np.hstack([bag.rows, row]))
        for bag, row in zip(items(range(12)), noise, strict=True)
    ]
    data = dataset(zip(bags, classes, strict=True))
    monkeypatch.setattr(lz, "evolved_weights", lambda ballots, *_: seen.append(ballots) or np.ones(7))
    assert fitted("lz-vote", data, data).weights.tolist() == [1] * 7
    assert np.mean(seen[0][:, :, -1].argmax(axis=1) == classes) < 0.8


def test_evolution_finds_the_one_voter_that_is_right():
    random = np.random.default_rng(0)
    classes, votes = random.integers(0, 3, 300), random.integers(0, 3, (300, 7))
    votes[:, 4] = classes
    ballots = np.eye(3)[votes].swapaxes(1, 2)
    weights = lz.evolved_weights(ballots, classes, np.ones(300), Progress())
    assert weights.sum() == pytest.approx(1)
    assert ((ballots @ weights).argmax(axis=1) == classes).all()


@pytest.mark.parametrize("name", NAMES)
def test_one_recording_with_two_classes_gives_votes_to_those_alone(name):
    training, unseen = (
        dataset(zip(items(range(1), name), (0, 2), strict=True)),
        dataset(examples(range(1, 2), name)),
    )
    shares = fitted(name, training, unseen).predict(unseen.bags).probabilities
    assert (shares > 0).tolist() == [[True, False, True]] * 2
