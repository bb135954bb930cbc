"""The cells of a text table: how a line splits into them, and the number or time of day that each holds."""

import csv
import math
import re
import unicodedata
from typing import NamedTuple

SPACES = " "
DAY_S = 86_400.0
MISSING = ("", "nan", "NaN", "NAN", "-nan", "NA", "N/A", "#N/A", "null", "None", "-", "--", "?")

_MISSING = {word.lower() for word in MISSING}
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]{2,7}[!?]")
_INFINITY = re.compile(r"([-+]?)(?:∞|inf(?:inity)?|1\.#inf0*)", re.IGNORECASE)
_NUMBERS = {
    mark: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+)(?:[{mark}]\d*)?|[{mark}]\d+)"
        r"(?:[eEdD][-+]?\d+)?",
        re.ASCII,
    )
    for mark, grouping in (".,", ",.")
}
_NUMBER_WITH_MARKS = re.compile(
    r"[^\w\s#]{0,2}\s?\d[\d.,]*(?:e[-+]?\d*)?\s?[^\w\s]?[a-zµμ]{0,3}", re.IGNORECASE
)
_DATE = re.compile(r"\d{1,4}[-./](?:\d{1,2}|[A-Za-z]{3})[-./]\d{2,4}")
_CLOCK = re.compile(
    r"(?:[^:]{4,24}?[ T_])?(\d{1,2}):(\d\d)(?::(\d\d))?(?:[.,:](\d+))?\s?([AP]M)?\s?"
    r"(?:Z|[A-Z]{3,4})?\s?(?:([-+])(\d\d):?(\d\d)?)?",
    re.ASCII | re.IGNORECASE,
)
_LONGEST_VALUE = 400


class Dialect(NamedTuple):
    """A `separator` of `SPACES` stands for any run of blanks."""

    separator: str
    decimal: str = "."

    def cells(self, line: str) -> list[str]:
        if self.separator == SPACES:
            return [cell.strip('"') for cell in re.findall(r'"[^"]*"|[^ \t]+', line)]
        if '"' not in line or len(line) > csv.field_size_limit():
            return [cell.strip().strip('"') for cell in line.split(self.separator)]
        return [
            cell.strip() for cell in next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        ]


def number(cell: str, decimal: str) -> float | None:
    """Return the cell's number, NaN if it says that its value is missing, or None for text."""
    if not cell:
        return math.nan
    if len(cell) > _LONGEST_VALUE:
        return None
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if _NUMBERS[decimal].fullmatch(cell):
        if decimal == "." and not cell.strip("0123456789.+-eE"):
            return float(cell)
        digits = re.sub(f"[^-+0-9eEdD{decimal}]", "", cell)
        return float(digits.replace(",", ".").lower().replace("d", "e"))
    if cell.lower() in _MISSING or _SPREADSHEET_ERROR.fullmatch(cell):
        return math.nan
    infinity = _INFINITY.fullmatch(cell)
    return float(f"{infinity[1]}inf") if infinity else None


def is_value(cell: str) -> bool:
    """Return whether it is a number with either decimal mark, or a word for a missing one."""
    return bool(cell) and (number(cell, ".") is not None or number(cell, ",") is not None)


def resembles_value(cell: str) -> bool:
    """Return whether it is a value or nearly one, as "3 mV" is: such a column is refused, not passed over."""
    if is_value(cell):
        return True
    return len(cell) < _LONGEST_VALUE and bool(_NUMBER_WITH_MARKS.fullmatch(cell)) and not is_date(cell)


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def clock_s(cell: str) -> float | None:
    """Return the seconds into the day, in UTC if a zone is given, or None. Any date is passed over."""
    found = _CLOCK.fullmatch(cell) if ":" in cell else None
    if not found:
        return None
    first, second, third, fraction, half, sign, zone_hours, zone_minutes = found.groups()
    # Excel shows fractions of a second as 12:34.5, without the hours.
    hours, minutes, seconds = (
        ("0", first, second) if fraction and not third else (first, second, third or "0")
    )
    hour = int(hours) % 12 + (12 if half.upper() == "PM" else 0) if half else int(hours)
    zone_s = int(f"{sign}1") * (3600 * int(zone_hours) + 60 * int(zone_minutes or 0)) if sign else 0
    return (3600 * hour + 60 * int(minutes) + int(seconds) - zone_s) % DAY_S + float(f"0.{fraction or 0}")
