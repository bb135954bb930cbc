"""The step of a time or index column, whose printed values may be rounded, and what is wrong with it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.core.units import counted
from emilab.formats.assembly import peak_detect
from emilab.formats.options import NeedsOption, ReadOptions, UnreadableFile

# Rounding makes odd steps again and again. Fewer than this are lost or repeated rows.
_MIN_ROUNDED_STEPS = 5
_MIN_TELLING_STEPS = 6
_QUANTUM_PROBE = 2000
_OWN_RATE = "To use the rows as they stand, delete that column and give the sample rate."


class TimeAxis(NamedTuple):
    """`doubt` is the largest relative error that rounding may have left in `step`.

    `places` is each row's sample number, where rows are missing between them.
    """

    step: float
    doubt: float
    places: NDArray[np.int64] | None = None

    def rate_hz(self, seconds_per_unit: float) -> float:
        """Return the round figure that the column cannot tell from the fitted one, if there is one."""
        fitted = 1 / (self.step * seconds_per_unit)
        round_figure = float(f"{fitted:.3g}")
        if abs(round_figure - fitted) <= fitted * self.doubt:
            return round_figure
        whole = float(round(fitted))
        return whole if abs(whole - fitted) <= fitted * min(self.doubt, 1e-6) else float(f"{fitted:.10g}")


def runs_one_way(values: Floats) -> bool:
    """Return whether the values rise or fall as an axis does, even one with a few faults."""
    steps = np.diff(values[np.isfinite(values)])
    up, down = int(np.count_nonzero(steps > 0)), int(np.count_nonzero(steps < 0))
    if len(steps) < _MIN_TELLING_STEPS:
        return len(steps) > 1 and even_axis(values) is not None
    return max(up, down) >= 2 and min(up, down) <= max(up, down) // 20


def even_axis(times: Floats) -> TimeAxis | None:
    """Return the least-squares line through the times, if they stray from it no further than rounding explains."""
    if len(times) < 2 or not np.isfinite(times).all() or times[-1] <= times[0]:
        return None
    step, scatter = _fitted_line(np.arange(len(times), dtype=np.float64), times)
    if not step > 0 or (scatter > step / 2 and not _is_rounding(times, step, scatter)):
        return None
    # Two or three rows always fit. They say nothing of being a time column unless the steps are equal.
    if len(times) == 3 and scatter > step / 10:
        return None
    return (_between_ticks(times) if scatter > step else None) or TimeAxis(step, _doubt(times, scatter))


def _between_ticks(times: Floats) -> TimeAxis | None:
    """Return a coarse clock's axis, fitted where it ticks, since a line through its stairs is too flat."""
    rows = np.flatnonzero(np.diff(times)) + 1
    ticks = np.diff(times[rows])
    if np.ptp(ticks) > ticks.min() / 2:
        return None
    return TimeAxis(_fitted_line(rows.astype(np.float64), times[rows])[0], 1 / float(rows[-1] - rows[0]))


def _fitted_line(places: Floats, times: Floats) -> tuple[float, float]:
    """Return the fitted line's step, and the times' scatter about it. `places` is overwritten."""
    places -= places.mean()
    elapsed = times - times[0]
    step = float(places @ elapsed / (places @ places))
    places *= step
    elapsed -= places
    return step, float(np.ptp(elapsed))


def _doubt(times: Floats, scatter: float) -> float:
    return scatter / (2 * float(times[-1] - times[0])) + 1e-12


def checked_axis(times: Floats, name: str, options: ReadOptions, place: Callable[[int], str]) -> TimeAxis:
    """Return the even axis, or raise with its fault. `place` says where a row is, such as "on line 12"."""
    if _are_pairs(times):
        raise peak_detect()
    if axis := even_axis(times):
        return axis
    if not (finite := np.isfinite(times)).all():
        raise UnreadableFile(f"The {name} column has no value {place(int(np.argmin(finite)))}. {_OWN_RATE}")
    steps = np.diff(times)
    if not steps.any():
        raise UnreadableFile(f"The {name} column is the same in every row. {_OWN_RATE}")
    if (steps <= 0).all():
        raise UnreadableFile(f"The {name} column runs backwards. Sort the rows by it. {_OWN_RATE}")
    if (steps < 0).any():
        where = place(int(np.argmax(steps < 0)) + 1)
        raise UnreadableFile(f"The {name} column jumps back {where}. Save each capture as its own file.")
    usual = float(np.median(steps))
    if usual and steps.all() and (axis := _with_missing_rows(times, np.rint(steps / usual))):
        if options.gaps == "fill" or axis.places is None:
            return axis
        missing = counted(int(axis.places[-1]) + 1 - len(times), "row")
        where = place(int(np.argmax(np.diff(axis.places) > 1)) + 1)
        raise NeedsOption(f"The {name} column has gaps: {missing} missing, the first {where}.", "gaps")
    worst = int(np.argmax(np.abs(steps - usual)))
    fault = "repeats a value" if steps[worst] == 0 else f"steps by {steps[worst]:.6g} instead of {usual:.6g}"
    raise UnreadableFile(
        f"The {name} column is uneven, so there is no single sample rate: "
        f"it {fault} {place(worst + 1)}. {_OWN_RATE}"
    )


def _are_pairs(times: Floats) -> bool:
    first, second = times[:-1:2], times[1::2]
    return len(second) > 1 and bool(
        first[0] == second[0] and (first == second).all() and np.diff(first).all()
    )


def _is_rounding(times: Floats, step: float, scatter: float) -> bool:
    steps = np.diff(times)
    odd_steps = np.count_nonzero(np.abs(steps - np.median(steps)) > step / 2)
    return bool(odd_steps >= _MIN_ROUNDED_STEPS and steps.min() >= 0 and scatter <= 1.25 * _quantum(times))


def _quantum(times: Floats) -> float:
    """Return the last printed digit of the largest times, or the resolution of the floats that they were."""
    largest = max(abs(times[0]), abs(times[-1]))
    probe = times[np.abs(times) >= 10.0 ** math.floor(math.log10(largest))]
    probe = probe[:: max(1, len(probe) // _QUANTUM_PROBE)]
    is_single = np.array_equal(probe.astype(np.float32), probe)
    floor = float(np.spacing(np.float32(largest) if is_single else largest))
    for exponent in range(math.floor(math.log10(largest)), math.floor(math.log10(floor)), -1):
        multiples = probe / 10.0**exponent
        if np.abs(multiples - np.rint(multiples)).max() < 1e-3:
            return max(10.0**exponent, floor)
    return floor


def _with_missing_rows(times: Floats, multiples: Floats) -> TimeAxis | None:
    """Return the axis if every step is a whole number of samples and at most half are missing."""
    if multiples.min() < 1 or multiples.sum() > 2 * len(times) or multiples.max() == 1:
        return None
    places = np.concatenate([[0], np.cumsum(multiples)]).astype(np.int64)
    step, scatter = _fitted_line(places.astype(np.float64), times)
    return TimeAxis(step, _doubt(times, scatter), places) if scatter < step / 4 else None
