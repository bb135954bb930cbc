"""Signals saved as text, by one rule for every maker's export and every spreadsheet."""

import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats, Recording
from emilab.core.units import counted
from emilab.formats import vocabulary
from emilab.formats.arrays.matrices import USUAL_CHANNELS, from_array
from emilab.formats.assembly import cut_off, settings_beside, stacked
from emilab.formats.columns.recordings import from_columns
from emilab.formats.columns.roles import Column, headed
from emilab.formats.columns.time_axis import runs_one_way
from emilab.formats.encoding import head_text, read_text
from emilab.formats.options import GAP_RULES, HoldsScan, NeedsOption, ReadOptions
from emilab.formats.pulse_records import triggered
from emilab.formats.scans.reader import scan_in
from emilab.formats.text.body import Body, read_body
from emilab.formats.text.cells import DAY_S, number
from emilab.formats.text.ending import footer_note, with_spoilt_row
from emilab.formats.text.header import TextHeader, read_header
from emilab.formats.text.table import HEAD_LINES, TextTableLayout, find_table

_PREVIEW_LINES = 10
_PREVIEW_CHARS = 100
_SETTINGS_BESIDE_ROWS = 30
_MAX_BARE_SETTINGS = 6
_LONGEST_HEADER_CHARS = 20_000
# LabVIEW can repeat its header for each segment.
_SEGMENT_HEADER = re.compile(
    r"\nChannels([\t,]).*(?:\n.*){1,40}?\n\*\*\*End_of_Header\*\*\*.*(?:\nX_Value.*)?"
)


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    # Rohde & Schwarz keep the interval in a file of its own.
    if (beside := settings_beside(path)) and (
        found := re.search(r"(?m)^Resolution:([\d.e+-]+)", head_text(beside))
    ):
        options = replace(options, rate_hz=vocabulary.rate_of_interval(float(found[1])))
    line_ends = io.IncrementalNewlineDecoder(None, translate=True)
    return from_text(line_ends.decode(read_text(path, options.encoding), final=True), options)


def from_text(text: str, options: ReadOptions, part: str = "") -> Iterator[Recording]:
    """Yield the recordings in `text`. The line that the user names serves only a table whose start is in doubt."""
    is_bare_column = re.fullmatch(r"[-+.\deE\n]*", text[:_LONGEST_HEADER_CHARS])
    if scan := not (options.prps_hz or is_bare_column) and scan_in(text, options):
        raise HoldsScan(scan)
    if first := _SEGMENT_HEADER.search(text, 0, _LONGEST_HEADER_CHARS):
        # As empty rows, which the time column bridges, so that lines keep their numbers.
        rest = _SEGMENT_HEADER.sub(lambda found: f"\n{found[1]}" * found[0].count("\n"), text[first.end() :])
        text = text[: first.end()] + rest
    try:
        yield from _from_table(text, find_table(text, options), options, part)
    except NeedsOption as question:
        if question.option != "first_line" or options.first_line is None:
            count = HEAD_LINES if question.option == "first_line" else _PREVIEW_LINES
            question.preview = question.preview or _preview(_lines_from(text, 0, count), 1)
            raise
        for recording in _from_table(text, find_table(text, options, options.first_line), options, part):
            note = f"Read from line {options.first_line}. {recording.details.note}".strip()
            yield replace(recording, details=recording.details._replace(note=note))


def _from_table(text: str, table: TextTableLayout, options: ReadOptions, part: str) -> Iterator[Recording]:
    table = with_spoilt_row(text, table)
    note = footer_note(text, table)
    first_rows = _lines_from(text, table.start, _SETTINGS_BESIDE_ROWS)
    _refuse_stacked(text, table, first_rows)
    header = read_header(table, first_rows)
    above = table.header[-3:]
    preview = _preview([*above, *first_rows][:_PREVIEW_LINES], len(table.header) - len(above) + 1)
    stated = header.stated._replace(note=note, preview=preview)
    values, rows = _without_empty_rows(read_body(text, table), table, options)
    if header.length and len(rows) < header.length and table.stop == len(text):
        raise cut_off(f"its header says {header.length:,} samples and it has {len(rows):,}")
    row_names = _row_names(text, table) if len(rows) <= USUAL_CHANNELS else []
    # An oscilloscope may write the times of its whole screen, also where it took no sample.
    if len(values) > 1 and np.isnan(values[1:, [0, -1]]).any() and runs_one_way(values[0]):
        taken = np.flatnonzero(~np.isnan(values[1:]).all(axis=0))
        within = slice(taken[0], taken[-1] + 1) if len(taken) else slice(None)
        values, rows = values[:, within], rows[within]
    # Some oscilloscopes write the converter's counts below a header that speaks of volts.
    if header.states_screen_scale and np.array_equal(values, np.rint(values)):
        stated = stated._replace(units=())
    if count := _leading_settings(values):
        values, rows = values[:, count:], rows[count:]
        note = f"Left out as settings: the first {counted(count, 'line')}. {note}".strip()
        stated = stated._replace(note=note)
    if _may_number_the_columns(values, table, first_rows[0]):
        note = f"Its first line, “{first_rows[0]}”, was read as samples. pandas writes such a line as names."
        stated = stated._replace(note=f"{note} {stated.note}".strip())
    if _may_lie_in_rows(values, header, options):
        if len(row_names) == len(rows) and not (options.layout or "").startswith(("column", "row-")):
            yield from from_columns(
                list(map(headed, row_names, values.T, strict=False)), stated, options, part=part
            )
            return
        yield from from_array(values.T, stated, options)
        return
    count, spare = divmod(len(rows), header.trigger_length or len(rows))
    length = len(rows) if spare else len(rows) // count
    first = from_columns(
        _columns(values[:, :length], table, header), stated, options, part=part, place=_on_line(table, rows)
    )
    if length == len(rows):
        yield from first
        return
    # LeCroy lists the times of a sequence's triggers above the table, and its one signal comes last.
    (trigger,) = first
    times = [
        number(table.dialect.cells(line)[-1], table.dialect.decimal) or 0
        for line in table.header
        if re.match(r"#\d", line)
    ]
    signal = replace(trigger.signals[0], stored=values[-1].reshape(count, length))
    yield from triggered([signal], trigger.rate_hz, times if len(times) == count else 0, "trigger", options)


def _lines_from(text: str, start: int, count: int) -> list[str]:
    return text[start : start + 400 * count].split("\n")[:count]


def _preview(lines: list[str], first_line: int) -> str:
    return "\n".join(
        f"{at:>3} │ {line[:_PREVIEW_CHARS].expandtabs(12)}" for at, line in enumerate(lines, first_line)
    )


def _on_line(table: TextTableLayout, rows: NDArray[np.int64]) -> Callable[[int], str]:
    return lambda row: f"on line {len(table.header) + 1 + rows[min(row, len(rows) - 1)]}"


def _refuse_stacked(text: str, table: TextTableLayout, first_rows: list[str]) -> None:
    """A column of words is passed over, unless it names the signal that each row belongs to."""
    last_row = text[text.rfind("\n", 0, table.stop) + 1 : table.stop]
    for place, name in enumerate(table.dialect.cells(table.header[-1]) if table.header else ()):
        if place not in table.columns and vocabulary.names_key(name):
            rows = map(table.dialect.cells, [*first_rows, last_row])
            keys = [row[place] for row in rows if any(row[place : place + 1])]
            if 1 < len(set(keys)) <= len(keys) // 2:
                raise stacked(name)


def _without_empty_rows(
    body: Body, table: TextTableLayout, options: ReadOptions
) -> tuple[Floats, NDArray[np.int64]]:
    """Return the values less their empty rows, and the place in the table of each row that is left.

    An empty row may be mere spacing, or a sample that is missing. A time column tells which. Without one,
    it is spacing only if it lacks the separators that a row of empty cells would have.
    """
    rows = np.arange(body.values.shape[1])
    empty = np.union1d(body.blank, body.bare)
    if not len(empty):
        return body.values, rows
    kept = np.delete(body.values, empty, axis=1)
    doubtful = body.bare if len(table.columns) > 1 else empty
    is_double_spaced = np.array_equal(empty, rows[1::2])
    has_axis = len(kept) > 1 and (bool(table.clocks) or any(map(runs_one_way, kept)))
    if len(doubtful) and not (has_axis or is_double_spaced or options.gaps == "close-empty-rows"):
        if options.gaps is None:
            cause = (
                f"It has {counted(len(doubtful), 'empty row')} among the samples, the first "
                f"{_on_line(table, rows)(doubtful[0])}. Each could be a missing sample, or mere spacing."
            )
            raise NeedsOption(cause, "gaps", choices=GAP_RULES)
        empty = np.setdiff1d(empty, doubtful)
        kept = np.delete(body.values, empty, axis=1)
    return kept, np.delete(rows, empty)


def _leading_settings(values: Floats) -> int:
    """Return how many numbers at the top of a bare column are settings, the first being its length."""
    length = values[0, 0]
    count = values.shape[1] - length
    if len(values) > 1 or not 0 < count <= _MAX_BARE_SETTINGS < length or not count.is_integer():
        return 0
    return int(count) if length > 2 * np.abs(values[0, int(count) :]).max() else 0


def _may_number_the_columns(values: Floats, table: TextTableLayout, first_row: str) -> bool:
    """Return whether the first line, 0 or 0 and 1, could be pandas' names as well as samples."""
    cells = table.dialect.cells(first_row)
    is_numbered = cells == [str(index) for index in range(len(cells))]
    return is_numbered and not table.header and not runs_one_way(values[0])


def _row_names(text: str, table: TextTableLayout) -> list[str]:
    """Return the words before each row, where signals lie in rows."""
    lines = text[table.start : table.stop].split("\n") if table.columns[0] == 1 else []
    return [cells[0] for line in lines if (cells := table.dialect.cells(line[:_PREVIEW_CHARS]))[1:]]


def _may_lie_in_rows(values: Floats, header: TextHeader, options: ReadOptions) -> bool:
    columns, rows = values.shape
    is_named = any(name for name, _ in header.headings)
    is_wide = columns > USUAL_CHANNELS or (columns > rows and (options.layout or "").startswith("row"))
    return is_wide and not is_named and not options.prps_hz


def _columns(values: Floats, table: TextTableLayout, header: TextHeader) -> list[Column]:
    columns: list[Column] = []
    for place, line, (name, unit) in zip(table.columns, values, header.headings, strict=True):
        if place - 1 in table.clocks and columns and _is_rest_of_second(columns[-1], line, unit or name):
            columns[-1].values[:] += line * (1e3 * (vocabulary.seconds_per(unit or name) or 0))
        elif place not in table.clocks:
            columns.append(Column(name, line, unit))
        elif np.ptp(line) != 0 or len(table.clocks) == 1:
            known = np.isfinite(line)
            line[known] = np.unwrap(line[known], period=DAY_S)
            # In seconds, a step of 1 would be taken for a count.
            columns.append(Column("time", line * 1e3, "ms"))
    return columns


def _is_rest_of_second(clock: Column, line: Floats, heading: str) -> bool:
    """Return whether a column headed "ms" or "us" adds to the whole seconds of the clock before it."""
    seconds_per_unit = vocabulary.seconds_per(heading)
    if not seconds_per_unit or clock.unit != "ms" or (clock.values % 1e3).any():
        return False
    return bool(line.min() >= 0 and line.max() * seconds_per_unit < 1)
