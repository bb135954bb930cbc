import os
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.estimator_checks import check_estimator

import emilab
from tests.learn.spy import tone, tones
from tests.projects import make_project


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Classes whose pitches overlap, on six assets."""
    pitches = np.random.default_rng(0).uniform(0, 900, 18)
    rows = [
        (
            tone(str(n), int(pitch) + 500 * (1 + n % 3), rows=5, asset=f"T{n // 3}"),
            ["Exciter", "PD", "Corona"][n % 3],
        )
        for n, pitch in enumerate(pitches)
    ]
    make_project(folder := tmp_path_factory.mktemp("project"), [*rows, (tone("new", "low"), None)]).close()
    return folder


def test_a_classifier_scores_as_scikit_learn_does_on_the_dataset_and_its_folds(folder, cli, tmp_path):
    before = sorted(folder.rglob("*"))
    project, knn = emilab.open_project(folder), KNeighborsClassifier(3)
    data, result = project.dataset(), emilab.evaluate(project, knn)
    assert (len(project.recordings()), project.labels()["label"].tolist()) == (19, data.y.tolist())
    assert data.X.columns.is_unique and data.Y.idxmax(axis=1).tolist() == data.y.tolist()
    assert len(set(zip(data.groups, data.folds, strict=True))) == 6
    expected = cross_val_predict(knn, data.X, data.y, cv=PredefinedSplit(data.folds))
    assert result.predictions.set_index("file").predicted[data.signals.file].tolist() == expected.tolist()
    assert (result.accuracy, result.baseline) == pytest.approx((np.mean(expected == data.y), 1 / 3))
    assert result.accuracy < 1 and sorted(folder.rglob("*")) == before
    cli("export", folder, tmp_path / "f.csv", "--format", "features")
    assert (
        pd.read_csv(tmp_path / "f.csv").groupby("file", sort=False).fold.first().tolist()
        == data.folds.tolist()
    )


def test_a_script_without_a_main_guard_runs_once(folder, cli, tmp_path):
    cli("export", folder, tmp_path / "m.emimodel")
    for number in range(6):
        np.save(tmp_path / f"{number}.npy", tone(str(number), "low").signals[0].stored)
    (script := tmp_path / "script.py").write_text(
        "print('run', flush=True)\n"
        "import emilab, emilab.learn.parallel as parallel\n"
        "parallel.usable_cores, parallel.ProcessPoolExecutor = lambda: 4, None\n"
        "parallel._WORTH_A_POOL_S = parallel._POLL_S = 0\n"
        f"project = emilab.open_project({str(folder)!r})\n"
        "project.dataset('gaf-lbp'), emilab.evaluate(project)\n"
        f"print(len(emilab.load_model('m.emimodel').classify('.', 8000)))\n",
        "utf-8",
    )
    env = os.environ | {"PYTHONPATH": str(Path(emilab.__file__).parents[1])}
    done = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True, env=env)
    assert done.stdout.split() == ["run", "6"], done.stderr


def test_scores_that_may_flatter_say_so(folder, tmp_path):
    make_project(tmp_path, tones(3, rows=5)).close()
    knn = KNeighborsClassifier(1)
    unnamed, named = emilab.evaluate(tmp_path, knn), emilab.evaluate(folder, knn)
    assert (unnamed.optimistic, named.optimistic) == (True, False)
    assert "no asset is named" in " ".join(unnamed.notes)
    assert emilab.open_project(tmp_path).compare({"knn": knn}, methods=[]).optimistic.tolist() == [True]
    with pytest.raises(emilab.EmilabError, match="no split called 'day'"):
        emilab.evaluate(folder, split="day")


def test_seeds_repeat_and_differ(folder):
    project, knn = emilab.open_project(folder), KNeighborsClassifier(1)
    both, second = (emilab.evaluate(project, knn, **how).predictions for how in ({"repeats": 2}, {"seed": 1}))
    pd.testing.assert_frame_equal(both[both.seed == 1].reset_index(drop=True), second)
    assert both[both.seed == 0].fold.tolist() != second.fold.tolist()


def test_the_transformers_give_the_features_that_emilab_learns_from(folder):
    project, signal = (
        emilab.open_project(folder),
        tone("0", int(900 * np.random.default_rng(0).random()) + 500, rows=5),
    )
    for method, transformer in (
        ("fingerprint", emilab.Fingerprint(8000)),
        ("gaf-lbp", emilab.GramianTextures()),
    ):
        found = transformer.set_output(transform="pandas").fit_transform(signal.signals[0].values[None])
        pd.testing.assert_frame_equal(found, project.dataset(method).X[:1], check_dtype=False, atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", ["Fingerprint", "GramianTextures", "ForestClassifier"])
def test_scikit_learns_estimator_checks(name):
    check_estimator(getattr(emilab, name)(*{"Fingerprint": [8000], "ForestClassifier": [20]}.get(name, [])))


def test_the_example_goes_from_a_project_to_a_papers_table(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "argv", ["", str(folder), str(tmp_path)])
    runpy.run_path(str(Path(emilab.__file__).parents[1] / "examples" / "paper_table.py"))
    table = pd.read_csv(tmp_path / "table.csv", index_col="method")
    assert table.index[[0, -1]].tolist() == ["fingerprint", "ridge on emilab's features"]
    assert table.baseline.tolist() == pytest.approx([1 / 3] * 5) and table.accuracy.between(0, 1).all()
    assert all(
        text in (tmp_path / "confusion.svg").read_text("utf-8") for text in (">Label<", "s answer<", ">PD<")
    )
    assert (tmp_path / "learning-curve.pdf").read_bytes().startswith(b"%PDF")
