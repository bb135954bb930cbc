import numpy as np
import pytest
import pywt
from sklearn.datasets import make_classification
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import emilab
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.learn.catalog import create_method
from emilab.learn.dataset import Bag
from emilab.learn.methods.base import Options
from emilab.learn.methods.papers import alif_entropy
from emilab.learn.methods.votes import TrainingRows
from emilab.simulate.emi import simulate_emi
from tests.learn.methods.plugging import answers, bags_of, dataset, examples_of

NAMES = ["gaf-lbp", "gaf-lpq", "alif-entropy"]
NOISE = np.random.default_rng(0).integers(-128, 128, 12_500).astype(np.int8)


def rows(name, stored, scale=1.0, **options):
    recording = Recording((Signal("", stored, None, scale, scale),), 24e3)
    return bags_of(create_method(name, Options(**options)), recording)[0]


@pytest.mark.parametrize("length", [1000, 2000, 4000])
def test_segments_do_not_overlap_and_a_constant_one_is_left_out(length):
    stored = NOISE.copy()
    stored[length : 2 * length] = -128
    found = rows("gaf-lpq", stored, segment_length=length)
    spans = [[start, start + length] for start in range(0, 12_000, length) if start != length]
    assert found.spans.tolist() == spans
    np.testing.assert_allclose(
        found.rows, emilab.gaf_features([stored[a:b] for a, b in spans], "lpq"), rtol=1e-6
    )


@pytest.mark.parametrize(("stored", "cause"), [(NOISE[:1999], "1,999 samples"), (np.zeros(4000), "constant")])
def test_a_signal_without_segments_says_why(stored, cause):
    found = rows("alif-entropy", stored)
    assert not len(found.rows)
    assert cause in found.reason


def test_denoising_comes_before_the_fields():
    # No detail of uniform noise reaches the threshold.
    smooth = pywt.idwt(pywt.dwt(NOISE[:2000].astype(float), "db4")[0], None, "db4")
    found = rows("gaf-lbp", NOISE[:2000], denoise=True)
    np.testing.assert_allclose(found.rows, emilab.gaf_features(smooth), atol=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_gain_and_offset_change_no_feature_of_a_coarse_clipped_signal(name):
    stored = NOISE[:4000] // 50
    stored[500:1400] = 2
    np.testing.assert_allclose(rows(name, stored, 3.7e-5).rows, rows(name, stored).rows, atol=1e-4)


@pytest.mark.parametrize("name", NAMES)
def test_it_recognises_new_simulated_recordings(name):
    method = create_method(name, Options())

    def block(seeds):
        kinds = enumerate(["Random noise", "Exciter", "Data modulation"])
        recordings = [
            (n, simulate_emi(kind, seed, asset="T1", duration_s=0.5)) for n, kind in kinds for seed in seeds
        ]
        return dataset([item for n, recording in recordings for item in examples_of(method, recording, [n])])

    unseen = block([7, 8])
    assert (answers(method.fit(block(range(5)), Progress()), unseen) == unseen.classes).sum() >= 5


@pytest.mark.parametrize("name", ["gaf-lbp", "alif-entropy"])
def test_class_weights_give_a_rare_class_the_ground_that_it_shares(name):
    def examples(value, classes):
        return [(Bag(np.array([[value]], np.float32), np.array([[0, 1]])), index) for index in classes]

    shared = examples(1, [0] * 12 + [1] * 4)
    for weighted in (False, True):
        method = create_method(name, Options(class_weights=weighted))
        fitted = method.fit(dataset([*examples(0, [0] * 60), *shared]), Progress())
        assert answers(fitted, dataset(shared))[0] == weighted


@pytest.mark.parametrize("classes", [2, 5])
def test_the_machines_answer_as_scikit_learns_multi_class_svc(classes):
    points, truth = make_classification(500, 14, n_informative=6, n_classes=classes, random_state=0)
    table = TrainingRows(points[:200].astype(np.float32), truth[:200] * 2, np.ones(200))
    peer = make_pipeline(StandardScaler(), SVC(C=10, gamma=1 / 14, break_ties=True)).fit(*table[:2])
    machines = alif_entropy.fit_machines(table, Progress())
    ours = machines.classes_[machines.predict_proba(points[200:]).argmax(axis=1)]
    assert np.mean(ours == peer.predict(points[200:])) > 0.99


def test_a_thinned_class_keeps_its_weight(monkeypatch):
    monkeypatch.setattr(alif_entropy, "_MOST_ROWS_OF_A_CLASS", 20)
    points = np.random.default_rng(0).normal(size=(420, 1)).astype(np.float32)
    machines = alif_entropy.fit_machines(
        TrainingRows(points, np.repeat([0, 1], [400, 20]), np.ones(420)), Progress()
    )
    assert len(machines.support) <= 40
    assert np.mean(machines.predict_proba(points).argmax(axis=1)) < 0.1
