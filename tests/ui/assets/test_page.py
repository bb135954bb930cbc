import os
import time
from datetime import datetime, timedelta

import pytest
from PySide6.QtCore import QPointF, Qt
from PySide6.QtTest import QTest

from emilab.core.asset import Asset, Visit
from emilab.core.errors import EmilabError
from emilab.project.edits import put_label
from emilab.ui.assets.conditions import ConditionsDialog
from emilab.ui.assets.tree import TreeKey
from emilab.ui.theme import class_colour
from emilab.workflows.assets.assessments import assess, assessment_history
from emilab.workflows.review.visible import VisibleState
from emilab.workflows.watching.options import WatchOptions
from tests.projects import class_named, infos_of, make_label, make_project
from tests.ui.window_driver import wait_until
from tests.visits import JUNE, MARCH, SEPTEMBER, suggesting, taken

G1, T1 = Asset("South", "G1"), Asset("North", "T1")
CONTROL = Qt.KeyboardModifier.ControlModifier


def open_page(user, folder, rows, profile=None):
    make_project(folder, rows, profile=profile).close()
    user.open(folder, train=False)
    user.press("Ctrl+Tab")
    user.settle()
    return user.workspace.assets


@pytest.fixture
def page(user, tmp_path):
    rows = [(taken("North/T1", SEPTEMBER, 80), None), (taken("North/t 1", MARCH, 50), "Exciter")]
    for day, level in ((MARCH, 40), (JUNE, 45), (SEPTEMBER, 61)):
        rows.append((taken("South/G1", day, 30, level, 30), ["Exciter", "PD", "Exciter"]))
    return open_page(user, tmp_path / "plant", rows)


def listed(page):
    rows = map(page.tree.topLevelItem, range(page.tree.topLevelItemCount()))
    return [tuple(row.text(column) for column in (0, 1, 3, 4)) for row in rows]


def differences(page):
    return [each.rise_db and round(each.rise_db) for each in page.comparison.signals]


def choose(user, page, asset):
    place = page.tree.visualItemRect(page.tree.rows[TreeKey(asset.site, asset)]).center()
    user.click(page.tree.viewport(), place)
    user.settle()


def spot(plot, info, channel):
    plot.grab()
    x, y = next(each[:2] for each in plot.spots if each[2].key == (info.id, channel))
    return (QPointF(x, y) + plot.box.scenePos()).toPoint()


def test_the_worst_asset_opens_with_its_evidence_and_the_list_follows_a_label(user, page):
    assert listed(page) == [
        ("South ▸ G1", "PD", "▲ 16 dB", ""),
        ("North ▸ T1", "Not judged", "", ""),
        ("North ▸ t 1", "Nothing harmful", "", ""),
    ]
    assert differences(page) == [None, 16]
    assert len({pane.pattern.frame.top for pane in page.comparison.panes}) == 1
    label = make_label(user.project, infos_of(user.project)[0], "Arcing")
    user.workspace.do(lambda: user.project.commit("Label", [put_label(label)]))
    user.settle()
    assert listed(page)[1][:2] == ("North ▸ T1", "Arcing")


def test_an_asset_names_each_class_once_and_what_is_not_judged(user, tmp_path):
    rows = [(taken("A/T1", JUNE, 40, point=point), "PD" if point == "a" else None) for point in "abc"]
    page = open_page(user, tmp_path / "plant", rows)
    model = suggesting(user.project, {(infos_of(user.project)[1], 0): "PD"})
    page.worker.follow(user.project.snapshot, (model,), "")
    user.settle()
    assert listed(page)[0][1] == "PD · Not judged"


def test_keys_and_clicks_compare_and_open(user, page):
    infos = infos_of(user.project)
    for key, expected in (("V", [None, 5, 21]), ("P", [None, 31, 0]), ("R", [None, 16])):
        user.press(key)
        user.settle()
        assert differences(page) == pytest.approx(expected, abs=1)
    QTest.keyPress(page.tree, Qt.Key.Key_Control, CONTROL)
    user.click(page.trend.viewport(), spot(page.trend, infos[2], 1), CONTROL)
    user.settle()
    assert differences(page) == [None, 16, -5]
    other = page.tree.visualItemRect(page.tree.rows[TreeKey("North", T1)]).center()
    for compared in (4, 3):
        user.click(page.tree.viewport(), other, CONTROL)
        user.settle()
        assert len(differences(page)) == compared
    QTest.keyRelease(page.tree, Qt.Key.Key_Control)
    assert differences(page) == [None, 16, -5]
    user.click(page.trend.viewport(), spot(page.trend, infos[3], 1))
    assert (user.page.isVisible(), user.review.place[:2]) == (True, (infos[3].id, 1))


@pytest.mark.parametrize(("hidden", "shown"), [(False, "Arcing (suggested)"), (True, "A fault (suggested)")])
def test_a_suggestion_ranks_even_while_the_lot_hides_its_class(user, page, monkeypatch, hidden, shown):
    info = infos_of(user.project)[0]
    monkeypatch.setattr(VisibleState, "hides", lambda *_: hidden)
    page.worker.follow(user.project.snapshot, (suggesting(user.project, {(info, 0): "Arcing"}),), "")
    user.settle()
    choose(user, page, T1)
    assert listed(page)[1][:2] == ("North ▸ T1", shown)
    assert ("Arcing" not in page.comparison.panes[0].heading.text, info.id in user.review.seen) == (
        hidden,
        True,
    )


def test_typing_makes_one_version_for_the_right_visit_and_labels_nothing(user, page):
    labels, panel = user.project.snapshot.labels, page.assessment
    panel.recommendation.setFocus()
    for word in ("Rewind ", "in 4 ", "vp weeks"):
        user.type(word)
        panel.store()
    user.type(".")
    choose(user, page, T1)
    (version,) = assessment_history(user.project.snapshot, G1)
    assert (version.visit.day, version.recommendation) == (SEPTEMBER, "Rewind in 4 vp weeks.")
    assert (panel.recommendation.toPlainText(), user.project.snapshot.labels) == ("", labels)
    user.press("Ctrl+Z")
    user.settle()
    assert not user.project.snapshot.assessments


def test_text_that_cannot_be_saved_is_kept_until_it_can(user, page, monkeypatch):
    def refuse(*_, **__):
        raise EmilabError("The disk is full.")

    with monkeypatch.context() as full:
        full.setattr(user.project, "commit", refuse)
        page.assessment.recommendation.setPlainText("Stop it")
        choose(user, page, T1)
        assert "The disk is full." in page.assessment.problem.text()
    page.assessment.store()
    assert [each.recommendation for each in assessment_history(user.project.snapshot, G1)] == ["Stop it"]


def test_two_experts_assessments_show_as_a_disagreement(user, page, monkeypatch):
    with monkeypatch.context() as colleague:
        colleague.setattr(user.project, "expert", "bob")
        assess(user.project, Visit(G1, SEPTEMBER), "low", "<b>Wait</b>", "")
    page.assessment.severity.show_value("high")
    page.assessment.store()
    user.settle()
    assert listed(page)[0][3] == "High, differs"
    assert {"bob: Low", "ann: High"} < set(page.assessment.difference.text().replace(". ", "; ").split("; "))
    assert "<b>Wait</b>" in page.assessment.history.toPlainText()


def test_conditions_that_differ_end_the_comparison_and_say_why(user, page):
    for day, typed in ((JUNE, "0"), ("", "20 dB")):
        page.day.show_value(day)
        page.show_review()
        user.settle()
        user.click(page.edit_conditions)
        dialog = page.findChild(ConditionsDialog)
        dialog.fields["attenuation_db"].setText(typed)
        dialog.accept()
        user.settle()
    assert listed(page)[0][2] == "not compared"
    assert "attenuation is 20 dB, and was 0 dB. It reads 16 dB higher" in page.notes.toPlainText()


def test_near_duplicates_are_joined_on_request(user, page):
    user.click(page.join)
    user.settle()
    assert ([row[0] for row in listed(page)], page.join.isVisible()) == (["South ▸ G1", "North ▸ T1"], False)


def test_an_open_page_notices_that_the_watched_folder_brings_nothing(user, tmp_path):
    rows = [(taken("Line/S1", f"2026-11-03T{hour:02}:00", None, None, None), "an0") for hour in range(5)]
    page = open_page(user, tmp_path / "line", rows, "line")
    (folder := tmp_path / "arrivals").mkdir()
    user.workspace.watching.start(folder, WatchOptions())
    wait_until((user.project.folder / "watch" / "told").exists)
    user.settle()
    assert listed(page)[0][2] == ""
    os.utime(user.project.folder / "watch" / "arrived", (time.time() - 4 * 3600,) * 2)
    page._clock.setInterval(10)
    wait_until(lambda: listed(page)[0][2] == "silent", 20)


def test_the_grid_paints_a_fault_in_its_colour_and_opens_its_capture(user, tmp_path):
    times = [(datetime(2026, 11, 3) + timedelta(hours=hour)).isoformat() for hour in range(0, 24, 4)]
    rows = [(taken("Line/S1", each, None, None, None), "an0") for each in times[:-1]]
    rows.append((taken("Line/S1", times[-1], None, 50, None), ["an0", "an3", "an0"]))
    page = open_page(user, tmp_path / "line", rows, "line")
    last = infos_of(user.project)[-1]
    place = spot(page.grid, last, 1)
    assert page.grid.grab().toImage().pixelColor(place) == class_colour(
        class_named(user.project, "an3", "line")
    )
    assert "L2 harmful since 3 Nov 20:00" in page.notes.toPlainText()
    user.click(page.grid.viewport(), place)
    assert user.review.place[:2] == (last.id, 1)
