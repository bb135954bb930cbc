import numpy as np
import pytest

from emilab.learn.calibration import Evidence, calibrate
from emilab.learn.method import Prediction


def evidence(count, separation, seed=0, groups=None):
    """Scores whose softmax, at a scale of `separation`, is the true posterior."""
    random = np.random.default_rng(seed)
    truth = np.arange(count) % 3
    scores = random.normal(size=(count, 3)) + separation * np.eye(3)[truth]
    return Evidence(scores, random.uniform(1, 1.3, count), truth, np.arange(count) % (groups or count))


@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
@pytest.mark.parametrize("separation", [1, 2.5])
def test_probabilities_approach_the_true_ones_whatever_the_scale(scale, separation):
    learned, new = evidence(1500, separation), evidence(2000, separation, 1)
    shares, _ = calibrate(learned._replace(scores=scale * learned.scores)).apply(
        Prediction(scale * new.scores)
    )
    odds = np.exp(separation * new.scores)
    assert np.abs(shares - odds / odds.sum(axis=1, keepdims=True)).mean() < 0.025
    assert np.array_equal(shares.argmax(axis=1), new.scores.argmax(axis=1))


def test_confidence_takes_enough_independent_evidence():
    new = Prediction(evidence(300, 20, 1).scores)
    few, one_sided, many = (
        calibrate(evidence(*each)).apply(new)[0].max(axis=1) for each in ((6, 20), (12, 20, 0, 3), (60, 20))
    )
    assert max(few.max(), one_sided.max()) < 0.9 < many.min()


def test_a_few_labels_call_no_ordinary_member_unlike():
    random, new = np.random.default_rng(0), evidence(300, 20, 1).scores

    def share_unlike(count, further=1):
        learned = evidence(count, 20)._replace(distances=random.lognormal(0, 0.8, count))
        return calibrate(learned).apply(Prediction(new, further * random.lognormal(0, 0.8, 300)))[1].mean()

    for count in (4, 6, 9, 30):
        assert np.mean([share_unlike(count) for _ in range(30)]) < 0.06
    assert share_unlike(9, further=100) > 0.9


def test_a_class_with_one_label_is_not_held_to_the_distances_of_a_large_one():
    learned = evidence(300, 20)
    calibration = calibrate(learned.select(learned.truth < 2))
    shares, unlike = calibration.apply(Prediction(20 * np.eye(3)[[0, 2, 2]], np.array([10, 10, 1e3])))
    assert (unlike.tolist(), shares[1, 2] <= 0.75) == ([True, False, True], True)


def test_copies_at_no_distance_do_not_make_strangers_of_the_rest():
    learned = evidence(300, 20)
    learned.distances[(learned.truth == 0) & (np.arange(300) > 60)] = 1e-6
    assert not calibrate(learned).apply(Prediction(np.array([[20.0, 0, 0]]), np.ones(1)))[1]


def test_a_signal_far_out_in_its_class_gets_no_confidence_even_if_not_unlike():
    learned = evidence(300, 20)._replace(distances=np.random.default_rng(0).lognormal(0, 1, 300))
    shares, unlike = calibrate(learned).apply(Prediction(np.array([[20.0, 0, 0]] * 2), np.array([1, 3.5])))
    assert (unlike.any(), shares[1, 0] <= 0.75 < 0.9 < shares[0, 0]) == (False, True)


def test_a_far_item_is_unlike_and_an_unseen_class_gets_nothing():
    scores = np.array([[20, 0, -np.inf]] * 2)
    shares, unlike = calibrate(evidence(90, 20)).apply(Prediction(scores, np.array([1.2, 3.0])))
    assert unlike.tolist() == [False, True]
    assert shares[1, 0] < 0.7 < 0.9 < shares[0, 0]
    assert (shares[:, 2].tolist(), shares.sum(axis=1)) == ([0, 0], pytest.approx([1, 1]))
