from dataclasses import replace

import numpy as np
import pytest

from emilab.core.progress import Progress
from emilab.learn.dataset import UNKNOWN, Bag, Dataset
from emilab.learn.methods.default.classifier import fit_classifier

HARMFUL = np.array([False, True, True, True])
CENTRES = np.pad([[0, 0], [6, 0], [0, 6]], ((0, 0), (0, 18)))


def bag(*rows, spans=None):
    return Bag(np.array(rows, np.float32), np.array(spans or [[0, 100]]))


def dataset(points, classes):
    count, lots = len(points), np.random.default_rng(0).integers(2**32, size=len(points))
    targets = np.eye(4, dtype=np.int8)[classes]
    return Dataset([bag(row) for row in points], targets, np.ones(count), np.arange(count), lots, HARMFUL)


def clouds(counts, seed=0, scatter=1.0):
    classes = np.repeat(np.arange(len(counts)), counts)
    return dataset(
        CENTRES[classes] + np.random.default_rng(seed).normal(0, scatter, (len(classes), 20)), classes
    )


def fit(data, balanced=False):
    return fit_classifier(data, balanced, Progress())


def accuracy(model, data):
    return np.mean(model.predict(data.bags).probabilities.argmax(axis=1) == data.targets.argmax(axis=1))


def test_a_rare_class_survives_thousands_of_labels_and_the_model_stays_small():
    model = fit(clouds([2400, 600, 5]))
    assert accuracy(model, clouds([100, 100], 1)) >= 0.97
    assert accuracy(model, clouds([0, 0, 100], 1)) >= 0.9
    assert sum(array.nbytes for array in model.ridge) < 100_000


def test_probabilities_are_borne_out_where_classes_overlap():
    tested = clouds([1000, 1000, 1000], 1, 3.0)
    probabilities = fit(clouds([150, 150, 150], 0, 3.0)).predict(tested.bags).probabilities
    assert not probabilities[:, 3].any()
    for low, high in [(0.02, 0.2), (0.2, 0.5), (0.5, 0.8), (0.8, 1)]:
        chosen = (low < probabilities) & (probabilities <= high)
        assert tested.targets[chosen].mean() == pytest.approx(probabilities[chosen].mean(), abs=0.1)


def test_one_label_a_class_claims_little():
    data = clouds([1, 1, 1])
    output = fit(data).predict(data.bags)
    assert output.probabilities.argmax(axis=1).tolist() == [0, 1, 2]
    assert output.probabilities.max() < 0.85 and not output.unlike.any()


def test_unknown_targets_teach_nothing():
    data = clouds([40, 40, 40])
    # Most examples of the third class are labelled as the second, by someone who did not look for the third.
    targets = data.targets.copy()
    targets[88:] = [0, 1, UNKNOWN, 0]
    unknown, absent = (fit(replace(data, targets=one)) for one in (targets, np.maximum(targets, 0)))
    tested = clouds([0, 0, 50], 1).bags
    assert np.median(unknown.predict(tested).probabilities[:, 2]) > 0.6
    assert np.median(absent.predict(tested).probabilities[:, 2]) < 0.4


def test_doubt_between_two_faults_clears_neither():
    between = bag((CENTRES[1] + CENTRES[2]) * 0.6)
    (probabilities,) = fit(clouds([40, 40, 40])).predict([between]).probabilities
    assert probabilities @ HARMFUL > 0.9 and probabilities.max() < 0.8


def test_a_brief_fault_is_found_and_placed_and_many_chance_stretches_are_not():
    model, quiet = fit(clouds([40, 40, 40])), CENTRES[0]
    brief = bag(CENTRES[1], quiet, spans=[[300, 400], [0, 10**6]])
    chance = np.random.default_rng(2).normal(size=(200, 20))
    long = bag(quiet, *chance, spans=[[0, 10**6], *([100 * n, 100 * n + 100] for n in range(200))])
    output = model.predict([brief, long, bag(CENTRES[1])])
    assert (output.probabilities @ HARMFUL > 0.5).tolist() == [True, False, True]
    assert output.spans[[0, 2], 1].tolist() == [[300, 400], [-1, -1]]


def test_a_new_class_is_unlike_and_few_known_ones_are():
    model = fit(clouds([60, 60]))
    assert model.predict(clouds([200, 200], 1).bags).unlike.mean() < 0.1
    assert model.predict([bag(row) for row in 3 * CENTRES[[2]]]).unlike.all()


def test_no_signal_is_cleared_by_the_least_unlikely_class():
    data = replace(clouds([2, 2, 2]), harmful=np.array([False, False, False, True]))
    output = fit(data).predict([bag(CENTRES.mean(axis=0)), *data.bags])
    assert output.probabilities[0].max() < 0.5
    assert output.unlike.tolist() == [True] + [False] * 6


@pytest.mark.parametrize("count", [2, 600])
def test_equal_signals_of_two_classes_give_no_preference(count):
    data = dataset(np.full((count, 20), 3.0), 1 + np.arange(count) % 2)
    (probabilities,) = fit(data).predict(data.bags[:1]).probabilities
    assert probabilities[1:3] == pytest.approx(0.55, abs=0.1)
