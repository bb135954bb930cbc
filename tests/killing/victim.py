"""A process to stop. It is forked, so that no kill waits for Python to start."""

import multiprocessing
import os
import signal
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from emilab.cli.app import run
from emilab.core.identity import compacted, recording_id
from emilab.project.project import Project
from tests.projects import infos_of


class Ending(NamedTuple):
    """`code` is negative if a signal ended the process."""

    code: int
    out: str
    errors: str
    took_s: float


def command(*words):
    return run([str(word) for word in words])


def run_forked(work, after_s=None, number=signal.SIGKILL):
    """Run `work` in another process, and send it the signal unless it has ended after `after_s`."""
    forking = multiprocessing.get_context("fork")
    begun = forking.Event()
    with tempfile.NamedTemporaryFile("w") as out, tempfile.NamedTemporaryFile("w") as errors:

        def victim():
            sys.stdout, sys.stderr = out.file, errors.file
            begun.set()
            sys.exit(work())

        process = forking.Process(target=victim)
        process.start()
        begun.wait()
        start = time.monotonic()
        process.join(after_s)
        if process.exitcode is None:
            os.kill(process.pid, number)
            process.join(60)
            process.kill()
        texts = (Path(file.name).read_text() for file in (out, errors))
        ending = Ending(process.exitcode, *texts, time.monotonic() - start)
    assert ending.code is not None, "it ignored the signal"
    assert "Traceback" not in ending.errors, ending.errors
    return ending


def check_store(folder):
    """Every stored file is whole, and the tables say what the log says."""
    with Project.open(folder) as project, tempfile.TemporaryDirectory() as scratch:
        snapshot = project.snapshot
        assert all(recording_id(compacted(snapshot.load(info))) == info.id for info in infos_of(project))
        assert all(snapshot.files.load_scan(info).traces for info in snapshot.scans.values())
        with Project.open(scratch, create=True) as replayed:
            replayed.take_in("", project.log_entries(), [], project.folder)
            for field in ("recordings", "labels", "sources", "assessments", "scans"):
                assert getattr(replayed.snapshot, field) == getattr(snapshot, field), (
                    f"the log's {field} differ"
                )
    with closing(sqlite3.connect(folder / "project.sqlite")) as store:
        assert store.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
