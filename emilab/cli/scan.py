"""emilab scan: a wideband recording, as a measuring receiver would read it."""

import math
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import typer

from emilab.cli.console import progress_bar
from emilab.cli.read_options import with_read_options
from emilab.core.errors import EmilabError
from emilab.core.units import with_prefix
from emilab.dsp.receiver.bands import BANDS, Band, ReceiverInput, band_named
from emilab.dsp.receiver.scanning import Readings, scan_band
from emilab.formats.reading import ReadOptions, read_each
from emilab.formats.spreadsheet import write_table
from emilab.workflows.scans.humps import landmarks

_LISTED = 8


@with_read_options
def scan(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A wideband or IQ recording.")],
    options: ReadOptions,
    band: Annotated[
        str | None, typer.Option(metavar="A|B|CD", help="B, or else one that the file reaches.")
    ] = None,
    step: Annotated[
        float | None, typer.Option(metavar="HZ", help="A quarter of the bandwidth unless given.")
    ] = None,
    centre: Annotated[
        float | None, typer.Option(metavar="HZ", help="The centre frequency of IQ samples.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="TABLE", help="A .csv, .xlsx or .parquet file to write.")
    ] = None,
) -> None:
    """Measure peak, quasi-peak and average against frequency."""
    if out and out.resolve() == file.resolve():
        raise EmilabError("The table would replace the recording. Give --out another name.")
    said: list[str] = []
    tables: dict[str, Readings] = {}
    with progress_bar("Scanning") as progress:
        for recording in read_each(file, options):
            for channel in recording.channels:
                source, name = ReceiverInput.of(recording, channel), recording.signals[channel].name
                if source.is_iq and name.upper().endswith("Q"):
                    continue
                source = source._replace(centre_hz=centre) if centre and source.is_iq else source
                chosen = band_named(band) if band else next(iter(source.bands()), BANDS["B"])
                title = f"{recording.part} {name}".strip()
                title += f" ({len(tables) + 1})" * (title in tables)
                tables[title] = scan_band(
                    source._replace(microvolts=source.microvolts or 1e6), chosen, step, progress
                )
                said += _summary(f"{file.name}, {title}", source, chosen, tables[title])
    columns = [*Readings._fields, *["signal"] * (len(tables) > 1)]
    rows: list[list[Any]] = [
        [*row, title][: len(columns)]
        for title, table in tables.items()
        for row in np.transpose(table).round(3).tolist()
    ]
    if out:
        write_table(out, columns, rows)
    print(*said, sep="\n")
    for row in [] if out else [columns, *rows]:
        print("".join(f"{cell:>17.2f}" if isinstance(cell, float) else f"{cell:>17}" for cell in row))


def _summary(title: str, source: ReceiverInput, band: Band, readings: Readings) -> list[str]:
    def listed(frequencies_hz: Any) -> str:
        return ", ".join(with_prefix(hz, "Hz") for hz in frequencies_hz[:_LISTED]) or "none"

    hz, top = readings.frequency_hz, readings.quasi_peak_dbuv.argmax()
    said = [
        f"{title}: band {band.name}, {listed(hz[:1])} to {listed(hz[-1:])}, bandwidth {listed([band.bandwidth_hz])}.",
        f"The highest quasi-peak is {readings.quasi_peak_dbuv[top]:.1f} dBµV, at {listed([hz[top]])}.",
        "The file states no voltage, so levels are relative: a value of 1 is taken as 1 V."
        * (not source.microvolts),
        "The quasi-peak is an estimate, from the short capture repeated."
        * (source.duration_s < band.settling_s),
    ]
    if hz[0] > 0 and not math.isclose(hz[0], hz[-1]):
        humps, carriers_hz = landmarks(readings.traces(band)[1])
        said.append(
            f"Broadband humps: {listed([hump.hz for hump in humps])}. Narrow carriers: {listed(carriers_hz)}."
        )
    elif hz[0] <= 0:
        said.append("Frequencies count from the centre, which the file does not state. Give --centre HZ.")
    return list(filter(None, said))
