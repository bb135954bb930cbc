"""What clipping does to a whitened signal: each cut crest is unforeseen, and would pass for a pulse."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.arrays import Indices, Singles, any_between, highest_in_groups, nearest, windows
from emilab.dsp.pulses.table import Pulses
from emilab.dsp.whitening import prediction_errors

_LONGEST_CREST = 12
_LEAD = 8
_LEFT_SHARE = 0.5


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

    def as_pulses(self, strength_per_step: Floats, rate_hz: float) -> Pulses:
        """The false hits that they would have been: notches that point inward."""
        amp1, amp2, count = np.maximum(-self.cut, 0), np.maximum(self.cut, 0), len(self.at)
        pulses = Pulses.unjudged(
            self.at, amp1, amp2, np.full(count, 1 / rate_hz), np.abs(self.cut) * strength_per_step
        )
        return replace(pulses, by_clipping=np.ones(count, np.bool_))


def split_runs(clipped: Indices) -> tuple[Indices, Indices]:
    """The clipped samples in runs short enough to restore, and the others."""
    lengths = np.diff(np.flatnonzero(np.diff(clipped, prepend=-np.inf, append=np.inf) > 1))
    is_short = np.repeat(lengths <= _LONGEST_CREST, lengths)
    return clipped[is_short], clipped[~is_short]


def restore_crests(values: Singles, taps: Floats, at: Indices) -> Crests:
    """Moves these samples of `values` outward, by what leaves the least prediction error."""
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
    cut = np.where(cut * values[at] > 0, cut, 0)
    values[at] += cut
    return Crests(at, cut)


def left_by_restoring(
    at: Indices, strength: Floats, notches: Pulses, marginal: float, felt: int
) -> NDArray[np.bool_]:
    """A restored crest is an estimate, so a peak near it that is much weaker, or marginal, may be its error."""
    if not len(notches):
        return np.zeros(len(at), np.bool_)
    notch = notches[nearest(notches.sample, at)]
    error = np.maximum(_LEFT_SHARE * notch.strength, np.minimum(notch.strength, marginal))
    return np.asarray((np.abs(notch.sample - at) < felt) & (strength < error))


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
