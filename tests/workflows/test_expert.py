import shutil

from emilab.core.asset import Asset, Visit
from emilab.project import edits
from emilab.project.project import Project, login_name
from emilab.workflows.assets.assessments import assess
from emilab.workflows.expert import change_name, label_counts, open_as_expert
from emilab.workflows.preferences import Preferences
from tests.projects import infos_of, label_names, make_label, make_project, noise
from tests.workflows.test_merging import bring, label


def labelled(folder):
    make_project(folder, [(noise(0), None)]).close()
    project = open_as_expert(folder)
    label(project, 0, "PD")
    return project


def test_a_colleague_with_the_same_login_replaces_nothing(tmp_path, monkeypatch):
    with labelled(tmp_path / "ours") as ours:
        shutil.copytree(ours.folder, tmp_path / "theirs")
        monkeypatch.setenv("EMILAB_HOME", str(tmp_path / "their home"))
        with open_as_expert(tmp_path / "theirs") as theirs:
            label(theirs, 0, "Corona")
            bring(ours, theirs)
        assert "PD" in label_names(ours)[0] and len(label_counts(ours.snapshot)) == 2


def test_labels_and_undo_follow_a_new_name_into_every_project(tmp_path):
    labelled(tmp_path / "closed").close()
    with labelled(tmp_path / "open") as project:
        change_name(project, Preferences.load(), "Ann", same_person=True)
        label(project, 0, "Corona")
        assert label_names(project) == [["Corona"]]
        project.undo()
        project.undo()
        assert label_names(project) == [[]]
        project.redo()
        assert label_counts(project.snapshot) == {"Ann": 1}
    with open_as_expert(tmp_path / "closed") as project:
        assert label_counts(project.snapshot) == {"Ann": 1}


def test_another_person_at_the_same_computer_takes_no_labels(tmp_path):
    labelled(tmp_path / "closed").close()
    with labelled(tmp_path / "open") as project:
        change_name(project, Preferences.load(), "Ann", same_person=True)
        change_name(project, Preferences.load(), "Bob", same_person=False)
        project.commit("Label", [edits.put_label(make_label(project, infos_of(project)[0], "Corona"))])
        assert label_counts(project.snapshot) == {"Ann": 1, "Bob": 1}
    with open_as_expert(tmp_path / "closed") as project:
        assert "Bob" not in label_counts(project.snapshot)


def test_labels_under_the_bare_login_are_claimed_once_and_a_colleagues_never(tmp_path):
    for name in ("open", "closed"):
        make_project(tmp_path / name, [(noise(0), "PD"), (noise(1), None)], login_name()).close()
    preferences = Preferences.load()
    preferences.last_viewed.update({str(tmp_path / name): "" for name in ("open", "closed")})
    with open_as_expert(tmp_path / "open", preferences) as project:
        change_name(project, preferences, "Ann", same_person=True)
    for name in ("open", "closed"):
        shutil.copytree(tmp_path / name, tmp_path / f"their {name}")
        with open_as_expert(tmp_path / name) as ours, Project.open(tmp_path / f"their {name}") as theirs:
            label(theirs, 1, "Corona")
            bring(ours, theirs)
        with open_as_expert(tmp_path / name) as ours:
            assert label_counts(ours.snapshot) == {"Ann": 1, login_name(): 1}


def test_an_assessment_is_redone_under_the_new_name(tmp_path):
    with labelled(tmp_path / "p") as project:
        assess(project, Visit(Asset("", ""), ""), "high", "", "")
        project.undo()
        change_name(project, Preferences.load(), "Ann", same_person=True)
        project.redo()
        assert [each.expert for each in project.snapshot.assessments.values()] == ["Ann"]


def test_two_who_upgrade_under_one_login_lose_no_label(tmp_path, monkeypatch):
    make_project(tmp_path / "ours", [(noise(0), "PD")], expert=login_name()).close()
    shutil.copytree(tmp_path / "ours", tmp_path / "theirs")

    def upgraded(name):
        monkeypatch.setenv("EMILAB_HOME", str(tmp_path / f"home of {name}"))
        return open_as_expert(tmp_path / name, Preferences(last_viewed={str(tmp_path / name): ""}))

    with upgraded("ours") as ours, upgraded("theirs") as theirs:
        label(theirs, 0, "Corona")
        assert label_names(theirs) == [["Corona"]]
        bring(ours, theirs)
        assert label_names(ours) == [["Corona", "PD"]]
