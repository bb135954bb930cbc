"""Parquet: columns as in a spreadsheet, a list of samples in each row, or the Kaggle VSB layout."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from emilab.core.recording import Recording, Signal
from emilab.formats import vocabulary
from emilab.formats.arrays import vsb
from emilab.formats.arrays.matrices import from_array
from emilab.formats.arrays.variables import matching_names
from emilab.formats.assembly import assemble, check_size
from emilab.formats.columns.recordings import Stated, from_columns
from emilab.formats.columns.roles import Column, headed
from emilab.formats.options import NeedsOption, OptionChoice, ReadOptions, UnreadableFile

_PANDAS_INDEX = "__index_level_0__"


def recordings(path: Path, options: ReadOptions) -> Iterator[Recording]:
    with _opened(path) as parquet:
        if measurements := vsb.measurements_of(path, parquet, options):
            yield from vsb.recordings(parquet, measurements, options)
            return
        schema = parquet.schema_arrow
        rate_hz = _stated_rate(schema)
        if lists := [field.name for field in schema if _is_list_of_numbers(field.type)]:
            yield from _from_lists(parquet, lists, rate_hz, options)
            return
        spelled = _spelled_types(parquet)
        names = _chosen(schema, spelled, options)
        if not names:
            raise UnreadableFile("None of its columns holds numbers.")
        check_size(parquet.metadata.num_rows * len(names))
        table = parquet.read(names)
    columns = [_column(name, _cast(name, table[name], spelled.get(name))) for name in names]
    if len(columns) > table.num_rows > 0 and all(name.isdecimal() for name in names):
        yield from from_array(
            np.column_stack([column.values for column in columns]), Stated(rate_hz), options
        )
    else:
        yield from from_columns(columns, Stated(rate_hz), options)


def stored_bytes(path: Path) -> int:
    with _opened(path) as parquet:
        row_bytes = sum(field.type.bit_width // 8 for field in parquet.schema_arrow if _is_number(field.type))
        return max(int(parquet.metadata.num_rows * row_bytes), path.stat().st_size)


def stated_classes(path: Path, options: ReadOptions) -> dict[str, tuple[str, ...]]:
    with _opened(path) as parquet:
        return vsb.stated_classes(vsb.measurements_of(path, parquet, options) or {})


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    # As a file object, so that pyarrow cannot take the name for an address.
    with pa.OSFile(os.fsencode(path)) as file:
        yield pq.ParquetFile(file, pre_buffer=False)


def _is_number(kind: Any) -> bool:
    return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))


def _is_time(kind: Any) -> bool:
    return bool(pa.types.is_timestamp(kind) or pa.types.is_duration(kind))


def _is_list_of_numbers(kind: Any) -> bool:
    is_list = pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    return is_list and _is_number(kind.value_type)


def _spelled_types(parquet: Any) -> dict[str, Any]:
    """Return the true type of each text column that starts with a number or a timestamp."""
    text_types = (pa.string(), pa.large_string())
    texts = [field.name for field in parquet.schema_arrow if field.type in text_types]
    if not texts or not parquet.metadata.num_rows:
        return {}
    first = next(parquet.iter_batches(batch_size=1, columns=texts))
    types = {}
    for name, kind in product(texts, (pa.timestamp("ns", "UTC"), pa.timestamp("ns"), pa.float64())):
        with suppress(pa.ArrowInvalid):
            has_time_of_day = ":" in (first[name][0].as_py() or "")
            if first[name].cast(kind)[0].is_valid and has_time_of_day == _is_time(kind):
                types[name] = kind
    return types


def _cast(name: str, array: Any, kind: Any) -> Any:
    try:
        return array.cast(kind) if kind else array
    except pa.ArrowInvalid as error:
        raise UnreadableFile(f"Its column “{name}” has other text among its numbers or times.") from error


def _chosen(schema: Any, spelled: dict[str, Any], options: ReadOptions) -> list[str]:
    """Return the columns that the user named, with any time column; or else all."""
    types = {field.name: spelled.get(field.name, field.type) for field in schema}
    numbers = [name for name, kind in types.items() if _is_number(kind)]
    times = [name for name, kind in types.items() if _is_time(kind)]
    if named := matching_names(numbers, options.array):
        times += [name for name in numbers if vocabulary.names_time(vocabulary.split_unit(name)[0])]
    return list(dict.fromkeys(times + (named or numbers)))


def _column(name: str, array: Any) -> Column:
    if _is_time(array.type):
        ticks = array.cast(pa.int64()).to_numpy()
        return Column("time", ticks, vocabulary.tidy_unit(array.type.unit))
    values = (array.cast(pa.float64()) if pa.types.is_decimal(array.type) else array).to_numpy()
    if name == _PANDAS_INDEX:
        return Column("time" if values.dtype.kind == "f" else "index", values)
    # pandas numbers the columns that have no name.
    return headed("" if name.isdecimal() else name, values)


def _stated_rate(schema: Any) -> float | None:
    """Return the sample rate in the file's own notes, or in the attributes that pandas keeps there."""
    notes = {key.decode(errors="replace"): value for key, value in (schema.metadata or {}).items()}
    notes |= json.loads(notes.get("PANDAS_ATTRS", "{}"))
    for key, value in notes.items():
        if vocabulary.stated_rate(key, 2.0):
            try:
                return vocabulary.stated_rate(key, float(value))
            except TypeError, ValueError:
                continue
    return None


def _from_lists(
    parquet: Any, lists: list[str], rate_hz: float | None, options: ReadOptions
) -> Iterator[Recording]:
    """Yield a recording for each row, whose cells are lists of samples."""
    named = lists if len(lists) == 1 else matching_names(lists, options.array)
    if not named:
        choices = tuple(OptionChoice(name, name) for name in lists)
        raise NeedsOption(
            "Several of its columns hold a list in each row.", "array", "\n".join(lists), choices
        )
    about = parquet.metadata
    check_size(1, len(named), about.num_rows)
    for group in map(about.row_group, range(about.num_row_groups)):
        check_size(sum(group.column(index).num_values for index in range(group.num_columns)))
    rate_names = [
        field.name
        for field in parquet.schema_arrow
        if _is_number(field.type) and vocabulary.stated_rate(field.name, 2.0)
    ]
    number = 0
    for batch in parquet.iter_batches(batch_size=16, columns=named + rate_names[:1]):
        for row in range(batch.num_rows):
            number += 1
            if not all(batch[name][row].is_valid for name in named):
                raise UnreadableFile(f"Its row {number} holds no samples.")
            signals = [Signal(name, batch[name][row].values.to_numpy(zero_copy_only=False)) for name in named]
            own_hz = (
                vocabulary.stated_rate(rate_names[0], batch[rate_names[0]][row].as_py() or 0)
                if rate_names
                else None
            )
            yield assemble(
                signals, own_hz or rate_hz, options, part=f"row {number}" if about.num_rows > 1 else ""
            )
