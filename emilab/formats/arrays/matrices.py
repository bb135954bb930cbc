"""Arrays whose rows and columns have no names: which way the signals lie in them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Recording, Signal
from emilab.formats.assembly import MAX_CHANNELS, channel_name, check_size, no_samples, preview_of
from emilab.formats.columns.recordings import Stated, from_columns
from emilab.formats.columns.roles import Column, as_floats, headed, is_axis, is_ramp
from emilab.formats.columns.time_axis import even_axis
from emilab.formats.options import LAYOUTS, NeedsOption, ReadOptions, UnreadableFile
from emilab.formats.pulse_records import MIN_PHASE_BINS, phase_sequence, pulse_set

USUAL_CHANNELS = 16


def _check_shape(shape: Sequence[int]) -> None:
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
    """Yield a signal from one dimension, signals in rows or columns from two, and recordings from three."""
    _check_shape(array.shape)
    array = np.squeeze(array)
    if array.ndim == 1:
        yield from from_columns([headed(name, array)], stated, options)
    elif array.ndim == 2:
        yield from _from_matrix(array, stated, options, "")
    else:
        is_unclear = min(array.shape[1:]) > USUAL_CHANNELS or max(array.shape[1:]) <= MAX_CHANNELS
        if is_unclear and not options.prps_hz:
            shape = " × ".join(map(str, array.shape))
            raise UnreadableFile(f"Its array is {shape}. Save it as recordings × channels × samples.")
        check_size(1, recordings=len(array))
        for number, matrix in enumerate(array, 1):
            yield from _from_matrix(matrix, stated, options, str(number))


def _from_matrix(
    matrix: NDArray[Any], stated: Stated, options: ReadOptions, part: str
) -> Iterator[Recording]:
    unit = next(iter(stated.units), None)
    if options.prps_hz and matrix.shape[1] >= MIN_PHASE_BINS:
        yield phase_sequence(matrix, options.prps_hz, unit, options, part)
        return
    layout = _layout(matrix, stated, options)
    if layout == "pulses":
        pulses = pulse_set([Signal(channel_name(0), matrix, unit)], stated.rate_hz, options)
        yield replace(pulses, part=part)
        return
    lines = matrix if layout.startswith("row") else matrix.T
    time = _axis_in(lines)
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
    preview = stated.preview or preview_of(list(matrix[:8, :6].real.T))
    if options.layout == "prps":
        raise NeedsOption("Its rows are mains cycles.", "prps_hz", preview)
    if options.layout and not too_many.get(options.layout):
        return options.layout
    cause = f"It holds {rows:,} rows and {columns:,} columns, and either could be the signals."
    if any(too_many.values()):
        cause += f" The limit for one recording is {MAX_CHANNELS} channels."
    choices = tuple(choice for choice in LAYOUTS if not too_many.get(choice.value))
    raise NeedsOption(cause, "layout", preview, choices)


def _axis_in(lines: NDArray[Any]) -> list[Column]:
    """Return the first line as a time or index column if it is an even ramp, and else nothing."""
    first = lines[0]
    if first.dtype.kind not in "iuf" or not is_axis(first):
        return []
    axis = even_axis(as_floats(first))
    if axis is None or axis.doubt * len(first) >= 0.1:
        return []
    if axis.step < 1:
        return [Column("time", first)]
    return [] if is_ramp(lines[1].real) else [Column("index", first)]
