"""The file `project.sqlite`: its format, and what its errors mean to a user."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from emilab.core.errors import EmilabError

STORE_NAME = "project.sqlite"
_WAIT_FOR_OTHER_WRITERS_S = 10.0

_FORMAT_1 = (
    """CREATE TABLE edits (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, kind TEXT NOT NULL, subject TEXT NOT NULL,
        field TEXT NOT NULL, value TEXT, supersedes TEXT NOT NULL, expert TEXT NOT NULL, at TEXT NOT NULL,
        action INTEGER)""",
    "CREATE INDEX edits_by_subject ON edits (subject, kind)",
    "CREATE INDEX edits_by_action ON edits (action) WHERE action IS NOT NULL",
    """CREATE TABLE actions (
        seq INTEGER PRIMARY KEY AUTOINCREMENT, expert TEXT NOT NULL, text TEXT NOT NULL, place TEXT NOT NULL,
        undone INTEGER NOT NULL)""",
    "CREATE INDEX actions_by_expert ON actions (expert, undone)",
    """CREATE TABLE classes (
        id TEXT PRIMARY KEY, profile TEXT NOT NULL, name TEXT NOT NULL, abbreviation TEXT NOT NULL,
        key TEXT NOT NULL, harmful INTEGER NOT NULL, retired INTEGER NOT NULL, merged_into TEXT NOT NULL,
        withdrawn INTEGER NOT NULL)""",
    """CREATE TABLE recordings (
        id TEXT PRIMARY KEY, name TEXT NOT NULL, part TEXT NOT NULL, source TEXT NOT NULL,
        rate_hz REAL NOT NULL, length INTEGER NOT NULL, profile TEXT NOT NULL, removed INTEGER NOT NULL,
        signals TEXT NOT NULL, site TEXT NOT NULL, asset TEXT NOT NULL, point TEXT NOT NULL,
        sensor TEXT NOT NULL, time TEXT NOT NULL, tuned_hz REAL, mains_hz REAL, note TEXT NOT NULL,
        simulated INTEGER NOT NULL, microvolts_per_unit REAL, reference_channel INTEGER,
        phase_shift_deg REAL NOT NULL)""",
    """CREATE TABLE labels (
        id TEXT NOT NULL, recording_id TEXT NOT NULL, channel INTEGER NOT NULL, class_id TEXT NOT NULL,
        start INTEGER, stop INTEGER, expert TEXT NOT NULL, at TEXT NOT NULL, certainty TEXT NOT NULL,
        origin TEXT NOT NULL, note TEXT NOT NULL, settles TEXT NOT NULL)""",
    "CREATE INDEX labels_by_recording ON labels (recording_id)",
    "CREATE INDEX labels_by_class ON labels (class_id)",
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
)
_FORMAT_2 = (
    "ALTER TABLE recordings ADD visit TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE recordings ADD parent TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE recordings ADD layout TEXT NOT NULL DEFAULT 'continuous'",
    "ALTER TABLE labels ADD source_id TEXT NOT NULL DEFAULT ''",
    "ALTER TABLE labels ADD suggestion_seen INTEGER NOT NULL DEFAULT 0",
    "CREATE TABLE records (kind TEXT NOT NULL, id TEXT NOT NULL, fields TEXT NOT NULL, UNIQUE (kind, id))",
    "ALTER TABLE actions ADD is_merge INTEGER NOT NULL DEFAULT 0",
    """CREATE TABLE set_aside (
        seq INTEGER NOT NULL, id TEXT NOT NULL, kind TEXT NOT NULL, subject TEXT NOT NULL, field TEXT NOT NULL,
        value TEXT, supersedes TEXT NOT NULL, expert TEXT NOT NULL, at TEXT NOT NULL, action INTEGER,
        undoing INTEGER NOT NULL)""",
)
_UPGRADES = (_FORMAT_1, _FORMAT_2)
"""The statements that lead to each format from the one before. Those of a released format never change."""
FORMAT = len(_UPGRADES)

MALFORMED = (
    KeyError,
    TypeError,
    ValueError,
    AttributeError,
    sqlite3.IntegrityError,
    sqlite3.ProgrammingError,
)
"""What reading a nonsensical entry or row raises."""

_CAUSES = {
    sqlite3.SQLITE_FULL: "the disk is full. Free some space and try again",
    sqlite3.SQLITE_READONLY: "the project's folder is read-only, or was moved while it was open",
    sqlite3.SQLITE_CANTOPEN: "the project's folder is read-only or out of reach",
    sqlite3.SQLITE_IOERR: "the disk is full or did not answer",
    sqlite3.SQLITE_BUSY: "another program keeps the project locked. Try again",
}


class DamagedProject(EmilabError):
    def __init__(self, folder: Path, cause: object) -> None:
        super().__init__(
            f"The label store of {folder} is damaged ({cause}). "
            "Open the project in the window to restore a backup."
        )
        self.folder, self.cause = folder, cause


@contextmanager
def explained(attempt: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.ProgrammingError:
        raise
    except sqlite3.DatabaseError as error:
        cause = _CAUSES.get(getattr(error, "sqlite_errorcode", 0) & 0xFF)
        if cause is None:
            raise DamagedProject(folder, error) from error
        raise EmilabError(f"Could not {attempt}: {cause}.") from error


@contextmanager
def blaming(folder: Path) -> Iterator[None]:
    try:
        yield
    except MALFORMED as error:
        raise DamagedProject(folder, "it holds an entry that makes no sense") from error


def connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(
        path, timeout=_WAIT_FOR_OTHER_WRITERS_S, isolation_level=None, check_same_thread=False
    )
    try:
        connection.execute("PRAGMA trusted_schema = OFF")
        # A large edit then stays in memory, and shuts out other programs' readers only while it commits.
        connection.execute("PRAGMA cache_spill = OFF")
        # Also syncs the folder once the journal is deleted, which is the moment of commit.
        connection.execute("PRAGMA synchronous = EXTRA")
    except sqlite3.Error:
        connection.close()
        raise
    return connection


@contextmanager
def transaction(connection: sqlite3.Connection, *, writing: bool) -> Iterator[None]:
    connection.execute("BEGIN IMMEDIATE" if writing else "BEGIN")
    try:
        yield
        connection.execute("COMMIT")
    finally:
        if connection.in_transaction:
            connection.execute("ROLLBACK")


def is_blank(connection: sqlite3.Connection) -> bool:
    return not _layout(connection)


def upgrade_tables(connection: sqlite3.Connection, start: int, stop: int = FORMAT) -> None:
    """Change the tables from one format, or 0 for none, to another."""
    for statement in chain.from_iterable(_UPGRADES[start:stop]):
        connection.execute(statement)
    connection.execute(f"PRAGMA user_version = {stop}")


def format_of(connection: sqlite3.Connection, folder: Path) -> int:
    """Return the store's format. Triggers and views are refused, since a stranger's store could act through them."""
    (found,) = connection.execute("PRAGMA user_version").fetchone()
    if found > FORMAT:
        raise EmilabError(
            f"{folder} was saved by a newer emilab (format {found}; this one reads format {FORMAT}). "
            "Install the newer version to open it. Nothing was changed."
        )
    with closing(sqlite3.connect(":memory:")) as model:
        upgrade_tables(model, 0, found)
        if found < 1 or _layout(connection) != _layout(model):
            raise DamagedProject(folder, "its tables are not those of an emilab project")
    return int(found)


def _layout(connection: sqlite3.Connection) -> set[str]:
    rows = connection.execute(
        "SELECT sql FROM sqlite_master WHERE name NOT GLOB 'sqlite_*' OR type != 'table'"
    )
    return {"".join(sql.split()) for (sql,) in rows if sql}
