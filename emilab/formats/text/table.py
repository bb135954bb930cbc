"""Finding the table in a text file. Its last rows say how it is written, and what lies above it is header."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from itertools import chain, compress, islice, pairwise, takewhile
from typing import NamedTuple

from emilab.formats.options import NeedsOption, ReadOptions, UnreadableFile
from emilab.formats.text.cells import SPACES, Dialect, clock_s, is_date, is_value, number, resembles_value
from emilab.formats.vocabulary import stated_rate

_SEPARATORS = ("\t", ";", "|", ",", SPACES)
HEAD_LINES = 400
_TAIL_LINES = 40
_FOOTER_LINES = 200
_PROBE_CHARS = 1500
_PROBE_COLUMNS = 80
_FIRST_ROWS = 20
_GROUPED = {mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}[{mark}]\d{{3}}") for mark in ".,"}


class TextTableLayout(NamedTuple):
    """`start` and `stop` are places in the text. `clocks` are those `columns` that hold a time of day."""

    dialect: Dialect
    width: int
    columns: tuple[int, ...]
    clocks: frozenset[int]
    header: list[str]
    start: int
    stop: int


def find_table(text: str, options: ReadOptions, first_line: int | None = None) -> TextTableLayout:
    """Return where the table is and how it is written. `first_line` counts from 1, and is found unless given."""
    tail, stop = _last_rows(text)
    lines = re.compile(r"^.*$", re.MULTILINE).finditer(text, 0, stop)
    head = [line[0] for line in islice(lines, HEAD_LINES + (first_line or 0))]
    # Settings that stand above a short table must not speak for it.
    tail = tail[len(tail) // 2 :] if len(tail) < _TAIL_LINES else tail
    dialect = Dialect(_separator(tail, head, options))
    rows = [
        dialect.cells(line) for line in tail[-max(3, _TAIL_LINES * _PROBE_CHARS // (len(tail[-1]) + 1)) :]
    ]
    _refuse_parted_numbers(rows, dialect)
    width = Counter(map(len, rows)).most_common(1)[0][0]
    columns, clocks = _value_columns(rows)
    if not set(columns) - clocks:
        raise _no_table()
    probed = [dialect.cells(_probe(line)) for line in head]
    has_margin = columns[0] == 0 or (columns[0] == 1 and not any(row[0] for row in rows))
    first = first_line - 1 if first_line else _first_row(probed, columns[:_PROBE_COLUMNS], clocks, has_margin)
    first_rows = [row for row in probed[first : first + _FIRST_ROWS] if any(row)]
    # In a header whose samples never came, each row starts with words of its own.
    setting_names = {re.sub(r"\d", "", row[0]) for row in first_rows if _starts_with_word(row[0])}
    if len(head) < HEAD_LINES and len(setting_names) == len(first_rows):
        raise _no_table()
    columns = sorted({*columns, *_ending_early(first_rows)})
    probe = columns[:_PROBE_COLUMNS]
    cells = [cell for row in probed[first : first + _TAIL_LINES] + rows for cell in in_columns(row, probe)]
    dialect = dialect._replace(decimal=_decimal(cells, dialect.separator, options))
    start = sum(len(line) + 1 for line in head[:first])
    return TextTableLayout(dialect, width, tuple(columns), frozenset(clocks), head[:first], start, stop)


def in_columns(row: Sequence[str], columns: Sequence[int]) -> list[str]:
    return [row[column] if column < len(row) else "" for column in columns]


def _no_table() -> UnreadableFile:
    return UnreadableFile("It holds no table of numbers, so there are no samples to read.")


def _probe(line: str) -> str:
    """Return enough of a very long line to tell how it is written."""
    return line if len(line) <= _PROBE_CHARS else re.sub(r"[\t;|, ]+[^\t;|, ]*$", "", line[:_PROBE_CHARS])


def _last_rows(text: str) -> tuple[list[str], int]:
    """Return the last lines that hold values, and where the very last ends. Below it is a footer."""
    rows: list[str] = []
    stop = end = len(text)
    footer_lines = 0
    while end > 0 and len(rows) < _TAIL_LINES and footer_lines < _FOOTER_LINES:
        start = text.rfind("\n", 0, end) + 1
        line = text[start:end]
        pieces = [piece for piece in re.split(r'[\t;|, "]+', _probe(line)) if piece]
        values = [resembles_value(piece) or clock_s(piece) is not None for piece in pieces[:_PROBE_COLUMNS]]
        if any(values):
            stop = stop if rows else end
            rows.append(line)
        elif pieces:
            footer_lines += 1
        end = start - 1
    if not rows:
        raise _no_table()
    # A footer such as "Total: 5000 points" has numbers too, but starts with a word where no row does.
    count = len(list(takewhile(_starts_with_word, rows)))
    if 0 < count < len(rows) // 2 and not any(map(_starts_with_word, rows[count : 2 * count + 2])):
        footer_start = text.rindex(rows[count - 1], 0, stop)
        rows = rows[count:]
        stop = text.rindex(rows[0], 0, footer_start) + len(rows[0])
    return rows[::-1], stop


def _starts_with_word(line: str) -> bool:
    found = re.match(r"\W*([^\W\d]{2,})", line)
    return bool(found and not is_value(found[1]))


def _separator(tail: Sequence[str], head: Sequence[str], options: ReadOptions) -> str:
    """Return the separator that leaves the fewest digits in cells that are no value. One column gets a tab."""

    def stray_digits(separator: str) -> int:
        cells = [cell for line in tail for cell in Dialect(separator).cells(_probe(line))]
        stray = (cell for cell in cells if not is_value(cell) and clock_s(cell) is None)
        return sum(len(re.findall(r"\d", cell)) * (1 if resembles_value(cell) else 2) for cell in stray)

    def splits(separator: str) -> bool:
        return 2 * sum(len(Dialect(separator).cells(_probe(line))) > 1 for line in tail) > len(tail)

    splitting = [*filter(splits, _SEPARATORS), "\t"]
    separator = min(splitting, key=stray_digits) if len(splitting) > 1 else "\t"
    if separator == "," and all(
        re.fullmatch(r"\s*[-+]?\d+(?:,\d+(?:[eE][-+]?\d+)?)?\s*", line) for line in tail
    ):
        return "\t" if _is_decimal_comma(tail, head, options) else ","
    return separator


def _is_decimal_comma(tail: Sequence[str], head: Sequence[str], options: ReadOptions) -> bool:
    """Return whether a line such as "12,5" is one number, and not two."""
    lines = [line.strip() for line in [*head[-_TAIL_LINES:], *tail] if is_value(line.strip())]
    if any(re.search(r"^-0,|,0\d|[eE]", line) for line in lines) or not all(
        "," in line for line in tail[:-1]
    ):
        return True
    names = [line for line in head if line.strip() and not re.fullmatch(r"[-+\d,\s]+", line)]
    if any(re.fullmatch(r"\s*[-+]?\d+,-\d+\s*", line) for line in head) or (
        names and names[-1].count(",") == 1
    ):
        return False
    if len(tail) > 2 and all(
        int(b.partition(",")[0]) - int(a.partition(",")[0]) == 1 for a, b in pairwise(tail)
    ):
        return False
    if options.decimal is None:
        cause = f"A line such as {tail[0].strip()} could be one number with a decimal comma, or two columns."
        raise NeedsOption(cause, "decimal")
    return options.decimal == "comma"


def _refuse_parted_numbers(rows: Sequence[Sequence[str]], dialect: Dialect) -> None:
    """In "0,0585,1,2516" every second cell is the decimals of the one before it."""
    wholes, decimals = ([cell for row in rows for cell in row[start::2] if cell] for start in (0, 1))
    if (
        dialect.separator == ","
        and all(re.fullmatch(r"[-+]?(0|[1-9]\d*)", cell) for cell in wholes)
        and all(re.fullmatch(r"\d+([eE][-+]?\d+)?", cell) for cell in decimals)
        and any(re.match(r"0\d", cell) for cell in decimals)
        and all(len(row) > 3 for row in rows)
    ):
        raise UnreadableFile(
            "It has commas both between its columns and as the decimal mark. "
            "Save it with semicolons between the columns, or with decimal points."
        )


def _value_columns(rows: Sequence[Sequence[str]]) -> tuple[list[int], set[int]]:
    columns, clocks = [], set()
    width = max(map(len, rows))
    for column in range(min(width, _PROBE_COLUMNS)):
        cells = [row[column] for row in rows if column < len(row) and row[column]]
        if len(cells) * 10 <= len(rows):
            continue
        if 2 * sum(clock_s(cell) is not None for cell in cells) > len(cells):
            clocks.add(column)
        elif 2 * sum(map(resembles_value, cells)) <= len(cells):
            continue
        columns.append(column)
    # In a table this wide, only the last column can be something else than samples.
    further = range(_PROBE_COLUMNS, width - (not any(resembles_value(row[-1]) for row in rows)))
    columns += (column for column in further if any(any(row[column : column + 1]) for row in rows))
    return columns, clocks


def _ending_early(first_rows: Sequence[Sequence[str]]) -> list[int]:
    """Return the columns that are full in the first rows. If they are empty in the last, that is a gap."""
    width = min(map(len, first_rows), default=0)
    return [
        column
        for column in range(min(width, _PROBE_COLUMNS))
        if len(first_rows) == _FIRST_ROWS and all(is_value(row[column]) for row in first_rows)
    ]


def _first_row(
    rows: Sequence[Sequence[str]], columns: Sequence[int], clocks: set[int], has_margin: bool
) -> int:
    """Return the first row's index. A spoilt row counts, so that it is reported and no sample is lost."""
    filled = [(index, row) for index, row in enumerate(rows) if any(row)]

    def is_row(row: Sequence[str]) -> bool:
        return _holds_values(row, columns, clocks, has_margin) or _is_spoilt(row, columns)

    for position, (index, _) in enumerate(filled):
        following = [row for _, row in filled[position : position + _FIRST_ROWS]]
        run = list(takewhile(is_row, following))
        # Between lines of words, a count below "Points" or a list of events makes no two whole rows.
        is_between = position > (len(columns) == 1) and _starts_with_word(
            " ".join(chain(*following[len(run) :][:1]))
        )
        is_setting = is_between and sum(all(map(is_value, in_columns(row, columns))) for row in run) < 2
        if run and not is_setting and not _numbers_the_columns(following, columns):
            return index
    if len(rows) < HEAD_LINES:
        raise _no_table()
    raise NeedsOption(f"No table of numbers starts within its first {HEAD_LINES} lines.", "first_line")


def _holds_values(row: Sequence[str], columns: Sequence[int], clocks: set[int], has_margin: bool) -> bool:
    """Return whether it is a row of samples. With `has_margin`, one that starts with a word is a setting."""
    cells = in_columns(row, columns)
    are_values = [
        clock_s(cell) is not None if column in clocks else resembles_value(cell)
        for column, cell in zip(columns, cells, strict=True)
    ]
    # Dashes below the names stand for "no unit".
    has_value = any(cell.strip("-") for cell in compress(cells, are_values))
    if not has_value or len(row) == 1 < len(columns):
        return False
    if len(columns) == 1 and not is_value(cells[0]) and re.search("[^\\W\\d]", cells[0]):
        return False
    name = row[0]
    is_word = bool(re.search(r"[^\W\d]", name)) and not resembles_value(name) and clock_s(name) is None
    is_spoilt_value = re.fullmatch(r"[^\s:=]{1,8}\s[-+]?\d+(?:[.,]\d+)?", name)
    if is_word and not is_spoilt_value and (has_margin or (columns[0] == 1 and stated_rate(name, 2.0))):
        return False
    return are_values[0] or all(are_values[1:])


def _is_spoilt(row: Sequence[str], columns: Sequence[int]) -> bool:
    """Return whether it starts like a number and is nearly all digits, yet is no date."""
    text = "".join(row)
    if not re.match(r"[^#]?[-+]?\d", text) or all(
        is_date(cell) or clock_s(cell) is not None or not cell for cell in row
    ):
        return False
    return len(row) > columns[-1] and sum(map(str.isdecimal, text)) > 2 * sum(map(str.isalpha, text))


def _numbers_the_columns(rows: Sequence[Sequence[str]], columns: Sequence[int]) -> bool:
    """Return whether the first row is 0, 1, 2, as pandas heads columns that have no names."""
    names = [cell for cell in rows[0] if cell]
    if names != [str(index) for index in range(len(names))] or len(rows) < 3:
        return False
    if not rows[0][0]:
        return columns[0] == 0
    if len(names) < 2 or len(names) > 3:
        return len(names) > 3
    times = [number(row[0].replace(",", "."), ".") or 0.0 for row in rows[:3]]
    starts_a_ramp = math.isclose(times[1] - times[0], times[2] - times[1], rel_tol=0.01)
    return not starts_a_ramp and not any(cell.lstrip("-").isdecimal() for row in rows[1:] for cell in row)


def _decimal(cells: Sequence[str], separator: str, options: ReadOptions) -> str:
    marked = [cell for cell in cells if ("." in cell or "," in cell) and is_value(cell)]
    points = sum(number(cell, ",") is None for cell in marked)
    commas = sum(number(cell, ".") is None for cell in marked)
    if points or commas or not marked:
        return "," if commas > points else "."
    # Each marked cell is like 1,234 or 1.234. Beside plain whole numbers, that may be thousands.
    mark = "," if "," in marked[0] else "."
    plain = [cell for cell in cells if re.fullmatch(r"-?\d{1,3}", cell)]
    # Where points are usual, plain numbers may be those of an index, but no index is negative.
    may_group = plain and (mark == "," or separator == ";" or any(int(cell) < -99 for cell in plain))
    if not may_group or not _GROUPED[mark].fullmatch(marked[0]):
        return mark
    if options.decimal is None:
        raise NeedsOption(f"A value such as {marked[0]} could be a fraction, or over a thousand.", "decimal")
    return "," if options.decimal == "comma" else "."
