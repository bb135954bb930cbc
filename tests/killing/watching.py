"""SIGKILL while `emilab watch` takes captures. Over all runs, each is added once and gets one line a phase."""

import io
import json
from collections import Counter
from contextlib import redirect_stdout
from datetime import datetime, timedelta
from functools import partial
from unittest.mock import patch

from emilab.formats.audio import write_audio
from emilab.project.project import Project
from emilab.simulate.emi import simulate_emi
from emilab.workflows.watching import arrivals, watcher
from tests.killing.victim import check_store, command, run_forked
from tests.projects import infos_of, make_project

CLASSES, PHASES = ("PD", "Random noise"), ("L1", "L2", "L3")
CAPTURES_PER_ROUND = 3


def make_trained(folder):
    rows = [(simulate_emi(name, seed, duration_s=1), name) for seed, name in enumerate(CLASSES * 6)]
    make_project(folder, rows).close()


def write_capture(inbox, number):
    """Return its time."""
    time = datetime(2026, 11, 2) + timedelta(hours=number)
    (inbox / "S1").mkdir(parents=True, exist_ok=True)
    for n, phase in enumerate(PHASES):
        recording = simulate_emi(CLASSES[n % 2], 100 + 3 * number + n, duration_s=1)
        write_audio(inbox / "S1" / f"{time:%Y-%m-%d_%H}_{phase}.wav", recording, 16)
    return f"{time:%Y-%m-%dT%H}"


def watch_once(project, inbox):
    with (
        patch.object(arrivals, "SETTLED_AFTER_S", 0.01),
        patch.object(watcher, "SETTLED_AFTER_S", 0.01),
        patch.object(watcher, "desktop_notice"),
    ):
        return command("watch", project, inbox, "--once", "--json", "--pattern", "{asset}/{time}_{phase}")


def run_rounds(folder, numbers, chance, tally):
    make_trained(folder / "project")
    # Loads every library and fills the cache, so that the kills land in the watching itself.
    with redirect_stdout(io.StringIO()):
        assert not command("evaluate", folder / "project", "--json")
    watch = partial(watch_once, folder / "project", folder / "in")
    times, lines = [], []

    def arrive():
        times.extend(write_capture(folder / "in", len(times)) for _ in range(CAPTURES_PER_ROUND))

    def run(after_s=None):
        ending = run_forked(watch, after_s)
        assert ending.code in (-9, 0, 3), ending.errors
        lines.extend(map(json.loads, ending.out.splitlines()))
        return ending

    arrive()
    took_s = run().took_s
    for _ in numbers:
        if len(lines) >= len(PHASES) * (len(times) - CAPTURES_PER_ROUND):
            arrive()
        ending = run(chance.uniform(0, took_s))
        tally[
            "ended first" if ending.code >= 0 else f"kills {'after' if ending.out else 'before'} a verdict"
        ] += 1
    run()
    assert all(line["label"] for line in lines)
    told = Counter((line["time"][:13], line["signal"]) for line in lines)
    wanted = Counter((time, phase) for time in times for phase in PHASES)
    assert told == wanted, f"repeated: {told - wanted}, lost: {wanted - told}"
    with Project.open(folder / "project") as project:
        added = [info for info in infos_of(project) if info.details.asset == "S1"]
    assert sorted(info.details.time[:13] for info in added) == times, "a capture is missing or there twice"
    check_store(folder / "project")
    tally["captures"] += len(times)
