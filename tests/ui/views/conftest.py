import pytest

from emilab.ui.theme import apply_theme
from tests.projects import make_project
from tests.ui.views.bench import Bench


@pytest.fixture
def bench(qapp, qtbot, tmp_path):
    """The views at their size on a small screen, with an empty project."""
    apply_theme(qapp, "light")
    with make_project(tmp_path / "project", []) as project:
        made = Bench(project)
        qtbot.addWidget(made.views)
        made.views.resize(800, 690)
        made.views.show()
        yield made
        made.views.shutdown()
