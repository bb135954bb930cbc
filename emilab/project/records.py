"""Assets' settings, visits' conditions, assessments, scans and sources, between their types and the log's fields."""

import math
from collections.abc import Mapping
from functools import cache
from types import UnionType
from typing import Any, Literal, get_args, get_origin, get_type_hints

from emilab.core.asset import Assessment, AssetSettings, Conditions
from emilab.core.recording import Details
from emilab.core.scan import ScanInfo
from emilab.core.source import Source

Record = AssetSettings | Conditions | Assessment | ScanInfo | Source
RecordKind = Literal["assets", "conditions", "assessments", "scans", "sources"]
"""Each is also the field of `Snapshot` that holds that kind."""
TYPES: dict[RecordKind, Any] = dict(zip(get_args(RecordKind), get_args(Record), strict=True))
KINDS: dict[type, RecordKind] = {record_type: kind for kind, record_type in TYPES.items()}

_hints = cache(get_type_hints)


def to_fields(record: Record) -> dict[str, Any]:
    """Return its fields, a scan's details among them. One at its default is None, so that a merge can fill it."""
    parts = (record, record.details) if isinstance(record, ScanInfo) else (record,)
    return {
        name: None if value == part._field_defaults.get(name) else value
        for part in parts
        for name, value in part._asdict().items()
        if name != "details"
    }


def from_fields(kind: RecordKind, fields: Mapping[str, Any]) -> Record:
    """Return the record. A value of the wrong type raises `TypeError` or `ValueError`."""
    record: Record = _filled(TYPES[kind], fields)
    return record._replace(details=_filled(Details, fields)) if isinstance(record, ScanInfo) else record


def _filled(record_type: Any, fields: Mapping[str, Any]) -> Any:
    hints = _hints(record_type)
    return record_type(**{name: _typed(hints[name], fields[name]) for name in hints if name in fields})


def _typed(hint: Any, value: Any) -> Any:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is UnionType:
        return None if value is None else _typed(arguments[0], value)
    if hint == tuple[int, ...]:
        return tuple(map(int, value))
    if origin is tuple:
        return tuple(_typed(arguments[0], item) for item in value)
    if hasattr(hint, "_fields"):
        return _filled(hint, dict(zip(hint._fields, value, strict=True)))
    if hint is float:
        fits = math.isfinite(value)
    else:
        fits = value in arguments if origin is Literal else isinstance(value, origin or hint)
    if not fits:
        raise TypeError(value)
    return value
