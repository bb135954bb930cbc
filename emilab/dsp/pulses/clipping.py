"""Whether a signal clips, at which values, and what the converter cut off."""

import math
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from emilab.core.recording import Floats
from emilab.dsp.arrays import Indices, Singles, spread_indices, windows
from emilab.dsp.whitening import history_rows, whitening_filter

_READ_AT_ONCE = 1 << 20
_SAMPLED, _OUTERMOST = 1 << 15, 500
_FEWEST = 3
_PILE_UP, _THINNING, _CHANCE_SIGMAS = 2.5, 1.2, 3.0
_STEPS_COMPARED = 3
_LONGEST_CREST = 12


class Rails(NamedTuple):
    """The stored values at which a signal clips, if it does, and how many samples lie there."""

    low: float | None = None
    high: float | None = None
    samples: int = 0

    def touched(self, stored: NDArray[Any]) -> NDArray[np.intp]:
        """Return the indices of the clipped samples."""
        rails = [np.flatnonzero(stored == rail) for rail in (self.low, self.high) if rail is not None]
        return np.sort(np.concatenate([np.zeros(0, np.intp), *rails]))


def find_rails(stored: NDArray[Any], *, inverted: bool = False, is_envelope: bool = False) -> Rails:
    """Return the outermost values at which samples pile up, where a free signal's values thin out.

    That needs no knowledge of the converter's range, which files seldom give. The rails of an `inverted`
    signal are those of its negative, and an envelope's floor is none.
    """
    sign = -1 if inverted else 1
    ordered = np.sort(stored[spread_indices(len(stored), _SAMPLED)])
    ends = [(stored.min().item(), ordered), (stored.max().item(), ordered[::-1])][::sign]
    middle = ordered[len(ordered) // 2].item()
    low, at_low = (0, 0) if is_envelope else _rail(stored, *ends[0], middle)
    high, at_high = _rail(stored, *ends[1], middle)
    return Rails(sign * low if at_low else None, sign * high if at_high else None, at_low + at_high)


def _rail(stored: NDArray[Any], extreme: float, inward: NDArray[Any], middle: float) -> tuple[float, int]:
    """Return the extreme, or else a value that only a few samples pass, and the count of samples on it."""
    values, counts = np.unique(inward[: max(len(inward) // _OUTERMOST, 1)], return_counts=True)
    common = values[counts.argmax()].item()
    passing = int(np.argmax(inward == common))
    is_nearly_last = common != extreme and np.count_nonzero(inward == common) > _FEWEST * (passing + 1)
    for value in [common] * bool(is_nearly_last) + [extreme]:
        if count := _piled_up(stored, value, middle):
            return value, count
    return extreme, 0


def _piled_up(stored: NDArray[Any], value: float, middle: float) -> int:
    """Return how many samples have this value, or 0 unless that is far more than the next ones inward have."""
    pieces = [stored[start : start + _READ_AT_ONCE] for start in range(0, len(stored), _READ_AT_ONCE)]
    count = sum(int(np.count_nonzero(piece == value)) for piece in pieces)
    if value == middle or not _FEWEST <= count < len(stored) / 2:
        return 0
    inner = value + (middle - value) / 4
    low, high = sorted((value, round(inner) if stored.dtype.kind in "iu" else inner))
    tally: Counter[float] = Counter()
    for piece in pieces:
        near = piece[(piece >= low) & (piece <= high)]
        depths, counts = np.unique(np.abs(near.astype(np.float64) - value), return_counts=True)
        tally.update(dict(zip(depths[: _STEPS_COMPARED + 1].tolist(), counts.tolist(), strict=False)))
    inward = [tally[depth] for depth in sorted(tally)[1 : _STEPS_COMPARED + 1]]
    if not inward:  # The top of like pulses, or of a square wave.
        return 0
    # Values thin out toward a free extreme. Only toward the crest of a clean sine do they grow denser.
    usual = inward[0] if inward[-1] > _THINNING * inward[0] else _PILE_UP * max(inward)
    return count if count > usual + _CHANCE_SIGMAS * math.sqrt(usual) else 0


def split_runs(clipped: Indices) -> tuple[Indices, Indices]:
    """Return the clipped samples in runs short enough to restore, and the others."""
    lengths = np.diff(np.flatnonzero(np.diff(clipped, prepend=-np.inf, append=np.inf) > 1))
    is_short = np.repeat(lengths <= _LONGEST_CREST, lengths)
    return clipped[is_short], clipped[~is_short]


def restore_crests(values: Singles, clipped: Indices) -> Floats:
    """Move the samples of the short runs outward by what leaves the least AR residual, and return by how much."""
    at, _ = split_runs(clipped)
    if not len(at):
        return np.zeros(0)
    from scipy.linalg import solveh_banded

    taps = whitening_filter(history_rows(values, clipped))
    order, correlation = len(taps) - 1, np.correlate(taps, taps, "full")
    by_distance = np.append(correlation[order:], 0)
    bands = np.zeros((int(np.max(np.searchsorted(at, at + order, "right") - np.arange(len(at)))), len(at)))
    for ahead, band in enumerate(bands):
        distances = at[ahead:] - at[: len(at) - ahead]
        band[: len(at) - ahead] = by_distance[distances.clip(max=order + 1)]
    bands[0] *= 1 + 1e-9
    cut = solveh_banded(bands, -windows(values, at - order, 2 * order + 1) @ correlation, lower=True)
    cut = np.where(cut * values[at] > 0, cut, 0)
    values[at] += cut
    return np.asarray(cut)


def leaps(values: Singles, clipped: Indices) -> Indices:
    """Return the first samples of the clipped runs that a pulse leapt into, where a wave would only drift."""
    first = clipped[np.diff(clipped, prepend=-np.inf) > 1]
    return np.asarray(
        first[np.abs(values[first] - values[first - _LONGEST_CREST]) > np.abs(values[first]) / 2]
    )
