"""SIGKILL while an expert saves labels, sources, assessments and scans, and other work goes on beside that."""

import csv
import os
import random
import signal
import sys
import threading
import time
from collections import Counter
from functools import partial

import numpy as np
import soundfile

from emilab.core.asset import Asset, Visit
from emilab.core.label import new_id, now
from emilab.core.scan import Scan, Trace
from emilab.core.source import Source
from emilab.project import edits
from emilab.project.project import Project
from emilab.workflows.assets.assessments import assess, current_assessments
from emilab.workflows.expert import open_as_expert
from emilab.workflows.review.labelling import source_labels, storing
from emilab.workflows.review.state import Review
from tests.killing.victim import check_store, command, run_forked
from tests.projects import infos_of, make_label, make_project, noise

ACTIVITIES = ("nothing else", "import", "merge", "merge undo", "export")
LABELLED, BATCH = 12, 6
VISIT = Visit(Asset("North", "T1"), "2026-05-01")


def run_rounds(folder, numbers, chance, tally):
    rows = [*((noise(n), "PD") for n in range(LABELLED)), (noise(LABELLED), None)]
    with make_project(folder / "project", rows) as project:
        ids = list(project.snapshot.recordings)
    # Loads every library once, so that the kills land in the work itself.
    for number, activity in enumerate(ACTIVITIES[1:], 1_000_000):
        assert not next(jobs(activity, folder, number))()
    for number in numbers:
        activity, before = ACTIVITIES[number % len(ACTIVITIES)], held(folder, ids)
        work = partial(victim, folder, ids, list(jobs(activity, folder, number)), chance.random())
        ending = run_forked(work, chance.uniform(0.02, 0.4))
        assert ending.code == -signal.SIGKILL, "it ended before it was killed"
        said = [line.split() for line in ending.errors.splitlines() if line.startswith("> ")]
        words = Counter(words[1] for words in said)
        tally.update(f"{key.partition('/')[0]}s saved" for _, word, key, _ in said if word == "saved")
        tally[f"kills during {activity if words['busy'] > words['rested'] else ACTIVITIES[0]}"] += 1
        tally["kills that left a journal"] += (folder / "project" / "project.sqlite-journal").exists()
        assert not words["failed"], ending.errors
        check(folder, ids, said, before)


def jobs(activity, folder, round_number):
    """Prepare the files, and yield the jobs that the victim does one after another."""
    project, work = folder / "project", folder / f"round-{round_number}"
    work.mkdir()
    for number in range(6):
        batch = [noise([round_number, number, n], length=50_000) for n in range(BATCH)]
        other = work / str(number)
        if activity == "import":
            other.mkdir()
            for n, recording in enumerate(batch):
                soundfile.write(other / f"{n}.wav", recording.signals[0].stored, 24000)
            yield partial(command, "add", project, other, "--labels-from-folders", "--new-classes")
        elif activity == "export":
            yield from (partial(command, "export", project, work / f"{number}-{n}.csv") for n in range(10))
        elif activity.startswith("merge"):
            make_project(other, [(recording, "PD") for recording in batch], expert="bob").close()
            yield partial(command, "merge", project, other)
            if activity == "merge undo":
                yield from [partial(undo_and_redo, project)] * 50


def undo_and_redo(folder):
    with open_as_expert(folder) as project:
        assert project.undo().is_merge and project.redo().is_merge


def say(word, key="-", value="-"):
    os.write(sys.stderr.fileno(), f"> {word} {key} {value}\n".encode())


def victim(folder, ids, to_do, seed):
    """Say `trying` before each edit and `saved` after it, which is when the window would say so."""
    chance = random.Random(seed)
    review = Review(Project.open(folder / "project", expert="ann"))

    def work():
        for job in to_do:
            say("busy")
            say("failed" if job() else "rested")

    threading.Thread(target=work).start()
    while True:
        key, value, save = chance.choice([label, source, assessment, scan])(review, ids, chance)
        say("trying", key, value)
        save()
        say("saved", key, value)
        time.sleep(0.002 if to_do else 0)


def label(review, ids, chance):
    chosen, item = chance.choice(ids[:LABELLED]), chance.choice(review.project.snapshot.active_classes("emi"))
    review.go_to(chosen)
    return f"label/{chosen}", item.id, partial(review.assign, item.id)


def source(review, ids, chance):
    """It takes the place of the source before it, whose label goes in the same step."""
    project = review.project
    new = Source(new_id(), ids[LABELLED], 0, tuple(range(0, 4000, 20)), "ann", now())
    named = make_label(project, project.snapshot.recordings[new.recording_id], "PD", source_id=new.id)
    changes = [*storing(project.snapshot, new), edits.put_label(named)]
    return "source", new.id, partial(project.commit, "Label a source", changes)


def assessment(review, ids, chance):
    text = new_id()
    return "assessment", text, partial(assess, review.project, VISIT, "high", text, "")


def scan(review, ids, chance):
    hz = np.linspace(1e5, 1e8, 2000)
    trace = Trace("Peak", "Peak", "dBuV", hz, np.full(len(hz), chance.uniform(0, 60)))
    info = review.project.stage_scan(Scan((trace,)), "scan.csv")
    return f"scan/{info.id}", "stored", partial(review.project.commit, "Add a scan", edits.put_record(info))


def held(folder, ids):
    """Return what the project holds, by the keys and values that the victim says."""
    with Project.open(folder / "project") as project:
        snapshot = project.snapshot
        merged = [info for info in infos_of(project) if info.name.startswith("noise-[")]
    assert len(merged) % BATCH == 0 and all(info.id in snapshot.labels for info in merged), "half a merge"
    found = {f"scan/{key}": "stored" for key in snapshot.scans}
    for key in ids[:LABELLED]:
        (only,) = snapshot.labels[key]
        found[f"label/{key}"] = only.class_id
    if snapshot.sources:
        (only,) = snapshot.sources.values()
        assert len(source_labels(snapshot, only)) == len(snapshot.labels[ids[LABELLED]]) == 1, "half a source"
        found["source"] = only.id
    if snapshot.assessments:
        (only,) = current_assessments(snapshot)[VISIT]
        found["assessment"] = only.recommendation
    return found


def check(folder, ids, said, before):
    allowed = {key: {value} for key, value in before.items()}
    for _, word, key, value in said:
        if word == "trying":
            allowed.setdefault(key, {None}).add(value)
        elif word == "saved":
            allowed[key] = {value}
    found = held(folder, ids)
    assert all(found.get(key) in values for key, values in allowed.items()), "saved work is lost"
    check_store(folder / "project")
    for table in folder.glob("round-*/[0-9]*.csv"):
        with table.open(encoding="utf-8-sig", newline="") as file:
            rows = list(csv.DictReader(file))
        assert {row["recording_id"] for row in rows} >= set(ids[:LABELLED]) and None not in rows[-1].values()
        table.unlink()
