import threading

import numpy as np
import pandas as pd
import pytest
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QMessageBox

from emilab.core.errors import EmilabError
from emilab.ui.dialogs import export as export_dialog
from emilab.ui.dialogs.export import ExportDialog
from emilab.ui.jobs import Jobs
from emilab.workflows.export.exporters import EXPORTERS
from tests.projects import make_project, noise


@pytest.fixture
def jobs(qapp):
    pool = Jobs()
    yield pool
    pool.close()


@pytest.fixture
def dialog(qtbot, jobs, tmp_path):
    rows = [(noise(0), "PD"), (noise(1), "Corona"), (noise(2, length=80_000, rate_hz=5e6), "an1")]
    with make_project(tmp_path / "Spring v1.2", rows) as project:
        shown = ExportDialog(project, jobs, list(project.snapshot.recordings)[1:2])
        qtbot.addWidget(shown)
        shown.open()
        yield shown


def pick(dialog, name):
    dialog.formats.setCurrentRow(list(EXPORTERS).index(name))


def save(qtbot, dialog):
    qtbot.mouseClick(dialog.save_button, Qt.MouseButton.LeftButton)
    qtbot.waitUntil(lambda: not dialog.running, timeout=30_000)


def test_enter_exports_all_labels_beside_the_project(qtbot, dialog, tmp_path):
    with qtbot.waitSignal(dialog.saved, timeout=30_000):
        qtbot.keyClick(dialog.formats, Qt.Key.Key_Return)
    assert pd.read_csv(tmp_path / "Spring v1.2 labels.csv")["label"].tolist() == ["PD", "Corona", "an1"]
    assert dialog.status.text() == "Exported 3 labels to Spring v1.2 labels.csv."
    assert dialog.show_button.isVisible()


@pytest.mark.parametrize("name", [name for name in EXPORTERS if name not in ("waveforms", "scans")])
def test_every_format_exports_with_its_defaults(qtbot, dialog, tmp_path, name):
    pick(dialog, name)
    save(qtbot, dialog)
    assert dialog.result_path == tmp_path / f"Spring v1.2 {name}{''.join(EXPORTERS[name].suffixes[:1])}"
    assert dialog.result_path.exists()


def test_the_filter_the_length_and_a_typed_name_are_heeded(qtbot, dialog, tmp_path):
    dialog.path_edit.setText(str(tmp_path / "mine.csv"))
    pick(dialog, "npz")
    dialog.segment_length.setValue(500)
    assert dialog.profile.isVisible()
    dialog.filtered.click()
    assert not dialog.profile.isVisible()
    save(qtbot, dialog)
    with np.load(tmp_path / "mine.npz") as found:
        assert (found["segments"].shape, set(found["label"])) == ((8, 500), {"Corona"})


def test_the_profile_brings_its_own_methods_and_length(qtbot, dialog):
    pick(dialog, "npz")
    qtbot.keyClick(dialog.profile, Qt.Key.Key_Down)
    assert (dialog.method.currentText(), dialog.segment_length.value()) == ("pulse-pattern", 80_000)


@pytest.mark.parametrize("answer", ["Keep it", "Replace"])
def test_it_asks_before_replacing(qtbot, dialog, answer):
    out = dialog.chosen_path()
    out.write_text("mine")
    save(qtbot, dialog)
    assert out.read_text() == "mine"
    next(button for button in dialog.findChild(QMessageBox).buttons() if button.text() == answer).click()
    qtbot.waitUntil(lambda: not dialog.running)
    assert (out.read_text() == "mine") == (answer == "Keep it")


def test_an_error_is_shown_and_the_dialog_carries_on(qtbot, dialog, tmp_path):
    dialog.path_edit.setText(str(tmp_path / "labels.pdf"))
    save(qtbot, dialog)
    assert dialog.status.text().startswith("Not saved. The name")
    assert dialog.save_button.isEnabled()


def test_stop_cancels_the_work(qtbot, dialog, monkeypatch):
    real, released = export_dialog.export, threading.Event()
    monkeypatch.setattr(
        export_dialog, "export", lambda *given, **named: released.wait(30) and real(*given, **named)
    )
    dialog.save_button.click()
    assert not dialog.save_button.isEnabled()
    dialog.stop_button.click()
    released.set()
    qtbot.waitUntil(lambda: not dialog.running)
    assert dialog.status.text() == "Stopped. Nothing was saved."
    assert not dialog.chosen_path().exists()


def test_a_failure_after_closing_reaches_the_window(qtbot, dialog, jobs, monkeypatch):
    def fail(*_, **__):
        raise EmilabError("The disk is full.")

    monkeypatch.setattr(export_dialog, "export", fail)
    with qtbot.waitSignal(jobs.failed) as failure:
        dialog.save_button.click()
        dialog.close()
    assert failure.args == ["The disk is full."]
