"""The report's plots, as PNG pictures as wide as the page."""

import io
import math
import threading
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colors, dates, ticker
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from emilab.core.progress import Progress
from emilab.core.recording import Floats, Span
from emilab.core.units import microvolts_per
from emilab.dsp import levels
from emilab.dsp.pyramid import Pyramid
from emilab.workflows.analysis.detection import PulseSearch
from emilab.workflows.report.scales import Scales

# Drawn larger than it is printed, so that matplotlib's usual type comes out at about 7 points.
_WIDTH_IN, _DOTS_PER_IN = 10, 120
_INK, _FAINT = "#35618f", "#9aa3ad"
_DENSITY = colors.LinearSegmentedColormap.from_list("density", ["#6fa8dc", "#1e50af", "#60288c", "#6e001e"])
_COLUMNS, _PATTERN_CELLS = 400, (48, 90)
# A narrower axis would make a change of one decibel look dramatic.
_LEAST_RANGE_DB = 12.0


class PlottedSignal(NamedTuple):
    search: PulseSearch
    channel: int
    day: str
    marked: Sequence[Span] = ()


class SignalFigure(NamedTuple):
    """A signal's waveform and phase pattern, and on the same scale the pattern of the visit before."""

    now: PlottedSignal
    before: PlottedSignal | None

    def png(self, progress: Progress) -> bytes:
        shown = [self.now, *filter(None, [self.before])]
        figure, (waveform, *patterns) = _figure(2.3, 1 + len(shown))
        info = self.now.search.info
        unit = info.unit(self.now.channel)
        signal = self.now.search.load(info).signals[self.now.channel]
        count = min(_COLUMNS, info.length)
        lows, highs = Pyramid(signal).columns(0, info.length, count)
        time_s = np.linspace(0, info.duration_s, count)
        waveform.fill_between(
            time_s, lows * _to_volts(unit), highs * _to_volts(unit), color=_INK, linewidth=0.5
        )
        for span in self.now.marked:
            waveform.axvspan(*np.divide(span, info.rate_hz), color="#f2b134", alpha=0.3, linewidth=0)
        waveform.set(xlim=(0, info.duration_s), xlabel="Time")
        waveform.xaxis.set_major_formatter(ticker.EngFormatter("s"))
        _scales(waveform).title = "Waveform"
        _amplitude_axis(waveform, unit)

        found = [each.search.run(progress)[each.channel] for each in shown]
        kept = [each.pulses[each.pulses.kept] for each in found]
        heights = [pulses.height * _to_volts(each.unit) for pulses, each in zip(kept, found, strict=True)]
        limits = levels.height_range(np.concatenate(heights), log=False)
        for axes, each, signal_pulses, pulses, height in zip(
            patterns, shown, found, kept, heights, strict=True
        ):
            counts = levels.phase_density(
                pulses.phase_deg, height, shape=_PATTERN_CELLS, limits=limits
            ).counts
            shades = _DENSITY(
                np.ma.masked_equal(np.log1p(counts), 0) / math.log(max(int(counts.max()) + 1, 8)), bytes=True
            )
            axes.imshow(
                shades, extent=(0, 360, *limits), origin="lower", aspect="auto", interpolation="nearest"
            )
            if not signal_pulses.mains.relative:
                angles = np.linspace(0, 360, 49)
                axes.plot(
                    angles,
                    limits[1] * (0.5 + 0.46 * np.sin(np.radians(angles))),
                    "--",
                    color=_FAINT,
                    linewidth=0.8,
                )
            axes.xaxis.set_major_locator(ticker.MultipleLocator(90))
            axes.set_xlabel(f"{'Relative phase' if signal_pulses.mains.relative else 'Phase'} (°)")
            title = "Pulses" if len(pulses) else "No pulses found"
            _scales(axes).title = ", ".join(filter(None, (title, each.day)))
            _amplitude_axis(axes, unit)
        return _png(figure)


class TrendLine(NamedTuple):
    """Each field has one entry for each signal, in order of time. No line leads to one `after_gap`."""

    moments: Sequence[datetime]
    decibels: Sequence[float]
    harmful: Sequence[bool]
    clipped: Sequence[bool]
    after_gap: Sequence[bool]


class TrendFigure(NamedTuple):
    phases: Mapping[str, TrendLine]
    unit: str

    def png(self, progress: Progress) -> bytes:
        figure, (axes,) = _figure(2.0)
        for number, line in enumerate(self.phases.values()):
            days, level, colour = dates.date2num(line.moments), np.array(line.decibels), f"C{number}"  # type: ignore[no-untyped-call]
            gaps = np.flatnonzero(line.after_gap)
            axes.plot(np.insert(days, gaps, np.nan), np.insert(level, gaps, np.nan), color=colour)
            for marker, chosen in (("^", np.array(line.clipped)), ("o", ~np.array(line.clipped))):
                faces = np.where(line.harmful, colour, "white")[chosen]
                axes.scatter(
                    days[chosen],
                    level[chosen],
                    28,
                    faces.tolist(),
                    marker=marker,
                    edgecolors=colour,
                    zorder=3,
                )
        low, high = axes.get_ylim()
        margin = max(_LEAST_RANGE_DB - (high - low), 2) / 2
        axes.set(ylim=(low - margin, high + margin), ylabel=f"Level ({self.unit})")
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=3))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        _scales(axes).has_grid = True
        _scales(axes).key = [(phase, f"C{n}") for n, phase in enumerate(self.phases) if len(self.phases) > 1]
        return _png(figure)


class ScanFigure(NamedTuple):
    """`traces` are (name, frequencies in Hz, levels), this visit's first. `markers` are (frequency, harmful)."""

    traces: Sequence[tuple[str, Floats, Floats]]
    markers: Sequence[tuple[float, bool]]
    unit: str

    def png(self, progress: Progress) -> bytes:
        figure, (axes,) = _figure(2.4)
        traces = list(zip(self.traces, (_INK, _FAINT), strict=False))
        for order, ((_, frequency_hz, level), colour) in enumerate(traces):
            axes.plot(frequency_hz, level, color=colour, linewidth=0.9, zorder=3 - order)
        _, frequency_hz, level = self.traces[0]
        for face, is_harmful in (("white", False), ("#c62828", True)):
            tuned_hz = [hz for hz, harmful in self.markers if harmful == is_harmful]
            axes.plot(
                tuned_hz,
                np.interp(tuned_hz, frequency_hz, level),
                "o",
                color=face,
                markeredgecolor="black",
                zorder=4,
            )
        positive = frequency_hz[frequency_hz > 0]
        axes.set(xscale="log", xlim=(positive[0], positive[-1]), ylabel=f"Level ({self.unit})")
        axes.xaxis.set_major_locator(
            ticker.LogLocator(subs=(1, 2, 5)) if positive[-1] > 5 * positive[0] else ticker.MaxNLocator(6)
        )
        axes.xaxis.set_major_formatter(ticker.EngFormatter("Hz"))
        _scales(axes).has_grid = True
        _scales(axes).key = [(name, colour) for (name, _, _), colour in traces]
        return _png(figure)


ReportFigure = SignalFigure | TrendFigure | ScanFigure


def _figure(height_in: float, count: int = 1) -> tuple[Figure, list[Any]]:
    """Return a figure with empty axes side by side. Each kind of plot has a height of its own."""
    figure = _kept_figure(height_in, count, threading.get_ident())
    for axes in figure.axes:
        for artist in (*axes.lines, *axes.collections, *axes.images, *axes.patches):
            artist.remove()
        axes.relim()
        axes.set(autoscale_on=True, ylabel="")
    return figure, figure.axes


@lru_cache(maxsize=8)
def _kept_figure(height_in: float, count: int, thread: int) -> Figure:
    """Making axes takes longer than drawing on them, and so does fitting margins."""
    figure = Figure((_WIDTH_IN, height_in), _DOTS_PER_IN)
    FigureCanvasAgg(figure)
    margins = {
        "left": 0.075,
        "right": 0.975,
        "bottom": 0.48 / height_in,
        "top": 1 - 0.26 / height_in,
        "wspace": 0.11 * count,
    }
    for axes in figure.subplots(1, count, squeeze=False, gridspec_kw=margins)[0]:
        axes.xaxis.set_visible(False)
        axes.yaxis.set_visible(False)
        axes.add_artist(Scales())
    return figure


def _scales(axes: Any) -> Scales:
    scales: Scales = axes.artists[0]
    return scales


def _to_volts(unit: str | None) -> float:
    """Return the factor to volts, or 1 for what is no voltage."""
    return (microvolts_per(unit) or 1e6) / 1e6


def _amplitude_axis(axes: Any, unit: str | None) -> None:
    axes.yaxis.set_major_locator(ticker.MaxNLocator(4, steps=(1, 2, 5, 10)))
    is_voltage = microvolts_per(unit) is not None
    axes.yaxis.set_major_formatter(
        ticker.EngFormatter("V") if is_voltage else ticker.StrMethodFormatter("{x:.3g}")
    )
    if unit and not is_voltage:
        axes.set_ylabel(unit)


def _png(figure: Figure) -> bytes:
    canvas: Any = figure.canvas
    canvas.draw()
    file = io.BytesIO()
    # With a palette it is a third of the size, and quicker to write.
    picture = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
    picture.convert("P", palette=Image.Palette.WEB, dither=Image.Dither.NONE).save(
        file, "PNG", compress_level=3
    )
    return file.getvalue()
