"""From columns of numbers to recordings: which columns are time, which are signals, and at what rate."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Details, Floats, Recording, Signal
from emilab.formats.assembly import (
    MAX_CHANNELS,
    assemble,
    at_sample,
    channel_name,
    check_size,
    no_samples,
    preview_of,
    spectrum,
)
from emilab.formats.options import LAYOUTS, NeedsOption, ReadOptions, UnreadableFile
from emilab.formats.readers import vocabulary
from emilab.formats.readers.time_axis import Axis, checked_axis, even_axis, runs_one_way

USUAL_CHANNELS = 16
_RATE_AGREEMENT = 1e-3
_PROBE_ROWS = 200

Role = Literal["time", "index", "signal"]


class Column(NamedTuple):
    name: str
    values: NDArray[Any]
    unit: str | None = None


class Stated(NamedTuple):
    """What a file says beside its columns. `names` and `units` are those of the signals, in order."""

    rate_hz: float | None = None
    axis_unit: str | None = None
    units: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    preview: str = ""
    note: str = ""


def headed(heading: str, values: NDArray[Any]) -> Column:
    name, unit = vocabulary.split_unit(heading.strip())
    return Column(name, values, unit)


def from_columns(
    columns: Sequence[Column],
    stated: Stated,
    options: ReadOptions,
    *,
    part: str = "",
    place: Callable[[int], str] = at_sample,
) -> Iterator[Recording]:
    """The columns are of one length. They make one recording, or one each if the user says so."""
    if not columns or not len(columns[0].values):
        raise no_samples()
    if vocabulary.hertz_per(stated.axis_unit):
        raise spectrum()
    preview = stated.preview or preview_of([column.values.real for column in columns])
    columns, rate_hz = _without_rate_column(columns, stated.rate_hz)
    roles = _roles(columns)
    measured = [column for column, role in zip(columns, roles, strict=True) if role == "signal"]
    if not measured:
        raise UnreadableFile("It holds a time or index column, and no signal beside it.")
    try:
        axis, rate_hz = _axis_and_rate(columns, roles, stated._replace(rate_hz=rate_hz), options, place)
    except NeedsOption as question:
        question.preview = preview
        raise
    signals = _signals(measured, stated, axis)
    details = Details(note=stated.note)
    if options.layout == "column-recordings" and len(signals) > 1:
        check_size(len(signals[0]), recordings=len(signals))
        for signal in signals:
            own_part = f"{part} {signal.name}".strip()
            yield assemble(
                [signal], rate_hz, options, part=own_part, details=details, preview=preview, place=place
            )
    elif len(signals) > MAX_CHANNELS:
        cause = (
            f"It has {len(signals):,} signals, and the limit for one recording is {MAX_CHANNELS} channels."
        )
        choices = tuple(choice for choice in LAYOUTS if choice.value == "column-recordings")
        raise NeedsOption(cause, "layout", preview, choices)
    else:
        yield assemble(signals, rate_hz, options, part=part, details=details, preview=preview, place=place)


def check_shape(shape: Sequence[int]) -> None:
    """Refuses what no layout could make fit the limits."""
    sides = [side for side in shape if side != 1]
    if 0 in sides or not sides:
        raise no_samples()
    if len(sides) > 3:
        raise UnreadableFile(f"Its array has {len(sides)} dimensions, and at most 3 can be read as signals.")
    check_size(int(np.prod(sides, dtype=object)))


def from_array(
    array: NDArray[Any], stated: Stated, options: ReadOptions, name: str = ""
) -> Iterator[Recording]:
    """One dimension is a signal, two are signals in rows or columns, and three are recordings of those."""
    check_shape(array.shape)
    array = np.squeeze(array)
    if array.ndim == 1:
        yield from from_columns([headed(name, array)], stated, options)
    elif array.ndim == 2:
        yield from _from_matrix(array, stated, options, "")
    else:
        if min(array.shape[1:]) > USUAL_CHANNELS or max(array.shape[1:]) <= MAX_CHANNELS:
            shape = " × ".join(map(str, array.shape))
            raise UnreadableFile(f"Its array is {shape}. Save it as recordings × channels × samples.")
        check_size(1, recordings=len(array))
        for number, matrix in enumerate(array, 1):
            yield from _from_matrix(matrix, stated, options, str(number))


def _from_matrix(
    matrix: NDArray[Any], stated: Stated, options: ReadOptions, part: str
) -> Iterator[Recording]:
    layout = _layout(matrix, stated, options)
    lines = matrix if layout.startswith("row") else matrix.T
    # Nothing in an array is named, so only an even ramp in fractions is taken for time.
    first = lines[0]
    axis = even_axis(first.astype(np.float64)) if first.dtype.kind == "f" and runs_one_way(first) else None
    has_time = axis is not None and axis.step < 1 and axis.doubt * len(first) < 0.1
    time = [Column("time", first)] if has_time else []
    if layout.endswith("recordings"):
        check_size(lines.shape[1], recordings=len(lines))
        for number, line in enumerate(lines[len(time) :], 1):
            own_part = f"{part} {layout.split('-')[0]} {number}".strip()
            yield from from_columns([*time, Column(channel_name(0), line)], stated, options, part=own_part)
    else:
        signals = [Column(channel_name(index), line) for index, line in enumerate(lines[len(time) :])]
        yield from from_columns([*time, *signals], stated, options, part=part)


def _layout(matrix: NDArray[Any], stated: Stated, options: ReadOptions) -> str:
    rows, columns = matrix.shape
    if min(rows, columns) <= USUAL_CHANNELS and max(rows, columns) > MAX_CHANNELS:
        way = "row" if rows < columns else "column"
        return options.layout if options.layout and options.layout.startswith(way) else f"{way}s"
    too_many = {"rows": rows > MAX_CHANNELS, "columns": columns > MAX_CHANNELS}
    if options.layout and not too_many.get(options.layout):
        return options.layout
    cause = f"It holds {rows:,} rows and {columns:,} columns, and either could be the signals."
    if any(too_many.values()):
        cause += f" The limit for one recording is {MAX_CHANNELS} channels."
    choices = tuple(choice for choice in LAYOUTS if not too_many.get(choice.value))
    raise NeedsOption(cause, "layout", stated.preview or preview_of(list(matrix[:8, :6].real.T)), choices)


def _without_rate_column(
    columns: Sequence[Column], rate_hz: float | None
) -> tuple[list[Column], float | None]:
    """A table has no header to state its rate in, so people repeat it in a column."""
    kept = []
    for column in columns:
        in_column = vocabulary.stated_rate(column.name, float(column.values[0].real), column.unit)
        rest = column.values[1:]
        if in_column and ((rest == column.values[0]) | np.isnan(rest)).all():
            rate_hz = rate_hz or in_column
        else:
            kept.append(column)
    return kept, rate_hz


def _roles(columns: Sequence[Column]) -> list[Role]:
    roles: list[Role] = []
    for column in columns:
        leads = len(roles) < len(columns) - 1 and all(role == "index" for role in roles)
        role = _role(column, leads, is_alone=len(columns) == 1)
        # Some oscilloscopes repeat the time column before each channel.
        if "time" in roles:
            time = columns[roles.index("time")].values
            if column.values[0] == time[0] and np.array_equal(column.values, time):
                role = "time"
        roles.append(role)
    return roles


def _role(column: Column, leads: bool, is_alone: bool) -> Role:
    """`leads`: no signal and no time column comes before it, and something comes after."""
    name, values, unit = column
    if values.dtype.kind not in "iuf":
        return "signal"
    if vocabulary.hertz_per(unit) or (not unit and vocabulary.names_frequency(name)):
        if _is_axis(values):
            raise spectrum()
        return "signal"
    if unit and not vocabulary.seconds_per(unit):
        return "signal"
    if vocabulary.names_time(name):
        return "time"
    if unit or vocabulary.may_name_time(name):
        return "time" if not is_alone and (_is_axis(values) or (unit and leads)) else "signal"
    if vocabulary.mentions_time(name) and not is_alone and not name.endswith((")", "]")) and is_ramp(values):
        return "time"
    if vocabulary.names_index(name):
        return "index" if not is_alone and _is_axis(values) else "signal"
    if not leads or vocabulary.names_signal(name) or not _is_axis(values):
        return "signal"
    if name and not is_ramp(values):
        return "signal"
    # What stands in brackets is a unit, and none of time that is known.
    if name.endswith((")", "]")):
        return "index"
    return "index" if np.median(np.diff(_floats(values[:_PROBE_ROWS]))) == 1 else "time"


def is_ramp(values: NDArray[Any]) -> bool:
    return even_axis(_floats(values)) is not None


def _is_axis(values: NDArray[Any]) -> bool:
    return runs_one_way(_floats(values))


def _floats(values: NDArray[Any]) -> Floats:
    if values.dtype.kind in "iu" and values.itemsize == 8:
        # Nanoseconds since 1970 have more digits than a float holds.
        values = values.astype(np.int64) - values[:1].astype(np.int64)
    return np.asarray(values, dtype=np.float64)


def _axis_and_rate(
    columns: Sequence[Column],
    roles: Sequence[Role],
    stated: Stated,
    options: ReadOptions,
    place: Callable[[int], str],
) -> tuple[Axis | None, float | None]:
    kind = "time" if "time" in roles else "index"
    candidates = [
        # A time column may be headed by nothing but its unit.
        column._replace(unit=column.name) if vocabulary.seconds_per(column.name) else column
        for column, role in zip(columns, roles, strict=True)
        if role == kind
    ]
    if not candidates or len(candidates[0].values) < 2:
        return None, stated.rate_hz
    axes = [checked_axis(_floats(column.values), kind, options, place) for column in candidates]
    if kind == "index":
        return axes[0], stated.rate_hz
    fits = [
        (axis, rate_hz)
        for axis, column in zip(axes, candidates, strict=True)
        if (rate_hz := _rate_of(axis, column.unit or stated.axis_unit))
    ]
    if not fits:
        return axes[0], stated.rate_hz
    axis, fitted_hz = min(fits, key=lambda fit: fit[0].doubt)
    if any(abs(rate_hz / fitted_hz - 1) > max(_RATE_AGREEMENT, 2 * other.doubt) for other, rate_hz in fits):
        raise UnreadableFile(
            "Its time columns give different sample rates. Save each channel as its own file."
        )
    if stated.rate_hz and abs(stated.rate_hz / fitted_hz - 1) <= max(_RATE_AGREEMENT, 2 * axis.doubt):
        return axis, stated.rate_hz
    # Where the column has no unit of its own, the header's rate tells which it is.
    if stated.rate_hz and not any(column.unit for column in candidates):
        for seconds_per_unit in (1.0, 1e-3, 1e-6, 1e-9):
            if abs(stated.rate_hz * axis.step * seconds_per_unit - 1) <= _RATE_AGREEMENT:
                return axis, stated.rate_hz
    return axis, fitted_hz


def _rate_of(axis: Axis, unit: str | None) -> float | None:
    """None where the column only counts: steps of one second, or of one or more with no unit."""
    seconds_per_unit = vocabulary.seconds_per(unit)
    if seconds_per_unit is None:
        return axis.rate_hz(1.0) if axis.step < 1 - 1e-9 else None
    return None if seconds_per_unit == 1 and abs(axis.step - 1) < 1e-9 else axis.rate_hz(seconds_per_unit)


def _signals(columns: Sequence[Column], stated: Stated, axis: Axis | None) -> list[Signal]:
    names = stated.names if len(stated.names) == len(columns) else ()
    units = stated.units[:1] * len(columns) if len(set(stated.units)) == 1 else stated.units
    signals = []
    for index, (name, values, unit) in enumerate(columns):
        name = (names[index] if names else name) or channel_name(index)
        unit = unit or (units[index] if len(units) == len(columns) else None)
        if axis and axis.places is not None:
            spread = np.full(axis.places[-1] + 1, np.nan, np.promote_types(values.dtype, np.float32))
            spread[axis.places] = values
            values = spread
        if values.dtype.kind == "c":
            signals += [Signal(f"{name} I", values.real, unit), Signal(f"{name} Q", values.imag, unit)]
        else:
            signals.append(Signal(name, values, unit))
    return signals
