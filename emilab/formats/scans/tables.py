"""A scan file as tables of numbers, each below the lines of words that describe it."""

import math
import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats
from emilab.formats.text.cells import SPACES, Dialect, clock_s, is_date, number
from emilab.formats.vocabulary import hertz_per

LEVEL_UNIT = (
    r"(?:dB[ (]?(?:(?:[uµμm?]|\ufffd+)?[VA](?:/m)?|p?W|m)(?:(?<=\(..)\))?|dB|[uµμm]?[VW])(?:/√?[kM]?Hz)?"
)
HERTZ = r"[kMG]?Hz"
_UNIT = re.compile(rf"{HERTZ}|{LEVEL_UNIT}", re.IGNORECASE)
_WITH_UNIT = re.compile(rf"(.*[\d.])\s*({_UNIT.pattern})", re.IGNORECASE)
_DIALECTS = [Dialect(mark, decimal) for mark in ("\t", ";", "|", ",", SPACES) for decimal in ".,"]
_PROBE_LINES = 30


class NumberTable(NamedTuple):
    """`values` has the shape (columns, rows), with NaN for what is no number. `lines` count from 1."""

    above: list[list[str]]
    values: Floats
    cells: list[list[str]]
    lines: list[int]
    spoilt_line: int = 0
    """The first among its rows that has a word in place of a number."""


def dialect_of(lines: list[str]) -> Dialect:
    """Return the way of writing that makes the most lines rows of numbers, with two or more if it can."""
    probe = list(islice((line for line in reversed(lines) if re.match(r"\W*\d", line)), _PROBE_LINES))

    def merit(dialect: Dialect) -> tuple[int, ...]:
        rows = [row for line in probe if (row := _numbers(dialect.cells(line), dialect.decimal))]
        known = [[value for value in row if not math.isnan(value)] for row in rows]
        # 45,123 is a level with a decimal comma, since no level is in the thousands.
        modest = sum(abs(row[-1]) < 1e3 for row in known)
        parted = sum(
            dialect.separator != SPACES and dialect.separator in line for line in lines[:_PROBE_LINES]
        )
        return len(rows), sum(len(row) > 1 for row in known), modest, parted

    return max(_DIALECTS, key=merit)


def number_tables(lines: list[str], dialect: Dialect) -> Iterator[NumberTable]:
    """Yield each run of rows of numbers. Empty lines part nothing, nor does a heading that is repeated."""
    split = [(place, cells) for place, cells in enumerate(map(dialect.cells, lines), 1) if any(cells)]
    numbers = [_numbers(cells, dialect.decimal) for _, cells in split]
    cells_on = dict(split)
    above: list[list[str]] = []
    rows: dict[int, list[float]] = {}
    spoilt_line = 0
    for (place, cells), row, following in zip(
        [*split, (0, [])], [*numbers, None], [*numbers[1:], None, None], strict=False
    ):
        if row:
            rows[place] = row
        elif rows and following and cells[0][:1].isdecimal():
            spoilt_line = spoilt_line or place
        elif not (rows and following and [cells] == above[-1:]):
            if rows:
                values = np.array(list(zip_longest(*rows.values(), fillvalue=math.nan)))
                spoilt = np.isposinf(values[np.isfinite(values).any(axis=1)]).any(axis=0)
                spoilt_line = spoilt_line or (list(rows)[spoilt.argmax()] if spoilt.any() else 0)
                values[np.isinf(values)] = np.nan
                yield NumberTable(above, values, [cells_on[line] for line in rows], list(rows), spoilt_line)
                above, rows, spoilt_line = [], {}, 0
            above.append(cells)


def unit_in_row(cells: list[str], column: int) -> str:
    """Return the unit that stands in a number's own cell, or alone in the next. Such frequencies are read in Hz."""
    own, following = [*cells[column : column + 2], "", ""][:2]
    found = _WITH_UNIT.fullmatch(own)
    unit = found[2] if found else following if _UNIT.fullmatch(following) else ""
    return "Hz" if hertz_per(unit) else unit


def _numbers(cells: list[str], decimal: str) -> list[float] | None:
    """Return the row with infinity for each word. None if it starts with a word, or has as many as numbers."""
    row: list[float] = []
    count = words = 0
    for cell in cells:
        value = number(cell, decimal)
        if value is None and (found := _WITH_UNIT.fullmatch(cell)):
            value = number(found[1], decimal)
            value = value and value * (hertz_per(found[2]) or 1)
        if value is None:
            if row and (hertz := hertz_per(cell)):
                row[-1] *= hertz
            elif not (_UNIT.fullmatch(cell) or is_date(cell) or clock_s(cell) is not None):
                if not count:
                    return None
                words += 1
                value = math.inf
        elif math.isfinite(value):
            count += 1
        row.append(math.nan if value is None else value)
    return row if count > words else None
