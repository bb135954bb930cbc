"""The label table: its rows, for writing and for reading.

To write one: `spreadsheet.write_table(path, COLUMNS, label_rows(snapshot))`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple
from unicodedata import normalize

from emilab.core.errors import EmilabError
from emilab.core.label import CERTAINTIES, ORIGINS, Certainty, Origin
from emilab.core.profile import PROFILES, Profile
from emilab.core.recording import RecordingInfo
from emilab.core.snapshot import Snapshot
from emilab.formats import typed_values
from emilab.formats.labels import spans
from emilab.formats.labels.headings import COLUMNS, DETAIL_COLUMNS, LabelHeader, find_header, plain_heading
from emilab.formats.reading import explained
from emilab.formats.spreadsheet import Cell, Sheet, sheets

MAX_ROWS = 2_000_000

_DOUBT = re.compile(r"(?<=[^\s?])\s*(\?|\(unsure\))$", re.IGNORECASE)
_OTHER_WORDS = {"confirmed by inspection": "confirmed", "not sure": "unsure"}
_VERBATIM = ("file", "note", "recording_note")
# As many as fit a cell of an xlsx sheet.
_SAMPLES_A_CELL = 3000
_NAMED_AFTER = re.compile(
    r"(.+?)(?:\.ch(\d{1,3}))?(?:[._ -](?:labels?|audacity)|\.Table\..*|\.selections)?", re.I | re.DOTALL
)
_IN_TIME = (
    "file_offset_s",
    *(f"{edge}_{unit}" for edge in ("start", "stop", "duration") for unit in ("s", "ms", "µs")),
)
_BLANKS = ("", "NA", "N/A", "NAN", "NULL", "NONE", "-")
_BY_DOUBT = ("agreed", "unsure", "mixed", "partial", "disputed")


class LabelRow(NamedTuple):
    """A row as read, its fields named after the columns. Blank cells are empty or None."""

    place: str
    """Where it stands, such as "Row 7"."""
    file: str = ""
    label: str = ""
    channel: str = ""
    start_sample: int | None = None
    stop_sample: int | None = None
    start_s: float | None = None
    stop_s: float | None = None
    expert: str = ""
    when: str = ""
    certainty: Certainty | None = None
    origin: Origin | None = None
    note: str = ""
    harmful: bool | None = None
    profile: Profile | None = None
    part: str = ""
    rate_hz: float | None = None
    label_id: str = ""
    settles: tuple[str, ...] = ()
    class_id: str = ""
    class_profile: Profile | None = None
    """Where it is not the recording's."""
    recording_id: str = ""
    details: Mapping[str, Any] = {}
    """By field of `Details`. In a row without a file, they say which recording is meant."""
    phase: str = ""
    suggestion_seen: bool = False
    source_id: str = ""
    source_samples: tuple[int, ...] = ()

    @property
    def has_span(self) -> bool:
        return self.start_sample is not None or self.start_s is not None


class LabelTable(NamedTuple):
    """`path` is what the rows' files are relative to. `problems` names each row that could not be read."""

    path: Path
    rows: list[LabelRow]
    problems: Sequence[str] = ()
    ignored_columns: Sequence[str] = ()
    has_label_column: bool = False
    possible_spans: Mapping[tuple[str, str], float] = {}
    """Unknown columns that could be the edges of a span, with their greatest number."""


def label_rows(snapshot: Snapshot, recordings: Iterable[RecordingInfo] | None = None) -> Iterator[list[Cell]]:
    """Yield a row of `COLUMNS` for each current label, of all recordings unless some are given."""
    for info in snapshot.recordings.values() if recordings is None else recordings:
        states = _states(snapshot, info)
        for label in sorted(snapshot.labels.get(info.id, ()), key=lambda label: label.channel):
            item = snapshot.classes[label.class_id]
            cells = label._asdict() | {
                "file": info.name,
                "label": item.name,
                "start_sample": label.start,
                "stop_sample": label.stop,
                "state": states.get(label.id, "resting"),
                "harmful": item.harmful,
                "profile": info.profile,
                "class_profile": "" if item.profile == info.profile else item.profile,
                "part": info.part,
                "rate_hz": info.rate_hz,
                "label_id": label.id,
                "settles": " ".join(label.settles),
            }
            cells |= {column: getattr(info.details, field) for column, field in DETAIL_COLUMNS.items()}
            # A source's pulses run on in further rows, which have no label.
            samples = snapshot.sources[label.source_id].samples if label.source_id in snapshot.sources else ()
            for start in range(0, len(samples) or 1, _SAMPLES_A_CELL):
                cells["source_samples"] = " ".join(map(str, samples[start : start + _SAMPLES_A_CELL]))
                yield [cells[column] for column in COLUMNS]
                cells |= dict.fromkeys(
                    ("label", "label_id", "class_id", "note", "start_sample", "stop_sample")
                )


def named_after(path: Path) -> tuple[str, str]:
    """Return the recording and the channel that a file such as "a.ch1.txt" or "a.Table.1.selections.txt" labels."""
    named = _NAMED_AFTER.fullmatch(path.stem)
    return (named[1], named[2] or "") if named else ("", "")


def is_label_table(path: Path) -> bool:
    """Return whether it has the header of a table of labels or details. Reads only the start, never raises."""
    with suppress(EmilabError), explained(path, "label"):
        return any(find_header(sheet, strict=True) for sheet in sheets(path, head_only=True))
    return False


def read_label_table(path: Path, encoding: str | None = None) -> LabelTable:
    """Return the table, with bad rows in `problems`. Raises `EmilabError` only if all of it is in doubt."""
    tables = []
    with explained(path, "label"):
        for sheet in sheets(path, encoding):
            if header := find_header(sheet, strict=False):
                tables.append(_read_rows(path, sheet, header))
                if sheet.separator:
                    break
    if not tables:
        raise EmilabError(
            f"{path.name} is not a label table: it needs a row of column names with “file”, "
            "and “label” or a detail such as “asset”."
        )
    if len(tables) > 1:
        raise EmilabError(f"{path.name} has {len(tables)} sheets of labels. Save each as a file of its own.")
    return tables[0]


def detail_value(column: str, cell: str | float, separator: str = "") -> Any:
    """Return what a cell that is not blank means in this column."""
    if column in _NUMBER_READERS:
        return _NUMBER_READERS[column](cell, separator)
    text = str(cell).strip()
    # A space or an accent that only looks like another would make two assets or experts of one.
    return _TEXT_READERS.get(column, str)(
        text if column in _VERBATIM else " ".join(normalize("NFC", text).split())
    )


def with_doubt_read(row: LabelRow) -> LabelRow:
    """Return the row with a label such as "PD?" or "PD (unsure)" as an unsure PD."""
    name = _DOUBT.sub("", row.label)
    return row if name == row.label else row._replace(label=name, certainty="unsure")


def _states(snapshot: Snapshot, info: RecordingInfo) -> dict[str, str]:
    """Return each label's state by id. Labels on the reference channel, or of the other profile, have none."""
    states: dict[str, str] = {}
    for channel in info.channels:
        states |= {label.id: "overruled" for label in snapshot.labels_of(info, channel)}
        stretches = sorted(snapshot.stretches(info, channel), key=lambda one: _BY_DOUBT.index(one.state))
        states |= {label.id: stretch.state for stretch in stretches for label in stretch.labels}
    return states


def _read_rows(path: Path, sheet: Sheet, header: LabelHeader) -> LabelTable:
    _, headings, columns = header
    lines = list(islice(sheet.rows, MAX_ROWS + 1))
    if len(lines) > MAX_ROWS:
        raise EmilabError(f"{path.name} has more than {MAX_ROWS:,} rows. Split it.")
    if not {"start_sample", "start_s"} & set(columns) or not {"stop_sample", "stop_s"} & set(columns):
        for place, column in spans.span_columns(list(map(plain_heading, headings)), lines).items():
            columns[place] = column
    if is_raven := header.is_raven:
        _check_raven(path, header, lines)
    if twice := next((column for column in columns if column and columns.count(column) > 1), None):
        raise EmilabError(f"{path.name} has two columns named “{twice}”. Delete or rename one.")
    ignored = {} if is_raven else header.ignored
    unknown = {plain_heading(heading): heading for heading in ignored.values() if "label" in columns}
    vague = unknown.get(spans.span_key(unknown) or "")
    has_spans = any(column.startswith("start_") for column in columns)
    if vague and not has_spans:
        raise EmilabError(f"The column “{vague}” of {path.name} seems to mark spans. {spans.SPAN_ADVICE}.")
    is_track = has_spans and not {"file", "recording_id", "asset"} & set(columns)
    implied = dict(zip(("file", "channel"), named_after(path), strict=True)) if is_track else {}
    _spell_plainly(lines, columns)
    width = max(index for index, heading in enumerate(headings) if heading) + 1
    rows: list[LabelRow] = []
    problems = []
    for number, cells in enumerate(lines, header.row + 1):
        texts = [str(cell).strip() for cell in cells]
        filled = [text for text in texts if text]
        if not filled or texts == headings or (len(filled) == 1 and filled[0].startswith("#")):
            continue
        try:
            if sheet.separator and any(texts[width:]):
                raise EmilabError(
                    f"it has more cells than the header. Put text with “{sheet.separator}” in quotation marks"
                )
            row = _row(
                f"Row {number}", {**implied, **dict(zip(columns, cells, strict=False))}, sheet.separator
            )
            if is_raven:
                row = row._replace(channel=str(_whole(row.channel, "") - 1) if row.channel else "")
                # Raven lists a selection once for each view.
                if rows and row[1:] == rows[-1][1:]:
                    continue
            if vague and not row.has_span and any(texts[headings.index(vague) :][:1]):
                raise EmilabError(f"its column “{vague}” seems to mark a span. {spans.SPAN_ADVICE}")
            rows.append(row)
        except EmilabError as error:
            problems.append(f"Row {number}: {error}.")
    pairs = spans.possible_spans(ignored if unknown and not has_spans else {}, lines, sheet.separator)
    return LabelTable(path, rows, problems, list(ignored.values()), "label" in columns, pairs)


def _check_raven(path: Path, header: LabelHeader, lines: list[list[str | float]]) -> None:
    columns = header.columns
    if "label" not in columns:
        raise EmilabError(f"Name the column of {path.name} that holds the class “label” or “Annotation”.")
    files = {cell for line in lines for column, cell in zip(columns, line, strict=False) if column == "file"}
    if len(files) > 1 and "file_offset_s" not in columns:
        raise EmilabError(
            f"The times in {path.name} run on across files. In Raven, add “File Offset (s)” to it."
        )


def _spell_plainly(lines: list[list[str | float]], columns: list[str]) -> None:
    """What one cell leaves open, such as "1,250" or "03/04/2024", others of its kind may settle."""
    for kind, settled in (
        (_IN_TIME, typed_values.settled_numbers),
        (("date", "time"), typed_values.settled_dates),
        (("when",), typed_values.settled_dates),
    ):
        indexes = [index for index, column in enumerate(columns) if column in kind]
        places = [(line, index) for index in indexes for line in lines if index < len(line)]
        plain = settled({str(line[index]) for line, index in places if isinstance(line[index], str)})
        for line, index in places:
            line[index] = plain.get(str(line[index]), line[index])


def _row(place: str, cells: dict[str, str | float], separator: str) -> LabelRow:
    # Other programs' tables have ids of their own under the same headings.
    is_ours = bool(re.fullmatch("[0-9a-f]{32}", str(cells.get("recording_id", "")).strip().lower()))
    unread = ("", "state") if is_ours else ("", "state", "recording_id", "label_id", "class_id", "settles")
    date, time = str(cells.pop("date", "")).strip(), str(cells.get("time", "")).strip()
    if date:
        cells["time"] = f"{date} {time}".strip()
    values: dict[str, Any] = {}
    for column, cell in cells.items():
        is_text = column not in _NUMBER_READERS and column not in _TEXT_READERS
        if column in unread:
            continue
        if is_ours and (is_text or (column in ("when", "time") and _is_iso(str(cell)))):
            values[column] = str(cell)
        elif str(cell).strip().upper() not in (("",) if is_text or column == "label" else _BLANKS):
            try:
                values[column] = detail_value(column, cell, separator)
            except EmilabError as error:
                raise EmilabError(f"in the column {column}, {error}") from error
    given = {column: value for column, value in values.items() if value != ""}
    details = {field: given.pop(column) for column, field in DETAIL_COLUMNS.items() if column in given}
    spans.in_plain_columns(given)
    row = LabelRow(place, **given, details=details)
    if not (row.file or row.recording_id or ("file" not in cells and {"asset", "time"} <= details.keys())):
        raise EmilabError(
            "it needs both an asset and a time"
            if "asset" in cells and "file" not in cells
            else "it names no file"
        )
    for start, stop in ((row.start_sample, row.stop_sample), (row.start_s, row.stop_s)):
        if (start is None) != (stop is None):
            raise EmilabError("a span needs both its start and its stop")
    if row.has_span and not row.label:
        raise EmilabError("it has a span and no label")
    return row if is_ours else with_doubt_read(row)


def _is_iso(text: str) -> bool:
    with suppress(ValueError):
        return bool(datetime.fromisoformat(text))
    return False


def _one_of(words: Sequence[str]) -> Callable[[str], str]:
    def read(text: str) -> str:
        word = _OTHER_WORDS.get(text.casefold(), text.casefold())
        if word not in words:
            raise EmilabError(f"“{text}” is not one of {', '.join(words)}")
        return word

    return read


def _whole(cell: str | float, separator: str) -> int:
    if isinstance(cell, str) and cell.isdecimal() and len(cell) < 16:
        return int(cell)
    return int(typed_values.number(cell, separator, whole=True))


def _samples(text: str) -> tuple[int, ...]:
    return tuple(_whole(sample, "") for sample in text.split())


def _channel(text: str) -> str:
    return "" if text.casefold() == "all" else text


def _one_word(text: str) -> str:
    return "".join(text.split())


_NUMBER_READERS: dict[str, Callable[[str | float, str], float]] = {
    **dict.fromkeys(("start_sample", "stop_sample", "duration_sample", "reference_channel"), _whole),
    **dict.fromkeys(_IN_TIME, spans.seconds),
    "phase_shift_deg": typed_values.number,
    **dict.fromkeys(("rate_hz", "tuned_hz", "mains_hz", "bandwidth_hz"), typed_values.frequency_hz),
    "microvolts_per_unit": typed_values.positive_number,
}
_TEXT_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys(("when", "time"), typed_values.iso_time),
    **dict.fromkeys(("harmful", "simulated", "suggestion_seen"), typed_values.yes_or_no),
    **dict.fromkeys(("label_id", "class_id", "source_id"), _one_word),
    "source_samples": _samples,
    "label": str,
    **dict.fromkeys(("channel", "phase"), _channel),
    "certainty": _one_of(CERTAINTIES),
    "origin": _one_of(ORIGINS),
    **dict.fromkeys(("profile", "class_profile"), _one_of(PROFILES)),
    "recording_id": str.lower,
    "settles": lambda text: tuple(text.split()),
}
