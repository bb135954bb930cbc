import subprocess
import sys

import numpy as np
import pytest
from sklearn import metrics

from emilab.learn.results import Request, Scores, SignalRef


def test_scores_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=200)
    answers = np.where(random.random(200) < 0.6, truth, random.integers(4, size=200))
    harmful, places, folds = (
        np.array([False, True, True, False]),
        [SignalRef(str(i), 0) for i in range(200)],
        (0.5, 0.7, 0.9),
    )
    optimistic = ("", "", "", "rare")
    scores = Scores(
        0,
        "emi",
        Request(""),
        "asset",
        tuple("abcd"),
        harmful,
        optimistic,
        places,
        truth,
        answers,
        3,
        3,
        folds,
        None,
        1.0,
        False,
        (),
    )
    assert np.array_equal(scores.confusion, metrics.confusion_matrix(truth, answers))
    precision, recall, f_score, tested = metrics.precision_recall_fscore_support(truth, answers)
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
    assert (scores.variance, scores.interval) == pytest.approx((0.04, 1.96 * 0.2 / 3**0.5))
    assert scores.cell(1, 2) == [places[i] for i in range(200) if (truth[i], answers[i]) == (1, 2)]


def test_the_window_can_import_training_without_the_slow_libraries():
    code = "import sys, emilab.workflows.training.runs, emilab.learn.advice; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"sklearn", "scipy.signal", "pandas"} & set(loaded)
