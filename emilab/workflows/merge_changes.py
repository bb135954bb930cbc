"""What a merge changes, in an expert's words."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple

from emilab.core.asset import SEVERITIES, Assessment, Asset, AssetSettings, Conditions, Visit
from emilab.core.label import Label
from emilab.core.profile import LabelClass, plain_name
from emilab.core.recording import RecordingInfo
from emilab.core.scan import ScanInfo
from emilab.core.snapshot import Snapshot
from emilab.core.source import Source
from emilab.core.units import counted
from emilab.project import log
from emilab.project.edits import WHOLE
from emilab.workflows.assets.assessments import current_assessments, disagree

_NOUNS = {
    "classes": "class",
    "recordings": "recording",
    "labels": "label",
    "scans": "scan",
    "sources": "source",
    "assessments": "assessment",
    "conditions": "condition list",
    "assets": "asset setting",
    "settings": "setting",
}
# The other settings are the program's own bookkeeping.
_SETTINGS = {
    "method": "The method",
    "detector": "The detector",
    "model": "The model file",
    "report": "The report",
}
_UNSAID = ("when", "settles")
_LONGEST_VALUE = 200


class Change(NamedTuple):
    """A sentence, and a line for each thing that it counts."""

    text: str
    lines: list[str]


def changes_between(before: Snapshot, after: Snapshot) -> Iterator[Change]:
    """Yield everything that came, went or changed, and then where experts disagree."""
    for kind, noun in _NOUNS.items():
        old, new = _things(before, kind), _things(after, kind)
        came = [_title(after, key, thing) for key, thing in new.items() if key not in old]
        went = [_title(before, key, thing) for key, thing in old.items() if key not in new]
        changed = [
            f"{_title(before, key, old[key])}: {'; '.join(differences)}"
            for key, thing in new.items()
            if key in old
            and thing != old[key]
            and (differences := list(_differences(after, old[key], thing)))
        ]
        for verb, lines in (("Adds", came), ("Removes", went), ("Changes", changed)):
            yield from counted_change(f"{verb} {{}}.", noun, lines)
    disputed = [
        info.title
        for key, info in after.recordings.items()
        if len(after.labels.get(key, ())) > 1
        and any(
            each.state == "disputed" for channel in info.channels for each in after.stretches(info, channel)
        )
    ]
    if after.revision != before.revision:
        yield from counted_change(
            "Experts disagree on {}: see the filter Disagreements.", "recording", disputed
        )
        rivals = [_visit_title(visit) for visit, each in current_assessments(after).items() if disagree(each)]
        yield from counted_change(
            "Experts' assessments differ for {}, and all of them stay.", "visit", rivals
        )


def rival_values(merged: Iterable[log.LogEntry], known: Set[str], after: Snapshot) -> Iterator[Change]:
    """Yield what the two copies set differently. `merged` is the joint log, and `known` the ids of this copy's."""
    by_subject: dict[log.Subject, list[log.LogEntry]] = defaultdict(list)
    for entry in merged:
        by_subject[entry.kind, entry.subject].append(entry)
    things = {key: thing for kind in _NOUNS for key, thing in _things(after, kind).items()}
    lines = []
    for (kind, subject), logged in by_subject.items():
        for field, (first, *others) in log.heads_of(logged).items():
            key, part = (field, WHOLE) if kind == "label" else (subject, field)
            for other in others if key in things else ():
                if {first.id, other.id} - known and (rivalry := _rivalry(part, first.value, other.value)):
                    lines.append(f"{_title(after, key, things[key])}: {rivalry}")
    yield from counted_change("The two copies set {} differently.", "value", lines)
    twins = [
        f"{item.name}: it has the name of another class, so it is numbered. Edit ▸ Classes can merge or rename them."
        for item in after.classes.values()
        if re.search(r" \(\d+\)$", item.name)
        and any(
            plain_name(item.name.rpartition(" (")[0]) == plain_name(each.name)
            for each in after.classes.values()
        )
    ]
    yield from counted_change("The two copies gave {} the name of another.", "class", twins)


def counted_change(sentence: str, noun: str, lines: list[str]) -> Iterator[Change]:
    if lines:
        yield Change(sentence.format(counted(len(lines), noun)), lines)


def _things(snapshot: Snapshot, kind: str) -> Mapping[str, Any]:
    if kind == "labels":
        return {label.id: label for labels in snapshot.labels.values() for label in labels}
    things: Mapping[str, Any] = getattr(snapshot, kind)
    if kind == "settings":
        return {key: value for key, value in things.items() if key.partition("/")[0] in _SETTINGS}
    return things


def _title(snapshot: Snapshot, key: str, thing: object) -> str:
    match thing:
        case LabelClass():
            return thing.name
        case RecordingInfo() | ScanInfo():
            return thing.title
        case Label() | Source():
            info = snapshot.recordings.get(thing.recording_id) or snapshot.removed[thing.recording_id]
            name = snapshot.classes[thing.class_id].name if isinstance(thing, Label) else "Pulses"
            return f"{name} in {info.title}, by {thing.expert}"
        case Assessment():
            severity = SEVERITIES.get(thing.severity, "no severity")
            return f"{_visit_title(thing.visit)}: {severity}, by {thing.expert}"
        case Conditions():
            return _visit_title(thing.visit)
        case AssetSettings():
            return _visit_title(Visit(thing.asset, ""))
    topic, *rest = key.split("/")
    return f"{_SETTINGS[topic]} ({', '.join(rest)})"


def _visit_title(visit: Visit) -> str:
    return " · ".join(filter(None, (visit.asset.full_title, visit.day)))


def _differences(snapshot: Snapshot, old: Any, new: Any) -> Iterator[str]:
    """Yield a phrase for each field that differs, at any depth."""
    old, new = (_fields(each) for each in (old, new))
    for field in dict.fromkeys([*old, *new]):
        values = old.get(field), new.get(field)
        if field == "details":
            yield from _differences(snapshot, *values)
        elif field == "samples" and values[0] != values[1]:
            yield "other pulses"
        elif values[0] != values[1] and field not in _UNSAID:
            was, now = (
                snapshot.classes[v].name if isinstance(v, str) and v in snapshot.classes else v
                for v in values
            )
            yield f"{_field_name(field)} from {_shown(was)} to {_shown(now)}"


def _rivalry(field: str, kept: str | None, other: str | None) -> str:
    """Return a phrase on the two values, or nothing where they do not conflict."""
    if kept is None or other is None:
        return ""
    ours, theirs = (
        _fields(json.loads(each)) if field == WHOLE else {field: json.loads(each)} for each in (kept, other)
    )
    differing = (
        name
        for name in ours
        if name not in ("source", *_UNSAID) and theirs.get(name, ours[name]) != ours[name]
    )
    return "; ".join(
        f"{_field_name(name)} is {_shown(ours[name])}, and not {_shown(theirs[name])}" for name in differing
    )


def _fields(thing: Any) -> Mapping[str, Any]:
    return (
        thing._asdict()
        if hasattr(thing, "_asdict")
        else thing
        if isinstance(thing, dict)
        else {"value": thing}
    )


def _field_name(field: str) -> str:
    return field.removesuffix("_id").replace("_hz", " (Hz)").replace("_", " ")


def _shown(value: object) -> str:
    match value:
        case [[str(site), str(name)], str(day)]:
            value = _visit_title(Visit(Asset(site, name), day))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if len(str(value)) > _LONGEST_VALUE and " " not in str(value):
        return "a file"
    return "none" if value in (None, "") else f"“{value}”"
