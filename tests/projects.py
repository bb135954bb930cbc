"""Small projects for tests."""

import numpy as np

from emilab.core.label import Label, new_id, now
from emilab.core.profile import find_class
from emilab.core.recording import Details, Recording, Signal
from emilab.project import edits
from emilab.project.project import Project
from emilab.workflows.review.classes import add_class


def noise(seed, channels=1, length=4000, rate_hz=24000.0, name=None, **details):
    rows = np.random.default_rng(seed).integers(-1000, 1000, (channels, length), dtype=np.int16)
    signals = tuple(Signal(f"ch{channel}", row) for channel, row in enumerate(rows))
    return Recording(signals, rate_hz, name or f"noise-{seed}.wav", Details(**details))


def make_label(project, info, class_name, channel=0, span=(None, None), **fields):
    """A label, not yet committed. Its class is added if the project lacks it."""
    item = find_class(project.snapshot.classes.values(), info.profile, class_name)
    item = item or add_class(project, info.profile, class_name)
    return Label(new_id(), info.id, channel, item.id, *span, project.expert, now())._replace(**fields)


def make_project(folder, rows, expert="ann", profile=None):
    """An open project. Each row is a Recording and None, a class name, or a class name for each signal."""
    project = Project.open(folder, create=True, expert=expert)
    rows = [
        (project.stage(recording, recording.name or "unnamed", profile), names) for recording, names in rows
    ]
    project.add(info for info, _ in rows)
    labels = [
        make_label(project, info, name, channel)
        for info, names in rows
        for channel in info.channels
        if (name := names if names is None or isinstance(names, str) else names[channel])
    ]
    project.commit("Label", map(edits.put_label, labels))
    return project


def infos_of(project):
    return list(project.snapshot.recordings.values())


def class_named(project, name, profile="emi"):
    return find_class(project.snapshot.classes.values(), profile, name)


def label_names(project):
    """For each recording, the sorted class names of its labels."""
    snapshot = project.snapshot
    return [
        sorted(snapshot.classes[label.class_id].name for label in snapshot.labels.get(recording_id, ()))
        for recording_id in snapshot.recordings
    ]


def contents(snapshot):
    return (
        dict(snapshot.classes),
        list(snapshot.recordings.items()),
        snapshot.removed,
        snapshot.labels,
        snapshot.settings,
    )
