"""Excel workbooks. A sheet is read by the rule for text, as if it had been saved with tabs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from emilab.core.recording import Recording
from emilab.formats.arrays.variables import ALL_ARRAYS, matching_names
from emilab.formats.options import HoldsScan, NeedsOption, OptionChoice, ReadOptions
from emilab.formats.spreadsheet import worksheets
from emilab.formats.text.reader import from_text

_MAX_ROWS = 1_048_576
_PROBE_ROWS = 300
# A sheet with no more rows of numbers than this holds settings, if another holds more.
_MAX_SETTING_ROWS = 31


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with path.open("rb") as file:
        sheets = _chosen(worksheets(file), options)
        scans = []
        for sheet in sheets:
            text = "".join(_line(row) for row in islice(sheet.values, _MAX_ROWS))
            try:
                yield from from_text(text, options, part=sheet.title if len(sheets) > 1 else "")
            except HoldsScan as found:
                scans.append(found.scan)
    if scans:
        raise HoldsScan(replace(scans[0], traces=tuple(trace for scan in scans for trace in scan.traces)))


def _chosen(sheets: list[Any], options: ReadOptions) -> list[Any]:
    if len(sheets) == 1:
        return sheets
    heads = {sheet.title: list(islice(sheet.values, _PROBE_ROWS)) for sheet in sheets}
    counts = {
        title: sum(any(isinstance(cell, int | float) for cell in row) for row in rows)
        for title, rows in heads.items()
    }
    named = matching_names(list(heads), options.array)
    likely = [title for title in heads if counts[title] > _MAX_SETTING_ROWS]
    likely = (
        named
        or likely
        or [title for title in heads if counts[title]]
        or [max(heads, key=lambda title: len(heads[title]))]
    )
    if len(likely) > 1 and not named and options.array != ALL_ARRAYS:
        choices = (
            *(OptionChoice(title, title) for title in likely),
            OptionChoice(ALL_ARRAYS, "Each sheet, as a recording of its own"),
        )
        preview = "\n".join(
            f"{title}:\n{''.join(_line(row[:6]) for row in heads[title][:3])}" for title in likely[:4]
        )
        raise NeedsOption(f"{len(likely)} of its sheets hold numbers.", "array", preview, choices)
    return [sheet for sheet in sheets if sheet.title in likely]


def _line(row: tuple[Any, ...]) -> str:
    return "\t".join([repr(cell) if type(cell) is float else _text(cell) for cell in row]) + "\n"


def _text(cell: Any) -> str:
    if isinstance(cell, datetime | time):
        return cell.isoformat(timespec="milliseconds")
    if isinstance(cell, timedelta):
        return _text(datetime.min + cell)
    return "" if cell is None else re.sub(r'[\t\r\n"]', " ", str(cell))
