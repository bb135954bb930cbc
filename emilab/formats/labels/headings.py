"""The columns of a label table, and the headings that people give them."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.profile import plain_name
from emilab.core.recording import Details
from emilab.formats.labels.spans import span_columns
from emilab.formats.spreadsheet import Sheet
from emilab.formats.vocabulary import names_signal, narrowed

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
    *("suggestion_seen", "source_id", "source_samples"),
)

_OTHER_NAMES: dict[str, Sequence[str]] = {
    "file": (
        "file name",
        "path",
        "file path",
        "recording",
        "begin path",
        "begin file",
        "audio file",
        "fname",
    ),
    "label": ("class", "labels", "category", "event label", "class name", "annotation"),
    "channel": ("ch", "channel no", "channel number"),
    "expert": ("labeller", "labeler", "labelled by", "labeled by", "annotator"),
    "file_offset_s": ("file offset (s)",),
    "phase": ("phase",),
    "asset": ("station", "machine"),
    "note": ("notes", "comment", "comments", "remark", "remarks"),
    "point": ("measuring point",),
    "time": ("date", "timestamp", "date time"),
    "tuned_hz": ("tuned", "tuned frequency"),
    "mains_hz": ("mains", "mains frequency"),
}
_CHANNEL = re.compile(r"phases?|chan.*|kanal.*|signal|(phase|signal|ch)(n[or]\.?|number|name|id|index)")


class LabelHeader(NamedTuple):
    """`columns` has what each of the `headings` means, or "". `row` counts from 1."""

    row: int
    headings: list[str]
    columns: list[str]

    @property
    def ignored(self) -> dict[int, str]:
        """Return the headings that mean nothing known, by place."""
        return {
            place: heading
            for place, heading in enumerate(self.headings)
            if heading and not self.columns[place]
        }

    @property
    def is_raven(self) -> bool:
        return {"selection", "begintimes"} <= set(map(plain_heading, self.headings))


def plain_heading(heading: str | float) -> str:
    return plain_name(re.sub(r"[()\[\]:*\ufeff]", "", narrowed(str(heading))))


_COLUMN_NAMED = {plain_heading(column): column for column in (*COLUMNS, "start_s", "stop_s")}
_COLUMN_ALSO_NAMED = {plain_heading(name): column for column, names in _OTHER_NAMES.items() for name in names}


def find_header(sheet: Sheet, *, strict: bool) -> LabelHeader | None:
    """Return the header, having read the rows up to it. `strict` wants more than a signal file would have."""
    telling = {"label", "site", "asset", "point", "sensor", "tuned_hz"}
    if not strict:
        telling |= {"rate_hz", "profile", *DETAIL_COLUMNS}
    # With the wrong separator, quotation marks are out of place.
    with suppress(EmilabError):
        for number, row in enumerate(islice(sheet.rows, sheet.title_rows + 1), 1):
            if not re.search("[b-df-zB-DF-Z]", "".join(map(str, row))):  # Only numbers.
                continue
            keys = [plain_heading(cell) for cell in row]
            header = LabelHeader(number, [str(cell).strip() for cell in row], _columns(keys))
            named = set(header.columns)
            # Without a file, a table goes by asset and time, or is named after its recording as a track is.
            is_keyed = "label" in named and (
                {"asset", "time"} <= named or span_columns(keys, [["0.5"] * len(keys)])
            )
            is_keyed = is_keyed and not (strict and any(map(names_signal, header.ignored.values())))
            if ({"file", "recording_id"} & named and telling & named) or is_keyed or header.is_raven:
                return header
    return None


def _columns(keys: list[str]) -> list[str]:
    columns = [_COLUMN_NAMED.get(key, "") for key in keys]
    for index, key in enumerate(keys):
        if (column := _COLUMN_ALSO_NAMED.get(key)) and column not in columns:
            columns[index] = column
    if "date" in keys and "time" in keys:
        columns[keys.index("date")] = "date"
    return columns


def channel_heading(headings: Sequence[str]) -> str | None:
    return next((heading for heading in headings if _CHANNEL.fullmatch(plain_heading(heading))), None)
