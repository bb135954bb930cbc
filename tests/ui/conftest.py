import gc
import shutil
import threading
from dataclasses import replace

import pytest

from emilab.simulate.emi import simulate_emi
from tests.projects import make_project
from tests.ui.window_driver import Driver


@pytest.fixture(autouse=True)
def no_leaked_threads(qapp):
    """Collects on this thread only, as the application does, and fails a test that leaves a thread behind."""
    before = set(threading.enumerate())
    gc.disable()
    yield
    gc.enable()
    gc.collect(1)
    leaked = [thread.name for thread in set(threading.enumerate()) - before if not thread.daemon]
    assert not leaked, f"threads left running: {leaked}"


@pytest.fixture
def user(qtbot, no_leaked_threads):
    """The main window, and someone at it. A QThread left running fails the test."""
    driver = Driver()
    yield driver
    worker = driver.workspace.training.worker if driver.workspace else None
    driver.window.close_project()
    assert not (worker and worker.isRunning())
    driver.close()


@pytest.fixture(scope="session")
def surveyed(tmp_path_factory):
    """Four simulated recordings each of PD, Exciter and Random noise, on four assets. The last three are unlabelled."""
    names = ["PD", "Exciter", "Random noise"]
    rows = []
    for number in range(15):
        made = simulate_emi(names[number % 3], number, asset=str(number // 3), duration_s=2.0)
        named = replace(made, name=f"r{number}", details=made.details._replace(asset=f"G{number // 3}"))
        rows.append((named, names[number % 3] if number < 12 else None))
    with make_project(tmp_path_factory.mktemp("surveyed"), rows) as project:
        return project.folder


@pytest.fixture
def survey(surveyed, tmp_path):
    return shutil.copytree(surveyed, tmp_path / "survey")
