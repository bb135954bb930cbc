"""Simulated scans that agree with a survey's recordings: at its tuned frequency, each reads what its recording does."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from emilab.core.asset import Asset, Visit
from emilab.core.recording import Details, Floats, Recording
from emilab.core.scan import Scan, Trace
from emilab.dsp.receiver.tuning import LISTENING, each_meter_readings

_FREQUENCY_HZ = np.geomspace(100e3, 110e6, 1500).round(-2)
_STATIONS_HZ = (198e3, 693e3, 909e3, 6.07e6, 13.56e6, 15.2e6, 27.12e6, 94.9e6, 101.3e6)
_UNRECORDED_HZ = (240e3, 2.1e6, 5.3e6, 12e6)
_HUMP_DECADES, _CARRIER_DECADES = 0.09, 0.002
_BATCH_SAMPLES = 1 << 22
_NOISE_ABOVE_RMS_DB = np.array([[10.5], [4.5]])  # Its peak and its quasi-peak.


class _Heard(NamedTuple):
    details: Details
    levels_dbuv: Floats
    noise_dbuv: float
    decades: float


class SurveyScans:
    """Give it each recording of a survey, and it has a scan of every point at every visit."""

    def __init__(self) -> None:
        self._heard: dict[tuple[Visit, str], list[_Heard]] = defaultdict(list)
        self._unread: list[tuple[Recording, float]] = []

    def add(self, recording: Recording, classes: tuple[str, ...]) -> None:
        """A recording that is not tuned is passed over."""
        if recording.details.tuned_hz:
            decades = _CARRIER_DECADES if set(classes) == {"Data modulation"} else _HUMP_DECADES
            self._unread.append((recording, decades))
            if len(self._unread) * recording.length > _BATCH_SAMPLES:
                self._read()

    def _read(self) -> None:
        for (rate_hz, _), group in groupby(self._unread, lambda each: (each[0].rate_hz, each[0].length)):
            alike = list(group)
            readings = each_meter_readings([recording.signals[0] for recording, _ in alike], rate_hz)
            for (recording, decades), read in zip(alike, readings, strict=True):
                levels = np.array([[read.peak.decibels], [read.quasi_peak.decibels]])
                self._heard[Visit.of(recording.details), recording.details.point].append(
                    _Heard(recording.details, levels, read.noise_floor.decibels, decades)
                )
        self._unread.clear()

    def __iter__(self) -> Iterator[Scan]:
        self._read()
        # A carrier that never rests hides a recording's noise, so the asset's quietest recording gives it.
        noise_dbuv: dict[Asset, float] = defaultdict(lambda: np.inf)
        for (visit, _), heard in self._heard.items():
            noise_dbuv[visit.asset] = min(noise_dbuv[visit.asset], *(each.noise_dbuv for each in heard))
        for number, ((visit, _), heard) in enumerate(self._heard.items(), 1):
            yield _scan(heard, noise_dbuv[visit.asset], f"scan-{number:03}")


def _scan(heard: list[_Heard], noise_dbuv: float, name: str) -> Scan:
    details = heard[0].details
    place, sweep = (np.random.default_rng(zlib.crc32(repr(seed).encode())) for seed in (details[:3], details))
    hz = np.union1d(_FREQUENCY_HZ, [*_STATIONS_HZ, *(each.details.tuned_hz or 0.0 for each in heard)])

    def bell(centre_hz: float | None, decades: float) -> Floats:
        return np.asarray(np.exp(-((np.log10(hz / (centre_hz or 1.0)) / decades) ** 2)))

    levels = noise_dbuv + _NOISE_ABOVE_RMS_DB + np.zeros(len(hz))
    free_hz = min(
        _UNRECORDED_HZ,
        key=lambda free: sum(1 / abs(np.log(free / (each.details.tuned_hz or 1))) for each in heard),
    )
    levels += place.uniform(9, 15) * bell(free_hz, _HUMP_DECADES)
    # Of two recordings at one frequency the louder shows, as in a scan that holds its highest reading.
    loudest = {each.details.tuned_hz: each for each in sorted(heard, key=lambda each: each.levels_dbuv[1, 0])}
    for station_hz in _STATIONS_HZ:
        levels += place.uniform(10, 25) * bell(station_hz, _CARRIER_DECADES / 2)
    levels += sweep.normal(0, 0.4, levels.shape)
    # A second round takes out what each hump has added at its neighbour's frequency.
    for tuned_hz, each in [*loudest.items()] * 2:
        levels += bell(tuned_hz, each.decades) * (each.levels_dbuv - levels[:, hz == tuned_hz])
    traces = (
        Trace(detector, detector, "dBuV", hz, level.round(2), LISTENING.bandwidth_hz)
        for detector, level in zip(("Peak", "Quasi-peak"), levels, strict=True)
    )
    return Scan(tuple(traces), name, Details(*details[:5], visit=details.visit, simulated=True))


def scan_table(scan: Scan) -> tuple[list[str], list[list[str | float]]]:
    """Return the first row and the others of a file that reads back as this scan."""
    first = scan.traces[0]
    return ["Simulated scan"], [
        *([field.title(), getattr(scan.details, field)] for field in Details._fields[:5]),
        ["RBW", first.bandwidth_hz or "", "Hz"],
        ["Frequency (Hz)", *(f"{trace.detector} (dBuV)" for trace in scan.traces)],
        *np.column_stack([first.frequency_hz, *(trace.level for trace in scan.traces)]).tolist(),
    ]
