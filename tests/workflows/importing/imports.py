"""Surveys on disk, and what a project holds after importing them."""

import zlib

import numpy as np
import soundfile

from emilab.core.progress import Progress
from emilab.workflows.importing.batch import Import
from emilab.workflows.importing.labels import import_tables, read_labels
from emilab.workflows.importing.plan import look_through, plan_entries
from emilab.workflows.importing.settings import ImportSettings


def write_signals(folder, *names, channels=1, length=2000, rate_hz=24000):
    """WAV or NPY by the suffix. The same name gives the same samples."""
    for name in names:
        rng = np.random.default_rng(zlib.crc32(name.encode()))
        samples = rng.integers(-1000, 1000, (length, channels), dtype=np.int16)
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".npy":
            np.save(path, samples[:, 0])
        else:
            soundfile.write(path, samples, rate_hz)
    return folder


def begin(project, *paths, **settings):
    settings = ImportSettings(**settings)
    return Import(project, plan_entries(look_through(paths, Progress()), settings), settings)


def add(project, *paths, new_classes=False, **settings):
    work = begin(project, *paths, **settings)
    work.copy(Progress())
    work.label([], Progress(), new_classes=new_classes)
    return work.outcome


def apply(project, path, text=None, **options):
    if text is not None:
        path.write_text(text, encoding="utf-8")
    return import_tables(project, read_labels(path), **options)


def named(project, name):
    return next(info for info in project.snapshot.recordings.values() if info.name == name)


def held(project, *fields):
    """Each label as its recording's name, its class's name and the fields asked for."""
    snapshot = project.snapshot
    return sorted(
        (info.name, snapshot.classes[label.class_id].name, *(getattr(label, field) for field in fields))
        for info in snapshot.recordings.values()
        for label in snapshot.labels.get(info.id, ())
    )
