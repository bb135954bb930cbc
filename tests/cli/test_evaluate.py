import csv
import json
from dataclasses import replace

import numpy as np
import pytest

from emilab.core.recording import Details
from emilab.formats.reading import read
from emilab.simulate.survey import simulate_survey
from tests.learn.spy import tones
from tests.projects import make_project


def measured(folder, rate_hz=None, length=None):
    rows = []
    for row in csv.DictReader((folder / "labels.csv").read_text().splitlines()):
        (recording,) = read(folder / row["file"], rate_hz)
        first = replace(recording.signals[0], stored=recording.signals[0].stored[:length])
        rows.append(
            (replace(recording, signals=(first,), details=Details(asset=row.get("asset", ""))), row["label"])
        )
    return rows


@pytest.fixture
def evaluate(cli, tmp_path_factory):
    def run(rows, *flags):
        make_project(folder := tmp_path_factory.mktemp("project"), rows).close()
        code, out, _ = cli("evaluate", folder, "--json", *flags)
        assert code == 0
        return json.loads(out)

    return run


def test_gaf_lbp_tells_the_acoustic_classes_apart(evaluate, shared):
    scores = evaluate(measured(shared / "data" / "acoustic"), "--method", "gaf-lbp")
    assert (scores["method"], scores["split"], np.sum(scores["confusion"])) == ("gaf-lbp", "recording", 113)
    assert scores["accuracy"] == np.trace(scores["confusion"]) / 113 >= 0.85
    assert 0.5 < scores["segment_accuracy"] < scores["accuracy"]


def test_bearings_score_far_lower_by_asset_and_a_new_class_does_not_help(evaluate, shared):
    rows = measured(shared / "data" / "bearings", 12000, 36000)
    honest, shuffled = evaluate(rows), evaluate(rows, "--split", "segment")
    assert (honest["split"], honest["optimistic"], shuffled["optimistic"]) == ("asset", False, True)
    assert honest["accuracy"] < shuffled["accuracy"] - 0.25
    with_new_class = evaluate([(rows[0][0], "odd"), *rows[1:]])
    assert with_new_class["split"] == "asset"
    # Any change may turn one bearing, whose four recordings go together. A split by recording would gain 40 points.
    assert with_new_class["accuracy"] <= honest["accuracy"] + 4 / 35


def test_shuffled_labels_score_at_chance(evaluate):
    recordings, names = zip(*tones(30), strict=True)
    shuffled = np.random.default_rng(0).permutation(names).tolist()
    assert 0.18 < evaluate(list(zip(recordings, shuffled, strict=True)))["accuracy"] < 0.48


def test_all_methods_stand_side_by_side(evaluate):
    rows = evaluate(tones(2, ["low", "high"]), "--method", "all", "--segment-length", "1000")
    assert [row["method"] for row in rows] == ["fingerprint", "gaf-lbp", "gaf-lpq", "alif-entropy"]
    assert {(row["split"], row["paper"]["split"]) for row in rows} == {("recording", "segment")}
    assert rows[1]["options"]["segment_length"] == 1000


def test_text_names_the_split_and_the_other_profile(cli, tmp_path):
    captures = [(one, list(names)) for one, names in simulate_survey("line", 2)]
    make_project(tmp_path, [*tones(3, ["low", "mid"]), *captures]).close()
    code, out, err = cli("evaluate", tmp_path)
    assert code == 0
    assert "Split: by recording (optimistic)\nAccuracy: 100.0% of 6 labels" in out
    assert "Always answering low would score 50%." in out
    assert "2 mid 0 3 100.0% 100.0% 100.0%" in " ".join(out.split())
    assert "--profile line" in err


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "Only low has labels"),
        (["--method", "svm"], "gaf-lbp"),
        (["--denoise"], "fingerprint has no --denoise"),
    ],
)
def test_an_error_is_one_message(cli, tmp_path, flags, message):
    make_project(tmp_path, tones(2, ["low"])).close()
    code, out, err = cli("evaluate", tmp_path, "--json", *flags)
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert message in err
