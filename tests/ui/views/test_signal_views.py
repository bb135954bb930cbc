import subprocess
import sys
import threading
import time
import weakref

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QAction, QShortcut
from PySide6.QtWidgets import QAbstractSpinBox, QLineEdit, QWidget

from emilab.core.recording import Recording, Signal, Span
from emilab.formats.reading import read
from emilab.project import edits
from emilab.simulate.line import simulate_line
from emilab.ui.review.views.board import Board
from emilab.ui.review.views.pattern_views import SpectrogramView
from emilab.ui.theme import LIGHT
from emilab.workflows.analysis.detection import PulseSearch
from tests.projects import make_label
from tests.ui.views.bench import at, click, drag, painted, pulse_train, wait_until


@pytest.fixture
def endless_detection(monkeypatch):
    """Is set once detection has begun. That ends only by being cancelled."""
    begun = threading.Event()

    def detect(search, progress):
        begun.set()
        while True:
            progress.check()
            time.sleep(0.002)

    monkeypatch.setattr(PulseSearch, "unjudged", detect)
    return begun


def test_a_prefetched_recording_is_complete_at_once(bench):
    bench.show(pulse_train())
    following = bench.add(pulse_train(1, repeats=2))
    bench.board.bring_forward(SpectrogramView)
    bench.views.prefetch([following])
    wait_until(bench.views.context.analyser.is_resting)
    bench.select(following)
    assert bench.views.is_idle()
    assert len(bench.column(0)) == 200
    assert bench.segment.squares[0].image
    assert bench.spectrogram.layers[0].source.span == (0, 48_000)


def test_a_label_or_note_keeps_the_zoom_and_selection(bench):
    bench.show(pulse_train())
    bench.views.zoom(4)
    assert bench.views.timeline.width == pytest.approx(6000)
    bench.mark(Span(100, 5000))
    bench.settle()
    before = bench.views.timeline.left, bench.views.timeline.width, bench.shown.focus, bench.shown.found
    bench.commit(edits.put_label(make_label(bench.project, bench.info, "PD")))
    bench.set_details(note="a note")
    assert bench.views.is_idle()
    assert (
        bench.views.timeline.left,
        bench.views.timeline.width,
        bench.shown.focus,
        bench.shown.found,
    ) == before
    bench.show(pulse_train(1))
    assert (bench.views.timeline.width, bench.waveform.shown.span) == (24_000, None)


def test_a_changed_scale_or_rate_is_noticed(bench):
    bench.show(pulse_train())
    bench.set_details(microvolts_per_unit=1000.0)
    bench.settle()
    assert bench.column(2)[61] == "1.99 V"
    bench.set_details(rate_hz=12_000.0)
    bench.settle()
    assert bench.column(0)[0] == "0.00500 s"
    assert bench.views.timeline.rate_hz == 12_000


def test_the_waveform_does_not_wait_for_an_analysis_and_shutdown_ends_that(bench, endless_detection):
    for seed in range(2):
        info = bench.add(pulse_train(seed))
        endless_detection.clear()
        bench.select(info)
        wait_until(endless_detection.is_set)
        assert painted(bench.waveform, LIGHT.trace).sum() > 2000
        assert bench.bottom.note.text == "Finding pulses…"
        assert not bench.views.is_idle()
    bench.views.shutdown()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("emilab-job")]


def test_a_missing_signal_file_is_one_message_in_place_until_it_is_back(bench, tmp_path):
    bench.show(pulse_train())
    info = bench.add(pulse_train(1))
    (path,) = tmp_path.rglob(f"{info.id}.npy")
    path.rename(tmp_path / "away")
    bench.select(info)
    bench.settle()
    assert "train 1.wav are missing" in bench.waveform.message
    assert painted(bench.waveform, LIGHT.trace, 3).sum() < 20
    assert not bench.column(0)
    assert not (bench.heard or bench.bottom.note.text or bench.segment.squares[0].image)
    (tmp_path / "away").rename(path)
    bench.show(pulse_train(1))
    assert len(bench.column(0)) == 100


def test_samples_are_let_go_when_their_recording_or_project_is(bench, tmp_path):
    bench.show(pulse_train())
    held = weakref.ref(bench.shown.traces.recording.signals[0])
    bench.project.commit("Remove", [edits.set_detail(bench.info.id, "removed", True)])
    bench.refresh()
    assert held() is None
    bench.show(pulse_train(1))
    held = weakref.ref(bench.shown.traces.recording.signals[0])
    bench.views.shutdown()
    assert held() is None


def test_nothing_takes_the_keyboard(bench):
    bench.show(pulse_train())
    for child in filter(QWidget.isVisible, bench.views.findChildren(QWidget)):
        is_field = isinstance(child, QAbstractSpinBox | QLineEdit)
        assert is_field or child.focusPolicy() == Qt.FocusPolicy.NoFocus, child
    assert not bench.views.findChildren(QShortcut)
    assert all(action.shortcut().isEmpty() for action in bench.views.findChildren(QAction))


def use_everything(bench):
    views = bench.views
    for step in (1, -1):
        views.step_segment(step)
        views.step_pulse(step)
    for tab in (2, 0):
        bench.tabs.setCurrentIndex(tab)
        for move in (views.zoom_to_selection, lambda: views.zoom(1e9), views.top.fit.click):
            move()
            bench.settle()
            views.grab()
    for plot in (bench.waveform, bench.pattern):
        drag(plot, at(plot, plot.frame.right * 0.1, 0.1), at(plot, plot.frame.right * 0.9, 0.3))
        bench.settle()
        click(plot)
    bench.settle()
    assert not bench.views.context.analyser.failures


@pytest.mark.parametrize(
    "stored",
    [
        np.array([3.0]),
        np.array([1, -128], np.int8),
        np.full(5000, 7, np.uint8),
        1e-20 * np.arange(900.0) ** 2,
    ],
    ids=["one sample", "two samples", "constant", "tiny"],
)
def test_odd_signals_can_be_used(bench, stored):
    bench.show(Recording((Signal("<b>x", stored),), 1e6, "odd"))
    use_everything(bench)
    assert not bench.waveform.message


def test_nothing_shown_can_be_used(bench):
    use_everything(bench)
    for action in (
        bench.views.toggle_playback,
        bench.views.open_detector_settings,
        bench.views.save_pulse_table,
    ):
        action()
    assert bench.waveform.message == "No recording is selected."
    assert not bench.heard


@pytest.mark.parametrize(
    ("pattern", "rate_hz"),
    [("acoustic/surface/*", None), ("antenna/52007/*", 40e6), ("defects/air_gap/*", 1e6)],
)
def test_measured_recordings_are_drawn_in_every_view(bench, shared, pattern, rate_hz):
    bench.show(read(min((shared / "data").glob(pattern)), rate_hz)[0])
    assert painted(bench.waveform, LIGHT.trace).sum() > 500
    assert bench.close_up.shown
    assert bench.segment.squares[1].image
    use_everything(bench)


def test_importing_the_views_loads_nothing_slow():
    code = "import sys, emilab.ui.review.views.signal_views; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"scipy.signal", "pandas", "sklearn", "matplotlib", "miniaudio"} & set(loaded)


def test_the_views_never_ask_for_more_than_a_laptop_has(bench):
    assert Board(bench.review, bench.do).minimumSizeHint().width() < 800
    for recording in (pulse_train(), simulate_line("an3", 1).recording):
        bench.show(recording)
        bench.mark(Span(0, 5000))
        bench.settle()
        assert bench.views.minimumSizeHint().width() < 800
