"""What a table's labels do to those already there. Nothing comes back from the past, and nothing is lost."""

import json
import uuid
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from emilab.core.label import Label, new_id
from emilab.formats.labels.table import LabelRow
from emilab.project.edits import Edit, drop_label, put_label, set_setting
from emilab.project.project import Project

_LABEL_NAMESPACE = uuid.UUID("0b7d3c52-6f0e-4b7c-8f43-9a51c1de2e67")
# A setting that lists the labels of one import. Undo takes it away, which tells undoing from deleting.
_IMPORT_RECORD = "imported/"


class Incoming(NamedTuple):
    """A label as its row gives it. It `may_correct` where the table is known to speak for its expert."""

    label: Label
    row: LabelRow
    may_correct: bool


def derived_id(label: Label) -> str:
    """Return an id made from the opinion, so that a row without one is recognised when it comes again."""
    opinion = (label.id, *_opinion(label))
    return str(uuid.uuid5(_LABEL_NAMESPACE, json.dumps(opinion)))


class Reconciliation:
    """Sorts each incoming label into `added`, `corrected`, `unchanged` or `outdated`."""

    def __init__(self, project: Project, incoming: Sequence[Incoming]) -> None:
        self._project = project
        self._snapshot = project.snapshot
        self._held: dict[tuple[str, int], dict[str, Label]] = {}
        self._ids_before: set[tuple[str, str]] = set()
        self._ids_by_opinion: dict[tuple[object, ...], set[str]] = defaultdict(set)
        self._confirmed = {item.label.id for item in incoming}
        self._dropped: list[Label] = []
        self._put: dict[tuple[str, str], Label] = {}
        self.added: list[Label] = []
        self.corrected: list[tuple[Label, Label]] = []
        self.unchanged = self.outdated = 0
        seen = set()
        for item in incoming:
            # A row copied in a spreadsheet brings the id along.
            repeated = (item.label.recording_id, item.label.id) in seen
            seen.add((item.label.recording_id, item.label.id))
            self._take(_without_id(item) if repeated and item.row.label_id else item)

    def edits(self) -> Iterator[Edit]:
        yield from map(drop_label, self._dropped)
        yield from map(put_label, self._put.values())
        if self._put:
            yield set_setting(_IMPORT_RECORD + new_id(), [_brief(label.id) for label in self._put.values()])

    def _take(self, item: Incoming) -> None:
        label = item.label
        held = self._held_on(label.recording_id, label.channel)
        if label.id in held:
            self._revise(item, held)
        elif (label.recording_id, label.id) in self._ids_before:
            self._take(_without_id(item))
        elif label.id in self._past:
            self.outdated += 1
        elif not item.row.label_id and self._is_held_already(label, held):
            self.unchanged += 1
        else:
            self._add(item, held)

    def _held_on(self, recording_id: str, channel: int) -> dict[str, Label]:
        if (recording_id, channel) not in self._held:
            held = self._held[recording_id, channel] = {}
            for old in self._snapshot.labels.get(recording_id, ()):
                self._ids_before.add((recording_id, old.id))
                if old.channel == channel:
                    held[old.id] = old
                    self._ids_by_opinion[_opinion(old)].add(old.id)
        return self._held[recording_id, channel]

    def _is_held_already(self, label: Label, held: dict[str, Label]) -> bool:
        ids = self._ids_by_opinion.get(_opinion(label), ())
        return any(old_id in held and _opinion(held[old_id]) == _opinion(label) for old_id in ids)

    def _revise(self, item: Incoming, held: dict[str, Label]) -> None:
        label, row = item.label, item.row
        old = held[label.id]
        if not row.label_id:
            label = old
        elif label.expert != old.expert and row.expert:
            self._take(_without_id(item))
            return
        stated: dict[str, Any] = {"certainty": row.certainty, "note": row.note, "settles": row.settles}
        stated["suggestion_seen"] = row.suggestion_seen
        new = old._replace(class_id=label.class_id, start=label.start, stop=label.stop)
        new = new._replace(**{field: value for field, value in stated.items() if value})
        if new == old:
            self.unchanged += 1
        elif self._was_once(new, row) or (row.label_id and "" < row.when < old.when):
            self.outdated += 1
        elif new.class_id != old.class_id and not item.may_correct:
            self._take(_without_id(item))
        else:
            self._keep(new._replace(when=row.when or old.when), held)
            self.corrected.append((old, new))

    def _add(self, item: Incoming, held: dict[str, Label]) -> None:
        label = item.label
        is_correction = item.may_correct and not item.row.label_id
        before = self._snapshot.labels.get(label.recording_id, ()) if is_correction else ()
        earlier = [old for old in before if old.id in held and self._corrects(label, old)]
        for old in earlier:
            self._dropped.append(held.pop(old.id))
        if earlier:
            label = label._replace(note=label.note or "; ".join(old.note for old in earlier if old.note))
            self.corrected.append((earlier[0], label))
        else:
            self.added.append(label)
        self._keep(label, held)

    def _keep(self, label: Label, held: dict[str, Label]) -> None:
        held[label.id] = self._put[label.recording_id, label.id] = label
        self._ids_by_opinion[_opinion(label)].add(label.id)

    def _corrects(self, label: Label, old: Label) -> bool:
        """Return whether `old` came from an earlier table of the same expert, and is missing from this one."""
        is_theirs = old.expert == label.expert and old.origin == "imported"
        is_new = (old.recording_id, old.id) in self._put
        if (
            not is_theirs
            or old.source_id != label.source_id
            or is_new
            or old.id in self._confirmed
            or old.settles
            or old.certainty == "confirmed"
        ):
            return False
        # Several classes of one signal are spans of its full length.
        length = self._snapshot.recordings[label.recording_id].length
        if label.span and old.span and label.class_id == old.class_id:
            return label.span.start < old.span.stop and old.span.start < label.span.stop
        return label.extent(length) == old.extent(length)

    def _was_once(self, label: Label, row: LabelRow) -> bool:
        def is_as_stated(fields: dict[str, object]) -> bool:
            compared = ["start", "stop", *(field for field in ("certainty", "note") if getattr(row, field))]
            item = self._snapshot.classes.get(str(fields["class_id"]))
            return (
                item is not None
                and (item.merged_into or item.id) == label.class_id
                and (not row.settles or fields["settles"] == list(label.settles))
                and all(fields[field] == getattr(label, field) for field in compared)
            )

        return any(is_as_stated(json.loads(version)) for version in self._past.get(label.id, ()))

    @cached_property
    def _past(self) -> dict[str, list[str]]:
        """Return every version of each label, as JSON, unless the last import of it was undone."""
        versions: dict[str, list[str]] = {}
        last_import: dict[str, str] = {}
        for entry in self._project.log_entries():
            if entry.kind == "label" and entry.value:
                versions.setdefault(entry.field, []).append(entry.value)
            elif entry.subject.startswith(_IMPORT_RECORD) and entry.value:
                last_import |= dict.fromkeys(json.loads(entry.value), entry.subject)
        undone = {brief for brief, record in last_import.items() if record not in self._snapshot.settings}
        return {label_id: values for label_id, values in versions.items() if _brief(label_id) not in undone}


def _brief(label_id: str) -> str:
    return label_id[-12:]


def _opinion(label: Label) -> tuple[object, ...]:
    where = label.recording_id, label.channel, label.class_id, label.start, label.stop, label.expert
    return (*where, label.source_id) if label.source_id else where


def _without_id(item: Incoming) -> Incoming:
    """Return a row that has become another label than its id names, so that it stands beside that one."""
    label = item.label._replace(id=derived_id(item.label))
    return Incoming(label, item.row._replace(label_id=""), may_correct=False)
