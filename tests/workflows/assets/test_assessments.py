import pytest

from emilab.core.asset import Asset, Conditions, Visit
from emilab.project import edits
from emilab.workflows.assets.assessments import (
    assess,
    assessment_history,
    current_assessments,
    disagree,
    following_moves,
)
from tests.projects import infos_of, make_project, noise

G1, G2 = Asset("South", "G1"), Asset("South", "G2")
FIRST, SECOND = Visit(G1, "2026-03-02"), Visit(G1, "2026-03-03")


@pytest.fixture
def project(tmp_path):
    days = (FIRST.day, FIRST.day, SECOND.day)
    rows = [(noise(seed, site="South", asset="G1", time=day), None) for seed, day in enumerate(days)]
    with make_project(tmp_path, rows) as opened:
        yield opened


def texts(project):
    return sorted(each.recommendation for each in assessment_history(project.snapshot, G1))


def test_typing_is_one_version_and_one_undo_step_that_redo_brings_back_whole(project):
    assess(project, FIRST, "low", "Wait", "")
    key = ""
    for typed in ("R", "Rew", "Rewind"):
        key = assess(project, FIRST, "high", typed, "", amending=key)
    assert texts(project) == ["Rewind", "Wait"]
    project.undo()
    assert [each.severity for each in current_assessments(project.snapshot)[FIRST]] == ["low"]
    project.redo()
    (current,) = current_assessments(project.snapshot)[FIRST]
    assert (current.severity, current.recommendation) == ("high", "Rewind")


def test_another_expert_never_replaces_or_amends_an_assessment(project):
    key = assess(project, FIRST, "low", "Wait", "")
    project.expert = "bob"
    assess(project, FIRST, "high", "Stop", "", amending=key)
    assert texts(project) == ["Stop", "Wait"]
    assert disagree(current_assessments(project.snapshot)[FIRST])


@pytest.mark.parametrize("target", [Visit(G1, "2026-03-01"), Visit(G2, FIRST.day)])
@pytest.mark.parametrize("moving", [1, 2])
def test_records_follow_only_a_whole_visit(project, target, moving):
    assess(project, FIRST, "low", "", "")
    project.commit("Conditions", edits.put_record(Conditions(FIRST, load="1 MW")))
    moved = {info.id: target for info in infos_of(project)[:moving]}
    project.commit("Move", following_moves(project.snapshot, moved))
    expected = target if moving == 2 else FIRST
    assert list(current_assessments(project.snapshot)) == [expected]
    assert project.snapshot.conditions[Conditions(expected).id].load == "1 MW"
