"""Each expert's undo and redo, kept in the store. Undoing appends the reverse of an action to the log."""

import json
import sqlite3
from collections.abc import Iterable
from typing import Any, NamedTuple

from emilab.project import log
from emilab.project.edits import Edit


class UndoStep(NamedTuple):
    """One thing that an expert did. `place` is where they were, for undo to return to."""

    seq: int
    text: str
    place: Any


def record(
    connection: sqlite3.Connection, expert: str, text: str, place: object, edits: Iterable[Edit]
) -> None:
    before = log.revision(connection)
    seq = connection.execute(
        "INSERT INTO actions (expert, text, place, undone) VALUES (?, ?, ?, 0)",
        (expert, text, json.dumps(place)),
    ).lastrowid
    log.append(connection, edits, expert, seq)
    if log.revision(connection) == before:
        connection.execute("DELETE FROM actions WHERE seq = ?", (seq,))
    else:
        connection.execute("DELETE FROM actions WHERE expert = ? AND undone = 1", (expert,))


def next_action(connection: sqlite3.Connection, expert: str, *, redo: bool) -> UndoStep | None:
    row = connection.execute(
        "SELECT seq, text, place FROM actions WHERE expert = ? AND undone = ? "
        f"ORDER BY seq {'ASC' if redo else 'DESC'} LIMIT 1",
        (expert, redo),
    ).fetchone()
    return UndoStep(row[0], row[1], json.loads(row[2])) if row else None


def step(connection: sqlite3.Connection, expert: str, *, redo: bool) -> UndoStep | None:
    """Undoes or redoes one action, leaving alone whatever someone else has changed since."""
    action = next_action(connection, expert, redo=redo)
    if action is None:
        return None
    done = list(log.entries(connection, "action = ?", action.seq))
    for entry in done if redo else reversed(done):
        before = _value_before(connection, entry)
        expected, wanted = (before, entry.value) if redo else (entry.value, before)
        rivals = log.heads(connection, entry.kind, entry.subject).get(entry.field, [])
        if log.value_in_force(rivals) == expected:
            # What a merged copy had set there comes into force, rather than being undone too.
            wanted = next((rival.value for rival in rivals[1:] if rival.value != expected), wanted)
            log.append(connection, [Edit(entry.kind, entry.subject, entry.field, wanted)], expert)
    connection.execute("UPDATE actions SET undone = ? WHERE seq = ?", (not redo, action.seq))
    return action


def forget_removals(connection: sqlite3.Connection, recording_ids: Iterable[str]) -> None:
    """Once its samples are purged, no undo or redo may bring a recording back."""
    connection.executemany(
        "DELETE FROM actions WHERE seq IN "
        "(SELECT action FROM edits WHERE subject = ? AND kind = 'recording' AND field = 'removed')",
        ((recording_id,) for recording_id in recording_ids),
    )


def _value_before(connection: sqlite3.Connection, entry: log.LogEntry) -> str | None:
    in_force_then = entry.supersedes.partition(" ")[0]
    return log.value_in_force(list(log.entries(connection, "id = ?", in_force_then)))
