"""Correcting a stored scan, and scans as a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from emilab.core.progress import Progress
from emilab.core.recording import Details
from emilab.core.scan import ScanInfo, Trace, TraceInfo
from emilab.core.snapshot import Snapshot
from emilab.workflows.scans.catalog import ScanRef

_DETAILS = ("site", "asset", "point", "sensor", "time", "visit", "simulated")
_COLUMNS = ("scan", *_DETAILS, "trace", "detector", "bandwidth_hz", "frequency_hz", "level", "unit")


def corrected(info: ScanInfo, trace_name: str, values: Mapping[str, Any]) -> ScanInfo:
    """Return the scan with new details. A detector is that trace's, and a unit or bandwidth every trace's."""
    details = {field: value for field, value in values.items() if field in Details._fields}
    own = {field: value for field, value in values.items() if field in TraceInfo._fields}
    shared = {field: value for field, value in own.items() if field != "detector"}
    traces = (trace._replace(**own if trace.name == trace_name else shared) for trace in info.traces)
    return info._replace(details=info.details._replace(**details), traces=tuple(traces))


def write_scans(path: Path, snapshot: Snapshot, scans: Sequence[ScanRef], progress: Progress) -> None:
    """Write a row for each point of each trace, in dBµV where the unit allows."""
    from emilab.formats.spreadsheet import write_table

    def rows() -> Iterator[list[Any]]:
        for done, scan in enumerate(scans):
            progress.report(done, len(scans), "Writing scans")
            yield from _rows(scan, scan.load(snapshot, progress))

    write_table(path, _COLUMNS, rows())


def _rows(scan: ScanRef, traces: Iterable[Trace]) -> Iterator[list[Any]]:
    about = scan.info.details._replace(visit=scan.visit.day)
    for trace in traces:
        head = [scan.info.title, *(getattr(about, field) for field in _DETAILS), trace.name, trace.detector]
        for hz, level in zip(trace.frequency_hz.tolist(), trace.level.round(3).tolist(), strict=True):
            yield [*head, trace.bandwidth_hz, hz, level, trace.unit]
