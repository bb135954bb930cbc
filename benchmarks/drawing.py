"""Drawing.

The views alone, at the size that they have on a 1366 × 768 screen, with simulated signals. A journey pans over
half the signal and then zooms to 100 samples. Its figure is the 95th percentile of a frame's time.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QApplication

from benchmarks.timing import Figure
from emilab.core.label import Label, new_id, now
from emilab.core.recording import Recording, RecordingInfo
from emilab.project.edits import put_label
from emilab.project.project import Project
from emilab.simulate.emi import EMI_CLASSES, simulate_emi
from emilab.simulate.line import simulate_line
from emilab.ui.review.views.signal_views import SignalViews
from emilab.ui.theme import apply_theme
from emilab.workflows.review.state import Review

clock = time.perf_counter
SPANS = 10_000


def wait_until(done: Callable[[], bool]) -> float:
    """Return the longest time, in ms, for which the window did not answer."""
    longest = 0.0
    while not done():
        start = clock()
        time.sleep(0.001)
        QApplication.processEvents()
        longest = max(longest, clock() - start)
    return longest * 1e3


def painted_ms(change: Callable[..., object], *arguments: object) -> float:
    start = clock()
    change(*arguments)
    # A graphics view asks for its repaint in one round of events, and gets it in the next.
    QApplication.processEvents()
    QApplication.processEvents()
    return (clock() - start) * 1e3


def add(views: SignalViews, recording: Recording) -> RecordingInfo:
    info = views.review.project.stage(recording, recording.name)
    views.review.project.add([info])
    views.review.follow_project()
    return info


def long_emi(minutes: int) -> Recording:
    piece = simulate_emi("Minor PD", minutes, duration_s=60)
    return replace(
        piece, signals=(replace(piece.signals[0], stored=np.tile(piece.signals[0].stored, minutes)),)
    )


def select(views: SignalViews, info: RecordingInfo) -> None:
    views.review.go_to(info.id)
    views.show_review()


def journey_ms(move: Callable[[float, float], object], length: int) -> str:
    """Return the figure of that one of three journeys which other programs disturbed least."""
    stops = [(left, left + length / 2) for left in np.linspace(0, length / 2, 30)]
    stops += [((length - width) / 2, (length + width) / 2) for width in np.geomspace(length, 100, 30)]
    return f"{min(np.percentile([painted_ms(move, *stop) for stop in stops], 95) for _ in range(3)):.1f} ms"


def shown_journey_ms(views: SignalViews, info: RecordingInfo) -> str:
    select(views, info)
    wait_until(views.is_idle)
    return journey_ms(views.timeline.show, info.length)


def peer_journey_ms(views: SignalViews, recording: Recording) -> str:
    """The peer gets the stored integers, its fastest case, and has no markers, overview or height to keep up."""
    plot = pg.PlotWidget()
    plot.resize(views.waveform.size())
    plot.show()
    for signal in recording.signals:
        curve = plot.plot(signal.stored)
        curve.setDownsampling(auto=True, method="peak")
        curve.setClipToView(True)
        curve.setSkipFiniteCheck(True)
    painted_ms(plot.disableAutoRange)
    figure = journey_ms(lambda *stop: plot.setXRange(*stop, padding=0), recording.length)
    plot.close()
    return f"{figure}: pyqtgraph's peak downsampling"


def next_recording_ms(views: SignalViews, recordings: list[Recording]) -> str:
    frames = []
    for info in [add(views, recording) for recording in recordings] * 3:
        views.prefetch([info])
        wait_until(views.context.analyser.is_resting)
        frames.append(painted_ms(select, views, info))
    return f"{np.median(frames):.0f} ms, at most {max(frames):.0f} ms"


def with_spans(views: SignalViews) -> RecordingInfo:
    info, project = add(views, simulate_emi("PD", 99)), views.review.project
    classes, step = project.snapshot.active_classes("emi"), info.length // SPANS
    labels = (
        Label(new_id(), info.id, 0, classes[n % 2].id, n * step, n * step + step // 2, project.expert, now())
        for n in range(SPANS)
    )
    project.commit("Label", map(put_label, labels))
    return info


def hour_long(views: SignalViews) -> Iterator[Figure]:
    info = add(views, long_emi(60))
    start = time.perf_counter()
    stall = max(painted_ms(select, views, info), wait_until(lambda: views.context.shown is not None))
    waveform_s = time.perf_counter() - start
    stall = max(stall, wait_until(views.is_idle))
    times = f"waveform in {waveform_s:.2f} s, all in {time.perf_counter() - start:.1f} s"
    yield Figure("Open an hour at 24 kHz", f"{times}, longest pause {stall:.0f} ms")
    count = len(views.context.shown.pulses)
    yield Figure(
        f"Step to the next segment, among its {count:,} pulses", f"{painted_ms(views.step_segment, 1):.0f} ms"
    )


def measure(views: SignalViews) -> Iterator[Figure]:
    emi = [simulate_emi(name, 1) for name in EMI_CLASSES]
    lines = [simulate_line(f"an{number}", number, rate_hz=40e6).recording for number in range(4)]
    yield Figure("Draw the next EMI recording of 10 s in all views", next_recording_ms(views, emi))
    yield Figure("Draw the next capture of 3 × 800,000 samples", next_recording_ms(views, lines))
    for name, recording in (("3 × 800,000 samples", lines[0]), ("10 minutes at 24 kHz", long_emi(10))):
        ours = shown_journey_ms(views, add(views, recording))
        yield Figure(f"Pan and zoom over {name}", ours, peer_journey_ms(views, recording))
    yield Figure(f"Pan and zoom over {SPANS:,} labelled spans", shown_journey_ms(views, with_spans(views)))
    yield from hour_long(views)


def figures() -> Iterator[Figure]:
    apply_theme(QApplication.instance() or QApplication([]), "light")
    with tempfile.TemporaryDirectory() as folder, Project.open(Path(folder) / "p", create=True) as project:
        views = SignalViews(Review(project), lambda change: (change(), views.show_review()))
        views.resize(800, 690)
        views.show()
        yield from measure(views)
        views.shutdown()
        views.close()
