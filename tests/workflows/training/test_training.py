import pytest

from emilab.core.errors import EmilabError
from emilab.learn.methods.base import Options
from emilab.learn.results import Request
from emilab.project import edits
from emilab.workflows.training import models, runs
from tests.learn.spy import tone, tones
from tests.learn.surveys import train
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
        scores, _ = train(project.snapshot, earlier=[models.open_earlier(tmp_path / "old")])
    assert (scores.accuracy, scores.confusion.sum(), scores.headline.rare.any()) == (1, 2, False)
    assert before == {path: path.stat().st_mtime_ns for path in (tmp_path / "old").rglob("*")}
