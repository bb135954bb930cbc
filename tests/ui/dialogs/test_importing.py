import threading

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLineEdit, QMainWindow, QPlainTextEdit

from emilab.project.project import Project
from emilab.ui.dialogs.importing.flow import ImportFlow
from emilab.ui.jobs import Jobs
from emilab.workflows.assets.ranking import Ranker
from emilab.workflows.importing import plan as import_plan
from tests.workflows.importing.imports import held, named, write_signals


@pytest.fixture
def project(tmp_path):
    with Project.open(tmp_path / "project", create=True, expert="ann") as opened:
        yield opened


@pytest.fixture
def jobs(qapp):
    pool = Jobs(threads=1)
    yield pool
    pool.close()


@pytest.fixture
def flow(qtbot, project, jobs):
    window = QMainWindow()
    window.setCentralWidget(QLineEdit())
    window.resize(1000, 600)
    qtbot.addWidget(window)
    with qtbot.waitActive(window):
        window.show()
    yield ImportFlow(project, jobs, window)


@pytest.fixture
def survey(tmp_path):
    return write_signals(tmp_path / "survey", "slot/T1_A.wav", "slot/T1_B.wav")


def ended(qtbot, flow):
    qtbot.waitUntil(lambda: not flow.busy, timeout=20_000)


def asked(qtbot, flow):
    qtbot.waitUntil(lambda: flow.dialog is not None, timeout=20_000)
    return flow.dialog


def test_a_plain_drop_needs_no_dialog_and_no_notice(qtbot, flow, project, survey):
    with qtbot.waitSignal(flow.committed), qtbot.waitSignal(flow.finished, timeout=20_000) as finished:
        flow.start([survey])
    assert finished.args == ["Added 2 recordings."] and not flow.notice.isVisible()


def test_the_rate_is_asked_once(qtbot, flow, project, tmp_path):
    flow.start([write_signals(tmp_path / "raw", "1.npy", "2.npy", "3.npy")])
    dialog = asked(qtbot, flow)
    qtbot.keyClick(dialog.edit, Qt.Key.Key_Return)
    assert flow.dialog is dialog
    qtbot.keyClicks(dialog.edit, "40 MHz\r")
    ended(qtbot, flow)
    assert [info.rate_hz for info in project.snapshot.recordings.values()] == [40e6] * 3


def test_files_left_out_or_bad_are_named_as_plain_text(qtbot, flow, project, survey):
    write_signals(survey, "1.npy")
    (survey / "&b.wav").write_bytes(b"")
    flow.start([survey])
    qtbot.keyClick(asked(qtbot, flow), Qt.Key.Key_Escape)
    ended(qtbot, flow)
    assert len(project.snapshot.recordings) == 2 and "&b.wav: It is empty." in flow.notice.text.text()
    flow.notice.details_button.click()
    details = flow.parent().findChildren(QPlainTextEdit)[-1].toPlainText()
    assert "1.npy: It holds no sample rate." in details and "--rate" not in details


def test_a_table_in_the_folder_is_offered_without_taking_the_keyboard(qtbot, flow, project, survey):
    (survey / "labels.csv").write_text("file,label\nT1_A.wav,PD\n")
    flow.start([survey])
    ended(qtbot, flow)
    assert flow.notice.isVisible() and not held(project)
    assert (
        QApplication.focusWidget() is flow.parent().centralWidget() and not QApplication.activeModalWidget()
    )
    qtbot.mouseClick(flow.notice.offer_button, Qt.MouseButton.LeftButton)
    qtbot.waitUntil(lambda: held(project) == [("slot/T1_A.wav", "PD")] and not flow.busy)
    assert not flow.notice.isVisible()


@pytest.mark.parametrize("allowed", [True, False])
def test_a_dropped_table_waits_for_its_recordings_and_asks_about_new_classes(
    qtbot, flow, project, survey, tmp_path, allowed
):
    (tmp_path / "mine.csv").write_text("file,label\nT1_A.wav,slot\n")
    flow.start([survey])
    flow.start([tmp_path / "mine.csv"])
    box = asked(qtbot, flow)
    assert "“slot”" in box.text()
    qtbot.keyClick(box, Qt.Key.Key_Return if allowed else Qt.Key.Key_Escape)
    ended(qtbot, flow)
    assert held(project) == [("slot/T1_A.wav", "slot")] * allowed


def test_options_show_a_preview_and_apply(qtbot, flow, project, survey):
    flow.start_with_options([survey])
    dialog = asked(qtbot, flow)
    qtbot.keyClicks(dialog.pattern, "{asset\r")
    assert "brace" in dialog.status.text() and flow.dialog is dialog
    qtbot.keyClicks(dialog.pattern, "}_{phase}")
    qtbot.waitUntil(lambda: dialog.preview.rowCount() == 1)
    assert [dialog.preview.item(0, column).text() for column in range(3)] == ["slot/T1_A+B.wav", "T1", "A, B"]
    dialog.reference.setEditText("B")
    dialog.profile.setCurrentIndex(2)
    dialog.import_button.click()
    ended(qtbot, flow)
    info = named(project, "slot/T1_A+B.wav")
    assert (info.details.asset, info.details.reference_channel, info.profile) == ("T1", 1, "line")


def test_a_large_import_shows_its_size_first(qtbot, flow, project, survey, monkeypatch):
    monkeypatch.setattr(import_plan, "LARGE_BYTES", 1000)
    flow.start([survey])
    box = asked(qtbot, flow)
    assert "2 files, about 8" in box.text() and "free" in box.text()
    box.close()
    ended(qtbot, flow)
    assert not project.snapshot.recordings


def test_cancelling_before_the_work_starts_frees_the_queue(qtbot, flow, jobs, project, survey):
    release = threading.Event()
    jobs.start(lambda _: release.wait(20), lambda _: None)
    flow.start([survey / "slot/T1_A.wav"])
    flow.start([survey / "slot/T1_B.wav"])
    jobs.running[1].cancel()
    release.set()
    ended(qtbot, flow)
    assert [info.name for info in project.snapshot.recordings.values()] == ["T1_B.wav"]


def test_merging_a_table(qtbot, flow, project, survey, tmp_path):
    (tmp_path / "bo.csv").write_text("file,label\nT1_A.wav,PD\n")
    flow.start([survey])
    flow.merge_table(tmp_path / "bo.csv")
    preview = asked(qtbot, flow)
    assert not held(project)
    preview.accept()
    ended(qtbot, flow)
    assert held(project, "expert") == [("slot/T1_A.wav", "PD", "bo")]


def test_closing_with_a_question_open_says_nothing_more(qtbot, flow, tmp_path):
    flow.start([write_signals(tmp_path / "raw", "1.npy")])
    asked(qtbot, flow)
    with qtbot.assertNotEmitted(flow.finished, wait=50):
        flow.close()
    assert not QApplication.activeModalWidget()


def test_a_matrix_becomes_a_phase_resolved_sequence_by_two_answers(qtbot, flow, project, tmp_path):
    for name in "ab":
        np.save(tmp_path / f"{name}.npy", np.random.default_rng(ord(name)).integers(0, 9, (100, 128)))
    flow.start(sorted(tmp_path.glob("*.npy")))
    dialog = asked(qtbot, flow)
    dialog.choices.setCurrentIndex(dialog.choices.findData("prps"))
    dialog.accept()
    qtbot.keyClicks(asked(qtbot, flow).edit, "60\r")
    ended(qtbot, flow)
    assert [(info.rate_hz, info.details.layout) for info in project.snapshot.recordings.values()] == [
        (7680, "prps")
    ] * 2


def test_a_tree_is_offered_with_a_preview(qtbot, flow, project, tmp_path):
    flow.start([write_signals(tmp_path / "s", "North/G1/neutral/8MHz.wav", "South/G1/bus/1MHz.wav")])
    ended(qtbot, flow)
    assert flow.notice.tree_button.isVisible()
    flow.notice.tree_button.click()
    dialog = asked(qtbot, flow)
    assert [dialog.preview.item(0, column).text() for column in (1, 2, 3, 4)] == [
        "North",
        "G1",
        "neutral",
        "8 MHz",
    ]
    dialog.accept()
    ended(qtbot, flow)
    assert named(project, "South/G1/bus/1MHz.wav").details[:3] == ("South", "G1", "bus")
    assert not flow.notice.isVisible()


@pytest.mark.parametrize(
    ("answer", "assets"),
    [("The same", {"T1"}), ("Different", {"T1", "t 1"}), ("Decide later", {"T1", "t 1"})],
)
def test_a_name_like_another_is_asked_about(qtbot, flow, project, survey, tmp_path, answer, assets):
    (tmp_path / "1.csv").write_text("file,asset\nT1_A.wav,T1\n")
    (tmp_path / "2.csv").write_text("file,asset\nT1_B.wav,t 1\n")
    flow.start([survey, tmp_path / "1.csv"])
    flow.start([tmp_path / "2.csv"])
    next(button for button in asked(qtbot, flow).buttons() if button.text() == answer).click()
    ended(qtbot, flow)
    assert {info.details.asset for info in project.snapshot.recordings.values()} == assets
    assert bool(Ranker(project.cache).rank(project.snapshot).near_duplicates) == (answer == "Decide later")


def test_the_alphabet_of_a_table_is_asked_for(qtbot, flow, project, survey, tmp_path):
    (tmp_path / "t.csv").write_text("file,asset\nT1_A.wav,Трансформатор один\n", "cp1251")
    flow.start([survey, tmp_path / "t.csv"])
    dialog = asked(qtbot, flow)
    dialog.choices.setCurrentIndex(dialog.choices.findData("cp1251"))
    dialog.accept()
    ended(qtbot, flow)
    assert named(project, "slot/T1_A.wav").details.asset == "Трансформатор один"
