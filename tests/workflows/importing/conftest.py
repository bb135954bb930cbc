import pytest

from emilab.project.project import Project


@pytest.fixture
def project(tmp_path):
    with Project.open(tmp_path / "project", create=True, expert="ann") as opened:
        yield opened
