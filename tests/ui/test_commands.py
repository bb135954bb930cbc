"""Many recordings, classes, details, several experts and the model's helps, through the real window."""

import shutil
from dataclasses import replace

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QMessageBox
from scipy.io import wavfile

from emilab.project import edits
from emilab.project.project import Project
from emilab.simulate.emi import simulate_emi
from emilab.simulate.line import simulate_line
from emilab.ui.controls import TextTable
from emilab.ui.dialogs.report import ReportDialog
from emilab.ui.review.recording_header import fitted_parts
from emilab.ui.shell import commands
from emilab.ui.shell.actions import MENUS
from emilab.ui.theme import colours
from emilab.workflows.review.details import set_details
from tests.projects import class_named, infos_of, label_names, make_label, make_project, noise
from tests.ui.window_driver import wait_until

SHIFT = Qt.KeyboardModifier.ShiftModifier


def test_many_recordings_are_labelled_as_one_step(user, survey):
    user.open(survey, train=False)
    user.click_row(12)
    user.click_row(14, SHIFT)
    user.press("1")
    assert label_names(user.project)[12:] == [["Arcing"]] * 3
    user.press("Ctrl+Z")
    assert label_names(user.project)[11:] == [["Random noise"], [], [], []]


def test_one_key_asks_before_it_replaces_many_labels(user, survey):
    user.open(survey, train=False)
    user.press("Ctrl+A", "4")
    assert "in place of 8 labels" in user.dialog().text()
    user.answer(user.dialog(), "Cancel")
    assert label_names(user.project)[1] == ["Exciter"]
    user.press("4")
    user.answer(user.dialog(), "Replace")
    assert label_names(user.project) == [["PD"]] * 15


def test_the_list_is_filtered_by_asset(user, survey):
    user.open(survey, train=False)
    user.choose(user.page.recordings.asset, "G4")
    assert user.rows() == ["r12", "r13", "r14"]


def test_mixed_sources_stay_on_the_recording(user, survey):
    user.open(survey, train=False)
    user.press("Ctrl+M", "2")
    assert user.shown_name == "r0" and user.rows()[0] == "r0 | Corona + PD"


def test_classes_are_added_renamed_merged_and_retired_while_training_runs(user, survey):
    user.open(survey)
    user.press("Ctrl+K")
    dialog = user.dialog()
    wait_until(dialog.isActiveWindow)
    user.type("Floating <b>")
    user.press("Return")
    dialog.name.setText("pd")
    user.answer(dialog, "Rename")
    assert "already names" in dialog.problem.text()
    dialog.name.setText("Loose part")
    user.answer(dialog, "Rename")
    dialog.table.selectRow(6)
    user.choose(dialog.target, "Loose part")
    user.answer(dialog, "Merge")
    dialog.table.selectRow(0)
    user.answer(dialog, "Retire")
    user.answer(dialog, "Close")
    user.press("1", "7", "F")
    assert label_names(user.project)[:3] == [["Loose part"], ["Loose part"], ["Random noise"]]
    user.press(*["Ctrl+Z"] * 5)
    user.settle()
    assert label_names(user.project)[:2] == [["PD"], ["Exciter"]]
    assert user.page.model.matrix.scores.confusion.sum(axis=1).tolist() == [4, 4, 4]
    assert len(user.page.labels.keys.buttons) == 9


def test_details_of_many_change_only_what_was_typed(user, survey):
    user.open(survey, train=False)
    user.press("Ctrl+A", "Ctrl+I")
    dialog = user.dialog()
    dialog.fields["rate_hz"].setText("fast")
    user.answer(dialog, "Save")
    assert "fast" in dialog.problem.text()
    for field, text in (("rate_hz", "48 kS/s"), ("site", "North"), ("tuned_hz", "1,5 MHz")):
        dialog.fields[field].setText(text)
    user.answer(dialog, "Save")
    last = infos_of(user.project)[-1]
    assert (last.rate_hz, last.details.site, last.details.tuned_hz, last.details.asset) == (
        48e3,
        "North",
        1.5e6,
        "G4",
    )
    assert label_names(user.project)[0] == ["PD"]


def test_recordings_are_removed_restored_and_purged(user, survey):
    user.open(survey, train=False)
    user.press("Ctrl+Del", "Ctrl+Del", "Ctrl+Z")
    assert user.rows()[0] == "r1 | Exciter" and user.shown_name == "r1"
    user.choose(user.page.recordings.state, "Removed")
    assert user.rows() == ["r0 | PD"]
    user.menu("purge")
    user.answer(user.dialog(QMessageBox), "Purge")
    user.settle()
    assert len(list(survey.glob("signals/*/*.npy"))) == 14
    user.menu("restore")
    assert "purged" in user.dismiss_message()


def test_a_second_expert_is_merged_seen_blind_and_settled(user, survey, tmp_path):
    with Project.open(shutil.copytree(survey, tmp_path / "copy"), expert="bob") as copy:
        answers = zip(infos_of(copy), ["PD", "Corona", "Random noise", "PD"], strict=False)
        copy.commit("Label", [edits.put_label(make_label(copy, info, name)) for info, name in answers])
    user.open(survey)
    commands.merge_project(user.workspace, copy.folder)
    user.answer(user.dialog(), "Merge")
    user.settle()
    assert user.page.model.matrix.scores.confusion.sum() == 11
    user.menu("agreement")
    assert "kappa: 0.64" in user.dismiss_message()
    user.press("Ctrl+B", "Down")
    assert user.rows()[1] == "r1 | Exciter" and user.rows()[12] == "r12"
    assert user.page.labels.standing.text() == "You: Exciter"
    assert not user.page.model.matrix.isVisible()
    assert not user.page.similar.isVisible() and not user.page.labels.accept.isEnabled()
    user.press("Ctrl+B")
    user.menu("disagreements")
    assert len(user.rows()) == 1 and "bob: Corona" in user.page.labels.standing.text()
    user.press("7")
    user.settle()
    assert user.page.model.matrix.scores.confusion.sum() == 12
    assert label_names(user.project)[1] == ["Corona", "Exciter", "Exciter"]


def test_the_useful_order_holds_still_until_asked(user, survey):
    user.open(survey)
    user.choose(user.page.recordings.order, "useful")
    before = list(user.review.queue.ids)
    assert {row.split(" | ")[0] for row in user.rows()[:3]} == {"r12", "r13", "r14"}
    user.press("1")
    user.settle()
    assert user.review.queue.ids[:10] == before[:10] and user.review.place.recording_id == before[1]
    user.click(user.page.recordings.sort_again)
    assert set(user.review.queue.ids[:2]) == set(before[1:3])


def test_a_wrong_label_leads_the_suspects_and_a_similar_signal_opens(user, survey):
    user.open(survey)
    user.click_row(7)
    user.press("4")
    user.settle()
    user.menu("suspects")
    assert user.shown_name == "r7"
    user.settle()
    user.click(user.page.similar.rows[0])
    assert user.shown_name in ("r1", "r4", "r10")


def test_triage_lists_the_fault_and_bulk_accepting_is_one_step(user, survey):
    user.open(survey)
    user.press("Ctrl+T")
    assert "Faults found: 4 of 4" in user.dialog().effect.text()
    user.answer(user.dialog(), "List")
    assert [row.split(" | ")[0] for row in user.rows()] == ["r12"]
    user.click(user.page.recordings.show_all)
    user.menu("accept_many")
    user.dialog().slider.setValue(50)
    assert "Expected errors" in user.dialog().effect.text()
    user.answer(user.dialog(), "Accept 3")
    user.settle()
    assert label_names(user.project)[12:] == [["PD"], ["Exciter"], ["Random noise"]]
    assert user.page.model.matrix.scores.confusion.sum() == 12
    user.press("Ctrl+Z")
    assert label_names(user.project)[12:] == [[], [], []]


def test_a_new_project_starts_with_suggestions_from_an_earlier_one(user, survey, tmp_path):
    with Project.open(survey) as old:
        make_project(tmp_path / "new", [(old.snapshot.load(infos_of(old)[13]), None)]).close()
    user.open(tmp_path / "new")
    user.menu("earlier")
    user.dialog().add(survey)
    user.answer(user.dialog(), "Apply")
    user.settle()
    (row,) = user.rows()
    assert row.startswith("r13 | Exciter?") and user.page.model.matrix.scores is None


def test_another_method_and_split_are_chosen_and_compared(user, survey):
    user.open(survey)
    user.choose(user.page.model.method, "gaf-lbp")
    assert user.page.model.matrix.scores is None
    user.menu("options")
    user.choose(user.dialog().split, "shuffled")
    user.choose(user.dialog().segment_length, "4000")
    user.answer(user.dialog(), "Apply")
    user.settle()
    assert user.page.model.matrix.scores.request.method == "gaf-lbp"
    assert "EMI paper" in user.page.model.split.text()
    user.menu("compare")
    dialog = user.dialog()
    wait_until(lambda: dialog.rows)
    assert [title.text()[:15] for title in dialog.titles] == ["Split: by asset", "Split: shuffled"]
    assert dialog.tables[0].rows[0][:2] == ["fingerprint", "100.0%"]
    user.answer(dialog, "Close")
    user.settle()


def test_pausing_marks_the_scores_as_out_of_date(user, survey):
    user.open(survey)
    user.menu("pause")
    user.press("Del")
    user.settle()
    assert "out of date" in user.page.model.activity.text()
    user.menu("pause")
    user.settle()
    assert user.page.model.activity.text() == "" and user.page.model.matrix.scores.confusion.sum() == 11


def test_the_report_is_made_from_the_window(user, survey, tmp_path):
    user.open(survey)
    user.press("Ctrl+R")
    dialog = user.dialog(ReportDialog)
    user.settle()
    dialog.path_edit.setText(str(tmp_path / "report.html"))
    user.click(dialog.save_button)
    wait_until(lambda: dialog.result_path)
    assert "G3" in dialog.result_path.read_text(encoding="utf-8")


def test_the_guide_shows_a_simulated_example_and_its_caution(user):
    user.press("F1")
    dialog = user.dialog()
    dialog.list.setCurrentRow(6)
    wait_until(dialog.is_idle)
    assert "Six evenly spaced" in dialog.text.text()
    image = dialog.example.grab().toImage()
    assert any(
        image.pixelColor(x, y).name() == colours().trace
        for x in range(90, 200)
        for y in range(image.height())
    )
    user.answer(dialog, "Close")


def test_the_list_of_shortcuts_has_every_key_and_none_is_used_twice(user):
    keys = [
        QKeySequence(key).toString() for menu in MENUS.values() for row in menu if row for key in row.keys
    ]
    assert all(keys) and len(set(keys)) == len(keys)
    user.menu("shortcuts")
    listed = "  ".join(row[1] for row in user.dialog().findChild(TextTable).rows).split("  ")
    assert set(keys) <= set(listed)


def test_everything_fits_a_small_screen_in_the_dark(user, survey):
    with Project.open(survey) as project:
        project.add([project.stage(simulate_line("an1", 1).recording, "line")])
    user.open(survey)
    user.menu("dark")
    for row, profile in ((0, "emi"), (15, "line")):
        user.click_row(row)
        user.settle()
        needed = user.window.minimumSizeHint()
        assert user.review.profile == profile
        assert needed.width() <= 1366 and needed.height() <= 700
    assert user.page.recordings.list.grab().toImage().pixelColor(100, 200).lightness() < 100


def test_enter_leaves_a_signal_that_was_labelled_apart(user, survey):
    with Project.open(survey) as project:
        first, second = (project.snapshot.load(infos_of(project)[row]) for row in (1, 4))
        project.add(
            [project.stage(replace(first, name="pair", signals=first.signals + second.signals), "pair")]
        )
    user.open(survey)
    user.click_row(15)
    user.press("PgDown", "Alt+1", "PgUp")
    user.settle()
    user.press("Return")
    assert label_names(user.project)[15] == ["Arcing", "Exciter"]


def test_enter_that_keeps_the_label_in_view_changes_no_other(user, survey):
    with Project.open(survey) as project:
        exciter, hiss = (project.snapshot.load(infos_of(project)[row]) for row in (1, 2))
        pair = replace(exciter, name="pair", signals=exciter.signals + hiss.signals)
        project.add([project.stage(pair, "pair")])
    user.open(survey)
    user.menu("pause")
    user.click_row(15)
    assert user.review.offered() == ["Exciter", "Random noise"]
    user.press("7")
    user.click_row(15)
    user.press("Return")
    assert label_names(user.project)[15] == ["Exciter", "Exciter"]


def test_the_header_leaves_out_whole_details():
    line = "North · G1 · HFCT · 2024-05-13 08:34 · 4 s at 24 kHz"
    assert fitted_parts(line, lambda text: len(text) < 45) == "North · G1 · … · 4 s at 24 kHz"
    assert fitted_parts(line, lambda _: True) == line


def test_enter_does_not_accept_a_suggestion_that_changed_under_it(user, survey, monkeypatch):
    user.open(survey)
    user.click_row(12)
    monkeypatch.setattr("emilab.workflows.review.state._REACTION_S", 600)
    model = user.review.suggestions["emi"]
    user.review.take_suggestions({"emi": replace(model, classes=(*model.classes[1:], model.classes[0]))})
    user.press("Return")
    assert label_names(user.project)[12] == []
    monkeypatch.setattr("emilab.workflows.review.state._REACTION_S", 0)
    user.press("Return")
    assert len(label_names(user.project)[12]) == 1


def test_the_panel_names_the_signals_that_a_key_would_label(user, tmp_path):
    with make_project(tmp_path / "three", [(noise(0, channels=3), None)]) as project:
        (info,) = infos_of(project)
        theirs = make_label(project, info, "PD", 0, expert="bob")
        project.commit("Bob", [edits.put_label(theirs)], undoable=False)
    user.open(project.folder, train=False)
    first, *others = (signal.name for signal in info.signals)
    target = user.page.labels.target
    assert target.text().startswith("all 3 signals")
    user.press("Alt+1")
    assert target.text() == f"a key settles only {first}"
    user.press("PgDown")
    assert target.text() == f"only {', '.join(others)}"
    user.press("2", "Alt+Del")
    assert label_names(user.project) == [["Arcing", "Corona", "PD"]]


def test_a_model_file_dropped_with_recordings_gives_a_new_survey_suggestions(user, survey, tmp_path, cli):
    model, recording = tmp_path / "survey.emimodel", tmp_path / "new.wav"
    cli("export", survey, model, "--format", "model")
    made = simulate_emi("PD", 0, asset="0", duration_s=2.0)
    wavfile.write(recording, round(made.rate_hz), made.signals[0].values.astype("float32"))
    user.drop(model, recording)
    user.settle()
    user.workspace.do(lambda: set_details(user.project, [user.review.info], {"simulated": True}))
    user.settle()
    assert (
        user.project.folder != survey
        and user.review.suggestion().class_id == class_named(user.project, "PD").id
    )
    user.menu("no_model_file")
    user.settle()
    assert user.review.suggestion() is None
