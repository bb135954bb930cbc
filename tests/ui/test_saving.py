"""Keys pressed while another write holds the store."""

import threading
from contextlib import contextmanager

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from emilab.core.errors import EmilabError
from emilab.project import edits
from emilab.project.project import Project
from tests.projects import infos_of, label_names, make_label
from tests.ui.window_driver import process_events


@contextmanager
def large_commit(project, changes=()):
    begun, may_end = threading.Event(), threading.Event()

    def plan(_):
        begun.set()
        may_end.wait(30)
        return "Large", changes

    writer = threading.Thread(target=project.commit_planned, args=(plan,))
    writer.start()
    begun.wait()
    try:
        yield
    finally:
        may_end.set()
        writer.join()


def tap(user, *keys):
    for key in keys:
        QTest.keyClick(user.page.recordings.list, Qt.Key(ord(key)))
        process_events()


def test_keys_move_on_at_once_and_show_as_saved_only_when_they_are(user, survey):
    user.open(survey, train=False)
    user.click_row(12)
    bulk = make_label(user.project, infos_of(user.project)[13], "Arcing", origin="bulk")
    with large_commit(user.project, [edits.put_label(bulk)]):
        tap(user, "4", "7")
        status = user.window.status
        assert (user.shown_name, status.saved.text()) == ("r14", "Saving 2 changes…")
        assert "✓" not in status.message.text() and user.rows()[12] == "r12"
    user.settle()
    assert label_names(user.project)[12:] == [["PD"], ["Exciter"], []]
    assert status.saved.text() == "✓ Saved" and status.message.text().startswith("✓ Label r13 as Exciter")


def test_a_late_failure_is_told_and_returns_to_its_recording(user, survey, monkeypatch):
    commit = Project.commit_planned

    def fail_after_waiting(project, *_, **__):
        commit(project, lambda _: ("", []))
        raise EmilabError("The disk is full.")

    user.open(survey, train=False)
    user.click_row(12)
    with large_commit(user.project):
        monkeypatch.setattr(Project, "commit_planned", fail_after_waiting)
        tap(user, "4")
        assert user.shown_name == "r13"
    assert user.dismiss_message() == "“Label r12 as PD” was not saved. The disk is full."
    assert (user.shown_name, user.window.status.saved.text()) == ("r12", "✗ Last change not saved")


def test_closing_waits_for_the_keys(user, survey):
    user.open(survey, train=False)
    user.click_row(12)
    with large_commit(user.project):
        tap(user, "4", "7", "6")
    user.window.close_project()
    with Project.open(survey) as project:
        assert label_names(project)[12:] == [["PD"], ["Exciter"], ["Random noise"]]
