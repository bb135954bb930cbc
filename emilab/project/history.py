"""Each expert's undo and redo, kept in the store.

Undoing appends the reverse of an action to the log. A merge is taken out of the log instead, since its reverse
would delete a colleague's work in their own copy once they merged this one.
"""

import json
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from emilab.core.label import new_id
from emilab.project import log
from emilab.project.edits import WHOLE, Edit, as_json, put_label, set_setting, stored_label


class UndoStep(NamedTuple):
    """One thing that an expert did. `place` is where they were, for undo to return to."""

    seq: int
    text: str
    place: Any
    is_merge: bool


@contextmanager
def recording(
    connection: sqlite3.Connection, expert: str, text: str, place: object = None, *, is_merge: bool = False
) -> Iterator[int | None]:
    """Yield the number to log an action's entries under. An action that logs none is forgotten."""
    before = log.revision(connection)
    seq = connection.execute(
        "INSERT INTO actions (expert, text, place, undone, is_merge) VALUES (?, ?, ?, 0, ?)",
        (expert, text, json.dumps(place), is_merge),
    ).lastrowid
    yield seq
    if log.revision(connection) == before:
        connection.execute("DELETE FROM actions WHERE seq = ?", (seq,))
    else:
        connection.execute("DELETE FROM actions WHERE expert = ? AND undone = 1", (expert,))


def next_action(connection: sqlite3.Connection, expert: str, *, redo: bool) -> UndoStep | None:
    row = connection.execute(
        "SELECT seq, text, place, is_merge FROM actions WHERE expert = ? AND undone = ? "
        f"ORDER BY seq {'ASC' if redo else 'DESC'} LIMIT 1",
        (expert, redo),
    ).fetchone()
    return UndoStep(row[0], row[1], json.loads(row[2]), bool(row[3])) if row else None


def step(connection: sqlite3.Connection, expert: str, *, redo: bool) -> UndoStep | None:
    """Undo or redo one action, leaving alone whatever someone else has changed since. Return it."""
    action = next_action(connection, expert, redo=redo)
    if action is None:
        return None
    if not action.is_merge:
        log.append(connection, list(_reversal(connection, action.seq, expert, redo)), expert)
    elif redo:
        log.bring_back(connection, action.seq)
    else:
        taken_out = _of_merge(connection, action.seq)
        log.append(connection, [set_setting(log.SHORTENED, new_id())], expert)
        log.set_aside(connection, taken_out, action.seq)
    connection.execute("UPDATE actions SET undone = ? WHERE seq = ?", (not redo, action.seq))
    return action


def hand_over(connection: sqlite3.Connection, old: str, new: str) -> None:
    """Let an expert undo under their new name what they did under the old one."""
    connection.execute("UPDATE actions SET expert = ? WHERE expert = ?", (new, old))


def forget_removals(connection: sqlite3.Connection, recording_ids: Iterable[str]) -> None:
    """Once its samples are purged, no undo or redo may bring a recording back."""
    connection.executemany(
        "DELETE FROM actions WHERE seq IN (SELECT action FROM "
        "(SELECT action, kind, subject, field FROM edits UNION ALL SELECT action, kind, subject, field FROM set_aside) "
        "WHERE subject = ? AND kind = 'recording' AND field = 'removed')",
        ((recording_id,) for recording_id in recording_ids),
    )


def _reversal(connection: sqlite3.Connection, action: int, expert: str, redo: bool) -> Iterator[Edit]:
    @cache
    def state(subject: log.Subject) -> tuple[dict[str, str | None], dict[str, list[str | None]]]:
        logged = log.history(connection, *subject)
        in_force = {field: [each.value for each in rivals] for field, rivals in log.heads_of(logged).items()}
        return {entry.id: entry.value for entry in logged}, in_force

    done = list(log.entries(connection, "action = ?", action))
    for entry in done if redo else reversed(done):
        values, in_force = state((entry.kind, entry.subject))
        before = values.get(entry.supersedes.partition(" ")[0])
        now, *rivals, before, after = (
            _under_name(value, entry, expert) for value in (*in_force[entry.field], before, entry.value)
        )
        expected, wanted = (before, after) if redo else (after, before)
        if now == expected:
            # What a merged copy had set there comes into force, rather than being undone too.
            wanted = next((rival for rival in rivals if rival != expected), wanted)
            in_force[entry.field] = [wanted]
            yield Edit(entry.kind, entry.subject, entry.field, wanted)


def _under_name(value: str | None, entry: log.LogEntry, expert: str) -> str | None:
    """Return the value as it reads now that the entry's author is called `expert`."""
    if value is None or entry.expert == expert:
        return value
    if entry.kind != "label":
        is_signature = entry.field == "expert" and json.loads(value) == entry.expert
        return as_json(expert) if is_signature else value
    label = stored_label(value)
    return put_label(label._replace(expert=expert) if label.expert == entry.expert else label).value


def _of_merge(connection: sqlite3.Connection, action: int) -> list[str]:
    """Return the ids of a merge's entries and of later ones that cancel out, less what other work rests on."""
    merged: dict[log.Subject, set[str]] = defaultdict(set)
    for entry in log.entries(connection, "action = ?", action):
        merged[entry.kind, entry.subject].add(entry.id)
    taken_out: dict[log.Subject, list[str]] = defaultdict(list)
    for subject, ids in merged.items():
        by_field: dict[str, list[log.LogEntry]] = defaultdict(list)
        for entry in log.history(connection, *subject):
            by_field[entry.field].append(entry)
        for field, logged in by_field.items():
            if places := [place for place, entry in enumerate(logged) if entry.id in ids]:
                then, now = (log.heads_of(part)[field] for part in (logged[: places[-1] + 1], logged))
                if log.value_in_force(then) == log.value_in_force(now):
                    taken_out[subject] += (entry.id for entry in logged[places[0] :])
    gone = {entry_id for ids in taken_out.values() for entry_id in ids}
    staying = [entry for entry in log.entries(connection, "1") if entry.id not in gone]
    founded = {entry.subject for entry in staying if entry.field == WHOLE}
    needed = set(_named_by(staying)) - founded
    return [
        key for (kind, name), ids in taken_out.items() if kind == "label" or name not in needed for key in ids
    ]


def _named_by(logged: list[log.LogEntry]) -> Iterator[str]:
    """Yield the ids of the subjects that the entries in force edit, and of those that they name."""
    superseded = {earlier for entry in logged for earlier in entry.supersedes.split()}
    for entry in logged:
        if entry.value is not None and entry.id not in superseded:
            yield entry.subject
            if entry.kind == "label":
                label = stored_label(entry.value)
                yield from (label.class_id, label.source_id)
            elif entry.field in ("merged_into", "recording_id"):
                yield json.loads(entry.value)
