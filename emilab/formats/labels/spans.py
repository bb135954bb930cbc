"""The columns that mark a span, under the names that people and other programs give them."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

from emilab.core.errors import EmilabError
from emilab.formats import typed_values, vocabulary

SPAN_ADVICE = (
    "Name the two columns start_sample and stop_sample, or start_s and stop_s for seconds. "
    "If it means something else, rename it"
)
_EDGE = re.compile(
    r"(?:event|region|segment|t|time|x)??"
    r"(?:(?P<start>start|begin|from|onset|in|von|anfang|début|(?<=[tx])min)"
    r"|(?P<stop>stop|end|to|offset|out|bis|ende|fin|(?<=[tx])max)|(?P<duration>duration|dur))"
    r"(?:time|pos|position)?(?:in)?(?P<unit>[mμu]?s|secs?|seconds|msec|samples?)?"
)
# Praat, Raven and the sound-event tables always count in seconds.
_IN_SECONDS = ("xmin", "tmin", "onset", "eventonset")
_ANY_SPAN = re.compile(
    r"(start|stop|end|begin|from|to|onset|offset|von|bis|anfang|ende|début|fin|in|out|od|van|desde|ini[cz]io|начало)"
    r"(time|s|ms|us|μs|sec|index|idx|sample)?|t[01]|span|(time|sample)range"
)
_RANGE = re.compile(r"\s*(?:[-–;]|\.{2,3}|to|, )\s*")
_ANY_EDGES = (
    re.compile("start|begin|onset|first|^([tx]min|t1|sample|time(s|ms|sec))$"),
    re.compile("stop|end|offset|last|duration|length|^([tx]max|t2)$"),
)

Lines = Sequence[Sequence[str | float]]


def span_columns(keys: Sequence[str], lines: Lines) -> dict[int, str]:
    """Return the columns that certainly mark a span, by place, each as a name such as "start_ms".

    `keys` are the plain headings. Without a unit, only fractions show that the numbers count no samples.
    """
    edges = {place: found for place, key in enumerate(keys) if (found := _EDGE.fullmatch(key))}
    roles = {
        role: place
        for place, found in reversed(edges.items())
        for role in ("start", "stop", "duration")
        if found[role]
    }
    if "start" not in roles or len(roles) < 2:
        return {}
    if "stop" in roles:
        roles.pop("duration", None)
    cells = (str(line[place]) for line in lines for place in roles.values() if place < len(line))
    in_seconds = keys[roles["start"]] in _IN_SECONDS or any(
        re.fullmatch(r"\s*[\d:]*[.,](?!\d{3}\s*$)\d*[1-9]\d*\s*|\s*(0|[\d:]+:\d\d)[.,]\d+\s*", cell)
        for cell in cells
    )
    units = {role: edges[place]["unit"] or ("s" if in_seconds else "") for role, place in roles.items()}
    if not all(units.values()):
        return {}
    return {
        roles[role]: f"{role}_{'sample' if 'sample' in unit else vocabulary.tidy_unit(unit)}"
        for role, unit in units.items()
    }


def in_plain_columns(values: dict[str, Any]) -> None:
    """Turn other units, a duration and Raven's offset into start_s and stop_s, or start_sample and stop_sample."""
    for name in [name for name in values if re.fullmatch(r"(start|stop|duration)_[mµ]s", name)]:
        role, _, unit = name.partition("_")
        values[f"{role}_s"] = values.pop(name) * (vocabulary.seconds_per(unit) or 1)
    for unit in ("s", "sample"):
        if f"duration_{unit}" in values:
            values[f"stop_{unit}"] = values.get(f"start_{unit}", 0) + values.pop(f"duration_{unit}")
    if (offset_s := values.pop("file_offset_s", None)) is not None and values.keys() >= {"start_s", "stop_s"}:
        values["start_s"], values["stop_s"] = offset_s, offset_s + values["stop_s"] - values["start_s"]


def seconds(cell: str | float, separator: str) -> float:
    """Return the seconds in "1.5" or "0:01.5"."""
    *larger, last = cell.split(":") if isinstance(cell, str) else (cell,)
    # LibreOffice keeps commas between columns where it writes decimal commas, and quotes the number.
    parts = [
        typed_values.number(part, "" if separator == "," else separator) for part in (last, *larger[::-1])
    ]
    return float(sum(part * 60**power for power, part in enumerate(parts)))


def span_key(keys: Iterable[str]) -> str | None:
    """Return a plain heading that names a span, or the first of two that look like both its edges."""
    keys = list(keys)
    starts, stops = ([key for key in keys if edge.search(key)] for edge in _ANY_EDGES)
    return next(iter([*filter(_ANY_SPAN.fullmatch, keys), *(starts if stops else ())]), None)


def possible_spans(unknown: Mapping[int, str], lines: Lines, separator: str) -> dict[tuple[str, str], float]:
    """Return the pairs of unknown headings that could be a span's edges, each with the greatest stop.

    Such a pair rises in every row, or both have a unit of time. A column of cells such as "0.5-0.8" is both edges.
    """
    found = {}
    for left, right in (*pairwise(unknown), *zip(unknown, unknown, strict=True)):
        headings = unknown[left], unknown[right]
        filled = [line for line in lines if right < len(line) and str(line[left]).strip()]
        edges = (
            (line[left], line[right]) if left < right else _RANGE.split(str(line[left]).strip("[]() s"), 1)
            for line in filled
        )
        are_times = left < right and all(
            vocabulary.seconds_per(vocabulary.split_unit(h)[1]) for h in headings
        )
        with suppress(EmilabError, ValueError):
            pairs = [(seconds(start, separator), seconds(stop, separator)) for start, stop in edges]
            if pairs and (are_times or all(0 <= start < stop for start, stop in pairs)):
                found[headings] = 0.0 if are_times else max(stop for _, stop in pairs)
    return found
