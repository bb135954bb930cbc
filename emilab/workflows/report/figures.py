"""The report's measurements: a finding's waveform and phase pattern, and trends over time."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple

import numpy as np

from emilab.core.errors import Cancelled, EmilabError
from emilab.core.progress import InnerProgress, Progress
from emilab.core.recording import RecordingInfo, Span
from emilab.core.snapshot import Snapshot
from emilab.core.units import microvolts_per, with_prefix
from emilab.dsp import levels
from emilab.dsp.levels import Level
from emilab.dsp.pulses.table import Pulses, SignalPulses
from emilab.dsp.pyramid import Pyramid
from emilab.workflows.analysis.detection import PulseFinder
from emilab.workflows.report import drawing
from emilab.workflows.report.drawing import FigurePlot
from emilab.workflows.report.findings import Finding, Sighting, moment_of

_PATTERN_CELLS = (40, 72)
_CLOSE_UP_CYCLES = 3
_CLOSE_UP_SAMPLES = 200
# A narrower axis would make a change of one decibel look dramatic.
_LEAST_LEVEL_RANGE_DB = 12.0


class Figure(NamedTuple):
    sighting: Sighting
    waveform: FigurePlot
    close_up: FigurePlot | None
    pattern: FigurePlot
    level: Level
    pulses_per_cycle: float
    repeating: Level | None
    found: SignalPulses


class Trend(NamedTuple):
    """`info` is the latest of its recordings."""

    info: RecordingInfo
    channel: int
    recordings: int
    level: FigurePlot
    pulse_rate: FigurePlot


class Measurer:
    """A recording whose samples cannot be read is noted in `problems`, and the report goes on without it."""

    def __init__(self, snapshot: Snapshot, progress: Progress) -> None:
        self.problems: dict[str, str] = {}
        self._snapshot = snapshot
        self._progress = InnerProgress(progress)
        self._finder = PulseFinder()
        self._levels: dict[tuple[str, int, Span], Level] = {}

    def level(self, info: RecordingInfo, channel: int, span: Span | None = None) -> Level | None:
        key = (info.id, channel, span or Span(0, info.length))
        if key not in self._levels:
            with self._noting(info):
                signal = self._snapshot.load(info).signals[channel]
                self._levels[key] = levels.rms_level(replace(signal, stored=signal.stored[slice(*key[2])]))
        return self._levels.get(key)

    def figures(self, finding: Finding, most: int | None) -> list[Figure]:
        """The latest day's strongest first, and each point and recording once before any comes twice."""
        ranked = []
        for sighting in finding.sightings:
            if level := self.level(sighting.info, sighting.channel, sighting.stretch.span):
                day = (moment_of(sighting.info) or datetime.min).date()
                ranked.append(((day, level.absolute, level.decibels), sighting, level))
        ranked.sort(key=lambda entry: entry[0], reverse=True)
        turns: dict[tuple[str, str], int] = defaultdict(int)

        def turn(kind: str, name: str) -> int:
            turns[kind, name] += 1
            return turns[kind, name]

        ranked.sort(key=lambda entry: turn("recording", entry[1].info.id))
        ranked.sort(key=lambda entry: turn("point", entry[1].info.details.point))
        return [self._figure(sighting, level) for _, sighting, level in ranked[:most]]

    def trends(self, infos: Sequence[RecordingInfo]) -> list[Trend]:
        """Only of signals that can be compared: the same point, sensor, tuning, rate and kind of unit."""
        series: dict[tuple[object, ...], list[tuple[datetime, RecordingInfo, int]]] = defaultdict(list)
        for info in infos:
            about = info.details
            if about.asset and about.point and (moment := moment_of(info)):
                setting = (about.point, about.sensor, about.tuned_hz, about.simulated, info.profile)
                for channel in info.channels:
                    unit = "µV" if microvolts_per(info.unit(channel)) else info.unit(channel)
                    series[*setting, f"{info.rate_hz:.3g}", channel, unit].append((moment, info, channel))
        trends = (self._trend(sorted(found, key=lambda entry: entry[0])) for found in series.values())
        return sorted(filter(None, trends), key=lambda trend: trend.info.details.point)

    def _trend(self, series: list[tuple[datetime, RecordingInfo, int]]) -> Trend | None:
        if series[0][0] == series[-1][0]:
            return None
        measured = [
            (moment, level, self._pulses(info, channel).pulses.kept.sum() / info.duration_s)
            for moment, info, channel in series
            if (level := self.level(info, channel)) and math.isfinite(level.decibels)
        ]
        moments = [moment for moment, _, _ in measured]
        if len(set(moments)) < 2:
            return None
        decibels = [level.decibels for _, level, _ in measured]
        rates = [float(rate) for _, _, rate in measured]
        margin = max(_LEAST_LEVEL_RANGE_DB - (max(decibels) - min(decibels)), 4) / 2
        unit = "dBµV" if measured[0][1].absolute else "dB (relative)"
        level_axis = drawing.axis(min(decibels) - margin, max(decibels) + margin, unit)
        rate_axis = drawing.axis(0, max(*rates, 1) * 1.15, "pulses a second")
        return Trend(
            *series[-1][1:],
            len(measured),
            drawing.over_time("Level", moments, decibels, level_axis),
            drawing.over_time("Pulse rate", moments, rates, rate_axis),
        )

    def _pulses(self, info: RecordingInfo, channel: int) -> SignalPulses:
        return self._finder.find(self._snapshot, info, progress=self._progress)[channel]

    def _figure(self, sighting: Sighting, level: Level) -> Figure:
        info, channel, (span, *_) = sighting
        signal = self._snapshot.load(info).signals[channel]
        found, pyramid = self._pulses(info, channel), Pyramid(signal)
        pulses = found.pulses
        kept = pulses[pulses.kept & (pulses.sample >= span.start) & (pulses.sample < span.stop)]
        duration_s = (span.stop - span.start) / info.rate_hz
        repeating = levels.repeating_height(kept.height, duration_s)
        return Figure(
            sighting,
            _waveform(pyramid, info, span),
            _close_up(pyramid, found, span, kept),
            _pattern(kept, signal.unit, relative=found.mains.relative),
            level,
            levels.pulses_per_cycle(len(kept), duration_s, found.mains.hz),
            levels.level_of(repeating, signal.unit) if repeating else None,
            replace(found, pulses=Pulses.none()),
        )

    @contextmanager
    def _noting(self, info: RecordingInfo) -> Iterator[None]:
        self._progress.check()
        try:
            yield
        except Cancelled:
            raise
        except EmilabError as error:
            self.problems[info.id] = str(error)


def _waveform(pyramid: Pyramid, info: RecordingInfo, span: Span) -> FigurePlot:
    marked = None if span == (0, info.length) else (span.start / info.length, span.stop / info.length)
    return _trace("Waveform", pyramid, Span(0, info.length), info.rate_hz)._replace(marked=marked)


def _close_up(pyramid: Pyramid, found: SignalPulses, span: Span, kept: Pulses) -> FigurePlot | None:
    """Around the highest pulse: a few mains cycles for its rhythm or, in a short capture, its shape."""
    length = max(round(_CLOSE_UP_CYCLES * found.rate_hz / found.mains.hz), 16)
    if found.length < 2 * length:
        length = _CLOSE_UP_SAMPLES
    if found.length < 2 * length:
        return None
    middle = int(kept.sample[kept.height.argmax()]) if len(kept) else sum(span) // 2
    start = min(max(middle - length // 2, 0), found.length - length)
    return _trace("Close-up", pyramid, Span(start, start + length), found.rate_hz)


def _trace(title: str, pyramid: Pyramid, span: Span, rate_hz: float) -> FigurePlot:
    length = span.stop - span.start
    lows, highs = pyramid.columns(*span, min(drawing.WIDTH, length))
    low, high = float(lows.min()), float(highs.max())
    margin = (high - low) * 0.05
    y = drawing.amplitude_axis(
        0.0 if 0 <= low < high / 2 else low - margin, high + margin, pyramid.signal.unit
    )
    x = drawing.scaled_axis(0, length / rate_hz, "s")
    since = f" from {with_prefix(span.start / rate_hz, 's')}" if span.start else ""
    return FigurePlot(
        title, x._replace(title=f"time{since}, {x.title}"), y, band=drawing.band_path(lows, highs, y)
    )


def _pattern(kept: Pulses, unit: str | None, *, relative: bool) -> FigurePlot:
    density = levels.phase_density(kept.phase_deg, kept.height, shape=_PATTERN_CELLS)
    y = drawing.amplitude_axis(0, float(density.height_edges[-1]), unit)
    x = drawing.axis(0, 360, "relative phase, °" if relative else "phase, °", step=90)
    if not len(kept):
        return FigurePlot("Phase pattern", x, y._replace(ticks=(), title=""), message="No pulses found")
    turns = np.linspace(0, 1, 49)
    # Where phase is relative, a sine would claim a place in the cycle that nobody knows.
    sine = "" if relative else drawing.line_path(turns, 0.5 + 0.46 * np.sin(2 * np.pi * turns))
    return FigurePlot(
        "Phase pattern", x, y, guide=sine, picture=drawing.density_picture(density.counts[::-1])
    )
