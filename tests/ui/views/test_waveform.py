import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from emilab.core.recording import Details, Recording, Signal, Span
from emilab.learn.results import FoundClass, Suggestion
from emilab.project import edits
from emilab.project.edits import put_label
from emilab.simulate.line import simulate_line
from emilab.ui.plots.painting import marker_image
from emilab.ui.review.views.context import ViewContext
from emilab.ui.theme import DARK, LIGHT, apply_theme, class_colour
from emilab.workflows.review.visible import VisibleState
from tests.projects import make_label, noise
from tests.ui.views.bench import (
    LEFT,
    PLAIN,
    TRAIN,
    at,
    click,
    drag,
    painted,
    pick,
    pixels,
    pulse_train,
    wheel,
)

PIXEL = 24_000 / 700


def near(span, start, stop):
    return span == pytest.approx((start, stop), abs=PIXEL)


def label(bench, class_name, span, **fields):
    return make_label(bench.project, bench.info, class_name, span=span, **fields)


def test_a_one_sample_spike_is_painted_at_every_zoom(bench):
    stored = np.zeros(2_000_001, np.int16)
    stored[1_234_567] = 1000
    bench.show(Recording((Signal("", stored),), 24_000.0, "spike"))
    bench.waveform.change(pulse_sample=None, segment=None)
    for width in np.geomspace(2_000_001, 1500, 12):
        bench.views.timeline.show(1_234_567 - width / 3, 1_234_567 + width * 2 / 3)
        spike = at(bench.waveform, 1_234_567, 0.3)
        (column,) = np.flatnonzero(painted(bench.waveform, LIGHT.trace)[spike.y()])[:1]
        assert abs(column - spike.x()) <= 2
    bench.views.timeline.show(1_234_560, 1_234_580)
    peak = at(bench.waveform, 1_234_567, 0)
    assert painted(bench.waveform, LIGHT.trace, 60)[: peak.y() + 25, peak.x()].any()


def test_axes_are_in_real_units(bench):
    bench.show(pulse_train())
    frame = bench.waveform.frame
    assert (12_000, "0.5 s") in bench.waveform.x_axis.ticks(frame.left, frame.right, 1500)
    share_up = 1 - {text: y for y, text in bench.waveform.lane_ticks()}["2.0 mV"] / frame.height
    bench.waveform.change(pulse_sample=None)
    highest_row = np.flatnonzero(painted(bench.waveform, LIGHT.trace)[:, 70:].any(axis=1))[0]
    assert highest_row == pytest.approx(at(bench.waveform, 0, 1 - share_up).y(), abs=2)


def test_wheel_middle_button_and_overview_move_the_view(bench):
    bench.show(pulse_train())
    timeline, overview = bench.views.timeline, bench.top.overview
    point = at(bench.waveform, 6000)
    wheel(bench.waveform, point, 5)
    assert timeline.width == pytest.approx(24_000 / 1.4**5)
    assert abs(at(bench.waveform, 6000).x() - point.x()) <= 3
    left = timeline.left
    wheel(bench.waveform, point, -1, Qt.KeyboardModifier.ShiftModifier)
    assert timeline.left == pytest.approx(left + timeline.width / 8)
    drag(bench.waveform, at(bench.waveform, 8000), at(bench.waveform, 7000), Qt.MouseButton.MiddleButton)
    assert timeline.left == pytest.approx(left + timeline.width / 8 + 1000, abs=10)
    drag(overview, at(overview, 15_000), at(overview, 18_000))
    assert timeline.left + timeline.width / 2 == pytest.approx(18_000, abs=2 * PIXEL)
    edges = np.flatnonzero(painted(overview, LIGHT.accent).any(axis=0))
    assert edges[0] == pytest.approx(at(overview, timeline.left).x(), abs=1)
    QTest.mouseDClick(bench.waveform.viewport(), LEFT, PLAIN, point)
    assert (timeline.left, timeline.right) == (0, 24_000)


def test_a_span_is_marked_resized_zoomed_to_and_cleared(bench):
    bench.show(pulse_train())
    waveform = bench.waveform
    drag(waveform, at(waveform, 9600), at(waveform, 4800))
    assert near(bench.selection.span, 4800, 9600)
    assert len(bench.column(0)) == 20
    assert 4000 <= waveform.shown.segment.start < 9600
    edges = np.flatnonzero(painted(waveform, LIGHT.text).sum(axis=0) > 100)
    assert edges == pytest.approx([at(waveform, 4800).x(), at(waveform, 9600).x()], abs=1)
    drag(waveform, at(waveform, 9600), at(waveform, 30_000))
    assert near(bench.selection.span, 4800, 24_000)
    assert bench.selection.span.stop == 24_000
    click(waveform, at(waveform, 1000))
    assert bench.selection.span is None
    assert len(bench.column(0)) == 100
    bench.mark(Span(2000, 4000))
    bench.views.zoom_to_selection()
    assert (bench.views.timeline.left, bench.views.timeline.right) == (1900, 4100)


def test_labelled_spans_are_named_chosen_and_resized_only_by_their_expert(bench):
    bench.show(pulse_train())
    waveform, classes = bench.waveform, bench.project.snapshot.classes
    own = label(bench, "Corona", (2000, 8000))
    other = label(bench, "Arcing", (12_000, 20_000), expert="<b>bob", certainty="unsure")
    bench.commit(put_label(own), put_label(other))
    assert [tag.text for tag, _ in waveform.shown.tags[0].between(0, 24_000)] == [
        "Corona",
        "Arcing (unsure) · <b>bob",
    ]
    columns = np.flatnonzero(painted(waveform, class_colour(classes[own.class_id])).any(axis=0))
    assert columns[[0, -1]] == pytest.approx([at(waveform, 2000).x(), at(waveform, 8000).x()], abs=1)
    click(waveform, at(waveform, 5000))
    assert bench.selection.span == own.span
    assert waveform.shown.span == (2000, 8000)
    drag(waveform, at(waveform, 8000), at(waveform, 10_000))
    (resized,) = bench.review.plan().own
    assert (resized.id, resized.start) == (own.id, 2000)
    assert near(resized.span, 2000, 10_000)
    drag(waveform, at(waveform, 20_000), at(waveform, 22_000))
    assert near(bench.selection.span, 20_000, 22_000) and len(bench.heard) == 1


def test_clicks_reach_each_of_several_labels_on_one_span(bench):
    bench.show(pulse_train())
    labels = [label(bench, name, (2000, 8000)) for name in ("Corona", "PD")] + [
        label(bench, "Arcing", (0, 20_000))
    ]
    bench.commit(*map(put_label, labels))
    chosen = []
    bench.waveform.label_chosen.connect(chosen.append)
    for _ in range(4):
        click(bench.waveform, at(bench.waveform, 5000))
    assert chosen == [labels[index].id for index in (0, 1, 2, 0)]


def test_a_drag_does_not_carry_over_to_the_next_recording(bench):
    bench.show(pulse_train())
    viewport = bench.waveform.viewport()
    QTest.mousePress(viewport, LEFT, PLAIN, at(bench.waveform, 2000))
    QTest.mouseMove(viewport, at(bench.waveform, 6000))
    bench.show(pulse_train(1))
    QTest.mouseRelease(viewport, LEFT, PLAIN, at(bench.waveform, 6000))
    assert bench.selection.span is None


def test_the_strip_shows_each_class_that_is_found_and_where_a_brief_one_is(bench, monkeypatch):
    bench.show(pulse_train())
    ids = {item.name: item.id for item in bench.project.snapshot.active_classes("emi")}
    found = FoundClass(ids["PD"], 0.88, True, Span(16_000, 18_000)), FoundClass(ids["Exciter"], 0.97, False)
    monkeypatch.setattr(VisibleState, "suggestion", lambda *_: Suggestion({}, found, 0.88, False))
    # No model stands behind it that could judge the sources.
    monkeypatch.setattr(ViewContext, "_judge_sources", lambda *_: None)
    bench.refresh()
    assert [row.text for row in bench.waveform.shown.strip] == ["Suggested: PD 88%", "Suggested: Exciter 97%"]
    picture, foot = np.ptp(pixels(bench.waveform), axis=2) > 25, at(bench.waveform, 0, 1)
    brief, whole = (np.flatnonzero(picture[foot.y() - up, foot.x() :]) + foot.x() for up in (17, 2))
    assert brief[[0, -1]] == pytest.approx([at(bench.waveform, x).x() for x in (16_000, 18_000)], abs=2)
    assert len(whole) > 0.95 * bench.waveform.frame.width
    click(bench.waveform, at(bench.waveform, 17_000, 1) - QPoint(0, 22))
    assert bench.selection.span == (16_000, 18_000)


def test_thousands_of_spans_or_pulses_leave_the_waveform_in_sight(bench):
    bench.show(pulse_train(repeats=10))
    trace = painted(bench.waveform, LIGHT.trace, 2).sum()
    top = at(bench.waveform, 0, 0).y()
    assert (np.ptp(pixels(bench.waveform)[top : top + 12], axis=2) > 40).mean() < 0.5
    labels = [label(bench, ("PD", "Corona")[n % 2], (80 * n, 80 * n + 60)) for n in range(3000)]
    bench.commit(*map(edits.put_label, labels))
    assert painted(bench.waveform, LIGHT.trace, 2).sum() > 0.85 * trace
    corona = class_colour(bench.project.snapshot.classes[labels[1].class_id])
    assert painted(bench.waveform, corona).any(axis=0).sum() > 0.9 * bench.waveform.frame.width
    bench.views.timeline.show(8000, 8400)
    click(bench.waveform, at(bench.waveform, 8110))
    assert bench.selection.span == (8080, 8140)


def test_markers_stand_over_their_pulses_and_differ_by_shape(bench):
    bench.show(pulse_train())
    bench.views.timeline.show(0, 2400)
    tips = painted(bench.waveform, LIGHT.pulse)[at(bench.waveform, 0, 0).y() + 4]
    assert np.count_nonzero(np.diff(tips.astype(int)) == 1) == 10
    assert all(tips[at(bench.waveform, sample).x()] for sample in TRAIN[:10])
    kept, rejected = (pixels(marker_image(kind, "white", 2.0))[..., 0] > 99 for kind in (0, -2))
    assert np.array_equal(rejected, rejected[::-1])
    assert not np.array_equal(kept, kept[::-1])


def test_phases_are_stacked_and_chosen_by_a_click(bench):
    bench.show(simulate_line("an3", 1).recording)
    waveform = bench.waveform

    def marked_third():
        bar = np.flatnonzero(painted(waveform, LIGHT.accent)[:, at(waveform, 0).x() + 1])
        return int((bar.mean() - at(waveform, 0, 0).y()) / waveform.frame.height * 3)

    assert marked_third() == 0
    click(waveform, at(waveform, 1000, 0.85))
    assert bench.selection.channel == 2
    assert marked_third() == 2
    click(bench.top.signal)
    pick(bench.info.signals[1].name)
    assert bench.selection.channel == 1
    assert marked_third() == 1


def test_the_voltage_reference_is_shown_but_cannot_be_chosen(bench):
    bench.show(Recording(noise(0, channels=2).signals, 24_000.0, "two", Details(reference_channel=1)))
    assert len(bench.waveform.lanes()) == 2
    drag(bench.waveform, at(bench.waveform, 100, 0.8), at(bench.waveform, 900, 0.8))
    assert not bench.heard


def test_the_stages_of_a_line_capture_lose_the_sine_and_keep_the_areas(bench):
    bench.show(simulate_line("an3", 1, start_deg=0).recording)
    waveform, shown = bench.waveform, []
    for stage in ("Raw", "Filtered", "Denoised"):
        click(bench.top.stage)
        pick(stage)
        bench.settle()
        shown.append(waveform.shown.pyramids[0].signal.values)
        row = pixels(waveform)[at(waveform, 0, 0).y() + 1]
        shaded = [
            row[at(waveform, degrees / 360 * 400_000).x()].sum() < 755
            for degrees in (9, 70, 80, 175, 185, 250, 260)
        ]
        assert shaded == [True, True, False, False, True, True, False]
    raw, filtered, denoised = shown
    assert abs(filtered[90_000:110_000].mean()) < 0.01 * raw[90_000:110_000].mean()
    assert np.diff(denoised).std() < np.diff(filtered).std()


def test_plots_follow_the_theme(bench, qapp):
    bench.show(pulse_train())
    apply_theme(qapp, "dark")
    bench.settle()
    assert painted(bench.waveform, DARK.trace).sum() > 2000
    assert painted(bench.views, DARK.base, 0).mean() > 0.5
    assert painted(bench.views, "white", 0).mean() < 0.001
    apply_theme(qapp, "light")
