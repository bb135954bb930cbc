"""The changes that can be made to a project. `Project.commit` takes a list of them."""

import json
from typing import Literal, NamedTuple

from emilab.core.label import Label
from emilab.core.profile import LabelClass
from emilab.core.recording import Details, RecordingInfo
from emilab.project.records import KINDS, Record, RecordKind, to_fields

Kind = Literal["class", "recording", "label", "setting"] | RecordKind
WHOLE = ""
RECORDING_FIELDS = ("name", "rate_hz", "profile", "removed", *Details._fields)

# `default` meets only NumPy's scalars.
_encode = json.JSONEncoder(
    ensure_ascii=False, separators=(",", ":"), allow_nan=False, default=lambda scalar: scalar.item()
).encode


class Edit(NamedTuple):
    """Gives one field of one subject a value, as JSON, or with None takes its value away.

    A class or recording is its `WHOLE` field with the other fields laid over it. The labels of a recording
    are fields of that recording, named by their ids.
    """

    kind: Kind
    subject: str
    field: str
    value: str | None


def put_label(label: Label) -> Edit:
    """Adds the label, or replaces the one with its id."""
    return Edit("label", label.recording_id, label.id, as_json(label._asdict()))


def stored_label(value: str) -> Label:
    """Return the label that `put_label` gave this value."""
    return Label(**json.loads(value))


def drop_label(label: Label) -> Edit:
    return Edit("label", label.recording_id, label.id, None)


def put_class(label_class: LabelClass) -> Edit:
    return Edit("class", label_class.id, WHOLE, as_json(label_class._asdict()))


def set_class_field(class_id: str, field: str, value: object) -> Edit:
    if field not in LabelClass._fields:
        raise ValueError(field)
    return Edit("class", class_id, field, as_json(value))


def put_recording(info: RecordingInfo) -> Edit:
    # Details left blank are left out, so that a merge can fill them from another copy.
    given = {
        field: value
        for field, value in info.details._asdict().items()
        if value != Details._field_defaults[field]
    }
    facts = {field: value for field, value in info._asdict().items() if field != "details"}
    return Edit("recording", info.id, WHOLE, as_json(facts | given))


def set_detail(recording_id: str, field: str, value: object) -> Edit:
    """`field` is one of `RECORDING_FIELDS`."""
    if field not in RECORDING_FIELDS:
        raise ValueError(field)
    return Edit("recording", recording_id, field, as_json(value))


def set_setting(key: str, value: object) -> Edit:
    """None goes back to the default."""
    return Edit("setting", key, WHOLE, None if value is None else as_json(value))


def put_record(record: Record) -> list[Edit]:
    """Return the edits that add the record or replace the one with its id: one a field, to merge field by field."""
    kind, fields = KINDS[type(record)], to_fields(record).items()
    values = (
        Edit(kind, record.id, name, None if value is None else as_json(value)) for name, value in fields
    )
    return [Edit(kind, record.id, WHOLE, "{}"), *values]


def drop_record(record: Record) -> Edit:
    return Edit(KINDS[type(record)], record.id, WHOLE, None)


def storable(text: str) -> str:
    """A file name can hold bytes that are no text, which SQLite refuses."""
    return text.encode(errors="replace").decode()


def as_json(value: object) -> str:
    return storable(_encode(value))
