"""The scans that there are of a point, stored or computed, and those to set beside them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from emilab.core.asset import Asset, Visit
from emilab.core.progress import Progress
from emilab.core.recording import Details, RecordingInfo
from emilab.core.scan import ScanInfo, Trace
from emilab.core.snapshot import Snapshot
from emilab.dsp.receiver.bands import BANDS, ReceiverInput, band_named
from emilab.workflows.assets.visits import day_text
from emilab.workflows.scans.comparing import in_decibels, leading_trace

_AMBIENT = re.compile(r"ambient|background|(?<![a-z])amb(?![a-z])", re.IGNORECASE)
_LOWEST_WIDEBAND_HZ = 44_100


class ScanRef(NamedTuple):
    """A stored scan, or the receiver's scan of one signal in a band."""

    info: ScanInfo | RecordingInfo
    channel: int = 0
    band: str = ""

    @property
    def key(self) -> tuple[str, int, str]:
        return self.info.id, self.channel, self.band

    @property
    def visit(self) -> Visit:
        return Visit.of(self.info.details)

    @property
    def is_ambient(self) -> bool:
        about = self.info.details
        return not self.band and bool(
            _AMBIENT.search(f"{self.info.name} {about.asset} {about.point} {about.note}")
        )

    def title(self, beside: Details | None = None) -> str:
        """Return what tells it from a scan with the details `beside`."""
        about, other = self.info.details, beside or Details()
        parts = [
            "Ambient" * self.is_ambient,
            *(ours for ours, theirs in zip(about[1:3], other[1:3], strict=True) if ours != theirs),
            day_text(self.visit.day) if self.visit.day else "",
            f"receiver, band {self.band}" if self.band else "",
        ]
        return " · ".join(dict.fromkeys(filter(None, parts))) or self.info.name

    def load(self, snapshot: Snapshot, progress: Progress) -> tuple[Trace, ...]:
        """Return its traces in dBµV, as far as their unit allows."""
        if isinstance(self.info, ScanInfo):
            return tuple(map(in_decibels, snapshot.files.load_scan(self.info).traces))
        from emilab.dsp.receiver.scanning import scan_band

        source, band = ReceiverInput.of(snapshot.load(self.info), self.channel), band_named(self.band)
        traces = scan_band(source, band, progress=progress).traces(
            band, "dBuV" if source.microvolts else "dB"
        )
        return tuple(map(in_decibels, traces))


def stored_scans(snapshot: Snapshot) -> list[ScanRef]:
    """Return those that were not removed, the latest visit first."""
    scans = (ScanRef(info) for info in snapshot.scans.values() if not info.removed)
    return sorted(scans, key=lambda scan: (scan.visit.day, scan.info.details.time), reverse=True)


def is_at(details: Details, point: Details) -> bool:
    return Asset.of(details) == Asset.of(point) and details.point == point.point


def receiver_scans(snapshot: Snapshot, info: RecordingInfo, channel: int) -> list[ScanRef]:
    """Return a scan for each band that a wideband or IQ recording reaches. An envelope has none."""
    if info.details.layout != "continuous" or channel not in info.channels:
        return []
    source = ReceiverInput.of(snapshot.load(info), channel)
    lowest_hz = 2 * BANDS["B"].start_hz if info.details.tuned_hz else _LOWEST_WIDEBAND_HZ
    if not (source.centre_hz if source.is_iq else info.rate_hz >= lowest_hz):
        return []
    return [ScanRef(info, channel, band.name) for band in source.bands()]


def earlier_visits(snapshot: Snapshot, scan: ScanRef) -> list[ScanRef]:
    """Return a scan of the same point from each earlier visit, the latest first."""
    about, others = scan.info.details, [each for each in stored_scans(snapshot) if not each.is_ambient]
    if isinstance(own := scan.info, RecordingInfo):
        others += [
            scan._replace(info=info)
            for info in snapshot.recordings.values()
            if (info.rate_hz, info.channels, info.details.tuned_hz)
            == (own.rate_hz, own.channels, about.tuned_hz)
            and info.details.layout == about.layout
        ]
    earlier = (each for each in others if is_at(each.info.details, about) and each.visit.day < scan.visit.day)
    by_day = {each.visit.day: each for each in sorted(earlier, key=lambda each: _likeness(each, scan))}
    return [by_day[day] for day in sorted(by_day, reverse=True)]


def companions(snapshot: Snapshot, scan: ScanRef) -> dict[str, list[ScanRef]]:
    """Return, under headings, the scans that are worth comparing it with."""
    about, earlier = scan.info.details, earlier_visits(snapshot, scan)
    others = [each for each in stored_scans(snapshot) if each != scan and each not in earlier]
    near = [each for each in others if not each.is_ambient and each.info.details.site == about.site]
    return {
        "Earlier visits": earlier,
        "Ambient": [
            each for each in others if each.is_ambient and each.info.details.site in ("", about.site)
        ],
        "This asset": [each for each in near if each.visit.asset == scan.visit.asset],
        "Sister assets": sorted(
            (each for each in near if each.visit.asset != scan.visit.asset),
            key=lambda each: each.info.details.point != about.point,
        ),
    }


def tuned_recordings(recordings: Iterable[RecordingInfo], details: Details) -> list[RecordingInfo]:
    """Return those of that point and visit that have a tuned frequency. What has no date is of any visit."""
    day = Visit.of(details).day
    return [
        info
        for info in recordings
        if info.details.tuned_hz
        and is_at(info.details, details)
        and (not day or Visit.of(info.details).day in ("", day))
    ]


def visit_traces(snapshot: Snapshot, visit: Visit, progress: Progress) -> list[list[tuple[ScanRef, Trace]]]:
    """Return, for each stored scan of a visit, its leading trace and then the like trace of the visit before."""
    found = []
    for scan in stored_scans(snapshot):
        if scan.visit == visit and not scan.is_ambient:
            trace = leading_trace(scan.load(snapshot, progress))
            before = [
                (each, leading_trace(each.load(snapshot, progress), trace))
                for each in earlier_visits(snapshot, scan)[:1]
            ]
            found.append([(scan, trace), *(each for each in before if each[1].unit == trace.unit)])
    return found


def _likeness(other: ScanRef, scan: ScanRef) -> tuple[bool, bool, bool, str]:
    ours, theirs = scan.info, other.info
    same_name = ours.name.rpartition("/")[2] == theirs.name.rpartition("/")[2]
    return (
        other.band == scan.band,
        ours.details.sensor == theirs.details.sensor,
        same_name,
        theirs.details.time,
    )
