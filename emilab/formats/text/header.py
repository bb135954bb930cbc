"""What the lines above and beside a text table say: names, units, the sample rate and the length."""

import re
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise, zip_longest
from typing import NamedTuple

from emilab.formats import vocabulary
from emilab.formats.assembly import peak_detect, spectrum
from emilab.formats.columns.recordings import Stated
from emilab.formats.columns.roles import PEAK_DETECT
from emilab.formats.text.cells import SPACES, Dialect, clock_s, is_date, is_value, number, resembles_value
from emilab.formats.text.table import TextTableLayout, in_columns

_HEADING_ROWS = 3
_LONGEST_SETTING = 2000
_NAME_KEYS = r"trace ?name|source"
_LENGTH_KEYS = r"(?:record|memory) length|block ?size|samples|number of data points"
_SETTING = (
    r"(?<![^\W\d])(?P<key>{keys})(?![^\W_])[ _]?(?:[(\[]|in )?(?P<key_unit>[^\W\d][\w/]{{0,8}})?[)\]]?"
    r"(?P<between>[\s\"':=,;|]+)(?:(?:analog|ch\d):)?"
    r"(?P<value>\d{{1,3}}(?:[ \xa0\u202f'’]\d{{3}})+(?= ?[^\W\d]|\s*$)|[-+]?\.?\d[\d.,]*(?:e[-+]?\d+)?)"
    r"(?: ?(?!ch\d)(?P<unit>[^\W\d][\w/]*|[*×^])|[\s\",;]+(?P<next_cell>[^\s\",;]+))?"
)
_ENVELOPE = re.compile(r"glitch capture|(?:point format|pt fmt)\W+env", re.IGNORECASE)
# The unit in such a cell is a setting's, and not that of the samples below it.
_VALUE_SET = re.compile(r"=\s*(?:$|[-+]?\.?\d)|:\s*[-+]?\d[\d.]|/ ?div", re.IGNORECASE)
_SETTING_NAME = re.compile(r"scale|range|offset|base|trigger|sensitivity|position|probe|gain", re.IGNORECASE)
_IQ = re.compile(r"\W*(?:IQ_\w+|waveform type\W+IQ\b|(?=.*\bI[/,]?Q\b).*interleav)", re.IGNORECASE)


class TextHeader(NamedTuple):
    """`headings` has the name and unit of each of the table's columns. A length is 0 unless stated."""

    headings: list[tuple[str, str | None]]
    stated: Stated
    length: int
    trigger_length: int
    states_screen_scale: bool


def read_header(table: TextTableLayout, first_rows: Sequence[str]) -> TextHeader:
    """Return what the header says, with the settings that some oscilloscopes write left of `first_rows`."""
    beside = first_rows if table.columns[0] > 1 else []
    lines = [
        vocabulary.narrowed(line[:_LONGEST_SETTING]) for line in [*table.header, *beside] if line.strip()
    ]
    rows = [table.dialect.cells(line) for line in lines]
    headings = _headings(table, first_rows)
    # Where a column is named after the mode, the others are plain waveforms.
    has_peak_column = any(PEAK_DETECT.search(name) for name, _ in headings)
    if any(map(_ENVELOPE.search, lines)) or (not has_peak_column and any(map(PEAK_DETECT.search, lines))):
        raise peak_detect()
    if any(value.lower() == "frequency" for value in _texts(rows, "x_dimension")):
        raise spectrum()
    axis_units = [*_texts(rows, vocabulary.AXIS_UNIT_KEYS), *_time_units(lines)]
    shows_point = any("." in row for row in first_rows)

    def setting(keys: str) -> float | None:
        found = _settings(lines, keys, table.dialect, shows_point)
        return next((value for _, value, _ in found if 0 < value < 1e15), None)

    units = map(vocabulary.tidy_unit, _texts(rows, vocabulary.UNIT_KEYS))
    stated = Stated(
        rate_hz=next(_rates(lines, rows, table.dialect, shows_point), None),
        axis_unit=next(iter(axis_units), None),
        units=tuple(unit for unit in units if not vocabulary.seconds_per(unit)),
        names=tuple(_texts(rows, _NAME_KEYS)),
        is_iq=any(map(_IQ.match, lines)),
        tuned_hz=setting("IQ_centerFrequency"),
    )
    length, trigger_length = (int(setting(keys) or 0) for keys in (_LENGTH_KEYS, "segment ?size"))
    states_screen_scale = any(line.lower().startswith("vertical scale") for line in lines)
    return TextHeader(headings, stated, length, trigger_length, states_screen_scale)


def _settings(
    lines: Sequence[str], keys: str, dialect: Dialect, shows_point: bool
) -> Iterator[tuple[str, float, str | None]]:
    """Yield the key, number and unit in "Sample rate: 5 kHz", "Sample Interval,4e-08,s" and their like.

    `shows_point`: the samples are written with a decimal point.
    """
    pattern = re.compile(_SETTING.format(keys=keys), re.IGNORECASE)
    for found in filter(None, map(pattern.search, lines)):
        text, unit = found["value"].rstrip(","), found["unit"]
        # "10.000 Hz" is ten thousand in much of Europe, and "Rate,10,000" may be one cell or two.
        is_in_hertz = vocabulary.hertz_per(found["key_unit"] or unit or "Hz") == 1
        may_group = is_in_hertz and not shows_point and dialect.decimal == "."
        if may_group and re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text):
            continue
        is_own_cell = dialect.separator == "," and re.search(r',(?!.*"$)', found["between"])
        if is_own_cell and "," in text:
            if re.fullmatch(r"\d{1,3}(,0\d\d)+", text):
                continue
            text, unit = text.partition(",")[0], None
        value = number(text, dialect.decimal) or number(text, ".") or number(text, ",")
        next_cell = (found["next_cell"] or "").strip("()[]")
        is_timing = vocabulary.seconds_per(next_cell) or vocabulary.hertz_per(next_cell)
        if value:
            yield found["key"], value, found["key_unit"] or unit or (next_cell if is_timing else None)


def _rates(
    lines: Sequence[str], rows: Sequence[list[str]], dialect: Dialect, shows_point: bool
) -> Iterator[float]:
    keys = f"{vocabulary.RATE_KEYS}|{vocabulary.INTERVAL_KEYS}|rate"
    settings = list(_settings(lines, keys, dialect, shows_point))
    # FS may as well be the full scale, so a key that is spelled out comes first.
    settings = [setting for setting in settings if len(setting[0]) > 2] or settings
    # An interval describes the rows. A rate may be that of the converter, before the rows were thinned.
    intervals: list[float] = []
    rates: list[float] = []
    for key, value, unit in settings:
        if rate_hz := vocabulary.stated_rate(key, value, unit):
            is_interval = re.fullmatch(vocabulary.INTERVAL_KEYS, key, re.IGNORECASE)
            (intervals if is_interval else rates).append(rate_hz)
    if stated := intervals or rates:
        # Settings that contradict each other state no rate.
        if max(stated) < 1.001 * min(stated):
            # An interval is printed with few digits, so a rate that agrees with it is the exact one.
            yield from (rate_hz for rate_hz in (*rates, *intervals) if abs(rate_hz / stated[0] - 1) < 1e-3)
        return
    for above, below in pairwise(rows):
        for key, cell in zip(above, below, strict=False):
            if rate_hz := vocabulary.stated_rate(key, number(cell, dialect.decimal) or 0.0):
                yield rate_hz


def _texts(rows: Sequence[list[str]], keys: str) -> list[str]:
    """Return the words that follow a key: one for each channel, or one for all."""
    pattern = re.compile(rf"#?\s*(?:{keys})\s*(?:[:=]\s*(.*))?", re.IGNORECASE)
    for row in rows:
        if row and (found := pattern.fullmatch(row[0])):
            cells = [found[1] or "", *row[1:]]
            words = [cell for cell in cells if cell and not is_value(cell) and not pattern.fullmatch(cell)]
            return [piece.strip() for word in words for piece in re.split(r"\bCH\d:", word) if piece.strip()]
    return []


def _time_units(lines: Sequence[str]) -> Iterator[str]:
    """Yield the unit in a heading that does not line up with the columns, such as "# time in ms, then volts"."""
    for line in lines[-_HEADING_ROWS:]:
        found = re.match(r"\W*(?:time|zeit|t)\b\W*(?:in\s+)?(\w+)", line, re.IGNORECASE)
        if found and vocabulary.seconds_per(found[1]):
            yield found[1]


def _headings(table: TextTableLayout, first_rows: Sequence[str]) -> list[tuple[str, str | None]]:
    names: list[str] = []
    units: list[str] = []
    lines = [line for line in table.header if re.search(r"\w", line)][-_HEADING_ROWS:]
    rows = [_heading_cells(line, table) for line in reversed(lines)]
    # R writes no heading, not even an empty one, above its row numbers.
    numbers = [table.dialect.cells(line)[:1] for line in first_rows[:3]]
    if numbers == [["1"], ["2"], ["3"]] and rows and len(rows[0]) == table.columns[-1] > 1:
        rows[0].insert(0, "")
    for row, above in zip_longest(rows, rows[1:], fillvalue=list[str]()):
        cells = in_columns(row, table.columns)
        if not units and _are_units(cells):
            units = [cell.strip("()[]- ") for cell in cells]
        elif not units and _are_units_of_signals(cells) and _are_names(above, table):
            units = [cell if vocabulary.is_unit(cell) else "" for cell in cells]
        elif _are_names(row, table):
            names = [] if all(cell.isdecimal() or not cell for cell in cells) else cells
            break
    headings = []
    for index in range(len(table.columns)):
        name, unit = vocabulary.split_unit(names[index][:200]) if names else ("", None)
        if units and units[index].lower() == "sequence":
            name = "index"
        elif units and units[index]:
            unit = vocabulary.tidy_unit(units[index])
        headings.append((f"Channel {name}" if name.isdecimal() else name, unit))
    return headings


def _heading_cells(line: str, table: TextTableLayout) -> list[str]:
    line = re.sub(r"^\s*[#%]+ *(?=[^\W\d])", "", vocabulary.narrowed(line))
    if table.dialect.separator != SPACES:
        return table.dialect.cells(line)
    ways = (r"\s+(?![\s(\[])", r"\s+", r"\s{2,}|\t", r"\s*[,;]\s*")
    splits = (re.split(way, line.strip()) for way in ways)
    return next(([cell.strip('"') for cell in cells] for cells in splits if len(cells) == table.width), [])


def _are_units(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell.strip("-")]
    if filled and all(re.fullmatch(r"\([^()]*\)|\[[^][]*\]", cell) for cell in filled):
        return True
    known = (
        vocabulary.is_unit(cell) or vocabulary.is_doubtful_unit(cell) or cell.lower() == "sequence"
        for cell in filled
    )
    return all(known) and any(map(vocabulary.is_electric_unit, filled))


def _are_units_of_signals(cells: Sequence[str]) -> bool:
    """Return whether the signals' cells are units, whatever words stand over the leading columns."""
    signals = list(dropwhile(lambda cell: not vocabulary.is_electric_unit(cell), cells))
    return 2 * len(signals) >= len(cells) > 2 and _are_units(signals)


def _is_setting_value(cell: str) -> bool:
    return resembles_value(cell) or cell.lower() in ("auto", "manual", "on", "off", "ac", "dc")


def _are_names(row: Sequence[str], table: TextTableLayout) -> bool:
    """Return whether the row names the columns, and is no setting, title or date. An index may lack a name."""
    cells = in_columns(row, table.columns)
    if (
        not all(cells[1:])
        or not any(cells)
        or re.search(r":\s|:$", row[0])
        or any(map(_VALUE_SET.search, [row[0], *cells]))
    ):
        return False
    if re.fullmatch(f"{vocabulary.UNIT_KEYS}|{vocabulary.AXIS_UNIT_KEYS}", row[0], re.IGNORECASE):
        return False
    if any(is_date(cell) or clock_s(cell) is not None for cell in cells):
        return False
    numbered = [cell for cell in cells if is_value(cell)]
    if any(map(_SETTING_NAME.search, cells)) and any(map(_is_setting_value, cells)):
        return False
    if len(table.columns) == 1:
        return not numbered and (len(cells[0]) <= 40 or table.width > 1)
    return all(cell.isdecimal() and int(cell) <= max(table.width, 16) for cell in numbered)
