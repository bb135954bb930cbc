"""How fast the views draw, at the size they have on a 1366 × 768 screen. All signals are simulated."""

import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication

from benchmarks.timing import show
from emilab.core.recording import Recording, RecordingInfo, Signal, Span
from emilab.project.project import Project
from emilab.simulate.emi import EMI_CLASSES, simulate_emi
from emilab.simulate.line import simulate_line
from emilab.ui.plots.waveform_scene import Markers
from emilab.ui.review.views.signal_views import SignalViews
from emilab.ui.theme import apply_theme
from emilab.workflows.review.state import Review

clock = time.perf_counter
MARKERS = 10_000


def wait_until(done: Callable[[], bool]) -> float:
    """Gives the longest time, in ms, for which the window did not answer."""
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


def add(project: Project, recording: Recording) -> RecordingInfo:
    info = project.stage(recording, recording.name)
    project.add([info])
    return info


def long_emi(minutes: int) -> Recording:
    piece = simulate_emi("Minor PD", minutes, duration_s=60)
    return replace(
        piece, signals=(replace(piece.signals[0], stored=np.tile(piece.signals[0].stored, minutes)),)
    )


def select(views: SignalViews, info: RecordingInfo) -> None:
    views.review.go_to(info.id)
    views.show_review()


def journey(length: int) -> Iterator[tuple[float, float]]:
    """Half the frames pan with half the signal in view, and half zoom from all of it to 100 samples."""
    for left in np.linspace(0, length / 2, 40):
        yield left, left + length / 2
    for width in np.geomspace(length, 100, 40):
        yield (length - width) / 2, (length + width) / 2


def calmest_journey(move: Callable[[float, float], object], length: int) -> list[float]:
    """Each frame's time, on that of three journeys which other programs disturbed least."""
    return min(([painted_ms(move, *view) for view in journey(length)] for _ in range(3)), key=sum)


def pan_and_zoom(views: SignalViews, project: Project, name: str, recording: Recording) -> float:
    info = add(project, recording)
    select(views, info)
    wait_until(views.is_idle)
    samples = np.sort(np.random.default_rng(0).integers(0, info.length, MARKERS))
    views.waveform.change(markers=dict.fromkeys(info.channels, Markers(samples[::2], samples[1::2])))
    frames = calmest_journey(views.timeline.show, info.length)
    slow = np.percentile(frames, 95)
    figure = f"{np.mean(frames):.1f} ms, and {slow:.1f} ms at the 95th percentile"
    show(f"Pan and zoom, {name}, {MARKERS:,} markers", figure, "16 ms a frame", slow <= 16)
    return float(np.mean(frames))


def peak_downsampling_ms(views: SignalViews, signal: Signal, markers: int) -> float:
    """The peer gets the stored integers, its fastest case, and has no overview or height to keep up."""
    plot = pg.PlotWidget()
    plot.resize(views.waveform.size())
    plot.show()
    curve = plot.plot(signal.stored)
    curve.setDownsampling(auto=True, method="peak")
    curve.setClipToView(True)
    curve.setSkipFiniteCheck(True)
    samples = np.sort(np.random.default_rng(0).integers(0, len(signal), markers))
    plot.addItem(pg.ScatterPlotItem(samples, signal.stored[samples], symbol="t", size=7, pen=None))
    painted_ms(plot.disableAutoRange)
    frames = calmest_journey(lambda *view: plot.setXRange(*view, padding=0), len(signal))
    plot.close()
    return float(np.mean(frames))


def next_recording(views: SignalViews, project: Project, name: str, recordings: list[Recording]) -> None:
    infos, frames = [add(project, recording) for recording in recordings], []
    for info in infos * 4:
        views.prefetch([info])
        wait_until(views.board.analyser.is_resting)
        frames.append(painted_ms(select, views, info))
        assert views.is_idle()
    slow = np.percentile(frames, 95)
    figure = f"{np.median(frames):.1f} ms, and {slow:.1f} ms at the 95th percentile"
    show(f"A prefetched {name} drawn in all views", figure, "30 ms", slow <= 30)


def hour_long(views: SignalViews, project: Project) -> None:
    info = add(project, long_emi(60))
    start = time.perf_counter()
    stall = painted_ms(select, views, info)
    stall = max(stall, wait_until(lambda: views.board.traces is not None))
    waveform_s = time.perf_counter() - start
    stall = max(stall, wait_until(views.is_idle))
    figure = f"waveform in {waveform_s:.2f} s, all in {time.perf_counter() - start:.1f} s"
    show("An hour at 24 kHz", f"{figure}, longest pause {stall:.0f} ms", "no freeze", stall < 200)
    table = views.board.bottom.table
    count = table.pulses.rowCount()
    show(f"Step to the next of its {count:,} pulses", f"{painted_ms(views.step_pulse, 1):.0f} ms")
    views.review.narrow(span=Span(0, table.pulses.sample_in(100_000)))
    views.show_review()
    wait_until(views.is_idle)
    slowest = max(painted_ms(table.sortByColumn, column, Qt.SortOrder.DescendingOrder) for column in range(6))
    show(
        f"Sort {table.pulses.rowCount():,} pulses, slowest column",
        f"{slowest:.0f} ms",
        "100 ms",
        slowest <= 100,
    )


def many_recordings(views: SignalViews, project: Project, count: int = 1200) -> None:
    infos = [project.stage(simulate_emi("PD", seed, duration_s=0.25), "") for seed in range(count)]
    project.add(infos)
    resident_mb = []
    for info in infos:
        select(views, info)
        wait_until(views.is_idle)
        resident_mb.append(
            resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
        )
    growth = resident_mb[-1] - resident_mb[200]
    show(f"Peak memory, from recording 200 to {count:,}", f"{growth:+.1f} MB", "no growth", growth < 5)


def shut_down(views: SignalViews, project: Project) -> None:
    select(views, add(project, long_emi(20)))
    until = time.perf_counter() + 0.5
    wait_until(lambda: time.perf_counter() > until)
    start = time.perf_counter()
    views.shutdown()
    seconds = time.perf_counter() - start
    show("Shut down during an analysis", f"{seconds:.2f} s", "1 s", seconds <= 1)


def drawing(views: SignalViews, project: Project) -> None:
    emi = [simulate_emi(name, 1) for name in EMI_CLASSES]
    lines = [simulate_line(f"an{number}", number, rate_hz=40e6).recording for number in range(7)]
    next_recording(views, project, "EMI recording of 10 s", emi)
    next_recording(views, project, "capture of 3 × 800,000 samples", lines)
    pan_and_zoom(views, project, "3 × 800,000 samples", lines[0])
    long = long_emi(10)
    ours = pan_and_zoom(views, project, "10 minutes at 24 kHz", long)
    peer, bare = (peak_downsampling_ms(views, long.signals[0], markers) for markers in (MARKERS, 0))
    show("Against pyqtgraph's peak downsampling, same markers", f"{peer / ours:.1f}×", "4×", peer >= 4 * ours)
    show("Against its curve alone, without markers", f"{bare / ours:.1f}×", "4×", bare >= 4 * ours)


def main(*parts: Callable[[SignalViews, Project], None]) -> None:
    app = QApplication([])
    apply_theme(app, "light")

    def ask(change: Callable[[], object]) -> None:
        change()
        views.show_review()

    with tempfile.TemporaryDirectory() as folder, Project.open(Path(folder) / "p", create=True) as project:
        views = SignalViews(Review(project), ask)
        views.resize(800, 690)
        views.show()
        for part in parts:
            part(views, project)
        views.shutdown()


if __name__ == "__main__":
    # Memory comes first, before larger recordings have raised the peak.
    main(many_recordings, drawing, hour_long, shut_down)
