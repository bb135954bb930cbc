"""Reading the tables of current state into a snapshot: all of them, or only what changed."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import Any

from emilab.core.label import Label
from emilab.core.profile import LabelClass, free_key, plain_name
from emilab.core.recording import Details, RecordingInfo, SignalInfo
from emilab.core.snapshot import SampleStore, Snapshot
from emilab.project import log, records

_Row = tuple[Any, ...]
_Classes = Mapping[str, LabelClass]


def read(connection: sqlite3.Connection, files: SampleStore) -> Snapshot:
    classes = _classes(connection)
    infos = [_recording(row) for row in connection.execute("SELECT * FROM recordings ORDER BY rowid")]
    return Snapshot(
        revision=log.revision(connection),
        classes=classes,
        recordings={info.id: info for info in infos if not info.removed},
        removed={info.id: info for info in infos if info.removed},
        labels=_all_labels(connection, classes),
        settings=_settings(connection.execute("SELECT * FROM settings")),
        files=files,
        **_all_records(connection),
    )


def caught_up(connection: sqlite3.Connection, old: Snapshot) -> Snapshot:
    """Takes in the edits made since `old`, by this program or another. All else stays the same objects."""
    changed: dict[str, list[str]] = {}
    for kind, subject in log.subjects_since(connection, old.revision):
        changed.setdefault(kind, []).append(subject)
    if not changed:
        return old
    if log.SHORTENED in changed.get("setting", ()):
        return read(connection, old.files)
    classes = _classes(connection)
    new = replace(
        old, revision=log.revision(connection), classes=old.classes if classes == old.classes else classes
    )
    if "setting" in changed:
        new = replace(new, settings=_with_settings(connection, old.settings, changed["setting"]))
    for kind in records.TYPES:
        if kind in changed:
            updated: dict[str, Any] = {
                kind: _with_records(connection, kind, getattr(old, kind), changed[kind])
            }
            new = replace(new, **updated)
    if "recording" in changed:
        new = _with_recordings(connection, new, changed["recording"])
    if _merges(classes) != _merges(old.classes):
        return replace(new, labels=_reusing(old.labels, _all_labels(connection, classes)), last_step=None)
    new = replace(
        new, last_step=(old.revision, frozenset(changed.get("recording", []) + changed.get("label", [])))
    )
    return _with_labels(connection, new, changed["label"]) if "label" in changed else new


def _reusing(old: Mapping[str, Any], new: Mapping[str, Any]) -> dict[str, Any]:
    return {key: old[key] if old.get(key) == value else value for key, value in new.items()}


def _all_records(connection: sqlite3.Connection) -> dict[str, Any]:
    by_kind: dict[str, Any] = {kind: {} for kind in records.TYPES}
    for kind, key, fields in connection.execute("SELECT * FROM records ORDER BY rowid"):
        by_kind[kind][key] = records.from_fields(kind, json.loads(fields))
    return by_kind


def _with_records(
    connection: sqlite3.Connection, kind: records.RecordKind, old: Mapping[str, Any], ids: list[str]
) -> dict[str, Any]:
    new = dict(old)
    for key in ids:
        if row := connection.execute(
            "SELECT fields FROM records WHERE kind = ? AND id = ?", (kind, key)
        ).fetchone():
            new[key] = records.from_fields(kind, json.loads(row[0]))
        else:
            new.pop(key, None)
    return new


def _settings(rows: Iterable[_Row]) -> dict[str, Any]:
    return {key: json.loads(value) for key, value in rows}


def _with_settings(connection: sqlite3.Connection, old: Mapping[str, Any], keys: list[str]) -> dict[str, Any]:
    settings = dict(old)
    for key in keys:
        settings.pop(key, None)
        settings |= _settings(connection.execute("SELECT * FROM settings WHERE key = ?", (key,)))
    return settings


def _classes(connection: sqlite3.Connection) -> dict[str, LabelClass]:
    rows = connection.execute(
        "SELECT * FROM classes WHERE NOT withdrawn OR id IN (SELECT merged_into FROM classes) "
        "OR EXISTS (SELECT 1 FROM labels WHERE class_id = classes.id) ORDER BY rowid"
    )
    stored = {row[0]: LabelClass._make((*row[:5], bool(row[5]), bool(row[6]), row[7])) for row in rows}
    classes = {item.id: item._replace(merged_into=_final_target(stored, item)) for item in stored.values()}
    classes |= _told_apart(classes)
    # Two copies of a project can have given one key to two classes.
    taken = set()
    for item in list(classes.values()):
        if item.active and item.key and (item.profile, item.key) in taken:
            classes[item.id] = item._replace(key=free_key(classes.values(), item.profile))
        elif item.active:
            taken.add((item.profile, item.key))
    return classes


def _told_apart(classes: _Classes) -> dict[str, LabelClass]:
    """Return, numbered in the order of their ids, the classes to which two copies gave another's name."""
    seen: Counter[tuple[str, str]] = Counter()
    numbered = {}
    for item in sorted(classes.values()):
        seen[name := (item.profile, plain_name(item.name))] += 1
        if seen[name] > 1:
            numbered[item.id] = item._replace(name=f"{item.name} ({seen[name]})")
    return numbered


def _final_target(classes: _Classes, item: LabelClass) -> str:
    """Where a chain of merges ends. If two copies merged in opposite directions, at the lowest id."""
    chain = [item.id]
    while (step := classes[chain[-1]].merged_into) and step not in chain:
        chain.append(step)
    end = min(chain[chain.index(step) :]) if step else chain[-1]
    return "" if end == item.id else end


def _merges(classes: _Classes) -> dict[str, str]:
    return {item.id: item.merged_into for item in classes.values() if item.merged_into}


@lru_cache(maxsize=1024)
def _signals(text: str) -> tuple[SignalInfo, ...]:
    return tuple(map(SignalInfo._make, json.loads(text)))


def _recording(row: _Row) -> RecordingInfo:
    details = Details._make((*row[9:17], bool(row[17]), *row[18:]))
    return RecordingInfo._make((*row[:7], bool(row[7]), _signals(row[8]), details))


def _with_recordings(connection: sqlite3.Connection, old: Snapshot, ids: list[str]) -> Snapshot:
    recordings, removed = dict(old.recordings), dict(old.removed)
    for recording_id in ids:
        info = _recording(
            connection.execute("SELECT * FROM recordings WHERE id = ?", (recording_id,)).fetchone()
        )
        home, other = (removed, recordings) if info.removed else (recordings, removed)
        home[recording_id] = info
        other.pop(recording_id, None)
    if old.removed.keys() - removed.keys():
        order = connection.execute("SELECT id FROM recordings WHERE NOT removed ORDER BY rowid")
        recordings = {recording_id: recordings[recording_id] for (recording_id,) in order}
    return replace(old, recordings=recordings, removed=removed)


def _grouped_labels(rows: Iterable[_Row], classes: _Classes) -> dict[str, tuple[Label, ...]]:
    counts_as = {item.id: item.merged_into or item.id for item in classes.values()}
    grouped: dict[str, list[Label]] = {}
    for row in rows:
        label = Label._make(
            (*row[:3], counts_as[row[3]], *row[4:11], tuple(row[11].split()), row[12], bool(row[13]))
        )
        grouped.setdefault(row[1], []).append(label)
    return {recording_id: tuple(labels) for recording_id, labels in grouped.items()}


def _all_labels(connection: sqlite3.Connection, classes: _Classes) -> dict[str, tuple[Label, ...]]:
    return _grouped_labels(connection.execute("SELECT * FROM labels ORDER BY rowid"), classes)


def _with_labels(connection: sqlite3.Connection, old: Snapshot, ids: list[str]) -> Snapshot:
    labels = dict(old.labels)
    for recording_id in ids:
        labels.pop(recording_id, None)
        rows = connection.execute(
            "SELECT * FROM labels WHERE recording_id = ? ORDER BY rowid", (recording_id,)
        )
        labels |= _grouped_labels(rows, old.classes)
    return replace(old, labels=labels)
