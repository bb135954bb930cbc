"""Scans, which are levels against frequency, and what a project knows of one without loading it."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from emilab.core.recording import Details, Floats

_DETECTORS = {
    "quasi-peak": r"quasi|\bqp",
    "RMS": r"\brms",
    "average": r"aver|\bc?avg?\b|mean",
    "minimum": r"neg|\bmin",
    "peak": r"peak|\bpk\b|\bpos|\bmax",
    "sample": r"\bsamp",
    "normal": r"\bnorm",
}


def detector_kind(words: str) -> str:
    """Return "peak" for "MAX PEAK" or "Pos Peak", and likewise for the other detectors. Empty if it names none."""
    text = re.sub(r"_|m(?:ax|in) ?hold", " ", words.lower())
    return next((kind for kind, pattern in _DETECTORS.items() if re.search(pattern, text)), "")


@dataclass(frozen=True, eq=False)
class Trace:
    """One detector's levels in `unit`, shape (points,), at rising frequencies. What is unknown is empty or None."""

    name: str
    detector: str
    unit: str | None
    frequency_hz: Floats
    level: Floats
    bandwidth_hz: float | None = None


@dataclass(frozen=True, eq=False)
class Scan:
    traces: tuple[Trace, ...]
    name: str = ""
    details: Details = Details()  # noqa: RUF009 (immutable)


class TraceInfo(NamedTuple):
    name: str
    detector: str
    unit: str | None
    bandwidth_hz: float | None
    points: int


class ScanInfo(NamedTuple):
    """A scan in a project. `id` is the hash of its numbers; `name` and `source` are as a recording's."""

    id: str
    name: str
    source: str
    traces: tuple[TraceInfo, ...]
    details: Details = Details()
    removed: bool = False

    @property
    def title(self) -> str:
        return self.name
