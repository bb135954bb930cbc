"""Each trouble gives one clear message, and the window carries on."""

import logging
import shutil
import subprocess
import sys

from PySide6.QtWidgets import QMessageBox, QPlainTextEdit

from emilab.learn.training.trainer import Trainer
from emilab.project import edits
from emilab.project.project import Project
from emilab.workflows.error_log import start_logging
from tests.projects import infos_of, label_names, make_label
from tests.ui.window_driver import wait_until


def test_a_label_that_cannot_be_saved_is_not_shown_as_saved(user, survey):
    user.open(survey, train=False)
    user.click_row(12)
    # Root may write anywhere, so SQLite is told to refuse as it does in a read-only folder.
    user.project._connection.execute("PRAGMA query_only = 1")
    user.press("4")
    assert "read-only" in user.dismiss_message()
    assert "not saved" in user.window.status.saved.text()
    assert user.rows()[12] == user.shown_name == "r12"
    user.project._connection.execute("PRAGMA query_only = 0")
    user.press("4")
    assert user.window.status.saved.text() == "✓ Saved" and user.rows()[12] == "r12 | PD"


def test_an_error_in_the_worker_is_logged_and_training_resumes(user, survey, monkeypatch):
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    start_logging()
    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "run", lambda *_: 1 / 0)
        user.open(survey)
    assert "ZeroDivisionError" in user.page.model.problem.text()
    user.menu("log")
    assert "Traceback" in user.dialog().findChild(QPlainTextEdit).toPlainText()
    user.answer(user.dialog(), "Close")
    user.press("1")
    user.settle()
    assert not user.page.model.problem.isVisible() and user.page.model.matrix.scores.finished


def test_a_missing_signal_file_and_a_deleted_cache_stop_nothing(user, survey):
    with Project.open(survey) as project:
        next(survey.rglob(f"{infos_of(project)[0].id}.npy")).unlink()
    shutil.rmtree(survey / "cache")
    user.open(survey)
    user.workspace.housekeeping.look()
    assert "cache was deleted" in user.window.status.message.text()
    assert user.page.model.matrix.scores.confusion.sum() == 11
    assert not user.dialogs()
    user.press("1")
    assert label_names(user.project)[0] == ["Arcing"]


def test_a_damaged_store_is_restored_on_request(user, survey):
    (survey / "project.sqlite").write_bytes(b"\0" * 5000)
    user.window.open_project(survey)
    question = user.dialog(QMessageBox)
    assert "damaged" in question.text()
    user.answer(question, "Restore")
    user.settle()
    assert "Check your latest labels" in user.dismiss_message()
    assert user.window.status.count.text() == "12 of 15 labelled"


def test_labels_from_another_program_appear(user, survey):
    user.open(survey, train=False)
    with Project.open(survey, expert="bob") as other:
        other.commit("Label", [edits.put_label(make_label(other, infos_of(other)[14], "Corona"))])
    wait_until(lambda: user.rows()[14] == "r14 | Corona")


QUITTER = """
import sys, time
from pathlib import Path
from PySide6.QtCore import QTimer
from emilab.learn.training.trainer import Trainer
from emilab.ui.app import start

def endless(*_):
    print("training", flush=True)
    QTimer.singleShot(0, window, window.close)
    time.sleep(600)

Trainer.run = endless
app, window = start([Path(sys.argv[1])])
sys.exit(app.exec())
"""


def test_quitting_does_not_wait_for_a_worker_that_cannot_be_stopped(survey):
    ended = subprocess.run(
        [sys.executable, "-c", QUITTER, survey], capture_output=True, text=True, timeout=120
    )
    assert (ended.returncode, ended.stdout) == (0, "training\n")


def test_a_note_that_cannot_be_saved_stays_in_its_field_and_holds_the_window(user, survey):
    user.open(survey, train=False)
    user.project._connection.execute("PRAGMA query_only = 1")
    user.press("Ctrl+N")
    user.type("precious")
    user.press("Return")
    user.dismiss_message()
    assert not user.window.close()
    assert any("note could not be saved" in box.text() for box in user.dialogs(QMessageBox))
    assert user.page.labels.note.text() == "precious"


def test_a_note_stays_with_a_recording_that_is_removed_meanwhile(user, survey):
    user.open(survey, train=False)
    first = user.review.info
    user.press("Ctrl+N")
    user.type("mine")
    user.project.commit("Remove", [edits.set_detail(first.id, "removed", True)])
    user.workspace.refresh()
    user.press("Return")
    noted = [
        label.recording_id
        for labels in user.project.snapshot.labels.values()
        for label in labels
        if label.note
    ]
    assert noted == [first.id]
