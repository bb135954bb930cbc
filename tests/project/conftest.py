import pytest

from tests.projects import make_project, noise


@pytest.fixture
def project(tmp_path):
    """Three recordings: PD, Corona and one without a label."""
    with make_project(tmp_path / "p", [(noise(0), "PD"), (noise(1), "Corona"), (noise(2), None)]) as made:
        yield made
