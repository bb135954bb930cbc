import numpy as np
import pytest
from PySide6.QtCore import Qt

from emilab.core.asset import Asset
from emilab.core.errors import EmilabError
from emilab.core.recording import Details
from emilab.core.scan import Scan, Trace
from emilab.project import edits
from emilab.ui.dialogs.report import ReportDialog
from emilab.workflows.report.cover import stored_cover
from tests.projects import infos_of, make_project
from tests.ui.dialogs.test_export import jobs  # noqa: F401
from tests.visits import JUNE, MARCH, taken


@pytest.fixture
def project(tmp_path):
    rows = [(taken(f"North/{name}", day, 50), "PD") for name in ("T1", "T2") for day in (MARCH, JUNE)]
    with make_project(tmp_path / "survey", rows) as opened:
        yield opened


@pytest.fixture
def opened(qtbot, project, jobs):  # noqa: F811
    def open_dialog(listed=None):
        dialog = ReportDialog(project, jobs, listed)
        qtbot.addWidget(dialog)
        dialog.open()
        qtbot.waitUntil(lambda: bool(dialog.assets), timeout=60_000)
        return dialog

    return open_dialog


def made(qtbot, dialog, path):
    dialog.path_edit.setText(str(path))
    with qtbot.waitSignal(dialog.saved, timeout=60_000):
        dialog.save_button.click()
    return path.read_text("utf-8")


def test_it_starts_from_the_filter(qtbot, opened, project, tmp_path):
    page = made(qtbot, opened(infos_of(project)[:1]), tmp_path / "a.html")
    assert "T1" in page and "North · T2" not in page and "Jun 2026" not in page


def test_a_filter_leaves_out_an_asset_that_has_only_scans(opened, project):
    trace = Trace("", "peak", "dBµV", np.array([1e6, 2e6]), np.array([30.0, 31.0]))
    scan = project.stage_scan(Scan((trace,), "scan", Details("South", "G1", time=JUNE)), "scan")
    project.commit("Scan", edits.put_record(scan))
    assert opened(infos_of(project)).assets[Asset("South", "G1")].checkState(0) == Qt.CheckState.Unchecked


def test_plots_and_assets_can_be_left_out(qtbot, opened, tmp_path):
    dialog = opened()
    for item in (dialog.assets[Asset("North", "T1")], *dialog.plots.values()):
        item.setCheckState(0, Qt.CheckState.Unchecked)
    page = made(qtbot, dialog, tmp_path / "a.html")
    assert "North · T2" in page and "North · T1" not in page and "<img" not in page


def test_a_filter_on_a_survey_of_several_days_reports_on_all_of_it(qtbot, opened, project, tmp_path):
    project.add([project.stage(taken("North/T3", "2026-03-04", 50), "late")])
    dialog = opened([info for info in infos_of(project) if info.details.time < JUNE])
    page = made(qtbot, dialog, tmp_path / "r.html")
    assert "2 Mar 2026 to 4 Mar 2026" in page and "3 assets" in page and "Jun 2026" not in page


def test_picked_plots_outlast_a_change_of_mind_on_suggestions(qtbot, opened):
    dialog = opened()
    for item in dialog.plots.values():
        item.setCheckState(0, Qt.CheckState.Unchecked)
    dialog.with_suggestions.click()
    qtbot.waitUntil(lambda: not dialog.status.text(), timeout=60_000)
    assert {item.checkState(0) for item in dialog.plots.values()} == {Qt.CheckState.Unchecked}


def test_the_summary_is_kept_for_its_own_visit(qtbot, opened, project):
    dialog = opened()
    qtbot.keyClicks(dialog.summary, "Worse <b>")
    qtbot.keyClicks(dialog.client, "Riverside")
    dialog.reject()
    assert stored_cover(project.snapshot, JUNE)[1:] == ("Riverside", "", "Worse <b>")
    assert stored_cover(project.snapshot, MARCH)[1:] == ("Riverside", "", "")
    assert opened().summary.toPlainText() == "Worse <b>"


def test_text_that_cannot_be_saved_is_kept_and_said_so(qtbot, opened, project, monkeypatch):
    def full(*_, **__):
        raise EmilabError("The disk is full.")

    dialog = opened()
    monkeypatch.setattr(project, "commit", full)
    qtbot.keyClicks(dialog.summary, "Worse")
    dialog.reject()
    assert dialog.isVisible() and "disk is full" in dialog.status.text()
