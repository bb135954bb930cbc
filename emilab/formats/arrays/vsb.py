"""The Kaggle VSB layout: a Parquet column for each signal, and a table that groups them into three phases."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from emilab.core.errors import EmilabError
from emilab.core.recording import Details, Recording, Signal
from emilab.formats.assembly import assemble, check_size
from emilab.formats.options import NeedsOption, ReadOptions, UnreadableFile
from emilab.formats.spreadsheet import sheets

_RATE_HZ = 40e6
_MAINS_HZ = 50.0
_LENGTH = 800_000
_NEEDED_COLUMNS = ("signal_id", "id_measurement", "phase")
_CLASSES = {"0": "an0", "1": "fault"}
_VALUES_AT_ONCE = 12 * _LENGTH


class Phase(NamedTuple):
    number: int
    column: str
    class_name: str | None


Measurements = dict[str, list[Phase]]


def measurements_of(path: Path, parquet: Any, options: ReadOptions) -> Measurements | None:
    """Return the phases of each measurement, or None for a Parquet file in another layout."""
    columns = [field for field in parquet.schema_arrow if not field.name.startswith("__index")]
    if not columns or not all(field.name.isdecimal() for field in columns):
        return None
    names = {field.name for field in columns}
    beside = sorted(path.parent.glob("metadata*.csv"), key=lambda table: path.stem not in table.stem)
    for table in [options.metadata] if options.metadata else beside:
        measurements = _measurements(table, names)
        if sum(map(len, measurements.values())) == len(names):
            return measurements
    if options.metadata:
        raise UnreadableFile(
            f"{options.metadata.name} does not list each of its signals once. It needs a row for each, "
            f"with the columns {', '.join(_NEEDED_COLUMNS)}."
        )
    is_vsb = parquet.metadata.num_rows == _LENGTH and all(field.type == "int8" for field in columns)
    if is_vsb and len(names) >= 3 and options.layout is None:
        cause = (
            "It is laid out as the Kaggle VSB set, and no table beside it says which signals belong together."
        )
        raise NeedsOption(cause, "metadata", f"{len(names):,} signals of {_LENGTH:,} samples")
    return None


def recordings(parquet: Any, measurements: Measurements, options: ReadOptions) -> Iterator[Recording]:
    length = parquet.metadata.num_rows
    check_size(length, max(map(len, measurements.values())), len(measurements))
    rate_hz = _RATE_HZ if length == _LENGTH else options.rate_hz or _RATE_HZ
    parts = list(measurements)
    at_once = max(1, min(_VALUES_AT_ONCE // max(3 * length, 1), 100))
    for start in range(0, len(parts), at_once):
        batch = parts[start : start + at_once]
        table = parquet.read([phase.column for part in batch for phase in measurements[part]])
        for part in batch:
            signals = [
                Signal(f"Phase {phase.number}", table[phase.column].to_numpy())
                for phase in measurements[part]
            ]
            yield assemble(signals, rate_hz, options, part=part, details=Details(mains_hz=_MAINS_HZ))


def stated_classes(measurements: Measurements) -> dict[str, tuple[str, ...]]:
    """Return each phase's class by measurement. The test set's table has no fault flags, and gives none."""
    return {
        part: tuple(phase.class_name or "" for phase in phases)
        for part, phases in measurements.items()
        if all(phase.class_name for phase in phases)
    }


def _measurements(table: Path, columns: set[str]) -> Measurements:
    if not table.is_file():
        raise UnreadableFile(f"There is no metadata table at {table}.")
    measurements: Measurements = defaultdict(list)
    for row in _rows(table):
        signal_id, measurement, phase = (row.get(name, "") for name in _NEEDED_COLUMNS)
        if signal_id in columns and measurement and phase.isdecimal():
            measurements[measurement].append(
                Phase(int(phase), signal_id, _CLASSES.get(row.get("target", "")))
            )
    return {part: sorted(phases) for part, phases in measurements.items()}


def _rows(table: Path) -> list[dict[str, str]]:
    with suppress(EmilabError):
        for sheet in sheets(table):
            rows = ([str(cell).strip().lower() for cell in cells] for cells in sheet.rows)
            # With the wrong separator, quotation marks are out of place.
            with suppress(EmilabError):
                for header in islice(rows, sheet.title_rows + 1):
                    if set(header) >= set(_NEEDED_COLUMNS):
                        return [dict(zip(header, cells, strict=False)) for cells in rows]
    return []
