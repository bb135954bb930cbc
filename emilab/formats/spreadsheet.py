"""Small tables as CSV, xlsx or Parquet. Text stays text in a spreadsheet, and comes back exactly."""

import csv
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from emilab.core.errors import EmilabError, explain_os_error
from emilab.core.files import atomic_write
from emilab.formats.encoding import head_text, read_text
from emilab.formats.options import UnreadableFile

Cell = str | int | float | bool | None
TABLE_SUFFIXES = (".csv", ".xlsx", ".parquet")

_XLSX_MAX_ROWS = 1_048_576
_XLSX_MAX_CHARACTERS = 32_767
_XLSX_MAX_UNPACKED_BYTES = 2_000_000_000
_XLSX_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_XLSX_ESCAPED = re.compile(r"_x((?![Dd][89A-Fa-f])[0-9A-Fa-f]{4})_")
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_REINTERPRETED = re.compile(
    rf"[=+\-@\s＝＋－＠].*|true|false|#[a-z/0]+[!?]?|[\d\s.,:/%()$€£+-]+(e[+-]?\d+|[ap]m)?"
    rf"|(\d+[ ./-]*)?{_MONTH}[ ./-]*\d[\d ,./-]*|\d+[ ./-]*{_MONTH}",
    re.IGNORECASE | re.DOTALL,
)
_SURVIVES_AS_NUMBER = re.compile(r"0|[1-9][0-9]{0,10}")
_SEPARATORS = ",;\t|"


class Sheet(NamedTuple):
    """One way to read a file. `rows` holds numbers as they were typed only where the file is text."""

    rows: Iterator[list[str | float]]
    separator: str = ""
    title_rows: int = 50
    """How many rows may stand above the header."""


def write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    """In the format that the suffix names. The file appears whole or not at all, and replaces any there."""
    writers = {".csv": _write_csv, ".xlsx": _write_xlsx, ".parquet": _write_parquet}
    if path.suffix.lower() not in writers:
        raise EmilabError(
            f"A table's name must end in {', '.join(TABLE_SUFFIXES)}, and {path.name} does not."
        )
    with explain_os_error(f"write {path}"), atomic_write(path) as draft:
        writers[path.suffix.lower()](draft, columns, rows)


def sheets(path: Path, encoding: str | None = None, *, head_only: bool = False) -> Iterator[Sheet]:
    """Yield a workbook's sheets, a Parquet file's table, or text split by each of the usual separators."""
    with path.open("rb") as file:
        start = file.read(38)
    signature = start[:4]
    if start[30:] == b"mimetype":
        raise EmilabError(f"{path.name} is an OpenDocument file. Save it as .xlsx or CSV.")
    if signature == b"PK\x03\x04":
        yield from _xlsx_sheets(path, head_only)
    elif signature == b"PAR1":
        yield Sheet(_parquet_rows(path), title_rows=0)
    elif signature == b"\xd0\xcf\x11\xe0":
        raise EmilabError(f"{path.name} is an old or password-protected Excel file. Save it as .xlsx or CSV.")
    else:
        text = head_text(path) if head_only else read_text(path, encoding)
        for separator in _SEPARATORS:
            yield Sheet(_csv_rows(text, separator, path), separator)


def worksheets(file: BinaryIO, *, unmerged: bool = False) -> list[Any]:
    """Return a workbook's visible sheets. Their `values` are rows, and can be read while the file is open.

    `unmerged` gives each row the value of a cell that was merged down over it.
    """
    from openpyxl import load_workbook

    with zipfile.ZipFile(file) as archive:
        if sum(member.file_size for member in archive.infolist()) > _XLSX_MAX_UNPACKED_BYTES:
            raise UnreadableFile(
                f"The workbook unpacks to more than the limit of {_XLSX_MAX_UNPACKED_BYTES / 1e9:g} GB."
            )
        # Only a workbook that is loaded whole tells of merged cells, and that takes far more memory.
        parts = (name for name in archive.namelist() if unmerged and name.startswith("xl/worksheets/"))
        is_merged = any(b"mergeCell " in archive.read(name) for name in parts)
    with warnings.catch_warnings():
        # It warns of styles and extensions that it does not keep.
        warnings.filterwarnings("ignore", module="openpyxl")
        book = load_workbook(file, read_only=not is_merged, data_only=True)
    visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
    for sheet in visible:
        if is_merged:
            _unmerge(sheet)
        else:
            # The size that a sheet claims may be far too large or too small.
            sheet.reset_dimensions()
    return visible


def _unmerge(sheet: Any) -> None:
    for merged in list(sheet.merged_cells.ranges):
        value = sheet.cell(merged.min_row, merged.min_col).value
        sheet.unmerge_cells(merged.coord)
        for row in range(merged.min_row, merged.max_row + 1):
            sheet.cell(row, merged.min_col, value)


def is_reinterpreted(text: str) -> bool:
    """Return whether a spreadsheet would take it for a formula, number or date, apostrophes aside."""
    bare = text.lstrip("'")
    return bool(_REINTERPRETED.fullmatch(bare)) and not _SURVIVES_AS_NUMBER.fullmatch(bare)


def _is_marked(text: str) -> bool:
    return text[:1] == "'" and is_reinterpreted(text)


def _unmarked(text: str) -> str:
    """Return the text less the apostrophe that `write_table` added, which survives saving as a workbook."""
    return text[1:] if _is_marked(text) else text


def _write_csv(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    text = io.StringIO()
    writer = csv.writer(text)
    for row in (columns, *rows):
        writer.writerow(
            [f"'{cell}" if isinstance(cell, str) and is_reinterpreted(cell) else cell for cell in row]
        )
    content = text.getvalue()
    # Excel needs the byte-order mark to read accents. Plain ASCII is spared it, as some scripts trip on it.
    path.write_bytes(content.encode("ascii" if content.isascii() else "utf-8-sig", "replace"))


def _csv_rows(text: str, separator: str, path: Path) -> Iterator[list[str | float]]:
    reader = csv.reader(
        io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = 1
    try:
        for row in reader:
            yield list(map(_unmarked, row))
            line = reader.line_num + 1
    except csv.Error as error:
        raise EmilabError(
            f"Line {line} of {path.name} has a quotation mark that is out of place or never closed."
        ) from error


def _write_xlsx(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.utils import get_column_letter

    table = [[_xlsx_value(cell) for cell in row] for row in (columns, *islice(rows, _XLSX_MAX_ROWS))]
    if len(table) > _XLSX_MAX_ROWS:
        raise EmilabError(f"An xlsx sheet holds {_XLSX_MAX_ROWS:,} rows at most. Save as CSV or Parquet.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Table")
    sheet.freeze_panes = "A2"
    for index in range(len(columns)):
        widest = max(len(str(row[index] or "")) for row in table[:200])
        sheet.column_dimensions[get_column_letter(index + 1)].width = min(widest + 2, 40)

    def as_text(text: str) -> Any:
        cell = WriteOnlyCell(sheet, text)
        cell.data_type = "s"
        if text[0] == "'" or is_reinterpreted(text):
            cell.quotePrefix = True
        return cell

    with path.open("wb") as file:
        for row in table:
            sheet.append([as_text(value) if isinstance(value, str) else value for value in row])
        book.save(file)


def _xlsx_value(cell: Cell) -> Cell:
    if not isinstance(cell, str):
        return cell
    text = _XLSX_UNWRITABLE.sub(lambda found: f"_x{ord(found[0]):04X}_", "'" * _is_marked(cell) + cell)
    if len(text) > _XLSX_MAX_CHARACTERS:
        raise EmilabError(f"“{cell[:40]}…” is too long for a cell of an xlsx sheet. Save as CSV or Parquet.")
    return text or None


def _xlsx_sheets(path: Path, head_only: bool) -> Iterator[Sheet]:
    def unescaped(value: object) -> object:
        return (
            _unmarked(_XLSX_ESCAPED.sub(lambda found: chr(int(found[1], 16)), value))
            if isinstance(value, str)
            else value
        )

    with path.open("rb") as file:
        for sheet in worksheets(file, unmerged=not head_only):
            yield Sheet([_typed(unescaped(value)) for value in row] for row in sheet.values)


def _write_parquet(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    values = list(zip(*rows, strict=True)) or [()] * len(columns)
    arrays = [pa.array(column) for column in values]
    typed = [array.cast(pa.float64()) if pa.types.is_null(array.type) else array for array in arrays]
    with path.open("wb") as file:
        pq.write_table(pa.table(typed, names=list(columns)), file)


def _parquet_rows(path: Path) -> Iterator[list[str | float]]:
    import pyarrow.parquet as pq

    with path.open("rb") as file:
        table = pq.ParquetFile(file)
        yield list(table.schema_arrow.names)
        if any(pq_type.num_fields for pq_type in table.schema_arrow.types):
            raise EmilabError(
                f"{path.name} has a column of lists or records, which a label table cannot have."
            )
        for batch in table.iter_batches():
            for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                yield [_typed(value) for value in row]


def _typed(value: object) -> str | float:
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else value
    if isinstance(value, datetime.datetime) and not value.tzinfo and value.time() == datetime.time():
        value = value.date()
    if isinstance(value, datetime.date):
        return value.isoformat()
    return "" if value is None else str(value)
