from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMessageBox

from emilab.ui.dialogs.choosing import beside_project
from emilab.workflows.preferences import Preferences
from tests.projects import infos_of, label_names, noise
from tests.ui.window_driver import Driver


def test_an_enlarged_panel_fills_the_page_and_keys_still_label(user, survey):
    user.open(survey, train=False)
    user.click_row(12)
    panel, width = user.page.recordings, user.page.recordings.width()
    user.click(panel.enlarge)
    assert panel.width() > 0.95 * user.page.width() and not user.page.labels.isVisible()
    user.press("4", "Esc")
    assert label_names(user.project)[12] == ["PD"]
    assert user.page.labels.isVisible() and panel.width() == width


def test_folded_panels_and_the_tree_survive_a_restart_and_keys_stay_keys(user, survey):
    user.open(survey, train=False)
    user.click_row(12)
    user.click(user.page.recordings.tree, QPoint(6, 8))
    for panel in (user.page.labels, user.page.recordings):
        user.click(panel.title)
    user.press("7")
    assert label_names(user.project)[12] == ["Exciter"] and user.page.labels.height() < 30
    assert user.page.views.x() + user.page.views.parentWidget().x() < 60
    user.window.close_project()
    assert Preferences.load().layout == user.window.preferences.layout
    again = Driver()
    again.open(survey, train=False)
    assert again.page.labels.folded and again.page.recordings.folded and again.review.queue.grouped
    assert beside_project(again.page.views) == survey.parent
    again.close()


def test_a_key_never_reaches_rows_that_are_folded_away(user, survey):
    user.open(survey, train=False)
    user.click(user.page.recordings.tree, QPoint(6, 8))
    user.click_row(user.rows().index("r3 | PD"))
    user.press("Ctrl+A")
    user.click_row(user.rows().index("G4"))
    assert not user.review.selection.several and "r12" not in user.rows()
    user.press("Ctrl+A")
    assert len(user.review.selection.several) == 12
    user.workspace.do(lambda: user.review.show_recording(infos_of(user.project)[12].id))
    assert "r12" in user.rows()


def test_a_name_like_one_in_use_is_asked_about_once(user, survey):
    user.open(survey, train=False)
    for row, answer in enumerate(("The same", "Different", None)):
        user.click_row(row)
        user.menu("details")
        dialog = user.dialog()
        dialog.fields["asset"].setText("g 1")
        user.answer(dialog, "Save")
        if answer:
            question = user.dialog(QMessageBox)
            assert "“g 1” and “G1”" in question.text()
            user.answer(question, answer)
        assert not user.dialogs()
    assert [info.details.asset for info in infos_of(user.project)[:3]] == ["G1", "g 1", "g 1"]


def test_keys_label_nothing_while_the_assets_page_shows(user, survey):
    user.open(survey, train=False)
    user.click_row(12)
    before = user.project.snapshot
    user.press("Ctrl+Tab", "4", "Alt+7", "Del", "Ctrl+Del")
    assert not user.window.menus.actions["accept"].isEnabled()
    user.settle()
    assert user.workspace.assets.isVisible() and user.project.snapshot is before
    user.workspace.assets.opened.emit(infos_of(user.project)[13].id, 0)
    user.press("7")
    assert user.page.isVisible() and label_names(user.project)[12:] == [[], ["Exciter"], []]


def test_a_note_is_typed_into_its_field_though_that_was_out_of_sight(user, survey):
    user.open(survey, train=False)
    user.click(user.page.labels.title)
    user.click(user.page.recordings.enlarge)
    user.press("Ctrl+N", "7", "Return")
    assert user.review.shown().note == "7" and label_names(user.project)[0] == ["PD"]


def test_the_selected_row_holds_still_when_recordings_arrive_above_it_in_the_tree(user, survey):
    user.open(survey, train=False)
    user.click(user.page.recordings.tree, QPoint(6, 8))
    view = user.page.recordings.list
    user.click_row(user.rows().index("r10 | Exciter"))
    before = view.visualRect(view.currentIndex())
    user.project.add([user.project.stage(noise(seed, asset="G0"), f"new {seed}") for seed in range(3)])
    user.workspace.refresh()
    assert user.shown_name == "r10" and view.visualRect(view.currentIndex()) == before


def test_rows_that_were_headings_get_their_height_back(user, survey):
    user.open(survey, train=False)
    view = user.page.recordings.list
    user.click(user.page.recordings.tree, QPoint(6, 8))
    user.click_row(user.rows().index("G1"))
    assert len({view.rowHeight(row) for row, text in enumerate(user.rows()) if text.startswith("r")}) == 1
    user.click(user.page.recordings.tree, QPoint(6, 8))
    assert len(set(map(view.rowHeight, range(15)))) == 1


def test_why_a_key_did_nothing_is_not_said_of_the_next_recording(user, survey):
    user.open(survey, train=False)
    user.click_row(12)
    user.press("Del")
    assert "no label" in user.window.status.message.text()
    user.press("Up")
    assert not user.window.status.message.text()
