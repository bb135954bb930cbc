import pytest

from emilab.core.asset import Asset, Visit
from emilab.workflows.assets.assessments import assess, current_assessments
from emilab.workflows.assets.names import NearDuplicate, join, keep_apart, near_duplicates
from emilab.workflows.assets.ranking import Ranker
from tests.projects import infos_of, make_project, noise


def project_of(folder, *names):
    rows = [(noise(seed, site=site, asset=asset), None) for seed, (site, asset) in enumerate(names)]
    return make_project(folder, rows)


@pytest.mark.parametrize(
    ("usual", "odd", "alike"),
    [
        ("T1", "t1", True),
        ("T1", "T 1", True),
        ("T1", "T-01", True),
        ("Trafo Süd", "trafo_sud.", True),
        ("T1", "T10", False),
        ("T11", "T1-1", False),
        ("#", "?", False),
    ],
)
def test_spellings_that_are_asked_about(tmp_path, usual, odd, alike):
    with project_of(tmp_path, ("North", usual)) as project:
        expected = [NearDuplicate(Asset("North", odd), Asset("North", usual))] if alike else []
        assert near_duplicates(project.snapshot, [Asset("North", odd)]) == expected
        assert near_duplicates(project.snapshot, [Asset("South", odd)]) == []


def test_joining_sites_brings_their_assets_and_assessments_together(tmp_path):
    with project_of(tmp_path, ("north", "t1"), ("North", "T1"), ("North", "T1")) as project:
        assess(project, Visit(Asset("north", "t1"), ""), "high", "", "")
        asked = []
        while pairs := Ranker(project.cache).rank(project.snapshot).near_duplicates:
            asked.append(pairs[0].question)
            project.commit("Join", join(project.snapshot, pairs[0]))
        assert asked == [
            "Are “north” and “North” the same site?",
            "Are “t1” and “T1” at North the same asset?",
        ]
        assert {Asset.of(info.details) for info in infos_of(project)} == {("North", "T1")}
        assert list(current_assessments(project.snapshot)) == [(("North", "T1"), "")]


def test_names_kept_apart_are_not_asked_about_again_whichever_is_commoner(tmp_path):
    with project_of(tmp_path, ("A", "T1"), ("A", "t1"), ("a", "G")) as project:
        for pair in Ranker(project.cache).rank(project.snapshot).near_duplicates:
            project.commit("Keep apart", keep_apart(project.snapshot, pair))
        project.add(project.stage(noise(9 + n, site="a", asset="G"), "more") for n in range(3))
        assert Ranker(project.cache).rank(project.snapshot).near_duplicates == []
