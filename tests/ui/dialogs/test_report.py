from datetime import date

import pytest
from PySide6.QtCore import QDate, Qt
from PySide6.QtWidgets import QMessageBox

from emilab.core.asset import Asset
from emilab.core.errors import EmilabError
from emilab.project.project import Project
from emilab.ui.dialogs.report import ReportDialog
from emilab.workflows.assets.assessments import leading_assessment
from tests.projects import make_project, noise
from tests.ui.dialogs.test_export import jobs, save  # noqa: F401

T2, T10 = Asset("", "T2"), Asset("", "T10")


@pytest.fixture
def project(tmp_path):
    rows = [(noise(n, asset=("T10", "T2")[n // 2]), ("PD", "Exciter")[n % 2]) for n in range(4)]
    with make_project(tmp_path / "survey", rows) as opened:
        yield opened


@pytest.fixture
def dialog(qtbot, project, jobs):  # noqa: F811
    shown = ReportDialog(project, jobs)
    qtbot.addWidget(shown)
    shown.open()
    return shown


def on_disk(project, asset):
    with Project.open(project.folder, read_only=True) as other:
        return leading_assessment(other.snapshot, asset)[:3]


def test_what_is_typed_is_saved_by_itself(qtbot, dialog, project):
    with qtbot.waitSignal(dialog.assessed):
        qtbot.keyClicks(dialog.editor.recommendation, "Inspect <b>")
    assert on_disk(project, T2) == ("", "Inspect <b>", None)
    assert dialog.editor.state.text() == "Saved."


def test_each_asset_keeps_its_own_when_moving_on_and_closing(qtbot, dialog, project):
    editor = dialog.editor
    qtbot.keyClick(editor.severity, Qt.Key.Key_End)
    editor.has_retest.click()
    editor.retest.setDate(QDate(2031, 3, 4))
    qtbot.keyClick(dialog.asset_list, Qt.Key.Key_Down)
    assert [dialog.items[T2].text(column) for column in (2, 3)] == ["PD", "Critical"]
    assert (editor.severity.currentText(), editor.has_retest.isChecked()) == ("Not assessed", False)
    qtbot.keyClicks(editor.recommendation, "Wait")
    qtbot.keyClick(dialog, Qt.Key.Key_Escape)
    assert not dialog.isVisible()
    assert on_disk(project, T2) == ("critical", "", date(2031, 3, 4))
    assert on_disk(project, T10) == ("", "Wait", None)


def test_merely_looking_saves_nothing(qtbot, dialog, project):
    before = project.snapshot
    qtbot.keyClick(dialog.asset_list, Qt.Key.Key_Down)
    dialog.close()
    assert project.snapshot is before


def test_text_that_cannot_be_saved_is_kept_and_said_so(qtbot, dialog, project, monkeypatch):
    def full(*_, **__):
        raise EmilabError("The disk is full.")

    with monkeypatch.context() as patch:
        patch.setattr(project, "commit", full)
        qtbot.keyClicks(dialog.editor.recommendation, "Inspect")
        qtbot.keyClick(dialog.asset_list, Qt.Key.Key_Down)
        assert dialog.editor.state.text() == "Not saved (T2). The disk is full."
        dialog.close()
        assert dialog.isVisible()
        dialog.findChild(QMessageBox).defaultButton().click()
    dialog.close()
    assert on_disk(project, T2) == ("", "Inspect", None)


def test_the_report_has_the_ticked_assets_the_last_words_typed_and_the_matrix(qtbot, dialog):
    dialog.none_button.click()
    save(qtbot, dialog)
    assert "at least one asset" in dialog.status.text()
    qtbot.keyClick(dialog.asset_list, Qt.Key.Key_Space)
    dialog.with_scores.click()
    qtbot.keyClicks(dialog.editor.recommendation, "Replace the bushing")
    save(qtbot, dialog)
    page = dialog.result_path.read_text(encoding="utf-8")
    assert "Replace the bushing" in page
    assert "<dd>by asset</dd>" in page
    assert [n for n in range(4) if f"noise-{n}.wav" in page] == [2, 3]
