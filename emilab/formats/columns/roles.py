"""What each column of a table is: time, a count, a signal, or something said of the rows."""

import re
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.formats import vocabulary
from emilab.formats.assembly import peak_detect, spectrum, stacked
from emilab.formats.columns.time_axis import even_axis, runs_one_way

PEAK_DETECT = re.compile(r"(?:peak|pk)[ _-]?detect\b(?!\W*(?:off|no|false)\b)", re.IGNORECASE)
_PROBE_ROWS = 200

Role = Literal["time", "index", "signal", "remark"]


class Column(NamedTuple):
    name: str
    values: NDArray[Any]
    unit: str | None = None


def headed(heading: str, values: NDArray[Any]) -> Column:
    if values.dtype.kind in "Mm":
        return Column("time", (values - values[:1]) / np.timedelta64(1, "ns"), "ns")
    name, unit = vocabulary.split_unit(heading.strip())
    return Column(name, values, unit)


def roles_of(columns: Sequence[Column]) -> list[Role]:
    roles: list[Role] = []
    unlike_axes = sum(not vocabulary.may_name_time(column.name) for column in columns)
    for column in columns:
        leads = len(roles) < len(columns) - 1 and all(role in ("index", "remark") for role in roles)
        role = _role(column, leads, is_alone=len(columns) == 1, has_signal_beside=unlike_axes > 1)
        if role == "signal" and "time" in roles and _repeats(columns[roles.index("time")], column):
            role = "time"
        roles.append(role)
    return _without_peak_columns([column.name for column in columns], roles)


def _repeats(time: Column, column: Column) -> bool:
    """Return whether the column repeats the time, as some oscilloscopes do before each channel, with its delay."""
    if column.values.dtype.kind not in "iuf" or len(column.values) < 2:
        return False
    own_span, span = (float(values[-1]) - float(values[0]) for values in (column.values, time.values))
    if not abs(own_span - span) <= span / len(column.values):
        return False
    return np.array_equal(column.values, time.values) or (not column.unit and is_ramp(column.values))


def _without_peak_columns(names: Sequence[str], roles: list[Role]) -> list[Role]:
    """Return the roles with peak-detect columns as remarks. Raises if no waveform is left."""
    ends = [re.findall(r"(?<![a-z])(min|max)(?:imum)?(?![a-z])", name.lower()) for name in names]
    are_paired = ends.count(["min"]) == ends.count(["max"])
    kept: list[Role] = [
        "remark"
        if role == "signal" and (PEAK_DETECT.search(name) or (are_paired and len(end) == 1))
        else role
        for name, end, role in zip(names, ends, roles, strict=True)
    ]
    if "signal" in roles and "signal" not in kept:
        raise peak_detect()
    return kept


def _is_key(name: str, values: NDArray[Any]) -> bool:
    """Return whether it numbers the signal that each row belongs to. Several signals in one column are refused."""
    if not vocabulary.names_key(name) or not np.array_equal(values, np.rint(values)):
        return False
    count = len(np.unique(values))
    in_turn_or_blocks = np.array_equal(values[count:], values[:-count]) or (values[1:] >= values[:-1]).all()
    if 1 < count <= len(values) // 2 and in_turn_or_blocks:
        raise stacked(name)
    return count == 1


def _role(column: Column, leads: bool, is_alone: bool, has_signal_beside: bool) -> Role:
    """Return a column's role. It `leads` if no signal or time comes before it, and something comes after."""
    name, values, unit = column
    if values.dtype.kind not in "iuf":
        return "signal"
    is_mark = vocabulary.names_mark(name) and bool((np.nan_to_num(values) % 1 == 0).all())
    if not unit and has_signal_beside and (is_mark or vocabulary.names_remark(name) or _is_key(name, values)):
        return "remark"
    if vocabulary.hertz_per(unit or name) or (not unit and vocabulary.names_frequency(name)):
        if is_axis(values):
            raise spectrum()
        return "signal"
    if unit and not vocabulary.seconds_per(unit):
        return "signal"
    if vocabulary.names_time(name):
        return "time"
    if unit or vocabulary.may_name_time(name):
        return "time" if not is_alone and (is_axis(values) or (unit and leads)) else "signal"
    if vocabulary.mentions_time(name) and not is_alone and not name.endswith((")", "]")) and is_ramp(values):
        return "time"
    if name.lower() == "index" and not is_alone:
        return "index"
    if vocabulary.names_index(name):
        return "index" if not is_alone and is_axis(values) else "signal"
    if not leads or vocabulary.names_signal(name) or not is_axis(values):
        return "signal"
    if name and not is_ramp(values):
        return "signal"
    # What stands in brackets is a unit, and none of time that is known.
    if name.endswith((")", "]")):
        return "index"
    return "index" if np.median(np.diff(as_floats(values[:_PROBE_ROWS]))) == 1 else "time"


def is_ramp(values: NDArray[Any]) -> bool:
    return even_axis(as_floats(values)) is not None


def is_axis(values: NDArray[Any]) -> bool:
    # Most signals show in their first rows that they are none, which spares several passes over them.
    steps = np.diff(as_floats(values[:_PROBE_ROWS]))
    swings = min(np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)) > _PROBE_ROWS // 4
    return not swings and runs_one_way(as_floats(values))


def as_floats(values: NDArray[Any]) -> Floats:
    if values.dtype.kind in "iu" and values.itemsize == 8:
        # Nanoseconds since 1970 have more digits than a float holds.
        values = values.astype(np.int64) - values[:1].astype(np.int64)
    return np.asarray(values, dtype=np.float64)
