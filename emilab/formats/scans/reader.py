"""Scans saved as text, by one rule for every maker's export and for plain tables.

A table is part of a scan if one of its columns runs one way and the file calls that frequency: by a heading, by
a unit, or by a start and stop that it matches. The columns beside it are traces, and the lines above describe them.
"""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from emilab.core.recording import Floats
from emilab.core.scan import Scan, Trace, detector_kind
from emilab.formats import vocabulary
from emilab.formats.assembly import cut_off
from emilab.formats.options import NeedsOption, ReadOptions, UnreadableFile
from emilab.formats.scans import settings
from emilab.formats.scans.settings import Lines
from emilab.formats.scans.tables import HERTZ, NumberTable, dialect_of, number_tables, unit_in_row

_HEAD_CHARS = 50_000
_FEWEST_POINTS = 3
_CONTEXT_LINES = 400
_IMPLIED = -1  # The axis of a table of levels alone, which the start and the stop give.
_MAX_CHARS = 100_000_000
_BLANK_DB = 300  # Instruments fill a blank trace with a number far beyond any level.
_NO_TRACE = re.compile(r"blank|limit|margin|delta|phase ?\W+(deg|rad|°)|^phase$|bandwidth|rbw", re.IGNORECASE)
_ADDED_DB = re.compile(r"corr(?!ected)|factor|atten|gain|transd", re.IGNORECASE)
_HERTZ_WORD = re.compile(rf"(?<![^\W_])(?<!\d )(?<![Vm]/){HERTZ}(?![^\W_])", re.IGNORECASE)


class _Described(NamedTuple):
    """A table with its columns' headings, and the lines from the top of the file that hold for it."""

    table: NumberTable
    headings: list[str]
    context: Lines
    decimal: str


def scan_in(text: str, options: ReadOptions) -> Scan | None:
    """Return the scan in `text`, or None if it holds none. Raises `NeedsOption` for a missing unit."""
    head = "\n".join(text[:_HEAD_CHARS].splitlines()[:_CONTEXT_LINES])
    if not _scan_parts(head, options):
        return None
    if len(text) > _MAX_CHARS:
        raise UnreadableFile(f"It is over the limit of {_MAX_CHARS / 1e6:g} MB for a scan.")
    if not (parts := _scan_parts(text, options)):
        return None
    preview = "\n".join(
        text.replace("\0", "").split("\n", 500)[max(parts[0][0].table.lines[0] - 6, 0) :][:10]
    )
    traces: list[Trace] = []
    for order, (part, axes) in enumerate(parts):
        scales = {
            axis: hertz or _hertz_per_unit(part, axis, options, preview) for axis, hertz in axes.items()
        }
        for trace in _traces(part, scales, order):
            is_taken = any(each.name == trace.name for each in traces)
            traces.append(replace(trace, name=f"{trace.name} {len(traces) + 1}") if is_taken else trace)
    traces = [trace for trace in traces if np.ptp(trace.level)] or traces[:1]
    if not traces:
        raise UnreadableFile("It holds a scan, but every trace of it is blank.")
    if not (options.as_written or all(trace.unit for trace in traces)):
        if options.level_unit is None:
            raise NeedsOption(
                "It holds a scan, and does not state the unit of its levels.", "level_unit", preview
            )
        traces = [replace(trace, unit=trace.unit or options.level_unit) for trace in traces]
    return Scan(tuple(traces), details=settings.stated_details(parts[0][0].context))


def _scan_parts(text: str, options: ReadOptions) -> list[tuple[_Described, dict[int, float | None]]]:
    """Return each sweep with its axes. A short table beside a long one is a list of markers or peaks."""
    with_axes = [(part, _axes(part, options)) for part in _parts(text)]
    sweeps = [
        (each, axes) for part, axes in with_axes for each in (_sweeps(part, min(axes)) if axes else [part])
    ]
    longest = max((len(each.table.lines) for each, _ in sweeps), default=0)
    return [(each, axes) for each, axes in sweeps if axes and 10 * len(each.table.lines) >= longest]


def _parts(text: str) -> Iterator[_Described]:
    lines = unicodedata.normalize("NFKC", text.replace("\0", "")).splitlines()
    dialect = dialect_of(lines)
    context: Lines = []
    for table in number_tables(lines, dialect):
        context = [*context[:_CONTEXT_LINES], *table.above]
        yield _Described(table, settings.headings(table), context, dialect.decimal)


def _axes(part: _Described, options: ReadOptions) -> dict[int, float | None]:
    """Return the columns that are frequency, each with the Hz in its unit where the file states that."""
    table, headings, context, decimal = part
    stated = [values[0] for values in settings.settings(context, settings.AXIS_UNIT)][-1:]
    ordered = [column for column, values in enumerate(table.values) if _is_ordered(values)]
    if any(_is_time(text) for text in [*stated, *(headings[column] for column in ordered)]):
        return {}
    hertz = next(map(vocabulary.hertz_per, stated), None)
    units = {column: _HERTZ_WORD.search(headings[column]) for column in ordered}
    named = {
        column: vocabulary.hertz_per(unit[0]) if unit else hertz
        for column, unit in units.items()
        if unit or vocabulary.names_frequency(headings[column])
    }
    if named and len(_filled(table)) > len(named):
        return named
    span = settings.span_hz(context, decimal)
    for column in ordered:
        if span and abs(np.nanmin(table.values[column]) - span[0]) < 0.01 * (span[1] - span[0]):
            return {column: 1.0}
    if span and len(_filled(table)) == 1 and settings.quantities(table.above, settings.POINTS, decimal):
        return {_IMPLIED: 1.0}
    unnamed = [column for column in ordered if not vocabulary.names_index(headings[column])]
    is_open = unnamed and options.axis_unit != "time" and _may_be_scan(part, unnamed[0])
    return {unnamed[0]: hertz} if unnamed and (hertz or is_open) else {}


def _sweeps(part: _Described, axis: int) -> Iterator[_Described]:
    """Yield a table's sweeps. The next begins where the frequency goes back by most of its range."""
    table = part.table
    steps = np.diff(table.values[axis] if axis != _IMPLIED else table.lines)
    back = -steps * np.sign(np.nanmedian(steps))
    restarts = np.flatnonzero(back > 0.5 * np.ptp(np.nancumsum([0, *steps]))) + 1
    for start, stop in pairwise([0, *restarts.tolist(), len(table.lines)]):
        rows = slice(start, stop)
        yield part._replace(
            table=table._replace(
                values=table.values[:, rows], cells=table.cells[rows], lines=table.lines[rows]
            )
        )


def _is_time(heading: str) -> bool:
    words = re.findall(r"[^\W\d_]+", heading)
    return vocabulary.mentions_time(heading) or words == ["t"] or any(map(vocabulary.seconds_per, words))


def _is_ordered(values: Floats) -> bool:
    """Return whether nine steps in ten go one way. Where two ranges of a scan meet, a frequency repeats."""
    steps = np.diff(values[np.isfinite(values)])
    rising, falling = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    return bool(len(steps) + 1 >= _FEWEST_POINTS and max(rising, falling) >= 0.9 * len(steps))


def _filled(table: NumberTable) -> list[int]:
    return [column for column, values in enumerate(table.values) if np.isfinite(values).any()]


def _may_be_scan(part: _Described, axis: int) -> bool:
    """Return whether a table without words looks like a scan: no time from 0 or date, and no swing about 0."""
    table = part.table
    others = [table.values[column] for column in _filled(table) if column > axis]
    if not others or len(table.above) > 2 or len(re.sub(r"\W", "", part.headings[axis])) > 1:
        return False
    along, levels = table.values[axis], others[0][np.isfinite(others[0])]
    lowest, step = np.nanmin(along), abs(np.nanmedian(np.diff(along)))
    in_decibels = "db" in "".join(part.headings).lower() or abs(np.median(levels)) > max(levels.std(), 3)
    in_hertz = lowest >= 1e3 and step >= 10
    # Time may also start at its first step, but no waveform of ours has steps as long as 10 ms.
    starts_late = lowest > 1.5 * step or (lowest > 0 and 0.01 <= step != 1)
    return bool(
        np.abs(levels).max() < 200 and lowest < 1e5 * step and (in_hertz or (in_decibels and starts_late))
    )


def _hertz_per_unit(part: _Described, axis: int, options: ReadOptions, preview: str) -> float:
    values = part.table.values[axis]
    is_named = vocabulary.names_frequency(part.headings[axis])
    # In kHz, such numbers would start above band B's start or end beyond any receiver's range.
    if (is_named or options.as_written) and np.nanmax(values) >= (1e5 if np.nanmin(values) >= 1e3 else 5e6):
        return 1.0
    if hertz := vocabulary.hertz_per(options.axis_unit):
        return hertz
    cause = (
        "It does not state the unit of its frequencies." if is_named else "It could be a scan or a waveform."
    )
    raise NeedsOption(cause, "axis_unit", preview)


def _is_no_level(heading: str, *, is_alone: bool) -> bool:
    """Return whether the heading names a limit, a correction in dB, or another quantity such as °C."""
    unit, bracketed = settings.level_unit(heading), vocabulary.split_brackets(heading)[1] or ""
    is_other = not unit and len(bracketed) > 1 and vocabulary.is_unit(bracketed)
    is_added = unit in (None, "dB") and _ADDED_DB.search(heading)
    return bool(_NO_TRACE.search(heading) or ((is_other or is_added) and not is_alone))


def _traces(part: _Described, scales: dict[int, float], order: int) -> Iterator[Trace]:
    """Yield a sweep's traces. `order` counts the sweeps before it, and `scales` has each axis's unit in Hz."""
    table, headings, context, decimal = part
    names, own = settings.titles(table.above)
    own = [*own, *settings.in_columns(table, headings)]
    promised = settings.quantities(table.above, settings.POINTS, decimal)[-1:]
    if promised and len(table.lines) < promised[0]:
        raise cut_off(
            f"it promises {promised[0]:,.0f} points and has {len(table.lines):,}, up to line {table.lines[-1]}"
        )
    if table.spoilt_line:
        raise UnreadableFile(
            f"Line {table.spoilt_line} of this scan has something else where a number should be."
        )
    columns = [
        column
        for column in _filled(table)
        if column not in scales
        and not vocabulary.names_index(headings[column])
        and not (column < min(scales) and _is_ordered(table.values[column]) and not headings[column])
    ]
    # A file that names several detectors at its top has a table for each, in that order.
    stated = settings.detectors(own) or settings.detectors(context)
    detectors = stated[min(0 if settings.detectors(own) else order, len(stated) - 1)] if stated else []
    for place, column in enumerate(columns):
        axis = max((axis for axis in scales if axis < column), default=min(scales))
        levels, heading = table.values[column], headings[column]
        if axis == _IMPLIED:
            start_hz, stop_hz = settings.span_hz(context, decimal) or (0.0, 0.0)
            frequency_hz = np.linspace(start_hz, stop_hz, len(levels))
        else:
            frequency_hz = table.values[axis] * scales[axis]
        unit = settings.level_unit(heading) or settings.stated_unit(context)
        if unit_in_row(table.cells[0], column) and len({unit_in_row(row, column) for row in table.cells}) > 1:
            raise UnreadableFile("Its levels change their unit from row to row. Save them all in one unit.")
        is_linear = unit and not unit.startswith("dB")
        kept = np.flatnonzero((frequency_hz >= 0) & (np.abs(levels) < (np.inf if is_linear else _BLANK_DB)))
        if len(kept) < _FEWEST_POINTS or _is_no_level(heading, is_alone=len(columns) == 1):
            continue
        kept = kept[np.argsort(frequency_hz[kept], kind="stable")]
        label = settings.without_unit(heading)
        title = next(iter(settings.titles([[label]])[0]), label)
        name = (
            names[place]
            if len(names) == len(columns) or (names and not (place or label))
            else title or f"Trace {order + place + 1}"
        )
        detector = detectors[place] if len(detectors) == len(columns) else "".join(detectors[:1])
        in_heading = [["RBW", found[0]] for found in re.finditer(rf"\d[\d.,]* ?{HERTZ}", heading)]
        bandwidths_hz = (settings.bandwidth_hz(lines, decimal) for lines in (in_heading, own, context))
        bandwidth_hz = next(filter(None, bandwidths_hz), None)
        detector = label if not detector and detector_kind(label) else detector
        # An auto-peak trace has two columns: the highest level at each step, and the lowest.
        if column - axis == 2 and re.fullmatch("auto ?peak", detector, re.IGNORECASE):
            name, detector = f"{(names or [name])[0]} lowest", "Minimum"
        yield Trace(name, detector, unit, frequency_hz[kept], levels[kept], bandwidth_hz)
