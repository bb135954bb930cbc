"""Snapshots held in memory, and a method whose answers are plain to see, for tests and benchmarks."""

import hashlib
from dataclasses import replace
from types import SimpleNamespace

from emilab.core.label import Label
from emilab.core.profile import LabelClass, class_id
from emilab.core.progress import Progress
from emilab.core.recording import RecordingInfo, SignalInfo
from emilab.core.snapshot import Snapshot
from emilab.learn.parallel import Cores
from emilab.learn.results import Predictions, Request
from emilab.learn.training.trainer import Trainer


class MemoryCache(dict):
    def put(self, key, array):
        self[key] = array


def describe(recording, profile="emi"):
    """Its id follows from its name."""
    signals = tuple(SignalInfo(one.name, one.unit, one.scale, one.offset, False) for one in recording.signals)
    key = hashlib.sha256(recording.name.encode()).hexdigest()[:32]
    return RecordingInfo(
        key,
        recording.name,
        "",
        "",
        recording.rate_hz,
        recording.length,
        profile,
        False,
        signals,
        recording.details,
    )


def snapshot_of(rows, class_names=None, harmless=(), profile="emi"):
    """Each row is a Recording with a name of its own, and a class name or None."""
    infos = [describe(recording, profile) for recording, _ in rows]
    samples = {info.id: recording for info, (recording, _) in zip(infos, rows, strict=True)}
    names = class_names or sorted({name for _, name in rows if name})
    classes = [
        LabelClass(class_id(profile, name), profile, name, harmful=name not in harmless) for name in names
    ]
    snapshot = Snapshot(
        0,
        {item.id: item for item in classes},
        {info.id: info for info in infos},
        {},
        {},
        {},
        SimpleNamespace(load=lambda info: samples[info.id]),
    )
    return relabelled(snapshot, {info.id: name for info, (_, name) in zip(infos, rows, strict=True) if name})


def label(info, name, channel=0, span=(None, None), **fields):
    key = f"{info.id} {channel} {span} {name}"
    return Label(key, info.id, channel, class_id(info.profile, name), *span, "ann", "")._replace(**fields)


def relabelled(snapshot, changes):
    """`changes` gives, by recording id, a class name for all its signals or else a list of labels."""
    labels = dict(snapshot.labels)
    for key, change in changes.items():
        info = snapshot.recordings[key]
        whole = isinstance(change, str)
        labels[key] = (
            tuple(label(info, change, channel) for channel in info.channels) if whole else tuple(change)
        )
    return replace(snapshot, revision=snapshot.revision + 1, labels=labels)


def new_trainer(cache=None):
    return Trainer(MemoryCache() if cache is None else cache, Cores())


def train(snapshot, method="fingerprint", split="auto", trainer=None, earlier=(), **options):
    """The last scores, or what is needed instead, and the suggestions."""
    request = Request(method, split, Request(method).options._replace(**options))
    last = {
        isinstance(one, Predictions): one
        for one in (trainer or new_trainer()).run(snapshot, request, Progress(), earlier)
    }
    return last[False], last[True]
