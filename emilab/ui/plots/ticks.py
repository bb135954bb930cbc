"""Where an axis has its ticks, and how numbers are written with their units."""

import math

from emilab.core.units import microvolts_per

Ticks = list[tuple[float, str]]
_VOLTAGES = ((1e9, "kV"), (1e6, "V"), (1e3, "mV"), (0.0, "µV"))
_TIMES = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"), (1e-9, "ns"))


def round_ticks(low: float, high: float, most: float, factor: float = 1.0, unit: str = "") -> Ticks:
    """Multiples of 1, 2 or 5 times a power of ten. A value is written as `factor` times itself."""
    if not high > low:
        return []
    least_step = (high - low) * factor / max(most, 1.5)
    exponent = math.floor(math.log10(least_step))
    step = next(size * 10.0**exponent for size in (1, 2, 5, 10) if size * 10.0**exponent >= least_step)
    decimals = max(0, -math.floor(math.log10(step) + 1e-9))
    style = f".{decimals}f" if decimals < 8 and step < 1e6 else ".4g"
    values = (n * step for n in range(math.ceil(low * factor / step), math.floor(high * factor / step) + 1))
    return [(value / factor, _written(value, style, unit) if value else "0") for value in values]


def log_ticks(low: float, high: float, most: float, unit: str | None) -> Ticks:
    """For an axis that runs over log10 of `low` to `high`."""
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)))
    for sizes in ((1, 2, 5), (1, 3), (1,)):
        values = [
            value for decade in decades for size in sizes if low <= (value := size * 10.0**decade) <= high
        ]
        if len(values) <= most:
            break
    return [
        (math.log10(value), amplitude_text(value, unit)) for value in values[:: 1 + int(len(values) > most)]
    ]


def time_unit(seconds: float) -> tuple[float, str]:
    """The factor from seconds, and the unit, that suit times up to this one."""
    size, unit = next((step for step in _TIMES if seconds >= step[0]), _TIMES[-1])
    return 1 / size, unit


def time_ticks(start: float, stop: float, rate_hz: float, pixels: float) -> Ticks:
    """For an axis that runs over samples."""
    factor, unit = time_unit(max(abs(start), abs(stop)) / rate_hz)
    return round_ticks(start, stop, pixels / 90, factor / rate_hz, unit)


def time_text(sample: float, rate_hz: float, length: int) -> str:
    """In one unit for the whole recording, and precise enough to tell samples apart."""
    factor, unit = time_unit(length / rate_hz)
    return f"{sample * factor / rate_hz:.{max(0, math.ceil(math.log10(rate_hz / factor)))}f} {unit}"


def amplitude_unit(size: float, unit: str | None) -> tuple[float, str]:
    """The factor, and the unit, that suit amplitudes up to this size."""
    microvolts = microvolts_per(unit)
    if microvolts is None:
        return 1.0, unit or ""
    step, name = next(step for step in _VOLTAGES if size * microvolts >= step[0])
    return microvolts / (step or 1.0), name


def amplitude_ticks(low: float, high: float, most: float, unit: str | None) -> Ticks:
    """At least two, since one tick gives no scale."""
    factor, name = amplitude_unit(max(abs(low), abs(high)), unit)
    ticks = round_ticks(low, high, most, factor, name)
    return ticks if len(ticks) > 1 else round_ticks(low, high, 5.5, factor, name)


def amplitude_text(value: float, unit: str | None) -> str:
    factor, name = amplitude_unit(abs(value), unit)
    scaled = value * factor
    return _written(scaled, ".0f" if 100 <= abs(scaled) < 1e7 else ".3g", name) if value else "0"


def _written(value: float, style: str, unit: str) -> str:
    return f"{value:{style}} {unit}".replace("-", "−").rstrip()
