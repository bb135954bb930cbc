"""Kills a process at random moments while it labels and imports, merges or exports, and checks what is left.

Run as `python -m tests.killing KILLS [SEED]`. It forks, so that no kill waits for Python to start.
"""

import csv
import os
import random
import signal
import sqlite3
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing
from itertools import count
from pathlib import Path

import soundfile

from emilab.cli.app import run
from emilab.core.identity import compacted, recording_id
from emilab.project.project import Project
from emilab.workflows.review.state import Review
from tests.projects import infos_of, make_project, noise

ACTIVITIES = ("label", "import", "merge", "export")
KILLS_PER_PROJECT = 8
LABELLED = 12


def commands(activity, folder, round_number):
    """Prepares the files, and gives the commands that the victim runs one after another."""
    project, work = folder / "project", folder / f"round-{round_number}"
    work.mkdir()
    batches = [[noise([round_number, batch, n], length=50_000) for n in range(6)] for batch in range(6)]
    for number, batch in enumerate(batches):
        if activity == "import":
            (work / str(number)).mkdir()
            for n, recording in enumerate(batch):
                soundfile.write(work / str(number) / f"{n}.wav", recording.signals[0].stored, 24000)
            yield ["add", project, work / str(number), "--labels-from-folders", "--new-classes"]
        elif activity == "merge":
            make_project(work / str(number), [(recording, "PD") for recording in batch], expert="bob").close()
            yield ["merge", project, work / str(number)]
        elif activity == "export":
            yield from (["export", project, work / f"{number}-{n}.csv"] for n in range(10))


def victim(folder, to_run, pipe, seed):
    """Writes `trying` before each label and `saved` after it, which is when the window would say so."""
    sys.stdout = Path(os.devnull).open("w")  # noqa: SIM115 (it ends with the process)
    choice = random.Random(seed).choice
    review = Review(Project.open(folder / "project", expert="ann"))
    ids, classes = review.queue.ids[:LABELLED], review.project.snapshot.active_classes("emi")

    def work():
        for command in to_run:
            os.write(pipe, b"busy - -\n")
            code = run([str(word) for word in command])
            os.write(pipe, b"failed - -\n" if code else b"rested - -\n")

    threading.Thread(target=work).start()
    for _ in count():
        chosen, item = choice(ids), choice(classes)
        review.go_to(chosen)
        os.write(pipe, f"trying {chosen} {item.id}\n".encode())
        review.assign(item.id)
        os.write(pipe, f"saved {chosen} {item.id}\n".encode())
        time.sleep(0.002 if to_run else 0)


def kill_once(folder, to_run, seed):
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            victim(folder, to_run, writing, seed)
        finally:
            os._exit(1)
    os.close(writing)
    with os.fdopen(reading) as pipe:
        lines = [pipe.readline()]
        time.sleep(random.Random(seed).uniform(0, 0.15))
        os.kill(child, signal.SIGKILL)
        assert os.WIFSIGNALED(os.waitpid(child, 0)[1]), "it ended before it was killed"
        return [line.split() for line in lines + pipe.readlines()]


def check(folder, said, expected):
    allowed = {key: {class_id} for key, class_id in expected.items()}
    for word, key, class_id in said:
        assert word != "failed"
        if word == "trying":
            allowed[key].add(class_id)
        elif word == "saved":
            allowed[key] = {class_id}
    with Project.open(folder / "project") as project, tempfile.TemporaryDirectory() as scratch:
        snapshot = project.snapshot
        for key in expected:
            (label,) = snapshot.labels[key]
            assert label.class_id in allowed[key], "a saved label is lost"
            expected[key] = label.class_id
        assert all(recording_id(compacted(snapshot.load(info))) == info.id for info in infos_of(project))
        merged = [info for info in infos_of(project) if info.name.startswith("noise-[")]
        assert len(merged) % 6 == 0 and all(info.id in snapshot.labels for info in merged), "half a merge"
        with Project.open(scratch, create=True) as replayed:
            replayed.take_in("", project.log_entries(), [], project.folder)
            assert replayed.snapshot.labels == snapshot.labels, "the log and the tables differ"
    with closing(sqlite3.connect(folder / "project" / "project.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    for table in folder.glob("round-*/[0-9]*.csv"):
        with table.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        assert {row["recording_id"] for row in rows} >= expected.keys() and None not in rows[-1].values()


def main(kills, seed=0):
    tally = Counter()
    for first in range(0, kills, KILLS_PER_PROJECT):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            with make_project(folder / "project", [(noise(n), "PD") for n in range(LABELLED)]) as project:
                expected = {key: labels[0].class_id for key, labels in project.snapshot.labels.items()}
            if not first:
                # Loads every library once, so that the kills land in the work itself.
                for number, activity in enumerate(ACTIVITIES[1:], 1_000_000):
                    assert run([str(word) for word in next(commands(activity, folder, number))]) == 0
            for number in range(first, min(first + KILLS_PER_PROJECT, kills)):
                activity = ACTIVITIES[number % len(ACTIVITIES)]
                said = kill_once(folder, list(commands(activity, folder, number)), f"{seed}/{number}")
                words = Counter(word for word, *_ in said)
                tally["labels shown as saved"] += words["saved"]
                tally[f"kills during {activity if words['busy'] > words['rested'] else 'label'}"] += 1
                tally["kills that left a journal"] += (folder / "project" / "project.sqlite-journal").exists()
                check(folder, said, expected)
    print(f"{kills} kills, nothing lost: {dict(tally)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
