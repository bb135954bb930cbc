"""The folder `watch/` of a project: which files have been taken, and each verdict that was given."""

import json
import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from emilab.core.errors import EmilabError, explain_os_error

_SCHEMA = """
CREATE TABLE IF NOT EXISTS folders (path BLOB PRIMARY KEY, options TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS files (path BLOB PRIMARY KEY, capture BLOB NOT NULL, version TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS files_by_capture ON files (capture);
CREATE TABLE IF NOT EXISTS captures (id TEXT PRIMARY KEY, capture BLOB NOT NULL, judged INTEGER NOT NULL);
CREATE INDEX IF NOT EXISTS captures_by_state ON captures (judged);
CREATE INDEX IF NOT EXISTS captures_by_capture ON captures (capture);
CREATE TABLE IF NOT EXISTS verdicts (
    seq INTEGER PRIMARY KEY AUTOINCREMENT, series TEXT NOT NULL, time TEXT NOT NULL, harmful INTEGER,
    in_a_row INTEGER NOT NULL, fields TEXT NOT NULL, id TEXT NOT NULL);
CREATE INDEX IF NOT EXISTS verdicts_by_series ON verdicts (series, time);
"""
_LONGEST_RUN_COUNTED = 1000
BEGUN = "begun"
"""The version of a file whose import may have been cut short."""


class Verdict(NamedTuple):
    """What the model said of one signal. `in_a_row` is the length of the run of harmful captures that it is in."""

    fields: dict[str, Any]
    in_a_row: int


def time_without_arrivals(project_folder: Path) -> timedelta:
    """Return the whole minutes from the last capture's arrival to the watcher's last look, or 0 if none watched."""
    try:
        looked, arrived = ((project_folder / "watch" / name).stat().st_mtime for name in ("told", "arrived"))
    except OSError:
        return timedelta(0)
    return timedelta(minutes=max(looked - arrived, 0) // 60)


class Journal:
    """One program at a time holds it, so that no capture is judged twice. Paths are absolute."""

    def __init__(self, project_folder: Path) -> None:
        self.folder = project_folder / "watch"
        with explain_os_error("keep a record of the watching"):
            self.folder.mkdir(exist_ok=True)
            if any(path.is_symlink() for path in (self.folder, *self.folder.iterdir())):
                raise OSError("the project's folder watch holds a link")
            (self.folder / "arrived").open("a").close()
        self._store = sqlite3.connect(self.folder / "journal.sqlite", timeout=0, check_same_thread=False)
        try:
            with self._writing():
                self._store.executescript(
                    f"PRAGMA trusted_schema = OFF; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE; {_SCHEMA} COMMIT"
                )
        except EmilabError:
            self.close()
            raise

    def close(self) -> None:
        self._store.close()

    def options(self, folder: Path, given: dict[str, Any]) -> dict[str, Any]:
        """Return the folder's remembered options with the given ones laid over them, and remember those."""
        key = os.fsencode(folder)
        with self._writing():
            stored = self._store.execute("SELECT options FROM folders WHERE path = ?", (key,)).fetchone()
            options: dict[str, Any] = (old := json.loads(stored[0]) if stored else {}) | given
            self._store.execute("REPLACE INTO folders VALUES (?, ?)", (key, json.dumps(options)))
            if options != old:
                # New options may read the files that could not be read.
                self._store.execute("DELETE FROM files WHERE capture NOT IN (SELECT capture FROM captures)")
        return options

    def version(self, path: str | Path) -> str | None:
        """Return the file's size and time when it was taken, `BEGUN`, or None if it is new."""
        found = self._store.execute(
            "SELECT version FROM files WHERE path = ?", (os.fsencode(path),)
        ).fetchone()
        return found[0] if found else None

    def note_files(
        self, files: Iterable[tuple[Path, str, str]], added: Iterable[tuple[str, str]] = ()
    ) -> None:
        """Note files as (path, capture, version), and recordings to judge as (id, capture), in one step."""
        with self._writing():
            rows = ((os.fsencode(path), os.fsencode(capture), version) for path, capture, version in files)
            self._store.executemany("REPLACE INTO files VALUES (?, ?, ?)", rows)
            new = self._store.executemany(
                "INSERT OR IGNORE INTO captures VALUES (?, ?, 0)",
                ((key, os.fsencode(name)) for key, name in added),
            )
        if new.rowcount > 0:
            with explain_os_error("keep a record of the watching"):
                (self.folder / "arrived").touch()

    def forget_files(self, capture: str) -> bool:
        """Let the capture's files be taken again, as one is new or has changed. Return whether any were known."""
        with self._writing():
            query = "DELETE FROM files WHERE capture = ? AND version != ?"
            return self._store.execute(query, (os.fsencode(capture), BEGUN)).rowcount > 0

    def recordings_of(self, capture: str) -> list[str]:
        rows = self._store.execute("SELECT id FROM captures WHERE capture = ?", (os.fsencode(capture),))
        return [key for (key,) in rows]

    def unjudged(self) -> list[str]:
        return [
            key for (key,) in self._store.execute("SELECT id FROM captures WHERE judged = 0 ORDER BY rowid")
        ]

    def withdraw(self, recording_id: str) -> None:
        """Let a recording count no more towards an alarm."""
        with self._writing():
            self._store.execute("DELETE FROM verdicts WHERE id = ?", (recording_id,))

    def note_verdicts(
        self, recording_id: str, verdicts: Iterable[tuple[str, bool | None, dict[str, Any]]]
    ) -> None:
        """Note a recording as judged, with (series, harmful, fields) for each signal. None leaves a run as it is."""
        with self._writing():
            self._store.execute("UPDATE captures SET judged = 1 WHERE id = ?", (recording_id,))
            for series, harmful, fields in verdicts:
                time = fields["time"] or ""
                # Captures may arrive out of order, so the run may go on after this one.
                beside = (self._run_beside(series, time, later) for later in (False, True))
                in_a_row = 1 + sum(beside) if harmful else 0
                self._store.execute(
                    "INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                    (series, time, harmful, in_a_row, json.dumps(fields), recording_id),
                )

    def _run_beside(self, series: str, time: str, later: bool) -> int:
        """Return how many harmful captures in a row come just before that time, or just after it."""
        side, order = (">", "ASC") if later else ("<=", "DESC")
        rows = self._store.execute(
            f"SELECT harmful FROM verdicts WHERE series = ? AND time {side} ? AND harmful IS NOT NULL "
            f"ORDER BY time {order}, seq {order} LIMIT ?",
            (series, time, _LONGEST_RUN_COUNTED),
        )
        return sum(takewhile(bool, (row[0] for row in rows)))

    def untold(self) -> Iterator[Verdict]:
        """Yield the verdicts not yet passed on. One counts as passed on once the next is asked for."""
        # A plain write takes microseconds. A transaction would leave time for a kill to repeat a verdict.
        path = self.folder / "told"
        with explain_os_error("keep a record of the watching"):
            path.touch()  # Which also tells `time_without_arrivals` of this look.
            mark = path.open("r+b", buffering=0)
        with mark:
            query = "SELECT seq, fields, in_a_row FROM verdicts WHERE seq > ? ORDER BY seq"
            for seq, fields, in_a_row in self._store.execute(
                query, (int.from_bytes(mark.read(7)),)
            ).fetchall():
                mark.seek(0)
                yield Verdict(json.loads(fields), in_a_row)
                mark.write(seq.to_bytes(7))

    def log(self, text: str) -> None:
        with (
            explain_os_error("write the watch log"),
            (self.folder / "watch.log").open("a", encoding="utf-8", errors="backslashreplace") as log,
        ):
            log.write(f"{datetime.now():%Y-%m-%d %H:%M:%S}  {' '.join(text.split())}\n")

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            with self._store:
                yield
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise EmilabError(
                    "Another window or command is already watching for this project."
                ) from error
            raise EmilabError(
                f"Could not keep a record of the watching in {self.folder}: {error}."
            ) from error
