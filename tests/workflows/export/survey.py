"""One small project with every kind of label, for the tests of exports and reports."""

from dataclasses import replace

import numpy as np

from emilab.core.recording import Details, Recording, Signal
from emilab.project import edits
from tests.projects import make_label, make_project, noise

NOTE = '=1+1, "µ" <b>\nsecond line'


def in_unit(recording, unit, scale=1.0):
    return replace(
        recording, signals=tuple(replace(item, unit=unit, scale=scale) for item in recording.signals)
    )


def flat(value, length=4000, name="flat.wav"):
    return Recording((Signal("ch0", np.full(length, value, np.int16)),), 24000.0, name, Details())


def commit_labels(project, *labels):
    project.commit("Label", map(edits.put_label, labels))


def named(project):
    return {info.name: info for info in project.snapshot.recordings.values()}


def make_survey(folder):
    """a0 to a11 are PD (even) and Corona (odd), on six assets. The others are named for their state."""
    plain = [
        (
            in_unit(noise(n, length=4500, name=f"a{n}.wav", asset=f"T{n // 2}"), "mV", 0.5),
            ("PD", "Corona")[n % 2],
        )
        for n in range(12)
    ]
    names = ("unsure", "mixed", "disputed", "bulk", "short", "=1+1", "unlabelled")
    others = [(in_unit(noise(20 + n, name=f"{name}.wav"), "µV"), None) for n, name in enumerate(names)]
    project = make_project(folder, plain + others)
    infos = named(project)

    def label(name, class_name, **fields):
        return make_label(project, infos[f"{name}.wav"], class_name, **fields)

    commit_labels(
        project,
        label("unsure", "PD", certainty="unsure"),
        label("mixed", "PD", span=(1000, 3000)),
        label("mixed", "Corona", span=(1000, 3000)),
        label("disputed", "PD"),
        label("disputed", "Arcing", expert="bo"),
        label("bulk", "PD", origin="bulk"),
        label("short", "Corona", span=(7, 10), origin="accepted"),
        label("=1+1", "PD", note=NOTE, certainty="confirmed"),
    )
    return project
