"""The geometry of the report's plots. The template draws it as SVG, which is small and prints sharply."""

import base64
import io
import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.units import microvolts_per, with_prefix

WIDTH, HEIGHT = 600, 240
"""Of a plot's area, in the units of its paths."""
_MOST_TICKS = 5
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
# From the sparsest cell to the densest. They darken steadily, so they also read in black and white.
_DENSITY_COLOURS = ((70, 145, 210), (30, 80, 175), (96, 40, 140), (110, 0, 30))


class FigureAxis(NamedTuple):
    low: float
    high: float
    ticks: tuple[tuple[float, str], ...]
    """Each tick's place, from 0 at `low` to 1 at `high`, and its text."""
    title: str

    def place(self, values: Any) -> Any:
        return (np.asarray(values, dtype=np.float64) - self.low) / (self.high - self.low)


class FigurePlot(NamedTuple):
    title: str
    x: FigureAxis
    y: FigureAxis
    band: str = ""
    line: str = ""
    guide: str = ""
    points: tuple[tuple[float, float], ...] = ()
    marked: tuple[float, float] | None = None
    picture: str = ""
    message: str = ""


def axis(low: float, high: float, title: str, step: float | None = None) -> FigureAxis:
    """With ticks at round numbers."""
    if high <= low:
        low, high = low - (abs(low) or 1.0), low + (abs(low) or 1.0)
    if step is None:
        rough = (high - low) / _MOST_TICKS
        decade = 10.0 ** math.floor(math.log10(rough))
        step = next(factor * decade for factor in (1, 2, 5, 10) if factor * decade >= rough * (1 - 1e-9))
    numbers = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    ticks = tuple(((n * step - low) / (high - low), f"{n * step:.9g}".replace("-", "−")) for n in numbers)
    return FigureAxis(low, high, ticks, title)


def scaled_axis(low: float, high: float, unit: str, per_value: float = 1.0) -> FigureAxis:
    """With the prefix that makes its numbers short. A value of 1 is `per_value` of `unit`."""
    largest = max(abs(low), abs(high)) or 1.0
    number, prefixed = with_prefix(largest * per_value, unit).split(" ")
    factor = per_value * 1000.0 ** round(math.log(float(number) / (largest * per_value), 1000))
    return _multiplied_axis(low, high, factor, prefixed)


def amplitude_axis(low: float, high: float, unit: str | None) -> FigureAxis:
    if microvolts := microvolts_per(unit):
        return scaled_axis(low, high, "V", microvolts * 1e-6)
    largest = max(abs(low), abs(high)) or 1.0
    power = 0 if 0.1 <= largest < 1e4 else 3 * math.floor(math.log10(largest) / 3)
    times = f"×10{str(power).translate(_RAISED)}" if power else ""
    return _multiplied_axis(low, high, 10.0**-power, f"{times} {unit or ''}".strip() or "no unit")


def _multiplied_axis(low: float, high: float, factor: float, title: str) -> FigureAxis:
    shown = axis(low * factor, high * factor, title)
    return shown._replace(low=shown.low / factor, high=shown.high / factor)


def over_time(title: str, moments: Sequence[datetime], values: Sequence[float], y: FigureAxis) -> FigurePlot:
    """A dot for each value, and a line through the mean of those that share a moment."""
    x = _date_axis(moments)
    xs, ys = x.place([_seconds(moment) for moment in moments]), y.place(values)
    distinct, which = np.unique(xs, return_inverse=True)
    line = line_path(distinct, np.bincount(which, ys) / np.bincount(which))
    return FigurePlot(title, x, y, line=line, points=tuple(zip(xs.tolist(), ys.tolist(), strict=True)))


def _seconds(moment: datetime) -> float:
    return (moment - datetime.min).total_seconds()


def _date_axis(moments: Sequence[datetime]) -> FigureAxis:
    """Ticks at the measurements themselves, as far as there is room."""
    first, last = min(moments), max(moments)
    margin_s = (last - first).total_seconds() * 0.1
    bare = FigureAxis(_seconds(first) - margin_s, _seconds(last) + margin_s, (), "")
    short = (last - first).days < 3
    ticks: list[tuple[float, str]] = []
    for moment in sorted(moments, reverse=True):
        place = float(bare.place(_seconds(moment)))
        if not ticks or ticks[-1][0] - place > 0.24:
            ticks.append((place, f"{moment.day} {moment:%b} {moment:{'%H:%M' if short else '%Y'}}"))
    return bare._replace(ticks=tuple(ticks))


def band_path(lows: NDArray[Any], highs: NDArray[Any], y: FigureAxis) -> str:
    """The outline of evenly spaced columns from `lows` to `highs`."""
    xs = np.linspace(0, WIDTH, len(lows))
    heights = (1 - y.place(np.concatenate([highs, lows[::-1]]))) * HEIGHT
    return _path(np.concatenate([xs, xs[::-1]]), heights) + "z"


def line_path(x_places: NDArray[Any], y_places: NDArray[Any]) -> str:
    return _path(x_places * WIDTH, (1 - y_places) * HEIGHT)


def density_picture(counts: NDArray[Any]) -> str:
    """A PNG as a data address, on a logarithmic scale. `counts` has the top row first."""
    from PIL import Image

    strength = np.log(np.maximum(counts, 1)) / math.log(max(counts.max(), 8))
    shades = np.where(counts > 0, 1 + np.rint(strength * 14), 0).astype(np.uint8)
    stops = np.linspace(0, 14, len(_DENSITY_COLOURS))
    palette = np.column_stack(
        [np.interp(range(-1, 15), stops, part) for part in np.transpose(_DENSITY_COLOURS)]
    )
    image = Image.fromarray(shades)
    image.putpalette(palette.astype(np.uint8).tobytes())
    # Enlarged here, because PDF viewers blur a small picture.
    image = image.resize((image.width * 4, image.height * 4), Image.Resampling.NEAREST)
    encoded = io.BytesIO()
    image.save(encoded, "png", transparency=0)
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()


def _path(xs: NDArray[Any], ys: NDArray[Any]) -> str:
    """In whole, relative steps, which take a third of the characters."""
    steps = np.diff(np.rint(np.column_stack([xs, ys])).astype(int), axis=0, prepend=0)
    return "m" + " ".join(map(str, steps.ravel().tolist())).replace(" -", "-")
