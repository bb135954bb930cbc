import csv
import re
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QShortcut
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QDialogButtonBox

from emilab.core.recording import Recording, Signal, Span
from emilab.dsp.pulses.settings import PAPER, RULE_TEXTS
from emilab.project import edits
from emilab.simulate.line import simulate_line
from emilab.ui.theme import LIGHT
from emilab.workflows.analysis.selection import REJECTED
from tests.ui.views.bench import (
    TALLEST,
    TRAIN,
    at,
    click,
    drag,
    painted,
    pick,
    pixels,
    pulse_train,
    save_as,
    wait_until,
)


def click_row(table, row):
    index = table.model().index(row, 1)
    table.scrollTo(index)
    click(table, table.visualRect(index).center())


def sort_by(table, column):
    header = table.horizontalHeader()
    click(header, QPoint(header.sectionViewportPosition(column) + 20, 8))


def test_it_opens_on_the_tallest_pulse_with_its_readouts(bench):
    recording = pulse_train()
    bench.show(recording)
    assert bench.column(0)[:2] == ["0.00250 s", "0.01250 s"]
    assert bench.table.currentIndex().row() == TALLEST
    assert bench.waveform.shown.segment == (14_000, 16_000)
    level = 10 * np.log10(np.mean(recording.signals[0].values ** 2))
    levels, *of_pulses = bench.top.readouts.text.split(" · ")
    assert re.fullmatch(rf"Quasi-peak [\d.]+, peak 66.0, RMS {level:.1f}, noise floor [\d.]+ dBµV", levels)
    assert of_pulses == [
        "2 pulses a cycle, 1 above 500 µV",
        "1.03 mV at 10 pulses/s",
    ]
    assert "no polarity" in bench.bottom.note.text
    assert not bench.top.clipped.isVisible()


def test_a_capture_shorter_than_a_cycle_gives_no_rate(bench):
    bench.show(replace(pulse_train(), rate_hz=2.4e6))
    assert bench.top.readouts.text.endswith("100 pulses")


def test_a_clipped_signal_is_marked(bench):
    stored = np.clip(np.random.default_rng(0).normal(0, 90, 20_000), -128, 127).astype(np.int8)
    bench.show(Recording((Signal("", stored),), 24_000.0, "loud"))
    assert bench.top.clipped.isVisible()
    assert painted(bench.top.controls, LIGHT.warning).any()


def test_table_waveform_and_steps_share_one_selection(bench):
    bench.show(pulse_train())
    bench.views.timeline.show(20_000, 22_000)
    click_row(bench.table, 10)
    assert bench.waveform.shown.pulse_sample == TRAIN[10]
    assert bench.waveform.shown.segment == (2000, 4000)
    assert bench.views.timeline.left < TRAIN[10] < bench.views.timeline.right
    click(bench.waveform, at(bench.waveform, TRAIN[12] + 5))
    assert bench.table.currentIndex().row() == 12
    bench.views.step_pulse(-1)
    assert bench.table.currentIndex().row() == 11
    assert bench.close_up.shown.amp1 == pytest.approx(415, abs=30)
    bench.views.step_segment(1)
    assert bench.waveform.shown.segment == (4000, 6000)
    assert 4000 <= TRAIN[bench.table.currentIndex().row()] < 6000
    assert not bench.heard


def test_the_table_sorts_by_value_and_keeps_its_pulse(bench):
    bench.show(pulse_train())
    sort_by(bench.table, 2)
    sort_by(bench.table, 2)
    microvolts = [float(text.split()[0]) * (1000 if "mV" in text else 1) for text in bench.column(2)]
    assert microvolts == sorted(microvolts, reverse=True)
    assert bench.table.currentIndex().row() == 0
    bench.views.step_pulse(1)
    assert bench.table.currentIndex().row() == 1


def test_the_close_up_of_an_envelope_marks_the_top(bench):
    bench.show(pulse_train())
    plot = bench.close_up
    lines = np.flatnonzero(painted(plot, LIGHT.pulse).sum(axis=1) > 30)
    curve = np.flatnonzero(
        painted(plot, LIGHT.trace, 30)[:, at(plot, 0).x() - 1 : at(plot, 0).x() + 2].any(axis=1)
    )
    assert lines == pytest.approx([at(plot, 0, y=1990).y()], abs=1.5)
    assert curve[0] == pytest.approx(lines[0], abs=8)


def test_a_line_capture_has_verdicts_polarity_and_close_ups_free_of_interference(bench):
    bench.show(simulate_line("an3", 1).recording, channel=1)
    verdicts = {text.strip() for text in bench.column(5)}
    assert "Source 1" in verdicts
    assert {text for text in verdicts if "ource" not in text} <= set(RULE_TEXTS.values())
    assert len(verdicts) > 2
    assert "Polarity fits true PD" in bench.bottom.note.text
    close_up = bench.close_up.shown
    values = close_up.values
    assert np.abs(values).max() == pytest.approx(max(close_up.amp1, close_up.amp2), rel=0.1)
    click(bench.bottom.with_rejected)
    assert not set(bench.column(5)) & set(RULE_TEXTS.values())
    assert REJECTED not in bench.waveform.shown.markers[1]


def test_the_pattern_stays_sharp_off_nominal_on_either_scale(bench):
    values = np.random.default_rng(0).rayleigh(10, 240_000)
    samples = np.rint((np.arange(500) + 0.2) * 24_000 / 50.1).astype(int)
    values[samples] = np.tile([200, 2000], 250)
    bench.show(Recording((Signal("", values, "µV"),), 24_000.0, "off nominal"))
    assert bench.middle.mains.text().startswith("50.10 Hz")
    bench.pattern.mark(None, None)
    for scale in (float, np.log10):
        picture = pixels(bench.pattern)
        picture[: at(bench.pattern, 0, 0).y()] = 255
        rows, columns = np.nonzero(np.ptp(picture, axis=2) > 40)
        inside = columns > at(bench.pattern, 0).x()
        assert np.ptp(columns[inside]) <= 9
        expected = [at(bench.pattern, 0, y=scale(height)).y() for height in (1990, 190)]
        assert [rows[inside].min(), rows[inside].max()] == pytest.approx(expected, abs=5)
        click(bench.middle.log)


@pytest.mark.parametrize("log", [False, True])
def test_dragging_over_the_pattern_selects_those_pulses_everywhere(bench, log):
    bench.show(pulse_train())
    bench.middle.log.setChecked(log)
    pattern, scale = bench.pattern, np.log10 if log else float
    drag(pattern, at(pattern, 1, y=scale(700)), at(pattern, 359, y=scale(1400)))
    assert bench.column(0) == [f"{sample / 24_000:.5f} s" for sample in TRAIN[::2]]
    assert bench.bottom.note.text.startswith("50 pulses kept in the box, of 100")
    assert bench.waveform.shown.pulse_sample in TRAIN[::2]
    bench.views.timeline.show(0, 2400)
    tips = (np.ptp(pixels(bench.waveform), axis=2) > 100)[at(bench.waveform, 0, 0).y() + 4]
    assert [tips[at(bench.waveform, sample).x()] for sample in TRAIN[:4]] == [True, False, True, False]
    click(bench.bottom.selected.show_all)
    assert len(bench.column(0)) == 100


def test_mains_and_phase_shift_are_asked_for_and_then_shown(bench):
    bench.show(pulse_train())
    middle, phase_deg = bench.middle, float(bench.column(1)[0][:-1])
    stolen = []
    for key in ("4", "Return"):
        QShortcut(key, bench.views, lambda key=key: stolen.append(key))
    bench.views.activateWindow()
    wait_until(bench.views.isActiveWindow)
    middle.shift.setFocus()
    middle.shift.selectAll()
    for key in (Qt.Key.Key_4, Qt.Key.Key_0, Qt.Key.Key_Return):
        QTest.keyClick(bench.views.windowHandle(), key)
    bench.settle()
    assert len(bench.heard) == 1 and bench.info.details.phase_shift_deg == 40
    assert float(bench.column(1)[0][:-1]) == pytest.approx((phase_deg + 40) % 360, abs=0.11)
    assert not stolen
    QTest.keyClick(bench.views.windowHandle(), Qt.Key.Key_4)
    assert stolen == ["4"]
    click(middle.mains)
    pick("60 Hz")
    bench.settle()
    assert bench.info.details.mains_hz == 60
    assert "1.7 pulses a cycle" in bench.top.readouts.text
    assert QApplication.focusWidget() is None


def test_the_detector_previews_and_saves_only_on_request(bench):
    bench.show(pulse_train())
    for answer in (QDialogButtonBox.StandardButton.Cancel, QDialogButtonBox.StandardButton.Ok):
        assert len(bench.column(0)) == 100
        assert not bench.heard
        click(bench.bottom.detector)
        dialog = bench.views.detector_dialog
        dialog.numbers["threshold"].selectAll()
        QTest.keyClicks(dialog.numbers["threshold"], "120")
        bench.settle()
        assert len(bench.column(0)) == 51
        assert dialog.outcome.text() == "On this signal: 51 kept, 0 rejected."
        assert dialog.height() < 700
        click(dialog.answers.button(answer))
        bench.settle()
    assert len(bench.column(0)) == 51
    assert bench.project.snapshot.settings["detector/emi"]["threshold"] == 120


def test_the_detector_resets_and_refuses_an_empty_area(bench):
    bench.show(pulse_train())
    for reset, expected in (("paper", PAPER.to_json()), ("defaults", None)):
        bench.views.open_detector_settings()
        dialog = bench.views.detector_dialog
        save = dialog.accept_button
        dialog.area_edges[1].setValue(0)
        assert not save.isEnabled()
        assert "An area must" in dialog.outcome.text()
        click(getattr(dialog, reset))
        click(save)
        assert bench.project.snapshot.settings.get("detector/emi") == expected


def test_unreadable_settings_say_so_and_can_be_replaced(bench):
    bench.show(pulse_train())
    bench.commit(edits.set_setting("detector/emi", {"threshold": -1}))
    bench.settle()
    assert "threshold" in bench.bottom.note.text
    assert not bench.column(0)
    bench.views.open_detector_settings()
    bench.views.detector_dialog.accept()
    bench.settle()
    assert len(bench.column(0)) == 100


def test_legends_lie_above_the_data(bench, monkeypatch):
    bench.show(pulse_train(repeats=2))
    for tab, plot in ((0, bench.pattern), (2, bench.spectrogram)):
        bench.tabs.setCurrentIndex(tab)
        bench.settle()
        with_legend = pixels(plot)
        monkeypatch.setattr(plot, "draw_legend", lambda *_: None)
        rows = np.flatnonzero((with_legend != pixels(plot)).any(axis=(1, 2)))
        assert 0 < rows.max() < plot.box.scenePos().y()


def test_the_colour_scale_is_there_from_the_first_painting(bench):
    bench.show(pulse_train(repeats=2))
    bench.pattern.set_log(True)
    assert np.ptp(pixels(bench.pattern)[: at(bench.pattern, 0, 0).y(), -150:], axis=2).max() > 100


def test_the_columns_fit_their_texts_and_leave_the_rest_to_the_verdict(bench):
    bench.show(simulate_line("an3", 1).recording, channel=1)
    table = bench.table
    table.setFixedWidth(table.fontMetrics().horizontalAdvance("0") * 40)
    QApplication.processEvents()
    for column in range(5):
        assert (
            table.sizeHintForColumn(column) <= table.columnWidth(column) < 2 * table.sizeHintForColumn(column)
        )


def test_the_table_is_saved_as_listed(bench, tmp_path):
    bench.show(replace(pulse_train(), name="=cmd.wav"))
    bench.mark(Span(0, 2400))
    sort_by(bench.table, 0)
    click(bench.bottom.save)
    save_as(bench.views, tmp_path / "pulses")
    wait_until((tmp_path / "pulses.csv").exists)
    rows = list(csv.DictReader((tmp_path / "pulses.csv").read_text("utf-8-sig").splitlines()))
    assert [int(row["sample"]) for row in rows] == list(TRAIN[9::-1])
    assert float(rows[-1]["amp1"]) == pytest.approx(1015, abs=30)
    assert [rows[0][name] for name in ("recording", "unit", "ratio", "verdict")] == [
        "'=cmd.wav",
        "µV",
        "",
        "Kept",
    ]
