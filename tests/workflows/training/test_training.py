import threading

import pandas as pd
import pytest

from emilab.core.errors import EmilabError
from emilab.core.progress import Progress
from emilab.learn.methods.base import Options
from emilab.learn.ranking import BulkPreview
from emilab.learn.results import Request, SignalRef
from emilab.project import edits
from emilab.workflows.preferences import Preferences
from emilab.workflows.review import bulk
from emilab.workflows.review.classes import add_class
from emilab.workflows.review.labelling import Opinion, Target, assign
from emilab.workflows.training import models, runs
from tests.learn.spy import tone, tones
from tests.learn.surveys import train
from tests.projects import class_named, infos_of, label_names, make_project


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


def test_every_face_learns_from_the_earlier_projects_that_the_window_was_given(tmp_path, cli):
    make_project(tmp_path / "old", tones(3, ["low", "mid"])).close()
    with make_project(tmp_path / "new", [(tone("a", "low"), "low"), (tone("b", "mid"), None)]) as project:
        add_class(project, "emi", "mid")
        preferences = Preferences.load()
        preferences.learns_from[str(project.folder)] = [str(tmp_path / "old")]
        preferences.save()
        found = models.project_predictions(project, "emi", Progress())
        assert found.of(list(project.snapshot.recordings)[1], 0).class_id == class_named(project, "mid").id
    assert cli("export", tmp_path / "new", tmp_path / "v.csv", "--format", "verdicts")[0] == 0
    assert pd.read_csv(tmp_path / "v.csv")[["file", "label"]].values.tolist() == [["a", "low"], ["b", "mid"]]


def test_a_key_during_a_bulk_accept_is_never_overwritten(tmp_path, monkeypatch):
    def assign_while_a_key_is_pressed(*given):
        if key.ident is None:
            key.start()
            key.join(0.2)
        return assign(*given)

    with make_project(tmp_path, [(tone(name, "low"), None) for name in "ab"]) as project:
        first, second = infos_of(project)
        pd_id, corona = (class_named(project, name).id for name in ("PD", "Corona"))

        def press(snapshot):
            return "Label", assign(snapshot, Target(second, 0), Opinion(project.expert, (corona,)))

        key = threading.Thread(target=project.commit_planned, args=[press])
        monkeypatch.setattr(bulk, "assign", assign_while_a_key_is_pressed)
        bulk.accept_in_bulk(
            project,
            BulkPreview([SignalRef(one.id, 0) for one in (first, second)], [(pd_id,)] * 2, 0, 0, 0, 0),
        )
        key.join()
        assert label_names(project) == [["PD"], ["Corona"]]
