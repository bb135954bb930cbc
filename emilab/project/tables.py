"""The tables of current state, rewritten from the log in the transaction that appends to it."""

import json
import sqlite3
from functools import cache
from typing import Any

from emilab.core.label import Label
from emilab.core.profile import LabelClass
from emilab.core.recording import Details, RecordingInfo
from emilab.project import log
from emilab.project.edits import WHOLE

_RECORDING_COLUMNS = (*RecordingInfo._fields[:-1], *Details._fields)
MALFORMED = (
    KeyError,
    TypeError,
    ValueError,
    AttributeError,
    sqlite3.IntegrityError,
    sqlite3.ProgrammingError,
)
"""What reading a nonsensical entry or row raises."""

_Heads = dict[str, list[log.Entry]]


def bring_up_to_date(connection: sqlite3.Connection, seen: int) -> None:
    """Rewrites the rows of every subject that was edited after revision `seen`."""
    for kind, subject in log.subjects_since(connection, seen):
        _WRITERS[kind](connection, subject, log.heads(connection, kind, subject))


def _fields(heads: _Heads) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for entry in reversed(heads.get(WHOLE, [])):
        fields |= json.loads(entry.value or "{}")
    for field, rivals in heads.items():
        if field != WHOLE and (value := log.value_in_force(rivals)) is not None:
            fields[field] = json.loads(value)
    return fields


def _put(
    connection: sqlite3.Connection, table: str, columns: tuple[str, ...], fields: dict[str, Any]
) -> None:
    connection.execute(_upsert(table, columns), [fields[name] for name in columns])


@cache
def _upsert(table: str, columns: tuple[str, ...]) -> str:
    """An update keeps the row's place, which is the order shown."""
    return (
        f"INSERT INTO {table} VALUES ({', '.join('?' * len(columns))}) "
        f"ON CONFLICT (id) DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in columns[1:])}"
    )


def _write_class(connection: sqlite3.Connection, subject: str, heads: _Heads) -> None:
    # Undoing a class's creation only withdraws it: someone else's labels may name it by then.
    withdrawn = log.value_in_force(heads.get(WHOLE)) is None
    if withdrawn:
        *_, last = log.entries(connection, "subject = ? AND field = ? AND value IS NOT NULL", subject, WHOLE)
        heads = heads | {WHOLE: [last]}
    fields = _fields(heads) | {"id": subject, "withdrawn": withdrawn}
    _put(connection, "classes", (*LabelClass._fields, "withdrawn"), fields)


def _write_recording(connection: sqlite3.Connection, subject: str, heads: _Heads) -> None:
    fields = Details._field_defaults | _fields(heads) | {"id": subject}
    _put(connection, "recordings", _RECORDING_COLUMNS, fields | {"signals": json.dumps(fields["signals"])})


def _write_labels(connection: sqlite3.Connection, subject: str, heads: _Heads) -> None:
    labels = [
        Label(**json.loads(value)) for rivals in heads.values() if (value := log.value_in_force(rivals))
    ]
    connection.execute("DELETE FROM labels WHERE recording_id = ?", (subject,))
    connection.executemany(
        f"INSERT INTO labels VALUES ({', '.join('?' * len(Label._fields))})",
        ((*label[:-1], " ".join(label.settles)) for label in labels),
    )


def _write_setting(connection: sqlite3.Connection, subject: str, heads: _Heads) -> None:
    connection.execute("DELETE FROM settings WHERE key = ?", (subject,))
    if (value := log.value_in_force(heads.get(WHOLE))) is not None:
        connection.execute("INSERT INTO settings VALUES (?, ?)", (subject, value))


_WRITERS = {
    "class": _write_class,
    "recording": _write_recording,
    "label": _write_labels,
    "setting": _write_setting,
}
