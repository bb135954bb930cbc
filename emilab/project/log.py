"""The log of edits. Each names those it supersedes, so merging two logs is their union."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from emilab.core.label import new_id, now
from emilab.project.edits import WHOLE, Edit, Kind

Subject = tuple[Kind, str]
SHORTENED = "merge undone"
"""The setting that changes whenever entries are set aside, after which all must be read anew."""


class LogEntry(NamedTuple):
    """An edit as logged. `supersedes` is ids with spaces between, the one that was in force first."""

    id: str
    kind: Kind
    subject: str
    field: str
    value: str | None
    supersedes: str
    expert: str
    at: str


_COLUMNS = ", ".join(LogEntry._fields)


def revision(connection: sqlite3.Connection) -> int:
    return int(connection.execute("SELECT coalesce(max(seq), 0) FROM edits").fetchone()[0])


def entries(connection: sqlite3.Connection, where: str, *values: object) -> Iterator[LogEntry]:
    return map(
        LogEntry._make, connection.execute(f"SELECT {_COLUMNS} FROM edits WHERE {where} ORDER BY seq", values)
    )


def subjects_since(connection: sqlite3.Connection, seen: int) -> list[Subject]:
    rows = connection.execute("SELECT kind, subject FROM edits WHERE seq > ? ORDER BY seq", (seen,))
    return list(dict.fromkeys(rows))


def history(connection: sqlite3.Connection, kind: Kind, subject: str) -> list[LogEntry]:
    return list(entries(connection, "subject = ? AND kind = ?", subject, kind))


def heads(connection: sqlite3.Connection, kind: Kind, subject: str) -> dict[str, list[LogEntry]]:
    return heads_of(history(connection, kind, subject))


def heads_of(logged: list[LogEntry]) -> dict[str, list[LogEntry]]:
    """Return for each field of one subject the entries that nothing supersedes, with the one in force first.

    There are several only after a merge. A value then beats a deletion, so that no label is lost. Of two
    versions of a label, a setting or a recording as imported, this copy's stays. Anything else comes out the
    same in both copies: harmful beats harmless, and then the later edit wins.
    """
    superseded = {earlier for entry in logged for earlier in entry.supersedes.split()}
    by_field: dict[str, list[LogEntry]] = {entry.field: [] for entry in logged}
    for entry in logged:
        if entry.id not in superseded:
            by_field[entry.field].append(entry)
    for field, rivals in by_field.items():
        if len(rivals) > 1:
            kind = rivals[0].kind
            if kind == "class" or (kind != "label" and field != WHOLE):
                rivals.sort(key=lambda entry: (not _says_harmless(entry), entry.at, entry.id), reverse=True)
            rivals.sort(key=lambda entry: entry.value is None)
    return by_field


def _says_harmless(entry: LogEntry) -> bool:
    if entry.kind != "class" or entry.value is None:
        return False
    value = json.loads(entry.value)
    return (value if entry.field == WHOLE else {entry.field: value}).get("harmful") is False


def value_in_force(rivals: list[LogEntry] | None) -> str | None:
    return rivals[0].value if rivals else None


def append(
    connection: sqlite3.Connection, edits: Iterable[Edit], expert: str, action: int | None = None
) -> None:
    """Logs those of the edits that change something."""
    known: dict[Subject, dict[str, list[LogEntry]]] = {}
    fresh = []
    at = now()
    for edit in edits:
        if (edit.kind, edit.subject) not in known:
            known[edit.kind, edit.subject] = heads(connection, edit.kind, edit.subject)
        fields = known[edit.kind, edit.subject]
        rivals = fields.get(edit.field, [])
        if value_in_force(rivals) != edit.value:
            entry = LogEntry(new_id(), *edit, " ".join(rival.id for rival in rivals), expert, at)
            fields[edit.field] = [entry]
            fresh.append(entry)
    take_in(connection, fresh, action)


def take_in(connection: sqlite3.Connection, new: Iterable[LogEntry], action: int | None = None) -> None:
    """Logs entries as they are. Those that are there already are passed over."""
    connection.executemany(
        f"INSERT INTO edits ({_COLUMNS}, action) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) "
        "ON CONFLICT (id) DO NOTHING",
        ((*entry, action) for entry in new),
    )


def set_aside(connection: sqlite3.Connection, ids: Iterable[str], action: int) -> None:
    """Move entries out of the log, where they count for nothing and no merge passes them on."""
    rows = [(entry_id,) for entry_id in ids]
    copying = f"INSERT INTO set_aside SELECT seq, {_COLUMNS}, action, {action:d} FROM edits WHERE id = ?"
    connection.executemany(copying, rows)
    connection.executemany("DELETE FROM edits WHERE id = ?", rows)


def bring_back(connection: sqlite3.Connection, action: int) -> None:
    """Log again the entries that undoing the action set aside."""
    connection.execute(
        f"INSERT INTO edits ({_COLUMNS}, action) SELECT {_COLUMNS}, action FROM set_aside WHERE undoing = ? "
        "ORDER BY seq ON CONFLICT (id) DO NOTHING",
        (action,),
    )
    connection.execute("DELETE FROM set_aside WHERE undoing = ?", (action,))


def subjects_set_aside(connection: sqlite3.Connection) -> list[Subject]:
    return connection.execute("SELECT DISTINCT kind, subject FROM set_aside").fetchall()
