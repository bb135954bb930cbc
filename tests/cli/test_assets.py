import json

import pytest

from emilab.core.asset import Asset, Visit
from emilab.workflows.assets.assessments import assess
from tests.projects import make_project
from tests.visits import JUNE, MARCH, taken


@pytest.fixture
def folder(tmp_path):
    rows = [
        (taken("North/[b]T1", JUNE, 80), "Exciter"),
        (taken("South/G1", MARCH, 45), "PD"),
        (taken("South/G1", JUNE, 61), "PD"),
        (taken("South/g 1", JUNE, None), "Random noise"),
    ]
    with make_project(tmp_path, rows) as project:
        assess(project, Visit(Asset("South", "G1"), JUNE), "high", "", "")
    return tmp_path


def test_json_is_worst_first(cli, folder):
    code, out, error = cli("assets", folder, "--json")
    fields = ("site", "asset", "visit", "classes", "level_db", "change_db", "severity")
    rows = [[row[field] for field in fields] for row in json.loads(out)]
    assert (code, len(rows)) == (0, 3)
    assert rows[0] == ["South", "G1", JUNE, ["PD"], *(pytest.approx(db, abs=0.2) for db in (61, 16)), "high"]
    assert rows[1] == ["North", "[b]T1", JUNE, [], None, None, None]
    assert "Are “g 1” and “G1” at South the same asset?" in error


def test_an_earlier_visit_has_its_own_level_and_severity(cli, folder):
    (row,) = json.loads(cli("assets", folder, "--json", "--visit", MARCH)[1])
    assert (row["level_db"], row["change_db"], row["severity"]) == (pytest.approx(45, abs=0.2), None, None)


def test_the_table_shows_names_as_they_are(cli, folder):
    out = cli("assets", folder)[1]
    assert out.index("▲ 16 dB") < out.index("[b]T1")
