"""A report as headings, paragraphs, tables and pictures, which HTML and Word both lay out."""

from collections.abc import Sequence
from typing import NamedTuple

SEVERITY_COLOURS = {
    "none": "D5EBD8",
    "low": "E4EDF7",
    "medium": "FBEDB7",
    "high": "F8CB9C",
    "critical": "F2A7A7",
}
SUGGESTED_COLOUR, MUTED_COLOUR = "6B3FA0", "5A6470"


class Run(NamedTuple):
    """Text in one style: plain, "strong", "muted", "suggested", or a key of `SEVERITY_COLOURS`."""

    text: str
    style: str = ""


Line = Sequence[Run]


class Heading(NamedTuple):
    """Level 0 is the report's title."""

    text: str
    level: int
    new_page: bool = False


class Paragraph(NamedTuple):
    line: Line


class Table(NamedTuple):
    """`widths` are shares of the page. Without `headings`, each row's first cell names it."""

    headings: Sequence[str]
    widths: Sequence[float]
    rows: Sequence[Sequence[Line]]


class Picture(NamedTuple):
    """`width` is a share of the page."""

    png: bytes
    caption: Line = ()
    width: float = 1.0


class Signature(NamedTuple):
    """Lines to fill in by hand, each with what belongs on it."""

    captions: Sequence[str]


Block = Heading | Paragraph | Table | Picture | Signature


def text(words: str, style: str = "") -> Line:
    return [Run(words, style)] if words else []


def joined(lines: Sequence[Line], separator: str) -> Line:
    """Return the lines that are not empty as one."""
    return [run for line in lines if line for run in (Run(separator), *line)][1:]
