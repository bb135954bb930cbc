"""`pulse-pattern` beside `lz-forest`, on simulated faults over measured backgrounds and on the real faults."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks import antenna
from benchmarks.timing import show
from emilab.core.progress import Progress
from emilab.core.recording import Details, Recording, Signal
from emilab.learn.results import Request
from emilab.simulate.line import LINE_CLASSES, simulate_line
from emilab.workflows.training.runs import Trainer, evaluate
from tests.projects import make_project

_FOR_EACH_BACKGROUND = 3


def over_backgrounds():
    """Each background is an asset of its own, so the default split keeps it in one fold."""
    backgrounds = [capture for capture in antenna.captures() if not capture.faulty]
    for number in range(_FOR_EACH_BACKGROUND * len(backgrounds)):
        capture, name = backgrounds[number // _FOR_EACH_BACKGROUND], LINE_CLASSES[number % len(LINE_CLASSES)]
        line = simulate_line(
            name, number, asset=capture.name, rate_hz=antenna.RATE_HZ, background=capture.counts
        )
        yield line.recording, line.classes


def wholly_simulated():
    for number in range(12 * len(LINE_CLASSES)):
        asset, kind = divmod(number, len(LINE_CLASSES))
        line = simulate_line(LINE_CLASSES[kind], number, asset=f"line {asset}")
        yield line.recording, line.classes


def measured():
    for capture in antenna.captures():
        recording = Recording((Signal("antenna", capture.counts),), antenna.RATE_HZ, capture.name, Details())
        yield recording, "fault" if capture.faulty else "an0"


def compare(title, rows, has_target=False):
    with tempfile.TemporaryDirectory() as folder, make_project(Path(folder) / "project", rows) as project:
        errors = []
        for method in ("lz-forest", "pulse-pattern"):
            scores = evaluate(Trainer(project.cache), project.snapshot, Request(method), Progress())
            detection, wrong = scores.detection, np.count_nonzero(scores.truth != scores.answers)
            errors.append(detection.missed + detection.false_alarms)
            figure = (
                f"{detection.missed} of {detection.found + detection.missed} faults missed, "
                f"{detection.false_alarms} false alarms, {wrong} of {len(scores.truth)} in the wrong class"
            )
            show(f"{title}: {method}", figure)
    if has_target:
        figure = f"{errors[1]} against {errors[0]}"
        show(f"{title}: fault/no-fault errors", figure, "at most half", errors[1] <= errors[0] / 2)


if __name__ == "__main__":
    compare("Simulated over measured backgrounds", over_backgrounds(), has_target=True)
    compare("Simulated", wholly_simulated())
    compare("Measured, by recording", measured())
