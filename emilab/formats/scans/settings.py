"""What the lines of words above a table say of its traces."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

import numpy as np

from emilab.core.recording import Details
from emilab.core.scan import detector_kind
from emilab.formats.scans.tables import HERTZ, LEVEL_UNIT, NumberTable, unit_in_row
from emilab.formats.text.cells import is_value, number
from emilab.formats.vocabulary import hertz_per

Lines = list[list[str]]

_START = r"x?[ _]?start(?: freq\w*)?|freq\w* start"
_STOP = r"x?[ _]?stop(?: freq\w*)?|freq\w* stop"
POINTS = r"values|(?:num\w*|no\.?|sweep|trace)? ?(?:of )?points"
AXIS_UNIT = r"(?:x|freq\w*|horizontal)[ _-]?(?:axis )?units?"
_BANDWIDTH = r"rbw|(?:res\w*\.?|if|meas\w*) ?(?:bw|bandwidth)|bandwidth"
_DETECTOR = r"(?:trace )?detector(?: type| mode)?|det(?:ection)? ?(?:type|mode)|detection"
_KEYS = rf"{_DETECTOR}|trace (?:name|type|mode)|.*units?"
_TITLE = re.compile(r"(?:trace|scan) ?(?:\d+|[A-F])\b", re.IGNORECASE)
_UNIT_WORD = re.compile(rf"(?<![^\W_])(?:{LEVEL_UNIT})(?![^\W_])", re.IGNORECASE)
_GLUED_UNIT = re.compile(r"(?<=[a-z]{3})(?=[kMG]Hz|dB)|(?<=[a-jl-z])(?=Hz)")
_DATE_FORMS = {
    r"\d{4}-\d\d-\d\d": ("%Y-%m-%d",),
    r"\d\d?\.[A-Za-z]{3} \d{2,4}": ("%d.%b %y", "%d.%b %Y"),
    r"\d\d?\.\d\d?\.\d{4}": ("%d.%m.%Y",),
    r"\d\d?/\d\d?/\d{4}": ("%m/%d/%Y", "%d/%m/%Y"),
}
_DATED_LINES = 5
_HEADING_LINES = 4


def settings(lines: Lines, key: str) -> Iterator[list[str]]:
    """Yield the cells that follow `key`, wherever it stands. What is switched off is passed over."""
    pattern = re.compile(
        rf"[!#%\s]*(?:{key})(?: ?[(\[](\w+)[)\]])?(?:\s*[:=]\s*|\s+(?=\d|\w?Hz)|$)(.*)", re.IGNORECASE
    )
    for before, cells in zip([[], *lines], lines, strict=False):
        if re.search(r"enabled false", " ".join(before), re.IGNORECASE):
            continue
        for place, cell in enumerate(cells):
            found = pattern.fullmatch(cell)
            if found and (values := list(filter(None, [found[2], *cells[place + 1 :]]))):
                yield [*values, found[1]] if found[1] else values


def quantities(lines: Lines, key: str, decimal: str) -> list[float]:
    """Return the numbers that `key` is set to, with frequencies in Hz."""
    found = []
    for values in settings(lines, key):
        parts = re.match(rf"([-+\d.,e]+)\s*({HERTZ}|[kMG]\b|[mµun]?s\b)?", " ".join(values), re.IGNORECASE)
        value = parts and (number(parts[1], decimal) or number(parts[1], "."))
        if parts and value is not None and not (unit := parts[2] or "").endswith("s"):
            found.append(value * (hertz_per(f"{unit[:1]}Hz") or 1.0))
    return found


def span_hz(lines: Lines, decimal: str) -> tuple[float, float] | None:
    """Return the last start and stop frequency. None for a zero span, whose axis is time."""
    spoken = [cells for cells in lines if re.search("hz|freq", " ".join(cells), re.IGNORECASE)]
    starts, stops = quantities(spoken, _START, decimal), quantities(spoken, _STOP, decimal)
    return (starts[-1], stops[-1]) if starts and stops and starts[-1] < stops[-1] else None


def headings(table: NumberTable) -> list[str]:
    """Return the words over each column, with any unit that the rows give it."""
    width = len(table.values)
    last = max(column for column, values in enumerate(table.values) if np.isfinite(values).any())
    rows: Lines = []
    for cells in reversed(table.above[-_HEADING_LINES:]):
        cells = [_GLUED_UNIT.sub(" ", cell).replace("Hertz", "Hz") for cell in cells]
        cells = [cells[0].lstrip("#!% "), *cells[1:]] if cells[0].strip("#!%") or not cells[0] else cells[1:]
        is_setting = any(map(is_value, cells)) or any(settings([cells[:2]], _KEYS))
        if len(cells) > last and not is_setting and not (rows and not _are_units(rows[0])):
            rows.insert(0, cells)
        elif rows or len(list(filter(None, cells))) > 1:
            break
    return [
        " ".join(
            [unit_in_row(table.cells[0], column), *(row[column] for row in rows if row[column:])]
        ).strip()
        for column in range(width)
    ]


def in_columns(table: NumberTable, names: list[str]) -> Lines:
    """Return the first and last row as lines of settings, for columns such as "Detector" or "RBW (kHz)"."""
    return [
        [name, cell]
        for cells in (table.cells[0], table.cells[-1])
        for name, cell in zip(names, cells, strict=False)
    ]


def _are_units(cells: list[str]) -> bool:
    return not any(without_unit(cell).strip("-") for cell in cells)


def without_unit(heading: str) -> str:
    """Return "Peak" for "Peak (dBµV)"."""
    return re.sub(
        rf"[\s_/(\[]*(?:in )?(?<![^\W_])(?:(?<!\d ){HERTZ}|{LEVEL_UNIT})(?![^\W_])[)\]]*",
        "",
        heading,
        flags=re.I,
    ).strip()


def bandwidth_hz(lines: Lines, decimal: str) -> float | None:
    """Return None also for a scan whose ranges differ in bandwidth, since no one figure is true of it."""
    stated = {value for value in quantities(lines, _BANDWIDTH, decimal) if value > 0}
    return stated.pop() if len(stated) == 1 else None


def detectors(lines: Lines) -> Lines:
    """Return each line that names detectors, in the instrument's words."""
    return [
        [
            re.sub(r"(?<=\w)[A-Z](?=[a-z])", lambda initial: f" {initial[0].lower()}", word)
            for word in [*filter(detector_kind, values)] or values[:1]
        ]
        for values in settings(lines, _DETECTOR)
    ]


def titles(lines: Lines) -> tuple[list[str], Lines]:
    """Return the last names of traces in `lines`, and the lines from there on."""
    for place in reversed(range(len(lines))):
        cells = lines[place]
        named = next(settings([cells], "trace name"), None)
        if named or _TITLE.match(next(filter(None, cells), "")):
            return named or [found[0] for cell in cells if (found := _TITLE.match(cell))], lines[place:]
    return [], []


def level_unit(text: str) -> str | None:
    """Return the unit of level in `text`, spelled as dBuV, dBm or mV are."""
    units = [re.sub(r"[ ()]", "", unit).lower() for unit in _UNIT_WORD.findall(text)]
    if not units:
        return None
    unit = re.sub("[µμ?]|\ufffd+", "u", max(units, key=len))
    return unit.translate(str.maketrans("bvawh", "BVAWH")).replace("mHz", "MHz")


def stated_unit(lines: Lines) -> str | None:
    """Return the unit of level on the last line that speaks of units, or that names a trace."""
    texts = (" ".join(cells) for cells in reversed(lines))
    speaking = (text for text in texts if re.search("unit", text, re.IGNORECASE) or _TITLE.match(text))
    return next(filter(None, map(level_unit, speaking)), None)


def stated_details(lines: Lines) -> Details:
    """Return the day of a scan, and for one that the simulator wrote also its place."""
    if lines[:1] != [["Simulated scan"]]:
        return Details(time=_stated_day(lines))
    site, asset, point, sensor, time = (
        next(settings(lines, field), [""])[0] for field in Details._fields[:5]
    )
    return Details(site, asset, point, sensor, time, simulated=True)


def _stated_day(lines: Lines) -> str:
    """Return the day at the top of the file as YYYY-MM-DD, or nothing if it can be read in two ways."""
    text = " ".join(cell for cells in lines[:_DATED_LINES] for cell in cells)
    days = set()
    for pattern, forms in _DATE_FORMS.items():
        for written in re.findall(rf"(?<![\d.]){pattern}", text):
            for form in forms:
                with suppress(ValueError):
                    days.add(datetime.strptime(written, form).date().isoformat())
    return days.pop() if len(days) == 1 else ""
