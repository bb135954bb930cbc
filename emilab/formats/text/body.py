"""The numbers of a text table. Blocks of regular rows go through pyarrow, and any other row by row."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv as arrow_csv

from emilab.core.recording import Floats
from emilab.formats.assembly import check_size
from emilab.formats.options import NeedsOption, UnreadableFile
from emilab.formats.text.cells import DAY_S, MISSING, SPACES, clock_s, number
from emilab.formats.text.ending import check_last_row
from emilab.formats.text.table import HEAD_LINES, TextTableLayout

# The first block is small because settings beside the table make its first rows irregular.
_FIRST_BLOCK_CHARS = 4096
_BLOCK_CHARS = 1 << 20
_THREADS = 2
_NARROW_WIDTH = 16
_MAX_ARROW_WIDTH = 2000
_SCPI_OVER_RANGE = 9.9e37


class Body(NamedTuple):
    """`values` has a row for each column of the table, and an entry for each line, NaN where it is empty.

    `blank` are the lines with nothing on them, and `bare` those with nothing but separators.
    """

    values: Floats
    blank: NDArray[np.int64]
    bare: NDArray[np.int64]


def read_body(text: str, table: TextTableLayout) -> Body:
    spans = list(_block_spans(text, table))
    pieces: list[Floats] = []
    blank: list[int] = []
    bare: list[int] = []
    done = 0
    with ThreadPoolExecutor(_THREADS, "emilab-text") as pool:
        regular = pool.map(lambda span: _read_regular(text[span], table), spans)
        for span, values in zip(spans, regular, strict=True):
            if values is None:
                values = _read_by_row(text[span], table, len(table.header) + done + 1)
            check_size((done + values.shape[1]) * len(values))
            if not max(values.max(), -values.min()) < _SCPI_OVER_RANGE:
                over_range = np.abs(values) >= _SCPI_OVER_RANGE
                values[over_range] = np.copysign(np.inf, values[over_range])
                lines = text[span].split("\n")
                for row in np.flatnonzero(np.isnan(values).all(axis=0)).tolist():
                    if not lines[row].strip(table.dialect.separator + ' "'):
                        (bare if lines[row].strip(" ") else blank).append(done + row)
            pieces.append(values)
            done += values.shape[1]
    check_last_row(text, table, len(table.header) + done)
    return Body(np.concatenate(pieces, axis=1), np.array(blank, np.int64), np.array(bare, np.int64))


def _block_spans(text: str, table: TextTableLayout) -> Iterator[slice]:
    start, size = table.start, _FIRST_BLOCK_CHARS
    while (end := text.find("\n", start + size, table.stop)) >= 0:
        yield slice(start, end)
        start, size = end + 1, _BLOCK_CHARS
    yield slice(start, table.stop)


def _is_mostly_void(block: str, table: TextTableLayout) -> bool:
    """Return whether a wide table has so many empty lines that its array would dwarf its text."""
    return table.width > _NARROW_WIDTH and block.count("\n") * table.width > _NARROW_WIDTH * len(block)


def _read_regular(block: str, table: TextTableLayout) -> Floats | None:
    """Return the block's values, shape (columns, rows), or None if any row needs a closer look."""
    if table.width > _MAX_ARROW_WIDTH or table.columns[-1] >= table.width or _is_mostly_void(block, table):
        return None
    separator, decimal = table.dialect
    block = block.replace("∞", "inf") + "\n"
    if separator == SPACES:
        block = _single_spaced(block)
    zone = "UTC" if table.clocks and re.search(r":\d\d(?:\.\d+)?(?:Z|[-+]\d\d)", block[:200]) else None
    types = {
        str(column): pa.timestamp("ns", zone) if column in table.clocks else pa.float64()
        for column in table.columns
    }
    names = [str(column) for column in range(table.width)]
    reading = arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=8 * len(block))
    parsing = arrow_csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    converting = arrow_csv.ConvertOptions(
        column_types=types, include_columns=list(types), decimal_point=decimal, null_values=MISSING
    )
    try:
        parsed = arrow_csv.read_csv(pa.py_buffer(block.encode()), reading, parsing, converting)
    except pa.ArrowInvalid:
        return None
    # A quotation mark that is never closed swallows line ends.
    if '"' in block and parsed.num_rows != block.count("\n"):
        return None
    rows = np.empty((parsed.num_columns, parsed.num_rows))
    for row, column in zip(rows, parsed.columns, strict=True):
        values = column.to_numpy()
        if values.dtype.kind == "M":
            values = (values - values.astype("datetime64[D]")) / np.timedelta64(1, "s") % DAY_S
        row[:] = values
    return rows


def _single_spaced(block: str) -> str:
    block = block.replace("\t", " ")
    while "  " in block:
        block = block.replace("    ", " ").replace("  ", " ")
    return block.replace("\n ", "\n").replace(" \n", "\n").removeprefix(" ")


def _read_by_row(block: str, table: TextTableLayout, first_line: int) -> Floats:
    if _is_mostly_void(block, table):
        raise UnreadableFile("Its lines differ so much in length that they form no table.")
    dialect, lines = table.dialect, block.split("\n")
    target = np.empty((len(table.columns), len(lines)))
    for row, line in enumerate(lines):
        cells = dialect.cells(line)
        # Beyond an empty cell stand notes, such as a mean worked out beside the table.
        further = takewhile(bool, cells[table.columns[-1] + 1 :]) if len(cells) > table.width else ()
        if any(number(cell, dialect.decimal) is not None for cell in further):
            raise _bad_line(first_line + row, f"more values than the other lines: {_quoted(line)}")
        cells += [""] * (table.columns[-1] + 1 - len(cells))
        values = [_value(cells[column], dialect.decimal, column in table.clocks) for column in table.columns]
        if None in values:
            column = table.columns[values.index(None)]
            expected = "a time" if column in table.clocks else "a number"
            found = f"{_quoted(cells[column])} in column {column + 1}, where {expected} should be"
            raise _bad_line(first_line + row, found)
        target[:, row] = values
    return target


def _bad_line(line: int, found: str) -> UnreadableFile:
    if line <= HEAD_LINES:
        return NeedsOption(
            f"Line {line} has {found}. Correct it, unless the samples start below it.", "first_line"
        )
    return UnreadableFile(
        f"Line {line} has {found}. Correct it or, if another capture starts there, save each apart."
    )


def _value(cell: str, decimal: str, is_clock: bool) -> float | None:
    if is_clock:
        return clock_s(cell) if cell else np.nan
    if decimal == "." and "_" not in cell:
        try:
            return float(cell)
        except ValueError:
            pass
    return number(cell, decimal)


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 60 else text[:60] + "…")
