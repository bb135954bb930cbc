"""The adaptive detector against the paper's chain in scipy and PyWavelets, and on long recordings."""

import time
import tracemalloc

import numpy as np
import pywt
from scipy import signal

from benchmarks import antenna
from benchmarks.timing import best_seconds, show
from emilab.core.progress import Progress
from emilab.core.recording import Recording, Signal
from emilab.dsp.pulses.detector import judge, recording_pulses, signal_pulses
from emilab.dsp.pulses.settings import PAPER
from emilab.learn.catalog import create_method
from emilab.learn.method import Options, SampleSource
from emilab.simulate.emi import simulate_emi
from emilab.simulate.line import simulate_line


def paper_chain(counts):
    """Only the filter, the denoising and the peaks: no phase, AMPs or rules."""
    sections = signal.butter(4, 10e3, "highpass", fs=antenna.RATE_HZ, output="sos")
    approximation, detail = pywt.dwt(signal.sosfiltfilt(sections, counts.astype(float)), "db4")
    sigma = np.median(np.abs(detail)) / 0.6745
    kept = pywt.threshold(detail, sigma * np.sqrt(2 * np.log(len(detail))), "hard")
    magnitude = np.abs(pywt.idwt(approximation, kept, "db4"))
    return signal.find_peaks(magnitude, 5.2 * np.median(magnitude) / 0.6745, distance=20)[0]


def against_the_paper(title, counts):
    theirs = best_seconds(lambda: paper_chain(counts))
    ours = best_seconds(lambda: signal_pulses(counts, antenna.RATE_HZ))
    figure = f"{ours * 1e3:.1f} ms against {theirs * 1e3:.1f} ms: {theirs / ours:.1f}×"
    show(f"Pulses of 800,000 samples, {title}, against the paper's chain", figure, "1×", ours <= theirs)


def features(recording):
    method = create_method("pulse-pattern", Options())
    per_s = len(recording.signals) / best_seconds(
        lambda: method.extract(SampleSource(recording, None, Progress()))
    )
    show("pulse-pattern's features, 800,000 samples", f"{per_s:.0f} signals a second", "25", per_s >= 25)


def an_hour():
    minute = simulate_emi("PD", 1, duration_s=60)
    (part,) = minute.signals
    hour = Recording((Signal(part.name, np.tile(part.stored, 60), part.unit, part.scale),), minute.rate_hz)
    tracemalloc.start()
    started = time.perf_counter()
    count = len(recording_pulses(hour)[0].pulses)
    seconds, peak = time.perf_counter() - started, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    show(
        "Pulses and mains of an hour at 24 kHz",
        f"{seconds:.1f} s and {peak / 1e6:.0f} MB for {count:,} pulses",
    )


if __name__ == "__main__":
    by_name = {capture.name: capture.counts for capture in antenna.captures()}
    against_the_paper("measured", by_name["DP19/500945.npy"])
    against_the_paper("measured and clipping", by_name["52007/575923.npy"])
    line = simulate_line("an6", 1, rate_hz=antenna.RATE_HZ).recording
    against_the_paper("simulated", line.signals[0].stored)
    features(line)
    found = recording_pulses(line)
    show("New verdicts for three phases", f"{best_seconds(lambda: judge(found, PAPER)) * 1e3:.1f} ms")
    an_hour()
