"""From columns of numbers to recordings: their signals, and the rate that the time column or header gives."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from emilab.core.recording import Details, Recording, Signal
from emilab.formats import vocabulary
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
from emilab.formats.columns.roles import Column, Role, as_floats, roles_of
from emilab.formats.columns.time_axis import TimeAxis, checked_axis
from emilab.formats.options import LAYOUTS, NeedsOption, ReadOptions, UnreadableFile
from emilab.formats.pulse_records import MIN_PHASE_BINS, phase_sequence

_RATE_AGREEMENT = 1e-3
_LONGEST_UNNAMED_STEP_S = 1.001e-3
# The years 2000 to 2050, as a spreadsheet counts days.
_SERIAL_DAYS = (36_526, 54_789)


class Stated(NamedTuple):
    """What a file says beside its columns. `names` and `units` are those of the signals, in order."""

    rate_hz: float | None = None
    axis_unit: str | None = None
    units: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    preview: str = ""
    note: str = ""
    is_iq: bool = False
    """A lone signal's rows are I and Q in turn."""
    tuned_hz: float | None = None


def from_columns(
    columns: Sequence[Column],
    stated: Stated,
    options: ReadOptions,
    *,
    part: str = "",
    place: Callable[[int], str] = at_sample,
) -> Iterator[Recording]:
    """Yield one recording of these columns of one length, or one for each if the user says so."""
    if not columns or not len(columns[0].values):
        raise no_samples()
    if vocabulary.hertz_per(stated.axis_unit):
        raise spectrum()
    preview = stated.preview or preview_of([column.values.real for column in columns])
    if options.prps_hz and len(columns) >= MIN_PHASE_BINS:
        # Bins are numbered alike. A column such as "time" or "max" beside them is none.
        numbered = [column for column in columns if re.search(r"\d", column.name)]
        bins = [
            column
            for column in (numbered if 2 * len(numbered) > len(columns) else columns)
            if not (vocabulary.names_time(column.name) or vocabulary.names_remark(column.name))
        ]
        unit = bins[-1].unit or next(iter(stated.units), None)
        matrix = np.column_stack([column.values for column in bins])
        if (
            len(numbered) > 1
            and re.match("phase|angle|deg", columns[0].name.lower())
            and columns[0] is not bins[0]
        ):
            matrix = matrix.T
        yield phase_sequence(matrix, options.prps_hz, unit, options, part)
        return
    if options.layout == "prps" and len(columns) > MAX_CHANNELS:
        raise NeedsOption("Its rows are mains cycles.", "prps_hz", preview)
    columns, rate_hz = _without_rate_column(columns, stated.rate_hz)
    roles = roles_of(columns)
    measured = [column for column, role in zip(columns, roles, strict=True) if role == "signal"]
    if not measured:
        raise UnreadableFile("It holds a time or index column, and no signal beside it.")
    try:
        axis, rate_hz = _axis_and_rate(columns, roles, stated._replace(rate_hz=rate_hz), options, place)
    except NeedsOption as question:
        question.preview = preview
        raise
    beside_axis = [role for role in roles if role in ("signal", "remark")]
    if len(stated.units) == len(beside_axis):
        stated = stated._replace(
            units=tuple(compress(stated.units, (role == "signal" for role in beside_axis)))
        )
    signals = _signals(measured, stated, axis)
    remarks = [f"“{column.name}”" for column, role in zip(columns, roles, strict=True) if role == "remark"]
    left_out = f"Left out as no signal: {', '.join(remarks)}." if remarks else ""
    details = Details(note=f"{stated.note} {left_out}".strip(), tuned_hz=stated.tuned_hz)
    if stated.is_iq and len(signals) == 1:
        pairs = signals[0].stored[: len(signals[0]) // 2 * 2].reshape(-1, 2)
        signals = [Signal(name, line, signals[0].unit) for name, line in zip("IQ", pairs.T, strict=True)]
        # A time column counts I and Q apart, while a stated rate counts their pairs.
        rate_hz = rate_hz / 2 if rate_hz and "time" in roles else rate_hz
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
        choices = tuple(choice for choice in LAYOUTS if choice.value in ("column-recordings", "prps"))
        raise NeedsOption(cause, "layout", preview, choices)
    else:
        yield assemble(signals, rate_hz, options, part=part, details=details, preview=preview, place=place)


def _without_rate_column(
    columns: Sequence[Column], rate_hz: float | None
) -> tuple[list[Column], float | None]:
    """Return the columns less any that only repeats the sample rate, and the rate."""
    kept = []
    for column in columns:
        in_column = vocabulary.stated_rate(column.name, float(column.values[0].real), column.unit)
        rest = column.values[1:]
        if in_column and ((rest == column.values[0]) | np.isnan(rest)).all():
            rate_hz = rate_hz or in_column
        else:
            kept.append(column)
    return kept, rate_hz


def _axis_and_rate(
    columns: Sequence[Column],
    roles: Sequence[Role],
    stated: Stated,
    options: ReadOptions,
    place: Callable[[int], str],
) -> tuple[TimeAxis | None, float | None]:
    kind = "time" if "time" in roles else "index"
    candidates = [
        # A time column may be headed by nothing but its unit.
        column._replace(unit=column.name) if vocabulary.seconds_per(column.name) else column
        for column, role in zip(columns, roles, strict=True)
        if role == kind
    ]
    if not candidates or len(candidates[0].values) < 2:
        return None, stated.rate_hz
    axes = [checked_axis(as_floats(column.values), kind, options, place) for column in candidates]
    if kind == "index":
        return axes[0], stated.rate_hz
    fits = [
        (axis, rate_hz)
        for axis, column in zip(axes, candidates, strict=True)
        if (rate_hz := _rate_of(axis, column, stated.axis_unit))
    ]
    if not fits:
        if not (stated.rate_hz or options.rate_hz):
            name = f"its column “{candidates[0].name}”" if candidates[0].name else "its time column"
            cause = f"It holds no sample rate: {name} steps by {axes[0].step:.6g}, which may not be seconds."
            raise NeedsOption(cause, "rate_hz")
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


def _rate_of(axis: TimeAxis, column: Column, stated_unit: str | None) -> float | None:
    """Return the rate that a time column gives, or None where it only counts or may be in any unit."""
    seconds_per_unit = vocabulary.seconds_per(column.unit or stated_unit)
    if seconds_per_unit is None:
        return axis.rate_hz(1.0) if _is_in_seconds(axis, column) else None
    return None if seconds_per_unit == 1 and abs(axis.step - 1) < 1e-9 else axis.rate_hz(seconds_per_unit)


def _is_in_seconds(axis: TimeAxis, column: Column) -> bool:
    """Return whether a column without a unit is in seconds. Under a name such as "Angle", only tiny steps are."""
    if _SERIAL_DAYS[0] <= column.values[0] < _SERIAL_DAYS[1]:
        return False
    if not column.name or vocabulary.may_name_time(column.name):
        return axis.step < 1 - 1e-9
    return axis.step < _LONGEST_UNNAMED_STEP_S


def _signals(columns: Sequence[Column], stated: Stated, axis: TimeAxis | None) -> list[Signal]:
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
