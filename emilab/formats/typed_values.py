"""Numbers, times and yes or no, as people type them. What could mean two things is refused."""

import math
import re
import unicodedata
from collections.abc import Set
from contextlib import suppress
from datetime import UTC, datetime, time

from emilab.core.errors import EmilabError
from emilab.formats.options import parse_rate

_GROUPED = r"[+-]?[1-9]\d{{0,2}}(\{mark}\d{{3}})+(\{decimal}\d*)?"
_LARGEST_WHOLE = 2**53
_YES = ("true", "yes", "y", "x", "1", "1.0", "wahr", "ja", "vrai", "oui")
_NO = ("false", "no", "n", "0", "0.0", "falsch", "nein", "faux", "non")
_YEAR_LAST = re.compile(r"\s*(\d\d?)[/-](\d\d?)[/-](\d{4})((?: .*)?)")
TIME_IN_A_NAME = (
    r"(1\d{9})(?:\.?(\d{3}(?:\d{3})?))?|(\d{4})[-_./]?(\d\d)[-_./]?(\d\d)"
    r"(?:[T _/-]*([01]\d|2[0-3])(?:[-_.:h/]?(\d\d)(?:[-_.:m]?(\d\d)s?)?|h)?"
    r"(?:[ _]?(Z|UTC|GMT)(?![a-z]))?(?:_?(\+[01]\d|-[01]\d(?=[:_]?[034]))(?:[:_-]?(00|30|45))?)?)?"
)
"""Seconds since 1970, or a date with perhaps a time of day and a zone. Its parts may be folders."""


def number(cell: str | float, separator: str = "", *, whole: bool = False) -> float:
    """Return the cell's number. A comma as the columns' `separator` rules out the decimal comma."""
    readings = (
        {cell}
        if isinstance(cell, float)
        else _readings(cell, ";" if whole and separator == "\t" else separator)
    )
    readings = {value for value in readings if math.isfinite(value)}
    if whole:
        readings = {value for value in readings if value.is_integer() and 0 <= value < _LARGEST_WHOLE}
    if not readings:
        raise EmilabError(f"“{cell}” is not a {'whole number from 0 up' if whole else 'number'}")
    if len(readings) > 1:
        low, high = sorted(readings)
        raise EmilabError(f"“{cell}” could be {low:g} or {high:.0f}. Write it as one of those")
    return readings.pop()


def positive_number(cell: str | float, separator: str = "") -> float:
    value = number(cell, separator)
    if value <= 0:
        raise EmilabError(f"“{cell}” is not above 0")
    return value


def frequency_hz(cell: str | float, separator: str = "") -> float:
    """Return the hertz in "150000", "150 kHz" or "1,5MHz"."""
    if isinstance(cell, str) and (
        found := re.fullmatch(r"(.*\d)\s*([kmg]?)(hz)?", cell.strip(), re.IGNORECASE)
    ):
        # Nobody tunes to millihertz, and names of files are often in lower case.
        return positive_number(found[1], separator) * parse_rate(f"1{found[2].upper()}")
    return positive_number(cell, separator)


def yes_or_no(text: str) -> bool:
    if text.casefold() not in _YES + _NO:
        raise EmilabError(f"“{text}” is neither yes nor no")
    return text.casefold() in _YES


def iso_time(text: str) -> str:
    """Return the time in ISO 8601, with no time of day or zone that the text lacks."""
    with suppress(ValueError, ArithmeticError):
        if found := re.fullmatch(TIME_IN_A_NAME, text, re.IGNORECASE):
            return _time_in_a_name(found)
        if re.match(r"\d{4}-\d\d-\d\d[T ]\d\d:[\d:.,]+(Z|[+-][\d:]+)?$", text):
            moment = datetime.fromisoformat(text)
        else:
            moment = _spelled_time(text)
        has_time_of_day = ":" in text or moment.time() != time()
        return moment.isoformat() if has_time_of_day else moment.date().isoformat()
    raise EmilabError(f"“{text}” is not a date. Write it like 2024-03-21 or 2024-03-21 14:30")


def settled_numbers(cells: Set[str]) -> dict[str, float]:
    """Return the value of each cell like "1,250", if other cells show that its mark is the decimal one."""
    doubtful = {cell for cell in cells if re.fullmatch(r"\s*[1-9]\d{0,2}[.,]\d{3}\s*", cell)}
    marks = {found[1] for cell in cells - doubtful if (found := re.fullmatch(r"\s*\d*([.,])\d+\s*", cell))}
    return {cell: float(cell.replace(",", ".")) for cell in doubtful if len(marks) == 1 and marks & set(cell)}


def settled_dates(cells: Set[str]) -> dict[str, str]:
    """Return each cell like "03/04/2024" with its year first, if others show whether day or month leads."""
    dates = [found for cell in cells if (found := _YEAR_LAST.fullmatch(cell))]
    day_first, month_first = (any(int(date[place]) > 12 for date in dates) for place in (1, 2))
    if day_first == month_first:
        return {}
    month, day = (2, 1) if day_first else (1, 2)
    return {date[0]: f"{date[3]}-{date[month]:0>2}-{date[day]:0>2}{date[4]}" for date in dates}


def _readings(text: str, separator: str) -> set[float]:
    text = re.sub(r"(?<=\d)[\s'’](?=\d{3}(\D|$))", "", unicodedata.normalize("NFKC", text).strip()).replace(
        "−", "-"
    )
    spellings = [] if "_" in text else [text, text.replace(",", ".")]
    if re.fullmatch(_GROUPED.format(mark=",", decimal="."), text):
        spellings = [text.replace(",", ""), *([] if separator == "," else spellings)]
    if re.fullmatch(_GROUPED.format(mark=".", decimal=","), text) and (
        separator == ";" or text.count(".") + text.count(",") > 1
    ):
        spellings.append(text.replace(".", "").replace(",", "."))
    readings = set()
    for spelling in spellings:
        with suppress(ValueError):
            readings.add(float(spelling))
    return readings


def _time_in_a_name(found: re.Match[str]) -> str:
    unix, fraction, *fields, utc, zone_hours, zone_minutes = found.groups("")
    if unix:
        return datetime.fromtimestamp(float(f"{unix}.{fraction}"), UTC).isoformat()
    year, month, day, hour, minute, second = (int(field or 0) for field in fields)
    moment = datetime(year, month, day, hour, minute, second)
    zone = f"{zone_hours or '+00'}:{zone_minutes or '00'}" if utc or zone_hours else ""
    return moment.isoformat() + zone if fields[3] else moment.date().isoformat()


def _spelled_time(text: str) -> datetime:
    from dateutil import parser

    def zone(name: str | None, offset_s: int | None) -> int | None:
        if name and offset_s is None:
            raise ValueError(name)
        return offset_s

    # Whatever the text leaves out comes from the default, and so differs between these.
    defaults = (datetime(2000, 1, 1), datetime(2004, 3, 3))
    day_first = [False] if re.match(r"\d{4}", text) else [True] if re.match(r"\d+\.", text) else [False, True]
    if not re.search(r"(?<!\d)\d{4}(?!\d)", text) or len(text) > 60:
        raise ValueError(text)
    readings: list[set[datetime]] = [
        {parser.parse(text, default=default, dayfirst=order, tzinfos=zone) for default in defaults}
        for order in day_first
    ]
    if len(readings[0]) > 1:
        raise ValueError(text)
    first, *others = sorted(readings[0] | readings[-1])
    if others:
        raise EmilabError(f"“{text}” could be {first.date()} or {others[0].date()}. Write it as one of those")
    return first
