import numpy as np
import pytest

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.core.recording import Span
from emilab.learn.method import Options
from emilab.learn.parallel import Cores
from emilab.learn.results import Request, SignalRef
from emilab.project import edits
from emilab.workflows.training import runs
from tests.learn.spy import tone, tones
from tests.learn.surveys import describe, train
from tests.projects import make_project


def test_the_chosen_method_is_kept_and_nonsense_gives_the_default(tmp_path):
    with make_project(tmp_path, tones(1)) as project:
        request = Request("gaf-lpq", "site", Options(segment_length=1000, denoise=True))
        runs.choose_request(project, request)
        assert runs.chosen_request(project.snapshot, "emi") == request
        assert runs.chosen_request(project.snapshot, "line") == Request("pulse-pattern")
        for nonsense in ("lz-knn", [1], {"method": {}, "split": 3, "segment_length": 7}):
            project.commit("Edit", [edits.set_setting("method/emi", nonsense)])
            assert runs.chosen_request(project.snapshot, "emi") == Request("fingerprint")
        with pytest.raises(EmilabError, match="no labelled line recordings"):
            runs.requests_for(project.snapshot, "lz-knn", None)


def test_an_earlier_project_is_left_untouched(tmp_path):
    make_project(tmp_path / "old", tones(3, ["low", "mid"])).close()
    before = {path: path.stat().st_mtime_ns for path in (tmp_path / "old").rglob("*")}
    with make_project(tmp_path / "new", [(tone("a", "mid"), "mid"), (tone("b", "low"), "low")]) as project:
        scores, _ = train(project.snapshot, earlier=[runs.open_earlier(tmp_path / "old")])
    assert (scores.accuracy, scores.confusion.sum(), scores.headline_optimistic) == (1, 2, False)
    assert before == {path: path.stat().st_mtime_ns for path in (tmp_path / "old").rglob("*")}


def test_features_come_with_their_stored_positions(tmp_path):
    rows = [(tone("slow", "low", rows=10), None), (tone("fast", "low", rows=15, rate_hz=16000), None)]
    with make_project(tmp_path, rows) as project:
        slow, fast = project.snapshot.recordings
        places = [SignalRef(slow, 0), SignalRef(fast, 0, Span(4000, 12000))]
        found, rate_hz = runs.method_features(
            project.snapshot, project.cache, Cores(), Request("gaf-lbp"), places, Progress()
        )
    assert (rate_hz, [rows.values.shape for rows in found]) == (8000, [(2, 118), (2, 118)])
    assert [rows.spans.tolist() for rows in found] == [
        [[0, 2000], [2000, 4000]],
        [[4000, 8000], [8000, 12000]],
    ]


def test_exported_folds_keep_assets_whole_and_spread_the_classes():
    infos = [describe(tone(str(number), "low", asset=f"T{number % 10}")) for number in range(30)]
    folds = runs.group_safe_folds(infos, ["ab"[number % 2] for number in range(30)]).reshape(3, 10)
    assert np.all(folds == folds[0])
    assert sorted(folds[0, ::2]) == sorted(folds[0, 1::2]) == [0, 1, 2, 3, 4]
