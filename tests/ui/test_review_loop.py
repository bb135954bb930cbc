"""The main job, through the real window: drop, label, watch the model learn, export, come back."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QColor, QWheelEvent
from PySide6.QtWidgets import QApplication

from emilab.project.project import Project
from emilab.simulate.emi import simulate_emi
from emilab.simulate.line import simulate_line
from emilab.ui.dialogs.export import ExportDialog
from emilab.ui.theme import colours
from tests.projects import infos_of, label_names, make_project, noise
from tests.ui.window_driver import NO_MODIFIER, wait_until


def pixels(widget):
    image = widget.grab().toImage()
    return np.array(image.constBits()).reshape(image.height(), -1, 4)[:, : image.width(), 2::-1].astype(int)


def share_in_colour(widget, colour):
    return (np.abs(pixels(widget) - QColor(colour).getRgb()[:3]).max(axis=2) < 24).mean()


def test_from_a_drop_to_an_export(user, tmp_path):
    folder = tmp_path / "Plant"
    folder.mkdir()
    for number in range(8):
        signal = simulate_emi(["PD", "Exciter"][number % 2], number, duration_s=1.0).signals[0]
        soundfile.write(folder / f"r{number}.wav", signal.values / 1e5, 24000, "FLOAT")
    (folder / "broken.wav").write_bytes(b"RIFF")
    user.drop(folder)
    user.settle()
    assert user.project.folder.name.startswith("Plant ")
    assert "broken.wav" in user.workspace.imports.notice.text.text()
    assert user.shown_name.endswith("r0.wav")
    assert share_in_colour(user.page.views.waveform, colours().trace) > 0.02
    assert "two classes" in user.page.model.needs.text()

    user.press("4")
    with Project.open(user.project.folder, read_only=True) as on_disk:
        assert label_names(on_disk)[0] == ["PD"]
    user.settle()
    assert "Only PD" in user.page.model.needs.text()
    folds = []
    user.workspace.training.worker.produced.connect(
        lambda result: folds.append(getattr(result, "folds_done", None))
    )
    user.press("7", "4", keypad=True)
    user.press("7", "4", "7")
    user.settle()
    matrix = user.page.model.matrix
    assert matrix.scores.confusion.tolist() == [[3, 0], [0, 3]]
    assert folds[-matrix.scores.fold_count - 1 : -1] == list(range(1, matrix.scores.fold_count + 1))
    assert "split by recording" in user.page.model.split.text()
    painted = pixels(matrix)
    filled, empty = (matrix.cell_area(0, column).topLeft().toPoint() for column in (0, 1))
    assert painted[filled.y() + 3, filled.x() + 3, 0] < 200 < painted[empty.y() + 3, empty.x() + 3, 0]

    assert user.page.labels.accept.text().startswith("⚠ Enter: accept PD")
    user.press("Return")
    assert user.window.status.count.text() == "7 of 8 labelled"
    user.press("Ctrl+E")
    dialog = user.dialog(ExportDialog)
    dialog.path_edit.setText(str(tmp_path / "labels.csv"))
    user.click(dialog.save_button)
    wait_until(lambda: dialog.result_path)
    with dialog.result_path.open(encoding="utf-8-sig") as file:
        rows = [(row["label"], row["origin"], row["expert"]) for row in csv.DictReader(file)]
    assert rows == [("PD", "typed", "ann"), ("Exciter", "typed", "ann")] * 3 + [("PD", "accepted", "ann")]


def test_undo_and_the_place_survive_a_restart(user, survey):
    user.open(survey, train=False)
    user.click_row(12)
    user.press("1", "2")
    user.menu("close_project")
    assert user.window.welcome.recent.item(0).text().startswith("survey")
    user.open(survey, train=False)
    assert user.shown_name == "r14"
    user.press("Ctrl+Z")
    assert (user.shown_name, label_names(user.project)[12:]) == ("r13", [["Arcing"], [], []])
    user.press("Ctrl+Shift+Z")
    assert label_names(user.project)[13] == ["Corona"]


def test_keys_follow_the_profile_and_alt_labels_one_phase(user, tmp_path):
    make_project(tmp_path / "p", [(simulate_line("an5").recording, None), (noise(1), None)]).close()
    user.open(tmp_path / "p", train=False)
    user.press("9", "0")
    assert label_names(user.project) == [["an0"] * 3, []]
    user.press("0", "9", "Up", "PgDown", "Alt+5")
    snapshot = user.project.snapshot
    by_phase = {
        label.channel: snapshot.classes[label.class_id].name for label in snapshot.labels[user.review.info.id]
    }
    assert by_phase == {0: "an0", 1: "an5", 2: "an0"}
    assert label_names(user.project)[1] == ["Micro sparking"]


def test_a_click_on_a_cell_lists_its_signals(user, survey):
    user.open(survey)
    matrix = user.page.model.matrix
    assert "split by asset" in user.page.model.split.text()
    user.click(matrix, matrix.cell_area(2, 2).center().toPoint())
    assert [row.split(" | ")[:2] for row in user.rows()] == [[f"r{n}", "Exciter"] for n in (1, 4, 7, 10)]
    assert user.shown_name == "r1"
    user.click(user.page.recordings.show_all)
    assert len(user.rows()) == 15


def test_typing_a_note_or_a_search_gives_no_label(user, survey):
    user.open(survey, train=False)
    user.click_row(12)
    user.press("Ctrl+N")
    user.type("4 <b>kV</b> ?")
    user.press("Alt+4", "Down", "Backspace", "Return")
    assert label_names(user.project)[12] == [] and user.shown_name == "r12"
    user.press("?", "4")
    (label,) = user.project.snapshot.labels[list(user.project.snapshot.recordings)[12]]
    assert (label.note.rstrip(" 4?"), label.certainty) == ("4 <b>kV</b>", "unsure")
    user.press("Ctrl+F")
    user.type("kv g4")
    user.press("Return")
    assert user.rows() == ["r12 | Unsure: PD"]
    assert sum(map(len, label_names(user.project))) == 13


@pytest.mark.parametrize("field", ["Ctrl+N", "Ctrl+F"])
def test_a_click_outside_a_field_gives_the_keys_back(user, survey, field):
    user.open(survey, train=False)
    user.click_row(12)
    user.press(field)
    user.drag_over_waveform(0.3, 0.6)
    user.press("1", field)
    user.click(user.page.views.top.fit)
    user.press("Esc", "2")
    assert label_names(user.project)[12] == ["Arcing", "Corona"]


def test_the_wheel_changes_no_label(user, survey):
    user.open(survey, train=False)
    before, place, buttons = user.project.snapshot, QPointF(5, 5), Qt.MouseButton.NoButton
    turn = QWheelEvent(
        place, place, QPoint(), QPoint(0, -120), buttons, NO_MODIFIER, Qt.ScrollPhase.NoScrollPhase, False
    )
    for choice in (user.page.labels.certainty, user.page.model.method):
        QApplication.sendEvent(choice, turn)
    assert user.project.snapshot is before


def test_a_note_being_typed_survives_closing(user, survey):
    user.open(survey, train=False)
    user.press("Ctrl+N")
    user.type("half a thought")
    user.window.close_project()
    with Project.open(survey) as project:
        assert project.snapshot.labels[infos_of(project)[0].id][0].note == "half a thought"


def test_a_span_is_dragged_labelled_and_deleted(user, survey):
    user.open(survey)
    user.drag_over_waveform(0.4, 0.7)
    span = user.review.place.span
    assert 0.2 < (span.stop - span.start) / 48000 < 0.4
    user.settle()
    assert user.page.labels.accept.text().startswith("⚠ Enter: accept PD")
    user.press("2")
    assert user.shown_name == "r0"
    assert [label.span for label in user.project.snapshot.labels[user.review.info.id]] == [None, span]
    user.press("Del")
    assert label_names(user.project)[0] == ["PD"]


def test_the_strip_agrees_with_the_keys_and_shows_a_change_of_source(user, survey):
    first, second = (simulate_emi(name, 40, asset="0", duration_s=2.0) for name in ("PD", "Exciter"))
    joined = np.concatenate([first.signals[0].values, second.signals[0].values])
    with Project.open(survey) as project:
        signal = replace(first.signals[0], stored=joined, scale=1.0)
        project.add([project.stage(replace(first, name="both", signals=(signal,)), "both")])
    user.open(survey)
    user.click_row(12)
    user.settle()
    (row,) = user.page.views.waveform.shown.strip
    assert row.text == f"Suggested: PD {min(user.review.suggestion().probability, 0.99):.0%}"
    user.click_row(15)
    user.settle()
    spans = [row.span for row in user.page.views.waveform.shown.strip]
    assert spans == [found.span for found in user.review.suggestion().found]


def test_a_drop_on_the_demo_makes_a_project_of_its_own(user, tmp_path):
    user.click(user.window.welcome.buttons["demo"])
    user.settle()
    assert {info.profile for info in user.project.snapshot.recordings.values()} == {"emi", "line"}
    assert all(
        model.outcome.finished and model.outcome.simulated
        for model in user.workspace.training.models.values()
    )
    assert 0 < len(user.project.snapshot.labels) < len(user.project.snapshot.recordings)
    soundfile.write(tmp_path / "measured.wav", noise(0).signals[0].stored, 24000)
    user.drop(tmp_path / "measured.wav")
    user.settle()
    assert user.rows() == ["measured.wav"]
