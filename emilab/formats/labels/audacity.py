"""Audacity's label tracks: start and stop in seconds, then the text, with tabs between."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.files import atomic_write
from emilab.core.recording import Span
from emilab.formats.encoding import head_text, read_text
from emilab.formats.labels.table import LabelRow, LabelTable, named_after, with_doubt_read
from emilab.formats.reading import explained

_SECONDS = r"-?\d{1,12}(?:[.,]\d*)?(?:[eE]-\d+)?"
_REGION = re.compile(rf" *({_SECONDS}) *\t *({_SECONDS}) *(?:\t(.*))?")
_WORD = re.compile(r"[^\d\s.,e+∞-]|^e$", re.IGNORECASE)
_NOT_FINITE = re.compile("nan|inf(inity)?", re.IGNORECASE)


def track_name(file_name: str, channel: int | None = None) -> str:
    """Return the name under which a track finds its recording again: "a.wav" gives "a.txt" or "a.ch1.txt"."""
    file = PurePosixPath(file_name)
    ending = ".labels.txt" if file.suffix.lower() == ".txt" else ".txt"
    return f"{file.with_suffix('')}{'' if channel is None else f'.ch{channel}'}{ending}"


def write_track(path: Path, regions: Iterable[tuple[Span, str]], rate_hz: float) -> None:
    """With enough decimals to give back every sample. `rate_hz` is that of the file it goes with."""
    decimals = max(6, math.ceil(math.log10(rate_hz)) + 2)
    lines = (
        f"{span.start / rate_hz:.{decimals}f}\t{span.stop / rate_hz:.{decimals}f}\t{' '.join(text.split())}\n"
        for span, text in sorted(regions)
    )
    with explain_os_error(f"write {path}"), atomic_write(path) as draft:
        draft.write_text("".join(lines), encoding="utf-8")


def is_track(path: Path) -> bool:
    """Return whether it starts like a track, and not like columns of numbers. Never raises."""
    lines: list[tuple[int, str]] = []
    with suppress(OSError):
        lines = _lines(head_text(path))[:20] if path.suffix.lower() == ".txt" else []
    regions = [region for _, line in lines if (region := _REGION.fullmatch(line))]
    texts = [(region[3] or "").strip() for region in regions]
    return (
        any(_WORD.search(_NOT_FINITE.sub("", text)) for text in texts)
        and not any("\t" in text for text in texts)
        and bool(_REGION.fullmatch(lines[0][1]))
        and all(_seconds(region[1]) <= _seconds(region[2]) for region in regions)
    )


def read_track(path: Path, encoding: str | None = None) -> LabelTable:
    """Return the track as a label table for the recording that it is named after."""
    with explained(path, "label"):
        lines = _lines(read_text(path, encoding))
    file, channel = named_after(path)
    rows, problems = [], []
    for number, line in lines:
        try:
            rows.append(_row(f"Line {number}", line)._replace(file=file, channel=channel))
        except EmilabError as error:
            problems.append(f"Line {number}: {error}.")
    return LabelTable(path, rows, problems)


def _lines(text: str) -> list[tuple[int, str]]:
    """Return the numbered lines, less empty ones and those that give a region's range of frequencies."""
    lines = enumerate(re.split(r"\r\n?|\n", text), 1)
    return [(number, line) for number, line in lines if line.strip() and not line.startswith("\\")]


def _seconds(text: str) -> float:
    return float(text.replace(",", "."))


def _row(place: str, line: str) -> LabelRow:
    region = _REGION.fullmatch(line)
    if not region:
        raise EmilabError("it is not a start, a stop and a class with tabs between")
    start_s, stop_s = _seconds(region[1]), _seconds(region[2])
    if start_s == stop_s:
        raise EmilabError("it marks a point. Drag it out to a region in Audacity")
    if not (name := (region[3] or "").strip()):
        raise EmilabError("the region has no text to name its class")
    # Exported tracks write doubts out, and those must not become classes.
    if name.endswith(" (disputed)"):
        raise EmilabError(f"“{name}” is a disagreement. Leave one class as its text")
    return with_doubt_read(LabelRow(place, label=name, start_s=start_s, stop_s=stop_s))
