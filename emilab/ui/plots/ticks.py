"""pyqtgraph's axis with the unit on each tick, and how numbers are written with their units."""

import math
from collections.abc import Sequence

import numpy as np
import pyqtgraph as pg

from emilab.core.units import microvolts_per

Ticks = list[tuple[float, str]]
_MULTIPLES = {
    "µV": ((1e9, "kV"), (1e6, "V"), (1e3, "mV"), (1.0, "µV")),
    "s": ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns")),
    "Hz": ((1e9, "GHz"), (1e6, "MHz"), (1e3, "kHz"), (1.0, "Hz")),
}


class Axis(pg.AxisItem):
    """Writes each tick with its unit. `setTicks([[(position, text), ...]])` gives fixed ticks instead."""

    def __init__(self, orientation: str) -> None:
        super().__init__(orientation, maxTickLength=3)
        self.unit: str | None = None
        self.scale: float = 1.0
        self.logMode: bool = False
        self.enableAutoSIPrefix(False)
        self.setTickDensity(1.3 if orientation == "left" else 1.0)
        self.setStyle(maxTickLevel=0, tickAlpha=255, hideOverlappingLabels=False, tickTextOffset=2)
        self.setStyle(autoExpandTextSpace=False, textFillLimits=[(0, 0.75)])

    def set_unit(self, unit: str | None, *, scale: float = 1.0, log: bool = False) -> None:
        """A position times `scale` is in `unit`. With `log`, a position is the value's common logarithm."""
        if (unit, scale, log) != (self.unit, self.scale, self.logMode):
            self.unit, self.scale, self.logMode, self.picture = unit, scale, log, None
            self.update()

    def ticks(self, low: float, high: float, pixels: float) -> Ticks:
        """Return the main ticks that a range would get."""
        spacing, positions = self.tickValues(low, high, pixels)[0]
        return list(zip(positions, self.tickStrings(positions, self.scale, spacing), strict=True))

    def tickValues(self, low: float, high: float, pixels: float) -> list[tuple[float, list[float]]]:
        if self.logMode and high - low > 0.7:
            # pyqtgraph would name either the decades alone or all nine multiples of each.
            decades = np.arange(math.floor(low), math.ceil(high) + 1)
            levels = (np.add.outer(decades, np.log10(sizes)).ravel() for sizes in ([1], [2, 5]))
            return [(0.0, level[(low <= level) & (level <= high)].tolist()) for level in levels]
        first, last = (10**low, 10**high) if self.logMode else (low * self.scale, high * self.scale)
        return [
            (spacing, (np.log10(values) if self.logMode else values / self.scale).tolist())
            for spacing, _ in self.tickSpacing(first, last, max(pixels, 1))
            for values in [np.arange(math.ceil(first / spacing), math.floor(last / spacing) + 1) * spacing]
        ]

    def tickStrings(self, positions: Sequence[float], scale: float, spacing: float) -> list[str]:
        values = [10**position if self.logMode else position * scale for position in positions]
        if not spacing:
            return [amplitude_text(value * (1 + 1e-9), self.unit) for value in values]
        factor, unit = suited_unit(max(map(abs, values), default=0) * (1 + 1e-9), self.unit)
        decimals = max(0, -math.floor(math.log10(spacing * factor) + 1e-9))
        style = f".{decimals}f" if decimals < 8 and spacing * factor < 1e6 else ".4g"
        return [_written(value * factor, style, unit) if value else "0" for value in values]


def suited_unit(size: float, unit: str | None) -> tuple[float, str]:
    """Return the factor from `unit` to the multiple of it that suits values up to `size`, and its name."""
    microvolts = microvolts_per(unit)
    multiples = _MULTIPLES.get("µV" if microvolts else unit or "", ((1.0, unit or ""),))
    step, name = next((each for each in multiples if size * (microvolts or 1) >= each[0]), multiples[-1])
    return (microvolts or 1) / step, name


def time_text(time_s: float, longest_s: float, step_s: float) -> str:
    """Return the time in one unit for all up to the longest, and precise enough to tell steps apart."""
    factor, unit = suited_unit(longest_s, "s")
    return f"{time_s * factor:.{max(0, math.ceil(-math.log10(step_s * factor) - 1e-9))}f} {unit}"


def amplitude_text(value: float, unit: str | None) -> str:
    """Return the value to three digits: 1520, "µV" gives "1.52 mV"."""
    factor, name = suited_unit(abs(value), unit)
    scaled = value * factor
    return _written(scaled, ".0f" if 100 <= abs(scaled) < 1e7 else ".3g", name) if value else "0"


def _written(value: float, style: str, unit: str) -> str:
    return f"{value:{style}} {unit}".replace("-", "−").rstrip()
