"""Drawing.

The views alone, at the size that they have on a 1366 × 768 screen, with simulated signals. A journey pans over
half the signal and then zooms to 100 samples. Its figure is the 95th percentile of a frame's time.
"""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from threading import Thread
from unittest.mock import patch

import numpy as np
import pyqtgraph as pg
from PySide6.QtWidgets import QApplication

from benchmarks.timing import Figure
from emilab.core.label import Label, new_id, now
from emilab.core.recording import Recording, RecordingInfo, Signal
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


def played(views: SignalViews) -> Iterator[Figure]:
    """Play five beeps to a PulseAudio null sink of our own, and record them there."""
    starts_s, values = np.array([0.5, 1.2, 1.7, 2.6, 3.3]), np.zeros(96_000)
    values[(starts_s * 24_000).astype(int)[:, None] + np.arange(240)] = np.arange(240) % 12 < 6
    select(views, add(views, Recording((Signal("", values),), 24_000.0, "beeps")))
    wait_until(views.is_idle)
    chunks, cursors = [], []
    views.timeline.cursor_moved.connect(
        lambda: cursors.append((time.monotonic(), views.timeline.cursor or 0))
    )
    with (
        tempfile.TemporaryDirectory() as home,
        patch.dict(os.environ, HOME=home, PULSE_SERVER=f"unix:{home}/s"),
    ):
        modules = [
            "-L",
            "module-null-sink",
            "-L",
            f"module-native-protocol-unix socket={home}/s auth-anonymous=1",
        ]
        server = Popen(
            ["pulseaudio", "-n", "--exit-idle-time=-1", "--use-pid-file=no", *modules], stderr=DEVNULL
        )
        time.sleep(2)
        options = [
            "-d",
            "null.monitor",
            "--raw",
            "--format=s16le",
            "--rate=48000",
            "--channels=1",
            "--latency-msec=5",
        ]
        recorder = Popen(["parec", *options], stdout=PIPE, bufsize=0)
        reading = iter(lambda: recorder.stdout.read(4096), b"")
        reader = Thread(target=lambda: chunks.extend((time.monotonic(), chunk) for chunk in reading))
        reader.start()
        try:
            time.sleep(2.5)
            views.toggle_playback()
            wait_until(lambda: not views.top.play.is_playing)
        finally:
            for process in (recorder, server):
                process.terminate()
                process.wait()
            reader.join()
    sound = np.abs(np.frombuffer(b"".join(chunk for _, chunk in chunks), np.int16))
    loud = np.flatnonzero(sound > sound.max() / 2)
    onsets = loud[np.diff(loud, prepend=-len(sound)) > 4800]
    heard = np.interp(
        onsets, np.cumsum([len(chunk) // 2 for _, chunk in chunks]), [when for when, _ in chunks]
    )
    apart_s = np.abs(np.interp(heard, *np.transpose(cursors)) / 24_000 - starts_s).max()
    yield Figure("The cursor against the sound at a PulseAudio sink", f"within {apart_s * 1e3:.0f} ms")


def measure(views: SignalViews) -> Iterator[Figure]:
    emi = [simulate_emi(name, 1) for name in EMI_CLASSES]
    lines = [simulate_line(f"an{number}", number, rate_hz=40e6).recording for number in range(4)]
    yield Figure("Draw the next EMI recording of 10 s in all views", next_recording_ms(views, emi))
    yield Figure("Draw the next capture of 3 × 800,000 samples", next_recording_ms(views, lines))
    for name, recording in (("3 × 800,000 samples", lines[0]), ("10 minutes at 24 kHz", long_emi(10))):
        ours = shown_journey_ms(views, add(views, recording))
        yield Figure(f"Pan and zoom over {name}", ours, peer_journey_ms(views, recording))
    yield Figure(f"Pan and zoom over {SPANS:,} labelled spans", shown_journey_ms(views, with_spans(views)))
    if shutil.which("pulseaudio"):
        yield from played(views)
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
