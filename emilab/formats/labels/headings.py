"""The columns of a label table, and the headings that people give them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.profile import plain_name
from emilab.core.recording import Details
from emilab.formats.spreadsheet import Sheet

DETAIL_COLUMNS = {
    "recording_note" if field == "note" else field: field
    for field in Details._fields
    if field not in ("parent", "layout")
}
COLUMNS = (
    *("file", "label", "channel", "start_sample", "stop_sample"),
    *("expert", "when", "certainty", "origin", "note", "state", "harmful", "profile", "part", "rate_hz"),
    *DETAIL_COLUMNS,
    *("label_id", "settles", "class_id", "class_profile", "recording_id"),
)

_SECONDS = (" (s)", " sec", " seconds", " time (s)")
_OTHER_NAMES: dict[str, Sequence[str]] = {
    "file": ("file name", "path", "file path", "recording"),
    "label": ("class", "labels", "category"),
    "channel": ("ch", "channel no", "channel number"),
    "expert": ("labeller", "labeler", "labelled by", "labeled by", "annotator"),
    "start_s": [edge + unit for edge in ("start", "begin", "from") for unit in _SECONDS],
    "stop_s": [edge + unit for edge in ("stop", "end", "to") for unit in _SECONDS],
    "stop_sample": ("end_sample",),
    "note": ("notes", "comment", "comments", "remark", "remarks"),
    "point": ("measuring point",),
    "time": ("date",),
    "tuned_hz": ("tuned", "tuned frequency"),
    "mains_hz": ("mains", "mains frequency"),
}
_EDGE = "start|stop|end|begin|from|to|onset|offset|von|bis|anfang|ende|début|fin"
_SPAN_WITHOUT_UNIT = re.compile(
    rf"({_EDGE})(time|s|ms|us|μs|sec|index|idx|sample)?|t[01]|span|(time|sample)range"
)
_SPAN_EDGES = (
    re.compile("start|begin|onset|first|^(tmin|t1|sample|time(s|ms|sec))$"),
    re.compile("stop|end|offset|last|duration|length|^(tmax|t2)$"),
)
_CHANNEL = re.compile(r"phases?|chan.*|kanal.*|signal|(phase|signal|ch)(n[or]\.?|number|name|id|index)")


class LabelHeader(NamedTuple):
    """`columns` has what each of the `headings` means, or "". `row` counts from 1."""

    row: int
    headings: list[str]
    columns: list[str]

    @property
    def ignored(self) -> list[str]:
        pairs = zip(self.headings, self.columns, strict=True)
        return [heading for heading, column in pairs if heading and not column]


def _key(heading: str | float) -> str:
    return plain_name(re.sub(r"[()\[\]:*\ufeff]", "", str(heading)))


_COLUMN_NAMED = {_key(column): column for column in (*COLUMNS, "start_s", "stop_s")}
_COLUMN_ALSO_NAMED = {_key(name): column for column, names in _OTHER_NAMES.items() for name in names}


def find_header(sheet: Sheet, *, strict: bool) -> LabelHeader | None:
    """Reads the sheet's rows up to its header. `strict` wants more than a signal file would have."""
    telling = {"label", "site", "asset", "point", "sensor", "tuned_hz"}
    if not strict:
        telling |= {"rate_hz", "profile", *DETAIL_COLUMNS}
    # With the wrong separator, quotation marks are out of place.
    with suppress(EmilabError):
        for number, row in enumerate(islice(sheet.rows, sheet.title_rows + 1), 1):
            columns = _columns([_key(cell) for cell in row])
            if {"file", "recording_id"} & set(columns) and telling & set(columns):
                return LabelHeader(number, [str(cell).strip() for cell in row], columns)
    return None


def _columns(keys: list[str]) -> list[str]:
    columns = [_COLUMN_NAMED.get(key, "") for key in keys]
    for index, key in enumerate(keys):
        if (column := _COLUMN_ALSO_NAMED.get(key)) and column not in columns:
            columns[index] = column
    if "date" in keys and "time" in keys:
        columns[keys.index("date")] = "date"
    return columns


def span_heading(headings: Sequence[str]) -> str | None:
    """One that plainly marks a span, or the first of two that look like both its edges."""
    keys = {_key(heading): heading for heading in headings}
    starts, stops = ([key for key in keys if edge.search(key)] for edge in _SPAN_EDGES)
    found = [*filter(_SPAN_WITHOUT_UNIT.fullmatch, keys), *(starts if stops else ())]
    return keys[found[0]] if found else None


def channel_heading(headings: Sequence[str]) -> str | None:
    return next((heading for heading in headings if _CHANNEL.fullmatch(_key(heading))), None)
