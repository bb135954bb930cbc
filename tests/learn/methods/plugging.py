"""What the engine hands a method, built by hand."""

import numpy as np

from emilab.core.progress import Progress
from emilab.learn.method import FitTask, Item, SampleSource


class Cache(dict):
    def put(self, key, array):
        self[key] = array.copy()


def make_task(harmful=(False, True, True), *, cache=None, progress=None, class_weights=False):
    progress = progress or Progress()

    def in_turn(work, jobs):
        return (work(job, progress) for job in jobs)

    return FitTask(np.array(harmful), class_weights, Cache() if cache is None else cache, in_turn, progress)


def rows_of(method, recording):
    return method.extract(SampleSource(recording, None, Progress()))


def items_of(method, recording, classes, loads=None):
    """`loads` gets the recording's name each time that its samples are loaded."""

    def source(progress):
        if loads is not None:
            loads.append(recording.name)
        return SampleSource(recording, None, progress)

    name = recording.name
    return [
        Item(f"{name} {channel}", name, channel, rows.values, source, name, class_index)
        for channel, (rows, class_index) in enumerate(zip(rows_of(method, recording), classes, strict=True))
    ]


def answers(model, block):
    return model.predict(block, Progress()).scores.argmax(axis=1)
