"""What clipping does to a whitened signal: each cut crest is unforeseen, and would pass for a pulse."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.pulse_clipping import any_between
from emilab.dsp.pulse_measures import Indices, highest_in_groups, windows
from emilab.dsp.pulse_whitening import Singles, prediction_errors

_LONGEST_CREST = 12
_LEAD = 8


class Crests(NamedTuple):
    """Clipped samples, and what the converter cut from each, with its sign."""

    at: Indices
    cut: Floats

    def deepest(self, apart: int) -> "Crests":
        """One for each cluster."""
        if not len(self.at):
            return self
        chosen = highest_in_groups(
            np.abs(self.cut), np.flatnonzero(np.diff(self.at, prepend=-np.inf) > apart)
        )
        return Crests(self.at[chosen], self.cut[chosen])


def split_runs(clipped: Indices) -> tuple[Indices, Indices]:
    """The clipped samples in runs short enough to restore, and the others."""
    lengths = np.diff(np.flatnonzero(np.diff(clipped, prepend=-np.inf, append=np.inf) > 1))
    is_short = np.repeat(lengths <= _LONGEST_CREST, lengths)
    return clipped[is_short], clipped[~is_short]


def cut_crests(values: Singles, taps: Floats, at: Indices) -> Crests:
    """The additions to these samples, away from the middle, that leave the least prediction error."""
    if not len(at):
        return Crests(at, np.zeros(0))
    from scipy.linalg import solveh_banded

    order, correlation = len(taps) - 1, np.correlate(taps, taps, "full")
    by_distance = np.append(correlation[order:], 0)
    bands = np.zeros((int(np.max(np.searchsorted(at, at + order, "right") - np.arange(len(at)))), len(at)))
    for ahead, band in enumerate(bands):
        band[: len(at) - ahead] = by_distance[np.minimum(at[ahead:] - at[: len(at) - ahead], order + 1)]
    bands[0] *= 1 + 1e-9
    cut = solveh_banded(bands, -windows(values, at - order, 2 * order + 1) @ correlation, lower=True)
    return Crests(at, np.where(cut * values[at] > 0, cut, 0))


def beside_long_runs(
    values: Singles, taps: Floats, at: Indices, least: Floats, clipped: Indices, felt: int
) -> NDArray[np.bool_]:
    """Which peaks are within `felt` samples of clipping, unless they drove the signal to the rail themselves.

    Clipping falls short of the prediction, whereas a pulse jumps beyond it by `least`, at or before the first
    clipped sample.
    """
    beside = any_between(clipped, at - felt, at + felt // 3)
    near = np.flatnonzero(beside)
    first = clipped[np.searchsorted(clipped, at[near] - felt)]
    errors = prediction_errors(values, taps, first - _LEAD, _LEAD + 1)
    jumped = (errors * np.sign(values[first])[:, None]).max(axis=1, initial=0) > least[near]
    is_first = ~any_between(clipped, first - felt, first - 1) & (at[near] - first < _LEAD)
    beside[near] = ~(jumped & is_first)
    return beside
