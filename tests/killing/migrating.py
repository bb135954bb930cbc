"""SIGKILL while a project saved by emilab 0.1.0 is opened, and so upgraded."""

import shutil
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

from emilab.project.project import Project
from tests.killing.victim import run_forked

ARCHIVES = sorted(Path(__file__).parents[1].glob("project/format-1*.zip"))


def run_rounds(folder, numbers, chance, tally):
    undisturbed = []
    for archive in ARCHIVES:
        project = unpacked(archive, folder / archive.stem)
        old = dump(project / "project.sqlite")
        took_s = run_forked(partial(open_and_close, project)).took_s
        undisturbed.append((archive, old, dump(project / "project.sqlite"), took_s))
    for number in numbers:
        archive, old, new, took_s = undisturbed[number % len(undisturbed)]
        project = unpacked(archive, folder / str(number))
        run_forked(partial(open_and_close, project), chance.uniform(0, took_s))
        tally["kills that left a journal"] += (project / "project.sqlite-journal").exists()
        # In a copy, so that it is emilab that meets the journal.
        left = dump(shutil.copytree(project, folder / f"{number} as left") / "project.sqlite")
        assert left in (old, new), "half an upgrade"
        tally[f"left in the {'old' if left == old else 'new'} format"] += 1
        open_and_close(project)
        assert dump(project / "project.sqlite") == new, "it differs from an undisturbed upgrade"
        assert dump(project / "backups" / "format-1.sqlite") == old, "the backup is not the old project"


def unpacked(archive, folder):
    shutil.unpack_archive(archive, folder)
    return next(folder.rglob("project.sqlite")).parent


def open_and_close(folder):
    Project.open(folder).close()


def dump(store):
    with closing(sqlite3.connect(store)) as connection:
        checks = (
            connection.execute(f"PRAGMA {name}").fetchall() for name in ("user_version", "integrity_check")
        )
        return [*checks, *connection.iterdump()]
