import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile(
    "seeded",
    derandomize=True,
    max_examples=30,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of other people's recordings and instrument files, beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("the measured recordings in ../shared are not here")
    return folder


@pytest.fixture(autouse=True)
def own_home(tmp_path_factory, monkeypatch):
    """Keeps preferences, logs and new projects out of the real home folder."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("EMILAB_HOME", str(home))
    return home


@pytest.fixture
def cli(capsys):
    """Runs a command in this process, and gives its exit code, standard output and standard error."""
    from emilab.cli.app import run

    def call(*arguments):
        code = run([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return call
