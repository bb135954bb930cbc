"""What training hands a method, built by hand. An example is a bag and its class index."""

import numpy as np

from emilab.core.progress import Progress
from emilab.learn.dataset import Dataset


def bags_of(method, recording):
    return method.extract(recording, None, Progress())


def examples_of(method, recording, classes, loads=None):
    """`loads` gets the recording's name each time that its samples are loaded."""

    def load():
        if loads is not None:
            loads.append(recording.name)
        return recording

    return [
        (bag._replace(recording_id=recording.name, channel=channel, load=load), index)
        for channel, (bag, index) in enumerate(zip(bags_of(method, recording), classes, strict=True))
    ]


def dataset(examples, harmful=(False, True, True)):
    bags, classes = zip(*examples, strict=True)
    targets, every = np.eye(len(harmful), dtype=np.int8)[list(classes)], np.arange(len(bags))
    return Dataset(list(bags), targets, np.ones(len(bags)), every, every, np.array(harmful))


def answers(fitted, data):
    return fitted.predict(data.bags).probabilities.argmax(axis=1)
