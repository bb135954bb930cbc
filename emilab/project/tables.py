"""The tables of current state, rewritten from the log in the transaction that appends to it."""

import json
import math
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from operator import index
from typing import Any, get_args

from emilab.core.label import CERTAINTIES, ORIGINS, Label
from emilab.core.profile import PROFILES, LabelClass
from emilab.core.recording import Details, Layout, RecordingInfo, SignalInfo
from emilab.project import log, records
from emilab.project.edits import WHOLE, Edit, put_label, stored_label

_RECORDING_COLUMNS = (*RecordingInfo._fields[:-1], *Details._fields)

_TABLES = {"class": "classes", "recording": "recordings"}
_OPTIONAL_NUMBERS = ("tuned_hz", "mains_hz", "microvolts_per_unit")
_Heads = dict[str, list[log.LogEntry]]


def bring_up_to_date(connection: sqlite3.Connection, seen: int) -> None:
    """Rewrites the rows of every subject that was edited after revision `seen`."""
    subjects = log.subjects_since(connection, seen)
    if ("setting", log.SHORTENED) in subjects:
        subjects += log.subjects_set_aside(connection)
    # Labels last, since they are checked against their recordings.
    for kind, subject in sorted(subjects, key=lambda pair: pair[0] == "label"):
        heads = log.heads(connection, kind, subject)
        if kind in records.TYPES:
            _write_record(connection, kind, subject, heads)
        elif kind in _TABLES and WHOLE not in heads:
            connection.execute(f"DELETE FROM {_TABLES[kind]} WHERE id = ?", (subject,))
        else:
            _WRITERS[kind](connection, subject, heads)


def under_stored_classes(
    connection: sqlite3.Connection, classes: Mapping[str, LabelClass], changes: Iterable[Edit]
) -> Iterator[Edit]:
    """Editing a label of a merged class leaves it that class's, so that the two can be separated again."""
    merged = {item.id: item.merged_into for item in classes.values() if item.merged_into}
    for edit in changes:
        if merged and edit.kind == "label" and edit.value:
            label = stored_label(edit.value)
            query = "SELECT class_id FROM labels WHERE recording_id = ? AND id = ?"
            for (stored,) in connection.execute(query, (edit.subject, edit.field)).fetchall():
                if merged.get(stored) == label.class_id:
                    edit = put_label(label._replace(class_id=stored))
        yield edit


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
    _require(fields["profile"] in PROFILES)
    _put(connection, "classes", (*LabelClass._fields, "withdrawn"), fields)


def _write_recording(connection: sqlite3.Connection, subject: str, heads: _Heads) -> None:
    fields: dict[str, Any] = Details._field_defaults | _fields(heads) | {"id": subject}
    signals, reference = [SignalInfo._make(row) for row in fields["signals"]], fields["reference_channel"]
    _require(
        fields["profile"] in PROFILES
        and fields["layout"] in get_args(Layout)
        and _are_positive(fields["rate_hz"], fields["length"], len(signals))
        and _are_positive(*(fields[name] for name in _OPTIONAL_NUMBERS if fields[name] is not None))
        and math.isfinite(fields["phase_shift_deg"])
        and all(math.isfinite(signal.scale) and math.isfinite(signal.offset) for signal in signals)
        and (reference is None or (reference in range(len(signals)) and len(signals) > 1))
    )
    _put(connection, "recordings", _RECORDING_COLUMNS, fields | {"signals": json.dumps(fields["signals"])})


def _label(rivals: list[log.LogEntry]) -> Label:
    """Where two copies changed one label, it keeps the notes of both."""
    first, *others = (stored_label(entry.value) for entry in rivals if entry.value)
    if not others:
        return first
    return first._replace(
        note="; ".join(dict.fromkeys(label.note for label in (first, *others) if label.note))
    )


def _require(holds: bool) -> None:
    """What could not be shown must not get in, from a merge least of all."""
    if not holds:
        raise ValueError


def _are_positive(*numbers: float) -> bool:
    return all(0 < number < math.inf for number in numbers)


def _write_labels(connection: sqlite3.Connection, subject: str, heads: _Heads) -> None:
    labels = [_label(rivals) for rivals in heads.values() if log.value_in_force(rivals)]
    connection.execute("DELETE FROM labels WHERE recording_id = ?", (subject,))
    if not labels:
        return
    length, signal_count = connection.execute(
        "SELECT length, json_array_length(signals) FROM recordings WHERE id = ?", (subject,)
    ).fetchone()
    for label in labels:
        start, stop = label.extent(length)
        _require(
            label.recording_id == subject
            and label.channel in range(signal_count)
            and 0 <= index(start) < index(stop) <= length
            and label.certainty in CERTAINTIES
            and label.origin in ORIGINS
        )
    connection.executemany(
        f"INSERT INTO labels VALUES ({', '.join('?' * len(Label._fields))})",
        ((*label[:11], " ".join(label.settles), *label[12:]) for label in labels),
    )


def _write_setting(connection: sqlite3.Connection, subject: str, heads: _Heads) -> None:
    connection.execute("DELETE FROM settings WHERE key = ?", (subject,))
    if (value := log.value_in_force(heads.get(WHOLE))) is not None:
        connection.execute("INSERT INTO settings VALUES (?, ?)", (subject, value))


def _write_record(connection: sqlite3.Connection, kind: Any, subject: str, heads: _Heads) -> None:
    if log.value_in_force(heads.get(WHOLE)) is None:
        connection.execute("DELETE FROM records WHERE kind = ? AND id = ?", (kind, subject))
        return
    fields = _fields(heads)
    _require(records.from_fields(kind, fields).id == subject)
    connection.execute(
        "INSERT INTO records VALUES (?, ?, ?) ON CONFLICT (kind, id) DO UPDATE SET fields = excluded.fields",
        (kind, subject, json.dumps(fields)),
    )


_WRITERS = {
    "class": _write_class,
    "recording": _write_recording,
    "label": _write_labels,
    "setting": _write_setting,
}
