"""Adaptive local iterative filtering (Cicone, Liu and Zhou): modes by subtracting a moving average.

The average is over a triangle whose width follows the local distance between extrema. It is a second
difference of the twice-summed signal, so a wide triangle costs no more than a narrow one.
"""

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats

MODES = 6
ROUNDS = 8
"""Subtractions for each mode. With a varying mask they need not converge, so their number is fixed."""
TIE = 1e-7
"""Of the segment's range. Smaller steps are rounding, and make no extremum."""
GAPS_AVERAGED = 16
MASK_IN_GAPS = 2.0
"""A triangle that reaches a whole period each way averages that period to 0."""


def alif_modes(segment: Floats) -> Floats:
    """(7, length): six modes, the fastest first, and what remains. They add up to the segment.

    Once fewer than three extrema remain, further modes are 0.
    """
    modes = np.zeros((MODES + 1, len(segment)))
    centre = segment.mean()
    rest, tie = segment - centre, TIE * np.ptp(segment)
    for mode in modes[:-1]:
        turns = extrema(rest, tie)
        if len(turns) < 3:
            break
        mode[:] = _sifted(rest, mask_lengths(turns, len(segment)))
        rest -= mode
    modes[-1] = rest + centre
    return modes


def extrema(values: Floats, tie: float) -> Floats:
    """Where the signal turns. A flat top turns at its middle."""
    steps = np.diff(values)
    moves = np.flatnonzero(np.abs(steps) > tie)
    rising = steps[moves] > 0
    turning = np.flatnonzero(rising[1:] != rising[:-1])
    return (moves[turning] + 1 + moves[turning + 1]) / 2


def mask_lengths(turns: Floats, length: int) -> Floats:
    """Half the triangle's base at each sample, from the mean of the gaps between the extrema around it."""
    order = np.arange(len(turns))
    first, last = np.maximum(order - GAPS_AVERAGED // 2, 0), np.minimum(order + GAPS_AVERAGED // 2, order[-1])
    gaps = (turns[last] - turns[first]) / (last - first)
    lengths: Floats = np.minimum(MASK_IN_GAPS * np.interp(np.arange(length), turns, gaps), length - 1)
    return lengths


def _sifted(values: Floats, masks: Floats) -> Floats:
    """The weight of sample i + k in the average at i is max(mask − |k|, 0). The ends are mirrored."""
    whole = masks.astype(np.intp)
    part = masks - whole
    margin = int(whole.max()) + 2
    mirrored: NDArray[np.intp] = np.pad(np.arange(len(values)), margin, "reflect")
    # With S[i] = Σ max(i − j, 0) x[j], the weighted sum for a whole mask m is S[i + m] − 2 S[i] + S[i − m].
    centre = np.arange(len(values)) + margin
    places = np.array([centre, centre - whole, centre + whole, centre - whole - 1, centre + whole + 1]) - 1
    weights = np.array([np.full(len(values), -2.0), 1 - part, 1 - part, part, part])
    weights /= whole**2 + part * (2 * whole + 1)
    mode = values.copy()
    for _ in range(ROUNDS):
        summed = mode.take(mirrored).cumsum().cumsum()
        mode -= np.einsum("ki,ki->i", summed.take(places), weights)
    return mode
