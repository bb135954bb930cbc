"""Writing a table of millions of rows as CSV or Parquet, a block at a time."""

import codecs
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from emilab.formats.spreadsheet import is_reinterpreted

LONG_TABLE_SUFFIXES = (".csv", ".parquet")
_ROW_GROUP_BYTES = 32 << 20


def write_long_table(path: Path, blocks: Iterable[Mapping[str, Any]]) -> None:
    """A block maps the same names to arrays of one length, or to one value for all its rows.

    Text is `str`, or an array of objects. There is at least one block, which may be empty.
    """
    import pyarrow.csv
    import pyarrow.parquet

    is_csv = path.suffix.lower() == ".csv"
    with path.open("wb") as file:
        if is_csv:
            # Without it Excel misreads "µV".
            file.write(codecs.BOM_UTF8)
        tables = _gathered(_table(block, is_csv) for block in blocks)
        first = next(tables)
        with (pyarrow.csv.CSVWriter if is_csv else pyarrow.parquet.ParquetWriter)(
            file, first.schema
        ) as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table)


def _table(block: Mapping[str, Any], is_csv: bool) -> Any:
    import pyarrow as pa

    def text(value: str) -> str:
        return f"'{value}" if is_csv and is_reinterpreted(value) else value

    def column(values: Any) -> Any:
        if not isinstance(values, np.ndarray):
            return pa.repeat(text(values) if isinstance(values, str) else values, length)
        if values.dtype != object:
            return pa.array(values)
        coded = pa.array(values, pa.string()).dictionary_encode()
        return pa.array(map(text, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)

    length = next(len(values) for values in block.values() if isinstance(values, np.ndarray))
    return pa.table({name: column(values) for name, values in block.items()})


def _gathered(tables: Iterable[Any]) -> Iterator[Any]:
    """Yield the tables joined into large ones, since Parquet is slow to read in many small groups of rows."""
    import pyarrow as pa

    waiting, size = [], 0
    for table in tables:
        waiting.append(table)
        # A column of a small table takes more room to describe than to hold.
        size += table.get_total_buffer_size() + 500 * table.num_columns
        if size >= _ROW_GROUP_BYTES:
            yield pa.concat_tables(waiting).combine_chunks()
            waiting, size = [], 0
    if waiting:
        yield pa.concat_tables(waiting).combine_chunks()
