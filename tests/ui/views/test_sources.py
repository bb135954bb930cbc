import shutil
from dataclasses import replace

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest

from emilab.core.progress import Progress
from emilab.core.recording import Frames, Recording, Signal, Span
from emilab.dsp.pulses.detector import recording_pulses
from emilab.dsp.pulses.settings import DEFAULT
from emilab.learn.parallel import Cores
from emilab.project import edits
from emilab.project.project import Project
from emilab.ui.review.views.pattern_views import ShapesView
from emilab.ui.review.views.sources_view import SourcesView
from emilab.ui.theme import DARK, apply_theme
from emilab.workflows.analysis.sources import without_other_pulses
from emilab.workflows.export.dataset import ExportSelection
from emilab.workflows.export.waveforms import write_waveforms
from emilab.workflows.merging import apply_merge, preview_merge
from emilab.workflows.review.changes import NothingToDo
from emilab.workflows.review.source_commands import dissolve_source, make_source
from emilab.workflows.review.state import Review
from tests.dsp.pulses.signals import added, decaying, noise, sine
from tests.projects import class_named
from tests.ui.views.bench import LEFT, at, click, drag, pixels

RANDOM = np.random.default_rng(0)
CYCLES = np.arange(100) * 480
HIGH, LOW = (CYCLES + RANDOM.integers(first, first + 60, 100) for first in (40, 280))
"""The samples of two clouds in a pattern whose phase is absolute: around 52° and 232°."""
SHIFT = Qt.KeyboardModifier.ShiftModifier


def two_clouds(name="clouds", gain=1.0, layout="prps"):
    values = np.random.default_rng(len(name)).rayleigh(10, 48_000) * (layout != "prps")
    values[HIGH], values[LOW] = np.linspace(900, 1500, 100), np.linspace(300, 500, 100)
    recording = Recording((Signal("EMI", values, "µV", gain),), 24_000.0, name)
    return replace(recording, details=recording.details._replace(mains_hz=50.0, layout=layout))


@pytest.fixture
def clouds(bench):
    """Both clouds as one stored source, whatever the automatic grouping makes of them."""
    bench.board.bring_forward(SourcesView)
    bench.show(two_clouds())
    box(bench, 1, 359)
    act(bench, bench.sources.make)
    bench.views.context.narrow(source=None)
    bench.settle()
    return bench


def box(bench, from_deg, to_deg):
    drag(bench.pattern, at(bench.pattern, from_deg), at(bench.pattern, to_deg))
    bench.settle()


def act(bench, button):
    click(button)
    bench.settle()


def do(bench, change):
    bench.do(change)
    bench.settle()


def label(bench, name):
    do(bench, lambda: bench.review.assign(class_named(bench.project, name).id))


def rows(bench, *columns):
    items = map(bench.sources.list.topLevelItem, range(bench.sources.list.topLevelItemCount()))
    return [tuple(item.text(column).strip() for column in columns) for item in items]


def click_source(bench, row, modifier=Qt.KeyboardModifier.NoModifier):
    tree = bench.sources.list
    QTest.mouseClick(tree.viewport(), LEFT, modifier, tree.visualItemRect(tree.topLevelItem(row)).center())
    bench.settle()


def test_a_boxed_cloud_is_labelled_as_a_source_and_that_undoes(clouds):
    box(clouds, 200, 270)
    label(clouds, "Exciter")
    assert sorted(rows(clouds, 2, 5)) == [("1", ""), ("1", "Exciter")]
    (given,) = clouds.project.snapshot.labels[clouds.info.id]
    assert clouds.project.snapshot.sources[given.source_id].samples == tuple(LOW)
    do(clouds, clouds.review.undo)
    assert rows(clouds, 2, 5) == [("2", "")]


def test_a_selected_source_shows_alone_everywhere(clouds):
    box(clouds, 200, 270)
    act(clouds, clouds.sources.make)
    act(clouds, clouds.sources.selected.show_all)
    click_source(clouds, [each.level < 600 for each in clouds.shown.sources].index(True))
    assert clouds.pattern.points.y.max() <= 500
    assert clouds.top.readouts.text.startswith("Selected pulses: 1 pulse a cycle")
    assert clouds.shown.pulses.sample[clouds.shown.listed.rows].tolist() == LOW.tolist()
    values = clouds.waveform.shown.pyramids[0].signal.values
    assert np.flatnonzero(values > 100).tolist() == LOW.tolist()
    assert values[LOW] == pytest.approx(np.linspace(300, 500, 100))
    act(clouds, clouds.sources.selected.show_all)
    assert len(clouds.pattern.points.y) == 200


def test_a_lasso_takes_what_it_encloses_and_not_its_bounding_box(clouds):
    pattern = clouds.pattern
    path = [
        at(pattern, x, y=y)
        for x, y in ((10, 1600), (100, 1600), (100, 700), (300, 700), (300, 600), (10, 600))
    ]
    path += [at(pattern, 10, y=100), at(pattern, 5, y=100)]
    QTest.mousePress(pattern.viewport(), LEFT, SHIFT, path[0])
    for point in path[1:]:
        QTest.mouseMove(pattern.viewport(), point)
    QTest.mouseRelease(pattern.viewport(), LEFT, SHIFT, path[-1])
    assert clouds.selection.source.samples == tuple(HIGH)


def test_sources_join_under_a_shared_label_but_never_lose_one(clouds):
    for name, degrees in (("PD", (20, 90)), ("Exciter", (200, 270))):
        clouds.views.context.narrow(source=None, box=None)
        box(clouds, *degrees)
        label(clouds, name)
    click_source(clouds, 0)
    click_source(clouds, 1, Qt.KeyboardModifier.ControlModifier)
    with pytest.raises(NothingToDo, match="different labels"):
        make_source(clouds.review)
    click_source(clouds, [text for (text,) in rows(clouds, 5)].index("Exciter"))
    do(clouds, clouds.review.clear)
    click_source(clouds, 0)
    click_source(clouds, 1, Qt.KeyboardModifier.ControlModifier)
    act(clouds, clouds.sources.make)
    assert rows(clouds, 2, 5) == [("2", "PD")]
    do(clouds, lambda: dissolve_source(clouds.review))
    assert not clouds.project.snapshot.sources
    assert not clouds.project.snapshot.labels.get(clouds.info.id)


def test_one_key_rejects_and_keeps_a_box_or_a_pulse(clouds):
    box(clouds, 200, 270)
    act(clouds, clouds.sources.selected.keep)
    assert clouds.shown.pulses.sample[~clouds.shown.pulses.kept].tolist() == LOW.tolist()
    assert clouds.sources.selected.keep.text() == "Keep"
    clouds.views.context.go_to(int(LOW[7]))
    act(clouds, clouds.sources.selected.keep)
    assert clouds.shown.pulses.sample[~clouds.shown.pulses.kept].tolist() == np.delete(LOW, 7).tolist()


def test_a_labelled_source_outlasts_the_detectors_settings_and_is_exported(clouds, tmp_path):
    box(clouds, 20, 90)
    label(clouds, "PD")
    clouds.commit(edits.set_setting("detector/emi", replace(DEFAULT, threshold=8.0).to_json()))
    clouds.settle()
    assert ("1", "PD") in rows(clouds, 2, 5)
    choice = ExportSelection(clouds.project, clouds.project.snapshot, Cores(), [clouds.info])
    assert write_waveforms(choice, tmp_path / "out.npz", Progress()) == "100 pulses of 1 signal"
    saved = np.load(tmp_path / "out.npz")
    assert set(saved["label"]) == {"PD"}
    assert saved["sample"].tolist() == HIGH.tolist()
    assert saved["waveforms"][:, saved["peak"][0]] == pytest.approx(np.linspace(900, 1500, 100), abs=20)


def test_the_model_is_given_one_source_on_the_signals_own_background():
    recording = two_clouds(layout="continuous")
    found = recording_pulses(recording)[0]
    values = (
        without_other_pulses(recording, 0, found, np.searchsorted(found.pulses.sample, LOW)).signals[0].values
    )
    assert np.flatnonzero(values > 100).tolist() == LOW.tolist()
    assert values[HIGH].mean() == pytest.approx(10 * np.sqrt(np.pi / 2), rel=0.2)


def test_readouts_heed_the_span(bench):
    bench.show(two_clouds())
    bench.mark(Span(0, 4800))
    bench.settle()
    level = 10 * np.log10(np.mean(two_clouds().signals[0].values[:4800] ** 2))
    assert bench.top.readouts.text.startswith("Span: ")
    assert f"RMS {level:.1f}" in bench.top.readouts.text


def test_selected_recordings_add_up_to_one_pattern(bench):
    infos = [bench.add(two_clouds("a" * size, gain)) for size, gain in ((1, 1.0), (2, 2.0), (3, 10.0))]
    bench.refresh()
    do(bench, lambda: bench.review.go_to(infos[0].id, [info.id for info in infos]))
    assert len(bench.pattern.points.x) == 600
    assert bench.pattern.points.y.max() == pytest.approx(15_000, rel=0.02)
    assert bench.middle.caption.text == "3 added up"


def test_the_cycles_start_at_zero_degrees_and_all_samples_need_no_threshold(bench):
    bench.show(two_clouds())
    bench.views.context.go_to(int(LOW[50]))
    timeline = bench.top.cycles.timeline
    assert (timeline.left, timeline.right) == pytest.approx((49 * 480, 52 * 480))
    bench.commit(edits.set_setting("detector/emi", replace(DEFAULT, threshold=900.0).to_json()))
    bench.show(two_clouds("on noise", layout="continuous"))
    click(bench.middle.folded)
    bench.settle()
    assert not len(bench.shown.pulses)
    inked = (
        np.ptp(pixels(bench.pattern), axis=2)[at(bench.pattern, 0, 0).y() : at(bench.pattern, 0, y=200).y()]
        > 60
    )
    degrees = (
        bench.pattern.frame.right
        * (np.flatnonzero(inked.any(axis=0)) - at(bench.pattern, 0).x())
        / bench.pattern.frame.width
    )
    phases = bench.shown.found.mains.phase_deg(np.r_[HIGH, LOW])
    assert (degrees.min(), degrees.max()) == pytest.approx((phases.min(), phases.max()), abs=4)


def test_two_experts_who_label_one_automatic_source_meet_on_it_in_a_merge(bench, tmp_path):
    bench.show(two_clouds())
    bench.board.bring_forward(SourcesView)
    shutil.copytree(bench.project.folder, tmp_path / "copy")
    click_source(bench, 0)
    source = bench.selection.source
    label(bench, "PD")
    with Project.open(tmp_path / "copy", expert="bob") as copy:
        review = Review(copy)
        review.narrow(source=source)
        review.assign(class_named(copy, "Corona").id)
    preview = preview_merge(bench.project, tmp_path / "copy", Progress())
    do(bench, lambda: apply_merge(bench.project, preview, Progress()))
    assert set(rows(bench, 5)[0][0].split(", ")) == {"PD", "Corona (bob)"}
    assert {stretch.state for stretch in bench.project.snapshot.stretches(bench.info, 0)} == {"disputed"}


def test_a_pulse_set_is_parted_on_the_map_and_split_by_shape(bench):
    steps, random = np.arange(128), np.random.default_rng(0)
    shapes = np.array([np.sin(steps * turn) * np.exp(-steps / 12) for turn in (0.3, 1.6)])
    is_fast = np.arange(300) % 3 == 0
    frames = np.roll(shapes[is_fast.astype(int)], 20, axis=1) + random.normal(0, 0.01, (300, 128))
    recording = Recording(
        (Signal("", frames.ravel(), "V"),),
        250e6,
        "set",
        frames=Frames(np.arange(300) / 300, np.arange(300) * 60.0 % 360),
    )
    bench.board.bring_forward(ShapesView)
    bench.show(replace(recording, details=recording.details._replace(layout="pulse set")))
    assert bench.column(0)[150].startswith("500.0")
    bench.board.bring_forward(SourcesView)
    box(bench, -5, 365)
    act(bench, bench.sources.make)
    act(bench, bench.sources.split)
    assert [sample // 128 for sample in bench.selection.source.samples] == np.flatnonzero(is_fast).tolist()
    x, y = bench.map.points.x[~is_fast], bench.map.points.y[~is_fast]
    margin = np.ptp(bench.map.points.x) / 20
    drag(
        bench.map,
        at(bench.map, x.min() - margin, y=y.max() + margin),
        at(bench.map, x.max() + margin, y=y.min() - margin),
    )
    assert len(bench.pattern.points.x) == 200


def test_another_sources_pulses_are_taken_from_under_the_radio():
    radio = noise(200_000) + sum(30 * sine(200_000, 40e6, hz) for hz in (0.2e6, 0.9e6, 1.3e6))
    starts = range(10_000, 200_000, 20_000)
    recording = Recording(
        (Signal("", added(radio, dict.fromkeys(starts, decaying(20))), "mV"),), 40e6, "radio"
    )
    found = recording_pulses(recording)[0]
    assert len(found.pulses) == 10
    left = recording_pulses(without_other_pulses(recording, 0, found, np.arange(0, 10, 2)))[0].pulses
    assert left.sample[left.height > 5] == pytest.approx(starts[::2], abs=2)


def test_the_waveform_names_a_labelled_source_and_the_list_follows_the_theme(clouds, qapp):
    box(clouds, 200, 270)
    label(clouds, "PD")
    assert [tag.text for tag in clouds.waveform.shown.tags[0].whole] == ["PD (a source)"]
    apply_theme(qapp, "dark")
    clouds.settle()
    text = clouds.sources.list.palette().highlightedText().color().name()
    apply_theme(qapp, "light")
    assert text == DARK.text
