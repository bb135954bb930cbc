import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics

from emilab.core.profile import LabelClass
from emilab.learn.methods.base import Output
from emilab.learn.model import DecisionRule
from emilab.learn.results import Request, SignalRef
from emilab.learn.scores import HeldOut, Scores, accuracy_interval

HARMFUL = np.array([False, True, True, False])
CLASSES = tuple(
    LabelClass(name, "emi", name, harmful=flag) for name, flag in zip("abcd", HARMFUL, strict=True)
)


def answers_to(shares, unlike=False, exclusive=False):
    shares = np.array(shares, float)
    output = Output(shares, np.full(len(shares), unlike), np.full((*shares.shape, 2), -1))
    return DecisionRule(HARMFUL, np.zeros(4, int), exclusive).answers(output)


def scores_of(targets, shares, split="asset"):
    targets, every = np.array(targets, np.int8), np.arange(len(targets))
    places, rare = np.fromiter((SignalRef(str(i), 0) for i in every), object), targets[:, 3] == 1
    tests = HeldOut(answers_to(shares), places, targets, every % 3, every, rare, every < 0, 0 * targets)
    rest = (False, None, 3, 3, 1.0, False, ())
    return Scores(
        0, "emi", Request(""), split, CLASSES, ("", "", "", "rare"), tests, tests.select(~rare), *rest
    )


@pytest.mark.parametrize(
    ("shares", "names", "harm"),
    [
        ([0.97, 0.6, 0.1, 0], "ba", 0.7),
        ([0.97, 0.3, 0.35, 0], "ca", 0.65),
        ([0.2, 0.1, 0.1, 0.3], "d", 0.2),
        ([0, 0.8, 0.9, 0], "cb", 1),
    ],
)
def test_a_fault_leads_and_doubt_between_two_faults_clears_neither(shares, names, harm):
    found = answers_to([shares]).suggestion(0, CLASSES)
    assert ("".join(found.class_ids), found.harmful_probability) == (names, pytest.approx(harm))


def test_a_papers_method_answers_its_one_likeliest_class():
    assert answers_to([[0.4, 0.3, 0.3, 0]], exclusive=True).suggestion(0, CLASSES).class_ids == ("a",)


@pytest.mark.parametrize("fault", [0.02, 0])
def test_an_unlike_signal_never_reads_as_harmless(fault):
    found = answers_to([[0.98, fault, 0, 0]], unlike=True).suggestion(0, CLASSES)
    assert round(found.harmful_probability, 2) > 0.5 > found.probability and not found.is_cleared


def test_a_mixed_label_counts_in_each_of_its_rows_and_unknown_classes_are_no_errors():
    targets = [[1, 1, 0, 0], [1, 1, 0, 0], [1, 0, 0, 0], [1, -1, -1, 0]]
    scores = scores_of(targets, [[0.9, 0.9, 0, 0], [0.9, 0.1, 0, 0], [0.9, 0.9, 0, 0], [0.9, 0, 0.9, 0]])
    assert scores.confusion[:2].tolist() == [[3, 1, 0, 0], [1, 1, 0, 0]]
    assert scores.detection._asdict() == {"found": 1, "missed": 1, "false_alarms": 1, "cleared": 0}


@pytest.mark.parametrize(("assets", "each", "evenness"), [(6, 4, 1), (9, 20, 0.5), (30, 5, 3), (100, 1, 1)])
@pytest.mark.parametrize("truth", [0.55, 0.9])
def test_the_interval_covers_the_true_accuracy_however_alike_an_assets_signals_are(
    assets, each, evenness, truth
):
    random, groups = np.random.default_rng(0), np.repeat(np.arange(assets), each)
    chances = random.beta(truth * evenness, (1 - truth) * evenness, (300, assets))
    low, high = np.transpose(
        [accuracy_interval(random.random(len(groups)) < one[groups], groups) for one in chances]
    )
    assert np.mean((low <= truth) & (truth <= high)) >= 0.95
    assert np.mean(high - low) < 3.2 / assets**0.5


def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth, harmful = random.integers(4, size=200), HARMFUL
    answers = np.where(random.random(200) < 0.6, truth, random.integers(4, size=200))
    scores = scores_of(np.eye(4)[truth], np.eye(4)[answers], "segment")
    assert np.array_equal(scores.confusion, metrics.confusion_matrix(truth, answers))
    precision, recall, f_score, tested = metrics.precision_recall_fscore_support(truth, answers, average=None)
    assert np.array([row[1:5] for row in scores.by_class]) == pytest.approx(
        np.c_[tested, precision, recall, f_score]
    )
    assert scores.mean_over_classes("recall") == pytest.approx(recall[:3].mean())
    headline = truth != 3
    assert scores.accuracy == pytest.approx(metrics.accuracy_score(truth[headline], answers[headline]))
    pair, found = (harmful[truth[headline]], harmful[answers[headline]]), scores.detection
    assert (found.precision, found.recall, found.f_score, found.matthews) == pytest.approx(
        (
            *metrics.precision_recall_fscore_support(*pair, average="binary")[:3],
            metrics.matthews_corrcoef(*pair),
        )
    )
    by_fold = [np.mean((truth == answers)[headline & (np.arange(200) % 3 == fold)]) for fold in range(3)]
    spread = np.std(by_fold, ddof=1)
    assert (scores.variance, scores.margin) == pytest.approx((spread**2, 1.96 * spread / 3**0.5))
    assert scores.baseline == np.bincount(truth[headline]).max() / headline.sum()
    assert scores.cell(1, 2) == [(str(i), 0, None) for i in range(200) if (truth[i], answers[i]) == (1, 2)]


def test_the_window_can_import_training_without_the_slow_libraries():
    code = "import sys, emilab.workflows.training.models; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"sklearn", "scipy", "pandas"} & set(loaded)


def test_on_a_line_no_fault_is_never_found_beside_a_fault():
    shares = np.array([[0.6, 0.55, 0, 0], [0.6, 0.1, 0, 0]])
    output = Output(shares, np.zeros(2, bool), np.full((2, 4, 2), -1))
    rule = DecisionRule(HARMFUL, np.zeros(4, int), False, fault_stands_alone=True)
    assert rule.answers(output).found.tolist() == [[False, True, False, False], [True, False, False, False]]
