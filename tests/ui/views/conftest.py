import pytest

from emilab.ui.review.views.signal_views import SignalViews
from emilab.ui.theme import apply_theme
from tests.projects import make_project
from tests.ui.views.bench import Bench


@pytest.fixture
def bench(qapp, qtbot, tmp_path):
    """The views at their size on a small screen, with an empty project."""
    apply_theme(qapp, "light")
    views = SignalViews()
    qtbot.addWidget(views)
    views.resize(800, 690)
    views.show()
    with make_project(tmp_path / "project", []) as project:
        yield Bench(views, project)
        views.shutdown()
