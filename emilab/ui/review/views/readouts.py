"""The line of figures above the waveform."""

from emilab.core.units import counted
from emilab.dsp.levels import REPEATING_PER_S
from emilab.ui.plots.ticks import amplitude_text
from emilab.ui.review.views.context import Shown
from emilab.workflows.analysis.tasks import Readouts

READOUTS_TIP = (
    "Of the marked span or the selected source, or else of the whole signal. Only kept pulses count.\n"
    "A quasi-peak needs a second of signal. That of a shorter stretch is an estimate, marked “about”.\n"
    "The first pulse rate depends on the noise. The second counts from a stated height, set under Detector.\n"
    f"The last figure is the height that {REPEATING_PER_S} pulses a second reach."
)
_ABOUT_ONE_CYCLE = 0.95


def rate_text(count: int, per_cycle: float | None) -> str:
    """Return "4.1 pulses a cycle", or the count where there is no rate or less than a cycle to take it from."""
    if per_cycle is None or count < _ABOUT_ONE_CYCLE * per_cycle:
        return counted(count, "pulse")
    return f"{_figure(per_cycle)} pulse{'s' * (per_cycle != 1)} a cycle"


def readouts_text(readouts: Readouts, shown: Shown) -> str:
    selection, pulses = shown.selection, readouts.pulses
    unit, rate = shown.info.unit(selection.channel), rate_text(pulses.pulse_count, pulses.per_cycle)
    if rate.endswith("cycle") and pulses.per_cycle_above is not None and pulses.pulse_count:
        rate += f", {_figure(pulses.per_cycle_above)} above {amplitude_text(pulses.stated_level, unit)}"
    levels = [f"{name} {level}" for name, level in readouts.levels.items()]
    # Only the last of them keeps its unit.
    levels[:-1] = [text.partition(" dB")[0] for text in levels[:-1]]
    parts = [", ".join(levels), rate] if levels else [rate]
    if pulses.repeating_height is not None:
        parts.append(f"{amplitude_text(pulses.repeating_height, unit)} at {REPEATING_PER_S} pulses/s")
    where = "Selected pulses: " if selection.source else "Span: " if selection.span else ""
    return where + " · ".join(parts)


def _figure(value: float) -> str:
    return f"{value:{',.0f' if value >= 100 else '.3g' if value >= 10 else '.2g'}}"
