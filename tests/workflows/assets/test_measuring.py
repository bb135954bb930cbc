import pytest

from emilab.workflows.analysis import detection
from emilab.workflows.assets import measuring
from tests.learn.test_cache_versions import capture
from tests.projects import make_project
from tests.visits import ranked

RECORDED = {"versions": (6, 4), "levels_db": [104.0, 105.8]}


def test_cached_levels_are_those_that_their_version_had(tmp_path):
    with make_project(tmp_path, [(capture(12e3, 2), "PD"), (capture(1e6, 0.05, 1), "Corona")]) as project:
        levels = sorted(each.level.decibels for each in ranked(project).assets[0].findings)
    if levels != pytest.approx(RECORDED["levels_db"], abs=0.05):
        versions = (measuring.VERSION, detection.VERSION)
        assert versions != RECORDED["versions"], "Levels have changed, so raise one of the two versions."
        pytest.fail(f"Record them anew: {versions}, {levels}")
