"""SIGTERM during each command. It leaves no draft, and what was printed as JSON is whole."""

import io
import json
import shutil
import signal
from contextlib import redirect_stdout
from functools import partial

import numpy as np
import soundfile

from emilab.cli import COMMANDS
from emilab.simulate.emi import simulate_emi
from tests.killing.victim import check_store, command, run_forked
from tests.killing.watching import make_trained, watch_once, write_capture
from tests.projects import make_project, noise


def commands(given, work):
    """Return the commands by name. They read `given`, and write in `work`."""
    project, inbox = work / "project", given / "in"
    lines = [
        ["add", project, inbox],
        ["evaluate", project, "--json"],
        ["classify", project, inbox, "--json"],
        ["pulses", given / "long.wav", "--json"],
        ["export", project, work / "sounds", "--format", "wav", "--replace"],
        ["info", given / "long.wav", "--json"],
        ["merge", project, given / "other"],
        ["assets", project, "--json"],
        ["report", project, work / "report.docx"],
        ["scan", given / "wide.wav", "--out", work / "scan.csv"],
        ["simulate", work / "survey", "--emi", 1, "--line", 0, "--seconds", 1],
    ]
    return {line[0]: partial(command, *line) for line in lines} | {
        "watch": partial(watch_once, project, inbox)
    }


def run_rounds(folder, numbers, chance, tally):
    given, start, work = (folder / name for name in ("given", "start", "work"))
    make_trained(start / "project")
    for number in range(3):
        write_capture(given / "in", number)
    make_project(given / "other", [(noise(n, length=50_000), "PD") for n in range(12)], expert="bob").close()
    soundfile.write(
        given / "long.wav", simulate_emi("PD", 1, duration_s=20).signals[0].values / 1e5, 24000, "FLOAT"
    )
    soundfile.write(given / "wide.wav", np.random.default_rng(0).normal(0, 0.1, 100_000), 1_000_000)
    with redirect_stdout(io.StringIO()):
        # An export to replace, and a filled cache.
        assert not commands(given, start)["export"]() and not commands(given, start)["evaluate"]()
    jobs, took_s = commands(given, work), {}
    assert jobs.keys() == set(COMMANDS)

    def run(name, after_s=None):
        shutil.rmtree(work, ignore_errors=True)
        shutil.copytree(start, work)
        return run_forked(jobs[name], after_s, signal.SIGTERM)

    for number in numbers:
        name = COMMANDS[number % len(COMMANDS)]
        if name not in took_s:
            whole = run(name)
            assert whole.code in (0, 3), (name, whole)
            took_s[name] = whole.took_s
        ending = run(name, chance.uniform(0, took_s[name]))
        assert ending.code in (0, 3, 128 + signal.SIGTERM, -signal.SIGTERM), (name, ending.errors)
        tally["ended first" if ending.code in (0, 3) else f"during {name}"] += 1
        left = [path for path in work.rglob(".*") if path.name.startswith((".unfinished", ".replaced"))]
        assert not left, f"{name} left {left}"
        assert (work / "sounds" / "emilab-export.sha256").exists(), "the earlier export is gone"
        if name == "watch":
            assert all(map(json.loads, ending.out.splitlines()))
        elif "--json" in jobs[name].args and ending.out:
            json.loads(ending.out)
        check_store(work / "project")
